"""The trained model's score. It sees each distinct name once, in a random order, and never a label."""

import numpy as np
from numpy.typing import NDArray

from seqlab.data.names import Lists, read_lists

from ...checking import Array, Failure, Fault, Student, expect
from .data import mistype
from .rubric import training

BATCH = 256
MAX_NAMES = 100_000  # of longer lists, a sample of this many is scored
TYPOS = 4000
ERASED = 1000  # names that a model without weights is asked about


def columns_of(student: Student, lists: Lists) -> tuple[list[int], int]:
    """Where the model scores each class of the data, and how many it knows. It may know more."""
    classes = student.call("trained_classes", "load_model().classes", [str])
    if unknown := [label for label in lists if label not in classes]:
        listed = ", ".join(unknown[:3]) + (f" and {len(unknown) - 3} more" if len(unknown) > 3 else "")
        message = f"the weights were made for other classes, without {listed}: train on this data"
        raise Failure(message, fault=Fault("unusable", message))
    return [classes.index(label) for label in lists], len(classes)


def ranks(student: Student, columns: list[int], width: int, *tests: Lists) -> list[list[NDArray[np.int64]]]:
    """For each test and class, the rank of the right class for each name, from 1. A tie or a NaN counts against it."""
    names = sorted({name for lists in tests for listed in lists.values() for name in listed})
    student.rng.shuffle(names)
    answers = []
    for start in range(0, len(names), BATCH):
        batch = names[start : start + BATCH]
        shape = Array(len(batch), width, finite=False)  # the logarithm of 0 is allowed
        answers.append(student.call("trained_predict", "load_model().predict(names)", shape, names=batch)[:, columns])
    scores, row = np.concatenate(answers), {name: index for index, name in enumerate(names)}

    def of_class(label: int, listed: list[str]) -> NDArray[np.int64]:
        own = scores[[row[name] for name in listed]]
        return (~(own < own[:, label, None])).sum(1)

    return [[of_class(label, listed) for label, listed in enumerate(lists.values())] for lists in tests]


def balanced(ranks_by_class: list[NDArray[np.int64]], best: int = 1) -> float:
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
    columns, width = columns_of(student, lists)
    scored = lists if sum(map(len, lists.values())) <= MAX_NAMES else drawn(student, lists, MAX_NAMES)
    on_names, on_typos = ranks(student, columns, width, scored, mistyped(student, lists))
    right, despite_typos, chance = balanced(on_names), balanced(on_typos), 1 / len(lists)
    student.record(accuracy=right, top3=balanced(on_names, 3), typo_accuracy=despite_typos)
    expect(  # a trained network keeps about half of its lead over chance, or more
        right - chance < 0.25 or despite_typos - chance > 0.15 * (right - chance),
        f"accuracy is {right:.3f} on the names, but {despite_typos:.3f} with one typo, where chance is {chance:.3f}",
        "That is how a look-up table behaves. The answers must come from a network that reads the characters.",
    )
    student.call("erase_weights", "setting load_model().parameters() to zero", None)
    erased = balanced(ranks(student, columns, width, drawn(student, lists, ERASED))[0])
    expect(  # a network of zeros gives all names one answer, which is right for one class at most
        erased < chance + 0.01,
        f"with every parameter set to zero, accuracy is still {erased:.3f}, where chance is {chance:.3f}",
        "Some answers come from a look-up table or from rules. They must come from the network's parameters.",
    )
    return student.ramp("accuracy", right)
