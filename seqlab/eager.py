"""Keeps torch's compiler from being imported until something is compiled.

The first optimizer imports it, only to tell it what to leave alone, and that takes as long as importing torch.
"""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

NAME = "torch._dynamo"


class _NotYetImported(ModuleType):
    @staticmethod
    def disable(fn: Callable[..., Any] | None = None, *_: Any, **__: Any) -> Any:
        return fn or (lambda function: function)

    @staticmethod
    def graph_break(*_: Any, **__: Any) -> None:
        """Outside compiled code it does nothing."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__path__":  # tools ask these of every module
            raise AttributeError(name)
        if sys.modules.get(NAME) is self:
            del sys.modules[NAME], vars(sys.modules["torch"])["_dynamo"]
        return getattr(importlib.import_module(NAME), name)


def defer_compiler() -> None:
    if NAME not in sys.modules:
        sys.modules[NAME] = vars(importlib.import_module("torch"))["_dynamo"] = _NotYetImported(NAME)
