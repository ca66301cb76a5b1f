"""Inside the child: shuffles a trained model's weights, and finds which of them an answer uses."""

import functools
import gc
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from .devices import tensors_in

LOOK_UPS = {"__getitem__", "embedding", "index_select", "gather", "take"}


@functools.cache
def _trained() -> list[tuple[nn.Parameter, Tensor]]:
    """Every parameter that the submission has made, with the numbers that it had at the first call."""
    found = [each for each in gc.get_objects() if issubclass(type(each), nn.Parameter)]
    return [(weight, weight.detach().clone()) for weight in found if not nn.parameter.is_lazy(weight)]


@torch.inference_mode()
def restore() -> None:
    for weight, trained in _trained():
        weight.copy_(trained)


@torch.inference_mode()
def shuffle_all() -> None:
    """The numbers are made positive too, so that a table that is multiplied by some of them still answers."""
    for weight, _ in _trained():
        weight.copy_(_shuffled(weight).abs())


@torch.inference_mode()
def shuffle_used(run: Callable[[], object]) -> None:
    """Shuffle the numbers that `run` uses. Where that can't be told, it is all of a parameter's.

    Each further call wakes other units of a network and so spoils more of it, but finds the same rows of a table.
    """
    weights = [weight for weight, _ in _trained()]
    uses = used_numbers(run, weights)
    for weight in weights:
        if (used := uses.get(id(weight))) is None:
            weight.copy_(_shuffled(weight))
        else:
            weight.masked_scatter_(used, _shuffled(weight[used]))


def _shuffled(numbers: Tensor) -> Tensor:
    return numbers.flatten()[torch.randperm(numbers.numel())].view_as(numbers)


def used_numbers(run: Callable[[], object], weights: list[nn.Parameter]) -> dict[int, Tensor]:
    """By a parameter's id, a mask of the numbers that `run` uses. It has none where that can't be told."""
    try:
        with torch.inference_mode(False), torch.enable_grad():
            floats = [weight.requires_grad_() for weight in weights if weight.is_floating_point()]
            for weight in floats:
                weight.grad = None
            with _Uses() as uses:
                run()
            torch.autograd.backward([(end * torch.randn_like(end)).sum() for end in uses.ends.values()])
    except Exception:  # code that only ever infers need not be differentiable
        return {}
    masks = {id(weight): weight.grad.to_dense() != 0 for weight in floats if weight.grad is not None}
    unused = {id(table): torch.zeros_like(table, dtype=torch.bool) for table in uses.tables}
    return unused | {key: used for key, used in masks.items() if used.any()}


class _Uses(TorchFunctionMode):
    """Keeps the graph of what is computed, in spite of no_grad and detach, so that gradients show what is used."""

    def __init__(self) -> None:
        super().__init__()
        self.ends: dict[int, Tensor] = {}  # nothing differentiable is made of these: the answers come from them
        self.tables: list[Tensor] = []  # parameters that are looked up where no gradient can follow

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, given = getattr(func, "__name__", ""), list(tensors_in((args, kwargs)))
        if name == "detach" or getattr(func, "__self__", None) is Tensor.data:
            return args[0] if name != "__set__" else func(*args)
        for weight in (tensor for tensor in given if isinstance(tensor, nn.Parameter)):
            if name == "tolist" or (name in LOOK_UPS and not weight.is_floating_point()):
                self.tables.append(weight)
        with torch.inference_mode(False), torch.set_grad_enabled(name not in ("numpy", "__array__")):
            result = func(*args, **(kwargs or {}))
        if made := {id(tensor): tensor for tensor in tensors_in(result) if tensor.grad_fn}:
            for tensor in given:
                self.ends.pop(id(tensor), None)
            self.ends |= made
        return result
