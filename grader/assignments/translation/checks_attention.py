"""Checks of attention, its masks and its heads, against torch's own in a clean child."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...checking import Array, Student, close, expect, expect_close, hinting, likely
from .inputs import Floats, Mask, normal, random_mask, sentences, special_ids
from .rubric import attention

ANY = [Array(..., finite=False)]
GRADIENT_HINT = "The output is right but its gradient is not. Look for detach, .data, no_grad or torch.tensor(...)."
SPLIT_HINT = (
    "One head works and several don't. Split the last axis into (heads, size) and then transpose; undo both, in the "
    "other order, to merge. Scale by the size of one head."
)


def attend(student: Student, inputs: Sequence[Floats], mask: Mask | None = None) -> tuple[str, list[Floats]]:
    """The call in words, and its output with the three gradients."""
    shapes = ", ".join(str(values.shape) for values in (*inputs, mask) if values is not None)
    what = f"attention(query, key, value{'' if mask is None else ', mask'}), of shapes {shapes},"
    returns = Array(*inputs[0].shape[:-1], inputs[2].shape[-1]), *ANY * 3
    return what, student.call("attention", what, returns, inputs=inputs, mask=mask)


def expect_written_out(student: Student, name: str) -> None:
    used = student.call("ready_made_calls", f"{name}, on inputs of shape (2, 2, 4),", [str], name=name)
    hint = "Write it yourself, from matrix products and softmax: torch's ready-made attention earns nothing."
    expect(not used, f"{name} runs torch's {', '.join(used)[:80]}", hint)


@attention.check(points=1)
def written_out(student: Student) -> None:
    """attention is written out, without torch's ready-made one"""
    expect_written_out(student, "attention")


@attention.check(points=5, needs=[written_out])
def equation_one(student: Student) -> None:
    """attention is softmax(Q K^T / sqrt(d_k)) V, for any leading axes"""
    weights = attend(student, [normal(student, 3, 4), normal(student, 5, 4), np.eye(5, dtype=np.float32)])[1][0]
    hint = "There is no softmax over the keys."
    if close(weights.sum(0), np.ones(5)):
        hint = "The softmax is on the wrong axis: each query's weights over the keys must sum to 1."
    expect_close(weights.sum(1), np.ones(3), "with the identity as value, attention(...).sum(-1)", hint=hint)
    cases = [((), 2, 3, 4, 5), ((2,), 1, 1, 3, 3), ((2,), 4, 4, 4, 4), ((2, 3), 5, 2, 1, 2), ((1, 2, 2), 3, 70, 64, 3)]
    for lead, n, m, d_k, d_v in cases:
        inputs = [normal(student, *lead, *shape) for shape in ((n, d_k), (m, d_k), (m, d_v))]
        with hinting("Transpose only the last two axes of key, and assume nothing about the axes before them."):
            what, (output, *_) = attend(student, inputs)
        scales = {
            "": None,
            "The scores are not scaled: divide them by the square root of d_k.": 1.0,
            "The scores are divided by d_k, not by its square root.": 1 / d_k,
            "The scores are multiplied by the square root of d_k, not divided.": d_k**0.5,
            "The square root is of the wrong size: d_k is the last axis of query and key.": d_v**-0.5,
        }
        answers = {
            hint: student.oracle.call("torch_attention", "", ANY, inputs=inputs, mask=None, scale=scale)[0]
            for hint, scale in scales.items()
        }
        hint = "Check the scaling by the square root of d_k, and that the softmax is on the last axis."
        expect_close(output, answers.pop(""), what, hint=hint, mistakes=answers)


@attention.check(points=4, needs=[written_out])
def masked_keys(student: Student) -> None:
    """A masked key is as good as absent"""
    cases = [((), (3, 5)), ((2,), (2, 1, 5)), ((2,), (3, 5)), ((2, 3), (2, 1, 3, 5)), ((3,), (3, 3, 5))]
    for lead, shape in cases:
        query, key, mask = normal(student, *lead, 3, 4), normal(student, *lead, 5, 4), random_mask(student, *shape)
        identity = np.broadcast_to(np.eye(5, dtype=np.float32), (*lead, 5, 5))
        free = attend(student, [query, key, identity])[1][0]  # the student's own weights, so scaling doesn't matter
        with hinting("The mask broadcasts to (..., n, m) as it is, and False hides a key."):
            what, (weights, *_) = attend(student, [query, key, identity], mask)
        mistakes = {
            "The mask is ignored. masked_fill returns a new tensor, and leaves its input alone.": free,
            "The mask is applied after the softmax, so the weights no longer sum to 1.": free * mask,
            "The mask is inverted: True means that the query may look.": free
            * ~mask
            / (free * ~mask).sum(-1)[..., None],
        }
        hint = "A hidden key must get a weight of 0, so its score must be minus infinity, not 0, before the softmax."
        expected = free * mask / (free * mask).sum(-1, keepdims=True)
        expect_close(weights, expected, f"with the identity as value, {what}", hint=hint, mistakes=mistakes)


@attention.check(points=2, needs=[equation_one, masked_keys])
def large_scores_and_gradients(student: Student) -> None:
    """attention holds up for large scores, and passes gradients to all three inputs"""
    inputs, mask = [normal(student, 2, length, 4) for length in (6, 5, 5)], random_mask(student, 2, 6, 5)
    large = [inputs[0] * 15, inputs[1] * 15, inputs[2]]
    hint = "Large scores overflow or get past the mask. Use torch's softmax, and hide a key with minus infinity."
    expected, expected_large = (
        student.oracle.call("torch_attention", "", ANY, inputs=x, mask=mask) for x in (inputs, large)
    )
    what, answers = attend(student, inputs, mask)
    expect_close(answers[0], expected[0], what)
    for name, got, wanted in zip(("query", "key", "value"), answers[1:], expected[1:], strict=True):
        expect_close(got, wanted, f"the gradient for {name} of {what}", 1e-3, GRADIENT_HINT)
    with hinting(hint):
        what, answers = attend(student, large, mask)
    expect_close(answers[0], expected_large[0], f"for scores in the hundreds, {what}", 2e-3, hint)


