"""A character-level language model, on a GRU that is written out by hand."""

from pathlib import Path
from typing import Any

from ..common import checkpoint
from .char_rnn import CharRNN
from .decoder import Decoder, all_characters, char_tensor
from .gru import GRU

__all__ = ["GRU", "CharRNN", "Decoder", "all_characters", "char_tensor", "load_model"]

WEIGHTS = Path(__file__).with_name("weights.th")


def build_decoder(**config: Any) -> Decoder:
    """An untrained decoder of the kind that `config` describes."""
    # BEGIN STAFF
    if config.pop("copying", False):
        from .copying import CopyingDecoder

        return CopyingDecoder(**config)
    # END STAFF
    return Decoder(**config)


def load_model() -> Decoder:
    """The graded weights, on the CPU and in eval mode."""
    return checkpoint.load(WEIGHTS, build_decoder)
