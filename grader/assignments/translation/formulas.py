"""Attention in NumPy, with an argument for each idea in it, and what students get wrong there."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...checking.failures import Slip
from ...checking.statistics import log_softmax
from ...probing import Bools, Floats

Step = Callable[..., Any]
INVERTED = "The mask is inverted: True means that the query may look."


def softmax(scores: Floats, axis: int = -1) -> Floats:
    return np.exp(log_softmax(scores.swapaxes(axis, -1))).swapaxes(axis, -1)


def _over(size: Step) -> Step:
    return lambda weigh, scores, keys, values: weigh(scores / size(keys, values))


def _filled(value: float) -> Step:
    return lambda weigh, mask, scores: weigh(np.where(mask, scores, value))


SCALE, HIDE = _over(lambda k, v: k[-1] ** 0.5), _filled(-1e30)
ATTENTION: dict[str, dict[str, Any]] = {
    "scale": {
        "The scores are not scaled: divide them by the square root of d_k.": _over(lambda k, v: 1),
        "The scores are divided by d_k, not by its square root.": _over(lambda k, v: k[-1]),
        "The scores are multiplied by the square root of d_k, not divided.": _over(lambda k, v: k[-1] ** -0.5),
        "The scores are divided by d_k / 2, not by its square root.": _over(lambda k, v: k[-1] / 2),
        "The scale comes from the wrong size: the width of value, not d_k.": _over(lambda k, v: v[-1] ** 0.5),
        "The scale comes from the wrong size: the number of keys, not d_k.": _over(lambda k, v: k[-2] ** 0.5),
        "The scale comes from the wrong size: axis 0, not the last.": _over(lambda k, v: k[0] ** 0.5),
        "The scale comes from the wrong size: axis 1, not the last.": _over(lambda k, v: k[1] ** 0.5),
        "The scale comes from the wrong size: the number of queries, not d_k.": (
            lambda weigh, scores, k, v: weigh(scores / scores.shape[-2] ** 0.5)
        ),
        "The scale comes from the wrong size: d_model, not one head's d_k.": _over(lambda k, v: (k[1] * k[-1]) ** 0.5),
        "The scores are scaled after the softmax, not before.": lambda weigh, x, k, v: weigh(x) / k[-1] ** 0.5,
    },
    "weigh": {
        "The softmax is on the wrong axis: over the queries, not the keys.": partial(softmax, axis=-2),
        "The softmax is on the wrong axis: axis 1, not the last.": partial(softmax, axis=1),
        "The softmax is on the wrong axis: axis 0, not the last.": partial(softmax, axis=0),
        "The softmax is on the wrong axis: axis 2, not the last.": partial(softmax, axis=2),
        "There is no softmax: the scores themselves weigh the values.": lambda scores: scores,
        "The weights come from log_softmax, not softmax.": log_softmax,
        "The weights come from a sigmoid, not a softmax.": lambda scores: 1 / (1 + np.exp(-scores)),
        "The softmax is applied twice.": lambda scores: softmax(softmax(scores)),
    },
    "hide": {
        "The mask is ignored. Note that masked_fill returns a new tensor.": lambda weigh, mask, scores: weigh(scores),
        INVERTED: lambda weigh, mask, scores: HIDE(weigh, ~mask, scores),
        "A hidden key's score becomes about 0. It must be minus infinity, for a weight of 0.": _filled(0),
        "A hidden key's score becomes -1. It must be minus infinity, for a weight of 0.": _filled(-1),
        "A hidden key's score becomes huge. It must be minus infinity.": _filled(1e30),
        "The mask is added to the scores as 0 and 1.": lambda weigh, mask, scores: weigh(scores + mask),
        "The mask is applied after the softmax, so the weights no longer sum to 1.": lambda w, mask, x: w(x) * mask,
    },
    "mix": {"The weights mix the keys, not the values.": 0},
    "axes": {"The scores are K Q^T, with a row for each key. They need a row for each query.": "mn"},
}


def mixture(
    query: Floats, key: Floats, value: Floats, mask: Bools | None = None,
    scale: Step = SCALE, weigh: Step = softmax, hide: Step = HIDE, mix: int = 1, axes: str = "nm",
) -> Floats:  # fmt: skip
    scores = np.einsum(f"...nd,...md->...{axes}", query.astype(float), key)
    weights = scale(weigh if mask is None else partial(hide, weigh, mask), scores, key.shape, value.shape)
    return np.einsum("...nm,...md->...nd", weights, (key, value)[mix])


HEADS: dict[str, dict[str, Any]] = {idea: ATTENTION[idea] for idea in ("scale", "weigh", "hide")} | {
    "layers": {
        Slip("The keys are projected by self.query, not self.key.", 0.25): (0, 0, 2),
        Slip("The keys are projected by self.value, not self.key.", 0.25): (0, 2, 2),
        Slip("The values are projected by self.key, not self.value.", 0.25): (0, 1, 1),
        Slip("The values are projected by self.query, not self.value.", 0.25): (0, 1, 0),
        Slip("self.key and self.value are swapped.", 0.5): (0, 2, 1),
        Slip("self.query and self.key are swapped.", 0.5): (1, 0, 2),
        Slip("The values are not projected by self.value.", 0.25): (0, 1, 4),
        "self.query projects the keys and the values too.": (0, 0, 0),
        "The inputs are not projected by self.query, self.key and self.value.": (4, 4, 4),
    },
    "last": {Slip("The merged heads are not projected by self.output.", 0.2): 4},
    "reads": {"The keys and the values come from x, not from the context.": 0},
    "split": {
        "The heads are split by a reshape with no transpose, which mixes up positions and heads.": (
            lambda x, heads: x.reshape(len(x), heads, x.shape[1], -1)
        ),
        Slip("A head gets every heads-th feature, not one slice of them.", 0.4): (
            lambda x, heads: np.stack([x[..., head::heads] for head in range(heads)], 1)
        ),
        "The features are not split into heads.": lambda x, heads: x[:, None],
        "The heads stay on axis 2 with no transpose, so attention is across heads, not positions.": (
            lambda x, heads: x.reshape(*x.shape[:2], heads, -1)
        ),
    },
    "merge": {
        "The heads are merged by a reshape with no transpose, which mixes up positions and heads.": (0, 1, 2, 3),
        Slip("The heads are merged feature by feature, not one head after another.", 0.4): (0, 2, 3, 1),
    },
    "share": {
        "The mask is not passed to attention.": lambda mask, heads: None,
        "The mask has no axis for the heads, so head h gets the mask of sentence h.": lambda mask, heads: mask[None],
        "The mask is repeated in another order than the heads, so sentences get each other's masks.": (
            lambda mask, heads: np.tile(mask, (heads, 1, 1)).reshape(len(mask), heads, *mask.shape[1:])
        ),
        "Every sentence gets the first one's mask.": lambda mask, heads: mask[0],
    },
    "residual": {Slip("x is added to the result. The residual connection belongs to the layers.", 0.3): 1},
}


def side_by_side(
    weights: Floats, heads: int, x: Floats, context: Floats, mask: Bools | None = None,
    layers: tuple[int, ...] = (0, 1, 2), last: int = 3, reads: int = 1, residual: int = 0,
    split: Step = lambda x, heads: np.stack(np.split(x, heads, -1), 1), merge: tuple[int, ...] = (0, 2, 1, 3),
    share: Step = lambda mask, heads: mask[:, None], **inner: Any,
) -> Floats:  # fmt: skip
    matrices, sources = [*weights, np.eye(x.shape[2])], (x, *[(x, context)[reads]] * 2)
    query, key, value = (split(each @ matrices[at].T, heads) for each, at in zip(sources, layers, strict=True))
    mixed = mixture(query, key, value, None if mask is None else share(mask, heads), **inner)
    return mixed.transpose(merge).reshape(x.shape) @ matrices[last].T + residual * x
