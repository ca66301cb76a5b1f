"""What the dictionary checks ask the child to run."""

from __future__ import annotations

import inspect
import tracemalloc
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from ...probing import IN_CHILD, Floats, Ints, plain, probe
from ...probing.shared import Layers, Step

if IN_CHILD:
    from unittest.mock import patch

    import torch
    from torch import Tensor, nn

    from ...probing.devices import PretendGPU, on_gpu
    from ...probing.models import layers, shaken
    from ...probing.steps import record_steps
    from ...sandbox.submitted import lookup, trained_model
    from . import stand_ins


class Weights(NamedTuple):
    """An encoder's layers, whatever they are called."""

    linear: list[tuple[Floats, Floats]]
    lstm: list[tuple[Floats, Floats, Floats]]
    other: list[str]  # the types of other recurrent layers


def _encoder(name: str, sizes: tuple[int, ...]) -> Any:
    """The same one each time, and with the same random numbers after it."""

    def run(encoder: Any) -> None:
        encoder(torch.ones(2, 3, sizes[0]), torch.tensor([3, 3]))

    kind = lookup(f"dictionary.encoders.{name}")
    torch.default_generator.manual_seed(0)
    return shaken(kind(*sizes), run, spread=1.5)


@probe("{name!s}{sizes}", at="__init__", grad=False)
def encoder_weights(name: str, sizes: tuple[int, ...]) -> Weights:
    found = Weights([], [], [])
    for layer in _encoder(name, sizes).modules():
        both_ways = "bidirectional " if getattr(layer, "bidirectional", False) else ""
        if isinstance(layer, nn.Linear):
            found.linear.append(plain((layer.weight, 0 * layer.weight[:, 0] if layer.bias is None else layer.bias)))
        elif isinstance(layer, nn.LSTM | nn.LSTMCell) and not (both_ways or vars(layer).get("proj_size")):
            for from_input, from_state, *biases in getattr(layer, "all_weights", None) or [layer.parameters()]:
                found.lstm.append(plain((from_input, from_state, sum(biases, torch.zeros(len(from_input))))))
        elif isinstance(layer, nn.RNNBase | nn.RNNCellBase):
            found.other.append(both_ways + type(layer).__name__)
    return found


@probe("{name!s}{sizes}({words}, lengths={lengths})", at="forward", grad=False)
def encode(name: str, sizes: tuple[int, ...], words: Floats, lengths: Ints, calls: int = 1) -> Floats:
    encoder = _encoder(name, sizes)
    return [encoder(torch.tensor(words), torch.tensor(lengths)) for _ in range(calls)][-1]


@probe("on a GPU, {name!s}{sizes}({words}, lengths={lengths})", at="forward")
def encode_on_gpu(name: str, sizes: tuple[int, ...], words: Floats, lengths: Ints) -> None:
    encoder = _encoder(name, sizes)
    with PretendGPU():
        on_gpu(encoder)(on_gpu(torch.tensor(words)), on_gpu(torch.tensor(lengths)))


@probe("backward through {name!s}{sizes}", at="forward")
def encoder_gradients(name: str, sizes: tuple[int, ...], words: Floats, lengths: Ints) -> tuple[Layers, bool]:
    """Also whether the words get any."""
    inputs = torch.tensor(words, requires_grad=True)
    found = layers(_encoder(name, sizes).train(), lambda encoder: encoder(inputs.clone(), torch.tensor(lengths)))
    return found, inputs.grad is not None and bool(inputs.grad.any())


class Build(NamedTuple):
    """The arguments of a DefinitionModel."""

    vectors: Floats
    heads: int
    encoder_type: str
    input_words: list[str] | None
    embedding_size: int
    hidden_size: int

    def __repr__(self) -> str:
        inputs = self.input_words and f"<{len(self.input_words)} words>"
        table = f"<{len(self.vectors)} vectors, {self.heads} heads>"
        return f"DefinitionModel({table}, {self.encoder_type!r}, {inputs}, {self.embedding_size}, {self.hidden_size})"


