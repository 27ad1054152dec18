"""Loads what tarjuma writes into the libraries that it is meant for, and compares their results."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import ctranslate2
import h5py
import sentencepiece
import torch
import transformers
from measure import lines_of, run, training_lines
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import PreTrainedModel

CONFIGS = Path(__file__).parent.parent / "configs"
TOLERANCE = 1e-4


def expect(is_true: bool, what: str) -> None:
    if not is_true:
        raise SystemExit(f"failed: {what}")
    print(f"ok: {what}", flush=True)


class Run:
    """A finished run, and the sample's test sentences in its pieces."""

    def __init__(self, program: Path, logits_program: Path, folder: Path) -> None:
        self.program, self.logits_program, self.folder = program, logits_program, folder
        self.pieces = sentencepiece.SentencePieceProcessor(str(folder / "model/vocabulary.model"))
        self.text = {language: CONFIGS / f"sample/test.{language}" for language in ("hi", "mr")}

    def framed(self, language: str) -> list[list[int]]:
        end = self.pieces.eos_id()
        return [[end, *ids, end] for ids in self.pieces.encode(lines_of(self.text[language]))]

    def logits(
        self, languages: tuple[str, str], source: list[int], target: list[int]
    ) -> torch.Tensor:
        file = self.folder / "logits.safetensors"
        run([self.logits_program, self.folder / "model", file, *languages, source, target])
        return load_file(file)["logits"]

    def export(self, kind: str, *direction: str) -> Path:
        out = self.folder / "-".join([kind, *direction[1::2]])
        run([self.program, "export", self.folder, "--format", kind, "--out", out, *direction])
        return out

    def load(self, model_class: type[PreTrainedModel], folder: Path) -> PreTrainedModel:
        model, report = model_class.from_pretrained(folder, output_loading_info=True)
        expect(not any(report.values()), f"{type(model).__name__} finds each weight and no other")
        return model.eval()

    def check_example(self, folder: Path, language: str, *arguments: str) -> None:
        with self.text[language].open("rb") as text:
            command = [sys.executable, str(folder / "example.py"), *arguments]
            done = subprocess.run(command, stdin=text, capture_output=True, check=True)
        expect(len(done.stdout.splitlines()) == len(self.framed(language)), "its example.py runs")

    def check_stored_files(self) -> None:
        with h5py.File(self.folder / "data/test/sample/000000.h5") as shard:
            stored = shard["hi/tokens"][:].tolist()
        expected = [piece for ids in self.framed("hi") for piece in ids[1:]]
        expect(stored == expected, "h5py reads the pieces that sentencepiece gives")
        settings = json.loads((self.folder / "model/settings.json").read_text())
        weights = load_file(self.folder / "model/model.safetensors").values()
        expect(
            sum(map(torch.numel, weights)) == settings["parameters"], "safetensors reads the model"
        )
        events = EventAccumulator(str(self.folder / "tensorboard")).Reload()
        shown = [(event.step, event.value) for event in events.Scalars("translate/loss/mt")]
        logged = [
            (line["step"], torch.tensor(line["loss"]).item())
            for line in training_lines(self.folder)
            if line["stage"] == "translate"
        ]
        has_scores = "translate/valid/chrf/mt/hi-mr" in events.Tags()["scalars"]
        expect(shown == logged and has_scores, "TensorBoard shows the losses and scores")

    def check_encoder(self) -> None:
        folder = self.export("transformers")
        model = self.load(transformers.XLMWithLMHeadModel, folder)
        error = 0.0
        for language in ("hi", "mr"):
            for ids in self.framed(language)[:2]:
                ids[2] = model.config.mask_token_id
                langs = torch.full((1, len(ids)), model.config.lang2id[language])
                theirs = model(torch.tensor([ids]), langs=langs).logits[0]
                error = max(error, (theirs - self.logits((language, ""), ids, [])).abs().max())
        expect(error < TOLERANCE, f"its logits agree to {error:.1e}")
        self.check_example(folder, "hi", "hi")

    def check_translator(self, source: str, target: str) -> None:
        direction = ("--from", source, "--to", target)
        command = [self.program, "translate", self.folder, self.text[source], "--beam", 1]
        greedy = run([*command, *direction]).output.splitlines()
        pairs = list(zip(self.framed(source), self.framed(target), strict=True))[:4]
        ours = torch.cat([self.logits((source, target), *pair) for pair in pairs])

        folder = self.export("transformers", *direction)
        model = self.load(transformers.AutoModelForSeq2SeqLM, folder)
        theirs = [
            model(torch.tensor([one]), decoder_input_ids=torch.tensor([other[:-1]])).logits[0]
            for one, other in pairs
        ]
        error = (torch.cat(theirs) - ours).abs().max()
        expect(error < TOLERANCE, f"its logits agree to {error:.1e}")
        generated = [model.generate(torch.tensor([ids]))[0].tolist() for ids in self.framed(source)]
        expect(self.pieces.decode(generated) == greedy, "its greedy translations are the same")
        self.check_example(folder, source)

        folder = self.export("ctranslate2", *direction)
        translator = ctranslate2.Translator(str(folder))
        sources, targets = (
            self.pieces.encode(lines_of(self.text[language]), out_type=str)
            for language in (source, target)
        )
        scored = translator.score_batch(sources[: len(pairs)], targets[: len(pairs)])
        wanted = torch.tensor([[piece] for _, other in pairs for piece in other[1:]])
        theirs = torch.tensor([value for result in scored for value in result.log_probs])
        error = (theirs - ours.log_softmax(1).gather(1, wanted)[:, 0]).abs().max()
        expect(error < TOLERANCE, f"CTranslate2's log probabilities agree to {error:.1e}")
        banned = json.loads((folder / "banned.json").read_text("utf-8"))
        results = translator.translate_batch(sources, beam_size=1, suppress_sequences=banned)
        translations = [self.pieces.decode(result.hypotheses[0]) for result in results]
        expect(translations == greedy, "its greedy translations are the same")
        self.check_example(folder, source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("logits_program", type=Path)
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as scratch:
        for kind, direction in [("xlm", ("hi", "mr")), ("transformer", ("mr", "hi"))]:
            print(f"type = {kind}")
            folder = Path(scratch) / kind
            command = [options.program, "run", CONFIGS / "demo.toml", "--out", folder]
            command += ["--set", f"model.type={kind}", "--set", "stage.1.steps=50"]
            run([*command, "--set", "stage.2.steps=50", "--device", "cpu"])
            finished = Run(options.program, options.logits_program, folder)
            finished.check_stored_files()
            if kind == "xlm":
                finished.check_encoder()
            finished.check_translator(*direction)


if __name__ == "__main__":
    main()
