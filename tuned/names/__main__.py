"""python -m homework.names --best"""

from dataclasses import dataclass, replace
from typing import Any

import seqlab
from homework.names import __main__ as textbook
from seqlab import flag

from ..settings import Tuned
from . import WEIGHTS
from .mining import hard_batches


@dataclass
class Settings(Tuned, textbook.Settings):
    """Train a model to guess a surname's nationality, score it, or ask it about names on standard input."""

    assignment = replace(textbook.Settings.assignment, weights=WEIGHTS)

    mining: bool = flag(False, "draw the names that the model gets wrong more often")

    @staticmethod
    def best_defaults(seconds: float | None) -> dict[str, Any]:
        muon = {"optimizer": "muon", "learning_rate": 0.04, "adam_rate": 0.02, "weight_decay": 0.01}
        model = {"model": "cnn", "hidden_layer_size": 64, "num_layers": 2}
        return muon | model | {"mining": True, "batch_size": 256, "samples": 4000, "print_delay": 500}


def train(settings: Settings) -> None:
    textbook.train(settings, hard_batches if settings.mining else textbook.random_batches)


command = seqlab.Command(Settings, train, textbook.evaluate, textbook.infer)

if __name__ == "__main__":
    command()
