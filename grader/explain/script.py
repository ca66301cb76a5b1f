"""Writes a failing call as a script that a student can run and debug. Nothing of hidden data goes into one."""

import itertools
import pprint
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from ..checking import Check
from ..files import write_whole
from ..part_run import PartRun
from ..results import CheckResult
from ..sandbox import protocol
from ..settings import Settings

FOLDER = Path("log", "explain")
HOME = Path(__file__).resolve().parents[2]
LONGEST = 1500  # characters of a value that is written out. A larger one goes in the file beside the script
TEMPLATE = """\
# A call that fails a check.
#
{comments}
#
# Run this file, or debug it in your editor with a breakpoint in your own code.
# With --shapes, it prints the shapes of the tensors after each line.
import sys

sys.path.insert(0, {home!r})
from grader.explain.case import Case, array

case = Case(__file__, package={package!r})
{arguments}
expected = {expected}

# A model's random weights come from the seed.
case.call({probe!r}, arguments, seed={seed}, expected=expected)
case.check({assignment!r}, {part!r}, {check!r}, data={data!r})
"""


def write_script(run: PartRun, check: Check, result: CheckResult, package: Path, settings: Settings) -> Path | None:
    if check not in run.failures or check not in run.seconds or run.on_hidden_data:
        return None
    failure = run.failures[check]
    if not (last := failure.call):
        return None
    earlier = itertools.takewhile(lambda call: call.arguments is not last.arguments, run.calls or ())
    saved: dict[str, Any] = {"earlier": [(each.probe.name, each.arguments, each.seed) for each in earlier]}

    def written(name: str, value: Any) -> str:
        text = pprint.pformat(_literal(value), width=110, compact=True, sort_dicts=False)
        if len(text) <= LONGEST:
            return text
        saved[name] = value
        return f"case.saved[{name!r}]"

    notes = [result.title, result.message, *[f"Likely cause: {result.hint}"] * bool(result.hint)]
    script = TEMPLATE.format(
        comments="\n".join(f"# {line}" for note in notes for line in textwrap.wrap(note, 116)),
        home=str(HOME),
        package=str(package.resolve()),
        arguments="\n".join(
            ["arguments = dict(", *(f"    {k}={written(k, v)}," for k, v in last.arguments.items()), ")"]
        ),
        expected=written("expected", failure.expected),
        probe=last.probe.name,
        seed=last.seed,
        assignment=run.assignment.name,
        part=run.part.name,
        check=check.name,
        data=str(settings.data.resolve()),
    )
    path = FOLDER / f"{run.assignment.name}_{run.part.name}_{check.name}.py"
    try:
        write_whole(path.with_suffix(".inputs"), protocol.encode(saved))
    except protocol.ProtocolError:  # too large
        return None
    write_whole(path, script.encode())
    return path


class _Code(str):
    def __repr__(self) -> str:
        return str(self)


def _literal(value: Any) -> Any:
    """`value` as something whose repr is Python that makes it again."""
    if isinstance(value, np.ndarray):
        if value.size > LONGEST or not value.size or not np.isfinite(value).all():
            return _Code("." * (LONGEST + 1))
        numbers = np.array2string(value, separator=", ", threshold=LONGEST + 1, floatmode="unique", max_line_width=100)
        return _Code(f"array({numbers}, {value.dtype.name!r})")
    if hasattr(value, "_asdict"):
        defaults = value._field_defaults
        return {k: _literal(v) for k, v in value._asdict().items() if k not in defaults or v is not defaults[k]}
    if isinstance(value, list | tuple):
        return [_literal(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _literal(item) for key, item in value.items()}
    value = value.item() if isinstance(value, np.generic) else value
    return _Code(f"float('{value}')") if isinstance(value, float) and not np.isfinite(value) else value
