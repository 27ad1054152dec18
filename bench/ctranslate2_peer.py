"""Translates a file with an exported model, as fast as CTranslate2 can with these settings."""

import argparse
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--precision", choices=["float32", "int8"], required=True)
    for name in ("--beam", "--workers", "--threads", "--batch"):
        parser.add_argument(name, type=int, required=True)
    options = parser.parse_args()

    # Its converters import these if they can, which takes seconds and is no part of translating.
    sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    import ctranslate2
    import sentencepiece

    pieces = sentencepiece.SentencePieceProcessor(str(options.model / "vocabulary.model"))
    translator = ctranslate2.Translator(
        str(options.model),
        compute_type=options.precision,
        inter_threads=options.workers,
        intra_threads=options.threads // options.workers,
    )
    lines = options.text.read_text("utf-8").removesuffix("\n").split("\n")
    sources = pieces.encode(lines, out_type=str, num_threads=options.threads)
    order = sorted(range(len(sources)), key=lambda line: -len(sources[line]))
    results: dict[int, ctranslate2.AsyncTranslationResult] = {}
    for start in range(0, len(order), options.batch):
        batch = order[start : start + options.batch]
        pending = translator.translate_batch(
            [sources[line] for line in batch],
            beam_size=options.beam,
            max_decoding_length=2 * len(sources[batch[0]]) + 10,  # tarjuma's limit, at least.
            asynchronous=True,
        )
        results.update(zip(batch, pending, strict=True))
    for line in range(len(sources)):
        print(pieces.decode(results[line].result().hypotheses[0]))


if __name__ == "__main__":
    main()
