"""What the checks of the two functions that compute a loss have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...probing import Floats

# Whether the stand-in model gives (B, 1). Code that needs this is charged at the edges, and runs elsewhere.
AS_COLUMN = (False, True)
STAY_FINITE = "torch's own binary cross-entropy stays finite: it takes each sentence's log, and guards against log(0)."


def entropy(p: Floats, labels: Any) -> Any:
    return -(labels * np.log(p) + (1 - labels) * np.log(1 - p))


# Each sentence's loss, from probabilities and labels: under "" the right one, and under each mistake what that gives.
LOSSES: dict[str, Callable[[Floats, Floats], Any]] = {
    "": entropy,
    "The model gives probabilities, and this applies a second sigmoid, as a loss for logits does.": (
        lambda p, labels: entropy(1 / (1 + np.exp(-p)), labels)
    ),
    "That is the squared error. Use binary cross-entropy.": lambda p, labels: (p - labels) ** 2,
    "That is the absolute error. Use binary cross-entropy.": lambda p, labels: np.abs(p - labels),
    "The minus sign is missing: this is the log-probability.": lambda p, labels: -entropy(p, labels),
    "The labels 0 and 1 are swapped.": lambda p, labels: entropy(p, 1 - labels),
    "Only sentences with the label 1 have a loss: the term for the label 0 is missing.": (
        lambda p, labels: labels * entropy(p, labels)
    ),
    "The labels are not used: every sentence is treated as grammatical.": lambda p, labels: -np.log(p),
    "The logarithm has base 2. Use the natural one.": lambda p, labels: entropy(p, labels) / np.log(2),
    "The probabilities and the labels are swapped in the call.": lambda p, labels: 100 * np.abs(p - labels),
    "That is cross_entropy, which treats the batch as classes. Use binary cross-entropy.": (
        lambda p, labels: len(p) * labels * (np.logaddexp.reduce(p) - p)
    ),
    "(B, 1) broadcasts with (B,), so each probability is scored against every label.": (
        lambda p, labels: entropy(p, labels.mean())
    ),
}
