"""From measured scores to a ramp. All sums are done on the ramp's own scale, turned so that more is better."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

from ...checking import Ramp

LUCK = 3.5  # standard deviations: about the best of several thousand draws


def luckiest(untrained: Sequence[float], default: Ramp) -> float:
    """What a student could get by trying seeds and not training: at least the best of these scores."""
    values = [_merit(value, default) for value in untrained]
    middle = statistics.median(values)
    # The spread of the better half, since a bad draw can be very bad and says nothing about a good one.
    spread = math.sqrt(statistics.fmean((value - middle) ** 2 for value in sorted(values)[len(values) // 2 :]))
    return _value(max(*values, middle + LUCK * spread), default)


def best_of(values: Sequence[float], default: Ramp) -> float:
    return max(values, key=lambda value: _merit(value, default))


def fit(baselines: Sequence[float], scores: Sequence[float], default: Ramp, margin: float) -> Ramp | None:
    """The ramp on which no baseline earns anything, and the worst score earns everything with room to spare.

    The room is `margin` of the ramp, or the scores' standard deviation if that is more, but at most half the ramp.
    There is no such ramp unless every score beats every baseline.
    """
    merits = [_merit(value, default) for value in scores]
    zero, worst = max(_merit(value, default) for value in baselines), min(merits)
    if worst - zero < 1e-9:
        return None
    room = max(margin * (worst - zero), min(statistics.pstdev(merits), (worst - zero) / 2))
    zero, full = _value(zero, default), _value(worst - room, default)
    # Three digits for the ramp's length. Both ends are rounded towards each other.
    digits = 2 - math.floor(math.log10(min(abs(full - zero), *([zero, full] if default.log else [math.inf]))))
    sign = math.copysign(10**digits, default.full - default.zero)
    zero, full = math.ceil(round(zero * sign, 7)) / sign, math.floor(round(full * sign, 7)) / sign
    return replace(default, zero=round(zero, digits) + 0.0, full=round(full, digits) + 0.0)


def apart(one: float, other: float, ramp: Ramp) -> float:
    """The distance between two scores, as a share of the ramp."""
    return abs(_merit(one, ramp) - _merit(other, ramp)) / (_merit(ramp.full, ramp) - _merit(ramp.zero, ramp))


def _merit(value: float, ramp: Ramp) -> float:
    return (math.log(max(value, 1e-9)) if ramp.log else value) * (1 if ramp.full > ramp.zero else -1)


def _value(merit: float, ramp: Ramp) -> float:
    value = merit if ramp.full > ramp.zero else -merit
    return math.exp(value) if ramp.log else value
