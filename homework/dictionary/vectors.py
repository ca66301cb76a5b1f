"""The pretrained word vectors. They are data, not weights: no checkpoint holds them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

TABLE = Path("data/dictionary/vectors.npz")
Landmarks = dict[str, list[float]]


@dataclass(frozen=True)
class WordVectors:
    """The first `heads` words are the head words, which get ranked. The rest occur only in descriptions."""

    words: list[str]
    vectors: Tensor  # (words, width), not of unit length
    counts: Tensor  # (words,): how common each word is
    heads: int

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @property
    def count_of(self) -> dict[str, float]:
        return dict(zip(self.words, self.counts.tolist(), strict=True))

    def landmarks(self) -> Landmarks:
        """A few common words with their vectors, by which a saved model knows this table again."""
        common = self.counts.topk(min(4, len(self.words))).indices.tolist()
        return {self.words[row]: self.vectors[row].tolist() for row in common}

    def agrees_with(self, landmarks: Landmarks) -> bool:
        """Whether these vectors come from the same source. Another choice of words shifts them a little."""
        shared = {self.rows[word]: vector for word, vector in landmarks.items() if word in self.rows}
        if not shared or any(len(vector) != self.width for vector in shared.values()):
            return False
        return bool(torch.cosine_similarity(self.vectors[list(shared)], torch.tensor([*shared.values()])).mean() > 0.8)


def load_vectors(path: Path = TABLE) -> WordVectors:
    with np.load(path) as file:
        vectors, counts = (torch.from_numpy(file[name]).float() for name in ("vectors", "counts"))
        return WordVectors(file["words"].tobytes().decode().split("\n"), vectors, counts, int(file["heads"]))


def matching(table: WordVectors | None, landmarks: Landmarks) -> WordVectors:
    """`table`, or else the vectors in data/dictionary, provided that they are what a saved model was trained with."""
    table = table or load_vectors()
    if not table.agrees_with(landmarks):
        width = len(next(iter(landmarks.values())))
        raise ValueError(
            f"the model was trained with other word vectors (of width {width}; these have width {table.width}):"
            " give the --data and --embeddings_path that it was trained with, or train again"
        )
    return table
