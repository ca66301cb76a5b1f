"""Inside the child: how probes reach the student's code."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from ...probing.devices import PretendGPU, on_gpu
from ...sandbox import ready_made
from ...sandbox.submitted import Unusable, lookup
from .toys import Ids


def theirs(name: str) -> Any:
    ready_made.remove(ready_made.ATTENTION)
    return lookup(f"translation.{name}")


@contextmanager
def unwatched() -> Iterator[None]:
    """What runs here only prepares a probe, so it is not taken for the place of a wrong answer."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)


def tensor(values: Any) -> Any:
    return torch.from_numpy(values) if isinstance(values, np.ndarray) else values


def first(answer: Any) -> Any:
    return answer[0] if isinstance(answer, tuple) else answer


def own_ids() -> Ids:
    try:
        return Ids(*map(theirs, ("PAD", "BOS", "EOS")))
    except Exception:  # the package imports every file, and any of them may be broken
        return Ids(*(theirs(f"tokenizer.{name}") for name in ("PAD", "BOS", "EOS")))


def with_modules(module: Any, *names: str) -> Any:
    for name in names:
        if not isinstance(getattr(module, name, None), nn.Module):
            raise Unusable(f"{type(module).__name__} has no module {name}", "Keep the modules of the given __init__.")
    return module


def on_gpu_too(run: Callable[[Callable[[Any], Any]], object]) -> None:
    """Raise what `run(place)` raises on a GPU alone. Other checks have charged for what it raises anywhere."""
    try:
        run(lambda value: value)
    except NotImplementedError:
        raise
    except Exception as error:
        if "CUDA" not in str(error):
            return
    with PretendGPU():
        run(on_gpu)
