"""Holds `tarjuma score` against sacreBLEU on seeded random text."""

import argparse
import json
import random
import tempfile
from pathlib import Path

from measure import run
from sacrebleu.metrics import BLEU, CHRF, TER

AWKWARD = """the The a dog dogs ran 3 3.5 1,000 10-12 U.S. don't (see) "so" well-known x-1 &amp; &quot;
<skipped> a&b 5% $9 ... ! , . - — … « » ¿qué? İstanbul ΟΔΟΣ Straße घर घर। गया। क़िला ॥ १२,३ سنڌي، ؟ 中文。
😀 € a\u200db"""
WORDS = AWKWARD.split()
SPACES = [" "] * 20 + ["  ", "\t", "\u00a0", "\u2009", "\u2028", "\x1f", ""]


def disturb(words: list[str], chance: random.Random) -> str:
    """Moves, drops and replaces words, so that every kind of edit occurs."""
    words = list(words)
    for _ in range(chance.randrange(2 + len(words) // 4)):
        start = chance.randrange(len(words) + 1)
        taken = words[start : start + chance.randrange(6)]
        del words[start : start + len(taken)]
        place = chance.randrange(len(words) + 1)
        words[place:place] = chance.choice([taken, taken, [], chance.choices(WORDS, k=2)])
    return "".join(word + chance.choice(SPACES) for word in words)


def largest_difference(program: Path, seed: int, folder: Path) -> float:
    chance = random.Random(seed)
    words = chance.sample(WORDS, chance.choice([3, 10, len(WORDS)]))
    lengths = chance.choices([0, 1, 3, 8, 15, 30, 70], k=chance.choice([1, 2, 12]))
    originals = [chance.choices(words, k=length) for length in lengths]
    texts = [[disturb(line, chance) for line in originals] for _ in range(chance.randint(2, 4))]
    tokeniser = chance.choice(["13a", "intl", "none"])
    command = [program, "score", "--json", "--tokenize", tokeniser]
    for number, lines in enumerate(texts):
        path = folder / str(number)
        path.write_bytes("".join(line + "\n" for line in lines).encode())
        command += ["--ref", path] if number > 0 else [path]
    ours = json.loads(run(command).output)[0]
    metrics = {
        "bleu": BLEU(tokenize=tokeniser),
        "chrf": CHRF(),
        "chrf++": CHRF(word_order=2),
        "ter": TER(),
    }
    largest = 0.0
    for name, metric in metrics.items():
        theirs = metric.corpus_score(texts[0], texts[1:]).score
        if abs(ours[name] - theirs) > 1e-4:
            raise SystemExit(f"seed {seed}: {name} is {ours[name]}, and sacreBLEU's {theirs}")
        largest = max(largest, abs(ours[name] - theirs))
    return largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--corpora", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        largest = max(
            largest_difference(options.program, seed, Path(scratch))
            for seed in range(options.corpora)
        )
    print(f"{options.corpora} corpora agree with sacreBLEU to {largest:.1e}")


if __name__ == "__main__":
    main()
