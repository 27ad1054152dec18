"""Runs whole processes, and reports their time and peak memory."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Finished:
    output: str
    messages: str
    seconds: float
    peak_bytes: int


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


def training_lines(run_folder: Path) -> list[dict[str, Any]]:
    lines = map(json.loads, (run_folder / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if "loss" in line]
