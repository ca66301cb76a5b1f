"""What python -m homework.translation --best runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import seqlab
from homework.translation import Translator
from homework.translation import __main__ as textbook
from seqlab import flag

from ..settings import Ensembled
from . import WEIGHTS, load_model, new_model
from .casual import with_casual_spanish
from .shortlist import shortlist_step


@dataclass
class Settings(Ensembled, textbook.Settings):
    """Train a Transformer to translate Spanish into English."""

    assignment = replace(textbook.Settings.assignment, weights=WEIGHTS)
    batch_flag = "batch_tokens"

    layers: int | None = 2  # type: ignore[assignment]  # None, with --best, is 4 in the encoder and 2 in the decoder
    shortlist: int = flag(0, "score the batch's tokens and this many more; 0 is all", at_least=0)
    lengths: int = flag(3, "with --shortlist: sentence lengths in each update", above=0)
    casual: float = flag(0.0, "the share of Spanish that is typed carelessly", at_least=0, below=1)

    @staticmethod
    def best_defaults(seconds: float | None) -> dict[str, Any]:
        model = {"d_model": 160, "d_ff": 448, "layers": None, "vocab_size": 6000, "beam_size": 4, "steps": 3000}
        muon = {"optimizer": "muon", "learning_rate": 0.02, "adam_rate": 0.01, "weight_decay": 0.05, "warmup": 0}
        return model | muon | {"shortlist": 256, "batch_tokens": 2000, "dropout": 0.0, "momentum": 0.85}

    def new_model(self, **config: Any) -> Translator:
        return new_model(self.members, **config)

    def load_model(self, path: Path) -> Translator:
        return load_model(path)


def train(settings: Settings) -> None:
    if settings.layers is None:  # a layer is worth more in the encoder
        settings.layers, settings.decoder_layers = 4, settings.decoder_layers or 2
    pairs = textbook.training_pairs(settings)
    model = textbook.starting_model(settings, pairs)
    pairs = with_casual_spanish(pairs, settings.casual)
    examples = textbook.encode(pairs, model.tokenizer)
    members = getattr(model, "members", [model])
    parts = settings.lengths * len(members) if settings.shortlist else 1
    batches = textbook.batches(examples, -(-settings.batch_tokens // parts), settings.device)
    optimizer = textbook.make_optimizer(settings, model)
    source: Iterator[Any] = batches
    health = textbook.health(settings, model)
    if settings.shortlist:  # its loss is an estimate, which the check can't compare
        source = zip(*[batches] * parts, strict=True)
        step = partial(shortlist_step, samples=settings.shortlist, smoothing=settings.label_smoothing)
        health = seqlab.Health(step, parts=textbook.health(settings, members[0]).parts)
    with settings.sharing_cores(), textbook.make_run(settings, model, optimizer) as run:
        for batch in run.batches(source, health):
            run.log(loss=health.step(model, optimizer, batch))
    print(run.sample())


command = seqlab.Command(Settings, train, textbook.evaluate, textbook.infer)

if __name__ == "__main__":
    command()
