"""The targets of the built-in data (benchmarks/targets.md)."""

from ...datasets import Targets

ZERO, FULL = 990, 600
TARGETS = {"median_rank": {"zero": ZERO, "full": FULL}}
RELEASED: Targets = {"median_rank": (18_000, 600)}  # by version 0.1
