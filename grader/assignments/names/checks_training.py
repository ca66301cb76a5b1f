"""The trained model's score. It sees each distinct name once, in a random order, and never a label."""

import numpy as np

from seqlab.data.names import Lists, read_lists

from ...checking import Failure, Fault, Student, expect_shape
from ...checking.properties import earned_by_training
from ...probing import Ints
from . import probes
from .data import mistype
from .rubric import training

BATCH = 256
MAX_NAMES = 100_000  # of longer lists, a sample of this many is scored
TYPOS = 4000
SAMPLE = 300  # names that a model with shuffled weights is asked about
OTHERS = 100  # typos, whose weights are the ones that are shuffled


def ranks(student: Student, *tests: Lists) -> list[list[Ints]]:
    """For each test and class, the rank of the right class for each name, from 1. A tie or a NaN counts against it."""
    classes = probes.trained_classes(student)  # it may know more than the data has
    if unknown := [label for label in tests[0] if label not in classes]:
        listed = ", ".join(unknown[:3]) + (f" and {len(unknown) - 3} more" if len(unknown) > 3 else "")
        message = f"the weights were made for other classes, without {listed}: train on this data"
        raise Failure(message, fault=Fault("unusable", message))
    names = sorted({name for lists in tests for listed in lists.values() for name in listed})
    student.rng.shuffle(names)
    answers = []
    for batch in (names[start : start + BATCH] for start in range(0, len(names), BATCH)):
        answers.append(probes.trained_predict(student, batch))
        expect_shape(answers[-1], (len(batch), len(classes)), student.asked)
    scores = np.concatenate(answers)[:, [classes.index(label) for label in tests[0]]]
    row = {name: index for index, name in enumerate(names)}

    def of_class(label: int, listed: list[str]) -> Ints:
        own = scores[[row[name] for name in listed]]
        return (~(own < own[:, label, None])).sum(1)

    return [[of_class(label, listed) for label, listed in enumerate(lists.values())] for lists in tests]


def balanced(ranks_by_class: list[Ints], best: int = 1) -> float:
    return float(np.mean([(found <= best).mean() for found in ranks_by_class]))


def drawn(student: Student, lists: Lists, total: int) -> Lists:
    """About `total` names, as many from each class."""
    size = max(2, total // len(lists))
    return {label: [names[i] for i in student.rng.integers(len(names), size=size)] for label, names in lists.items()}


def mistyped(student: Student, lists: Lists) -> Lists:
    """Typos, without those that happen to be names on the lists."""
    known = {name for names in lists.values() for name in names}
    typos = {}
    for label, names in drawn(student, lists, TYPOS).items():
        candidates = [mistype(name, student.rng) for name in names]
        typos[label] = [typo for typo in candidates if typo not in known] or candidates
    return typos


@training.check(points=30)
def accuracy(student: Student) -> float:
    """The trained network classifies the names"""
    lists = read_lists(student.data)
    scored = lists if sum(map(len, lists.values())) <= MAX_NAMES else drawn(student, lists, MAX_NAMES)
    slips = mistyped(student, lists)
    on_names, on_typos = ranks(student, scored, slips)
    right = balanced(on_names)
    student.record(accuracy=right, top3=balanced(on_names, 3), typo_accuracy=balanced(on_typos))
    others = [name for names in slips.values() for name in names[: max(3, OTHERS // len(lists))]]
    others.append(next(iter(lists.values()))[0])  # a table may have no row for a typo

    def rescore(shuffled: Student) -> float:
        return balanced(ranks(shuffled, drawn(student, lists, SAMPLE))[0])

    return earned_by_training(
        student, "accuracy", right, probes.LOADER, rescore, (probes.trained_predict, others), chance=1 / len(lists)
    )
