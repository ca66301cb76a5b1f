"""The training run, built on the functions that you write. Nothing here is left for you to write."""

import math
from argparse import ArgumentParser
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from ..common.errors import OtherData, UserError
from ..common.flags import positive
from ..common.optim import add_optimizer_arguments
from ..common.task import Task
from .corpus import MAX_CHARACTERS, Example, find_files, read_split, tokenize
from .data import Loader, build_vocabulary, make_loader
from .model import RNNEncoder, SentenceClassifier, load_model
from .training import accuracy, train_step, validation_loss

if TYPE_CHECKING:
    from ..common.monitor import Monitor

SAMPLES = ("The children are playing outside.", "The children is playing outside.", "Children the are outside playing.")


class Recipe(Task[SentenceClassifier]):
    """Mini-batch gradient descent for some epochs, with the losses after each and the accuracy before and after."""

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--epochs", type=positive(int), default=5, help="passes over the training sentences")
        add("--batch_size", type=positive(int), default=32, help="sentences in a batch")
        add("--embedding_size", type=positive(int), default=100, help="numbers for each word")
        add("--hidden_size", type=positive(int), default=50, help="nodes in each layer of the RNN")
        add("--num_layers", type=positive(int), default=2, help="layers of the RNN")
        add("--min_count", type=positive(int), default=2, help="a word that is rarer than this is <unk>")
        add_optimizer_arguments(parser, "adam", learning_rate=1e-3)

    def training_files(self, folder: Path) -> list[Path]:
        return find_files(folder, "train")

    def examples(self, split: str) -> list[Example]:
        examples = [example for folder in self.folders for example in read_split(folder, split)]
        for label in {0, 1} - {example.label for example in examples}:
            files = ", ".join(str(path) for folder in self.folders for path in find_files(folder, split))
            raise UserError(f"no sentence in {files} has the label {label}: both labels are needed")
        return examples

    @cached_property
    def training(self) -> list[Example]:
        return self.examples("train")

    @cached_property
    def validation(self) -> list[Example]:
        return self.examples("dev")

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.training) / self.args.batch_size)

    @property
    def sizes(self) -> dict[str, Any]:
        return {name: getattr(self.args, name) for name in ("embedding_size", "hidden_size", "num_layers")}

    def new_model(self) -> SentenceClassifier:
        vocabulary = build_vocabulary([sentence for sentence, _ in self.training], self.args.min_count)
        return RNNEncoder(vocabulary, **self.sizes)

    def load(self, path: Path) -> SentenceClassifier:
        model = load_model(path)
        if self.args.mode != "infer":
            examples = self.training if self.args.mode == "train" else self.validation
            counted = build_vocabulary([sentence for sentence, _ in examples], self.args.min_count)
            common = list(islice(filter(str.isalpha, counted), 50))
            if 2 * (lacking := sum(word not in model.vocabulary for word in common)) > len(common):
                raise OtherData(
                    f"{path} was made for another vocabulary: it lacks {lacking} of this data's {len(common)} most"
                    " common words. Train a new model on this data"
                )
        return model

    def total_steps(self) -> int:
        return int(self.args.epochs) * self.steps_per_epoch

    def loader(self, model: SentenceClassifier, examples: list[Example], shuffle: bool = False) -> Loader:
        return make_loader(examples, model.vocabulary, self.args.batch_size, shuffle=shuffle, device=self.device)

    def batches(self, model: SentenceClassifier) -> Iterator[Any]:
        loader = self.loader(model, self.training, shuffle=True)
        while True:
            yield from loader

    def step(self, model: SentenceClassifier, optimizer: Optimizer, batch: Any) -> dict[str, float]:
        tokens, labels = batch
        try:
            with torch.autocast(self.device.type, enabled=False):  # bfloat16 is too coarse for a probability near 1
                return {"loss": float(train_step(model, optimizer, tokens, labels))}
        except RuntimeError:
            if model(tokens).isnan().any():  # torch's loss refuses NaN, and the run should end as diverged
                return {"loss": math.nan}
            raise

    def evaluate(self, model: SentenceClassifier) -> dict[str, float]:
        sentences, labels = zip(*self.validation, strict=True)
        predictions, truth = model.predict(sentences) > 0.5, torch.tensor(labels).bool()
        return {"accuracy": float((predictions == truth).double().mean()), "mcc": matthews(predictions, truth)}

    def infer(self, model: SentenceClassifier, lines: list[str]) -> list[str]:
        refusals = {
            line: f"error: longer than {MAX_CHARACTERS} characters" for line in lines if len(line) > MAX_CHARACTERS
        }
        sentences = [line for line in lines if line not in refusals and tokenize(line)]
        answers = refusals | {
            sentence: f"{'grammatical' if probability > 0.5 else 'ungrammatical'}\t{probability:.3f}"
            for sentence, probability in zip(sentences, model.predict(sentences).tolist(), strict=True)
        }
        return [answers.get(line, "") for line in lines]

    def sample(self, model: SentenceClassifier) -> str:
        answers = self.infer(model, list(SAMPLES))
        return "\n".join(f"{answer}\t{sentence}" for answer, sentence in zip(answers, SAMPLES, strict=True))

    @property
    def labelled_steps(self) -> int:
        """How many steps have been taken on labelled sentences."""
        return self.clock.step

    def before_training(self, model: SentenceClassifier, monitor: "Monitor") -> None:
        self.epoch_losses: list[float] = []
        monitor.say(f"Initial Accuracy: {float(accuracy(model.eval(), self.loader(model, self.validation))):.2%}")

    def after_step(self, model: SentenceClassifier, stats: dict[str, float], monitor: "Monitor") -> bool:
        self.epoch_losses.append(stats["loss"])
        epoch, rest = divmod(self.labelled_steps, self.steps_per_epoch)
        if rest:
            return False
        try:
            valid = float(validation_loss(model.eval(), self.loader(model, self.validation)))
        except RuntimeError:
            if model.predict([sentence for sentence, _ in self.validation]).isfinite().all():
                raise
            valid = math.nan
        train = sum(self.epoch_losses) / len(self.epoch_losses)
        self.epoch_losses.clear()
        monitor.say(f"Epoch {epoch} Avg Train Loss: {train} Valid Loss: {valid}")
        monitor.scalars("valid", {"loss": valid})
        return True

    def after_training(self, model: SentenceClassifier, metrics: dict[str, float], monitor: "Monitor") -> None:
        monitor.say(f"Final Accuracy: {float(accuracy(model.eval(), self.loader(model, self.validation))):.2%}")


def matthews(predictions: Tensor, truth: Tensor) -> float:
    """Matthews correlation: 1 if all is right, and 0 for guessing or for always giving one answer."""
    return float(torch.stack([predictions, truth]).double().corrcoef()[0, 1].nan_to_num())
