"""Times two ranks of one core each beside two independent runs, and what saving costs."""

import argparse
import os
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import run, training_lines
from workloads import WORKLOADS

WORK = WORKLOADS["mlm"]
WARM_UP = 2


def train(
    options: argparse.Namespace, recipe: Path, cores: list[int], *settings: str
) -> dict[str, float]:
    """Medians over the updates, with the paper's batch on each rank."""
    with tempfile.TemporaryDirectory() as out:
        command = [
            "taskset",
            "--cpu-list",
            ",".join(map(str, cores)),
            options.program,
            "run",
            recipe,
        ]
        command += ["--out", out, "--device=cpu", "--threads=1", f"--ranks={len(cores)}", *settings]
        command += ["--set=data=prepared", "--set=log_every=1"]
        command += [f"--set=stage.a.steps={WARM_UP + options.updates}"]
        run([*command, f"--set=stage.a.batch_tokens={WORK.tokens * len(cores)}"])
        lines = training_lines(Path(out))
    figures = {
        key: statistics.median(line[key] for line in lines[WARM_UP:])
        for key in ("tokens_per_s", "rank_wait")
    }
    # Unlike tokens_per_s, this clock also runs between updates.
    figures["seconds"] = (lines[-1]["seconds"] - lines[WARM_UP - 1]["seconds"]) / options.updates
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--updates", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    apart: list[dict[str, float]] = []
    together, saving = [], []
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        recipe = WORK.write_recipe(Path(scratch))
        run([options.program, "prepare", recipe, "--out", Path(scratch) / "prepared"])
        for _ in range(options.rounds):
            apart += pool.map(lambda core: train(options, recipe, [core]), cores)
            together.append(train(options, recipe, cores))
            saving.append(train(options, recipe, cores, "--set=stage.a.save_every=1"))

    def mean(runs: list[dict[str, float]], key: str) -> float:
        return statistics.mean(figures[key] for figures in runs)

    alone, joint = 2 * mean(apart, "tokens_per_s"), mean(together, "tokens_per_s")
    save = mean(saving, "seconds") - mean(together, "seconds")
    print(f"two independent runs: {alone:.0f} tokens/s")
    print(f"two ranks: {joint:.0f} tokens/s, {joint / alone:.1%} of that")
    print(
        f"an update takes {mean(together, 'seconds'):.2f} s, {mean(together, 'rank_wait'):.1%} of it waiting"
    )
    print(
        f"a save adds {save:.2f} s: {save / (1000 * mean(together, 'seconds')):.3%} at one in 1,000 updates"
    )


if __name__ == "__main__":
    main()
