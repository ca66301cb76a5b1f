"""Weights on disk, with what is needed to rebuild their model.

A checkpoint is a dict of plain data and CPU tensors, so it loads with `weights_only=True` anywhere:

    format      1
    config      the keyword arguments of the model's constructor: its `config` attribute, if any
    state_dict  the weights
    data        a fingerprint of each data folder that it was trained on
    resume      in a run's own folder only: the optimizer, the clock and the flags

Building the model again is the job of `homework.load_weights`, so that a bundle needs no seqlab.
"""

import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from .errors import OtherData, OtherModel, UserError
from .files import write

FORMAT = 1
Model = TypeVar("Model", bound=nn.Module)


def save(
    model: nn.Module, path: Path, data: Iterable[str] = (), resume: dict[str, Any] | None = None, compact: bool = False
) -> None:
    """Write `model` to `path`, all or nothing. `compact` halves the size by storing float16."""
    while isinstance(model, nn.DataParallel):
        model = model.module
    model = getattr(model, "_orig_mod", model)  # torch.compile wraps it too
    stored: dict[int, Tensor] = {}  # tied weights are one tensor under several names
    state_dict = {}
    for name, tensor in model.state_dict(keep_vars=True).items():
        if id(tensor) not in stored:
            on_cpu = tensor.detach().cpu()
            stored[id(tensor)] = on_cpu.half() if compact and _fits_half(on_cpu) else on_cpu
        state_dict[name] = stored[id(tensor)]
    config, contents = getattr(model, "config", {}), io.BytesIO()
    torch.save(
        {"format": FORMAT, "config": config, "state_dict": state_dict, "data": sorted(data), "resume": resume}, contents
    )
    write(path, contents.getvalue())


def read(path: Path) -> dict[str, Any]:
    """The checkpoint at `path`, on the CPU. Weights that were saved in another way have no data and no resume."""
    if not path.is_file():
        raise UserError(f"there are no weights at {path}: train the model first")
    try:
        contents = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can raise anything
        raise UserError(f"{path} is damaged or is not a checkpoint: train the model again") from error
    if not isinstance(contents, dict):
        raise UserError(f"{path} holds a {type(contents).__name__}, not weights: train the model again")
    if contents.get("format", FORMAT) != FORMAT:
        raise UserError(f"{path} has format {contents['format']}, and this version reads format {FORMAT}")
    return {"config": {}, "data": [], "resume": None} | (contents if "format" in contents else {})


def rebuild(load_model: Callable[[Path], Model], path: Path) -> Model:
    """`load_model(path)`, with one line for each way in which it can fail."""
    try:
        return load_model(path)
    except (NotImplementedError, UserError):
        raise
    except Exception as error:
        read(path)  # raises if the file itself is the cause
        if isinstance(error, ValueError):
            raise OtherData(str(error)) from error
        if isinstance(error, TypeError | RuntimeError | KeyError):
            raise OtherModel(f"the weights in {path} don't fit the model as it is now: train it again") from error
        raise


def _fits_half(tensor: Tensor) -> bool:
    return tensor.dtype == torch.float32 and tensor.numel() > 1000 and 1e-2 < tensor.abs().max().item() < 1e3
