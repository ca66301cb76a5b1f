"""Inside the child: the models that the student's functions are given, and ways to look into the student's own."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


class Counter(nn.Linear):
    """Scores classes by how often each character occurs. `start` is its weight, and then its bias, flattened."""

    def __init__(self, start: Tensor, classes: int = 3) -> None:
        super().__init__(len(start) // classes - 1, classes)
        nn.utils.vector_to_parameters(start.clone(), self.parameters())

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.sum(0))


class Table(nn.Module):
    """A model with given log-probabilities: a row for the names of each length, from 1."""

    input_length = None

    def __init__(self, classes: list[str], log_probs: Tensor) -> None:
        super().__init__()
        self.classes, self.config, self.log_probs = classes, {"classes": classes}, nn.Parameter(log_probs)

    def forward(self, x: Tensor) -> Tensor:
        return self.log_probs[x.sum((0, 2)).long() - 2] + 1.5

    def predict(self, names: list[str]) -> Tensor:
        if isinstance(names, str):
            raise TypeError("predict takes a list of names, not one string")
        return self.log_probs[[len(name) - 1 for name in names]]


class Tap(TorchFunctionMode):
    """Keeps what each convolution reads, and multiplies the output of the one numbered `place` by `factor`."""

    def __init__(self, place: int = -1, factor: float = 1) -> None:
        self.place, self.factor = place, factor
        self.inputs: list[Tensor] = []

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is not torch.conv1d or args[1].shape[-1] == 1:  # one of width 1 is a linear layer
            return result
        self.inputs.append(args[0].clone())
        return result * self.factor if len(self.inputs) == self.place + 1 else result