class Held(NamedTuple):
    """A tensor of a model."""

    name: str
    value: Floats
    trained: bool
    saved: bool
    moves: bool  # with Module.to


def _model(build: Build) -> Any:
    words = [f"word{row}" for row in range(len(build.vectors))]
    vectors, counts = torch.tensor(build.vectors), torch.ones(len(words))
    table = lookup("dictionary.vectors.WordVectors")(words, vectors, counts, build.heads)
    return lookup("dictionary.model.DefinitionModel")(table, *build[2:]).eval()


def _matrices(model: nn.Module) -> list[tuple[str, Tensor]]:
    loose = [item for module in model.modules() for item in vars(module).items() if isinstance(item[1], Tensor)]
    tensors = (*model.named_parameters(), *model.named_buffers(), *loose)
    return [(name, x) for name, x in tensors if not nn.parameter.is_lazy(x) and x.ndim == 2]


@probe("{build!s}", at="__init__")
def model_parts(build: Build) -> tuple[tuple[str, list[int]] | None, Floats, list[Held]]:
    """The type and the sizes of its encoder, its head_vectors, and all its matrices."""
    with stand_ins.plain_encoders() as seen:
        model = _model(build)
    known, saved = [*model.parameters(), *model.buffers()], model.state_dict(keep_vars=True).values()
    held = [
        Held(name, plain(x), x.requires_grad, any(x is each for each in saved), any(x is each for each in known))
        for name, x in _matrices(model)
    ]
    return seen.get("made"), model.head_vectors, held


class Passed(NamedTuple):
    """One call of a model."""

    words: Floats | None  # what its encoder got
    lengths: Ints | None
    encoded: Floats | None
    output: Floats
    tables: list[tuple[Floats, Floats]]  # each matrix, with its gradient


@probe("{build!s}({tokens}, lengths={lengths})", at="forward")
def model_call(build: Build, tokens: Ints, lengths: Ints, gpu: bool = False) -> Passed:
    with stand_ins.plain_encoders() as seen:
        model = _model(build)
        with PretendGPU() if gpu else nullcontext():
            output = on_gpu(model)(on_gpu(torch.tensor(tokens)), on_gpu(torch.tensor(lengths)))
    if getattr(output, "requires_grad", False):
        output.sum().backward()
    tables = [(x, 0 * x if x.grad is None else x.grad.to_dense()) for _, x in _matrices(model)]
    return Passed(seen.get("words"), seen.get("lengths"), seen.get("output"), output, plain(tables))


@probe("cosine_loss({predicted}, {targets})", finite=False)
def loss(predicted: Floats, targets: Floats, gpu: bool = False) -> Floats:
    function = lookup("dictionary.training.cosine_loss")
    with PretendGPU() if gpu else nullcontext():
        value = function(on_gpu(torch.tensor(predicted)), on_gpu(torch.tensor(targets)))
    return plain(torch.tensor(value) if isinstance(value, float | np.floating) else value)


@probe("the gradient of cosine_loss({predicted}, {targets})", finite=False)
def loss_gradient(predicted: Floats, targets: Floats) -> Floats | None:
    inputs = torch.tensor(predicted, requires_grad=True)
    value = lookup("dictionary.training.cosine_loss")(inputs.clone(), torch.tensor(targets))
    if getattr(value, "requires_grad", False):
        value.sum().backward()
    return plain(inputs.grad)


@probe("train_step(model, optimizer, tokens, lengths, heads)")
def train_steps(inputs: Floats, head_vectors: Floats, batches: list[list[Ints]], own_loss: bool) -> list[Step]:
    """Without `own_loss`, a squared error stands in for the student's cosine_loss."""
    step = lookup("dictionary.training.train_step")

    def prepare(model: Any, optimizer: Any) -> Any:
        return lambda batch: step(model, optimizer, *map(torch.tensor, batch))

    other = {} if own_loss else {"cosine_loss": lambda predicted, targets: (predicted - targets).square().mean() / 100}
    with patch.dict(getattr(inspect.unwrap(step), "__globals__", {}), other):
        return record_steps(lambda: stand_ins.LastWord(inputs, head_vectors), prepare, batches, 2.0)


