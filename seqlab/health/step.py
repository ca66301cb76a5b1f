"""Checks of the student's training step: what it does and in which order, and which loss it follows."""

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..console import as_number
from ..objectives import Objective
from .findings import Finding, line_of

Step = Callable[[Any, Optimizer, Any], Any]
LOSS = r"^\w*loss\w* [-+]?= .*\(", r"(?i)entropy|loss\(|criterion\("  # patterns for the line that computes it


@dataclass
class Observed:
    """One call of a training step."""

    events: list[str] = field(default_factory=list)  # "backward" and "step", in their order
    stale: bool = False  # whether backward found an earlier gradient still there
    gradient: Tensor | None = None  # of all parameters, as the optimizer's first step saw it
    moved: bool = False
    loss: float = math.nan
    code: Any = None  # of the function that called the model

    def line(self, *patterns: str) -> str:
        return line_of(self.code, *patterns)


def observe(step: Step, model: nn.Module, optimizer: Optimizer, batch: Any, seen: Observed) -> Observed:
    """Take a step, note in `seen` what it does, and put the weights back. The gradients stay as it left them."""
    parameters = _trained(model)
    before = [parameter.detach().clone() for parameter in parameters]

    def on_forward(*_: Any) -> None:
        frame = inspect.currentframe()
        while frame and seen.code is None:
            library = frame.f_globals.get("__name__", "").partition(".")[0] in ("torch", "seqlab")
            if not library and not isinstance(frame.f_locals.get("self"), nn.Module):
                seen.code = frame.f_code
            frame = frame.f_back

    def on_gradient(_: Tensor) -> None:  # runs before the gradient is added to .grad
        if "backward" not in seen.events:
            seen.events.append("backward")
            seen.stale = any(each.grad is not None and each.grad.any() for each in parameters)

    def on_step(*_: Any) -> None:
        if "step" not in seen.events:
            seen.gradient = _flat(parameters, [each.grad for each in parameters])
        seen.events.append("step")

    with ExitStack() as hooks:
        hooks.enter_context(optimizer.register_step_pre_hook(on_step))
        for module in model.modules():
            hooks.enter_context(module.register_forward_pre_hook(on_forward))
        for parameter in parameters:
            hooks.enter_context(parameter.register_hook(on_gradient))
        returned = step(model, optimizer, batch)
    seen.loss = as_number("loss", returned[0] if isinstance(returned, tuple) else returned)
    with torch.no_grad():
        for parameter, old in zip(parameters, before, strict=True):
            seen.moved |= not parameter.equal(old)
            parameter.copy_(old)
    return seen


def updates(
    step: Step, model: nn.Module, optimizer: Optimizer, batches: list[Any], last: Observed
) -> Iterator[Finding]:
    """Two steps in a row: backward, then one step of the optimizer, on a gradient that is this batch's alone."""
    held = {parameter for group in optimizer.param_groups for parameter in group["params"]}
    if left_out := [name for name, each in model.named_parameters() if each.requires_grad and each not in held]:
        yield Finding(
            f"the optimizer was not given {left_out[0]}, so it never moves", "", not held & {*model.parameters()}
        )
    model.zero_grad()
    first = Observed()
    try:
        observe(step, model, optimizer, batches[0], first)
    except RuntimeError as error:
        if "does not require grad" not in str(error):
            raise
        cause = "the loss has no gradient: it comes from a detached tensor, an argmax, an .item() or a no_grad block"
        yield Finding(cause, first.line(r"detach\(|\.data\b|torch\.tensor\(", *LOSS), True)
    if "backward" not in first.events:
        if first.moved and "step" not in first.events:
            return  # it finds the gradient in a way of its own
        cause = "no gradient reaches the model: loss.backward() is never called, or the loss is detached"
        yield Finding(cause, first.line(r"\.backward$", r"detach\(|requires_grad", r"\.step\b"), True)
    if "step" not in first.events and not first.moved:
        cause = "the weights never move: optimizer.step() is not called. A call needs its ()"
        yield Finding(cause, first.line(r"\.step$", r"\.backward\b"), True)
    if "step" not in first.events:
        cause = "the weights move, but not by the optimizer that was passed in, so its flags and its state are ignored"
        yield Finding(cause, first.line(r"optim\.\w+\(|Adam|SGD", r"\.grad\b"))
    elif first.events[0] == "step":
        cause = "optimizer.step() comes before loss.backward(), so it never sees this batch's gradient"
        yield Finding(cause, first.line(r"\.step\("), True)
    elif first.gradient is not None and not first.gradient.any() and all(p.grad is None for p in _trained(model)):
        cause = "the gradient is gone when optimizer.step() runs: zero_grad() must not come between backward and step"
        yield Finding(cause, first.line("zero_grad"), True)
    elif first.events.count("step") > 1:
        cause = f"optimizer.step() is called {first.events.count('step')} times for one batch"
        yield Finding(cause, first.line(r"\.step\("))
    observe(step, model, optimizer, batches[1], last)
    if last.stale:
        cause = "gradients are never cleared, so each step adds up all earlier ones: call optimizer.zero_grad()"
        yield Finding(f"{cause} before backward", last.line(r"zero_grad", r"\.backward\("), True)
    if last.gradient is not None and not last.gradient.any():
        yield Finding("the gradient is 0 when optimizer.step() runs", last.line("zero_grad|clip", *LOSS))


