"""The flags that every tuned command adds to its textbook one."""

from dataclasses import dataclass
from typing import Any

from torch import nn
from torch.optim import Optimizer

import seqlab
from seqlab import flag

from .muon import Muon, split_parameters


@dataclass
class Tuned:
    """List it before the textbook's Settings among the bases, and write `best_defaults`.

    It does not derive from seqlab.Settings, whose defaults would then hide the textbook's.
    """

    best: bool = flag(False, "take the tuned settings as the defaults, and use the tuned weights")
    adam_rate: float = flag(3e-3, "muon: the rate of the other weights", above=0)

    def __init_subclass__(cls: Any) -> None:
        cls.optimizers = (*seqlab.Settings.optimizers, "muon")

    @staticmethod
    def best_defaults(seconds: float | None) -> dict[str, Any]:
        """The defaults that --best puts in place of the textbook's, for a run with this budget."""
        raise NotImplementedError

    @classmethod
    def defaults_for(cls, typed: dict[str, Any]) -> dict[str, Any]:
        if not typed.get("best"):
            return super().defaults_for(typed)  # type: ignore[misc]
        return {"schedule": "decay", "precision": "auto"} | cls.best_defaults(typed.get("seconds"))

    def make_optimizer(self: Any, model: nn.Module) -> Optimizer:
        if self.optimizer != "muon":
            return super().make_optimizer(model)  # type: ignore[misc]
        return Muon(*split_parameters(model), self.learning_rate, self.adam_rate, self.momentum, self.weight_decay)
