"""Train the TCN: python -m homework.train"""

from argparse import ArgumentParser
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from .common import checkpoint
from .common.cli import main
from .common.flags import positive, probability, within
from .common.optim import add_optimizer_arguments
from .common.task import Task
from .language import sample_random
from .models import TCN, WEIGHTS
from .utils import SpeechDataset, indices, vocab

if TYPE_CHECKING:
    from .common.monitor import Monitor

WINDOW = 250  # characters in a validation example


def train_step(model: TCN, optimizer: Optimizer, batch: Tensor) -> float:
    """Take one step of `optimizer` on one-hot text (B, 28, L). Returns the mean loss for a character.

    The loss is the negative log-likelihood of each character, given those before it.
    """
    # BEGIN SOLUTION
    logits = model(batch)[:, :, :-1]  # the last column is for a character that the batch doesn't hold
    loss = F.cross_entropy(logits.mT.flatten(0, 1), batch.argmax(1).flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()
    # END SOLUTION


class Windows:
    """The text that follows each sentence's start, in any number of files."""

    def __init__(self, paths: list[Path]) -> None:
        texts, starts, offset = [], [], 0
        for dataset in (SpeechDataset(path, max_len=WINDOW) for path in paths):
            texts.append(indices(dataset.data).byte())
            starts += [offset + start for start, _ in dataset.range]
            offset += len(dataset.data)
        self.text, self.starts = torch.cat(texts), torch.tensor(starts)

    def one_hot(self, starts: Tensor, length: int) -> Tensor:
        """(len(starts), 28, length)"""
        characters = self.text[starts[:, None] + torch.arange(length)]
        return F.one_hot(characters.long(), len(vocab)).float().mT.contiguous()


class LanguageTask(Task[TCN]):
    """Train the TCN to predict the next character of speeches."""

    name = "language"
    command = "homework.train"
    weights = WEIGHTS
    built = "train.txt"
    metric = "nll"
    higher_is_better = False
    offers_modes = False

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--steps", type=positive(int), default=5000, help="batches to train on")
        add("--batch_size", type=positive(int), default=16, help="examples in a batch")
        length = within(int, lambda value: 1 <= value <= WINDOW, f"from 1 to {WINDOW}")
        add("--length", type=length, default=WINDOW, help="characters in a training example")
        add("--channels", type=positive(int), help="passed to TCN() if given")
        add("--dilations", type=positive(int), nargs="+", help="passed to TCN() if given")
        add_optimizer_arguments(parser, "sgd", learning_rate=0.1)
        # BEGIN STAFF
        add("--dropout", type=probability, default=0.0, help="inside each block")
        # END STAFF

    # BEGIN STAFF
    @classmethod
    def best(cls, seconds: float | None) -> dict[str, Any]:
        muon = {"optimizer": "muon", "adam_rate": 0.01}
        if seconds is not None and seconds < 150:  # a small model learns more in a short time
            return muon | {"channels": 64, "dilations": [1, 2, 4, 1, 8], "learning_rate": 0.02, "length": 200}
        # A long run passes over the text many times, so it must be kept from learning it by heart.
        model = {"channels": 96, "dilations": [1, 2, 4, 1, 8, 2], "dropout": 0.12, "weight_decay": 0.1}
        return muon | model | {"learning_rate": 0.012, "batch_size": 24, "length": 200}

    def before_training(self, model: TCN, monitor: "Monitor") -> None:
        block: Any
        for block in model.blocks:
            block.dropout = self.args.dropout

    # END STAFF
    def training_files(self, folder: Path) -> list[Path]:
        return [folder / "train.txt"]

    def new_model(self) -> TCN:
        flags = vars(self.args)
        return TCN(**{name: flags[name] for name in ("channels", "dilations") if flags[name] is not None})

    def load(self, path: Path) -> TCN:
        return checkpoint.load(path, TCN)

    def total_steps(self) -> int:
        return int(self.args.steps)

    def batches(self, model: TCN) -> Iterator[Tensor]:
        windows = Windows([folder / "train.txt" for folder in self.folders])
        while True:
            for starts in windows.starts[torch.randperm(len(windows.starts))].split(self.args.batch_size):
                yield windows.one_hot(starts, self.args.length).to(self.device)

    def step(self, model: TCN, optimizer: Optimizer, batch: Tensor) -> dict[str, float]:
        return {"loss": float(train_step(model, optimizer, batch))}

    @cached_property
    def validation(self) -> Windows:
        return Windows([folder / "valid.txt" for folder in self.folders])

    def evaluate(self, model: TCN) -> dict[str, float]:
        total = 0.0
        for starts in self.validation.starts.split(8):
            batch = self.validation.one_hot(starts, WINDOW).to(self.device)
            total -= (model(batch)[:, :, :-1].log_softmax(1) * batch).sum().item()
        return {"nll": total / (len(self.validation.starts) * WINDOW)}

    def sample(self, model: TCN) -> str:
        return sample_random(model)


if __name__ == "__main__":
    main(LanguageTask)
