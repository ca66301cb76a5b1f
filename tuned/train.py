"""Train the gated TCN: python -m homework.train --best"""

from dataclasses import dataclass, replace
from typing import Any

import seqlab
from homework import models as textbook_models
from homework import train as textbook
from seqlab import flag

from .dropout import SharedDropout
from .models import WEIGHTS, load_model, new_model
from .settings import Ensembled


@dataclass
class Settings(Ensembled, textbook.Settings):
    assignment = replace(textbook.Settings.assignment, weights=WEIGHTS)

    gated: bool = flag(False, "the tuned network")
    copying: bool = flag(False, "the tuned network, able to repeat what it has read")
    dropout: float = flag(0.0, "inside each block; it takes the tuned network", at_least=0, below=1)

    @staticmethod
    def best_defaults(seconds: float | None) -> dict[str, Any]:
        tuned = {"gated": True, "optimizer": "muon", "adam_rate": 0.01, "length": 200}
        if seconds is not None and seconds < 150:  # a small model learns more in a short time
            return tuned | {"channels": 64, "dilations": [1, 2, 4, 1, 8], "learning_rate": 0.02}
        # A long run passes over the text many times, so it must be kept from learning it by heart.
        model = {"channels": 128, "dilations": [1, 2, 4, 1, 8, 2], "dropout": 0.12, "weight_decay": 0.1}
        return tuned | model | {"learning_rate": 0.012, "batch_size": 20, "length": 250, "copying": True}


def train(settings: Settings) -> None:
    def with_dropout(model: textbook_models.TCN) -> textbook_models.TCN:
        for module in model.modules():
            if isinstance(module, SharedDropout):
                module.p = settings.dropout
        return model

    def build(**sizes: Any) -> textbook_models.TCN:
        if settings.gated or settings.dropout or settings.copying or settings.members > 1:
            return with_dropout(new_model(settings.members, copying=settings.copying, **sizes))
        return textbook_models.TCN(**sizes)

    with settings.sharing_cores():
        textbook.train(settings, build, lambda path: with_dropout(load_model(path)))


command = seqlab.Command(Settings, train)

if __name__ == "__main__":
    command()
