"""Learning English from sentences without labels, before learning to judge them.

The embeddings start from counts of each word's neighbours. Then the encoder learns three things at
once: to predict the next word, to tell real sentences from edited copies, and to point at the edit.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Optimizer

from homework.acceptability.corpus import tokenize
from homework.acceptability.data import PADDING, UNKNOWN, Vocabulary
from seqlab.errors import UserError

from .bilstm import BiLSTMEncoder, Encoder
from .fakes import Faker, Sentence

TOKENS_PER_BATCH = 1500
LONGEST = 18  # tokens. Longer sentences only inform the embeddings
REAL = -1  # in place of the position of an edit
CONTEXT_WORDS = 400  # the most frequent, which are mostly function words
SUFFIXES = ("ing", "ed", "ly", "ss", "s", "er", "est", "ion", "al", "ous", "ive", "ble", "ic", "y", "e", "")


class TextBatch(NamedTuple):
    tokens: Tensor  # (B, L), with no padding
    edited_at: Tensor  # (B,)


def number(sentences: Sequence[str], vocabulary: Vocabulary) -> list[Sentence]:
    return [[vocabulary.get(word, UNKNOWN) for word in tokenize(sentence)] for sentence in sentences]


def neighbour_embeddings(sentences: Sequence[Sentence], vocabulary: Vocabulary, size: int) -> Tensor:
    """(len(vocabulary), size): alike for words with like neighbours and endings, as a part of speech has."""
    text = torch.tensor([word for sentence in sentences for word in (*sentence, PADDING)])
    suffixes = torch.tensor([[word.endswith(suffix) for suffix in SUFFIXES].index(True) for word in vocabulary])
    contexts = torch.where(text < CONTEXT_WORDS, text, CONTEXT_WORDS + suffixes[text])  # a rare word is its ending
    width = CONTEXT_WORDS + len(SUFFIXES)
    blocks = [0.6 * F.one_hot(suffixes, len(SUFFIXES))]
    for offset, weight in ((-2, 0.6), (-1, 1.0), (1, 1.0), (2, 0.6)):
        counts = torch.bincount(text * width + contexts.roll(offset), minlength=len(vocabulary) * width)
        damped = counts.view(-1, width).sqrt()
        blocks.append(weight * F.normalize(damped / (damped.sum(0) + 1) ** 0.25))
    table = torch.cat(blocks, 1)
    vectors, strengths, _ = torch.pca_lowrank(table, min(size + 10, *table.shape))
    vectors = (vectors * strengths.sqrt())[:, :size]
    return 0.5 * size**0.5 * F.normalize(F.pad(vectors, (0, size - vectors.shape[1])))


def text_batches(sentences: Sequence[Sentence], vocabulary: Vocabulary, device: str) -> Iterator[TextBatch]:
    """Batches without end, each of one length, in which about half of the sentences are edited."""
    usable = [sentence for sentence in sentences if 2 <= len(sentence) <= LONGEST]
    if not usable:
        raise UserError(f"--pretrain needs grammatical sentences of 2 to {LONGEST} words, and the data has none")
    faker = Faker(usable, vocabulary)
    while True:
        by_length = defaultdict(list)
        for sentence in random.sample(usable, len(usable)):
            words, edited_at = faker.fake(sentence) if random.getrandbits(1) else (sentence, REAL)
            by_length[len(words)].append([*words, edited_at])
        batches: list[Tensor] = []
        for length, rows in by_length.items():
            batches += torch.tensor(rows, device=device).chunk(math.ceil(len(rows) * length / TOKENS_PER_BATCH))
        for batch in random.sample(batches, len(batches)):
            yield TextBatch(batch[:, :-1], batch[:, -1])


def read(encoder: Encoder, tokens: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
    """BiLSTMEncoder.read for either encoder, on rows with no padding."""
    if isinstance(encoder, BiLSTMEncoder):
        return encoder.read(tokens)
    states, _ = encoder.rnn(encoder.embedding(tokens))
    return [states], states, encoder.output(states[:, -1]).squeeze(1)


class Pretrainer(nn.Module):
    """An encoder, with the layers that only pre-training needs. They are not saved with it."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        hidden_size, embedding_size = encoder.config["hidden_size"], encoder.config["embedding_size"]
        self.to_word = nn.ModuleList(nn.Linear(hidden_size, embedding_size) for _ in ("next", "previous"))
        self.word_bias = nn.Parameter(torch.zeros(len(encoder.vocabulary)))
        self.locate = nn.Linear(encoder.output.in_features, 1)
        self.output = nn.ModuleList([encoder.output, self.locate])  # by this name, Muon leaves them to Adam

    def step(self, optimizer: Optimizer, batch: TextBatch) -> dict[str, float]:
        is_real = batch.edited_at == REAL
        states, features, logits = read(self.encoder, batch.tokens)
        distance = torch.arange(batch.tokens.shape[1], device=logits.device) - batch.edited_at[:, None]
        at_edit = ~is_real[:, None] & (distance >= 0) & (distance <= 1)
        telling = F.binary_cross_entropy_with_logits(logits, is_real.float())
        locating = F.binary_cross_entropy_with_logits(self.locate(features).squeeze(2), at_edit.float())
        predicting = self.language_loss(batch.tokens[is_real], [direction[is_real] for direction in states])
        loss = telling + 2 * locating + predicting
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters(), 1.0)
        optimizer.step()
        return {"loss": telling.item(), "language_loss": predicting.item()}

    def language_loss(self, tokens: Tensor, states: list[Tensor]) -> Tensor:
        """Each direction predicts the word that it is about to read, among the words of this batch only."""
        total = self.word_bias.new_zeros(())
        if not len(tokens):
            return total
        words, targets = tokens.unique(return_inverse=True)
        early, late = slice(None, -1), slice(1, None)
        for direction, to_word, (seen, due) in zip(states, self.to_word, ((early, late), (late, early)), strict=False):
            logits = F.linear(to_word(direction[:, seen]), self.encoder.embedding(words), self.word_bias[words])
            total = total + F.cross_entropy(logits.flatten(0, 1), targets[:, due].flatten())
        return total / len(states)
