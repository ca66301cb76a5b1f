"""The command: python -m homework.acceptability"""

from .model import WEIGHTS
from .recipe import Recipe

# BEGIN STAFF
from .two_stages import TwoStages

# END STAFF


class AcceptabilityTask(
    # BEGIN STAFF
    TwoStages,
    # END STAFF
    Recipe,
):
    """Train an RNN to judge whether a sentence is grammatical."""

    name = "acceptability"
    command = "homework.acceptability"
    weights = WEIGHTS
    built = "acceptability"
    metric = "mcc"
    higher_is_better = True
