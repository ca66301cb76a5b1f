"""The targets of the built-in data (benchmarks/targets.md)."""

from ...datasets import Targets

ZERO, FULL = 35, 95
TARGETS = {"bleu": {"zero": ZERO, "full": FULL}}


def renewed(own: Targets) -> Targets:
    """The built-in data of version 0.1 has a zero that needs no training to beat, so it gets today's."""
    return {"bleu": (ZERO, FULL)} if own == {"bleu": (5, 95)} else own
