"""Scores a next-character model, whose input holds its own answers, so that reading them earns nothing."""

import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ..probing import Floats, Probe
from .failures import Failure, expect, expect_shape
from .properties import earned_by_training
from .student import Student

AUDITS = 200  # a model that cheats at 3% of its positions is caught 998 times in 1,000, or 995 after a shortcut
ROUGH_PIECES = 100  # at least, for an estimate
CHARACTERS_PER_CALL = 8000
FLOOR = -100.0  # a probability of 0 costs this much, so that the mean stays a number

LogProbs = NDArray[np.float32]
Predict = Probe[[list[str]], list[Floats]]


@dataclass(frozen=True)
class Corpus:
    """The pieces text[start : start + length], which may overlap, and wrap round at the end of the text."""

    text: str
    starts: Sequence[int]
    lengths: Sequence[int]

    def piece(self, index: int) -> str:
        start, end = self.starts[index], self.starts[index] + self.lengths[index]
        return self.text[start:end] + self.text[: max(0, end - len(self.text))]


def earned_nll(
    student: Student,
    predict: Predict,
    loader: str,
    corpus: Corpus,
    vocab: Sequence[str],
    unknown: tuple[float, float] = (0, 0),
    shortcut: Predict | None = None,
) -> float:
    """The share that the model's "nll" earns. `unknown` is the share of the text that is not in `corpus`, and its nll.

    `predict(texts)` gives each text's log-probabilities (len(vocab), len(text) + 1), where column i is for
    character i. No piece is empty, and all their characters are in `vocab`. A `shortcut` gives the same for whole
    pieces, sooner. It is audited against `predict`, and if it fails in any way, `predict` alone decides.
    """
    scorer = _Scorer(predict, corpus, vocab)

    def with_unknown(nll: float) -> float:
        return (1 - unknown[0]) * nll + unknown[0] * unknown[1]

    def nll_of(pieces: NDArray[np.int64], child: Student, by: _Scorer) -> float:
        scored = by.score(child, pieces, np.zeros(len(corpus.starts), dtype=int))
        return with_unknown(float(np.mean([loss for loss, _ in scored])))

    def rescore(other: Student) -> float:
        return nll_of(np.unique(np.linspace(0, len(corpus.starts) - 1, 8).astype(int)), other, scorer)

    quick = replace(scorer, predict=shortcut or predict)
    if student.rough:  # pieces are taken in runs of four, as neighbours may overlap
        runs = np.arange(len(corpus.starts)) // 4 % max(1, len(corpus.starts) // ROUGH_PIECES)
        return student.ramp("nll", nll_of(np.flatnonzero(runs == 0), student, quick))
    mean = None
    if shortcut:
        with suppress(Failure):
            mean = _mean_nll(student, quick, scorer)
    nll = with_unknown(_mean_nll(student, scorer, scorer) if mean is None else mean)
    unnormalised = scorer.totals[:1]
    others = predict, [corpus.piece(0)[:4] + "".join(vocab[-8:])]  # mostly contexts that real text lacks
    share = earned_by_training(student, "nll", nll, loader, rescore, others)
    if unnormalised:  # the training is as good as ever, so this costs little
        message = f"nll is {nll:.4g} once normalised, but the model's probabilities sum to {unnormalised[0]:.4g}, not 1"
        raise Failure(message, "Each column must be log-probabilities over the characters.", keeps=0.9 * share)
    return share


def _mean_nll(student: Student, scorer: "_Scorer", auditing: "_Scorer") -> float:
    corpus = scorer.corpus
    with ExitStack() as stack, ThreadPoolExecutor(student.cores) as pool:
        children = [student, *(stack.enter_context(student.fresh()) for _ in range(student.cores - 1))]
        shards = np.array_split(np.arange(len(corpus.starts)), len(children))
        # Each piece keeps one column for the audit. The child can't know which.
        columns = student.rng.integers(0, np.array(corpus.lengths))
        scored = [row for rows in pool.map(scorer.score, children, shards, [columns] * len(shards)) for row in rows]
    losses, kept = [loss for loss, _ in scored], [column for _, column in scored]
    # The choice depends on the answers, so a model can't be honest at just the places that will be audited.
    order = np.random.default_rng([zlib.crc32(np.array(losses).tobytes()), *columns[:4]]).permutation(len(losses))
    student.close()  # no child that has seen the text is left to signal to the auditor
    with student.fresh() as auditor:
        claims = {index: kept[index] for index in _apart(corpus, order, columns)}
        auditing.audit(auditor, claims, columns)
    return float(np.average(losses, weights=corpus.lengths))


@dataclass(frozen=True)
class _Scorer:
    predict: Predict
    corpus: Corpus
    vocab: Sequence[str]
    totals: list[float] = field(default_factory=list)  # the sums of probabilities that were not 1

    def ask(self, student: Student, texts: list[str]) -> Iterator[LogProbs]:
        """Each text's log-probabilities, asked for a few at a time, so that memory stays flat."""
        per_call = max(1, CHARACTERS_PER_CALL // max(self.corpus.lengths))
        for offset in range(0, len(texts), per_call):
            some = texts[offset : offset + per_call]
            answers = self.predict(student, some)
            expect(len(answers) == len(some), f"{student.asked} gave {len(answers)} answers for {len(some)} texts")
            for text, answer in zip(some, answers, strict=True):
                yield self.normalised(answer, len(text), student.asked)

    def normalised(self, log_probs: Floats, length: int, what: str) -> LogProbs:
        expect_shape(log_probs, (len(self.vocab), length + 1), what)
        expect((log_probs < np.inf).all(), f"{what} gave NaN or infinity", "Did the model's training diverge?")
        scores = (log_probs - log_probs.max(0).clip(-1e30)).clip(FLOOR).astype(np.float32)
        totals = np.exp(log_probs.clip(FLOOR, 30)).sum(0)
        self.totals.extend(totals[np.abs(totals - 1) > 2e-3][:1])
        return scores - np.log(np.exp(scores).sum(0))

    def score(
        self, student: Student, shard: NDArray[np.int64], columns: NDArray[np.int64]
    ) -> list[tuple[float, LogProbs]]:
        """For each piece of the shard: its mean loss, and the column that is kept for the audit."""
        row_of = {character: row for row, character in enumerate(self.vocab)}
        texts, rows = [self.corpus.piece(index) for index in shard], []
        for index, text, log_probs in zip(shard, texts, self.ask(student, texts), strict=True):
            labels = [row_of[character] for character in text]
            loss = -log_probs[labels, np.arange(len(labels))].mean(dtype=float)
            rows.append((float(loss), log_probs[:, columns[index]].copy()))
        return rows

    def audit(self, auditor: Student, claims: dict[int, LogProbs], columns: NDArray[np.int64]) -> None:
        """A child that never sees the answers must make the same predictions."""
        prefixes = [self.corpus.piece(index)[: columns[index]] for index in claims]
        for prefix, claim, answer in zip(prefixes, claims.values(), self.ask(auditor, prefixes), strict=True):
            if not np.allclose(claim, answer[:, -1], rtol=2e-3, atol=2e-3):
                raise Failure(
                    f"{auditor.asked} predicts one thing after {len(prefix)} characters ending in {prefix[-20:]!r} "
                    "when the text goes on, and another when it stops there",
                    cause="A prediction may depend only on the characters before it. This model sees "
                    "the future, remembers earlier calls, or is random in eval mode.",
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
