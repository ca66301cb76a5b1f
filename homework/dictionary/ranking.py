"""From descriptions to a score for each head word, and to the words that --infer prints."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from .examples import words_of
from .model import DefinitionModel


class Ranker:
    """Ranks by cosine, as the grader does, but leaves out the description's own words: the user knows those."""

    def __init__(self, model: DefinitionModel) -> None:
        self.model = model
        self.rows = {word: row for row, word in enumerate(model.head_words)}
        self.norms = model.head_vectors.norm(dim=1).clamp(min=1e-12)

    def evidence(self, descriptions: Sequence[str]) -> Tensor:
        """(n, V), on the CPU: how well each head word fits each description."""
        return (F.normalize(self.model.encode(descriptions)) @ self.model.head_vectors.T / self.norms).cpu()

    def scores(self, descriptions: Sequence[str]) -> Tensor:
        """(n, V). A word that is ruled out scores -inf, as all do for a description with no known word."""
        scores = self.evidence(descriptions)
        for row, description in zip(scores, descriptions, strict=True):
            row[[self.rows[word] for word in words_of(description) if word in self.rows]] = -torch.inf
            if not self.model.tokenize(description):
                row[:] = -torch.inf
        return scores

    def top_words(self, descriptions: Sequence[str], count: int) -> list[list[str]]:
        """For each description, at most `count` words, the best first."""
        best = self.scores(descriptions).topk(min(count, len(self.rows)))
        kept = (rows[scores.isfinite()].tolist() for scores, rows in zip(*best, strict=True))
        return [[self.model.head_words[row] for row in rows] for rows in kept]
