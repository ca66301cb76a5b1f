"""vectors.npz: the pretrained vector of every word. The head words, which are the ones to rank, come first."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seqlab.data import DataError

TABLE = "vectors.npz"


@dataclass(frozen=True)
class Table:
    words: list[str]
    vectors: NDArray[np.float16]  # (words, width)
    counts: NDArray[np.int32]  # (words,): how common each word is
    heads: int

    def save(self, path: Path) -> None:
        words = np.frombuffer("\n".join(self.words).encode(), dtype=np.uint8)
        np.savez(path, words=words, vectors=self.vectors, counts=self.counts, heads=self.heads)

    @classmethod
    def load(cls, path: Path) -> "Table":
        try:
            with np.load(path) as arrays:
                words = arrays["words"].tobytes().decode().split("\n")
                return cls(words, arrays["vectors"], arrays["counts"], int(arrays["heads"]))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise DataError(
                f"{path} is damaged, or is not a table of word vectors: delete it and prepare it again"
            ) from None
