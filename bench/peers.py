"""The paper's MLM update in PyTorch. Prints the seconds of each update as JSON."""

import argparse
import json
import time
from collections.abc import Callable

import torch
from paper import (
    DROPOUT,
    HEADS,
    LAYERS,
    LENGTH,
    PIECES,
    PREDICTED,
    SEQUENCES,
    UPDATES_PER_SAMPLE,
    WIDTH,
)
from torch import Tensor, nn
from torch.nn import functional

Work = Callable[[], object]


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.feed_forward = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )
        self.feed_forward_norm = nn.LayerNorm(WIDTH)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).view(SEQUENCES, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v, dropout_p=DROPOUT)
        x = self.attention_norm(x + self.dropout(self.out(attended.transpose(1, 2).flatten(2))))
        return self.feed_forward_norm(x + self.dropout(self.feed_forward(x)))


class Idiomatic(nn.Module):
    """Fused QKV, scaled_dot_product_attention, and logits at the masked places only."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(PIECES, WIDTH)
        self.positions = nn.Embedding(512, WIDTH)
        self.languages = nn.Embedding(2, WIDTH)
        for table in (self.tokens, self.positions, self.languages):
            nn.init.normal_(table.weight, std=WIDTH**-0.5)
        self.body = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Dropout(DROPOUT), *(Layer() for _ in range(LAYERS))
        )
        self.bias = nn.Parameter(torch.zeros(PIECES))

    def forward(self, tokens: Tensor, languages: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        x = self.tokens(tokens) + self.positions.weight[:LENGTH] + self.languages(languages)
        hidden = self.body(x).flatten(0, 1)[rows]
        logits = functional.linear(hidden, self.tokens.weight, self.bias)
        return functional.cross_entropy(logits, targets)


class Transformers(nn.Module):
    """transformers' XLM, spared the logits at places that are not masked."""

    def __init__(self) -> None:
        from transformers import XLMConfig, XLMWithLMHeadModel

        super().__init__()
        config = XLMConfig(
            vocab_size=PIECES,
            emb_dim=WIDTH,
            n_layers=LAYERS,
            n_heads=HEADS,
            n_langs=2,
            dropout=DROPOUT,
            attention_dropout=DROPOUT,
        )
        self.xlm = XLMWithLMHeadModel(config).train()

    def forward(self, tokens: Tensor, languages: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        hidden = self.xlm.transformer(tokens, langs=languages)[0].flatten(0, 1)[rows]
        return functional.cross_entropy(self.xlm.pred_layer.proj(hidden), targets)


def make_update(model: nn.Module, device: str) -> Work:
    model.to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)
    tokens = torch.randint(14, PIECES, (SEQUENCES, LENGTH), device=device)
    languages = torch.zeros_like(tokens)
    rows = torch.randperm(tokens.numel(), device=device)[:PREDICTED].sort().values
    targets = torch.randint(14, PIECES, (PREDICTED,), device=device)
    is_bf16 = precision_on(device) == torch.bfloat16

    def update() -> None:
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=is_bf16):
            loss = model(tokens, languages, rows, targets)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()

    return update


def make_compiled(device: str) -> Work:
    mode = "reduce-overhead" if device == "cuda" else "default"  # The first uses CUDA graphs.
    return make_update(torch.compile(Idiomatic(), mode=mode), device)


def make_product(device: str) -> Work:
    a, b, out = torch.randn(3, 2048, 2048, device=device, dtype=precision_on(device))
    return lambda: torch.mm(a, b, out=out)


def precision_on(device: str) -> object:
    has_bf16 = device == "cuda" and torch.cuda.get_device_capability()[0] >= 8
    return torch.bfloat16 if has_bf16 else torch.float32


def peak_on_gpu() -> int:
    """As tarjuma counts it: the allocator's peak, and whatever else is on the card."""
    free, total = torch.cuda.mem_get_info()
    return int(total - free - torch.cuda.memory_reserved() + torch.cuda.max_memory_reserved())


WORK: dict[str, Callable[[str], Work]] = {
    "product": make_product,
    "eager": lambda device: make_update(Idiomatic(), device),
    "compiled": make_compiled,
    "transformers": lambda device: make_update(Transformers(), device),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=WORK)
    parser.add_argument("--device", required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--samples", type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    work = WORK[options.work](options.device)
    on_gpu = options.device == "cuda"
    seconds = []
    for _ in range(options.samples):
        start = time.perf_counter()
        for _ in range(UPDATES_PER_SAMPLE[options.device]):
            work()
        if on_gpu:
            torch.cuda.synchronize()
        seconds.append((time.perf_counter() - start) / UPDATES_PER_SAMPLE[options.device])
    print(json.dumps({"seconds": seconds, "gpu_peak": peak_on_gpu() if on_gpu else 0}))


if __name__ == "__main__":
    main()
