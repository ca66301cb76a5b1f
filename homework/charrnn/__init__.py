"""A character-level language model, on a GRU that is written out by hand."""

from pathlib import Path
from typing import Any

from .. import load_weights
from .char_rnn import CharRNN
from .decoder import Decoder, all_characters, char_tensor
from .gru import GRU

__all__ = ["GRU", "CharRNN", "Decoder", "all_characters", "char_tensor", "load_model"]

WEIGHTS = Path(__file__).with_name("weights.th")


def load_model(path: Path = WEIGHTS, **changes: Any) -> Decoder:
    """The saved decoder, on the CPU and in eval mode. `changes` replace its arguments, as gru="torch" does."""
    return load_weights(path, lambda **config: Decoder(**config | changes))
