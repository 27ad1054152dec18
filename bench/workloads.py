"""The updates that are timed. As a script, writes the paper's text and recipe into a folder."""

import itertools
import random
import sys
from dataclasses import dataclass
from pathlib import Path

DROPOUT = 0.1
MASK_RATE = 0.15


def pair_lengths() -> list[tuple[int, int]]:
    """In pieces, spread as in news text: 25 on average, and the two sides within a fifth or so."""
    chance = random.Random(1)
    lengths = (min(chance.lognormvariate(3.1, 0.5), 100) for _ in range(20_000))
    return [(round(n), round(n * chance.lognormvariate(0, 0.18))) for n in lengths]


def joined_lengths() -> list[int]:
    """Of TLM's sequences, in which each side has </s> at both ends."""
    return [source + target + 4 for source, target in pair_lengths()]


@dataclass(frozen=True)
class Workload:
    objective: str
    model_type: str
    layers: int
    decoder_layers: int
    heads: int
    width: int
    pieces: int
    attention_dropout: float
    tokens: int
    window: int = 256

    def updates_per_sample(self, device: str) -> int:
        """A GPU runs ahead of the host, and batches of pairs differ."""
        return 50 if device == "cuda" else 1 if self.objective == "mlm" else 3

    def flops(self) -> float:
        """6 for each weight and real token through it, and 12 x width for each query-key pair."""
        square, output = self.width**2, self.pieces * self.width

        def encoder(n: int) -> float:
            return self.layers * (6 * 12 * square * n + 12 * self.width * n * n)

        def decoder(m: int, n: int) -> float:
            layer = 6 * square * (14 * m + 2 * n) + 12 * self.width * (m * (m + 1) / 2 + m * n)
            return self.decoder_layers * layer + 6 * output * m

        if self.objective == "mlm":
            return self.tokens * (encoder(self.window) / self.window + 6 * output * MASK_RATE)
        if self.objective == "tlm":
            joined = joined_lengths()
            return self.tokens * (sum(map(encoder, joined)) / sum(joined) + 6 * output * MASK_RATE)

        rows = [(source + 2, target + 1) for source, target in pair_lengths()]
        return self.tokens * sum(encoder(n) + decoder(m, n) for n, m in rows) / sum(map(sum, rows))

    def model_toml(self) -> str:
        return f"""
[model]
type = "{self.model_type}"
layers = {self.layers}
decoder_layers = {self.decoder_layers}
heads = {self.heads}
width = {self.width}
dropout = {DROPOUT}
attention_dropout = {self.attention_dropout}
"""

    def write_recipe(self, folder: Path) -> Path:
        """Made-up words with Zipf's frequencies supply every piece. Pairs have only the commonest,
        which are one piece each, so that they have the peers' lengths."""
        chance = random.Random(1)
        letters = [chr(code) for code in range(0x915, 0x939)]
        words = ["".join(chance.choices(letters, k=chance.randint(2, 8))) for _ in range(60_000)]
        weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
        for side, language in enumerate(("hi", "mr")):
            lengths = (chance.randint(3, 40) for _ in range(40_000))
            lines = (" ".join(chance.choices(words, cum_weights=weights, k=k)) for k in lengths)
            (folder / f"text.{language}").write_text("\n".join(lines), encoding="utf-8")
            lines = (" ".join(chance.choices(words[:100], k=pair[side])) for pair in pair_lengths())
            (folder / f"pairs.{language}").write_text("\n".join(lines), encoding="utf-8")
        recipe = folder / "paper.toml"
        recipe.write_text(f"""
corpus = [
  {{ name = "text", files = {{ hi = "text.hi", mr = "text.mr" }} }},
  {{ name = "pairs", files = {{ hi = "pairs.hi", mr = "pairs.mr" }} }},
]
vocabulary.size = {self.pieces}
{self.model_toml()}
[[stage]]
name = "a"
objectives = ["{self.objective}"]
corpora = ["{"text" if self.objective == "mlm" else "pairs"}"]
directions = ["hi-mr"]
steps = 1
batch_tokens = {self.tokens}
stream_length = {self.window}
""")
        return recipe


WORKLOADS = {
    "mlm": Workload("mlm", "xlm", 6, 6, 8, 256, 32_000, DROPOUT, 32 * 256),
    "mt-paper": Workload("mt", "xlm", 6, 6, 8, 256, 32_000, DROPOUT, 4096),
    "mt-small": Workload("mt", "transformer", 3, 2, 4, 256, 4000, 0, 4096),
    "tlm": Workload("tlm", "xlm", 6, 6, 8, 256, 32_000, DROPOUT, 4096),
}
SIZES = {
    f"mlm-{width}-{window}-{pieces}": Workload(
        "mlm", "xlm", 6, 6, max(4, width // 64), width, pieces, DROPOUT, 2048, window
    )
    for width, window, pieces in itertools.product((128, 512, 1024), (64, 512), (8000, 60_000))
}
WORKLOADS |= SIZES

if __name__ == "__main__":
    WORKLOADS["mlm"].write_recipe(Path(sys.argv[1]))
