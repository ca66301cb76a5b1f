"""What the names checks ask the child to run."""

import functools
import json
import re
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...sandbox.submitted import lookup, trained_model

Floats = NDArray[np.float32]
Options = dict[str, Any]  # NameClassifier's arguments
KINDS = {
    "nn.RNN": nn.RNN | nn.RNNCell,
    "nn.GRU": nn.GRU | nn.GRUCell,
    "nn.LSTM": nn.LSTM | nn.LSTMCell,
    "nn.Conv1d": nn.Conv1d,
}


def unicode_to_ascii(name: str) -> Any:
    return lookup("names.encoding.unicode_to_ascii")(name)


def str_to_tensor(names: list[str], options: Options) -> tuple[Any, str]:
    """The result, and the name of its type."""
    x = lookup("names.encoding.str_to_tensor")(names, **options)
    return x, str(x.dtype) if isinstance(x, Tensor) else type(x).__name__


@functools.cache
def _built(options: str, spread: float) -> Any:
    model = lookup("names.model.NameClassifier")(**json.loads(options))
    with torch.no_grad():  # shaken, so that no layer that starts at zero can hide a fault
        for weight in model.parameters():
            if not nn.parameter.is_lazy(weight):
                weight += spread * torch.randn_like(weight) * (weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.1)
    model.eval()
    return model


def _fresh(options: Options, spread: float = 0.5) -> Any:
    """An untrained model in eval mode: the same one for the same options."""
    return _built(json.dumps(options, sort_keys=True), spread)


def _run(model: Any, x: Floats) -> Any:
    missing = max(0, (getattr(model, "input_length", None) or 0) - len(x))
    return model(torch.from_numpy(np.pad(x, [(0, missing), (0, 0), (0, 0)])))


@torch.no_grad()
def forward(options: Options, x: Floats, spread: float) -> Any:
    return _run(_fresh(options, spread), x)


def layers(options: Options, x: Floats) -> list[tuple[str, int, int]]:
    """The kind, size and filter width (0 for none) of each layer that training would change."""
    model = _fresh(options)
    scores = _run(model, x)
    model.zero_grad()
    if scores.requires_grad:
        (scores * torch.randn_like(scores)).sum().backward()
    found: list[Any] = []
    for module in model.modules():
        for kind in (kind for kind, types in KINDS.items() if isinstance(module, types)):
            live = [name for name, weight in module.named_parameters() if weight.grad is not None and weight.grad.any()]
            depths = {tuple(re.findall(r"_l(\d+)", name)) for name in live}  # weight_hh_l1 is in layer 1
            shape = (module.out_channels, module.kernel_size[0]) if kind == "nn.Conv1d" else (module.hidden_size, 0)
            found += [(kind, *shape)] * len(depths)
    return found


def input_length(options: Options) -> Any:
    return _fresh(options).input_length


@torch.no_grad()
def predict(options: Options, names: list[str]) -> Any:
    return _fresh(options).predict(names)


def sample_batches(names_by_class: list[list[str]], batch_size: int, count: int) -> list[Any]:
    sample = lookup("names.training.sample_batch")
    batches = [sample(names_by_class, batch_size) for _ in range(count)]
    return [[_listed(part) for part in batch] if isinstance(batch, tuple | list) else batch for batch in batches]


def _listed(value: Any) -> Any:
    return value.tolist() if isinstance(value, Tensor | np.ndarray) else value


class Counter(nn.Linear):
    """Scores classes by how often each character occurs."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.sum(0))


def train_steps(start: Floats, sgd: Options, batches: list[tuple[Floats, Any]], options: Options) -> dict[str, Any]:
    """Train a Counter whose weight, with its bias as a last column, is `start`."""
    model = Counter(start.shape[1] - 1, len(start))
    model.load_state_dict({"weight": torch.from_numpy(start[:, :-1]), "bias": torch.from_numpy(start[:, -1])})
    optimizer, step = torch.optim.SGD(model.parameters(), **sgd), lookup("names.training.train_step")
    returned = [step(model, optimizer, torch.from_numpy(x), torch.from_numpy(y), **options) for x, y in batches]
    return {"returned": returned[-1], "end": torch.cat([model.weight, model.bias[:, None]], 1)}


class Table(nn.Module):
    """A model with given log-probabilities, for names that differ in length."""

    input_length = None

    def __init__(self, classes: list[str], log_probs: Floats) -> None:
        super().__init__()
        self.classes, self.log_probs = classes, nn.Parameter(torch.from_numpy(log_probs))

    def forward(self, x: Tensor) -> Tensor:
        return self.log_probs[x.sum((0, 2)).long() - 2] + 1.5

    def predict(self, names: list[str]) -> Tensor:
        if isinstance(names, str):
            raise TypeError("predict takes a list of names, not one string")
        return self.log_probs[[len(name) - 1 for name in names]]


@torch.no_grad()
def top_predictions(classes: list[str], log_probs: Floats, names: list[str], options: Options) -> Any:
    return lookup("names.inference.top_predictions")(Table(classes, log_probs).eval(), names, **options)


def _trained() -> Any:
    return trained_model("names.load_model")


def trained_classes() -> Any:
    return _trained().classes


@torch.no_grad()
def trained_predict(names: list[str]) -> Any:
    return _trained().predict(names)


@torch.no_grad()
def erase_weights() -> None:
    for weight in _trained().parameters() if isinstance(_trained(), nn.Module) else ():
        weight.zero_()
