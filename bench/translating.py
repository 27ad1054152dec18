"""Times `tarjuma translate` beside CTranslate2, as whole processes, with the same weights."""

import argparse
import functools
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from measure import CORES, Finished, fastest_in_turns, lines_of, run, write_lines
from sacrebleu.metrics import CHRF

PRECISIONS = {"fp32": "float32", "int8": "int8"}
PACKED_MKL = {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"}


@dataclass(frozen=True)
class Setting:
    workers: int = CORES
    batch: int = 64
    packed_mkl: bool = False


def best_setting(translate: Callable[[Setting], Finished], batches: list[int]) -> Setting:
    """Tunes one thing at a time."""
    seconds = functools.cache(lambda setting: translate(setting).seconds)
    best = min((Setting(batch=batch) for batch in batches), key=seconds)
    best = min(best, replace(best, packed_mkl=True), key=seconds)
    return min(best, replace(best, workers=1), key=seconds)


@dataclass(frozen=True)
class Contest:
    options: argparse.Namespace
    exported: Path
    precision: str
    beam: int

    def ours(self, text: Path) -> Finished:
        command = [self.options.program, "translate", self.options.model, text, "--device", "cpu"]
        command += ["--from", self.options.source, "--to", self.options.target]
        return run([*command, "--beam", self.beam, "--precision", self.precision])

    def theirs(self, text: Path, setting: Setting) -> Finished:
        command = [sys.executable, Path(__file__).with_name("ctranslate2_peer.py"), self.exported]
        command += [text, "--precision", PRECISIONS[self.precision], "--beam", self.beam]
        command += ["--workers", setting.workers, "--threads", CORES, "--batch", setting.batch]
        return run(command, PACKED_MKL if setting.packed_mkl else {})

    def report(self, text: Path, references: list[str], batches: list[int], rounds: int) -> None:
        setting = best_setting(functools.partial(self.theirs, text), batches)
        both = fastest_in_turns(rounds, lambda: self.ours(text), lambda: self.theirs(text, setting))
        print(f"{len(references)} lines, {self.precision}, beam {self.beam}: ", end="")
        print(f"{both[1].seconds / both[0].seconds:.2f}x, against {setting}")
        for name, finished in zip(("tarjuma", "CTranslate2"), both, strict=True):
            chrf = CHRF().corpus_score(finished.output.split("\n")[:-1], [references]).score
            print(f"  {name:12}{finished}, chrF {chrf:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("source", help="a language")
    parser.add_argument("target")
    parser.add_argument("sets", nargs="+", help="files, less the language at the end of each name")
    options = parser.parse_args()
    sources, references = (
        lines_of(*(Path(f"{name}.{language}") for name in options.sets))
        for language in (options.source, options.target)
    )
    with tempfile.TemporaryDirectory() as scratch:
        exported = Path(scratch) / "exported"
        command = [options.program, "export", options.model, "--format", "ctranslate2"]
        run([*command, "--out", exported, "--from", options.source, "--to", options.target])
        text = write_lines(Path(scratch) / "text", sources[:1])
        Contest(options, exported, "fp32", 4).report(text, references[:1], [1], rounds=9)
        write_lines(text, sources)
        for precision in PRECISIONS:
            for beam in (1, 4):
                contest = Contest(options, exported, precision, beam)
                contest.report(text, references, [16, 32, 64, 128], rounds=2)


if __name__ == "__main__":
    main()
