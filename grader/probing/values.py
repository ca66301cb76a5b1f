"""What may pass between the judge and a child. A child can send anything, so each value is held to its annotation.

That may be a number, bool, str or None; Floats, Ints or Bools; a list, tuple, dict or NamedTuple of those; a union;
or Any. A number may come as a tensor of one element, and an array comes as a tensor or a numpy array.
"""

import functools
import reprlib
import types
import typing
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from ..sandbox.protocol import Opaque

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

NAMES = {float: "a number", int: "a whole number", bool: "True or False", str: "a string", types.NoneType: "None"}
hints_of = functools.cache(typing.get_type_hints)


class Mismatch(Exception):
    """The message continues "<the call> gave "."""


class NotFinite(Mismatch):
    def __init__(self) -> None:
        super().__init__("NaN or infinity, expected finite numbers")


def plain(value: object) -> Any:
    """For a probe to return a tensor where its annotation says what the judge will get."""
    return value


def conform(value: Any, annotation: Any, finite: bool = True) -> Any:
    """`value` as the type `annotation`, or Mismatch."""
    if annotation is Any or (annotation is str and type(value) is str):
        return value
    if annotation in NAMES:
        return _scalar(value, annotation, finite)
    origin, inner = get_origin(annotation), get_args(annotation)
    if annotation in (Floats, Ints, Bools):
        return _array(value, annotation, finite)
    if origin in (typing.Union, types.UnionType):
        for choice in inner:
            with suppress(Mismatch):
                return conform(value, choice, finite)
        return conform(value, inner[0], finite)  # which says what is wrong
    if origin in (list, Sequence) or (origin is tuple and inner[-1] is ...):
        _require(isinstance(value, list), value, "a list")
        return (tuple if origin is tuple else list)(conform(item, inner[0], finite) for item in value)
    if hasattr(annotation, "_fields") and isinstance(value, dict) and value.keys() <= hints_of(annotation).keys():
        value = [value.get(name, annotation._field_defaults.get(name)) for name in annotation._fields]
    if origin is tuple or hasattr(annotation, "_fields"):
        fields = inner if origin else hints_of(annotation).values()
        _require(isinstance(value, list) and len(value) == len(fields), value, f"{len(fields)} values")
        items = [conform(item, field, finite) for item, field in zip(value, fields, strict=True)]
        return tuple(items) if origin else annotation(*items)
    assert origin is dict, f"a probe can't pass a {annotation}"
    _require(isinstance(value, dict), value, "a dict")
    return {key: conform(item, inner[1], finite) for key, item in value.items()}


def describe(value: Any) -> str:
    """A value in a few words."""
    if isinstance(value, np.ndarray):
        return f"shape {value.shape}"
    if isinstance(value, Opaque):
        return f"an object of type {value.type_name}"
    if isinstance(value, list) and 0 < len(value) < 5 and all(isinstance(item, np.ndarray) for item in value):
        return f"{len(value)} tensors, of shapes {', '.join(str(item.shape) for item in value)}"
    return " ".join(reprlib.repr(value).split())


def _array(value: Any, annotation: Any, finite: bool) -> Any:
    _require(isinstance(value, np.ndarray), value, "a tensor")
    if annotation != Floats and value.dtype.kind != ("i" if annotation == Ints else "b"):
        raise Mismatch(f"a tensor of {value.dtype}, expected {'whole numbers' if annotation == Ints else 'booleans'}")
    if finite and not np.isfinite(value).all():
        raise NotFinite
    return value.astype(float) if annotation == Floats and value.dtype.kind != "f" else value


def _scalar(value: Any, kind: type, finite: bool) -> Any:
    if kind is not str and isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    _require(type(value) is kind or (kind is float and type(value) is int), value, NAMES[kind])
    _require(type(value) is not int or abs(value) < 2**62, value, NAMES[kind])
    if kind is float and finite and not abs(value) < 1e300:
        raise NotFinite
    return float(value) if kind is float else value


def _require(condition: bool, value: Any, wanted: str) -> None:
    if not condition:
        raise Mismatch(f"{describe(value)}, expected {wanted}")
