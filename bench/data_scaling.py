"""Prepares and trains on 200 MB and on 2 GB of text, and compares peak memory and waiting."""

import argparse
import itertools
import random
import statistics
import tempfile
from pathlib import Path

from measure import lines_of, run, training_lines
from workloads import WORKLOADS


def write_varied(sources: list[Path], path: Path, size: int) -> None:
    """Repeats the lines, each turned about a random word and with a new word made of two."""
    chance = random.Random(1)
    with path.open("wb") as file:
        for line in itertools.cycle(map(str.encode, lines_of(*sources))):
            words = line.split() or [b""]
            turn = chance.randrange(len(words))
            new_word = words[turn] + chance.choice(words)
            size -= file.write(b" ".join([*words[turn:], new_word, *words[:turn]]) + b"\n")
            if size <= 0:
                return


def write_recipe(folder: Path, options: argparse.Namespace, size: int) -> Path:
    write_varied(options.hi, folder / "text.hi", size * 3 // 4)
    write_varied(options.mr, folder / "text.mr", size // 4)
    recipe = folder / "text.toml"
    recipe.write_text(f"""
corpus = [{{ files = {{ hi = "text.hi" }} }}, {{ files = {{ mr = "text.mr" }} }}]
{WORKLOADS["mlm"].model_toml()}
[[stage]]
objectives = ["mlm"]
steps = 60
""")
    return recipe


def measure(options: argparse.Namespace, size: int) -> tuple[int, int]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        recipe = write_recipe(folder, options, size)
        prepared = run([options.program, "prepare", recipe, "--out", folder / "run"])
        trained = run([options.program, "run", recipe, "--out", folder / "run", "--device=cpu"])
        waiting = statistics.mean(line["data_wait"] for line in training_lines(folder / "run"))
    print(
        f"{size / 1e6:5.0f} MB: prepared in {prepared.seconds:.1f} s,"
        f" peak {prepared.peak_bytes / 1e6:.0f} MB; training peak {trained.peak_bytes / 1e6:.0f} MB,"
        f" waiting for data {waiting:.3%} of the time"
    )
    return prepared.peak_bytes, trained.peak_bytes


def parse_options(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", type=Path)
    parser.add_argument("--hi", type=Path, nargs="+", required=True, help="plain or xz text")
    parser.add_argument("--mr", type=Path, nargs="+", required=True)
    return parser.parse_args()


def main() -> None:
    options = parse_options(__doc__)
    small = measure(options, 200_000_000)
    large = measure(options, 2_000_000_000)
    print(
        f"growth of the peak: preparing {large[0] / small[0]:.2f}x, training {large[1] / small[1]:.2f}x"
    )


if __name__ == "__main__":
    main()
