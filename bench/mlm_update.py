"""Times the paper's MLM update through `tarjuma run`, beside PyTorch, on the same cores."""

import argparse
import itertools
import json
import os
import random
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import run, training_lines
from paper import LENGTH, MODEL_FLOPS, MODEL_TOML, PIECES, TOKENS

WARM_UP = 2
TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
EAGER = "PyTorch, idiomatic"
STOCK_PEERS = {"transformers XLM": "transformers", EAGER: "eager", "torch.compile": "compiled"}
TUNED_PEERS = {"PyTorch, tuned allocator": "eager", "torch.compile, tuned allocator": "compiled"}


def write_recipe(folder: Path, updates: int) -> Path:
    """Made-up words with Zipf's frequencies: enough of them to supply every piece."""
    chance = random.Random(1)
    letters = [chr(code) for code in range(0x915, 0x939)]
    words = ["".join(chance.choices(letters, k=chance.randint(2, 8))) for _ in range(60_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for language in ("hi", "mr"):
        lines = (" ".join(chance.choices(words, cum_weights=weights, k=20)) for _ in range(40_000))
        (folder / f"text.{language}").write_text("\n".join(lines), encoding="utf-8")
    recipe = folder / "recipe.toml"
    recipe.write_text(f"""
log_every = 1
corpus = [{{ files = {{ hi = "text.hi" }} }}, {{ files = {{ mr = "text.mr" }} }}]
vocabulary.size = {PIECES}
{MODEL_TOML}
[[stage]]
objectives = ["mlm"]
steps = {updates}
batch_tokens = {TOKENS}
stream_length = {LENGTH}
""")
    return recipe


def time_tarjuma(program: Path, threads: int, updates: int) -> tuple[list[float], int]:
    """The peak is that of the whole command, preparing and saving included."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "run"
        recipe = write_recipe(Path(scratch), updates)
        finished = run([program, "run", recipe, "--out", out, "--threads", threads])
        model = json.loads((out / "model" / "settings.json").read_text())["model"]
        if model["vocabulary_size"] != PIECES:
            raise SystemExit(f"the text supplied only {model['vocabulary_size']} pieces")
        return [TOKENS / line["tokens_per_s"] for line in training_lines(out)], finished.peak_bytes


def time_peer(
    work: str, threads: int, repeats: int, tuned: bool = False
) -> tuple[list[float], int]:
    script = Path(__file__).with_name("peers.py")
    command = [sys.executable, script, work, "--threads", threads, "--repeats", repeats]
    finished = run(command, TUNED_ALLOCATOR if tuned else {})
    return json.loads(finished.output), finished.peak_bytes


def report(seconds: dict[str, float], peaks: dict[str, int], product_rate: float) -> None:
    print(f"matrix-product rate: {product_rate / 1e9:.0f} GFLOP/s")
    print(f"{'':32}{'tokens/s':>10}{'share':>8}{'peak GB':>9}")
    for name, time in seconds.items():
        share = MODEL_FLOPS / time / product_rate
        print(f"{name:32}{TOKENS / time:10.0f}{share:8.2f}{peaks[name] / 1e9:9.2f}")
    for label, peers in (("stock", STOCK_PEERS), ("tuned", TUNED_PEERS)):
        speed_up = min(seconds[name] for name in peers) / seconds["tarjuma"]
        print(f"tarjuma: {speed_up:.2f}x the fastest {label} peer")
    print(f"tarjuma: {peaks['tarjuma'] / peaks[EAGER]:.2f} of eager PyTorch's peak memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--rounds", type=int, default=2, help="contenders take turns, against noise"
    )
    parser.add_argument("--updates", type=int, default=4, help="timed in each round")
    options = parser.parse_args()

    updates = WARM_UP + options.updates
    times: dict[str, list[float]] = defaultdict(list)
    peaks: dict[str, int] = {}
    products: list[float] = []
    for _, name in itertools.product(
        range(options.rounds), [*STOCK_PEERS, *TUNED_PEERS, "tarjuma"]
    ):
        print(f"timing {name}", file=sys.stderr)
        if name == "tarjuma":
            seconds, peak = time_tarjuma(options.program, options.threads, updates)
            products += time_peer("product", options.threads, 20)[0]
        else:
            work = (STOCK_PEERS | TUNED_PEERS)[name]
            seconds, peak = time_peer(work, options.threads, updates, name in TUNED_PEERS)
        times[name] += seconds[WARM_UP:]
        peaks[name] = max(peak, peaks.get(name, 0))
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    report(medians, peaks, 2 * 2048**3 / min(products))


if __name__ == "__main__":
    main()
