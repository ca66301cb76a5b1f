"""Inside the child: the models that the student's functions are given, and a view of what a TCN runs."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...probing import Floats
from ...sandbox.submitted import Runaway, lookup
from .toys import VOCAB, Toy

NONLINEAR = re.compile("elu|tanh|sigmoid|silu|glu|mish|softplus|softsign|swish|clamp|clip|maximum|threshold|abs|^sin")
NOT_A_CONVOLUTION = re.compile("^(lstm|gru|rnn_)|attention|transformer")


def as_model(toy: Toy, max_length: int = 10_000, texts: int = 1) -> Any:
    """The toy as one of the student's own LanguageModels. It stops code that needs far more than `texts` texts."""
    calls, most_prefixes = 0, 5000 + 3 * texts * max_length

    def count() -> None:
        nonlocal calls
        if (calls := calls + 1) > 3 * most_prefixes * (1 + max_length // 10):
            raise Runaway(f"it asked the model {calls:,} times, and was stopped")

    @functools.cache
    def column(prefix: str) -> Floats:
        if not isinstance(prefix, str) or prefix.strip(VOCAB):
            raise TypeError(f"a model takes a string of a to z, space and period, not {prefix!r}")
        if len(prefix) > max_length + 300:
            message = f"it asked for {len(prefix)} characters with max_length={max_length}, and was stopped"
            raise Runaway(message, "It does not stop at max_length.")
        if column.cache_info().currsize > most_prefixes:
            raise Runaway(f"it asked the model about {most_prefixes:,} different texts, and was stopped")
        return toy.next_log_probs(prefix).astype(np.float32)

    @functools.lru_cache(maxsize=256)
    def before(text: str) -> Floats:  # a beam's 28 candidates share this
        return np.stack([column(text[:length]) for length in range(len(text) + 1)], 1)

    def predict_all(self: Any, some_text: str) -> Tensor:
        count()
        last = column(some_text if isinstance(some_text, str) else repr(some_text))[:, None]
        return torch.from_numpy(np.concatenate([before(some_text[:-1]), last], 1) if some_text else last.copy())

    def predict_next(self: Any, some_text: str) -> Tensor:
        count()
        return torch.from_numpy(column(some_text if isinstance(some_text, str) else repr(some_text)).copy())

    methods = {"predict_all": predict_all, "predict_next": predict_next}
    return type("TinyModel", (lookup("models.LanguageModel"),), methods)()


class Pairs(nn.Module):
    """A bigram model with a TCN's interface. Column 28 of its logits is for the first character.

    It gives log-probabilities, which suit a step that expects logits too.
    """

    def __init__(self, logits: Floats) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.tensor(logits))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.logits[:, -1:].expand(len(x), -1, -1), self.logits[:, :-1] @ x], 2).log_softmax(1)


class Operations(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.dilations: list[int] = []
        self.nonlinearities = 0
        self.other_kinds: set[str] = set()

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        self.nonlinearities += bool(NONLINEAR.search(name))
        if NOT_A_CONVOLUTION.search(name):
            self.other_kinds.add(name)
        if name == "conv1d":
            given = dict(zip(("input", "weight", "bias", "stride", "padding", "dilation"), args, strict=False))
            given |= kwargs or {}
            self.dilations += [int(np.max(given.get("dilation", 1)))] * (given["weight"].shape[2] > 1)
        return func(*args, **(kwargs or {}))
