"""What a command is told: the flags that every assignment has, and what follows from them."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from torch import nn

from .checkpoint import Model, rebuild
from .console import BAD_INPUT
from .errors import UserError
from .flags import flag
from .run_folders import checkpoint_in, latest_checkpoint

BUILT_IN = Path("data")
OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "sgd": torch.optim.SGD,
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "rmsprop": torch.optim.RMSprop,
    "adagrad": torch.optim.Adagrad,
}


@dataclass(frozen=True)
class Assignment:
    """The facts about an assignment that no flag changes."""

    name: str
    weights: Path  # the graded weights
    metric: str  # the score that decides which weights are better
    higher_is_better: bool
    built: str | None = None  # what under data/ shows that the built-in data is there, if not a folder of this name

    @property
    def module(self) -> str:
        """What follows `python -m` to train. The language assignment is laid out flat, as in its course."""
        return "homework.train" if self.name == "language" else f"homework.{self.name}"

    def folder_in(self, root: Path, build: bool = True) -> Path:
        """`root/name` if that exists, else `root`. Builds the built-in data if it is wanted and missing."""
        missing = not (root / self.name).is_dir() and not (root / (self.built or self.name)).exists()
        if build and missing and root.resolve() == BUILT_IN.resolve():
            # The grader owns the built-in data. It shows its own progress and says why it failed.
            done = subprocess.run([sys.executable, "-m", "grader.datasets", self.name], stdin=subprocess.DEVNULL)
            if done.returncode:
                raise SystemExit(BAD_INPUT)
        if not root.exists():
            raise UserError(f"there is no data folder {root}")
        return root / self.name if (root / self.name).is_dir() else root


@dataclass
class Settings:
    """Subclass it: set `assignment`, add a field for each flag, and give the inherited ones other defaults."""

    assignment: ClassVar[Assignment]
    optimizers: ClassVar[tuple[str, ...]] = tuple(OPTIMIZERS)

    data: list[str] | None = flag(
        None, "a data folder, or several; without it, the built-in data", metavar="DIR", repeat=True
    )
    seconds: float | None = flag(None, "train for this long, in place of a number of steps", above=0)
    steps: int | None = flag(None, "train for this many steps; 0 gives the untrained model", at_least=0)
    schedule: Literal["constant", "decay"] | None = flag(None, "the rate's schedule; decay with --seconds")
    seed: int = flag(0, "the random seed of the initial weights and the batches", at_least=0, below=2**32)
    device: str = flag("auto", "cpu, cuda, mps, or auto for the best that is there")
    precision: Literal["float32", "bfloat16", "auto"] = flag("float32", "in training; auto picks bfloat16 if faster")
    log_dir: str = flag("log", "where runs are kept", metavar="DIR")
    run_name: str | None = flag(None, "the run's folder; without it, the date and time", metavar="NAME")
    warm_start: str | None = flag(None, "start from the model of this run", metavar="DIR")
    restore: bool = flag(False, "resume the latest run, or evaluate or infer with it")
    promote: bool = flag(False, "replace the graded weights even if they are better")
    no_promote: bool = flag(False, "leave the graded weights alone")
    no_check: bool = flag(False, "skip the health check before the run")
    optimizer: str = flag("adam", "the update rule")
    learning_rate: float = flag(1e-3, "the learning rate at its peak", above=0)
    momentum: float = flag(0.9, "for SGD", at_least=0)
    weight_decay: float = flag(0.0, "the pull towards zero", at_least=0)

    mode: str = field(default="train", init=False)  # or evaluate, or infer
    typed: frozenset[str] = field(default=frozenset(), init=False, compare=False)  # the flags on the command line
    draws_curves: bool = field(default=True, init=False)  # a sweep draws its runs together instead

    @classmethod
    def defaults_for(cls, typed: dict[str, Any]) -> dict[str, Any]:
        """Defaults that depend on the flags that were typed."""
        return {}

    @classmethod
    def from_flags(cls, flags: dict[str, Any]) -> Any:
        """The settings with these values. Names that are not flags of this class are left out."""
        return cls(**{name: flags[name] for name in cls().flags if name in flags})

    @property
    def flags(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.init}

    @property
    def has_one_loss(self) -> bool:
        """False for a run in stages, whose losses can't be compared with each other or with the recipe's."""
        return True

    @cached_property
    def folders(self) -> list[Path]:
        """This assignment's folder in each --data."""
        return [self.assignment.folder_in(Path(root)) for root in self.data or [str(BUILT_IN)]]

    @cached_property
    def start(self) -> Path | None:
        """The checkpoint that --restore or --warm_start names."""
        if self.restore:
            return latest_checkpoint(Path(self.log_dir), self.assignment.name, self.run_name)
        return checkpoint_in(Path(self.warm_start)) if self.warm_start else None

    def make_optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        """The optimizer that the flags describe, over the model's trainable parameters."""
        parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        if not parameters:
            raise UserError(
                f"{type(model).__name__} has no parameters to train: keep each layer in an attribute of self,"
                " and lists of layers in an nn.ModuleList or nn.Sequential"
            )
        momentum = {"momentum": self.momentum} if self.optimizer == "sgd" else {}
        return OPTIMIZERS[self.optimizer](parameters, lr=self.learning_rate, weight_decay=self.weight_decay, **momentum)


def load(load_model: Callable[[Path], Model], settings: Settings) -> Model:
    """The model that --restore or --warm_start names, or else the graded one, on the device."""
    return rebuild(load_model, settings.start or settings.assignment.weights).to(settings.device)
