"""The names assignment, as the training scaffolding sees it."""

import random
from argparse import ArgumentParser
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from ..common.errors import OtherData, UserError
from ..common.flags import positive, within
from ..common.optim import add_optimizer_arguments
from ..common.task import Task, format_metrics
from .confusion import draw_confusion
from .data import MAX_LENGTH, class_files, fault_in, read_classes, tidy
from .encoding import str_to_tensor, unicode_to_ascii
from .inference import top_predictions

# BEGIN STAFF
from .mining import hard_batches

# END STAFF
from .model import CNN_LENGTH, MODELS, WEIGHTS, NameClassifier, load_model
from .training import sample_batch, train_step

if TYPE_CHECKING:
    from ..common.monitor import Monitor

ARCHITECTURE = {"model": "rnn", "hidden_layer_size": 128, "num_layers": 1, "input_length": None}  # the defaults
NAMES_AT_ONCE = 4096


class NamesTask(Task[NameClassifier]):
    """Train a model to guess a surname's nationality, score it, or ask it about names on standard input."""

    name = "names"
    command = "homework.names"
    weights = WEIGHTS
    built = "names"
    metric = "accuracy"
    higher_is_better = True

    shares: Tensor  # the confusion matrix of the latest evaluation

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        add = parser.add_argument
        parser.set_defaults(**ARCHITECTURE)
        add("--model", type=str.lower, choices=MODELS, help="the kind of layer")
        add("--hidden_layer_size", type=positive(int), help="units or channels in a layer")
        add("--num_layers", type=positive(int), help="layers below the linear one")
        length = within(int, lambda value: 1 <= value <= MAX_LENGTH + 1, f"from 1 to {MAX_LENGTH + 1}")
        add("--input_length", type=length, help=f"cut or pad names to this; without it, {CNN_LENGTH} for a CNN")
        add("--batch_size", type=positive(int), default=128, help="names in a batch")
        add("--samples", type=positive(int), default=10000, help="batches to train on")
        add("--gradient_clipping", action="store_true", help="keep the gradient's norm at 1 or less")
        add_optimizer_arguments(parser, "sgd", learning_rate=0.1, weight_decay=1e-4)
        add("--print_delay", type=positive(int), default=100, help="steps between printed lines")
        add("--save_every", type=positive(int), default=1000, help="steps between checkpoints")
        # BEGIN STAFF
        add("--mining", action="store_true", help="draw the names that the model gets wrong more often")
        # END STAFF

    # BEGIN STAFF
    @classmethod
    def best(cls, seconds: float | None) -> dict[str, Any]:
        muon = {"optimizer": "muon", "learning_rate": 0.04, "adam_rate": 0.02, "weight_decay": 0.01}
        model = {"model": "cnn", "hidden_layer_size": 64, "num_layers": 2}
        return muon | model | {"mining": True, "batch_size": 256, "samples": 4000, "print_delay": 500}

    # END STAFF
    @cached_property
    def classes(self) -> dict[str, list[str]]:
        """Each class of the data, with its names."""
        return read_classes(self.folders)

    def training_files(self, folder: Path) -> list[Path]:
        return class_files(folder)

    def new_model(self) -> NameClassifier:
        return NameClassifier(list(self.classes), **{flag: getattr(self.args, flag) for flag in ARCHITECTURE})

    def load(self, path: Path) -> NameClassifier:
        return load_model(path)

    def total_steps(self) -> int:
        return int(self.args.samples)

    def columns(self, model: NameClassifier) -> Tensor:
        """Where the model scores each class of the data. It may know more classes than those."""
        if unknown := [name for name in self.classes if name not in model.classes]:
            listed = ", ".join(unknown[:3]) + (f" and {len(unknown) - 3} more" if len(unknown) > 3 else "")
            raise OtherData(f"these weights were made for other classes, without {listed}: train on this data")
        return torch.tensor([model.classes.index(name) for name in self.classes])

    def batches(self, model: NameClassifier) -> Iterator[tuple[Tensor, Tensor]]:
        for flag, default in ARCHITECTURE.items():
            if (given := getattr(self.args, flag)) not in (default, model.config[flag]):
                raise UserError(f"--{flag} {given} can't change a saved model, which has {model.config[flag]}")
        columns = self.columns(model)
        names_by_class = [[unicode_to_ascii(name) for name in names] for names in self.classes.values()]
        # BEGIN STAFF
        if self.args.mining:
            for inputs, targets in hard_batches(model, names_by_class, columns, self.args.batch_size):
                yield inputs.to(self.device), targets.to(self.device)
        # END STAFF
        while True:
            names, labels = sample_batch(names_by_class, self.args.batch_size)
            inputs = str_to_tensor(names, model.input_length)
            yield inputs.to(self.device), columns[torch.as_tensor(labels)].to(self.device)

    def step(self, model: NameClassifier, optimizer: Optimizer, batch: tuple[Tensor, Tensor]) -> dict[str, float]:
        loss, accuracy, grad_norm = train_step(model, optimizer, *batch, self.args.gradient_clipping)
        return {"loss": float(loss), "accuracy": float(accuracy), "grad_norm": float(grad_norm)}

    def after_step(self, model: NameClassifier, stats: dict[str, float], monitor: "Monitor") -> bool:
        if self.clock.step % self.args.print_delay == 0:
            monitor.say(f"step {self.clock.step:6} {self.clock.elapsed:5.0f} s  {format_metrics(stats)}")
        return bool(self.clock.step % self.args.save_every == 0)

    def evaluate(self, model: NameClassifier) -> dict[str, float]:
        """Scores on the whole list, which the model is meant to compress. Every class counts the same."""
        columns, rows, top3 = self.columns(model), [], 0.0
        for label, names in enumerate(self.classes.values()):
            chunks = [model.predict(chunk).cpu()[:, columns] for chunk in _chunks(names)]
            guesses = torch.cat([scores.topk(min(3, len(columns))).indices for scores in chunks])  # (names, 3)
            rows.append(guesses[:, 0].bincount(minlength=len(columns)) / len(names))
            top3 += (guesses == label).sum().item() / len(names) / len(columns)
        self.shares = torch.stack(rows)
        return {"accuracy": self.shares.diagonal().mean().item(), "top3": top3}

    def print_evaluation(self, model: NameClassifier) -> None:
        metrics = self.evaluate(model)
        width = max(map(len, self.classes))
        for (name, names), accuracy in zip(self.classes.items(), self.shares.diagonal().tolist(), strict=True):
            print(f"{name:{width}}  {accuracy:.4f} of {len(names)}")
        if len(model.classes) > len(self.classes):
            print(f"The model chose among these {len(self.classes)} of its {len(model.classes)} classes.")
        print(format_metrics(metrics))

    def after_training(self, model: NameClassifier, metrics: dict[str, float], monitor: "Monitor") -> None:
        path = monitor.folder / "confusion.png"
        draw_confusion(self.shares, list(self.classes), path)
        monitor.say(f"The confusion matrix is in {path}")

    def sample(self, model: NameClassifier) -> str:
        pick = random.Random(0)  # the same names each time, to watch the guesses change
        names = [pick.choice(names) for names in self.classes.values()][:20]
        return "\n".join(self.infer(model, names))

    def infer(self, model: NameClassifier, lines: list[str]) -> list[str]:
        names = [tidy(line) for line in lines]
        answers = {name: fault_in(name) for name in names}
        for chunk in _chunks([name for name, fault in answers.items() if not fault]):
            for name, guesses in zip(chunk, top_predictions(model, chunk), strict=True):
                answers[name] = ", ".join([f"{label} {probability:.3f}" for label, probability in guesses])
        return [f"{_shown(name)}: {answers[name]}" if name else "" for name in names]


def _chunks(names: list[str]) -> list[list[str]]:
    return [names[start : start + NAMES_AT_ONCE] for start in range(0, len(names), NAMES_AT_ONCE)]


def _shown(name: str) -> str:
    """A name that is safe to print: of bounded length, and with no character that would steer the terminal."""
    return name[:MAX_LENGTH] if name.isprintable() else ascii(name[:MAX_LENGTH])
