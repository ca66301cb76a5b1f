"""Inside the child: torch, adjusted so that weights load however they were saved, on a machine with no compiler."""

import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn.modules.utils import consume_prefix_in_state_dict_if_present

from .signals import Unusable

PREFIXES = ("module.", "_orig_mod.", "module.")  # of DataParallel and torch.compile, in either order


def adjust_torch(check_write: Callable[[Any], None]) -> None:
    load, save, load_state_dict = torch.load, torch.save, nn.Module.load_state_dict

    @functools.wraps(load)
    def load_on_cpu(f: Any, map_location: Any = None, *args: Any, **kwargs: Any) -> Any:
        try:
            return load(f, "cpu", *args, **kwargs)
        except (OSError, MemoryError):
            raise
        except Exception as error:
            if not isinstance(f, str | os.PathLike):
                raise
            raise Unusable(f"{Path(f).name} {_why_unloadable(Path(f), error)}") from None

    def checked_save(obj: Any, f: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(f, str | os.PathLike):  # torch opens it in C++, where Python's hook can't see
            check_write(f)
        save(obj, f, *args, **kwargs)

    def load_unwrapped(self: nn.Module, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(state_dict, Mapping) and (names := set(self.state_dict())).isdisjoint(state_dict):
            self = self.module if isinstance(self, nn.DataParallel) else self
            state_dict = _unwrapped(state_dict, names | set(self.state_dict()))
        return load_state_dict(self, state_dict, *args, **kwargs)

    torch.load, torch.save, torch.compile = load_on_cpu, checked_save, _not_compiled
    nn.Module.load_state_dict = load_unwrapped  # type: ignore[method-assign]
    nn.Module.compile = lambda *_, **__: None  # type: ignore[method-assign]
    torch.backends.mps.is_available = lambda: False  # type: ignore[assignment]  # the environment hides CUDA


def _not_compiled(model: Any = None, **_: Any) -> Any:
    """What torch.compile would make gives the same answers."""
    if isinstance(model, nn.Module):
        vars(model)["_orig_mod"] = model
    return _not_compiled if model is None else model


def _unwrapped(saved: Mapping[Any, Any], names: set[str]) -> Mapping[Any, Any]:
    """The state dict that has these names, in `saved` or one level down, such as under "model_state_dict"."""
    for candidate in (saved, *saved.values()):
        if isinstance(candidate, Mapping) and all(isinstance(key, str) for key in candidate):
            state = dict(candidate)
            for prefix in PREFIXES:
                consume_prefix_in_state_dict_if_present(state, prefix)
            if not names.isdisjoint(state):
                return state
    return saved


def _why_unloadable(path: Path, error: Exception) -> str:
    with path.open("rb") as file:
        if file.read(30).startswith(b"version https://git-lfs"):
            return "is a Git LFS pointer, not the weights: run `git lfs pull`, then bundle again"
    if "Unsupported global" in str(error):
        return "holds a pickled whole model or another object, not plain weights: save model.state_dict() instead"
    return "is damaged or cut off: save the weights again"
