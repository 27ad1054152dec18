"""Kills runs with SIGKILL at random moments, and compares their results with an unbroken run's."""

import argparse
import collections
import json
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from measure import run, training_lines

DEMO = Path(__file__).parent.parent / "configs" / "demo.toml"


def command_for(options: argparse.Namespace, recipe: Path, out: Path) -> list[str]:
    """Saving after every update makes it likely that a kill lands in a save."""
    words = [options.program, "run", recipe, "--out", out, "--device=cpu", "--threads=1"]
    words += ["--set=log_every=1", "--set=vocabulary.sample_bytes=1000000"]
    for stage in (1, 2, 3):
        words += [
            f"--set=stage.{stage}.{key}" for key in ("steps=40", "save_every=1", "valid_every=15")
        ]
    return [str(word) for word in words]


def result_of(out: Path) -> object:
    files = [(out / name).read_bytes() for name in ("model/model.safetensors", "scores.json")]
    return files, [(line["stage"], line["step"], line["loss"]) for line in training_lines(out)]


def work_at_death(out: Path) -> str:
    if any(out.glob("checkpoints/.*.partial")) or any(out.glob("checkpoints/.*.removed")):
        return "saving"
    return "training or testing" if (out / "data").exists() else "preparing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--kills", type=int, default=200)
    options = parser.parse_args()
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(DEMO.parent, folder / "configs")
        recipe = folder / "configs" / DEMO.name
        text = folder / "configs" / "sample" / "mono.hi"
        text.write_bytes(text.read_bytes() * 10_000)
        unbroken = run(command_for(options, recipe, folder / "unbroken"))
        expected = result_of(folder / "unbroken")

        kills: collections.Counter[str] = collections.Counter()
        runs = 0
        while kills.total() < options.kills:
            out = folder / f"run-{runs}"
            while True:
                with subprocess.Popen(
                    command_for(options, recipe, out), stderr=subprocess.PIPE
                ) as job:
                    assert job.stderr
                    job.stderr.readline()  # It has started up.
                    time.sleep(chance.uniform(0, unbroken.seconds / 4))
                    job.kill()
                    messages = job.stderr.read()
                if job.returncode == 0:
                    break
                if job.returncode != -9:
                    raise SystemExit(f"run {runs} was lost:\n{messages.decode()}")
                kills[work_at_death(out)] += 1
            if result_of(out) != expected:
                raise SystemExit(f"run {runs} differs from the unbroken run")
            runs += 1
    print(f"{kills.total()} kills in {runs} runs, all bit-identical: {json.dumps(kills)}")


if __name__ == "__main__":
    main()
