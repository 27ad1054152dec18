"""Times training updates through `tarjuma run`, beside PyTorch, on the same hardware."""

import argparse
import json
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from measure import CORES, run, training_lines
from workloads import SIZES, WORKLOADS, Workload, pair_lengths

WARM_UP = 2
TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
# Sorted batches all differ in shape, which torch.compile would compile for again and again.
PEERS = {
    "mlm": ["transformers", "eager", "compiled", "eager+tuned", "compiled+tuned"],
    "mt": ["eager", "eager+tuned"],
    "tlm": ["eager", "eager+tuned"],
}


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: float = 0


def check_same_work(work: Workload, out: Path) -> None:
    model = json.loads((out / "model" / "settings.json").read_text())["model"]
    if model["vocabulary_size"] != work.pieces:
        raise SystemExit(f"the text supplied only {model['vocabulary_size']} pieces")
    shard = json.loads((out / "data" / "manifest.json").read_text())["corpora"][1]["shards"][0]
    if sum(shard["tokens"]) != sum(source + target + 2 for source, target in pair_lengths()):
        raise SystemExit("the pairs do not have the peers' lengths")


def time_tarjuma(work: Workload, options: argparse.Namespace, samples: int) -> Timing:
    """On the CPU, the peak is that of the whole command, preparing and saving included."""
    updates = work.updates_per_sample(options.device)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "run"
        command = [options.program, "run", work.write_recipe(Path(scratch)), "--out", out]
        command += ["--device", options.device, "--threads", options.threads]
        command += ["--set", f"log_every={updates}", "--set", f"stage.a.steps={samples * updates}"]
        finished = run(command)
        check_same_work(work, out)
        seconds = [work.tokens / line["tokens_per_s"] for line in training_lines(out)]
    if options.device == "cpu":
        return Timing(seconds, finished.peak_bytes)
    amount, unit = re.findall(r"peak memory: (\S+) (\w+)", finished.messages)[0]
    return Timing(seconds, float(amount) * {"MB": 1e6, "GB": 1e9}[unit])


def time_peer(name: str, workload: str, options: argparse.Namespace, samples: int) -> Timing:
    peer, _, tuned = name.partition("+")
    command = [sys.executable, Path(__file__).with_name("peers.py"), peer, workload]
    command += ["--samples", samples, "--device", options.device, "--threads", options.threads]
    finished = run(command, TUNED_ALLOCATOR if tuned else {})
    result = json.loads(finished.output)
    return Timing(result["seconds"], result["gpu_peak"] or finished.peak_bytes)


def report(work: Workload, timings: dict[str, Timing], product_rate: float) -> None:
    print(f"{work.flops() / 1e9:.0f} GFLOP; matrix-product rate: {product_rate / 1e9:.0f} GFLOP/s")
    print(f"{'':16}{'tokens/s':>10}{'share':>8}{'peak GB':>9}{'our speed':>12}{'our memory':>12}")
    ours = timings["tarjuma"]
    for name, timing in timings.items():
        seconds = statistics.median(timing.seconds)
        print(
            f"{name:16}{work.tokens / seconds:10.0f}{work.flops() / seconds / product_rate:8.2f}"
            f"{timing.peak_bytes / 1e9:9.2f}{seconds / statistics.median(ours.seconds):11.2f}x"
            f"{ours.peak_bytes / timing.peak_bytes:11.2f}x"
        )


def compare(workload: str, options: argparse.Namespace) -> None:
    work = WORKLOADS[workload]
    samples = WARM_UP + options.samples
    peers = [peer for peer in PEERS[work.objective] if peer in options.peers]
    timings = {name: Timing() for name in [*peers, "tarjuma"]}
    products: list[float] = []
    for _ in range(options.rounds):
        for name, total in timings.items():
            print(f"timing {name}", file=sys.stderr)
            if name == "tarjuma":
                timing = time_tarjuma(work, options, samples)
            else:
                timing = time_peer(name, workload, options, samples)
            total.seconds += timing.seconds[WARM_UP:]
            total.peak_bytes = max(total.peak_bytes, timing.peak_bytes)
        products += time_peer("product", "mlm", options, 20).seconds
    print(f"{workload}: ", end="")
    report(work, timings, 2 * 2048**3 / min(products))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    usual = [name for name in WORKLOADS if name not in SIZES]
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=usual)
    parser.add_argument("--sizes", action="store_const", dest="workloads", const=list(SIZES))
    parser.add_argument("--peers", nargs="+", choices=PEERS["mlm"], default=PEERS["mlm"])
    parser.add_argument("--threads", type=int, default=CORES)
    parser.add_argument("--rounds", type=int, default=2, help="taking turns evens out noise")
    parser.add_argument("--samples", type=int, default=4, help="timed in each round")
    options = parser.parse_args()
    for workload in options.workloads:
        compare(workload, options)


if __name__ == "__main__":
    main()
