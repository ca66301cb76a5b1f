"""The probes and the answers that all assignments share."""

from typing import Any, NamedTuple

from .probe import IN_CHILD, PROBES, probe
from .values import Floats

if IN_CHILD:
    from ..sandbox.submitted import trained_model
    from .shuffling import restore, shuffle_all, shuffle_used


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


@probe("load_model(), with its weights shuffled,", at="load_model", grad=False)
def shuffle_weights(loader: str, positive: bool, asking: str, inputs: list[str]) -> None:
    """All the weights, made `positive`; or else those that the probe named `asking`, if any, uses for `inputs`."""
    trained_model(loader)
    if positive:
        shuffle_all()
    else:
        shuffle_used(lambda: asking and PROBES[asking].function(inputs))


@probe("load_model()", grad=False)
def restore_weights(loader: str) -> None:
    """Undo every shuffle."""
    trained_model(loader)
    restore()
