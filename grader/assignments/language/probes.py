"""What the language checks ask the child to run."""

import functools
import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...sandbox.submitted import Unusable, lookup, trained_model
from .toys import VOCAB, Toy, next_log_probs


def _model(toy: Toy) -> Any:
    """The toy as one of the student's own LanguageModels."""
    columns: dict[str, NDArray[np.float32]] = {}

    def column(prefix: str) -> NDArray[np.float32]:
        if prefix not in columns:
            if not isinstance(prefix, str) or prefix.strip(VOCAB):
                raise TypeError(f"a model takes a string of a to z, space and period, not {prefix!r}")
            columns[prefix] = next_log_probs(toy, prefix).astype(np.float32)
        return columns[prefix]

    @functools.lru_cache(maxsize=64)
    def before(text: str) -> NDArray[np.float32]:  # a beam's 28 candidates share this
        return np.stack([column(text[:length]) for length in range(len(text) + 1)], 1)

    def predict_all(self: Any, some_text: str) -> Tensor:
        last = column(some_text)[:, None]
        return torch.from_numpy(np.concatenate([before(some_text[:-1]), last], 1) if some_text else last.copy())

    def predict_next(self: Any, some_text: str) -> Tensor:
        return torch.from_numpy(column(some_text).copy())

    methods = {"predict_all": predict_all, "predict_next": predict_next}
    return type("TinyModel", (lookup("models.LanguageModel"),), methods)()


def log_likelihood(toy: Toy, text: str) -> Any:
    return lookup("language.log_likelihood")(_model(toy), text)


def sample_random(toy: Toy, count: int, options: dict[str, int]) -> list[Any]:
    sample, model = lookup("language.sample_random"), _model(toy)
    return [sample(model, **options) for _ in range(count)]


def beam_search(toy: Toy, beam_size: int, options: dict[str, Any]) -> Any:
    results = lookup("language.beam_search")(_model(toy), beam_size, **options)
    return list(results) if isinstance(results, Iterable) and not isinstance(results, str) else results


@functools.cache
def _tcn() -> Any:
    """A fresh TCN, shaken so that no layer that starts at zero can hide a fault."""
    return _shaken(lookup("models.TCN")())


def _shaken(module: nn.Module) -> nn.Module:
    with torch.no_grad():
        for parameter in module.parameters():
            if not nn.parameter.is_lazy(parameter):
                spread = 0.5 * parameter[0].numel() ** -0.5 if parameter.ndim > 1 else 0.1
                parameter.add_(spread * torch.randn_like(parameter))
    module.eval()
    return module


@torch.no_grad()
def forward(x: NDArray[np.float32]) -> Any:
    return _tcn()(torch.from_numpy(x))


@torch.no_grad()
def predict_all(text: str) -> Any:
    return _tcn().predict_all(text)


@torch.no_grad()
def predict_next(text: str) -> Any:
    return _tcn().predict_next(text)


def first_character_gradient(x: NDArray[np.float32]) -> float:
    """How strongly the first character's log-probability depends on the parameters that an optimizer would get."""
    log_prob = _tcn()(torch.from_numpy(x)).log_softmax(1)[0, 0, 0]
    parameters = [parameter for parameter in _tcn().parameters() if parameter.requires_grad]
    if not (log_prob.requires_grad and parameters):
        return 0.0
    gradients = torch.autograd.grad(log_prob, parameters, allow_unused=True)
    return sum(float(gradient.abs().sum()) for gradient in gradients if gradient is not None)


@torch.no_grad()
def block_reach(dilation: int) -> int | None:
    """How many steps after a changed input a block's output still changes, or None if it is built another way."""
    x = torch.randn(1, 16, 4 * dilation)
    changed = torch.cat([x[:, :, :1] + torch.randn(1, 16, 1), x[:, :, 1:]], 2)
    arguments = {"in_channels": 16, "out_channels": 16, "kernel_size": 3, "dilation": dilation}
    try:
        block_class = lookup("models.TCN").CausalConv1dBlock
        if not arguments.keys() <= inspect.signature(block_class).parameters.keys():
            return None
        block = _shaken(block_class(**arguments))
        return int((block(x) != block(changed))[0].any(0).nonzero().max())
    except Exception:  # the block's interface is the student's to change
        return None


def _trained() -> Any:
    model = trained_model("models.load_model")
    if not isinstance(model, lookup("models.TCN")):
        raise Unusable(f"load_model() returned a {type(model).__name__}, not a TCN")
    return model


@torch.no_grad()
def trained_predict_all(texts: list[str]) -> list[Any]:
    return [_trained().predict_all(text) for text in texts]