def expect_mask(student: Student, what: str, name: str, argument: Any, expected: Mask, **mistakes: Mask) -> None:
    mask = student.call("call", what, Array(*expected.shape), name=name, arguments=[argument])
    expect(mask.dtype == bool, f"{what} holds numbers, expected True and False", "A mask has dtype torch.bool.")
    hints = {"The mask is inverted: True means that the query may look.": ~expected}
    hints |= {f"The mask {name.replace('_', ' ')}.": value for name, value in mistakes.items()}
    expect_close(mask, expected, what, hint=likely(mask, hints))


@attention.check(points=2)
def padding_is_hidden(student: Student) -> None:
    """padding_mask hides PAD, and nothing else"""
    ids = special_ids(student)
    for lengths in ([3, 1], [1], [2, 4, 4]):
        tokens = sentences(student, ids, lengths)
        if len(lengths) == 3:
            tokens[2, :3] = ids.bos, ids.words(1)[0], ids.eos
        expected = np.arange(max(lengths)) < np.reshape(lengths, (-1, 1, 1))
        what, everything = f"padding_mask({tokens.tolist()})", np.ones_like(expected)
        expect_mask(student, what, "padding_mask", tokens, expected, lets_padding_be_attended_to=everything)


@attention.check(points=2)
def future_is_hidden(student: Student) -> None:
    """subsequent_mask lets a position see itself and the past"""
    for size in (3, 1, 2, 300):
        ahead = np.arange(size) - np.arange(size)[:, None]
        expect_mask(
            student, f"subsequent_mask({size})", "subsequent_mask", size, ahead <= 0,
            is_transposed_and_shows_the_future=ahead >= 0, hides_a_position_from_itself=ahead < 0,
            shows_one_step_of_the_future=ahead <= 1,
        )  # fmt: skip


def expect_multi_head(student: Student, heads: int, n: int, m: int, mask: Mask | None, hint: str) -> None:
    batch, d_model = 3, 12
    inputs = [normal(student, batch, n, d_model), normal(student, batch, m, d_model)]
    shapes = ", ".join(str(values.shape) for values in (*inputs, mask) if values is not None)
    what = f"MultiHeadAttention({d_model}, {heads}), on shapes {shapes},"
    with hinting(hint):
        got = student.call(
            "multi_head", what, (Array(batch, n, d_model), *ANY * 2), heads=heads, inputs=inputs, mask=mask
        )
    expected = student.oracle.call("torch_multi_head", "", ANY, heads=heads, inputs=inputs, mask=mask)
    expect_close(got[0], expected[0], what, hint=hint)
    for name, index in (("x", 1), ("context", 2)):
        expect_close(got[index], expected[index], f"the gradient for {name} of {what}", 1e-3, GRADIENT_HINT)


@attention.check(points=5, needs=[equation_one])
def heads_side_by_side(student: Student) -> None:
    """MultiHeadAttention projects, attends in each head, and projects again"""
    hint = "Project x with self.query, and the context with self.key and self.value. End with self.output."
    expect_multi_head(student, 1, 2, 4, None, hint)
    for heads, n, m in ((2, 2, 4), (3, 3, 3), (4, 1, 5), (12, 5, 1), (6, 40, 7)):
        expect_multi_head(student, heads, n, m, None, SPLIT_HINT)
    expect_written_out(student, "MultiHeadAttention")


@attention.check(points=2, needs=[heads_side_by_side, masked_keys])
def heads_share_the_mask(student: Student) -> None:
    """Each sentence's mask reaches all of its heads"""
    hint = "The mask needs an axis for the heads, after the batch's, and must be handed to attention."
    for heads, shape in ((3, (3, 1, 5)), (2, (3, 4, 5)), (4, (1, 4, 5)), (1, (3, 1, 5))):
        expect_multi_head(student, heads, 4, 5, random_mask(student, *shape), hint)


@attention.check(points=2, needs=[heads_side_by_side])
def cache_holds_the_past(student: Student) -> None:
    """With a cache, a context given in pieces acts like the whole"""
    hint = (
        "Keep (keys, values) in cache[self], batch first, and join new ones on the axis of positions. "
        "The cache starts as an empty dict, which is falsy but not None."
    )
    x, context, rows = normal(student, 3, 1, 12), normal(student, 3, 5, 12), [2, 0, 2, 1]
    ends = [2, 2, 3, 4, 5]
    pieces = np.split(context, ends[:-1], 1)
    what = "MultiHeadAttention(12, 2), with a cache and contexts of 2, 0, 1, 1 and 1 positions,"
    with hinting(hint):
        outputs = student.call("cached_multi_head", what, tuple(ANY * 5), heads=2, x=x, pieces=pieces, rows=rows)
    for call, (end, output) in enumerate(zip(ends, outputs, strict=True), 1):
        expected = student.oracle.call("torch_multi_head", "", ANY, heads=2, inputs=[x, context[:, :end]], mask=None)[0]
        expect_close(output, expected[rows] if end == 5 else expected, f"call {call} of {what}", hint=hint)
