"""What the reverse dictionary's --infer and --evaluate print, for any model with the methods of DefinitionModel."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .console import answer_lines, format_metrics
from .data.dictionary import words_in

AT_ONCE = 128  # descriptions that are scored together
SAMPLES = ("a young deer", "something you wear on your head", "to move through the air")


class Search:
    """Scores a head word by the model's cosine, plus the wording that the description shares with its `definitions`."""

    def __init__(self, model: Any, definitions: Sequence[tuple[str, str]] = ()) -> None:
        self.model = model
        self.rows = {word: row for row, word in enumerate(model.head_words)}
        self.heads = torch.tensor([self.rows[head] for head, _ in definitions], dtype=torch.long)
        numbers: dict[str, int] = defaultdict(lambda: len(numbers))  # of the words of the definitions
        texts = [text for _, text in definitions]
        words = np.fromiter((numbers[word] for text in texts for word in text.split()), np.int64)
        owners = np.repeat(np.arange(len(texts)), [len(text.split()) for text in texts])
        # Each word with each definition that has it, once, in the order of the words.
        word_of, self.uses = np.divmod(torch.from_numpy(words * len(texts) + owners).unique().numpy(), len(texts))
        self.numbers, self.starts = dict(numbers), np.searchsorted(word_of, np.arange(len(numbers) + 1))
        self.rarity = np.log1p(len(texts) / np.diff(self.starts))
        self.sizes = np.bincount(self.uses, self.rarity[word_of], len(texts)).astype(np.float32)

    @cached_property
    def units(self) -> Tensor:
        """As large as the table, so it is not made while `evaluate_model` holds its own."""
        return F.normalize(self.model.head_vectors)

    def overlap(self, description: str) -> Tensor:
        """(V,): for each word's best definition, shared words over all words, the rare ones counting for more."""
        words = sorted(self.numbers[word] for word in self.numbers.keys() & words_in(description))
        shared = np.zeros_like(self.sizes)
        for word in words:
            shared[self.uses[self.starts[word] : self.starts[word + 1]]] += self.rarity[word]
        jaccard = torch.from_numpy(shared / np.maximum(self.sizes + float(self.rarity[words].sum()) - shared, 1e-6))
        return torch.zeros(len(self.rows)).scatter_reduce(0, self.heads, jaccard, "amax")

    def evidence(self, descriptions: Sequence[str]) -> Tensor:
        """(n, V), on the CPU: how well each head word fits each description."""
        cosines = (F.normalize(self.model.encode(descriptions)) @ self.units.T).cpu()
        return cosines + torch.stack([self.overlap(text) for text in descriptions])

    def scores(self, descriptions: Sequence[str]) -> Tensor:
        """(n, V). A description's own words score -inf, and so does every word if the model knows none of them."""
        scores = self.evidence(descriptions)
        for row, text in zip(scores, descriptions, strict=True):
            own = [self.rows[word] for word in words_in(text) if word in self.rows]
            row[own if self.model.tokenize(text) else slice(None)] = -torch.inf
        return scores

    def top_words(self, descriptions: Sequence[str], count: int) -> list[str]:
        """For each description, a line of at most `count` words, the best first."""
        lines = []
        for start in range(0, len(descriptions), AT_ONCE):
            best = self.scores(descriptions[start : start + AT_ONCE]).topk(min(count, len(self.rows)))
            for scores, rows in zip(*best, strict=True):
                lines.append(" ".join(self.model.head_words[row] for row in rows[scores.isfinite()].tolist()))
        return lines

    def answer(self, count: int) -> None:
        """Print `count` words for each line of standard input."""

        def words_for(lines: list[str]) -> list[str]:
            answers = zip(lines, self.top_words(lines, count), strict=True)
            return [words or (line.strip() and "(no known word: try other words)") for line, words in answers]

        answer_lines(words_for)

    def sample(self) -> str:
        return "\n".join(f"{text}: {words}" for text, words in zip(SAMPLES, self.top_words(SAMPLES, 5), strict=True))

    def report(self, examples: Sequence[tuple[str, str]], result: Any) -> None:
        """Print the Evaluation of these examples."""
        print(f"{len(examples):,} descriptions, each ranked among {len(self.rows):,} words")
        if missing := sum(head not in self.rows for head, _ in examples):
            print(f"{missing:,} of their head words are not among those, and take the last rank")
        print(f"Median rank: {float(result.median_rank):.10g}\n{format_metrics(top_shares(result.ranks))}")
        for title, listed in (("Best", result.best), ("Worst", result.worst)):
            print(f"{title} (rank, head word: description -> the first other words)")
            guesses = self.top_words([description for (_, description), _ in listed], 3)
            for ((head, description), rank), words in zip(listed, guesses, strict=True):
                print(f"{int(rank):7}  {head}: {description} -> {words}")


def top_shares(ranks: Sequence[int]) -> dict[str, float]:
    return {f"top{k}": sum(int(rank) <= k for rank in ranks) / len(ranks) for k in (1, 10, 100)}
