"""The probes and the answers that all assignments share."""

import gc
from typing import Any, NamedTuple

from .probe import IN_CHILD, probe
from .values import Floats

if IN_CHILD:
    import torch

    from ..sandbox.submitted import trained_model


class Layers(NamedTuple):
    """Names of attributes or parameters."""

    unregistered: list[str]  # used, but not among parameters()
    repeated: list[str]  # containers that hold one layer several times
    unreached: list[str]  # weights that take part, and whose gradient is 0 everywhere
    unused: list[str]  # parameters that take no part


class Step(NamedTuple):
    """One call of a training step. Each array is all the parameters, flattened and joined."""

    returned: Any
    before: Floats
    after: Floats
    gradient: Floats  # what it learns from this batch, when it starts at `before` with no history
    used: Floats  # the gradient that the optimizer found, in the run of calls
    optimizer_steps: int
    by_hand: bool  # it changed the parameters outside optimizer.step()
    backward: bool  # any gradient reached the parameters


@probe("load_model(), with each parameter's numbers shuffled,", at="load_model", grad=False)
def shuffle_weights(loader: str, positive: bool = False) -> None:
    """Shuffling keeps a parameter's sum, signs and size, so a table that is multiplied by one still answers.

    One that is multiplied by single numbers of mixed signs answers once they are all made `positive`.
    """
    trained_model(loader)
    for weight in [each for each in gc.get_objects() if issubclass(type(each), torch.nn.Parameter)]:
        if not torch.nn.parameter.is_lazy(weight):
            weight.copy_(weight.flatten()[torch.randperm(weight.numel())].view_as(weight))
            weight.copy_(weight.abs() if positive else weight)
