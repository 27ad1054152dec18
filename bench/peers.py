"""Times a workload in PyTorch. Prints, as JSON, each sample's seconds for an update's tokens."""

import argparse
import itertools
import json
import random
import time
from collections.abc import Callable

import torch
from peer_models import PAD, Encoder, TransformersXlm, Translator
from torch import Tensor, nn
from workloads import MASK_RATE, WORKLOADS, Workload, joined_lengths, pair_lengths

Work = Callable[[], int]  # Returns the real tokens that it has done.
Batch = tuple[int, list[Tensor]]


def padded(lengths: list[int], pieces: int) -> Tensor:
    rows = [torch.randint(14, pieces, (length,)) for length in lengths]
    return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PAD)


def masked_batches(work: Workload) -> list[Batch]:
    tokens = torch.randint(14, work.pieces, (work.tokens // work.window, work.window))
    rows = torch.randperm(work.tokens)[: round(MASK_RATE * work.tokens)].sort().values
    return [(work.tokens, [tokens, rows, torch.randint(14, work.pieces, rows.shape)])]


def joined_batches(work: Workload) -> list[Batch]:
    batches: list[Batch] = []
    lengths: list[int] = []
    for length in sorted(joined_lengths()):
        lengths.append(length)
        if (real := sum(lengths)) >= work.tokens:
            tokens = padded(lengths, work.pieces)
            is_real = tokens != PAD
            rows = (is_real & (torch.rand(tokens.shape) < MASK_RATE)).flatten().nonzero()[:, 0]
            targets = tokens.flatten()[rows].roll(1)
            batches.append((real, [tokens, rows, targets, is_real[:, None, None]]))
            lengths = []
    random.Random(1).shuffle(batches)
    return batches


def sorted_batches(work: Workload) -> list[Batch]:
    """The whole corpus is sorted by length, so that there is as little padding as can be."""
    batches: list[Batch] = []
    sources: list[int] = []
    targets: list[int] = []
    for source, target in sorted(pair_lengths(), key=lambda pair: (max(pair), pair[::-1])):
        sources.append(source + 2)
        targets.append(target + 1)
        if (real := sum(sources) + sum(targets)) >= work.tokens:
            tokens = padded(targets, work.pieces)
            rows = (tokens != PAD).flatten().nonzero()[:, 0]
            batches.append(
                (real, [padded(sources, work.pieces), tokens, rows, tokens.flatten()[rows].roll(1)])
            )
            sources, targets = [], []
    random.Random(1).shuffle(batches)
    return batches


def make_update(peer: str, work: Workload, device: str) -> Work:
    is_mlm = work.objective != "mt"
    make_batches = {"mlm": masked_batches, "tlm": joined_batches, "mt": sorted_batches}
    model = (TransformersXlm if peer == "transformers" else Encoder if is_mlm else Translator)(work)
    model.to(device)
    if peer == "compiled":
        mode = "reduce-overhead" if device == "cuda" else "default"  # The first uses CUDA graphs.
        model = torch.compile(model, mode=mode)
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)
    batches = itertools.cycle(
        [
            (real, [tensor.to(device) for tensor in tensors])
            for real, tensors in make_batches[work.objective](work)
        ]
    )
    is_bf16 = precision_on(device) == torch.bfloat16

    def update() -> int:
        real, tensors = next(batches)
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=is_bf16):
            loss = model(*tensors)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
        return real

    return update


def make_product(work: Workload, device: str) -> Work:
    a, b, out = torch.randn(3, 2048, 2048, device=device, dtype=precision_on(device))

    def multiply() -> int:
        torch.mm(a, b, out=out)
        return work.tokens

    return multiply


def precision_on(device: str) -> object:
    has_bf16 = device == "cuda" and torch.cuda.get_device_capability()[0] >= 8
    return torch.bfloat16 if has_bf16 else torch.float32


def peak_on_gpu() -> int:
    """As tarjuma counts it: the allocator's peak, and whatever else is on the card."""
    free, total = torch.cuda.mem_get_info()
    return int(total - free - torch.cuda.memory_reserved() + torch.cuda.max_memory_reserved())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["product", "eager", "compiled", "transformers"])
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--device", required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--samples", type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    work = WORKLOADS[options.workload]
    if options.peer == "product":
        step = make_product(work, options.device)
    else:
        step = make_update(options.peer, work, options.device)
    on_gpu = options.device == "cuda"
    seconds = []
    for _ in range(options.samples):
        start = time.perf_counter()
        tokens = sum(step() for _ in range(work.updates_per_sample(options.device)))
        if on_gpu:
            torch.cuda.synchronize()
        seconds.append((time.perf_counter() - start) * work.tokens / tokens)
    print(json.dumps({"seconds": seconds, "gpu_peak": peak_on_gpu() if on_gpu else 0}))


if __name__ == "__main__":
    main()
