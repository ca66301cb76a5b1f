"""The targets: from a guess by one letter to the sheet's recipe (benchmarks/targets.md)."""

from ...datasets import Targets

ZERO, FULL = 0.29, 0.95
COURSE_FULL = 0.93  # on the course's 18 classes, and for any folder without targets of its own
TARGETS = {"accuracy": {"zero": ZERO, "full": FULL}}
RELEASED: Targets = {"accuracy": (0.05, 0.95)}  # by version 0.1
