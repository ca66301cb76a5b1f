"""What the names checks ask the child to run."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NamedTuple

from ...probing import IN_CHILD, Floats, Ints, plain, probe
from ...probing.shared import Layers, Step
from .grids import as_array

if IN_CHILD:
    from unittest.mock import patch

    import torch
    from torch import nn

    from ...probing.devices import PretendGPU, on_gpu
    from ...probing.models import layers, shaken
    from ...probing.steps import record_steps
    from ...sandbox.submitted import lookup, trained_model
    from .stand_ins import Counter, Table, Tap

Options = dict[str, Any]  # NameClassifier's arguments, but for its classes
CLASSES = [f"Class {letter}" for letter in "QWERTYUIOPASDFGHJK"]
BATCH = ["Novak$_", "Li$____", "Murphy$"]
LOADER = "names.load_model"
MODEL = "NameClassifier(18 classes{options:keywords})"


class Layer(NamedTuple):
    kind: str  # as `model` names it
    size: int
    width: int  # of a filter


@probe("unicode_to_ascii({name})")
def unicode_to_ascii(name: str) -> str:
    return lookup("names.encoding.unicode_to_ascii")(name)


@probe("str_to_tensor({names}{options:keywords})")
def str_to_tensor(names: list[str], **options: int | None) -> tuple[Floats, str]:
    """The result, and the name of its type."""
    x = lookup("names.encoding.str_to_tensor")(names, **options)
    return x, str(x.dtype) if isinstance(x, torch.Tensor) else type(x).__name__


@contextmanager
def _steady() -> Iterator[None]:
    """Randomness in eval mode is charged by one check, and is turned off for the others."""
    with patch("torch.nn.functional.dropout", lambda x, *_, **__: x), patch("torch.randn", torch.zeros):
        yield


@functools.cache
def _batch_first() -> bool:
    """Whether str_to_tensor and forward agree in putting the batch first."""
    with suppress(Exception):
        x = lookup("names.encoding.str_to_tensor")(["Li", "Novak", "Abe"])
        return len(x) == 3 and len(lookup("names.model.NameClassifier")(CLASSES, hidden_layer_size=4)(x)) == 3
    return False


def _run(model: Any, grid: list[str], exact: bool = False, noisy: bool = False) -> Any:
    """Unless `exact`, it passes over a second result, axes of size 1, and the student's own order of the axes."""
    x = torch.from_numpy(as_array([name.ljust(getattr(model, "input_length", None) or 0, "_") for name in grid]))
    x = x.transpose(0, 1).contiguous() if not exact and _batch_first() else x
    with nullcontext() if noisy else _steady():
        scores = model(on_gpu(x))
    scores = scores[0] if isinstance(scores, tuple) and not exact else scores
    return scores if exact or scores is None else torch.atleast_2d(scores.squeeze())


def _new(options: Options, spread: float = 0.5) -> Any:
    model = lookup("names.model.NameClassifier")(CLASSES, **options)
    model.register_forward_pre_hook(
        lambda _, args: (*[x.float() for x in args[:1]], *args[1:])
    )  # whatever the encoding
    return shaken(model, lambda model: _run(model, ["$", "$"]), spread)


@functools.cache
def _same(options: str, spread: float = 0.5) -> Any:
    torch.default_generator.manual_seed(0)
    return _new(json.loads(options), spread)


@probe(MODEL + "(x), where x spells {grid},", at="forward", grad=False)
def forward(options: Options, grid: list[str], spread: float = 0.5, exact: bool = False, noisy: bool = False) -> Floats:
    return _run(_same(json.dumps(options), spread), grid, exact, noisy)


@probe(MODEL, at="__init__")
def structure(options: Options, runs: bool) -> list[Layer]:
    """The layers that the scores come from or, for a model that can't run, those that it holds."""
    model = _new(options)
    modules = list(model.modules())
    if runs:
        with nn.modules.module.register_module_forward_pre_hook(lambda module, _: modules.append(module)):
            scores = _run(model, BATCH)
        if scores.requires_grad:
            scores.sum().backward()  # only whether a gradient arrives counts: behind a ReLU it may be 0
    found = []
    for module in dict.fromkeys(modules):
        if not runs or any(weight.grad is not None for weight in module.parameters()):
            if isinstance(module, nn.Conv1d) and module.kernel_size != (1,):
                found.append(Layer("cnn", module.out_channels, module.kernel_size[0]))
            for kind, name in ("rnn", "RNN"), ("gru", "GRU"), ("lstm", "LSTM"):
                if isinstance(module, getattr(nn, name) | getattr(nn, f"{name}Cell")):
                    found += [Layer(kind, module.hidden_size, 0)] * getattr(module, "num_layers", 1)
    return found


@probe("backward() through " + MODEL, at="__init__")
def learning(options: Options) -> Layers:
    return layers(_new(options), lambda model: _run(model, BATCH))


@probe(MODEL, at="forward", grad=False)
def bends(options: Options) -> list[float]:
    """For each convolution, how far from a straight line the next one's input, or the scores, follow its output."""
    model = _same(json.dumps(options))

    def after(place: int, factor: float) -> list[torch.Tensor]:
        with Tap(place, factor) as tap:
            scores = _run(model, BATCH)
        return [*tap.inputs, scores - scores.mean(-1, keepdim=True)][1:]  # without what a log_softmax added

    lines = [[after(place, factor)[place] for factor in (-4, 2, 8)] for place in range(len(after(-1, 1)))]
    return [float((low + high - 2 * middle).abs().max() / (high.abs().max() + 1e-9)) for low, middle, high in lines]


