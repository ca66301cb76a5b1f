"""Train the TCN: python -m homework.train"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

import seqlab
from seqlab import flag
from seqlab.data.language import WINDOW, read_speech
from seqlab.objectives import OneHotText

from .language import sample_random
from .models import TCN, WEIGHTS, load_model
from .utils import one_hot


def train_step(model: TCN, optimizer: Optimizer, batch: Tensor) -> float:
    """Take one step of `optimizer` on one-hot text (B, 28, L). Returns the mean loss for a character.

    The loss is the negative log-likelihood of each character, given those before it.
    """
    # BEGIN SOLUTION
    logits = model(batch)[:, :, :-1]  # (B, 28, L): the last column is for a character that the batch doesn't hold
    targets = batch.argmax(dim=1)  # (B, L)
    loss = F.cross_entropy(logits, targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()
    # END SOLUTION


@dataclass
class Settings(seqlab.Settings):
    """Train the TCN to predict the next character of speeches."""

    assignment = seqlab.Assignment("language", WEIGHTS, metric="nll", higher_is_better=False, built="train.txt")

    steps: int = flag(5000, "batches to train on", at_least=0)
    batch_size: int = flag(16, "examples in a batch", above=0)
    length: int = flag(WINDOW, "characters in a training example", above=0, at_most=WINDOW)
    channels: int | None = flag(None, "passed to TCN() if given", above=0)
    dilations: list[int] | None = flag(None, "passed to TCN() if given", above=0)
    optimizer: str = "sgd"
    learning_rate: float = 0.1


def encode(texts: list[str], device: str) -> Tensor:
    """Texts of one length L, as a one-hot batch (B, 28, L)."""
    return torch.stack([one_hot(text) for text in texts]).to(device)


def shuffled_batches(texts: list[str], settings: Settings) -> Iterator[Tensor]:
    """Epoch after epoch, each in a new order."""
    while True:
        for rows in torch.randperm(len(texts)).split(settings.batch_size):
            yield encode([texts[row][: settings.length] for row in rows], settings.device)


def evaluate(model: TCN, texts: list[str], device: str) -> dict[str, float]:
    """The mean negative log-likelihood of a character."""
    total = 0.0
    for start in range(0, len(texts), 8):
        batch = encode(texts[start : start + 8], device)
        total -= (model(batch)[:, :, :-1].log_softmax(dim=1) * batch).sum().item()
    return {"nll": total / (len(texts) * WINDOW)}


def train(settings: Settings, build: Callable[..., TCN] = TCN, load: Callable[[Path], TCN] = load_model) -> None:
    training = [text for folder in settings.folders for text in read_speech(folder / "train.txt")]
    validation = [text for folder in settings.folders for text in read_speech(folder / "valid.txt")]
    sizes = {name: size for name in ("channels", "dilations") if (size := getattr(settings, name))}
    model = seqlab.load(load, settings) if settings.start else build(**sizes).to(settings.device)
    optimizer = settings.make_optimizer(model)
    with seqlab.Run(
        settings,
        model,
        optimizer,
        evaluate=lambda model: evaluate(model, validation, settings.device),
        steps=settings.steps,
        load=load,
        data=[[folder / "train.txt"] for folder in settings.folders],
        sample=sample_random,
    ) as run:
        # run.batches first checks the model and the step on a copy, and then keeps the model in train mode.
        for batch in run.batches(shuffled_batches(training, settings), seqlab.Health(train_step, OneHotText())):
            run.log(loss=train_step(model, optimizer, batch))


command = seqlab.Command(Settings, train)

if __name__ == "__main__":
    command()
