"""Times two ranks of one core each beside two independent runs, over a slow link, and saving."""

import argparse
import os
import re
import statistics
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import run, training_lines
from workloads import WORKLOADS

WORK = WORKLOADS["mlm"]
WARM_UP = 2
CORES = sorted(os.sched_getaffinity(0))[:2]
# MPI over TCP, in a network namespace whose loopback is throttled.
THROTTLE = "ip link set lo up; tc qdisc add dev lo root tbf rate 1gbit burst 256kb latency 50ms"
SLOW_LINK = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-ec",
    f'{THROTTLE}; exec "$@"',
    "-",
    "env",
]
SLOW_LINK += ["OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo"]


def seconds_per_update(
    options: argparse.Namespace,
    recipe: Path,
    cores: list[int],
    *settings: str,
    link: Sequence[str] = (),
) -> float:
    """With the paper's batch on each rank, by a clock that also runs between updates."""
    with tempfile.TemporaryDirectory() as out:
        command = [*link, "taskset", "--cpu-list", ",".join(map(str, cores)), options.program]
        command += ["run", recipe, "--out", out, "--device=cpu", "--threads=1", *settings]
        command += [f"--ranks={len(cores)}", "--set=data=prepared", "--set=log_every=1"]
        command += [f"--set=stage.a.steps={WARM_UP + options.updates}"]
        run([*command, f"--set=stage.a.batch_tokens={WORK.tokens * len(cores)}"])
        clock = [float(line["seconds"]) for line in training_lines(Path(out))]
    return (clock[-1] - clock[WARM_UP - 1]) / int(options.updates)


def seconds_per_sum(options: argparse.Namespace, link: Sequence[str]) -> float:
    with tempfile.TemporaryDirectory() as out:
        report = run([*link, options.program, "doctor", "--ranks=2", "--device=cpu", "--out", out])
    return float(re.findall(r"MB in (\S+) ms", report.output)[0]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--updates", type=int, default=6)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    apart: list[float] = []
    together, saving = [], []
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        recipe = WORK.write_recipe(Path(scratch))
        run([options.program, "prepare", recipe, "--out", Path(scratch) / "prepared"])
        for _ in range(options.rounds):
            apart += pool.map(lambda core: seconds_per_update(options, recipe, [core]), CORES)
            together.append(seconds_per_update(options, recipe, CORES))
            saving.append(seconds_per_update(options, recipe, CORES, "--set=stage.a.save_every=1"))
        alone, joint, with_saves = map(statistics.mean, (apart, together, saving))
        print(f"two independent runs: {alone:.2f} s an update")
        print(
            f"two ranks: {joint:.2f} s, {alone / joint:.1%} of their speed; predicted: {alone + seconds_per_sum(options, []):.2f} s"
        )
        print(
            f"saving at each: {with_saves:.2f} s, or {(with_saves / joint - 1) / 1000:.4%} more at one in 1,000"
        )
        fp32_sum = seconds_per_sum(options, SLOW_LINK)
        for kind, part in (("fp32", 1), ("bf16", 0.5)):
            seconds = seconds_per_update(
                options, recipe, CORES, f"--gradients={kind}", link=SLOW_LINK
            )
            print(f"slow link, {kind}: {seconds:.2f} s; predicted: {alone + part * fp32_sum:.2f} s")


if __name__ == "__main__":
    main()
