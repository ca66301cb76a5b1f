"""Inside the child: the submission, as probes reach it."""

import functools
import importlib
import importlib.util
import os
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy.random  # here, once: NumPy would else load it in every child
import torch

from .signals import Runaway, Unusable

__all__ = ["PACKAGE", "Runaway", "Unusable", "install", "lookup", "reset", "trained_model"]

PACKAGE = "homework"
VARIANT = "tuned"  # a package that is built on PACKAGE, and has only what it changes


class _State:
    folder = Path()
    seed = 0
    package = Path()
    variant = False
    looked_up: set[str] = set()  # noqa: RUF012
    init_errors: dict[str, BaseException] = {}  # noqa: RUF012


def install(folder: Path, variant: bool = False, package: Path | None = None) -> None:
    """Work in `folder`, and make `homework` mean `package`, or else the one in `folder`, and nothing else."""
    _State.folder, _State.variant, _State.package = folder, variant, package or folder / PACKAGE


def looked_up() -> list[str]:
    """The names that probes have asked for, and the submission's modules that are loaded."""
    return sorted({*_State.looked_up, *(name for name in sys.modules if name.partition(".")[0] == PACKAGE)})


def reset(seed: int | None = None) -> None:
    """Undo what a submission may have changed, so that no probe depends on the ones before it."""
    if seed is not None:
        _State.seed = seed
    os.chdir(_State.folder)
    random.seed(_State.seed)
    numpy.random.seed(_State.seed)
    torch.default_generator.manual_seed(_State.seed)
    torch.set_grad_enabled(True)
    torch.set_default_dtype(torch.float32)
    if torch.get_num_threads() != 1:
        torch.set_num_threads(1)


@functools.cache
def lookup(name: str) -> Any:
    """The submission's object with this dotted name, such as "models.TCN" or "names.model.load_model".

    Failing that, it is what the assignment's package exports under the last part of the name, or what one of its
    files defines. It is never another assignment's.
    """
    *path, attribute = name.split(".")
    _State.looked_up.add(attribute)
    with_gradients, tracer = torch.is_grad_enabled(), sys.gettrace()
    sys.settrace(None)
    try:
        _import_package(PACKAGE)
        for root in (VARIANT, PACKAGE) if _State.variant else (PACKAGE,):
            for module in _homes(root, path, attribute):
                value = getattr(module, attribute, module)
                if not isinstance(value, ModuleType):
                    return value
    finally:
        reset()
        torch.set_grad_enabled(with_gradients)  # a probe under no_grad would else keep every activation
        sys.settrace(tracer)
    if error := _State.init_errors.get(".".join([PACKAGE, *path[:1]])):
        raise error
    message = f"{'.'.join([PACKAGE, *path])} has no {attribute}"
    raise Unusable(message, f"{attribute} is missing or renamed. Keep the names and files of the handout.")


@functools.cache
def trained_model(loader: str) -> Any:
    """What the function with this dotted name returns, in eval mode."""
    load_model = lookup(loader)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)  # whatever it leaves untrained is then the same in every child
        model = load_model()
    if isinstance(model, torch.nn.DataParallel):
        model = model.module
    if isinstance(model, torch.nn.Module):
        model.eval()
    return model


def _homes(root: str, path: list[str], attribute: str) -> Iterator[ModuleType]:
    """The modules that may hold `attribute`, the likeliest first. Each is imported only when it is reached."""
    nested = bool(path) and (_State.package / path[0]).is_dir()
    package, own = (f"{root}.{path[0]}", path[1:]) if nested else (root, path)
    folder = _folder_of(package)
    if not folder.is_dir():
        return
    module = _import_package(package)
    if root == VARIANT and package in _State.init_errors:
        raise _State.init_errors[package]
    if own and (folder / f"{own[0]}.py").is_file():
        yield _import_file(package, ".".join(own))
    home = getattr(getattr(module, attribute, None), "__module__", None) or ""
    if nested or home.count(".") < 2:  # the top package may export names of other assignments too
        yield module
    defines = re.compile(rf"^(def |class )?{re.escape(attribute)} ?[(:=]".encode(), re.M)
    for file in sorted(folder.glob("[!_]*.py")) if root == PACKAGE else ():
        if file.stem.isidentifier() and defines.search(file.read_bytes()):
            yield _import_file(package, file.stem)


def _folder_of(package: str) -> Path:
    root, *inner = package.split(".")
    return (_State.package if root == PACKAGE else _State.folder / root).joinpath(*inner)


def _import_file(package: str, name: str) -> ModuleType:
    try:
        return importlib.import_module(f"{package}.{name}")
    except ImportError as error:  # perhaps `from . import x`, where __init__.py failed before it defined x
        raise (_State.init_errors.get(package, error) if error.name == package else error) from None


def _import_package(name: str) -> ModuleType:
    if name in sys.modules:
        return sys.modules[name]
    parent, _, own = name.rpartition(".")
    above = _import_package(parent) if parent else None
    if name in sys.modules:  # its parent has imported it
        return sys.modules[name]
    folder = _folder_of(name)
    spec = importlib.util.spec_from_file_location(
        name, folder / "__init__.py", submodule_search_locations=[str(folder)]
    )
    assert spec and spec.loader
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    if above:
        setattr(above, own, package)
    if (folder / "__init__.py").exists():
        try:
            spec.loader.exec_module(package)
        except (Exception, SystemExit) as error:
            # An __init__.py that imports every file fails if any does. The sound ones can still be graded.
            _State.init_errors[name] = error
    return package
