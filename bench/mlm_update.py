"""Times the paper's MLM update through `tarjuma run`, beside PyTorch, on the same hardware."""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from measure import run, training_lines
from paper import MODEL_FLOPS, PIECES, TOKENS, UPDATES_PER_SAMPLE, write_recipe

WARM_UP = 2
TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
PEERS = ["transformers", "eager", "compiled", "eager+tuned", "compiled+tuned"]


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: float = 0


def time_tarjuma(options: argparse.Namespace, samples: int) -> Timing:
    """On the CPU, the peak is that of the whole command, preparing and saving included."""
    updates = UPDATES_PER_SAMPLE[options.device]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "run"
        command = [options.program, "run", write_recipe(Path(scratch)), "--out", out]
        command += ["--device", options.device, "--threads", options.threads]
        command += ["--set", f"log_every={updates}", "--set", f"stage.a.steps={samples * updates}"]
        finished = run(command)
        model = json.loads((out / "model" / "settings.json").read_text())["model"]
        if model["vocabulary_size"] != PIECES:
            raise SystemExit(f"the text supplied only {model['vocabulary_size']} pieces")
        seconds = [TOKENS / line["tokens_per_s"] for line in training_lines(out)]
    if options.device == "cpu":
        return Timing(seconds, finished.peak_bytes)
    amount, unit = re.findall(r"peak memory: (\S+) (\w+)", finished.messages)[0]
    return Timing(seconds, float(amount) * {"MB": 1e6, "GB": 1e9}[unit])


def time_peer(name: str, options: argparse.Namespace, samples: int) -> Timing:
    work, _, tuned = name.partition("+")
    command = [sys.executable, Path(__file__).with_name("peers.py"), work, "--samples", samples]
    command += ["--device", options.device, "--threads", options.threads]
    finished = run(command, TUNED_ALLOCATOR if tuned else {})
    result = json.loads(finished.output)
    return Timing(result["seconds"], result["gpu_peak"] or finished.peak_bytes)


def report(timings: dict[str, Timing], product_rate: float) -> None:
    print(f"matrix-product rate: {product_rate / 1e9:.0f} GFLOP/s")
    print(f"{'':16}{'tokens/s':>10}{'share':>8}{'peak GB':>9}{'our speed':>12}{'our memory':>12}")
    ours = timings["tarjuma"]
    for name, timing in timings.items():
        seconds = statistics.median(timing.seconds)
        print(
            f"{name:16}{TOKENS / seconds:10.0f}{MODEL_FLOPS / seconds / product_rate:8.2f}"
            f"{timing.peak_bytes / 1e9:9.2f}{seconds / statistics.median(ours.seconds):11.2f}x"
            f"{ours.peak_bytes / timing.peak_bytes:11.2f}x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--device", choices=UPDATES_PER_SAMPLE, default="cpu")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=2, help="taking turns evens out noise")
    parser.add_argument("--samples", type=int, default=4, help="timed in each round")
    options = parser.parse_args()

    samples = WARM_UP + options.samples
    timings = {name: Timing() for name in [*options.peers, "tarjuma"]}
    products: list[float] = []
    for _ in range(options.rounds):
        for name, total in timings.items():
            print(f"timing {name}", file=sys.stderr)
            is_ours = name == "tarjuma"
            timing = (
                time_tarjuma(options, samples) if is_ours else time_peer(name, options, samples)
            )
            total.seconds += timing.seconds[WARM_UP:]
            total.peak_bytes = max(total.peak_bytes, timing.peak_bytes)
        products += time_peer("product", options, 20).seconds
    report(timings, 2 * 2048**3 / min(products))


if __name__ == "__main__":
    main()
