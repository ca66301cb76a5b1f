"""From sentences to batches of numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from .corpus import Example, tokenize

PADDING, UNKNOWN = 0, 1

Vocabulary = dict[str, int]  # word -> its number
Loader = DataLoader[Any]  # of (tokens, labels)


def build_vocabulary(sentences: Iterable[str], min_count: int = 1) -> Vocabulary:
    """Number the words that `tokenize` finds at least `min_count` times in all of `sentences`.

    "<pad>" is 0 and "<unk>" is 1. The words follow from 2 on, the most frequent first, and equally
    frequent ones in the order of `sorted`.
    """
    # BEGIN SOLUTION
    counts = Counter(word for sentence in sentences for word in tokenize(sentence))
    words = [word for word in counts if counts[word] >= min_count]
    words.sort(key=lambda word: (-counts[word], word))
    return {word: number for number, word in enumerate(["<pad>", "<unk>", *words])}
    # END SOLUTION


def encode(sentences: Sequence[str], vocabulary: Vocabulary) -> Tensor:
    """The numbers of the words of one or more sentences: integers (B, L), where L is the longest's length.

    A word that is not in `vocabulary` is UNKNOWN, and a sentence with no words is one UNKNOWN.
    Shorter sentences are followed by PADDING. `vocabulary` is left as it is.
    """
    # BEGIN SOLUTION
    rows = []
    for sentence in sentences:
        numbers = [vocabulary.get(word, UNKNOWN) for word in tokenize(sentence)]
        rows.append(torch.tensor(numbers or [UNKNOWN]))
    return pad_sequence(rows, batch_first=True, padding_value=PADDING)
    # END SOLUTION


def make_loader(
    examples: Sequence[Example],
    vocabulary: Vocabulary,
    batch_size: int,
    shuffle: bool = False,
    device: torch.device | str = "cpu",
) -> Loader:
    """A DataLoader that yields every (sentence, label) of `examples` once in each pass.

    A batch is (tokens, labels), both on `device`: the sentences as `encode` gives them, (B, L), and
    their labels as float32, (B,). B is `batch_size`, or less in the last batch. With `shuffle`
    each pass takes a new random order; without it, the order of `examples`.
    """

    # BEGIN SOLUTION
    def collate(batch: list[Example]) -> tuple[Tensor, Tensor]:
        """The DataLoader picks a batch's examples, and calls this to turn them into tensors."""
        sentences, labels = zip(*batch, strict=True)
        return encode(sentences, vocabulary).to(device), torch.tensor(labels, dtype=torch.float32, device=device)

    return DataLoader(examples, batch_size, shuffle, collate_fn=collate)  # type: ignore[arg-type]
    # END SOLUTION
