"""The command line that every assignment shares, and the hand-over to tuned/ where a checkout has it."""

import random
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch

from . import checkpoint
from .console import one_line_errors
from .devices import choose_device
from .eager import defer_compiler
from .errors import OtherModel, UserError
from .flags import Parser
from .settings import Settings

S = TypeVar("S", bound=Settings)

# A run that goes on keeps its flags, except these, which are about one invocation.
NOT_RESTORED = ("restore", "warm_start", "device", "log_dir", "run_name", "promote", "no_check")
BUDGETS = {"seconds", "steps", "samples", "epochs", "n_epochs", "num_epochs"}
EXCLUSIVE = (("warm_start", "restore"), ("promote", "no_promote"))


@dataclass
class Command(Generic[S]):
    """A training script: its settings, and what --train, --evaluate and --infer do. Call it to run it."""

    settings: type[S]
    train: Callable[[S], object]
    evaluate: Callable[[S], object] | None = None
    infer: Callable[[S], object] | None = None

    def __call__(self, argv: Sequence[str] | None = None) -> None:
        words = list(sys.argv[1:] if argv is None else argv)
        with one_line_errors():
            command = self.suited_to(words)
            command.run(command.parse(words))

    def run(self, settings: S) -> None:
        settings.device = choose_device(settings.device)
        defer_compiler()
        torch.set_flush_denormal(True)  # a fading gradient can slow a CPU several times over
        resumes = settings.restore and settings.mode == "train"
        seed = settings.seed + (_resume(settings)["step"] if resumes else 0)  # don't replay the first batches
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.manual_seed(seed)
        try:
            with torch.set_grad_enabled(settings.mode == "train"):
                getattr(self, settings.mode)(settings)
        except OtherModel:  # the weights may be a tuned model's
            if not (settings.start and (tuned := self.tuned())):
                raise
            same = tuned.settings.from_flags(settings.flags)
            same.mode, same.typed, same.draws_curves = settings.mode, settings.typed, settings.draws_curves
            tuned.run(same)

    def parser(self) -> Parser:
        # A dataclass with no docstring of its own is given its signature as one.
        about = (kind.__doc__ for kind in self.settings.__mro__ if kind is not Settings and hasattr(kind, "assignment"))
        description = next((text for text in about if text and not re.match(r"\w+\(", text)), None)
        parser = Parser(self.settings.assignment.module, description)
        modes = parser.add_mutually_exclusive_group() if self.evaluate or self.infer else None
        for mode, text in (("train", "train"), ("evaluate", "score saved weights"), ("infer", "answer each line")):
            if modes and getattr(self, mode):
                modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=text)
        parser.add_fields(self.settings, {"optimizer": self.settings.optimizers})
        return parser

    def parse(self, words: Sequence[str]) -> S:
        """The settings: what is typed comes first, then the flags of a run that goes on, then the defaults."""
        parser = self.parser()
        typed = vars(parser.parse_args(words))
        mode = typed.pop("mode", None) or "train"
        for one, other in EXCLUSIVE:
            if one in typed and other in typed:
                parser.error(f"argument --{other}: not allowed with argument --{one}")
        defaults = self.settings.defaults_for(typed)
        if typed.get("restore") and mode == "train":
            saved = _resume(self.settings.from_flags(typed))["flags"]
            defaults = {name: value for name, value in saved.items() if name not in NOT_RESTORED}
            if typed.keys() & BUDGETS:  # one that is typed replaces the run's own
                defaults = {name: value for name, value in defaults.items() if name not in ("seconds", "steps")}
            defaults["no_promote"] = defaults["no_promote"] and "promote" not in typed
        settings: S = self.settings.from_flags(defaults | typed)
        settings.mode, settings.typed = mode, frozenset(typed)
        settings.schedule = settings.schedule or ("decay" if settings.seconds else "constant")
        if settings.optimizer not in settings.optimizers:
            raise UserError(f"the run was trained with {settings.optimizer}, which is not here: give an --optimizer")
        return settings

    def tuned(self) -> "Command[Any] | None":
        """The tuned variant of this command. A handout has none."""
        other = find_command(self.settings.assignment.name, "tuned")
        return None if other is None or self.settings.assignment == other.settings.assignment else other

    def suited_to(self, words: Sequence[str]) -> "Command[Any]":
        """This command, or the tuned one if `words` ask for what only that has, or name a run that used it."""
        if {"-h", "--help"} & set(words):
            return self.tuned() or self
        try:
            typed = vars(self.parser().parse_args(words))
        except UserError:
            return self.tuned() or self
        start = self.settings.from_flags(typed).start
        if start and (resume := checkpoint.read(start)["resume"]):
            saved, own = resume["flags"], self.settings().flags
            if saved.keys() - own.keys() and (tuned := self.tuned()):
                extras = {name: default for name, default in tuned.settings().flags.items() if name not in own}
                changed = any(saved.get(name, default) != default for name, default in extras.items())
                if changed or saved["optimizer"] not in self.settings.optimizers:
                    return tuned
        return self


def _scripts(package: str) -> dict[str, str]:
    """The module of each assignment's training script in homework/ or tuned/."""
    spec = find_spec(package)
    scripts: dict[str, str] = {}
    for folder in map(Path, (spec and spec.submodule_search_locations) or []):
        scripts |= {path.parent.name: f"{package}.{path.parent.name}.__main__" for path in folder.glob("*/__main__.py")}
        if (folder / "train.py").is_file():
            scripts["language"] = f"{package}.train"
    return scripts


def assignments() -> list[str]:
    return sorted(_scripts("homework"))


def find_command(assignment: str, package: str = "homework") -> Command[Any] | None:
    module = _scripts(package).get(assignment)
    return import_module(module).command if module else None


def _resume(settings: Settings) -> dict[str, Any]:
    assert settings.start is not None
    if not (resume := checkpoint.read(settings.start)["resume"]):
        raise UserError(f"{settings.start} holds weights, but no run to resume: use --warm_start")
    return resume
