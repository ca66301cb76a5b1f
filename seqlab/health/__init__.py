"""The health check: a second or two on a copy of the model, before a run spends minutes on a mistake."""

import copy
import random
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from io import StringIO
from types import FunctionType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..errors import UserError
from ..objectives import Objective
from . import model as of_model
from . import step as of_step
from .findings import Finding, where_made
from .parts import Parts

OVERFIT_SECONDS = 1.5  # after which it gives no verdict
LEFT_TO_THE_LOOP = Exception


@dataclass
class Health:
    """What to check. Without an `objective`, only the order of the step's calls is checked.

    `step(model, optimizer, batch)` does what the loop's body does, and returns the loss, alone or first in a tuple.
    With `unpack` it is called as step(model, optimizer, *batch).
    """

    step: Callable[..., Any]
    objective: Objective | None = None
    unpack: bool = False
    same_loss: bool = True  # whether the step is meant to follow the objective's loss
    parts: Parts = ()  # checks of the code around the model: see parts.py

    def check(self, model: nn.Module, optimizer: Optimizer, batches: list[Any], is_new: bool) -> list[Finding]:
        """The doubts, and last the first certain fault if there is one. It needs two batches, and changes nothing."""
        findings = []
        with _leaving_no_trace(model):
            for finding in self._findings(model, optimizer, batches, is_new):
                findings.append(finding)
                if finding.certain:
                    break
        return findings

    def leak(self, model: nn.Module, batch: Any) -> Finding | None:
        """Whether a model in eval mode reads its own labels."""
        if self.objective:
            with _leaving_no_trace(model):
                return next(of_model.reads_own_label(model, self.objective, self.objective.read(batch)), None)
        return None

    def _take_step(self, model: nn.Module, optimizer: Optimizer, batch: Any) -> Any:
        return self.step(model, optimizer, *batch) if self.unpack else self.step(model, optimizer, batch)

    def _findings(self, model: nn.Module, optimizer: Optimizer, batches: list[Any], is_new: bool) -> Iterator[Finding]:
        if self.objective:
            yield from _batches(self.objective, batches)
        for part in self.parts:
            with suppress(LEFT_TO_THE_LOOP):  # code that does not take the stand-ins may still be right
                yield from part()
        for name, module in model.named_modules():
            rate = module.p if isinstance(module, nn.Dropout | nn.Dropout1d) else getattr(module, "dropout", 0)
            if isinstance(rate, float) and rate > 0.7:
                yield Finding(f"dropout of {rate:g} drops that share, and keeps little", where_made(model, name))
                break
        if any(
            isinstance(value, FunctionType) and value.__closure__ for m in model.modules() for value in vars(m).values()
        ):
            return  # such a function would go on using the model itself, in its copy
        model, optimizer = _steady_copy(model, optimizer)
        if objective := self.objective:
            few = of_model.small(objective, objective.read(batches[0]))
            yield from of_model.wiring(model, objective, few)
            yield from of_model.reads_own_label(model, objective, few)
            yield from of_model.reading(model, objective, few)
            if is_new:  # this also moves the outputs away from an even guess, where all losses look alike
                yield from of_model.overfits(model, objective, few, time.monotonic() + OVERFIT_SECONDS)
        seen = of_step.Observed()
        yield from of_step.updates(self._take_step, model, optimizer, batches, seen)
        if objective and self.same_loss:
            yield from of_step.follows_the_loss(model, objective, batches[1], seen)


def _batches(objective: Objective, batches: list[Any]) -> Iterator[Finding]:
    if fault := objective.fault_in(batches[0]):
        yield Finding(fault, certain=True)
    first, second = map(objective.read, batches)
    if all(map(Tensor.equal, (*first.inputs, first.targets), (*second.inputs, second.targets))):
        yield Finding("the first two batches are the same: each step needs a new one. Is a seed set for every batch?")
    elif all(each.targets.numel() >= 16 and len(each.targets.unique()) == 1 for each in (first, second)):
        yield Finding("all the examples of a batch have the same label: draw or shuffle them at random")


def _steady_copy(model: nn.Module, optimizer: Optimizer) -> tuple[nn.Module, Optimizer]:
    """Copies of both. The model stays in eval mode, so that it computes the same each time."""
    memo: dict[int, Any] = {}
    for module in model.modules():
        for value in (*vars(module).values(), *module.buffers(recurse=False)):
            if isinstance(value, Tensor) and not value.is_leaf:  # as weight norm leaves them, and deepcopy refuses
                memo[id(value)] = value.detach()
            elif isinstance(value, Tensor) and value.numel() > 1e6 and not value.requires_grad:  # pretrained vectors
                memo[id(value)] = value
    model, optimizer = copy.deepcopy((model, optimizer), memo)
    for module in model.eval().modules():
        module.train = lambda mode=True, module=module: module  # type: ignore[method-assign, misc]
        if isinstance(module, nn.RNNBase):  # on a GPU it has a backward pass only in train mode
            module.training, module.dropout = True, 0.0
            module.flatten_parameters()
    return model, optimizer


@contextmanager
def _leaving_no_trace(model: nn.Module) -> Iterator[None]:
    """Keep the random numbers, the output and the errors of the check away from the run."""
    states, device = (random.getstate(), np.random.get_state()), next(model.parameters()).device
    devices, kind = ([], "cpu") if device.type == "cpu" else ([device], device.type)
    try:
        with torch.random.fork_rng(devices, device_type=kind), redirect_stdout(StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (UserError, NotImplementedError):
        raise
    except LEFT_TO_THE_LOOP:  # if the student's code is the cause, the loop raises it again, with a shorter traceback
        pass
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
