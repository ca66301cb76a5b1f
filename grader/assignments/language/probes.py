"""What the language checks ask the child to run."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ...probing import IN_CHILD, Floats, probe
from ...probing.shared import Layers, Step
from .toys import Toy

if IN_CHILD:
    import torch

    from ...probing.devices import PretendGPU, on_gpu
    from ...probing.models import layers, shaken
    from ...probing.steps import record_steps
    from ...sandbox.submitted import Unusable, lookup, trained_model
    from .overlaps import predict_windows, reach_of
    from .stand_ins import Operations, Pairs, as_model

BLOCK = {"in_channels": 16, "out_channels": 16, "kernel_size": 3, "dilation": 16}


@probe("log_likelihood(model, {text})", finite=False)
def log_likelihood(toy: Toy, text: str) -> float:
    return lookup("language.log_likelihood")(as_model(toy), text)


@probe("sample_random(model{options:keywords})")
def sample_random(toy: Toy, count: int = 1, **options: int) -> list[str | list[str]]:
    sample, model = lookup("language.sample_random"), as_model(toy, options.get("max_length", 100), count)
    return [sample(model, **options) for _ in range(count)]


@probe("beam_search(model, {beam_size}{options:keywords})")
def beam_search(toy: Toy, beam_size: int, **options: Any) -> tuple[list[str], bool]:
    """The texts, in whatever they came, and whether that was a plain collection of strings."""
    model = as_model(toy, options.get("max_length", 100), 28 * max(beam_size, 10))
    results = lookup("language.beam_search")(model, beam_size, **options)
    items = [results] if isinstance(results, str) else getattr(results, "elements", results)
    if not isinstance(items, Iterable):
        return items, False
    found = list(items)
    texts: Any = [
        next((x for x in item if isinstance(x, str)), item) if isinstance(item, tuple | list) else item
        for item in found
    ]
    return texts, items is results and all(isinstance(item, str) for item in found)


def _new_tcn() -> Any:
    return shaken(lookup("models.TCN")(), lambda model: model(torch.zeros(2, 28, 250)))


_tcn = functools.cache(_new_tcn)


@contextmanager
def _steady(steady: bool = True) -> Iterator[None]:
    """Without what is random in eval mode, which has a check of its own."""
    dropout = torch.nn.functional.dropout
    if steady:
        _tcn()
        torch.default_generator.manual_seed(0)
        torch.nn.functional.dropout = lambda input, *_, **__: input
    try:
        yield
    finally:
        torch.nn.functional.dropout = dropout


@probe("TCN()(x), for x of shape {x.shape},", grad=False, finite=False)
def forward(x: Floats, steady: bool = True) -> Floats:
    with _steady(steady):
        return _tcn()(torch.tensor(x))


@probe("TCN().{method!s}({text})", grad=False)
def predict(method: str, text: str) -> Floats:
    with _steady():
        return getattr(_tcn(), method)(text)


@probe("the gradient of TCN()(x)[0, 0, 0]", at="__init__")
def first_character_gradient(x: Floats) -> float:
    """How strongly the first character's log-probability depends on the parameters that an optimizer would get."""
    model = _new_tcn()
    log_prob = model(torch.tensor(x)).log_softmax(1)[0, 0, 0]
    if log_prob.requires_grad:
        log_prob.backward()
    return sum(float(weight.grad.abs().sum()) for weight in model.parameters() if weight.grad is not None)


@probe("TCN()(x).backward()", at="__init__")
def tcn_layers(x: Floats) -> Layers:
    return layers(_new_tcn(), lambda model: model(torch.tensor(x)))


class Structure(NamedTuple):
    dilations: list[int]  # of the convolutions that ran and are wider than 1
    nonlinearities: int
    other_kinds: list[str]  # recurrent or attention kernels that ran


@probe("TCN()(x)", grad=False)
def structure(x: Floats) -> Structure:
    model = _tcn()
    with Operations() as seen:
        model(torch.tensor(x))
    return Structure(seen.dilations, seen.nonlinearities, sorted(seen.other_kinds))


@probe("CausalConv1dBlock(16, 16, {kernel_size}, dilation=16)", grad=False, finite=False)
def block(x: Floats, kernel_size: int = 3) -> Floats | None:
    """None if the block is built or called another way: its interface is the student's to change."""
    with suppress(Exception):
        kind = getattr(lookup("models.TCN"), "CausalConv1dBlock", None) or lookup("models.CausalConv1dBlock")
        if BLOCK.keys() <= inspect.signature(kind).parameters.keys():
            with _steady():
                output = shaken(kind(**BLOCK | {"kernel_size": kernel_size}))(torch.tensor(x))
            return output if output.shape == x.shape else None
    return None


@probe("on a GPU, TCN()(x) and TCN().predict_all(text)", at="forward", grad=False)
def on_a_gpu(x: Floats) -> None:
    model = _new_tcn()
    with PretendGPU():
        on_gpu(model)(on_gpu(torch.tensor(x)))
        model.predict_all("a" * x.shape[2])


def _trained() -> Any:
    model = trained_model("models.load_model")
    if not isinstance(model, lookup("models.TCN")):
        raise Unusable(f"load_model() returned a {type(model).__name__}, not a TCN")
    return model


@probe("load_model().predict_all(text)", grad=False, finite=False)
def trained_predict_all(texts: list[str]) -> list[Floats]:
    return [_trained().predict_all(text) for text in texts]


@probe("load_model().predict_all(text)", grad=False)
def shares_overlaps() -> bool:
    return reach_of(_trained()) is not None


@probe("load_model().predict_all(text)", grad=False, finite=False)
def trained_predict_windows(texts: list[str]) -> list[Floats]:
    """What `trained_predict_all` gives, sooner, for a model that `shares_overlaps`."""
    return [columns.numpy() for columns in predict_windows(_trained(), texts, reach_of(_trained()) or 1)]


@probe("train_step(model, optimizer, batch)")
def train_steps(logits: Floats, batches: list[Floats]) -> list[Step]:
    step = lookup("train.train_step")
    return record_steps(
        lambda: Pairs(logits),
        lambda model, optimizer: lambda batch: step(model, optimizer, torch.tensor(batch)),
        batches,
        rate=0.5,
    )
