"""How well a model knows the lists, and which classes it takes for which. There is nothing to write here."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from .model import NameClassifier

NAMES_AT_ONCE = 256


def chunks(names: Sequence[str]) -> Iterator[list[str]]:
    """The names in batches, the shortest first, so that little work is spent on padding."""
    by_length = sorted(names, key=len)
    for start in range(0, len(names), NAMES_AT_ONCE):
        yield by_length[start : start + NAMES_AT_ONCE]


@torch.no_grad()
def confusion(model: NameClassifier, lists: dict[str, list[str]]) -> tuple[Tensor, Tensor]:
    """Two matrices (classes, classes) for the classes of `lists`. The model may know more classes than those.

    At [i, j] is the share of class i's names for which j is the best guess, and for which it is among the best three.
    """
    columns = [model.classes.index(label) for label in lists]
    first, top3 = torch.zeros(2, len(lists), len(lists))
    for i, names in enumerate(lists.values()):
        scores = torch.cat([model.predict(chunk) for chunk in chunks(names)]).cpu()[:, columns]
        guesses = scores.topk(min(3, len(lists))).indices  # (names, 3)
        first[i] = guesses[:, 0].bincount(minlength=len(lists)) / len(names)
        top3[i] = guesses.flatten().bincount(minlength=len(lists)) / len(names)
    return first, top3


def metrics(first: Tensor, top3: Tensor) -> dict[str, float]:
    """The scores in `confusion`'s matrices. Every class counts the same."""
    return {"accuracy": first.diagonal().mean().item(), "top3": top3.diagonal().mean().item()}
