"""From a metric to a share of the points."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Ramp:
    """A metric earns nothing at `zero` and everything at `full`. Either may be the larger.

    Between them it is a straight line, in the metric or, with `log`, in its logarithm.
    """

    zero: float
    full: float
    log: bool = False

    def share(self, value: float) -> float:
        zero, full, value = (math.log(max(x, 1e-9)) if self.log else x for x in (self.zero, self.full, value))
        return min(1.0, max(0.0, (value - zero) / (full - zero)))
