"""What the acceptability checks ask the child to run."""

import functools
from collections import namedtuple
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from ...sandbox.submitted import PACKAGE, Unusable, lookup, trained_model
from .imports import forbidden_imports

Tokens = NDArray[np.int64]
Floats = NDArray[np.float32]
Sizes = dict[str, int]  # RNNEncoder's keyword arguments

WORDS = 30  # in the vocabulary of a fresh encoder
Example = namedtuple("Example", ["sentence", "label"])


def imports() -> Any:
    """Asked first, while no code of the submission has run. Parsing is left to the child because it can crash."""
    return forbidden_imports(Path(PACKAGE))


def build_vocabulary(sentences: list[str], options: dict[str, int]) -> Any:
    return lookup("acceptability.data.build_vocabulary")(sentences, **options)


def encode(sentences: list[str], vocabulary: dict[str, int]) -> Any:
    tokens = lookup("acceptability.data.encode")(sentences, vocabulary)
    return {"tokens": tokens, "kind": _kind(tokens), "words": len(vocabulary)}


def two_passes(examples: list[tuple[str, int]], vocabulary: dict[str, int], options: dict[str, Any]) -> Any:
    loader = _loader(examples, vocabulary, options)
    return [list(loader), list(loader)]


def batch_kinds(examples: list[tuple[str, int]], vocabulary: dict[str, int], options: dict[str, Any]) -> Any:
    return [_kind(part) for part in next(iter(_loader(examples, vocabulary, options)))]


def _loader(examples: list[tuple[str, int]], vocabulary: dict[str, int], options: dict[str, Any]) -> Any:
    loader = lookup("acceptability.data.make_loader")([Example(*pair) for pair in examples], vocabulary, **options)
    if not isinstance(loader, DataLoader):
        raise Unusable(f"make_loader returned a {type(loader).__name__}, not a torch.utils.data.DataLoader")
    return loader


def _kind(value: Any) -> str:
    return f"{value.dtype} on {value.device.type}" if isinstance(value, Tensor) else type(value).__name__


def _new_encoder(sizes: Sizes, words: int = WORDS) -> Any:
    vocabulary = {word: number for number, word in enumerate(["<pad>", "<unk>", *(f"w{i}" for i in range(2, words))])}
    return lookup("acceptability.model.RNNEncoder")(vocabulary, **sizes)


def _only(model: nn.Module, kind: type[nn.Module]) -> Any:
    found = [module for module in model.modules() if isinstance(module, kind)]
    if len(found) != 1:
        held = ", ".join(type(module).__name__ for module in model.children()) or "no layers"
        raise Unusable(f"RNNEncoder must hold one nn.{kind.__name__}, and has {len(found)} (it holds {held})")
    return found[0]


def embedding_shape(sizes: Sizes, words: int) -> Any:
    return list(_only(_new_encoder(sizes, words), nn.Embedding).weight.shape)


def rnn_settings(sizes: Sizes) -> Any:
    rnn = _only(_new_encoder(sizes), nn.RNN)
    settings = {name: getattr(rnn, name) for name in ("input_size", "hidden_size", "num_layers", "nonlinearity")}
    return settings | {"batch_first": bool(rnn.batch_first), "bidirectional": bool(rnn.bidirectional)}


@functools.cache
def _shaken(**sizes: int) -> Any:
    """A fresh encoder with weights of our drawing: no unit is dead, no layer is zero, and words are remembered."""
    model = _new_encoder(sizes).eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if nn.parameter.is_lazy(parameter):
                continue
            if parameter.ndim > 1:
                parameter.normal_(std=0.5 * parameter.shape[-1] ** -0.5)
            else:
                parameter.uniform_(0.1, 0.3)
            if "weight_hh" in name:
                parameter.mul_(0.5).add_(0.4 * torch.eye(*parameter.shape))
        for module in model.modules():
            if isinstance(module, nn.Embedding):
                module.weight.normal_()
    return model


@torch.no_grad()
def forward(sizes: Sizes, batches: list[Tokens]) -> Any:
    return [_shaken(**sizes)(torch.from_numpy(tokens)) for tokens in batches]


