"""What the acceptability checks ask the child to run."""

from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from seqlab.data.acceptability import Example

from ...probing import IN_CHILD, Floats, Ints, plain, probe
from ...probing.shared import Layers, Step
from .imports import forbidden_imports

if IN_CHILD:
    import torch
    from torch import nn
    from torch.utils.data import DataLoader, TensorDataset

    from ...probing.devices import GPU, PretendGPU, on_gpu
    from ...probing.models import layers
    from ...probing.steps import record_steps
    from ...sandbox.submitted import PACKAGE, lookup, trained_model
    from .stand_ins import Table, encoder, only, watching

WORDS, MANY_WORDS = 30, 17_000  # in the vocabulary of a fresh encoder: the second is the real size
LOADER = "acceptability.load_model"
FORWARD = "RNNEncoder(vocabulary{sizes:keywords}).forward({tokens})"

Sizes = dict[str, int]  # RNNEncoder's keyword arguments


class Seen(NamedTuple):
    """A tensor, or what stands in for one."""

    values: Floats
    kind: str  # such as "torch.int64 on cpu", or "list"


class Trace(NamedTuple):
    """One call of forward. What the layers got and gave is empty if they did not run."""

    output: Floats
    embedded: Floats  # the first sentence's rows of the embedding
    read: Floats  # what the RNN took for the first sentence
    start: Floats  # the state that it was given
    final: Floats  # the one that it left
    features: Floats  # what the first nn.Linear got
    scores: Floats  # what the last one gave


class Measured(NamedTuple):
    value: float
    tracked: list[bool]  # for each call of the model, whether it recorded gradients
    can_learn: bool
    weights: Floats


def _seen(value: Any) -> Seen:
    if isinstance(value, torch.Tensor):
        return Seen(plain(value.cpu()), f"{value.dtype} on {value.device.type}")
    with suppress(TypeError, ValueError, RuntimeError):
        return Seen(plain(torch.as_tensor(value)), type(value).__name__)
    return Seen(value, "")  # which the judge refuses


def _first(value: Any) -> Any:
    """Of an output that comes with a state, or of an LSTM's two states."""
    return value[0] if isinstance(value, tuple) else value


def _inputs(tokens: Ints, hidden: Floats | None) -> list[Any]:
    return [torch.from_numpy(tokens), *([] if hidden is None else [torch.from_numpy(hidden).float()])]


@probe("reading the imports")
def imports() -> list[tuple[str, int, str]]:
    """Asked first, while no code of the submission has run. Parsing is left to the child because it can crash."""
    return forbidden_imports(Path(PACKAGE))


@probe("build_vocabulary({sentences}{options:keywords})")
def build_vocabulary(sentences: list[str], lazily: bool = False, **options: int) -> dict[str, int]:
    return lookup("acceptability.data.build_vocabulary")(iter(sentences) if lazily else sentences, **options)


@probe("encode({sentences}, vocabulary)")
def encode(sentences: list[str], vocabulary: dict[str, int]) -> tuple[Seen, int]:
    """The tokens, and the vocabulary's size afterwards."""
    return _seen(lookup("acceptability.data.encode")(sentences, vocabulary)), len(vocabulary)


@probe("make_loader({examples}, vocabulary{options:keywords})")
def two_passes(
    examples: list[tuple[str, int]], vocabulary: dict[str, int], **options: Any
) -> tuple[list[list[tuple[Seen, Seen]]], bool]:
    """The batches of each pass, and whether they came from a DataLoader."""
    make_loader = lookup("acceptability.data.make_loader")
    with PretendGPU() if options.get("device") == GPU.type else nullcontext():
        loader = make_loader([Example(*pair) for pair in examples], vocabulary, **options)
        return [[plain([*map(_seen, batch)]) for batch in loader] for _ in range(2)], isinstance(loader, DataLoader)


@probe("make_loader({count} examples, vocabulary, batch_size=500)")
def batch_count(count: int, vocabulary: dict[str, int]) -> int:
    loader = lookup("acceptability.data.make_loader")([Example("bab", 1)] * count, vocabulary, batch_size=500)
    with suppress(TypeError):  # going through it takes a second, so only one that has no length is gone through
        return len(loader)
    return sum(1 for _ in loader)


