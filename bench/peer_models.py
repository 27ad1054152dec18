"""The workloads' models in idiomatic PyTorch: fused QKV, scaled_dot_product_attention, and logits
only where there is something to predict. Each returns its mean loss."""

from torch import Tensor, nn, zeros
from torch.nn import functional
from workloads import DROPOUT, Workload

PAD = 2


class Layer(nn.Module):
    def __init__(self, work: Workload, is_decoder: bool) -> None:
        super().__init__()
        width = work.width
        self.work = work
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        if is_decoder:
            self.source_q = nn.Linear(width, width)
            self.source_kv = nn.Linear(width, 2 * width)
            self.source_out = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(DROPOUT)

    def attend(self, parts: list[Tensor], mask: Tensor | None, causal: bool = False) -> Tensor:
        q, k, v = (part.unflatten(2, (self.work.heads, -1)).transpose(1, 2) for part in parts)
        rate = self.work.attention_dropout
        attended = functional.scaled_dot_product_attention(q, k, v, mask, rate, is_causal=causal)
        return attended.transpose(1, 2).flatten(2)

    def forward(self, x: Tensor, mask: Tensor | None, encoded: Tensor | None) -> Tensor:
        def own(h: Tensor) -> Tensor:
            causal = encoded is not None
            return self.out(self.attend(self.qkv(h).chunk(3, 2), None if causal else mask, causal))

        def source(h: Tensor) -> Tensor:
            parts = [self.source_q(h), *self.source_kv(encoded).chunk(2, 2)]
            return self.source_out(self.attend(parts, mask))

        blocks = [own, self.feed_forward] if encoded is None else [own, source, self.feed_forward]
        for block, norm in zip(blocks, self.norms, strict=False):
            if self.work.model_type == "xlm":
                x = norm(x + self.dropout(block(x)))
            else:
                x = x + self.dropout(block(norm(x)))
        return x


class Stack(nn.Module):
    def __init__(self, work: Workload, is_decoder: bool) -> None:
        super().__init__()
        self.is_post_norm = work.model_type == "xlm"
        self.positions = nn.Parameter(zeros(512, work.width).normal_(std=work.width**-0.5))
        self.language = nn.Parameter(zeros(work.width))
        self.norm = nn.LayerNorm(work.width)
        self.dropout = nn.Dropout(DROPOUT)
        depth = work.decoder_layers if is_decoder else work.layers
        self.layers = nn.ModuleList(Layer(work, is_decoder) for _ in range(depth))

    def forward(
        self, x: Tensor, mask: Tensor | None = None, encoded: Tensor | None = None
    ) -> Tensor:
        x = x + (self.positions[: x.size(1)] + self.language)
        x = self.dropout(self.norm(x) if self.is_post_norm else x)
        for layer in self.layers:
            x = layer(x, mask, encoded)
        return x if self.is_post_norm else self.norm(x)


class Encoder(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        self.tokens = nn.Embedding(work.pieces, work.width)
        nn.init.normal_(self.tokens.weight, std=work.width**-0.5)
        self.encoder = Stack(work, is_decoder=False)
        self.bias = nn.Parameter(zeros(work.pieces))

    def loss(self, states: Tensor, rows: Tensor, targets: Tensor, smoothing: float = 0) -> Tensor:
        logits = functional.linear(states.flatten(0, 1)[rows], self.tokens.weight, self.bias)
        return functional.cross_entropy(logits, targets, label_smoothing=smoothing)

    def forward(
        self, tokens: Tensor, rows: Tensor, targets: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        return self.loss(self.encoder(self.tokens(tokens), mask), rows, targets)


class Translator(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        self.shared = Encoder(work)
        self.decoder = Stack(work, is_decoder=True)

    def forward(self, source: Tensor, tokens: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        mask = (source != PAD)[:, None, None]
        encoded = self.shared.encoder(self.shared.tokens(source), mask)
        states = self.decoder(self.shared.tokens(tokens), mask, encoded)
        return self.shared.loss(states, rows, targets, smoothing=0.1)


class TransformersXlm(nn.Module):
    """Spared the logits at places that are not masked."""

    def __init__(self, work: Workload) -> None:
        from transformers import XLMConfig, XLMWithLMHeadModel

        super().__init__()
        config = XLMConfig(
            vocab_size=work.pieces,
            emb_dim=work.width,
            n_layers=work.layers,
            n_heads=work.heads,
            n_langs=2,
            dropout=DROPOUT,
            attention_dropout=work.attention_dropout,
        )
        self.xlm = XLMWithLMHeadModel(config).train()

    def forward(self, tokens: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        hidden = self.xlm.transformer(tokens, langs=tokens * 0)[0].flatten(0, 1)[rows]
        return functional.cross_entropy(self.xlm.pred_layer.proj(hidden), targets)
