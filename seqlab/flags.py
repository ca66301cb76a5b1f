"""Command-line flags, made from the fields of a dataclass."""

import dataclasses
import math
import operator
import types
import typing
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NoReturn

from .errors import UserError

_BOUNDS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}


def flag(
    default: Any,
    help: str,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
    metavar: str | None = None,
    const: Any = None,
    repeat: bool = False,
) -> Any:
    """A field of a Settings class, which becomes the flag of the same name. Its type says how it is read.

    With `const`, the flag may be given without a value. A list takes several values after one flag or, with
    `repeat`, one value each time that the flag is given.
    """
    bounds = dict(zip(_BOUNDS, (above, at_least, below, at_most), strict=True))
    metadata = {"help": help, "bounds": bounds, "metavar": metavar, "const": const, "repeat": repeat}
    if isinstance(default, list):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


class Parser(ArgumentParser):
    """A parser whose errors are one line."""

    def __init__(self, module: str, description: str | None) -> None:
        super().__init__(f"python -m {module}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see --help)")

    def add_fields(self, kind: type[Any], choices: Mapping[str, Sequence[str]]) -> None:
        """Add a flag for each field of the dataclass `kind`. Parsing gives only the flags that were typed."""
        hints, defaults = typing.get_type_hints(kind), kind()
        for name in (field.name for field in dataclasses.fields(kind) if field.init):
            declared = (getattr(base, "__dataclass_fields__", {}).get(name) for base in kind.__mro__)
            about: Mapping[str, Any] = next((field.metadata for field in declared if field and field.metadata), {})
            options, default = _options(hints[name], about), getattr(defaults, name)
            if name in choices:
                options |= {"type": str.lower, "choices": choices[name]}
            shown = " ".join(map(str, default)) if isinstance(default, list) else default
            text = about.get("help", "") + ("" if default is None or default is False else f" (default: {shown})")
            self.add_argument(f"--{name}", default=SUPPRESS, help=text, **options)


def number(kind: Callable[[str], float], **bounds: float | None) -> Callable[[str], Any]:
    """An argparse type for a finite number within `bounds`, which are those of `flag`."""
    limits = {name: limit for name, limit in bounds.items() if limit is not None}

    def parse(text: str) -> float:
        value = kind(text)
        if not (abs(value) < math.inf and all(_BOUNDS[name](value, limit) for name, limit in limits.items())):
            rule = " and ".join(f"{name.replace('_', ' ')} {limit}" for name, limit in limits.items())
            raise ArgumentTypeError(f"must be {rule or 'finite'}, not {text}")
        return value

    parse.__name__ = kind.__name__  # argparse quotes it: "invalid int value"
    return parse


def _options(hint: Any, about: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of add_argument for a field of this type."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):  # X | None
        return _options(arguments[0], about)
    if hint is bool:
        return {"action": "store_true"}
    if origin is list:
        return _options(arguments[0], about) | ({"action": "append"} if about.get("repeat") else {"nargs": "+"})
    options = {"metavar": about.get("metavar")}
    if about.get("const") is not None:
        options |= {"nargs": "?", "const": about["const"]}
    if origin is Literal:
        return options | {"type": str.lower, "choices": arguments}
    return options | {"type": number(hint, **about.get("bounds", {})) if hint in (int, float) else hint}
