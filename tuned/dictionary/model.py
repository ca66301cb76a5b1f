"""The textbook model, with one more encoder to choose from."""

from pathlib import Path
from typing import Any

from homework import load_weights
from homework.dictionary import DefinitionModel, WordVectors
from homework.dictionary.vectors import matching

from .gated import GatedEncoder

WEIGHTS = Path(__file__).with_name("weights.th")


class TunedModel(DefinitionModel):
    def __init__(self, table: WordVectors, *args: Any, **kwargs: Any) -> None:
        super().__init__(table, *args, **kwargs)
        if self.config["encoder_type"] == "gated":
            self.encoder = GatedEncoder(self.input_vectors.shape[1], self.config["hidden_size"], table.width)


def load_model(path: Path = WEIGHTS, table: WordVectors | None = None) -> DefinitionModel:
    """The tuned weights, or textbook ones."""
    return load_weights(path, lambda landmarks, **config: TunedModel(matching(table, landmarks), **config))