@probe("NameClassifier({count} classes{options:keywords})(x)", at="__init__", grad=False)
def scores_of_classes(options: Options, count: int) -> Floats:
    return _run(lookup("names.model.NameClassifier")(list(map(str, range(count))), **options).eval(), BATCH)


@probe(MODEL, at="forward", grad=False)
def reads_only_the_cell(options: Options) -> bool:
    """Whether the scores follow the cell state that nn.LSTM returns, and neither its output nor its hidden state."""
    model = _same(json.dumps(options))

    def scores(hidden: float, cell: float) -> Any:
        def scaled(module: nn.Module, _: Any, result: Any) -> Any:
            if not isinstance(module, nn.LSTM):
                return None
            states, (h, c) = result
            states = hidden * states if torch.is_tensor(states) else states._replace(data=hidden * states.data)
            return states, (hidden * h, cell * c)

        with nn.modules.module.register_module_forward_hook(scaled):
            return _run(model, BATCH)

    return torch.equal(scores(1, 1), scores(2, 1)) and not torch.equal(scores(1, 1), scores(1, 2))


@probe("backward() through " + MODEL + "(x), where x spells {name},", at="forward")
def reached(options: Options, name: str) -> list[bool]:
    """For each position, whether a gradient gets there. That shows an influence too faint to see in the scores."""
    x = torch.from_numpy(as_array([name, name])).requires_grad_()
    with suppress(Exception):  # a model need not be differentiable in its input
        scores = _same(json.dumps(options))(x)
        return torch.autograd.grad(scores[0, 0], x)[0][:, 0].any(1).tolist()
    return [False]


@probe(MODEL + "(x), with both on a GPU,", at="forward", grad=False)
def forward_on_gpu(options: Options) -> None:
    model = _new(options)
    with PretendGPU():
        _run(on_gpu(model), BATCH)


@probe(MODEL + ".predict({names})", at="predict", grad=False, finite=False)
def predict(options: Options, names: list[str]) -> Floats:
    with _steady():
        return _same(json.dumps(options)).predict(names)


@probe(MODEL + ".predict({names}), with forward's scores times {factor:.0f},", at="predict", grad=False, finite=False)
def predict_confidently(options: Options, names: list[str], factor: float) -> Floats:
    model = _same(json.dumps(options))
    usual = model.forward

    def scaled(*args: Any, **kwargs: Any) -> Any:
        scores = usual(*args, **kwargs)
        return (factor * scores[0], *scores[1:]) if isinstance(scores, tuple) else factor * scores

    with _steady(), patch.object(model, "forward", scaled):
        return model.predict(names)


@probe(MODEL + "(str_to_tensor({names}))", at="forward", grad=False)
def own_logits(options: Options, names: list[str], singly: bool = False) -> Floats:
    """What the student's own three functions make of the names, whether those are right or not."""
    model, encode = _same(json.dumps(options)), lookup("names.encoding.str_to_tensor")
    cleaned = list(map(lookup("names.encoding.unicode_to_ascii"), names))
    with _steady():
        scores = [model(encode(part, model.input_length)) for part in ([[n] for n in cleaned] if singly else [cleaned])]
    return plain(torch.cat([each[0] if isinstance(each, tuple) else each for each in scores]))


@probe(MODEL + ".predict(names), with the model on a GPU,", at="predict", grad=False)
def predict_on_gpu(options: Options) -> None:
    model = _new(options)
    with PretendGPU():
        on_gpu(model).predict(["Novak", "Kraus"])


@probe("top_predictions(a model of {table.shape[1]} classes, {names}{options:keywords})", grad=False)
def top_predictions(classes: list[str], table: Floats, names: list[str], gpu: bool = False, **options: int) -> Any:
    model = Table(classes, torch.from_numpy(table).float().log()).eval()
    with PretendGPU() if gpu else nullcontext():
        return lookup("names.inference.top_predictions")(on_gpu(model), names, **options)


@probe("sample_batch(20 classes of 1 to 10,000 names, {batch_size})")
def sample_batches(names_by_class: list[list[str]], batch_size: int, count: int) -> list[list[list[Any]]]:
    sample = lookup("names.training.sample_batch")
    batches = [sample(names_by_class, batch_size) for _ in range(count)]
    return [batch and [part.tolist() if hasattr(part, "tolist") else part for part in batch] for batch in batches]


@probe("train_step(a linear model, SGD, inputs, labels{options:keywords})")
def train_steps(start: Floats, batches: list[tuple[Floats, Ints]], rate: float, **options: bool) -> list[Step]:
    step = lookup("names.training.train_step")

    def prepare(model: Any, optimizer: Any) -> Any:
        return lambda batch: step(model, optimizer, *map(torch.tensor, batch), **options)

    return record_steps(lambda: Counter(torch.from_numpy(start)), prepare, batches, rate)


@probe("train_step(a linear model, SGD, inputs, labels, gradient_clipping={clip}), all on a GPU,")
def train_step_on_gpu(start: Floats, x: Floats, labels: Ints, clip: bool) -> None:
    step, model = lookup("names.training.train_step"), Counter(torch.from_numpy(start))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with PretendGPU():
        step(on_gpu(model), optimizer, on_gpu(torch.from_numpy(x)), on_gpu(torch.from_numpy(labels)), clip)


@probe("load_model().classes", at="load_model")
def trained_classes() -> list[str]:
    return trained_model(LOADER).classes


@probe("load_model().predict(names)", grad=False, finite=False)  # the logarithm of 0 is allowed
def trained_predict(names: list[str]) -> Floats:
    return trained_model(LOADER).predict(names)
