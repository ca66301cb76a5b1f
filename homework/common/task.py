"""What an assignment tells the training scaffolding about itself."""

from abc import ABC, abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic

import torch
from torch.optim import Optimizer

from .checkpoint import Model
from .data import BUILT_IN, data_folder
from .optim import make_optimizer

if TYPE_CHECKING:
    from .monitor import Monitor


@dataclass
class Clock:
    """How far a run has come. It ends after `seconds` if they are given, else after `total_steps`."""

    total_steps: int
    seconds: float | None = None
    step: int = 0
    elapsed: float = 0.0

    @property
    def progress(self) -> float:
        """From 0 at the start to 1 at the end."""
        return min(1.0, self.elapsed / self.seconds if self.seconds else self.step / self.total_steps)


class Task(ABC, Generic[Model]):
    """One assignment's data, model and metric. Read data lazily, so that --infer needs none."""

    name: ClassVar[str]
    command: ClassVar[str]  # what follows `python -m`
    weights: ClassVar[Path]  # the graded weights
    built: ClassVar[str]  # the file or folder under data/ that shows that the built-in data is there
    metric: ClassVar[str]  # the key of evaluate() that decides which weights are better
    higher_is_better: ClassVar[bool]
    offers_modes: ClassVar[bool] = True  # --train, --evaluate and --infer

    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.device = torch.device(args.device)
        self.clock = Clock(total_steps=1)

    @classmethod
    @abstractmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        """Add this assignment's own flags."""

    # BEGIN STAFF
    @classmethod
    @abstractmethod
    def best(cls, seconds: float | None) -> dict[str, Any]:
        """The defaults that --best puts in place of the handout's, for a run with this budget."""

    # END STAFF
    @cached_property
    def folders(self) -> list[Path]:
        """This assignment's folder in each --data."""
        return [data_folder(Path(root), self.name, self.built) for root in self.args.data or [BUILT_IN]]

    @abstractmethod
    def training_files(self, folder: Path) -> list[Path]:
        """The files in `folder` that the model learns from."""

    @abstractmethod
    def new_model(self) -> Model:
        """An untrained model, as the flags describe it."""

    @abstractmethod
    def load(self, path: Path) -> Model:
        """The model saved at `path`."""

    @abstractmethod
    def total_steps(self) -> int:
        """The length of a run that has no --seconds."""

    @abstractmethod
    def batches(self, model: Model) -> Iterator[Any]:
        """Training batches without end. Raises UserError, when called or first drawn from, for bad data."""

    @abstractmethod
    def step(self, model: Model, optimizer: Optimizer, batch: Any) -> dict[str, float]:
        """Learn from one batch. Returns "loss", and anything else to plot under train/."""

    @abstractmethod
    def evaluate(self, model: Model) -> dict[str, float]:
        """Score the model on validation data. Raises UserError if it was made for other data."""

    def optimizer(self, model: Model) -> Optimizer:
        return make_optimizer(model, self.args)

    def learning_rate_factor(self) -> float:
        """What the optimizer's learning rates are multiplied by at this point of the run."""
        if self.args.schedule == "constant":
            return 1.0
        return min(1.0, (self.clock.step + 1) / 20, (1 - self.clock.progress) / 0.7)

    def sample(self, model: Model) -> str:
        """Something that the model wrote or said, for TensorBoard."""
        return ""

    def sample_or_fault(self, model: Model) -> str:
        """The parts are independent, so a fault in the one that samples must not end the training."""
        try:
            return self.sample(model)
        except Exception as error:
            return f"no sample: {type(error).__name__}: {error}"

    def infer(self, model: Model, lines: list[str]) -> list[str]:
        """One line of output for each line of input."""
        raise NotImplementedError(f"--infer for {self.name}")

    def print_evaluation(self, model: Model) -> None:
        """What --evaluate prints."""
        print(format_metrics(self.evaluate(model)))

    def before_training(self, model: Model, monitor: "Monitor") -> None:
        """A hook: the clock has not started."""

    def after_step(self, model: Model, stats: dict[str, float], monitor: "Monitor") -> bool:
        """A hook for the handout's own log lines. Returns whether to save a checkpoint now."""
        return False

    def after_training(self, model: Model, metrics: dict[str, float], monitor: "Monitor") -> None:
        """A hook: `metrics` are the final ones, and `monitor.folder` is the place for pictures."""


def format_metrics(metrics: dict[str, float]) -> str:
    return "  ".join(f"{name} {value:.4f}" for name, value in metrics.items())
