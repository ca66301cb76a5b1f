"""What the translation checks ask the child to run. Those named torch_* are oracles, for a clean child."""

import copy
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...sandbox.submitted import lookup, trained_model
from . import torch_layers as torch_own
from .toys import Toy, next_log_probs

Values = NDArray[Any]
Sizes = dict[str, Any]
READY_MADE = re.compile("scaled_dot_product|multi_head_attention|flex_attention|transformer_encoder_layer")


def _theirs(name: str) -> Any:
    return lookup(f"translation.{name}")


def _tensor(values: Values | None) -> Any:
    return None if values is None else torch.from_numpy(values)


def _with_gradients(function: Callable[..., Any], *inputs: Values) -> list[Any]:
    """The output, then the gradient of a fixed mixture of it with respect to each input."""
    leaves = [torch.tensor(values, requires_grad=True) for values in inputs]
    output = function(*(leaf.clone() for leaf in leaves))
    if isinstance(output, Tensor) and output.requires_grad:
        (output.flatten() * torch.arange(output.numel()).cos()).sum().backward()
    return [output, *(torch.zeros_like(leaf) if leaf.grad is None else leaf.grad for leaf in leaves)]


def special_ids() -> list[Any]:
    return [_theirs(name) for name in ("PAD", "BOS", "EOS")]


def call(name: str, arguments: list[Any]) -> Any:
    """One of the student's plain functions. Arrays go in as tensors."""
    return _theirs(name)(*(_tensor(value) if isinstance(value, np.ndarray) else value for value in arguments))


def attention(inputs: list[Values], mask: Values | None) -> list[Any]:
    masks = [] if mask is None else [_tensor(mask)]
    return _with_gradients(lambda *tensors: _theirs("attention")(*tensors, *masks), *inputs)


def torch_attention(inputs: list[Values], mask: Values | None, scale: float | None = None) -> list[Any]:
    return _with_gradients(lambda q, k, v: F.scaled_dot_product_attention(q, k, v, _tensor(mask), scale=scale), *inputs)


def _multi_head(d_model: int, heads: int) -> Any:
    return torch_own.set_weights(_theirs("MultiHeadAttention")(d_model, heads), *torch_own.PROJECTIONS)


def multi_head(heads: int, inputs: list[Values], mask: Values | None) -> list[Any]:
    module, masks = _multi_head(inputs[0].shape[2], heads), [] if mask is None else [_tensor(mask)]
    return _with_gradients(lambda x, context: module(x, context, *masks), *inputs)


def torch_multi_head(heads: int, inputs: list[Values], mask: Values | None) -> list[Any]:
    module = torch_own.set_weights(torch_own.TorchAttention(inputs[0].shape[2], heads))
    return _with_gradients(lambda x, context: module(x, context, _tensor(mask)), *inputs)


@torch.no_grad()
def cached_multi_head(heads: int, x: Values, pieces: list[Values], rows: list[int]) -> list[Any]:
    """The output after each piece of context. The batch is put in the order `rows` before the last piece."""
    module, outputs = _multi_head(x.shape[2], heads), []
    other = _multi_head(x.shape[2], heads)
    cache: dict[Any, Any] = {}
    for index, piece in enumerate(pieces):
        if index == len(pieces) - 1:  # as Transformer.step does
            cache, x, piece = {key: (k[rows], v[rows]) for key, (k, v) in cache.items()}, x[rows], piece[rows]
        outputs.append(module(_tensor(x), _tensor(piece), None, cache))
        other(_tensor(x), _tensor(x), None, cache)  # a decoder's attentions share one cache
    return outputs


def ready_made_calls(name: str) -> list[str]:
    """Which of torch's own attention functions the student's `name` runs."""
    found = set()

    class Watch(TorchFunctionMode):
        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            found.update(READY_MADE.findall(getattr(func, "__name__", "")))
            return func(*args, **(kwargs or {}))

    x, mask = torch.randn(2, 2, 4), torch.ones(2, 2, 2, dtype=torch.bool)
    function, inputs = (_theirs(name), (x, x, x)) if name == "attention" else (_multi_head(4, 2), (x, x))
    with Watch():
        function(*inputs)
        function(*inputs, mask)
    return sorted(found)


