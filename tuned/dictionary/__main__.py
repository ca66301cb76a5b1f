"""python -m homework.dictionary --best"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import seqlab
from homework.dictionary import DefinitionModel, evaluate_model
from homework.dictionary import __main__ as textbook
from homework.dictionary.batching import common_first
from seqlab import flag
from seqlab.data.dictionary import HUB_MODEL
from seqlab.word_search import Search

from ..settings import Tuned
from .everyday import COMMON_POWER, SENSE_POWER, everyday_rows, favour_common_words
from .model import WEIGHTS, TunedModel, load_model
from .retrieval import IndexSearch


@dataclass
class Settings(Tuned, textbook.Settings):
    assignment = replace(textbook.Settings.assignment, weights=WEIGHTS)

    encoder_type: Literal["recurrent", "bow", "gated"] = flag("recurrent", "how words are composed")  # type: ignore[assignment]
    ranking: Literal["cosine", "index"] | None = flag(None, "index also compares the encoded definitions")
    sentence_encoder: str | None = flag(
        None, f"add a pretrained encoder to the index: {HUB_MODEL}, or this one", const=HUB_MODEL, metavar="MODEL"
    )

    @staticmethod
    def best_defaults(seconds: float | None) -> dict[str, Any]:
        model = {"encoder_type": "gated", "pretrained_input": True, "hidden_size": 128, "max_seq_len": 32}
        training = {"loss": "softmax", "optimizer": "adamw", "learning_rate": 2e-3, "weight_decay": 0.05}
        return model | training | {"batch_size": 256, "num_epochs": 6, "ranking": "index"}

    def load(self, path: Path) -> DefinitionModel:
        return load_model(path, self.table)


def train(settings: Settings) -> None:
    if settings.start:
        model = seqlab.load(settings.load, settings)
    else:
        model = textbook.new_model(settings, TunedModel)
        favour_common_words(model, settings.table)
    if settings.best and settings.loss == "softmax":
        examples = common_first(settings.examples, settings.table.count_of, COMMON_POWER, SENSE_POWER)
        textbook.fit(settings, model, everyday_rows(model, textbook.tokenized(settings, model, examples)))
    else:
        textbook.fit(settings, model, textbook.tokenized(settings, model, textbook.drawn(settings)))


def make_search(settings: Settings, ranking: str) -> Search:
    model, sources = seqlab.load(settings.load, settings), settings.sources
    if (settings.ranking or ranking) == "index" or settings.sentence_encoder:
        return IndexSearch(model, settings.table, sources, settings.sentence_encoder)
    return Search(model)


def evaluate(settings: Settings) -> None:
    search = make_search(settings, "cosine")
    if isinstance(search, IndexSearch):
        result = search.evaluate(settings.held_out, settings.top)
    else:
        result = evaluate_model(search.model, settings.held_out, listed=settings.top)
    search.report(settings.held_out, result)


def infer(settings: Settings) -> None:
    make_search(settings, "index").answer(settings.top)


command = seqlab.Command(Settings, train, evaluate, infer)

if __name__ == "__main__":
    command()
