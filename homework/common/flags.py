"""A parser whose errors are one line, and types for flags that have a range."""

import math
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import NoReturn, TypeVar

from .errors import UserError

Number = TypeVar("Number", int, float)


class Parser(ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(
            f"python -m {command}",
            description=description,
            formatter_class=ArgumentDefaultsHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see --help)")


def within(kind: type[Number], allowed: Callable[[Number], bool], rule: str) -> Callable[[str], Number]:
    """An argparse type for a finite number that is `allowed`. `rule` says which those are."""

    def parse(text: str) -> Number:
        value = kind(text)
        if not (math.isfinite(value) and allowed(value)):
            raise ArgumentTypeError(f"must be {rule}, not {text}")
        return value

    parse.__name__ = kind.__name__  # argparse quotes it: "invalid int value"
    return parse


def positive(kind: type[Number]) -> Callable[[str], Number]:
    return within(kind, lambda value: value > 0, "above 0")


def at_least(lowest: Number) -> Callable[[str], Number]:
    return within(type(lowest), lambda value: value >= lowest, f"at least {lowest}")


probability = within(float, lambda value: 0 <= value < 1, "from 0 to below 1")
