"""The trained model. It sees descriptions only, and the judge does the ranking."""

import numpy as np

from ...checking import Array, Student, hinting
from .data import read_evaluation, table_file
from .oracles import ranks, unit
from .rubric import training
from .table import Table

AT_ONCE = 200


@training.check(points=30)
def median_rank(student: Student) -> float:
    """The trained model ranks the head words of unseen descriptions high"""
    pairs, table = read_evaluation(student.data), Table.load(table_file(student.data))
    rows = {word: row for row, word in enumerate(table.words[: table.heads])}
    units = unit(table.vectors[: table.heads].astype(np.float32))
    order = student.rng.permutation(len(pairs))  # a file in alphabetical order would give the answers away
    found: list[int] = []
    for start in range(0, len(pairs), AT_ONCE):
        heads, descriptions = zip(*(pairs[i] for i in order[start : start + AT_ONCE]), strict=True)
        with hinting("encode gives a finite vector for each description, as wide as the vectors in data/dictionary."):
            what, shape = "load_model().encode(descriptions)", Array(len(heads), units.shape[1])
            vectors = student.call("trained_encode", what, shape, descriptions=descriptions).astype(float)
        largest = np.abs(vectors).max(1, keepdims=True)  # no order changes with a row's scale, and nothing overflows
        scores = (vectors / np.where(largest > 0, largest, 1)).astype(np.float32) @ units.T
        found += ranks(scores, [rows.get(head, -1) for head in heads]).tolist()
    student.record(**{f"top{k}": float(np.mean(np.array(found) <= k)) for k in (1, 10, 100)})
    return student.ramp("median_rank", float(np.median(found)))