def init_hidden(sizes: Sizes, batch_size: int) -> Any:
    return _shaken(**sizes).init_hidden(batch_size)


@torch.no_grad()
def trace(sizes: Sizes, tokens: Tokens, hidden: Floats | None) -> Any:
    """The state in which one call leaves the nn.RNN, and the weights that led to it."""
    model, states = _shaken(**sizes), [None]
    embedding, rnn = _only(model, nn.Embedding), _only(model, nn.RNN)
    with rnn.register_forward_hook(lambda _, __, output: states.append(output[1].flatten().clone())):
        model(torch.from_numpy(tokens), *([] if hidden is None else [torch.from_numpy(hidden)]))
    return {"state": states[-1], "embedding": embedding.weight, "rnn": dict(rnn.named_parameters())}


@torch.no_grad()
def with_score(sizes: Sizes, tokens: Tokens, score: float) -> Any:
    """The output when the last nn.Linear to run is made to give `score`. None if it hasn't one output."""
    model, called = _shaken(**sizes), []
    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, nn.Linear):
                hooks.enter_context(module.register_forward_hook(lambda layer, *_: called.append(layer)))
        model(torch.from_numpy(tokens))
    if not called or called[-1].out_features != 1:
        return None
    with called[-1].register_forward_hook(lambda _, __, output: torch.full_like(output, score)):
        return model(torch.from_numpy(tokens))


def gradients(sizes: Sizes, tokens: Tokens) -> Any:
    """In training mode, whether a gradient reaches each parameter of the embedding and the RNN, and any other."""
    model = _shaken.__wrapped__(**sizes).train()
    output = model(torch.from_numpy(tokens))
    if output.requires_grad:
        output.sum().backward()
    reached = {parameter for parameter in model.parameters() if parameter.grad is not None and parameter.grad.any()}
    named = {"the embedding": _only(model, nn.Embedding).weight}
    named |= {f"the RNN's {name}": parameter for name, parameter in _only(model, nn.RNN).named_parameters()}
    others = bool(reached.difference(named.values()))
    return {name: parameter in reached for name, parameter in named.items()} | {"the output layer": others}


class _Table(nn.Module):
    """Stands in for an encoder: a sentence's probability is a parameter, chosen by its first token."""

    def __init__(self, values: Floats, as_logits: bool) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.tensor(values))
        self.as_logits, self.tracked = as_logits, False

    def init_hidden(self, batch_size: int) -> Tensor:
        return torch.zeros(1, batch_size, 1)

    def forward(self, tokens: Tensor, hidden: Tensor | None = None) -> Tensor:
        chosen = self.values[tokens[:, 0] - 2]
        self.tracked |= chosen.requires_grad
        return chosen.sigmoid() if self.as_logits else chosen


def _sentences(rows: Tensor) -> Tensor:
    return torch.stack([rows + 2, rows + 2, torch.zeros_like(rows)], 1)


def measure(function: str, probabilities: Floats, labels: Floats, batch_size: int) -> Any:
    model = _Table(probabilities, as_logits=False).eval()
    loader = DataLoader(TensorDataset(_sentences(torch.arange(len(labels))), torch.from_numpy(labels)), batch_size)
    value = lookup(f"acceptability.training.{function}")(model, loader)
    can_learn = torch.is_grad_enabled() and model.values.requires_grad
    return {"value": value, "tracked": model.tracked, "can_learn": can_learn, "weights": model.values}


def train_steps(logits: Floats, batches: list[tuple[Tokens, Floats]], rate: float, momentum: float) -> Any:
    """After each step of SGD on (rows, labels): what train_step returned, and the logits."""
    model, train_step = _Table(logits, as_logits=True), lookup("acceptability.training.train_step")
    optimizer = torch.optim.SGD(model.parameters(), rate, momentum)
    steps = []
    for rows, labels in batches:
        loss = train_step(model, optimizer, _sentences(torch.from_numpy(rows)), torch.from_numpy(labels))
        steps.append([loss, model.values.detach().clone()])
    return steps


@torch.no_grad()
def trained_predict(sentences: list[str]) -> Any:
    return trained_model("acceptability.load_model").predict(sentences)
