"""The tuned character RNN: a faster GRU, and a decoder that can repeat what it has read."""

from pathlib import Path
from typing import Any

from homework import load_weights
from homework.charrnn.decoder import GRUS, Decoder

from .copying import CopyingDecoder
from .ensemble import DecoderEnsemble
from .fused import FusedGRU

__all__ = ["load_model"]

WEIGHTS = Path(__file__).with_name("weights.th")

GRUS["fused"] = FusedGRU  # one more choice for both decoders


def load_model(path: Path = WEIGHTS, **changes: Any) -> Decoder:
    """The saved decoder, tuned or not, on the CPU and in eval mode."""

    def build(copying: bool = False, **config: Any) -> Decoder:
        if "members" in config:
            return DecoderEnsemble(**config | changes)
        return (CopyingDecoder if copying else Decoder)(**config | changes)

    return load_weights(path, build)
