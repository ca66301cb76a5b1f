"""A trained model's best guesses."""

from collections.abc import Sequence

from .model import NameClassifier


def top_predictions(model: NameClassifier, names: Sequence[str], k: int = 3) -> list[list[tuple[str, float]]]:
    """For each of one or more names, its `k` likeliest classes as (class, probability), the likeliest first.

    The probabilities are those of model.predict, which sum to 1 over all the classes, not over the k.
    A model with fewer than `k` classes gives them all.
    """
    probs, best = model.predict(names).exp().topk(min(k, len(model.classes)), dim=1)
    return [
        [(model.classes[i], p) for i, p in zip(row, row_probs, strict=True)]
        for row, row_probs in zip(best.tolist(), probs.tolist(), strict=True)
    ]