def layer(sizes: Sizes, inputs: list[Values], source_mask: Values, causal: bool, training: bool) -> list[Any]:
    """An encoder layer for inputs [x], or a decoder layer for [x, memory]."""
    decoder = len(inputs) == 2
    module = _theirs("DecoderLayer" if decoder else "EncoderLayer")(*sizes.values())
    names = ["self_attention", "self_norm", "feed_forward", "feed_norm", *["cross_attention", "cross_norm"] * decoder]
    torch_own.with_torch_attention(module, sizes["d_model"], sizes["heads"])
    torch_own.set_weights(module, *names).train(training)
    past = nn.Transformer.generate_square_subsequent_mask(inputs[0].shape[1])[None] == 0
    masks = [_tensor(source_mask), *[past if causal else None] * decoder]
    return _with_gradients(lambda *tensors: module(*tensors, *masks), *inputs)


def torch_layer(sizes: Sizes, inputs: list[Values], source_mask: Values, causal: bool, training: bool) -> list[Any]:
    """The answers of pre-norm and of post-norm."""

    def run(pre_norm: bool, x: Tensor, memory: Tensor | None = None) -> Tensor:
        module = torch_own.torch_layer(memory is not None, pre_norm, sizes).train(training)
        return torch_own.run_torch_layer(module, x, memory, _tensor(source_mask), causal)

    return [_with_gradients(functools.partial(run, pre_norm), *inputs) for pre_norm in (True, False)]


def _transformer(sizes: Sizes, own_attention: bool = True) -> Any:
    model = _theirs("Transformer")(*sizes.values())
    if not own_attention:
        torch_own.with_torch_attention(model, sizes["d_model"], sizes["heads"])
    return torch_own.set_weights(model, "embedding", "encoder", "decoder", "encoder_norm", "decoder_norm")


def embed(sizes: Sizes, tokens: Values, start: int, training: bool) -> list[Any]:
    """The answer, and the rows of the two tables that it is made of."""
    model, ids = _transformer(sizes).train(training), _tensor(tokens)
    embedded = model.embed(ids, start) if start else model.embed(ids)
    return [embedded, model.embedding.weight[ids], model.positions[: start + ids.shape[1]]]


def stack(sizes: Sizes, tokens: Values, memory: Values | None, source_mask: Values) -> list[Any]:
    """The embedded tokens, and what encode makes of them, or decode if there is a memory."""
    model, ids = _transformer(sizes, own_attention=False), _tensor(tokens)
    output = model.encode(ids) if memory is None else model.decode(ids, _tensor(memory), _tensor(source_mask))
    return [model.embed(ids), output]


def torch_stack(sizes: Sizes, embedded: Values, memory: Values | None, source_mask: Values) -> list[Tensor]:
    """The answers of pre-norm and of post-norm with the last norm, and then of both without it."""
    name, count = ("encoder", sizes["layers"]) if memory is None else ("decoder", sizes["decoder_layers"])
    outputs = []
    for pre_norm in (True, False):
        x = _tensor(embedded).float()
        for index in range(count):
            module = torch_own.torch_layer(memory is not None, pre_norm, sizes, f"{name}.{index}.")
            x = torch_own.run_torch_layer(module, x, _tensor(memory), _tensor(source_mask), causal=True)
        outputs.append(x)
    gain, bias = (torch_own.weight(f"{name}_norm.{part}", x.shape[2:]) for part in ("weight", "bias"))
    return [F.layer_norm(x, gain.shape, gain, bias) for x in outputs] + outputs


@torch.no_grad()
def forward(sizes: Sizes, source: Values, target: Values) -> Any:
    return _transformer(sizes)(_tensor(source), _tensor(target))


@torch.no_grad()
def step_by_step(sizes: Sizes, source: Values, target: Values) -> Any:
    """Log-probabilities (B, T, V) from start and step, for a target that begins with BOS."""
    model = _transformer(sizes)
    steps = [model.start(_tensor(source))]
    for tokens in target.T[1:].tolist():
        steps.append(model.step(steps[-1][1], list(range(len(source))), tokens))
    return torch.stack([log_probs for log_probs, _ in steps], 1)