@probe("RNNEncoder(a vocabulary of {words} words{sizes:keywords})", at="__init__")
def embedding_shape(sizes: Sizes, words: int) -> tuple[int, int]:
    return tuple(only(encoder.__wrapped__(words, **sizes), nn.Embedding).weight.shape)


@probe("RNNEncoder(vocabulary{sizes:keywords})", at="__init__")
def rnn_settings(sizes: Sizes) -> dict[str, int | bool | str]:
    rnn = only(encoder.__wrapped__(WORDS, **sizes), nn.RNNBase)
    names = ("mode", "input_size", "hidden_size", "num_layers", "batch_first", "bidirectional")
    return {name: getattr(rnn, name) for name in names}


@probe(FORWARD, grad=False)
def forward(
    sizes: Sizes, tokens: Ints, flip: bool = False, hidden: Floats | None = None, gpu: bool = False, whole: bool = False
) -> Floats:
    model = (encoder.__wrapped__ if gpu else encoder)(WORDS, flip, **sizes)
    with PretendGPU() if gpu else nullcontext():
        output = on_gpu(model)(*on_gpu(_inputs(tokens, hidden)))
    return output if whole else _first(output)


@probe(FORWARD, grad=False)
def trace(sizes: Sizes, tokens: Ints, flip: bool, hidden: Floats | None = None, score: float | None = None) -> Trace:
    model = encoder(WORDS if tokens.max() < WORDS else MANY_WORDS, flip, **sizes)
    with watching(model, score) as seen:
        output = model(*_inputs(tokens, hidden))
    tables = [layer.weight[tokens[0]] for layer in model.modules() if isinstance(layer, nn.Embedding)]
    read = [torch.cat(seen["read"])] if seen["read"] else []
    found = [[output], tables, read, seen["start"], seen["final"], seen["features"], seen["scores"][-1:]]
    return Trace(*(_first(each[0]) if each and each[0] is not None else plain(torch.zeros(0)) for each in found))


@probe(FORWARD + " and backward()")
def trained_layers(sizes: Sizes, tokens: Ints, flip: bool, from_score: bool) -> Layers:
    def run(model: Any) -> Any:
        with watching(model) as seen:
            output = model(torch.from_numpy(tokens))
        return seen["scores"][-1] if from_score else _first(output)

    found = layers(model := encoder.__wrapped__(WORDS, flip, **sizes).train(), run)
    frozen = [name for name, weight in model.named_parameters() if not weight.requires_grad]
    return found._replace(unreached=[name for name in found.unreached if "_reverse" not in name] + frozen)


@probe("{function!s}(model, loader), on labels of shape {labels.shape} in batches of {batch_size},", at="{function}")
def measure(
    function: str, probabilities: Floats, labels: Floats, batch_size: int, column: bool = False, gpu: bool = False
) -> Measured:
    model, measure = Table(probabilities, column).eval(), lookup(f"acceptability.training.{function}")
    examples = Table.examples(labels)
    with PretendGPU() if gpu else nullcontext():
        value = measure(on_gpu(model), DataLoader(TensorDataset(*on_gpu(examples)), batch_size))
    return Measured(value, model.tracked, torch.is_grad_enabled() and model.values.requires_grad, plain(model.values))


@probe("train_step(model, optimizer, tokens, labels)", finite=False)
def train_steps(logits: Floats, labels: list[Floats], column: bool) -> list[Step]:
    step, build = lookup("acceptability.training.train_step"), partial(Table, logits, column, as_logits=True)
    return record_steps(build, lambda *given: lambda batch: step(*given, *batch), map(Table.examples, labels), rate=4)


@probe("train_step(model, optimizer, tokens, labels), on a GPU with the labels {labels},")
def step_on_gpu(labels: list[int]) -> None:
    step, model = lookup("acceptability.training.train_step"), Table([0.5] * len(labels), column=False)
    with PretendGPU():
        step(on_gpu(model), torch.optim.SGD(model.parameters(), 0.1), *on_gpu(Table.examples(labels)))


@probe("load_model().predict(sentences)", grad=False, finite=False)
def predict(sentences: list[str]) -> Floats:
    return trained_model(LOADER).predict(sentences)
