"""Train the gated TCN: python -m homework.train --best"""

from dataclasses import dataclass, replace
from typing import Any

import seqlab
from homework import models as textbook_models
from homework import train as textbook
from seqlab import flag

from .models import TCN, WEIGHTS, GatedBlock, load_model
from .settings import Tuned


@dataclass
class Settings(Tuned, textbook.Settings):
    assignment = replace(textbook.Settings.assignment, weights=WEIGHTS)

    gated: bool = flag(False, "the tuned network")
    dropout: float = flag(0.0, "inside each block; it takes the tuned network", at_least=0, below=1)

    @staticmethod
    def best_defaults(seconds: float | None) -> dict[str, Any]:
        tuned = {"gated": True, "optimizer": "muon", "adam_rate": 0.01, "length": 200}
        if seconds is not None and seconds < 150:  # a small model learns more in a short time
            return tuned | {"channels": 64, "dilations": [1, 2, 4, 1, 8], "learning_rate": 0.02}
        # A long run passes over the text many times, so it must be kept from learning it by heart.
        model = {"channels": 96, "dilations": [1, 2, 4, 1, 8, 2], "dropout": 0.12, "weight_decay": 0.1}
        return tuned | model | {"learning_rate": 0.012, "batch_size": 24}


def train(settings: Settings) -> None:
    def with_dropout(model: textbook_models.TCN) -> textbook_models.TCN:
        for block in model.modules():
            if isinstance(block, GatedBlock):
                block.dropout = settings.dropout
        return model

    build = TCN if settings.gated or settings.dropout else textbook_models.TCN
    textbook.train(settings, lambda **sizes: with_dropout(build(**sizes)), lambda path: with_dropout(load_model(path)))


command = seqlab.Command(Settings, train)

if __name__ == "__main__":
    command()