def without_gradient(sizes: Sizes, source: Values, target: Values) -> list[str]:
    """The parameters that training would leave alone. The embedding counts only as the encoder's input."""
    model = _transformer(sizes)
    decoded = model.decode(_tensor(target), model.encode(_tensor(source)), _theirs("padding_mask")(_tensor(source)))
    decoded.sin().sum().backward()
    gradients = {name: parameter.grad for name, parameter in model.named_parameters() if name.endswith("weight")}
    if gradients["embedding.weight"] is not None:
        gradients["embedding.weight"] = gradients["embedding.weight"][source[0, 0]]
    return [name for name, gradient in gradients.items() if gradient is None or not gradient.any()]


class _Logits(nn.Module):
    """A model whose logits are its parameters times `gain`. It notes what it was given."""

    def __init__(self, logits: Values, gain: float) -> None:
        super().__init__()
        self.table, self.gain = nn.Parameter(_tensor(logits) / gain), gain
        self.given: list[Tensor] = []

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        self.given = [source, target]
        return self.table * self.gain

    def encode(self, source: Tensor) -> Tensor:
        return source

    def decode(self, target: Tensor, memory: Tensor, source_mask: Tensor) -> Tensor:
        return self(memory, target)

    def logits(self, decoded: Tensor) -> Tensor:
        return decoded


def train_steps(logits: Values, batch: list[Values], smoothing: list[float], count: int) -> list[Any]:
    """For each step of plain descent on the logits at a rate of 1: its result, the new logits, the model's inputs."""
    model = _Logits(logits, gain=0.1)  # the gradient stays so small that clipping it changes nothing
    optimizer, steps = torch.optim.SGD(model.parameters(), lr=100), []
    for _ in range(count):
        loss = _theirs("train_step")(model, optimizer, _theirs("Batch")(*map(_tensor, batch)), *smoothing)
        steps.append([loss, model.table.detach() * model.gain, model.given])
    return steps


def clean_pairs(pairs: list[list[str]], options: dict[str, float]) -> Any:
    result = _theirs("clean_pairs")((tuple(pair) for pair in pairs), **options)
    if isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping):
        return [result[0], dict(result[1])]
    return result


def without_overlap(pairs: list[list[str]], validation: list[list[str]]) -> Any:
    return _theirs("without_overlap")([*map(tuple, pairs)], [*map(tuple, validation)])


def make_batch(examples: list[list[list[int]]]) -> list[Any]:
    """The three tensors, their types, and whether the examples are as they were."""
    given = [tuple(example) for example in copy.deepcopy(examples)]
    batch = _theirs("make_batch")(given)
    tensors = [batch.source, batch.target_in, batch.target_out]
    return [tensors, [str(getattr(ids, "dtype", "")) for ids in tensors], [*map(list, given)] == examples]


class _ToyModel(nn.Module):
    """A toy behind Transformer's start and step."""

    def __init__(self, toy: Toy) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.zeros(1))  # for code that asks where the model is
        self.deepest = 0
        self.row = functools.cache(functools.partial(next_log_probs, toy))

    def start(self, source: Tensor) -> tuple[Tensor, Any]:
        return self._answer([(tuple(row), ()) for row in source.tolist()])

    def step(self, state: Any, parents: list[int], tokens: list[int]) -> tuple[Tensor, Any]:
        chosen = zip((state[int(parent)] for parent in parents), tokens, strict=True)
        return self._answer([(source, (*prefix, int(token))) for (source, prefix), token in chosen])

    def _answer(self, state: list[Any]) -> tuple[Tensor, Any]:
        if not state:
            raise ValueError("step needs at least one hypothesis")
        self.deepest = max(self.deepest, len(state[0][1]))
        return torch.tensor(np.stack([self.row(*hypothesis) for hypothesis in state]), dtype=torch.float32), state


@torch.no_grad()
def search(name: str, toy: Toy, source: Values, max_length: int, options: dict[str, float]) -> list[Any]:
    """The translations, and the longest prefix that the model was asked about."""
    model = _ToyModel(toy)
    found = _theirs(name)(model, _tensor(source), max_length, **options)
    if isinstance(found, list | tuple | Tensor):
        found = [row.tolist() if isinstance(row, Tensor) else row for row in found]
    return [found, model.deepest]


@torch.no_grad()
def translate(sentences: list[str]) -> Any:
    return trained_model("translation.load_model").translate(sentences)
