"""What a script from --explain runs on: the student's real files, in this process, outside the sandbox."""

import os

os.environ["SEQLAB_CHILD"] = "1"  # before any probe is imported

import faulthandler
import importlib
import io
import linecache
import sys
import traceback
from collections import Counter
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from numpy import array

from ..judge import grade
from ..probing.probe import PROBES
from ..report.terminal import describe
from ..sandbox import protocol, submitted
from ..sandbox.faults import shape_of
from ..sandbox.launcher import Launcher
from ..sandbox.weights import adjust_torch
from ..settings import Settings

__all__ = ["Case", "array"]

SECONDS = 20  # for a call, unless a debugger is attached


class Case:
    def __init__(self, script: str, package: str) -> None:
        self._package, self._launcher = Path(package), Launcher()
        with Path(script).with_suffix(".inputs").open("rb") as file:
            self.saved = protocol.receive(file)
        self._visits: Counter[tuple[str, int]] = Counter()
        submitted.install(self._package.parent, package=self._package)
        adjust_torch(check_write=lambda _: None)

    def call(self, probe: str, arguments: dict[str, Any], seed: int, expected: Any) -> None:
        """Make the call that failed, and print what comes of it."""
        home, debugger = Path.cwd(), sys.gettrace()
        sys.settrace(None)
        for earlier in self.saved["earlier"]:  # a model that the grader keeps is built by one of these
            with suppress(BaseException), redirect_stdout(io.StringIO()):
                _run(*earlier)
        if not debugger:
            faulthandler.dump_traceback_later(SECONDS, exit=True)
        sys.settrace(self._trace if "--shapes" in sys.argv else debugger)
        try:
            print("It gives:", _run(probe, arguments, seed), sep="\n")
            if expected is not None:
                print("The check expects:", expected, sep="\n")
        except (Exception, submitted.Runaway):
            traceback.print_exc(file=sys.stdout)
        finally:
            sys.settrace(debugger)
            faulthandler.cancel_dump_traceback_later()
            os.chdir(home)

    def check(self, assignment: str, part: str, name: str, data: str) -> None:
        """Run the whole check on the files as they are now, and exit with status 1 unless it passes."""
        settings = Settings((assignment,), data=Path(data), parts=(f"{assignment}.{part}",))
        with self._launcher:
            [result] = [each for each in grade(self._package, self._launcher, settings).checks if each.name == name]
        print(f"\n{result.status}: {result.title}", *describe(result) * (result.status != "passed"), sep="\n")
        sys.exit(result.status != "passed")

    def _trace(self, frame: FrameType, *_: Any) -> Any:
        file, shown, last = frame.f_code.co_filename, dict[str, str](), 0
        if self._package not in Path(file).parents:
            return None

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last
            now = {
                name: shape
                for name, value in frame.f_locals.items()
                if torch.is_tensor(value) and (shape := shape_of(value))
            }
            changed = ", ".join(f"{name} {shape}" for name, shape in now.items() if shown.get(name) != shape)
            line = last or frame.f_code.co_firstlineno
            self._visits[file, line] += 1
            if self._visits[file, line] <= 2:
                print(
                    f"{Path(file).name}:{line:<4} {linecache.getline(file, line).strip()[:80]:<80}  {changed}".rstrip()
                )
            shown.update(now)
            last = frame.f_lineno
            return on_line

        return on_line


def _run(name: str, arguments: dict[str, Any], seed: int) -> Any:
    importlib.import_module(name.rpartition(".")[0])
    submitted.reset(seed)
    torch.set_grad_enabled(PROBES[name].grad)
    return PROBES[name].run(arguments)
