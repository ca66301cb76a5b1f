"""Checks of the model alone, on a few examples. They don't use the student's training step."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from ..objectives import Examples, Objective
from .findings import Finding, is_own, line_of, where_computed, where_made

ROWS, POSITIONS = 8, 24  # of the small batch
OVERFIT_STEPS = 80
REARRANGES = r"View|Reshape|Permute|Transpose|Slice|Select|Cat|Stack|[sS]queeze|Expand|Clone|Alias|Copy|Pad|^TBackward"
SQUASHES = {"Softmax": "softmax", "Sigmoid": "sigmoid", "Tanh": "tanh", "Relu": "ReLU"}


def small(objective: Objective, examples: Examples) -> Examples:
    few = examples.rows(slice(ROWS))
    return few._replace(targets=few.targets[:, :POSITIONS]) if objective.is_sequence else few


def wiring(model: nn.Module, objective: Objective, examples: Examples) -> Iterator[Finding]:
    """Every layer is registered, is used, and gets a gradient. The outputs are what the loss takes."""
    called: set[nn.Module] = set()
    with ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module.register_forward_pre_hook(lambda module, _: called.add(module)))
        outputs = objective.outputs(model, examples)
    if not outputs.isfinite().all():
        cause = "the model's outputs hold NaN or infinity before any step: look for a log of 0, a division by 0,"
        yield Finding(
            f"{cause} a torch.empty that is never filled, or a row that is all masked", where_computed(model), True
        )
    if objective.squashes and not ((outputs >= 0) & (outputs <= 1)).all():
        cause = "the model's outputs must be probabilities, from 0 to 1: end forward with a sigmoid"
        yield Finding(cause, where_computed(model, "return"), True)
    cut = where_computed(model, r"detach\(|\.data\b|\.item\(|\.numpy\(|torch\.tensor\(", "argmax")
    if not outputs.requires_grad:
        yield Finding("no gradient can reach the model: its outputs are detached, or made under no_grad", cut, True)
    leaves, parameters = _leaves(outputs), dict(model.named_parameters())
    if strays := leaves - set(parameters.values()):
        yield _unregistered(model, strays)
    yield from _squashed(model, objective, outputs)
    unreached = [name for name, each in parameters.items() if each.requires_grad and each not in leaves]
    lost = [name for name in unreached if model.get_submodule(name.rpartition(".")[0]) in called and "." in name]
    if lost:
        most = 2 * sum(parameters[name].numel() for name in lost) > sum(map(Tensor.numel, parameters.values()))
        cause = f"no gradient reaches {_listed(lost)}, though the layer is called: its result is detached or not used"
        yield Finding(cause, cut, most)
    elif unreached:
        yield Finding(f"no gradient reaches {_listed(unreached)}: it is never used", where_made(model, unreached[0]))
    for module in filter(is_own, model.modules()):
        for name, value in vars(module).items():
            if isinstance(value, Tensor) and value.is_floating_point() and value.is_leaf:
                cause = f"self.{name} is a plain tensor, so it is not trained, saved or moved to a GPU"
                yield Finding(
                    f"{cause}: make it an nn.Parameter or a buffer", line_of(type(module), rf"self\.{name}\b")
                )
    if frozen := [name for name, each in parameters.items() if not each.requires_grad and each.numel() < 1e6]:
        yield Finding(f"requires_grad is off for {_listed(frozen)}, so it never learns", where_made(model, frozen[0]))


def _leaves(outputs: Tensor) -> set[Tensor]:
    """The tensors that a gradient of `outputs` would be stored in."""
    seen, waiting = set(), [outputs.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return {node.variable for node in seen if hasattr(node, "variable")}


def _unregistered(model: nn.Module, strays: set[Tensor]) -> Finding:
    def holds(value: Any) -> bool:
        if isinstance(value, list | tuple | dict):
            return len(value) < 1000 and any(map(holds, value.values() if isinstance(value, dict) else value))
        tensors = value.parameters() if isinstance(value, nn.Module) else [value] if isinstance(value, Tensor) else []
        return any(tensor in strays or (tensor.grad_fn and _leaves(tensor) & strays) for tensor in tensors)

    for module in filter(is_own, model.modules()):
        for name, value in vars(module).items():
            if not name.startswith(("_parameters", "_modules")) and holds(value):
                kind = "tensor" if isinstance(value, Tensor) else type(value).__name__
                fix = {"tensor": "an nn.Parameter", "dict": "an nn.ModuleDict"}.get(kind, "an nn.ModuleList")
                cause = f"self.{name} is a plain {kind}, so its weights are not registered: they are neither trained"
                return Finding(f"{cause} nor saved. Make it {fix}", line_of(type(module), rf"self\.{name}\b"), True)
    where = where_computed(model, r"nn\.[A-Z]\w+\(", "requires_grad")
    cause = "forward uses weights that are not registered in the model. A layer that is made there is new at each call"
    # A lone tensor may be a state that was given requires_grad for no reason, which does no harm.
    return Finding(f"{cause}: make it in __init__", where, any(isinstance(each, nn.Parameter) for each in strays))


def _squashed(model: nn.Module, objective: Objective, outputs: Tensor) -> Iterator[Finding]:
    """Follow the outputs back through all that only moves numbers, to the functions that were applied last."""
    last, waiting = [], [outputs.grad_fn]
    while waiting:
        node = waiting.pop()
        name = node.name().removesuffix("Backward0") if node else ""
        if node and (name in SQUASHES or re.search(REARRANGES, node.name())):
            waiting += [earlier for earlier, _ in node.next_functions]
            last += [SQUASHES[name]] if name in SQUASHES else []
    if objective.squashes and last[:1] == ["sigmoid"]:
        last.pop(0)
    if not last or last[0] in objective.may_end_with:
        return
    where = where_computed(model, f"(?i)return.*{last[0]}", f"(?i){last[0]}", "return")
    if objective.squashes:
        yield Finding(f"a {last[0]} at the model's end narrows its probabilities: end with one sigmoid alone", where)
    elif last[0] == "softmax":
        yield Finding("the model returns probabilities, and the loss applies softmax again: return logits", where, True)
    else:
        yield Finding(f"the outputs go through a {last[0]}, which limits them: end with the linear layer", where)


@torch.no_grad()
def reads_own_label(model: nn.Module, objective: Objective, examples: Examples) -> Iterator[Finding]:
    """Changing the targets from some position on must change no prediction up to that position."""
    if not objective.is_sequence:
        return
    length = examples.targets.shape[1]
    before = _seeded(model, objective, examples)
    classes = before.shape[-1]
    for position in sorted({length // 2, length - 1}):
        changed = examples.targets.clone()
        changed[:, position:] = changed[:, position:] % (classes - 1) + 1  # another token, and never 0, the padding
        moved = (_seeded(model, objective, examples._replace(targets=changed)) - before).abs().amax((0, 2))
        noise = _noise(before)
        if position and moved[:position].max() > noise:
            cause = (
                f"the model sees the future: changing the tokens from position {position} on changed the prediction for"
                f" position {int((moved > noise).nonzero()[0])}. Pad on the left only, mask later positions, and don't"
                " normalise or reshape across time"
            )
        elif moved[position] > noise:
            cause = (
                f"the model sees the future: its prediction for position {position} depends on the token there, which"
                " is its own label. Shift the outputs by one, pad on the left only, and mask later positions"
            )
        else:
            continue
        yield Finding(cause, _leak(model), True)
        return


def _leak(model: nn.Module) -> str:
    for name, module in model.named_modules():
        padding = getattr(module, "padding", 0)
        right = padding[-1] if isinstance(padding, tuple) else padding  # or "same"
        across = isinstance(module, nn.GroupNorm | nn.InstanceNorm1d) or getattr(module, "bidirectional", False)
        if across or right not in (0, "valid"):
            return where_made(model, name)
    return where_computed(model, r"\bpad\(", r"self_att\w*\(", r"\bcat\(")


@torch.no_grad()
def reading(model: nn.Module, objective: Objective, examples: Examples) -> Iterator[Finding]:
    """An answer depends on its own input, all of it, and on nothing else."""
    outputs, forward = objective.outputs(model, examples), where_computed(model)

    def differs(other: Examples, part: Any = slice(None), tolerance: float = 0.0) -> bool:
        return bool((objective.outputs(model, other) - outputs)[part].abs().max() > tolerance)

    if differs(examples, tolerance=_noise(outputs)):
        cause = "the same batch gives other outputs each time, even in eval mode: something is random, or is kept"
        yield Finding(f"{cause} from the last call", where_computed(model, r"dropout\(|rand"))
        return
    row = len(outputs) // 2
    if differs(examples.rows([row] * len(outputs)), row, _noise(outputs)):
        cause = "an example's output depends on the others in its batch: check batch_first, each view and reshape,"
        where = where_computed(model, r"\.(view|reshape)\(", r"softmax|mean\(")
        yield Finding(f"{cause} and the axis of each softmax and mean", where)
        return
    if objective.is_sequence and examples.targets.shape[1] >= 4:
        for back, cause in (
            (1, "the token just before it"),
            (2, "more than the last token: the past is not passed on"),
        ):
            changed = examples.targets.clone()
            changed[:, 3 - back] = changed[:, 3 - back] % (outputs.shape[-1] - 1) + 1
            if not differs(examples._replace(targets=changed), (slice(None), 3)):
                yield Finding(f"a prediction does not depend on {cause}", forward)
                return
    if examples.inputs and len(outputs) > 2 and (own := examples.inputs[0]).shape[1] > 1:
        others, rest = own.roll(1, 0), examples.inputs[1:]
        tails = torch.cat([own[:, :1], others[:, 1:]], 1)
        backwards = examples._replace(inputs=(reverse := own.flip(1), *rest))
        if others.equal(own):
            yield Finding("all the examples of a batch have the same input: check how they are drawn and encoded")
        elif not differs(examples._replace(inputs=(others, *rest)), tolerance=1e-7):
            yield Finding("the outputs do not depend on the input", forward)
        elif not tails.equal(own) and not differs(examples._replace(inputs=(tails, *rest)), tolerance=1e-7):
            yield Finding("the outputs depend on the first position of the input only", where_computed(model, r"\b0\]"))
        elif objective.reads_order and not (reverse.equal(own) or differs(backwards, tolerance=_noise(outputs))):
            yield Finding("the order of the input changes nothing: add the positions to the embeddings", forward)
    if (padded := objective.padded(model, examples)) and differs(padded, tolerance=_noise(outputs)):
        cause = "padding changes the outputs: read each example where it ends, or mask its padding"
        yield Finding(cause, where_computed(model, r"-1\]", r"mean\(", r"cross_att\w*\(", "mask"))


def overfits(model: nn.Module, objective: Objective, examples: Examples, deadline: float) -> Iterator[Finding]:
    """A new model starts near chance, and can learn a few examples by heart. This trains `model`."""
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(parameters, lr=5e-3)
    lowest, goal = math.inf, 0.6 * objective.best_constant(examples.targets)
    for step in range(OVERFIT_STEPS):
        outputs = objective.outputs(model, examples)
        loss = objective.loss(outputs, examples.targets)
        if not step and loss > 1.6 * (chance := objective.chance(outputs)):
            cause = f"the first loss is {loss:.2f}, where a guess gets {chance:.2f}: the first weights or the outputs"
            yield Finding(f"{cause} are too large", line_of(type(model), r"randn?\(|normal_|uniform_|ones"))
        lowest = min(lowest, loss.item())
        if (step >= 3 and (lowest < goal or goal < 0.1)) or time.monotonic() > deadline or not loss.isfinite():
            return
        optimizer.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(parameters, 1.0).isfinite():
            yield Finding("the gradient is NaN: look for a log, root or division at 0", where_computed(model), not step)
            return
        optimizer.step()
    dead = [name for name, each in model.named_parameters() if each.grad is not None and not each.grad.any()]
    cause = f"the model can't overfit {len(outputs)} examples: after {OVERFIT_STEPS} steps their loss is {lowest:.2f}"
    if dead:
        cause += f". The gradient of {_listed(dead)} is 0, as it is when weights start at 0 or every ReLU is off"
    yield Finding(cause, where_made(model, dead[0]) if dead else where_computed(model))


def _seeded(model: nn.Module, objective: Objective, examples: Examples) -> Tensor:
    torch.manual_seed(0)  # so that what is random in eval mode is not taken for a leak
    return objective.outputs(model, examples)


def _noise(outputs: Tensor) -> float:
    """What rounding may change. A GPU's fast convolutions round much more."""
    size = float(outputs.nan_to_num(0, 0, 0).abs().max())
    return (2e-5 if outputs.is_cpu else 2e-3) * max(1.0, size)


def _listed(names: list[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