def follows_the_loss(model: nn.Module, objective: Objective, batch: Any, seen: Observed) -> Iterator[Finding]:
    """The step's gradient is that of the loss that is evaluated. If not, find the mistake that gives it."""
    if seen.gradient is None or not seen.gradient.any():
        return
    examples, parameters, taken = objective.read(batch), _trained(model), seen.gradient
    outputs, where = objective.outputs(model, examples), seen.line(*LOSS)

    def compared(loss: Tensor) -> tuple[float, float]:
        """The distance between the two gradients' directions, from 0 to 2, and the ratio of their sizes."""
        wanted = _flat(parameters, torch.autograd.grad(loss, parameters, retain_graph=True, allow_unused=True))
        return float((taken / taken.norm() - wanted / wanted.norm()).norm()), float(taken.norm() / wanted.norm())

    right = objective.loss(outputs, examples.targets)
    expected, (distance, size) = right.item(), compared(right)
    if not (math.isfinite(seen.loss) and taken.isfinite().all()) and math.isfinite(expected):
        yield Finding("the loss or its gradient is NaN, though the model's outputs are finite: look at each log", where)
    if distance > 1.95:
        yield Finding("the loss has the wrong sign, so each step makes the model worse", where, True)
    if distance > 0.01:
        near = [(compared(variant.loss())[0], variant) for variant in objective.variants(model, examples, outputs)]
        best, variant = min((pair for pair in near if not math.isnan(pair[0])), key=lambda pair: pair[0])
        if best < 0.25 * min(distance, 1):
            yield Finding(variant.cause, where, variant.certain and distance > 0.1)
            return
    ratio = seen.loss / expected if expected else 1.0
    if abs(ratio - 1) < 0.002 and distance > 0.05:
        cause = "the loss is right, but its gradient is not: a part of it is detached, or backward runs on another loss"
        yield Finding(cause, seen.line(r"detach\(|\.data\b", r"\.backward\("))
    elif abs(ratio - 1) > 0.05 or distance > 0.15:
        cause = f"the step gives a loss of {seen.loss:.4g} for a batch on which evaluation measures {expected:.4g}"
        if distance < 0.01:
            cause += ": it is a sum, not a mean" if ratio > 1.9 else ": it is scaled, or taken after the step"
        yield Finding(cause, where)
    elif size < 0.01:
        yield Finding(f"the gradient is {size:.1g} of its size: it is clipped or divided too much", seen.line("clip"))


def _trained(model: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in model.parameters() if parameter.requires_grad]


def _flat(parameters: list[nn.Parameter], gradients: Any) -> Tensor:
    pairs = zip(parameters, gradients, strict=True)
    return torch.cat([(torch.zeros_like(each) if grad is None else grad.to_dense()).flatten() for each, grad in pairs])
