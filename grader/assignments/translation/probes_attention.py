"""Probes of attention. With `stand_ins`, the heads use the judge's attention in place of the student's."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ...probing import IN_CHILD, Bools, Floats, Ints, probe

if IN_CHILD:
    import torch
    from torch import nn

    from . import stand_ins as fakes
    from .access import first, on_gpu_too, tensor, theirs, unwatched, with_modules

PROJECTIONS = ("query", "key", "value", "output")


class Attended(NamedTuple):
    output: Floats
    in_tuple: bool  # it came with something else, such as the weights
    idle: list[str]  # the inputs and parameters that no gradient reaches
    dropped: bool  # it asked for dropout, which was left out
    cannot_view: bool  # it called view() where only reshape() works


def _attended(function: Callable[..., Any], mask: Bools | None, **inputs: Floats) -> Attended:
    leaves = {name: torch.tensor(values, requires_grad=True) for name, values in inputs.items()}
    with fakes.Forgiving() as mode:
        answer = function(*(leaf.clone() for leaf in leaves.values()), *[tensor(mask)] * (mask is not None))
    with suppress(RuntimeError, AttributeError):
        first(answer).sin().sum().backward()
    leaves |= dict(function.named_parameters()) if isinstance(function, nn.Module) else {}
    idle = [name for name, leaf in leaves.items() if leaf.grad is None or not (leaf.grad.any() or "bias" in name)]
    return Attended(first(answer), isinstance(answer, tuple), idle, mode.dropped, mode.cannot_view)


@probe("attention(query {query.shape}, key {key.shape}, value {value.shape}, mask={mask})", finite=False)
def attention(query: Floats, key: Floats, value: Floats, mask: Bools | None) -> Attended:
    return _attended(theirs("attention.attention"), mask, query=query, key=key, value=value)


@probe("{name!s}({argument})", finite=False)
def mask(name: str, argument: Ints | int) -> tuple[Floats, bool]:
    """The mask, and whether it is boolean."""
    answer = theirs(f"attention.{name}")(tensor(argument))
    return answer, getattr(answer, "dtype", None) == torch.bool


@contextmanager
def _heads(weights: Floats, heads: int, stand_ins: bool) -> Iterator[Any]:
    module = with_modules(theirs("attention.MultiHeadAttention")(len(weights[0]), heads), *PROJECTIONS).eval()
    state = {f"{name}.weight": tensor(weight) for name, weight in zip(PROJECTIONS, weights, strict=True)}
    module.load_state_dict({name: state.get(name, 0 * old) for name, old in module.state_dict().items()})
    own, in_tuple = theirs("attention.attention"), False
    for shape in [(2, 2, 2), (2, 2, 2, 2)] * stand_ins:
        with suppress(Exception), unwatched():
            in_tuple = isinstance(own(*torch.ones(3, *shape)), tuple)
    fake = (lambda *args, **kwargs: (fakes.attention(*args, **kwargs), None)) if in_tuple else fakes.attention
    with fakes.replaced({own: fake} if stand_ins else {}):
        yield module


@probe("MultiHeadAttention(4, 2)")
def axes_in_use() -> int:
    """How many axes the tensors have that the student's own heads give to attention, or else 0."""
    seen = [0]
    with suppress(Exception), fakes.replaced({theirs("attention.attention"): lambda x, *_, **__: seen.append(x.ndim)}):
        theirs("attention.MultiHeadAttention")(4, 2)(torch.ones(2, 3, 4), torch.ones(2, 3, 4))
    return seen[-1]


@probe("MultiHeadAttention({x.shape[2]}, {heads}) on x {x.shape}, context {context.shape}, mask={mask}", finite=False)
def multi_head(
    weights: Floats, heads: int, x: Floats, context: Floats, mask: Bools | None, stand_ins: bool
) -> Attended:
    with _heads(weights, heads, stand_ins) as module:
        return _attended(module, mask, x=x, context=context)


@probe("MultiHeadAttention(12, {heads}), with a cache and contexts of {sizes} positions in turn,", grad=False)
def cached(
    weights: Floats, heads: int, x: Floats, context: Floats, sizes: list[int], rows: list[int], mask: Bools | None,
    empty: bool, stand_ins: bool,
) -> tuple[Floats, int]:  # fmt: skip
    """The last output, before which the batch is put in the order `rows`, and the most keys projected at once."""
    query, (*pieces, last) = tensor(x), tensor(context)[:, : sum(sizes)].split(sizes, 1)
    cache: dict[Any, Any] = {} if empty else {nn.Identity(): (query, query)}
    with _heads(weights, heads, stand_ins) as module, fakes.Forgiving():
        other, projected = copy.deepcopy(module), [0]
        module.key.register_forward_hook(lambda _, inputs, output: projected.append(output.shape[1:-1].numel()))
        for piece in pieces:
            module(query, piece, None, cache)
            other(query, query, None, cache)  # a decoder's attentions share one cache
        cache = {name: (key[rows], value[rows]) for name, (key, value) in cache.items()}  # as Transformer.step does
        return first(module(query[rows], last[rows], tensor(mask), cache)), max(projected)


@probe("attention, padding_mask and MultiHeadAttention, on a GPU", at="attention")
def attention_on_gpu(lead: tuple[int, ...]) -> None:
    def heads(place: Any) -> None:
        module, x, cache = (
            place(theirs("attention.MultiHeadAttention")(4, 2)),
            place(torch.ones(2, 3, 4)),
            dict[Any, Any](),
        )
        module(x, x), module(x, x, place(torch.ones(2, 1, 3) > 0), cache), module(x, x, None, cache)

    def masks(place: Any) -> None:
        theirs("attention.padding_mask")(place(torch.ones(2, 3).long())) * place(torch.ones(3))
        theirs("attention.subsequent_mask")(3)

    on_gpu_too(lambda place: theirs("attention.attention")(*place([*torch.ones(3, *lead, 3, 3), torch.ones(3, 3) > 0])))
    on_gpu_too(masks)
    on_gpu_too(heads)
