"""Inside the child: the submission, as probes reach it."""

import functools
import importlib
import importlib.util
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy.random  # here, once: NumPy would else load it in every child
import torch

from .rules import Rules

PACKAGE = "homework"


class Unusable(Exception):
    """Raised by a probe or by loading, with a whole explanation for the student."""


class _State:
    folder = Path()
    seed = 0
    init_error: BaseException | None = None


def install(folder: Path, rules: Rules) -> None:
    """Make `homework` mean the submission and nothing else, and make torch's file calls follow the rules."""
    _State.folder = folder
    torch.load = _loading_on_cpu(torch.load)
    torch.backends.mps.is_available = lambda: False  # type: ignore[assignment]  # the environment hides CUDA
    save = torch.save

    def checked_save(obj: Any, f: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(f, str | os.PathLike):  # torch opens it in C++, where Python's hook can't see
            rules.check_write(f)
        save(obj, f, *args, **kwargs)

    torch.save = checked_save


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


def lookup(name: str) -> Any:
    """The submission's object with this dotted name, such as "models.TCN" or "names.load_model".

    Failing that, it is whatever the package itself exports under the last part of the name.
    """
    module_name, _, attribute = f"{PACKAGE}.{name}".rpartition(".")
    if module_name not in sys.modules:
        with_gradients = torch.is_grad_enabled()
        try:
            if PACKAGE not in sys.modules:
                _import_package()
            importlib.import_module(module_name)
        except ModuleNotFoundError as error:
            if not f"{module_name}.".startswith(f"{error.name}."):
                raise
        except ImportError as error:  # `from . import x`, where __init__.py failed before it defined x
            raise (_State.init_error or error) from None
        finally:
            reset()
            torch.set_grad_enabled(with_gradients)  # a probe under no_grad would else keep every activation
    for home in (module_name, PACKAGE):
        if hasattr(sys.modules.get(home), attribute):
            return getattr(sys.modules[home], attribute)
    if _State.init_error and module_name == PACKAGE:
        raise _State.init_error
    raise Unusable(f"{module_name} has no {attribute}: keep the names and files of the handout")


@functools.cache
def trained_model(loader: str) -> Any:
    """What the function with this dotted name returns, in eval mode."""
    load_model = lookup(loader)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)  # whatever it leaves untrained is then the same in every child
        model = load_model()
    if isinstance(model, torch.nn.Module):
        model.eval()
    return model


def _import_package() -> None:
    folder = _State.folder / PACKAGE
    spec = importlib.util.spec_from_file_location(
        PACKAGE, folder / "__init__.py", submodule_search_locations=[str(folder)]
    )
    assert spec and spec.loader
    package = sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    if (folder / "__init__.py").exists():
        try:
            spec.loader.exec_module(package)
        except (Exception, SystemExit) as error:
            # An __init__.py that imports every file fails if any does. The sound ones can still be graded.
            _State.init_error = error


def _loading_on_cpu(load: Callable[..., Any]) -> Callable[..., Any]:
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

    return load_on_cpu


def _why_unloadable(path: Path, error: Exception) -> str:
    with path.open("rb") as file:
        if file.read(30).startswith(b"version https://git-lfs"):
            return "is a Git LFS pointer, not the weights: run `git lfs pull`, then bundle again"
    if "Unsupported global" in str(error):
        return "holds a pickled whole model or another object, not plain weights: save model.state_dict() instead"
    return "is damaged or cut off: save the weights again"
