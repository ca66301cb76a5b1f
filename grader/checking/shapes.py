"""What a probe must return. A child can send anything, so a check sees only what has passed through here.

float, int, bool, str    that value; a number is finite, and may come as a tensor of one element
Array(28, None)          a numpy array, where None is any size; Array(...) is any shape
[spec]                   a list of any length
(spec, spec)             a tuple of exactly these
{"key": spec}            a dict with these keys; {str: spec} has any keys
Maybe(spec)              that, or None
None                     nothing: the value is dropped
"""

import reprlib
from dataclasses import dataclass
from types import EllipsisType
from typing import Any

import numpy as np

from ..sandbox.protocol import Opaque

NAMES = {float: "a number", int: "a whole number", bool: "True or False", str: "a string"}


class Mismatch(Exception):
    """The message continues "<the call> gave "."""


class Array:
    def __init__(self, *shape: int | EllipsisType | None, finite: bool = True) -> None:
        self.shape, self.finite = shape, finite

    def __str__(self) -> str:
        sides = ", ".join("any" if side is None else str(side) for side in self.shape)
        return "a tensor" if self.shape == (...,) else f"shape ({sides}{',' * (len(self.shape) == 1)})"

    def fits(self, shape: tuple[int, ...]) -> bool:
        if self.shape == (...,):
            return True
        return len(shape) == len(self.shape) and all(a in (None, b) for a, b in zip(self.shape, shape, strict=True))


@dataclass(frozen=True)
class Maybe:
    spec: Any


def conform(value: Any, spec: Any) -> Any:
    """`value` as `spec` describes it, or Mismatch."""
    if spec is None:
        return None
    if isinstance(spec, Maybe):
        return None if value is None else conform(value, spec.spec)
    if isinstance(spec, Array):
        _require(isinstance(value, np.ndarray) and spec.fits(value.shape), value, str(spec))
        if spec.finite and not np.isfinite(value).all():
            raise Mismatch("NaN or infinity, expected finite numbers")
        return value
    if isinstance(spec, list):
        _require(isinstance(value, list), value, "a list")
        return [conform(item, spec[0]) for item in value]
    if isinstance(spec, tuple):
        _require(isinstance(value, list) and len(value) == len(spec), value, f"{len(spec)} values")
        return tuple(conform(item, part) for item, part in zip(value, spec, strict=True))
    if isinstance(spec, dict):
        _require(isinstance(value, dict), value, "a dict")
        fields = dict.fromkeys(value, spec[str]) if str in spec else spec
        _require(fields.keys() <= value.keys(), value, f"the keys {', '.join(fields)}")
        return {key: conform(value[key], part) for key, part in fields.items()}
    if spec is not str and isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if spec in (float, int):
        _require(type(value) in (int, spec) and abs(value) < (1e300 if spec is float else 2**62), value, NAMES[spec])
        return spec(value)
    _require(type(value) is spec, value, NAMES[spec])
    return value


def _require(condition: bool, value: Any, wanted: str) -> None:
    if not condition:
        raise Mismatch(f"{_describe(value)}, expected {wanted}")


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"shape {value.shape}"
    if isinstance(value, Opaque):
        return f"an object of type {value.type_name}"
    return " ".join(reprlib.repr(value).split())
