"""The paper's model and update. As a script, writes made-up text and a recipe into a folder."""

import itertools
import random
import sys
from pathlib import Path

LAYERS = 6
HEADS = 8
WIDTH = 256
SEQUENCES = 32
LENGTH = 256
PIECES = 32_000
DROPOUT = 0.1

TOKENS = SEQUENCES * LENGTH
PREDICTED = round(0.15 * TOKENS)

# 6 for each weight and token that passes through it, and 12 x width for each query-key pair.
MODEL_FLOPS = (
    6 * LAYERS * 12 * WIDTH**2 * TOKENS
    + 6 * PIECES * WIDTH * PREDICTED
    + 12 * WIDTH * LAYERS * SEQUENCES * LENGTH**2
)

# A GPU runs ahead of the host, and must be waited for to read the clock.
UPDATES_PER_SAMPLE = {"cpu": 1, "cuda": 50}

MODEL_TOML = f"""
[model]
type = "xlm"
layers = {LAYERS}
heads = {HEADS}
width = {WIDTH}
dropout = {DROPOUT}
attention_dropout = {DROPOUT}
"""


def write_recipe(folder: Path) -> Path:
    """Made-up words with Zipf's frequencies: enough of them to supply every piece."""
    chance = random.Random(1)
    letters = [chr(code) for code in range(0x915, 0x939)]
    words = ["".join(chance.choices(letters, k=chance.randint(2, 8))) for _ in range(60_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for language in ("hi", "mr"):
        lengths = (chance.randint(3, 40) for _ in range(40_000))
        lines = (" ".join(chance.choices(words, cum_weights=weights, k=k)) for k in lengths)
        (folder / f"text.{language}").write_text("\n".join(lines), encoding="utf-8")
    recipe = folder / "paper.toml"
    recipe.write_text(f"""
corpus = [{{ files = {{ hi = "text.hi", mr = "text.mr" }} }}]
vocabulary.size = {PIECES}
{MODEL_TOML}
[[stage]]
name = "a"
objectives = ["mlm"]
steps = 1
batch_tokens = {TOKENS}
stream_length = {LENGTH}
""")
    return recipe


if __name__ == "__main__":
    write_recipe(Path(sys.argv[1]))
