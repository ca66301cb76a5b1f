"""Inside the child: a model whose answers a check chooses, and an encoder that is watched."""

import functools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn

from ...probing.models import shaken
from ...sandbox.submitted import Unusable, lookup


class Table(nn.Module):
    """Stands in for an encoder: a sentence's probability, or its logit, is a parameter, chosen by its first token."""

    def __init__(self, values: Any, column: bool, as_logits: bool = False) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.tensor(values, dtype=torch.float32))
        self.column, self.as_logits = column, as_logits
        self.tracked: list[bool] = []  # for each call, whether it recorded gradients

    def init_hidden(self, batch_size: int) -> Tensor:
        return self.values.new_zeros(1, batch_size, 1)

    def forward(self, tokens: Tensor, hidden: Tensor | None = None) -> Tensor:
        chosen = self.values[tokens[:, :1] - 2 if self.column else tokens[:, 0] - 2]
        self.tracked.append(chosen.requires_grad)
        return chosen.sigmoid() if self.as_logits else chosen

    @staticmethod
    def examples(labels: Any) -> tuple[Tensor, Tensor]:
        first = torch.arange(len(labels)) + 2
        return torch.stack([first, first, 0 * first], 1), torch.tensor(labels, dtype=torch.float32)


def only(model: nn.Module, kind: type[nn.Module]) -> Any:
    found = [module for module in model.modules() if isinstance(module, kind)]
    if len(found) != 1:
        name = kind.__name__.removesuffix("Base")
        cause = f"The model must keep exactly one nn.{name} in an attribute of self, made in __init__."
        raise Unusable(f"RNNEncoder holds {len(found)} layers of the kind nn.{name}", cause)
    return found[0]


@functools.cache
def encoder(words: int, flip: bool = False, **sizes: int) -> Any:
    """An RNNEncoder with random weights. `flip` turns its RNN's batch_first the other way."""
    torch.manual_seed(0)
    vocabulary = {word: number for number, word in enumerate(["<pad>", "<unk>", *(f"w{i}" for i in range(2, words))])}
    model = lookup("acceptability.model.RNNEncoder")(vocabulary, **sizes)
    if flip:
        only(model, nn.RNNBase).batch_first ^= True
    return shaken(model, lambda each: each(torch.full((2, 2), 1)))


@contextmanager
def watching(model: nn.Module, score: float | None = None) -> Iterator[dict[str, list[Any]]]:
    """Record what the layers get and give. Meanwhile nothing is random, and the RNN starts from zeros.

    With a `score`, that is what any nn.Linear with one output gives.
    """
    seen: dict[str, list[Any]] = {"read": [], "start": [], "final": [], "features": [], "scores": []}

    def before_rnn(rnn: Any, args: Any, kwargs: Any) -> Any:
        x, start, *_ = args + tuple(kwargs.values()) + (None,)
        if isinstance(x, nn.utils.rnn.PackedSequence):
            seen["read"].append(nn.utils.rnn.pad_packed_sequence(x)[0][:, 0])
        else:
            seen["read"].append(x.select(0 if rnn.batch_first else 1, 0) if x.ndim == 3 else x)
        seen["start"].append(start)
        return ((x,), {}) if len(seen["start"]) == 1 else None

    def after_linear(layer: Any, args: Any, output: Tensor) -> Tensor:
        seen["features"].append(args[0])
        seen["scores"].append(output)
        return torch.full_like(output, score) if score is not None and layer.out_features == 1 else output

    with ExitStack() as hooks, patch("torch.nn.functional.dropout", lambda x, *_, **__: x):
        for module in model.modules():
            if isinstance(module, nn.RNNBase):
                hooks.enter_context(module.register_forward_pre_hook(before_rnn, with_kwargs=True))
                hooks.enter_context(module.register_forward_hook(lambda *call: seen["final"].append(call[2][1])))
            elif isinstance(module, nn.Linear):
                hooks.enter_context(module.register_forward_hook(after_linear))
        torch.manual_seed(0)
        yield seen
