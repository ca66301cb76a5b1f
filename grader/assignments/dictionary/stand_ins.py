"""Inside the child: what stands in for one part of the student's code while another is checked."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partialmethod
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...sandbox.submitted import Unusable, lookup


@contextmanager
def plain_encoders() -> Iterator[dict[str, Any]]:
    """Here both encoders work, whatever their code. Yields how the last one was made, and what it was given."""
    seen: dict[str, Any] = {}

    def construct(self: nn.Module, name: str, own: Any, /, *args: Any, **kwargs: Any) -> None:
        given = inspect.signature(own).bind(self, *args, **kwargs).arguments.values()
        seen["made"] = name, [size for size in given if type(size) is int]
        nn.Module.__init__(self)
        with suppress(Exception):
            own(self, *args, **kwargs)

    def forward(self: nn.Module, words: Tensor, lengths: Tensor) -> Tensor:
        output = words.sum((1, 2))[:, None] * torch.linspace(-1, 2, seen["made"][1][-1], device=words.device)
        seen.update(words=words.clone(), lengths=torch.as_tensor(lengths).clone(), output=output.clone())
        return output

    with ExitStack() as patches:
        for name in ("BagOfWords", "RecurrentEncoder"):
            kind = lookup(f"dictionary.encoders.{name}")
            construction = partialmethod(construct, name, kind.__init__)
            patches.enter_context(patch.multiple(kind, __init__=construction, forward=forward))
        yield seen


class LastWord(nn.Module):
    """A model whose vector for a description is that of its last word."""

    def __init__(self, inputs: Any, head_vectors: Any) -> None:
        super().__init__()
        self.inputs = nn.Parameter(torch.tensor(inputs))
        self.register_buffer("head_vectors", torch.tensor(head_vectors))

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        return self.inputs[tokens[torch.arange(len(tokens)), lengths - 1]]


class Told(nn.Module):
    """A model that is told the vector of each description."""

    head_vectors: Tensor

    def __init__(self, head_vectors: Any, descriptions: list[str], queries: Any) -> None:
        super().__init__()
        self.head_words = [f"word{row}" for row in range(len(head_vectors))]
        self.register_buffer("head_vectors", torch.tensor(head_vectors))
        self.register_buffer("_queries", torch.tensor(queries))
        self._rows, self.largest_batch = {text: row for row, text in enumerate(descriptions)}, 0

    def encode(self, descriptions: Sequence[str]) -> Tensor:
        if isinstance(descriptions, str) or not all(isinstance(x, str) and x in self._rows for x in descriptions):
            cause = "model.encode takes a list of the examples' descriptions, as they are."
            raise Unusable(f"evaluate_model gave model.encode {str(descriptions)[:60]}", cause)
        self.largest_batch = max(self.largest_batch, len(descriptions))
        return self.get_buffer("_queries")[[self._rows[text] for text in descriptions]]


class Work(TorchFunctionMode):
    """Counts torch's calls, and notes the bytes of the largest tensor, and of the largest broadcast in a cosine."""

    calls = largest = broadcast = 0

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self.calls += 1
        if isinstance(result, Tensor):
            self.largest = max(self.largest, result.untyped_storage().nbytes())
            if func is torch.cosine_similarity and args:
                self.broadcast = max(self.broadcast, result.nbytes * args[0].shape[-1])
        return result
