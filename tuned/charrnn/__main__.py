"""What python -m homework.charrnn --best runs: the textbook's loop, with the tuned decoder and settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import seqlab
from homework.charrnn import Decoder
from homework.charrnn import __main__ as textbook
from seqlab import flag

from ..settings import Ensembled
from . import WEIGHTS, load_model
from .copying import CopyingDecoder
from .ensemble import DecoderEnsemble


@dataclass
class Settings(Ensembled, textbook.Settings):
    """Train a character RNN on any text, and write more of it."""

    assignment = replace(textbook.Settings.assignment, weights=WEIGHTS)

    gru: Literal["own", "torch", "fused"] | None = None  # type: ignore[assignment]
    copying: bool = flag(False, "the tuned decoder, which can repeat what it has read")
    dropout: float = flag(0.0, "with --copying: between the layers", at_least=0, below=1)

    @staticmethod
    def best_defaults(seconds: float | None) -> dict[str, Any]:
        tuned = {"copying": True, "gru": "fused", "optimizer": "muon", "batch_size": 16, "print_every": 500}
        if seconds is not None and seconds < 200:  # a small model learns more in a short time
            rates = {"learning_rate": 0.025, "adam_rate": 0.02, "momentum": 0.8, "weight_decay": 0.05}
            return tuned | rates | {"hidden_size": 128, "n_layers": 2, "chunk_len": 128}
        # A long run passes over a megabyte of text ten times, so it must be kept from learning it by heart.
        rates = {"learning_rate": 0.015, "adam_rate": 0.01, "momentum": 0.85, "weight_decay": 0.15}
        return tuned | rates | {"hidden_size": 256, "n_layers": 2, "chunk_len": 192, "dropout": 0.1, "n_epochs": 2500}

    def new_model(self, vocab: str) -> Decoder:
        if self.copying:
            sizes: dict[str, Any] = {"vocab": vocab, "hidden_size": self.hidden_size, "n_layers": self.n_layers}
            sizes |= {"gru": self.gru or "own", "dropout": self.dropout}
            return CopyingDecoder(**sizes) if self.members == 1 else DecoderEnsemble(self.members, **sizes)
        if self.members > 1:
            raise seqlab.UserError("--members needs --copying: an ensemble is made of tuned decoders")
        if self.dropout:
            raise seqlab.UserError("--dropout needs --copying: the plain decoder has no dropout")
        return super().new_model(vocab)

    def loader(self) -> Callable[..., Decoder]:
        return partial(load_model, gru=self.gru) if self.gru else load_model


def train(settings: Settings) -> None:
    with settings.sharing_cores():
        textbook.train(settings)


command = seqlab.Command(Settings, train, textbook.evaluate, textbook.infer)

if __name__ == "__main__":
    command()
