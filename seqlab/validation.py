"""Scoring a model while it trains: how, and how often."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic

import torch

from .checkpoint import Model

VALIDATIONS = 10  # in a run, at most
VALIDATION_SHARE = 0.03  # of its time, at most
FIRST_AFTER = 2.0  # seconds of training: early enough that a fault in the scoring code wastes little


class Validation(Generic[Model]):
    """The curves begin with the scores of a run's first weights. A copy is scored, so the first step need not wait."""

    def __init__(self, model: Model, evaluate: Callable[[Model], dict[str, float]], device: str) -> None:
        self.model, self._evaluate, self._device = model, evaluate, torch.device(device)
        self._first_weights: dict[str, Any] | None = None  # until they are scored
        self._cost = 0.0  # of scoring them, in seconds
        self._latest = 0.0, 0.0  # the run's time and progress at the latest validation

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        was_training = self.model.training
        self.model.eval()
        try:
            with torch.no_grad(), torch.autocast(self._device.type, enabled=False):
                yield
        finally:
            self.model.train(was_training)

    def score(self, model: Model) -> dict[str, float]:
        with self.evaluating():
            return {name: float(value) for name, value in self._evaluate(model.eval()).items()}

    def keep_first_weights(self, elapsed: float, progress: float) -> None:
        if any(map(torch.nn.parameter.is_lazy, self.model.parameters())):
            self.score(self.model)  # a lazy layer has no weights until it is called
        self._first_weights = copy.deepcopy(self.model.state_dict())
        self.note(elapsed, progress)

    def score_first_weights(self) -> dict[str, float]:
        """Their scores, or nothing if those have been given already. The model is left as it was."""
        if self._first_weights is None:
            return {}
        first, self._first_weights = self._first_weights, None
        started, current = time.monotonic(), copy.deepcopy(self.model.state_dict())
        try:
            self.model.load_state_dict(first, strict=False)  # a model may have made a layer since
            return self.score(self.model)
        finally:
            self.model.load_state_dict(current, strict=False)
            self._cost = time.monotonic() - started

    def first_is_due(self, elapsed: float) -> bool:
        return self._first_weights is not None and elapsed >= self._latest[0] + FIRST_AFTER

    def is_due(self, elapsed: float, progress: float) -> bool:
        affordable = self._first_weights is None and (elapsed - self._latest[0]) * VALIDATION_SHARE > self._cost
        return affordable and self._latest[1] + 1 / VALIDATIONS <= progress < 1

    def note(self, elapsed: float, progress: float) -> None:
        """Count the time to the next validation from here."""
        self._latest = elapsed, progress
