"""The flags that every tuned command adds to its textbook one."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import nn
from torch.optim import Optimizer

import seqlab
from seqlab import UserError, checkpoint, flag

from .cores import sharing_cores
from .muon import Muon, split_parameters

LONG_RUN = 200  # seconds, from which --best trains an ensemble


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


@dataclass
class Ensembled(Tuned):
    """In place of Tuned, for a command that can train an ensemble. `best_defaults` gives one member's batch."""

    batch_flag: ClassVar[str] = "batch_size"

    members: int = flag(1, "networks in the ensemble; they share out each batch", above=0, at_most=16)

    @classmethod
    def defaults_for(cls: Any, typed: dict[str, Any]) -> dict[str, Any]:
        defaults = super().defaults_for(typed)
        if start := cls.from_flags(typed).start:
            members = checkpoint.read(start)["config"].get("members", 1)
            if typed.get("members", members) != members:
                raise UserError(f"--members {typed['members']} can't change a saved model, which has {members}")
        else:
            is_long = typed.get("best") and (typed.get("seconds") or LONG_RUN) >= LONG_RUN
            usual = min(2, torch.get_num_threads(), typed.get(cls.batch_flag, 2)) if is_long else 1
            members = typed.get("members", usual)
        batch = defaults.get(cls.batch_flag, getattr(cls, cls.batch_flag))
        return defaults | {"members": members, cls.batch_flag: members * batch}

    def sharing_cores(self: Any) -> AbstractContextManager[None]:
        """Train within this block."""
        if (batch := getattr(self, self.batch_flag)) < self.members:
            raise UserError(f"--{self.batch_flag} {batch} can't be shared out among {self.members} members")
        return sharing_cores(self.members, self.device)
