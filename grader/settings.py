"""What a grading run is asked to do."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from .datasets.folders import BUILT_IN
from .sandbox.kernel import PROTECTIONS
from .sandbox.policy import Limits


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    assignments: tuple[str, ...] = ()  # with none, every one in the submission
    keyword: str = ""  # only the checks whose part, name or title holds it
    data: Path = BUILT_IN
    debug: bool = False  # the child gets the terminal, and no time limit
    seed: int = 0  # for the checks; a hidden data folder adds its own
    cores: int = field(default_factory=lambda: min(4, usable_cores()))
    time_factor: float = 1.0  # scales every part's time limits
    memory: int = Limits.memory
    kernel: tuple[str, ...] = PROTECTIONS  # those to apply, where the system has them
    user: str | None = None  # as root, run children as this user
    unreadable: tuple[Path, ...] = ()  # other submissions, in case they lie among the libraries
    waived: tuple[str, ...] = ()  # "assignment.part.check": passed without being run
    explain: bool = False  # look for the faulty line of each part that loses points
    file: str = ""  # only the parts that are written in this file of the package
    parts: tuple[str, ...] = ()  # only these, as "assignment.part"
    rough: bool = False  # never for a grade: estimate a trained model's points, without the guards against cheating
    reveal: bool = False  # for staff: show failures in full even on hidden data
