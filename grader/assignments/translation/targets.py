"""The targets of the built-in data (benchmarks/targets.md)."""

from ...datasets import Targets

ZERO, FULL = 35, 95
TARGETS = {"bleu": {"zero": ZERO, "full": FULL}}
RELEASED: Targets = {"bleu": (5, 95)}  # by version 0.1
