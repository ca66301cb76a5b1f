"""The targets: from a guess by one letter to the sheet's recipe (benchmarks/targets.md)."""

from ...datasets import Targets

ZERO, FULL = 0.29, 0.95
COURSE_FULL = 0.93  # on the course's 18 classes, and for any folder without targets of its own
TARGETS = {"accuracy": {"zero": ZERO, "full": FULL}}


def renewed(own: Targets) -> Targets:
    """The built-in data of version 0.1 has a zero that needs no training to beat, so it gets today's."""
    if own == {"accuracy": (0.05, 0.95)}:
        return {"accuracy": (ZERO, FULL)}
    return own
