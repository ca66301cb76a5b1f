"""What --best trains on: definitions that are made to look more like what people type."""

import random
from collections.abc import Iterator

import torch
import torch.nn.functional as F

from homework.dictionary import DefinitionModel, WordVectors
from homework.dictionary.batching import Row, with_words_dropped

from .gated import GatedEncoder

COMMON_POWER, SENSE_POWER = 0.4, 0.8
PRIOR = 0.035
WORD_DROPOUT = 0.1
# People wrap what they mean in words that a dictionary has little use for.
OPENINGS = (
    "something that", "something you", "a thing that", "the thing you", "when you", "when something is", "what you",
    "a word for", "a word that describes", "another word for", "this is", "it is", "describes", "used to describe",
    "to", "you", "if you are", "one of the", "a kind of", "the name for", "how you", "what happens when", "means",
)  # fmt: skip
FILLERS = (
    "you", "your", "something", "someone", "they", "it", "very", "really", "a lot", "often", "usually", "for example",
    "like", "can", "might", "that you", "things", "people", "is", "are", "get", "do", "have", "lots of", "so", "maybe",
)  # fmt: skip


def everyday_rows(model: DefinitionModel, rows: Iterator[Row]) -> Iterator[Row]:
    """The rows with some words dropped, and with fillers and openings put in."""
    openings, fillers = ([model.tokenize(phrase) for phrase in phrases] for phrases in (OPENINGS, FILLERS))
    for tokens, head in with_words_dropped(rows, WORD_DROPOUT):
        kept = tokens[:]
        while random.random() < 0.35:
            place = random.randint(0, len(kept))
            kept[place:place] = random.choice(fillers)
        yield random.choice(openings) + kept if random.random() < 0.3 else kept, head


def favour_common_words(model: DefinitionModel, table: WordVectors) -> None:
    """Point a gated encoder's prior along the direction that best predicts the log of a word's count."""
    if isinstance(model.encoder, GatedEncoder):
        units, commonness = F.normalize(table.vectors[: table.heads]), table.counts[: table.heads].log1p()
        ridge = 1e-2 * table.heads / table.width * torch.eye(table.width)
        direction = torch.linalg.solve(units.T @ units + ridge, units.T @ (commonness - commonness.mean()))
        model.encoder.prior.copy_(PRIOR * direction)
