"""Runs whole processes, and reports their time and peak memory."""

import json
import lzma
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Finished:
    output: str
    messages: str
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.peak_bytes / 1e6:.0f} MB"


def run(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Finished:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, **(environment or {})},
            stdout=output,
            stderr=messages,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if process.returncode != 0:
            raise SystemExit(f"{command} failed:\n{messages.read()}")
        seconds = time.perf_counter() - start
        return Finished(output.read(), messages.read(), seconds, usage.ru_maxrss * 1024)


def fastest_in_turns(rounds: int, *contenders: Callable[[], Finished]) -> list[Finished]:
    """Each contender's best run. Taking turns evens out noise."""
    turns = [[contender() for contender in contenders] for _ in range(rounds)]
    return [min(runs, key=lambda one: one.seconds) for runs in zip(*turns, strict=True)]


def lines_of(*paths: Path) -> list[str]:
    """Of plain or xz files."""
    texts = (
        lzma.decompress(p.read_bytes()) if p.suffix == ".xz" else p.read_bytes() for p in paths
    )
    return [line.decode() for text in texts for line in text.splitlines()]


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)
    return path


def training_lines(run_folder: Path) -> list[dict[str, Any]]:
    lines = map(json.loads, (run_folder / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if "loss" in line]
