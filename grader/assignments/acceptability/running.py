"""Finds how to run a student's RNNEncoder, so that one mistake hides nothing else."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...checking import Failure, Student, close, expect, once
from ...checking.allowances import passes
from ...probing import Floats, Ints
from .probes import WORDS, Sizes, Trace, forward, trace

SENTENCE = np.tile([5, 9, 3, 17, 8], (3, 1))
LAST_ROW = "There is an output for each position, and none for each sentence: an index is on the batch's axis."
SCORES = np.array([2.0, -2, 0, 7, -7])


class Way(NamedTuple):
    """The mistakes to allow for. Each has a check of its own."""

    sizes: Sizes
    flip: bool = False  # batch_first is the wrong way round
    padding: int = 0  # it reads one position too far

    def trace(self, student: Student, tokens: Ints, **options: Any) -> Trace:
        return trace(student, self.sizes, self.padded(tokens), self.flip, **options)

    def padded(self, tokens: Ints) -> Ints:
        return np.pad(tokens, ((0, 0), (0, self.padding)))


@once
def way(student: Student) -> Way:
    """The plainest way in which the RNN reads the sentence, or else the plainest that runs at all."""
    running, squares = [], [{"embedding_size": 50}, {"embedding_size": 50, "num_layers": 1}]  # for sizes mixed up
    for padding, sizes, flip in product((0, 1), [{}, *squares], (False, True)):
        try:
            seen = Way(sizes, flip, padding).trace(student, SENTENCE)
        except Failure as failure:
            if failure.fault and failure.fault.kind in ("limit", "runaway"):
                raise
            continue
        usual = Way(sizes, flip, padding)
        reads = close(seen.read[:5], seen.embedded[:5])
        if reads and passes(forward, student, sizes, usual.padded(SENTENCE), flip):
            return usual
        running.append((not reads, usual))
    _, usual = min(running, key=lambda each: each[0], default=(True, Way({})))
    usual.trace(student, SENTENCE)
    return usual


@once
def last_step(student: Student) -> Floats:
    """What the model makes of SCORES from its last nn.Linear. Empty if none with one output runs."""
    seen = [way(student).trace(student, SENTENCE, score=score) for score in SCORES.tolist()]
    return np.array([each.output.mean() for each in seen if each.scores.shape[-1:] == (1,)])


def loses_the_score(student: Student) -> bool:
    """Whether the last step gives several scores the same output. The checks then look at the score itself."""
    return len(set(last_step(student))) < len(last_step(student))


def sentences(student: Student, count: int, length: int) -> Ints:
    return student.rng.integers(2, WORDS, (count, length))


def scores(student: Student, tokens: Ints) -> Floats:
    """A number for each row, whatever its shape: the output, or the score if the last step loses that."""
    raw, seen = loses_the_score(student), way(student).trace(student, tokens)
    output = seen.scores if raw and seen.scores.size == len(tokens) else seen.output
    message = f"{student.asked} gave shape {output.shape}, expected one number for each of {len(tokens)} rows"
    cause = LAST_ROW * (output.size == tokens.shape[1] + way(student).padding)
    expect(output.size % len(tokens) == 0 and output.size, message, cause=cause)
    return output.reshape(len(tokens), -1)[:, -1]
