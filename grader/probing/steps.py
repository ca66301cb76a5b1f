"""Inside the child: watches the student's training step."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from .shared import Step
from .values import plain

Prepare = Callable[[Any, torch.optim.Optimizer], Callable[[Any], Any]]


def record_steps(build: Callable[[], nn.Module], prepare: Prepare, batches: Iterable[Any], rate: float) -> list[Step]:
    """Train `build()` on each batch with SGD and momentum. `prepare(model, optimizer)(batch)` is the student's step.

    Each batch is also given to a new model with the same weights, which shows what the step does without a history.
    So the checks of the loss and of the optimizer's use are independent. The model must not be random.
    """
    trainer, steps = _Trainer(build(), prepare, rate), []
    for batch in batches:
        alone = _Trainer(build(), prepare, rate)
        alone.model.load_state_dict(trainer.model.state_dict())
        gradient = alone.take(batch).used
        steps.append(trainer.take(batch)._replace(gradient=gradient))
    return steps


class _Trainer:
    def __init__(self, model: nn.Module, prepare: Prepare, rate: float) -> None:
        self.model, self._rate = model, rate
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._found: list[Tensor] = []
        self._stepped = torch.zeros(())  # how far the optimizer has moved the parameters
        self._backward = False
        optimizer = torch.optim.SGD(self._weights, rate, momentum=0.5)
        optimizer.register_step_pre_hook(self._before_step)
        optimizer.register_step_post_hook(self._after_step)
        for weight in self._weights:
            weight.register_hook(self._on_gradient)
        self._step = prepare(model, optimizer)

    def take(self, batch: Any) -> Step:
        self._found, self._backward, before = [], False, self._values()
        self._stepped = torch.zeros_like(before)
        returned = self._step(batch)
        after = self._values()
        by_hand = not torch.allclose(after - before, self._stepped, atol=1e-6, equal_nan=True)
        used = self._found[0] if self._found else (before - after) / self._rate if by_hand else self._gradient()
        gradient = plain(used)
        return Step(
            returned, plain(before), plain(after), gradient, gradient, len(self._found), by_hand, self._backward
        )

    def _values(self) -> Tensor:
        return torch.cat([weight.detach().flatten() for weight in self._weights])

    def _gradient(self) -> Tensor:
        return torch.cat(
            [(torch.zeros_like(w) if w.grad is None else w.grad).detach().flatten() for w in self._weights]
        )

    def _on_gradient(self, _: Tensor) -> None:
        self._backward = True

    def _before_step(self, *_: Any) -> None:
        self._found.append(self._gradient())
        self._started = self._values()

    def _after_step(self, *_: Any) -> None:
        self._stepped = self._stepped + (self._values() - self._started)
