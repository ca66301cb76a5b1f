"""torch's optimizers, by the names that --optimizer takes."""

import inspect
from collections.abc import Callable

import torch
from torch.optim import Optimizer

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "sgd": torch.optim.SGD,
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "rmsprop": torch.optim.RMSprop,
    "adagrad": torch.optim.Adagrad,
}


def quick_to_start(kind: type[Optimizer]) -> Callable[..., Optimizer]:
    """The same optimizer without its guards for torch.compile, whose import takes as long as that of torch."""
    guarded = "add_param_group", "zero_grad", "state_dict", "load_state_dict"
    methods = {name: inspect.unwrap(getattr(kind, name)) for name in guarded}
    return type(kind.__name__, (kind,), methods | {"step": torch.no_grad()(inspect.unwrap(kind.step))})
