"""Times `tarjuma score --bootstrap` beside sacreBLEU's BLEU, chrF and TER, as whole processes."""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import CORES, fastest_in_turns, lines_of, run, write_lines


def compare(program: Path, reference: Path, *systems: Path) -> None:
    peer: list[object] = [sys.executable, "-m", "sacrebleu", reference, "--input", *systems]
    peer += ["--metrics", "bleu", "chrf", "ter", "--paired-bs", "--paired-jobs", CORES]
    ours, theirs = fastest_in_turns(
        2,
        lambda: run([program, "score", "--bootstrap", "--ref", reference, *systems]),
        lambda: run([*peer, "--format", "text"]),
    )
    print(
        f"{len(systems)} systems of {len(lines_of(reference))} lines:"
        f" {theirs.seconds / ours.seconds:.1f}x. tarjuma {ours}; sacreBLEU {theirs}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help="a reference, and two or more systems")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (1, 6):
            files = (
                write_lines(Path(scratch) / str(number), lines_of(path) * copies)
                for number, path in enumerate(options.files)
            )
            compare(options.program, *files)


if __name__ == "__main__":
    main()
