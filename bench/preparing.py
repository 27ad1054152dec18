"""Times `tarjuma prepare` on 500 MB, beside SentencePiece's encoding alone."""

import itertools
import tempfile
import time
from pathlib import Path

import sentencepiece
from data_scaling import parse_options, write_recipe
from measure import CORES, run


def seconds_to_encode(vocabulary: Path, text: Path) -> float:
    """The clock runs only inside SentencePiece."""
    pieces = sentencepiece.SentencePieceProcessor(str(vocabulary))
    seconds = 0.0
    with text.open("rb") as file:
        while lines := list(itertools.islice(file, 10_000)):
            start = time.perf_counter()
            pieces.encode(lines, num_threads=CORES)
            seconds += time.perf_counter() - start
    return seconds


def main() -> None:
    options = parse_options(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command = [options.program, "prepare", write_recipe(folder, options, 500_000_000)]
        learning = run([*command, "--out", folder / "learnt"])
        vocabulary = folder / "learnt/data/vocabulary.model"
        given = run([*command, "--out", folder / "given", "--set", f"vocabulary.file={vocabulary}"])
        peer = sum(seconds_to_encode(vocabulary, folder / f"text.{side}") for side in ("hi", "mr"))
    print(f"SentencePiece encodes 500 MB in {peer:.1f} s")
    for name, ours in {"with that vocabulary": given, "learning it too": learning}.items():
        print(f"  tarjuma, {name}: {ours}, {peer / ours.seconds:.2f}x")


if __name__ == "__main__":
    main()
