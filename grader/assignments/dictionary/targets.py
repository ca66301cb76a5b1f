"""The targets of the built-in data (benchmarks/targets.md)."""

from ...datasets import Targets

ZERO, FULL = 990, 600
TARGETS = {"median_rank": {"zero": ZERO, "full": FULL}}


def renewed(own: Targets) -> Targets:
    """The built-in data of version 0.1 has a zero that needs no training to beat, so it gets today's."""
    return {"median_rank": (ZERO, FULL)} if own == {"median_rank": (18_000, 600)} else own
