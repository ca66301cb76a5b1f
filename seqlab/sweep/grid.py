"""A command line whose flags have several values each, as the list of settings that it stands for."""

import itertools
import math
from argparse import Action, ArgumentParser, _AppendAction
from dataclasses import dataclass
from typing import Any

from ..command import Command
from ..errors import UserError
from ..settings import Settings

MAX_RUNS = 1000
CASE = "--case"
DEFAULT = "default"  # the value that leaves a flag out
SWITCH = {"on": True, "true": True, "yes": True, "1": True, "off": False, "false": False, "no": False, "0": False}
REFUSED = {
    "--promote": "a sweep never replaces the graded weights",
    "--restore": "to resume a sweep, just run the same command again",
    "--run_name": "name the sweep with --sweep_name",
    "--evaluate": "a sweep only trains",
    "--infer": "a sweep only trains",
}


@dataclass(frozen=True)
class Choice:
    """One value of one flag."""

    text: str  # as the table shows it
    words: tuple[str, ...] = ()  # as the assignment's command takes it


@dataclass(frozen=True)
class Setting:
    """One point of the grid."""

    values: dict[str, str]  # of the flags that differ between the settings
    command: Command[Any]
    args: Settings

    @property
    def label(self) -> str:
        return ", ".join(f"{flag}={value}" for flag, value in self.values.items() if value) or "defaults"


def expand(command: Command[Any], words: list[str], runs_each: int = 1) -> list[Setting]:
    """Every combination of the values in `words`, each checked by the assignment's own parser."""
    parser = (command.tuned() or command).parser()
    shared, *cases = (_read_axes(parser, part) for part in _split_cases(words))
    grids = [shared | case for case in cases] or [shared]
    runs = runs_each * sum(math.prod(map(len, grid.values())) for grid in grids)
    if runs > MAX_RUNS:
        raise UserError(f"this grid has {runs:,} runs, and a sweep takes at most {MAX_RUNS:,}")
    points = [dict(zip(grid, row, strict=True)) for grid in grids for row in itertools.product(*grid.values())]
    flags = dict.fromkeys(flag for point in points for flag in point)
    varied = [flag for flag in flags if len({point.get(flag) for point in points}) > 1]
    settings: list[Setting] = []
    for point in points:
        typed = [word for choice in point.values() for word in choice.words]
        suited = command.suited_to(typed)
        args = suited.parse(typed)
        for flag, choice in point.items():
            if choice.text == "off" and flag.nargs == 0 and flag.dest in args.flags:  # --best may have turned it on
                setattr(args, flag.dest, False)
        if all(args != other.args for other in settings):  # 0.1 and 1e-1 are one setting
            settings.append(Setting({_name(flag): point.get(flag, Choice("")).text for flag in varied}, suited, args))
    return settings


def _split_cases(words: list[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for word in words:
        if word == CASE:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _read_axes(parser: ArgumentParser, words: list[str]) -> dict[Action, list[Choice]]:
    """The choices for each flag."""
    groups: list[list[str]] = []  # a flag, then its values
    for word in words:
        if word.startswith("--"):
            groups.append(word.split("=", 1))
        elif groups:
            groups[-1].append(word)
        else:
            raise UserError(f"{word!r} belongs to no flag (see --help)")
    axes: dict[Action, list[Choice]] = {}
    for spelling, *values in groups:
        if spelling in REFUSED:
            raise UserError(f"{spelling} has no place in a sweep: {REFUSED[spelling]}")
        flag = parser._option_string_actions.get(spelling)
        if flag is None:
            raise UserError(f"{spelling} is not a flag of this assignment (see {parser.prog} --help)")
        choices = axes.setdefault(flag, [])
        if isinstance(flag, _AppendAction):  # as in training, each --data adds a folder to the same run
            earlier = choices.pop() if choices else Choice("")
            choices.append(Choice(" ".join([earlier.text, *values]).strip(), (*earlier.words, spelling, *values)))
        else:
            choices += _choices(flag, spelling, values)
    return axes


def _choices(flag: Action, spelling: str, values: list[str]) -> list[Choice]:
    if flag.nargs == 0 or flag.choices or flag.type not in (None, str):  # free text keeps its commas
        values = [piece.strip() for value in values for piece in value.split(",") if piece.strip()]
    if flag.nargs == 0:
        return [_switch(spelling, value) for value in values or ["on"]]
    if flag.nargs not in (None, "?") or not values:  # a list is one value: repeat the flag for another
        return [Choice(DEFAULT) if values == [DEFAULT] else Choice(" ".join(values), (spelling, *values))]
    return [Choice(DEFAULT) if value == DEFAULT else Choice(value, (f"{spelling}={value}",)) for value in values]


def _switch(spelling: str, value: str) -> Choice:
    if value.lower() not in SWITCH:
        raise UserError(f"{spelling} is a switch, so its values are off and on, not {value!r}")
    return Choice("on", (spelling,)) if SWITCH[value.lower()] else Choice("off")


def _name(flag: Action) -> str:
    return flag.option_strings[0].lstrip("-")
