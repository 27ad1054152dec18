"""Times the LSTM's update through `tarjuma run`, beside OpenNMT-py on the same pairs."""

import argparse
import json
import os
import sys
import tempfile
import tomllib
from pathlib import Path

import h5py
from measure import run, training_lines
from updates import TUNED_ALLOCATOR, time_peer

WARM_UP = 1


def flops_per_token(pairs: list[tuple[int, int]], width: int, layers: int, pieces: int) -> float:
    """6 for each weight and real token through it, and 12 x width for each query-key pair."""
    encoder, decoder = 8 * layers * width**2, (8 * layers + 7) * width**2 + pieces * width
    total = sum(6 * (encoder * n + decoder * m) + 12 * width * n * m for n, m in pairs)
    return total / sum(map(sum, pairs))


def read_pairs(out: Path, direction: str) -> list[tuple[int, int]]:
    """The rows that the encoder and the decoder read."""
    with h5py.File(next(out.glob("data/train/*/*.h5"))) as shard:
        sources, targets = (
            (shard[side]["offsets"][1:] - shard[side]["offsets"][:-1]).tolist()
            for side in direction.split("-")
        )
    return [(source + 1, target) for source, target in zip(sources, targets, strict=True)]


def compare(recipe: Path, options: argparse.Namespace, out: Path) -> None:
    command = [options.program, "run", recipe, "--out", out, "--device=cpu"]
    command += [f"--threads={options.threads}", "--set=log_every=1"]
    ours = run([*command, f"--set=stage.1.steps={WARM_UP + options.updates}"])
    seconds = sum(1 / line["tokens_per_s"] for line in training_lines(out)[WARM_UP:])
    rows = {"tarjuma": (options.updates / seconds, ours.peak_bytes)}

    model = json.loads((out / "model" / "settings.json").read_text())["model"]
    stage = tomllib.loads((out / "recipe.toml").read_text())["stage"][0]
    pairs = read_pairs(out, stage["directions"][0])
    work = {**model, "pairs": pairs, "batch": stage["batch_sentences"]}
    (out / "work.json").write_text(json.dumps(work))
    peer = [sys.executable, Path(__file__).with_name("opennmt_peer.py"), out / "work.json"]
    for name, environment in (("OpenNMT-py", {}), ("OpenNMT-py+tuned", TUNED_ALLOCATOR)):
        finished = run([*peer, options.updates, options.threads], environment)
        rows[name] = (float(finished.output), finished.peak_bytes)

    rate = 2 * 2048**3 / min(time_peer("product", "mlm", options, 20).seconds)
    flops = flops_per_token(pairs, model["width"], model["layers"], model["vocabulary_size"])
    print(f"{recipe}: {model['vocabulary_size']} pieces; product rate: {rate / 1e9:.0f} GFLOP/s")
    print(f"{'':18}{'tokens/s':>10}{'share':>8}{'peak GB':>9}{'our speed':>12}")
    for name, (speed, peak) in rows.items():
        share, lead = speed * flops / rate, rows["tarjuma"][0] / speed
        print(f"{name:18}{speed:10.0f}{share:8.2f}{peak / 1e9:9.2f}{lead:11.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("recipes", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--updates", type=int, default=6)
    parser.set_defaults(device="cpu")
    options = parser.parse_args()
    for recipe in options.recipes:
        with tempfile.TemporaryDirectory() as scratch:
            compare(recipe, options, Path(scratch))


if __name__ == "__main__":
    main()
