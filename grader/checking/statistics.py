"""Distributions, and judging random output with a known chance of failing a correct solution."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def log_softmax(scores: NDArray[Any], axis: int = -1) -> NDArray[Any]:
    return scores - np.logaddexp.reduce(scores, axis, keepdims=True)


def implausible(count: int, trials: int, probability: float, risk: float) -> bool:
    """Whether `count` successes in independent `trials` rule out `probability`.

    By the Chernoff bound, the chance of True for a sound sampler is below `risk`. A check that asks
    several times adds up the risks, and keeps the sum below one in a million.
    """
    share = count / trials
    pairs = [(share, probability), (1 - share, 1 - probability)]
    divergence = sum(seen * math.log(seen / due) if due > 0 else math.inf for seen, due in pairs if seen > 0)
    return trials * divergence > math.log(2 / risk)
