"""A trained model's best guesses."""

from collections.abc import Sequence

from .model import NameClassifier


def top_predictions(model: NameClassifier, names: Sequence[str], k: int = 3) -> list[list[tuple[str, float]]]:
    """For each of one or more names, its `k` likeliest classes as (class, probability), the likeliest first.

    The probabilities are those of model.predict, which sum to 1 over all the classes, not over the k.
    A model with fewer than `k` classes gives them all.
    """
    # BEGIN SOLUTION
    probabilities = model.predict(names).exp()  # (names, classes)
    best, indices = probabilities.topk(min(k, len(model.classes)), dim=1)  # both (names, k), the largest first
    guesses = []
    for row, columns in zip(best.tolist(), indices.tolist(), strict=True):  # a name's probabilities, and their classes
        labels = [model.classes[column] for column in columns]
        guesses.append(list(zip(labels, row, strict=True)))
    return guesses
    # END SOLUTION
