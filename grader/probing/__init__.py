"""Probes: typed functions that a check calls in the judge, and that run in the child.

A module of probes is imported on both sides. The judge has no torch, so the module imports it under `if IN_CHILD`.
"""

from .probe import IN_CHILD, Probe, probe
from .values import Bools, Floats, Ints, plain

__all__ = ["IN_CHILD", "Bools", "Floats", "Ints", "Probe", "plain", "probe"]
