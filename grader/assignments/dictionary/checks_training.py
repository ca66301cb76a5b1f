"""The trained model. It sees descriptions only, and the judge does the ranking."""

from collections.abc import Sequence

import numpy as np

from seqlab.data.dictionary import Pair, Table

from ...checking import Student, expect_shape
from ...checking.properties import earned_by_training, other_sentences
from ...probing import Ints
from . import probes
from .data import read_evaluation, table_file
from .oracles import Ranker
from .rubric import training

AT_ONCE = 200
SAMPLE = 60  # descriptions that are asked again, with the weights shuffled


@training.check(points=30)
def median_rank(student: Student) -> float:
    """The trained model ranks the head words of unseen descriptions high"""
    pairs, ranker = read_evaluation(student.data), Ranker(Table.load(table_file(student.data)))
    pairs = [pairs[i] for i in student.rng.permutation(len(pairs))]  # alphabetical order would give the answers away

    def ranks(model: Student, batch: Sequence[Pair]) -> Ints:
        vectors = probes.trained_encode(model, [description for _, description in batch])
        advice = "encode gives a vector for each description, as wide as the vectors in data/dictionary."
        expect_shape(vectors, (len(batch), ranker.units.shape[1]), model.asked, advice)
        return ranker.ranks(vectors, [head for head, _ in batch])

    found = np.concatenate([ranks(student, pairs[i : i + AT_ONCE]) for i in range(0, len(pairs), AT_ONCE)])
    student.record(**{f"top{k}": float(np.mean(found <= k)) for k in (1, 10, 100)})
    median = float(np.median(found))

    def rescore(shuffled: Student) -> float:
        """A sample may be easy or hard, so what counts is how many times worse its ranks become."""
        return median * float(np.exp(np.log(ranks(shuffled, pairs[:SAMPLE]) / found[:SAMPLE]).mean()))

    others = probes.trained_encode, other_sentences([description for _, description in pairs[:SAMPLE]])
    return earned_by_training(student, "median_rank", median, probes.LOADER, rescore, others)
