"""Trains a tiny model for a million updates, and times going on from there and from update 10."""

import sys
import tempfile
from pathlib import Path

from measure import run

SAMPLE = Path(__file__).resolve().parent.parent / "configs" / "sample" / "train.hi"
RECIPE = """
corpus = [{ files = { hi = "train.hi" } }]
vocabulary.size = 300
model = { layers = 1, heads = 1, width = 8 }
stage = [{ objectives = ["mlm"], steps = 1, batch_tokens = 8, stream_length = 8, save_every = 100000 }]
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / SAMPLE.name).symlink_to(SAMPLE)
        (folder / "recipe.toml").write_text(RECIPE)

        def train(start: int, steps: int) -> float:
            command = [sys.argv[1], "run", folder / "recipe.toml", "--out", folder / str(start)]
            command += ["--device=cpu", "--threads=1", f"--set=stage.1.steps={start + steps}"]
            return run(command).seconds

        for start in (10, 1_000_000):
            train(start, 0)
        for start in (10, 1_000_000):
            seconds = min(train(start, steps) for steps in range(1, 6))
            print(f"one more update after {start}: {seconds:.2f} s for the whole command")


if __name__ == "__main__":
    main()