@probe("on a GPU, train_step(model, optimizer, tokens, lengths, heads)")
def step_on_gpu(inputs: Floats, head_vectors: Floats, batch: list[Ints]) -> None:
    model, step = stand_ins.LastWord(inputs, head_vectors), lookup("dictionary.training.train_step")
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with PretendGPU():
        step(on_gpu(model), optimizer, *on_gpu([torch.tensor(each) for each in batch]))


class Case(NamedTuple):
    """A vocabulary, and examples with the vectors that the model gives for them."""

    vectors: Floats  # (V, width)
    queries: Floats  # (n, width)
    heads: Ints  # (n,): -1 is a word outside the vocabulary

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Descriptions hold words of the vocabulary, and equal queries share one."""
        texts: dict[bytes, str] = {}
        for i, query in enumerate(self.queries):
            texts.setdefault(query.tobytes(), f"like word{i % len(self.vectors)} number {i}")
        heads = (f"word{head}" if head >= 0 else "absent" for head in self.heads)
        return [(head, texts[query.tobytes()]) for head, query in zip(heads, self.queries, strict=True)]

    def __repr__(self) -> str:
        return f"<{len(self.vectors)} words>, <{len(self.heads)} examples>"


def _evaluator(case: Case) -> tuple[Any, Any, list[Any]]:
    model = stand_ins.Told(case.vectors, [text for _, text in case.pairs], case.queries)
    examples = [lookup("dictionary.examples.Example")(*pair) for pair in case.pairs]
    return lookup("dictionary.evaluation.evaluate_model"), model, examples


def _field(name: str, case: Case, options: dict[str, int]) -> Any:
    """A field of the result. A plain tuple or a dict will do here: `result_type` tells of that."""
    evaluate_model, *arguments = _evaluator(case)
    result, fields = evaluate_model(*arguments, **options), ("median_rank", "ranks", "best", "worst")
    if type(result) in (tuple, list):
        result = dict(zip(fields, result, strict=False))
    value = result.get(name) if isinstance(result, dict) else getattr(result, name, result)
    return value.tolist() if isinstance(value, Tensor | np.ndarray) else value


@probe("evaluate_model({case!s}{options:keywords}).ranks")
def ranks(case: Case, **options: int) -> list[float]:
    return _field("ranks", case, options)


@probe("evaluate_model({case!s}{options:keywords}).median_rank")
def median_rank(case: Case, **options: int) -> float:
    return _field("median_rank", case, options)


@probe("evaluate_model({case!s}{options:keywords}).{field!s}")
def extremes(field: str, case: Case, **options: int) -> list[tuple[tuple[str, str], float]]:
    return _field(field, case, options)


@probe("evaluate_model({case!s}{options:keywords})")
def result_type(case: Case, gpu: bool, **options: int) -> str:
    evaluate_model, model, examples = _evaluator(case)
    with PretendGPU() if gpu else nullcontext():
        return type(evaluate_model(on_gpu(model), examples, **options)).__name__


class Footprint(NamedTuple):
    batch: int  # the most that it encodes at once
    size: int  # in bytes: its largest tensor, or all its numpy memory
    broadcast: int
    calls: int  # of torch
    unchanged: bool


@probe("evaluate_model({case!s}{options:keywords})")
def footprint(case: Case, **options: int) -> Footprint:
    evaluate_model, model, examples = _evaluator(case)
    evaluate_model(_evaluator(case)[1], examples[: options["batch_size"]], **options)  # its imports are not counted
    words = list(model.head_words)
    tracemalloc.start()
    try:
        with stand_ins.Work() as work:
            evaluate_model(model, examples, **options)
        size = max(work.largest, tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
    same = model.head_words == words and np.array_equal(model.head_vectors, case.vectors)
    return Footprint(model.largest_batch, size, work.broadcast, work.calls, same)


LOADER = "dictionary.model.load_model"


@probe("load_model().encode(descriptions)", grad=False)
def trained_encode(descriptions: list[str]) -> Floats:
    return trained_model(LOADER).encode(descriptions)
