"""Runs each command on a usual input and on ten times as much, and prints time and memory."""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import Finished, lines_of, run, write_lines


@dataclass(frozen=True)
class Commands:
    program: Path
    model: Path
    folder: Path

    def translate(self, lines: list[str]) -> Finished:
        text = write_lines(self.folder / "text", lines)
        return run([self.program, "translate", self.model, text, "--from", "hi", "--beam", 1])

    def score(self, lines: list[str]) -> Finished:
        """The system has each two words the other way round."""
        swapped = (
            " ".join(words[i ^ 1] for i in range(len(words) // 2 * 2))
            for words in map(str.split, lines)
        )
        command = [self.program, "score", "--bootstrap", write_lines(self.folder / "hyp", swapped)]
        return run([*command, "--ref", write_lines(self.folder / "ref", lines)])

    def train(self, lines: list[str], shard_tokens: int = 32_000_000) -> Finished:
        write_lines(self.folder / "text.hi", lines)
        recipe = self.folder / "recipe.toml"
        recipe.write_text(f"""
corpus = [{{ files = {{ hi = "text.hi" }} }}]
vocabulary.size = 2000
prepare.shard_tokens = {shard_tokens}
model = {{ layers = 1, width = 64 }}
stage = [{{ objectives = ["mlm"], steps = 20 }}]
""")
        with tempfile.TemporaryDirectory() as out:
            return run([self.program, "run", recipe, "--out", out, "--device", "cpu"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("model", type=Path, help="one that translates from hi")
    parser.add_argument("text", type=Path, help="30,000 lines or more in hi")
    options = parser.parse_args()
    lines = lines_of(options.text)

    def paragraphs(count: int, sentences: int) -> list[str]:
        return [" ".join(lines[i * sentences : (i + 1) * sentences]) for i in range(count)]

    with tempfile.TemporaryDirectory() as scratch:
        do = Commands(options.program, options.model, Path(scratch))
        cases: dict[str, Callable[[int], Finished]] = {
            "translate 3,000 lines": lambda n: do.translate(lines[: 3000 * n]),
            "translate a line of 1,000 sentences": lambda n: do.translate(paragraphs(1, 1000 * n)),
            "score 3,000 lines": lambda n: do.score(lines[: 3000 * n]),
            "score 100 lines of 5 sentences": lambda n: do.score(paragraphs(100, 5 * n)),
            "run on a line of 3,000 sentences": lambda n: do.train(paragraphs(1, 3000 * n)),
            "run on shards of 10,000 pieces": lambda n: do.train(lines, 10_000 // n),
        }
        for name, case in cases.items():
            print(f"{name}: {case(1)}; ten times that: {case(10)}", flush=True)


if __name__ == "__main__":
    main()
