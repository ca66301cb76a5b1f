"""Inside the child: a digest of all the state that a submission's code can read. Nothing is ever unpickled."""

import functools
import hashlib
import pickle
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch

from .submitted import PACKAGE, VARIANT

OPEN_PACKAGES = (PACKAGE, VARIANT, "grader")  # whose classes are looked into: a stand-in model counts its calls
# What these do depends only on their arguments and on the random generators.
PURE = {"builtins", "torch", "numpy", "math", "random", "collections", "itertools", "functools", "operator", "heapq"}
PURE |= {"bisect", "re", "string", "unicodedata", "abc", "copy", "contextlib", *OPEN_PACKAGES}
MAX_BYTES = 50_000_000


def fingerprint(values: list[Any], goes_on: Callable[[], bool]) -> bytes | None:
    """Of `values`, the submission's globals and the random generators. None if any of it can't be seen in time."""
    modules = [module for name, module in sys.modules.copy().items() if name.partition(".")[0] in (PACKAGE, VARIANT)]
    with suppress(Exception), torch._C.DisableTorchFunction():  # the objects are the student's, and may do anything
        generators = random.getstate(), np.random.get_state(), torch.get_rng_state()
        _Pickler(digest := _Digest(goes_on)).dump([values, [_attributes(module) for module in modules], generators])
        return digest.total.digest()
    return None


def is_pure(function: BuiltinFunctionType) -> bool:
    owner = function.__self__ if isinstance(function.__self__, type) else type(function.__self__)
    return (function.__module__ or owner.__module__).lstrip("_").partition(".")[0] in PURE


class _Digest:
    def __init__(self, goes_on: Callable[[], bool]) -> None:
        self.total, self._size, self._goes_on = hashlib.sha256(), 0, goes_on

    def write(self, data: Any) -> None:
        self._size += memoryview(data).nbytes
        if self._size > MAX_BYTES or not self._goes_on():
            raise OverflowError
        self.total.update(data)


class _Pickler(pickle.Pickler):
    """Pickle saves code by its name. This saves the state that code carries. A generator or a file raises."""

    def reducer_override(self, value: Any) -> Any:
        label: object = id(value)
        state: object = None
        if isinstance(value, torch.Tensor):
            label = value.dtype, value.shape
            state = value.detach().flatten().contiguous().view(torch.uint8).numpy(), value.is_leaf and value.grad
        elif isinstance(value, FunctionType):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            label, state = id(value.__code__), (cells, value.__defaults__, value.__kwdefaults__, vars(value))
        elif isinstance(value, type) and value is not str:
            if value.__module__.partition(".")[0] in OPEN_PACKAGES:
                state = value.__bases__, _attributes(value)
        elif isinstance(value, BuiltinFunctionType) and not is_pure(value):
            raise pickle.PicklingError("a clock, perhaps, which compiled code could call unseen")
        elif isinstance(value, property):
            state = value.fget, value.fset
        elif isinstance(value, functools.cached_property):
            state = value.func
        elif hasattr(type(value), "cache_info") or isinstance(value, staticmethod | classmethod):
            state = value.__wrapped__
        elif not isinstance(value, ModuleType):
            return NotImplemented
        return str, (repr(label),), state


def _attributes(owner: type | ModuleType) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(owner).items()
        if isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))
    }
