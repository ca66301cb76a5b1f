"""Inside the child: a pretend GPU, on which code fails where it would on CUDA or MPS.

Everything is computed on the CPU. A tensor that is "on the GPU" carries a mark, which spreads to what is made of it.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

GPU = torch.device("mps", 0)  # not CUDA, for which torch's own layers would look for cuDNN
MARK = "_on_pretend_gpu"
# These take tensors on both devices, and answer on that of the first.
MIXING = {"copy_", "expand_as", "view_as", "reshape_as", "new_tensor", "tensor_split", "grad"}
RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}

Moved = TypeVar("Moved")


def on_gpu(value: Moved) -> Moved:
    """Move a tensor or a model's parameters and buffers there. It has an effect inside `with PretendGPU():` only."""
    for tensor in (*value.parameters(), *value.buffers()) if isinstance(value, nn.Module) else tensors_in(value):
        setattr(tensor, MARK, True)
    return value


class PretendGPU(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        given = list(tensors_in((args, kwargs)))
        there = any(map(_is_there, given))
        if name == "__get__":
            attribute = getattr(getattr(func, "__self__", None), "__name__", "")
            if there and attribute in ("device", "is_cpu", "is_mps"):
                return {"device": GPU, "is_cpu": False, "is_mps": True}[attribute]
            return _placed(func(*args), there)
        if name == "__set__" and isinstance(args[1], Tensor):  # as Module.to assigns a parameter's data
            _placed(args[0], _is_there(args[1]))
        if name in ("to", "cpu", "cuda", "type_as"):
            return _move(name, args[0], list(args[1:]), kwargs)
        if name == "type" and there and len(args) > 1 and not isinstance(args[1], torch.dtype):  # torch.FloatTensor
            return _placed(func(*args, **kwargs).clone(), False)
        if name in ("numpy", "__array__") and there and not kwargs.get("force"):
            raise TypeError("can't convert a GPU tensor to numpy. Use Tensor.cpu() to copy it to host memory first")
        if name in ("_pack_padded_sequence", "_pad_packed_sequence"):
            if _is_there(args[1]):
                raise RuntimeError("'lengths' argument should be a 1D CPU int64 tensor, but got one on the GPU")
            data, sizes = func(*args, **kwargs)
            return _placed(data, there), sizes
        if kwargs.get("device") is not None and name != "_parse_to":
            there, kwargs["device"] = _is_gpu(kwargs["device"]), "cpu"
            return _placed(_apart(func(*args, **kwargs), given, there), there)
        if name in ("__getitem__", "__setitem__"):  # an index may be on the CPU, but not on the GPU alone
            there = _is_there(args[0])
            if not there and any(_is_there(index) and index.ndim for index in tensors_in(args[1])):
                raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor (cpu)")
            return _placed(func(*args, **kwargs), there)
        if name in MIXING:
            return _placed(func(*args, **kwargs), _is_there(given[0]))
        if name in RECURRENT:  # a packed sequence keeps its sizes on the CPU
            given = [tensor for tensor in given if tensor.is_floating_point()]
        result = func(*args, **kwargs)
        computes = name in ("equal", "allclose") or any(True for _ in tensors_in(result))
        if there and computes and any(tensor.ndim and not _is_there(tensor) for tensor in given):
            raise RuntimeError(f"Expected all tensors to be on the same device, but {name} got a GPU and a CPU tensor")
        return _placed(result, there) if there else result


def _move(name: str, tensor: Tensor, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
    if name == "cuda":
        raise RuntimeError("Torch not compiled with CUDA enabled")
    there = _is_there(tensor) and name != "cpu"
    dtype = tensor.dtype
    for target in (*args, *kwargs.values()):
        if isinstance(target, Tensor):
            there, dtype = _is_there(target), target.dtype
        elif isinstance(target, torch.dtype):
            dtype = target
        elif isinstance(target, str | torch.device):
            there = _is_gpu(target)
    return _placed(_apart(tensor.to(dtype, copy=bool(kwargs.get("copy"))), [tensor], there), there)


def _is_gpu(device: Any) -> bool:
    if torch.device(device).type == "cuda":
        raise RuntimeError("Torch not compiled with CUDA enabled")
    return torch.device(device).type == GPU.type


def _apart(result: Any, given: list[Tensor], there: bool) -> Any:
    """A move to the other device makes a copy."""
    return result.clone() if any(result is each and _is_there(each) != there for each in given) else result


def _placed(result: Any, there: bool) -> Any:
    for tensor in tensors_in(result):
        if there and tensor.dtype == torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype, as an Apple GPU doesn't support it")
        setattr(tensor, MARK, there)
    return result


def _is_there(tensor: Any) -> bool:
    return getattr(tensor, MARK, False)


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)
