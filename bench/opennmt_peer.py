"""Usage: opennmt_peer.py WORK.json UPDATES THREADS. Prints OpenNMT-py's real tokens a second."""

import json
import sys
import time
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import torch
from peer_models import PAD
from peers import padded
from torch import nn


def make_model(work: dict[str, Any]) -> nn.Module:
    # Only its text transforms use these, and they are not timed.
    for name in ("ahocorasick", "fasttext", "rapidfuzz", "spacy"):
        sys.modules[name] = MagicMock()
    from onmt.decoders.decoder import InputFeedRNNDecoder
    from onmt.encoders.rnn_encoder import RNNEncoder
    from onmt.models.model import NMTModel
    from onmt.modules.embeddings import Embeddings

    width, pieces = work["width"], work["vocabulary_size"]
    shape = ("LSTM", False, work["layers"], width)
    encoder, decoder = (
        kind(*shape, dropout=work["dropout"], embeddings=Embeddings(width, pieces, PAD))
        for kind in (RNNEncoder, InputFeedRNNDecoder)
    )
    model = NMTModel(encoder, decoder)
    model.generator = nn.Linear(width, pieces)
    for parameter in model.parameters():
        nn.init.uniform_(parameter, -0.1, 0.1)
    return model.train()


def main() -> None:
    work = json.loads(Path(sys.argv[1]).read_text())
    updates, threads = map(int, sys.argv[2:])
    torch.set_num_threads(threads)
    model = make_model(work)
    optimiser = torch.optim.SGD(model.parameters(), lr=1, fused=True)

    def update(batch: list[list[int]]) -> int:
        lengths = [source for source, _ in batch]
        source = padded(lengths, work["vocabulary_size"]).unsqueeze(2)
        target = padded([target + 1 for _, target in batch], work["vocabulary_size"])
        optimiser.zero_grad()
        states = model(source, target.unsqueeze(2), torch.tensor(lengths))[0]
        # Unlike OpenNMT's own loss, this spares it the logits of padding.
        is_real = target[:, 1:] != PAD
        logits = model.generator(states[is_real])
        loss = nn.functional.cross_entropy(logits, target[:, 1:][is_real], reduction="sum")
        (loss / len(batch)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
        return sum(map(sum, batch))

    # The whole corpus is sorted by length, and the batches are taken from it evenly.
    pairs = sorted(work["pairs"], key=lambda pair: (max(pair), pair[::-1]))
    starts = [(2 * i + 1) * (len(pairs) - work["batch"]) // (2 * updates) for i in range(updates)]
    batches = [pairs[start : start + work["batch"]] for start in starts]
    update(batches[-1])
    start = time.perf_counter()
    tokens = sum(map(update, batches))
    print(tokens / (time.perf_counter() - start))


if __name__ == "__main__":
    main()
