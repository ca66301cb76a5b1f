"""Scores a next-character model, whose input holds its own answers, so that reading them earns nothing."""

import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .failures import Failure, expect, hinting
from .shapes import Array
from .student import Student

AUDITS = 200  # a model that cheats at 3% of its positions is caught 998 times in 1,000
CHARACTERS_PER_CALL = 8000
FLOOR = -100.0  # a probability of 0 costs this much, so that the mean stays a number

LogProbs = NDArray[np.float32]


@dataclass(frozen=True)
class Corpus:
    """The pieces text[start : start + length], which may overlap, and wrap round at the end of the text."""

    text: str
    starts: Sequence[int]
    lengths: Sequence[int]

    def piece(self, index: int) -> str:
        start, end = self.starts[index], self.starts[index] + self.lengths[index]
        return self.text[start:end] + self.text[: max(0, end - len(self.text))]


def mean_nll(
    student: Student, probe: str, what: str, corpus: Corpus, vocab: Sequence[str], first: int = 0, audit_probe: str = ""
) -> float:
    """The mean negative log-likelihood of each piece's characters, from the one at position `first`.

    `probe(texts)` returns for each text the log-probabilities (len(vocab), len(text) + 1), where
    column i is for character i. Each piece is longer than `first`, and all its characters are in `vocab`.
    The audit may take another road to the same numbers, `audit_probe`.
    """
    scorer = _Scorer(probe, what, corpus, vocab, first)
    with ExitStack() as stack, ThreadPoolExecutor(student.cores) as pool:
        children = [student, *(stack.enter_context(student.fresh()) for _ in range(student.cores - 1))]
        shards = np.array_split(np.arange(len(corpus.starts)), len(children))
        # Each piece keeps one column for the audit. The child can't know which.
        columns = student.rng.integers(first, np.array(corpus.lengths))
        scored = [row for rows in pool.map(scorer.score, children, shards, [columns] * len(shards)) for row in rows]
    losses, kept = [loss for loss, _ in scored], [column for _, column in scored]
    # The choice depends on the answers, so a model can't be honest at just the places that will be audited.
    order = np.random.default_rng([zlib.crc32(np.array(losses).tobytes()), *columns[:4]]).permutation(len(losses))
    student.close()  # no child that has seen the text is left to signal to the auditor
    with student.fresh() as auditor:
        claims = {index: kept[index] for index in _apart(corpus, order, columns)}
        replace(scorer, probe=audit_probe or probe).audit(auditor, claims, columns)
    return float(np.average(losses, weights=np.array(corpus.lengths) - first))


@dataclass(frozen=True)
class _Scorer:
    probe: str
    what: str
    corpus: Corpus
    vocab: Sequence[str]
    first: int

    def ask(self, student: Student, texts: list[str]) -> Iterator[LogProbs]:
        """Each text's log-probabilities, asked for a few at a time, so that memory stays flat."""
        per_call = max(1, CHARACTERS_PER_CALL // max(self.corpus.lengths))
        for offset in range(0, len(texts), per_call):
            some = texts[offset : offset + per_call]
            shapes = tuple(Array(len(self.vocab), len(text) + 1, finite=False) for text in some)
            with hinting("The model must give a log-probability for each character it knows, at each position."):
                answers = student.call(self.probe, self.what, shapes, texts=some)
            yield from (self.normalised(answer[:, self.first :]) for answer in answers)

    def normalised(self, log_probs: LogProbs) -> LogProbs:
        hint = "The model gives NaN or infinity. Did its training diverge?"
        expect((log_probs < np.inf).all(), f"{self.what} gave NaN or infinity", hint)
        log_probs = log_probs.clip(FLOOR, 10).astype(np.float32)
        totals = np.exp(log_probs).sum(0)
        worst = totals[np.abs(totals - 1).argmax()]
        hint = "Each column must be log-probabilities that sum to 1: not logits, and not normalised over time."
        expect(abs(worst - 1) < 2e-3, f"{self.what} gave probabilities that sum to {worst:.4g}, expected 1", hint)
        return log_probs - np.log(totals)

    def score(
        self, student: Student, shard: NDArray[np.int64], columns: NDArray[np.int64]
    ) -> list[tuple[float, LogProbs]]:
        """For each piece of the shard: its mean loss, and the column that is kept for the audit."""
        row_of = {character: row for row, character in enumerate(self.vocab)}
        texts, rows = [self.corpus.piece(index) for index in shard], []
        for index, text, log_probs in zip(shard, texts, self.ask(student, texts), strict=True):
            labels = [row_of[character] for character in text[self.first :]]
            loss = -log_probs[labels, np.arange(len(labels))].mean(dtype=float)
            rows.append((float(loss), log_probs[:, columns[index] - self.first].copy()))
        return rows

    def audit(self, auditor: Student, claims: dict[int, LogProbs], columns: NDArray[np.int64]) -> None:
        """A child that never sees the answers must make the same predictions."""
        prefixes = [self.corpus.piece(index)[: columns[index]] for index in claims]
        for prefix, claim, answer in zip(prefixes, claims.values(), self.ask(auditor, prefixes), strict=True):
            if not np.allclose(claim, answer[:, -1], rtol=2e-3, atol=2e-3):
                raise Failure(
                    f"{self.what} predicts one thing after {len(prefix)} characters ending in {prefix[-20:]!r} when "
                    f"the text goes on, and another when it stops there (by {np.abs(claim - answer[:, -1]).max():.3g})",
                    "A prediction may depend only on the characters before it. This model sees the future, "
                    "remembers earlier calls, or is random in eval mode.",
                )


def _apart(corpus: Corpus, order: NDArray[np.int64], columns: NDArray[np.int64]) -> list[int]:
    """Pieces whose prefixes, with the character after each, don't overlap: none holds another's answer."""
    taken = np.zeros(len(corpus.text), dtype=bool)
    chosen: list[int] = []
    for index in order:
        span = (corpus.starts[index] + np.arange(columns[index] + 1)) % len(taken)
        if not taken[span].any():
            taken[span] = True
            chosen.append(int(index))
            if len(chosen) == AUDITS:
                break
    return chosen
