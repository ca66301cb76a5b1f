"""The ranking of --best: a word also scores by its best-matching definition, and by how common it is."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from homework.dictionary import DefinitionModel, Evaluation, Example, WordVectors
from homework.dictionary.examples import words_of
from seqlab import UserError
from seqlab.data.dictionary import Sources
from seqlab.files import fingerprint
from seqlab.word_search import AT_ONCE, Search

from .index import Encode, Index, digest, products
from .sentences import SentenceEncoder


class Mix(NamedTuple):
    """The weight of each kind of evidence. The tuples have one for each encoder."""

    word: tuple[float, ...]  # the cosine with the word's own vector
    definition: tuple[float, ...]  # the cosine with one of its definitions
    sense: float  # minus the log of that definition's place among the word's
    common: float  # the log of the word's count


# Chosen on benchmarks/dictionary.tok.
ALONE = Mix(word=(1,), definition=(1,), sense=0.03, common=0.016)
WITH_SENTENCES = Mix(word=(1, 1), definition=(0.4, 1), sense=0.012, common=0.05)
# A description that all but repeats a definition means that word, even if the word's own vector is a poor one.
CLOSE, CLOSE_BONUS = 0.85, 2


class IndexSearch(Search):
    """`sentence_model` names a second encoder."""

    def __init__(
        self, model: DefinitionModel, table: WordVectors, sources: Sources, sentence_model: str | None = None
    ) -> None:
        super().__init__(model)
        self.mix = WITH_SENTENCES if sentence_model else ALONE
        self.units = self.units.half().cpu()
        self.commonness = table.counts[: table.heads].log1p()
        data = fingerprint(sources.training) + digest(model.head_words)

        def index(name: str, encode: Encode, weights: str) -> Index:
            path = sources.table.with_name(name)
            key = data + weights
            return Index.cached(path, key, lambda: Index.build(encode, sources.definitions(self.rows), self.rows))

        own = digest([model.config, table.vectors[:: 1 + table.heads // 100], *model.state_dict().values()])
        self.encoders: list[Encode] = [model.encode]
        if sentence_model:  # before any index is built, so that a bad name costs no wait
            second = SentenceEncoder(sentence_model, model.head_vectors.device)
            if (width := second.model.config.hidden_size) != table.width:
                raise UserError(
                    f"{sentence_model} has width {width}, not {table.width}: use the model that made the word vectors"
                )
            self.encoders.append(second.encode)
        self.indexes = [index("index.npz", model.encode, own)]
        if sentence_model:
            self.indexes.append(index("sentence_index.npz", second.encode, digest([*second.model.parameters()][-8:])))
        self.lateness = self.indexes[0].senses.log()

    def evidence(self, descriptions: Sequence[str]) -> Tensor:
        texts = [" ".join(words_of(description)) for description in descriptions]
        queries = [F.normalize(encode(texts)).cpu() for encode in self.encoders]
        by_pair = -self.mix.sense * self.lateness
        for weight, index, query in zip(self.mix.definition, self.indexes, queries, strict=True):
            cosines = index.cosines(query)  # (n, pairs)
            by_pair = cosines.add_((cosines - CLOSE).relu_(), alpha=CLOSE_BONUS).mul_(weight).add_(by_pair)
        by_word = by_pair.new_zeros(len(texts), len(self.rows))
        by_word.scatter_reduce_(1, self.indexes[0].heads.expand_as(by_pair), by_pair, "amax")
        blend = torch.stack([weight * query for weight, query in zip(self.mix.word, queries, strict=True)]).sum(0)
        return by_word + products(blend, self.units) + self.mix.common * self.commonness

    def evaluate(self, examples: Sequence[Example], listed: int) -> Evaluation:
        """As evaluate_model, with these scores in place of the cosine."""
        ranks: list[int] = []
        for start in range(0, len(examples), AT_ONCE):
            heads, descriptions = zip(*examples[start : start + AT_ONCE], strict=True)
            scores = self.scores(descriptions)
            own = [row[self.rows[h]] if h in self.rows else -torch.inf for h, row in zip(heads, scores, strict=True)]
            ranks += (scores >= torch.tensor(own)[:, None]).sum(1).tolist()
        by_rank = sorted(zip(examples, ranks, strict=True), key=lambda pair: pair[1])
        return Evaluation(statistics.median(ranks), ranks, by_rank[:listed], by_rank[::-1][:listed])
