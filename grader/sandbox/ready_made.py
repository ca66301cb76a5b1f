"""Inside the child: takes torch's ready-made layers away, for a part in which the student must write them.

A probe that only watched for them could be misled, since it shares a process with the submission. Here they are
destroyed before the submission is imported, so they can't compute the answers that the judge verifies.
"""

import ast
import ctypes
import inspect
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NoReturn

import torch

from .submitted import PACKAGE, Unusable

TORCH = Path(torch.__file__).parent
DISPATCH_KEYS = ("CompositeImplicitAutograd", "CompositeExplicitAutograd", "CPU", "NestedTensorCPU")


@dataclass(frozen=True)
class Layers:
    """Patterns for all the forms in which torch has some layers."""

    kernels: str  # searched for in the names of the dispatcher's operators
    functions: tuple[tuple[str, str], ...]  # a file of torch, and what is searched for in its functions' dotted names


RECURRENT = Layers("gru|lstm|rnn", (("_decomp/decompositions.py", "gru|lstm|rnn"),))
TRANSFORMER_LAYERS = Layers(
    "transformer_encoder_layer", (("nn/modules/transformer.py", r"^Transformer\w*\.(forward|_\w+_block)$"),)
)
ATTENTION = Layers(
    f"attention|{TRANSFORMER_LAYERS.kernels}",
    (
        *TRANSFORMER_LAYERS.functions,
        ("nn/functional.py", "multi_head_attention"),
        ("nn/modules/activation.py", r"^MultiheadAttention\.forward$"),
        ("nn/attention/flex_attention.py", "^flex_attention$"),
        ("ao/nn/quantizable/modules/activation.py", r"^MultiheadAttention\._?forward"),
        ("_higher_order_ops/flex_attention.py", "math_attention|^sdpa_dense$"),
        ("onnx/ops/_impl.py", "^attention|_attention_"),
    ),
)

tried: list[str] = []  # what the submission has called: good for a message, but the submission could empty it
_removed: set[Layers] = set()


class ReadyMade(Unusable):
    """The submission called a layer that was removed."""


def remove(layers: Layers) -> None:
    """Destroy `layers` in this process. Call it before the first lookup; later calls do nothing."""
    if layers in _removed:
        return
    if PACKAGE in sys.modules:
        raise RuntimeError("ready-made layers must be removed before the submission is imported")
    _removed.add(layers)
    _replace_kernels(layers.kernels)
    for name, module in list(sys.modules.items()):
        if name.startswith("torch.") and type(module) is ModuleType:
            _empty_functions(module, layers)
    SourceFileLoader.exec_module = _importing(SourceFileLoader.exec_module, layers)  # type: ignore[assignment,method-assign]


def _refuse(name: str, /, *_: Any, **__: Any) -> NoReturn:
    tried.append(name)
    cause = "It uses a ready-made layer of torch, which earns nothing in this part. Write that layer yourself."
    raise ReadyMade(f"it runs torch's own {name}", cause)


def _replace_kernels(pattern: str) -> None:
    """Every road to a compiled kernel goes through the dispatcher, where the latest registration hides the others."""
    library = torch._C._dispatch_library("IMPL", "aten", "")  # torch.library would keep it in a table
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        for operator in torch._C._dispatch_get_all_op_names():
            if operator.startswith("aten::") and re.search(pattern, operator):
                refusal = partial(_refuse, operator.removeprefix("aten::").partition(".")[0].lstrip("_"))
                for key in filter(partial(torch._C._dispatch_has_kernel_for_dispatch_key, operator), DISPATCH_KEYS):
                    library.impl(operator, key, refusal)
    # Whoever holds the registrations can undo them. So they are leaked: never freed, and out of Python's reach.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(library))


def _emptied(*_: Any, _refusal: Callable[[], NoReturn], **__: Any) -> NoReturn:
    _refusal()


def _empty_functions(module: ModuleType, layers: Layers) -> None:
    """Replace the functions' code, and not their names: torch's tables hold them too."""
    for file, pattern in layers.functions:
        if vars(module).get("__file__") == str(TORCH / file):
            for function in _functions(module):
                if re.search(pattern, function.__qualname__) and not function.__closure__:
                    function.__code__, function.__defaults__ = _emptied.__code__, None
                    function.__kwdefaults__ = {"_refusal": partial(_refuse, function.__qualname__)}


def _functions(module: ModuleType) -> Iterator[FunctionType]:
    """The functions and methods that `module` defines, without their decorators."""
    for member in vars(module).values():
        for each in vars(member).values() if isinstance(member, type) else [member]:
            if isinstance(each, FunctionType) and each.__module__ == module.__name__:
                yield inspect.unwrap(each)


def _importing(execute: Callable[[Any, ModuleType], None], layers: Layers) -> Callable[[Any, ModuleType], None]:
    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        before = len(tried)
        try:
            execute(loader, module)
        except ReadyMade as refusal:
            _finish_import(loader, module, refusal)
        del tried[before:]
        _empty_functions(module, layers)  # torch imports some of its files late, and any can be imported again

    return exec_module


def _finish_import(loader: SourceFileLoader, module: ModuleType, refusal: ReadyMade) -> None:
    """A file may compare itself with torch's layer as it is imported. Run the statements after that one."""
    frames = traceback.extract_tb(refusal.__traceback__)
    line = next(frame.lineno or 0 for frame in frames if frame.filename == loader.path)
    for statement in ast.parse(loader.get_data(loader.path)).body:
        if statement.lineno > line:
            with suppress(Exception):  # it may need the result that was refused
                exec(compile(ast.Module([statement], []), loader.path, "exec"), vars(module))
