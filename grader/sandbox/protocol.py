"""Messages between the judge and a child: JSON and raw arrays, never pickle.

A message is MAGIC, two little-endian lengths, that many bytes of JSON, and that many of array data.
In the JSON, {"$array": [dtype, shape]} stands for the next array, and {"$opaque": type name} for a
value that is not plain data.
"""

import json
import math
import struct
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import numpy as np

MAGIC = b"SQL1"
MAX_JSON_BYTES = 8 << 20
MAX_ARRAY_BYTES = 256 << 20
DTYPES = {"b": "|b1", "i": "<i8", "u": "<i8", "f": "<f8"}  # by numpy's kind; float32 stays as it is
_HEADER = struct.Struct("<4sII")


class ProtocolError(Exception):
    """The bytes are not a message, or the value is too large to be one."""


@dataclass(frozen=True, eq=False)
class Opaque:
    """Stands for an object that is not plain data. It equals nothing."""

    type_name: str


FAULT_KINDS = ("exception", "unwritten", "unusable", "import", "no weights", "rule", "limit", "runaway")


class Fault(NamedTuple):
    """Why a call gave no answer. All of it may come from the submission."""

    kind: str
    message: str
    cause: str = ""  # the mistake, where the exception proves one
    where: str = ""
    shapes: str = ""  # of the tensors on that line
    traceback: str = ""


def encode(value: Any) -> bytes:
    arrays: list[bytes] = []

    def plain(item: Any) -> Any:
        if hasattr(type(item), "detach"):  # a tensor, without importing torch
            item = item.detach().cpu()
            item = (item.float() if item.is_floating_point() and item.element_size() < 4 else item).numpy()
        if isinstance(item, np.generic) and item.dtype.kind in DTYPES:
            return item.item()
        if not isinstance(item, np.ndarray) or item.dtype.kind not in DTYPES:
            return {"$opaque": type(item).__name__}
        dtype = "<f4" if item.dtype == np.float32 else DTYPES[item.dtype.kind]
        arrays.append(item.astype(dtype, copy=False).tobytes())
        return {"$array": [dtype, item.shape]}

    text = json.dumps(value, default=plain, skipkeys=True).encode("ascii")
    size = sum(map(len, arrays))
    _check_sizes(len(text), size)
    return b"".join([_HEADER.pack(MAGIC, len(text), size), text, *arrays])


def send(stream: IO[bytes], value: Any) -> None:
    stream.write(encode(value))
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """The next message. Raises EOFError if the other side has gone, else ProtocolError for any bad bytes."""
    if _read(stream, len(MAGIC)) != MAGIC:
        raise ProtocolError("it is not a message")
    _, text_size, array_size = _HEADER.unpack(MAGIC + _read(stream, _HEADER.size - len(MAGIC)))
    _check_sizes(text_size, array_size)
    text, blob = _read(stream, text_size), _read(stream, array_size)
    offset = 0

    def revive(item: dict[str, Any]) -> Any:
        nonlocal offset
        if "$opaque" in item:
            return Opaque(str(item["$opaque"])[:80])
        if "$array" not in item:
            return item
        dtype, shape = item["$array"]
        if dtype not in ("<f4", *DTYPES.values()) or len(shape) > 8:
            raise ValueError("not an array that we send")
        if not all(type(side) is int and 0 <= side <= MAX_ARRAY_BYTES for side in shape):
            raise ValueError("not a shape")
        array = np.frombuffer(blob, dtype, math.prod(shape), offset).reshape(shape)
        offset += array.nbytes
        return array != 0 if dtype == "|b1" else array.copy()

    try:
        return json.loads(text.decode("ascii"), object_hook=revive)
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise ProtocolError("it is not well formed") from None


def _check_sizes(text_size: int, array_size: int) -> None:
    if text_size > MAX_JSON_BYTES or array_size > MAX_ARRAY_BYTES:
        raise ProtocolError(f"it is over the limit of {MAX_JSON_BYTES >> 20} MB ({MAX_ARRAY_BYTES >> 20} MB of arrays)")


def _read(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data
