"""What --best adds: faster and better variants of the models in homework/, with their weights.

It has the layout of homework/, and exports only the names that it changes.
"""

from importlib import import_module
from typing import Any

_HOMES = {"TCN": "models", "load_model": "models", "sample_random": "language", "beam_search": "language"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
