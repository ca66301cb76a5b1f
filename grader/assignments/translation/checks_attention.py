"""Checks of attention, its masks and its heads."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, expect_each, expect_shape, explaining, once
from ...checking.allowances import first_that_runs, keeping
from ...probing import Bools, Floats
from . import probes_attention as probes
from .formulas import ATTENTION, HEADS, INVERTED, mixture, side_by_side
from .marking import Fit, either, fit, normal, passes
from .probes import special_ids
from .rubric import attention

LEADS = {4: (2, 3), 3: (6,), 2: ()}  # the leading axes of tensors with so many axes
DROPS = Slip("Dropout is applied, also in eval mode. This attention has none.", 0)
EQUATION = "Work through the example in the task sheet by hand, and compare each step."
SPLIT = "Project, split the last axis into (heads, size) and then transpose. Undo both, in the other order, to merge."
CACHE = "Keep (keys, values) in cache[self], batch first, and join new ones after them on the axis of positions."
LATEST = "cache[self] keeps only the latest keys and values, not all of them."
CAPS = (16, 32, 50, 64, 100, 128, 200, 256, 500, 512, 1000)  # to which a cache may have been cut
CUT = Slip("The gradient is cut on the way, as by detach(), .data, no_grad() or torch.tensor(...).", 0)


def random_mask(student: Student, *shape: int) -> Bools:
    """Each query has keys to look at, and keys to ignore."""
    return student.rng.random(shape).argsort(-1) < student.rng.integers(2, shape[-1], (*shape[:-1], 1))


def attend(student: Student, shape: tuple[int, ...], mask: Bools | None = None, known: Fit | None = None) -> Fit:
    """`shape` is the leading axes, then n, m, d_k and d_v."""
    *lead, n, m, d_k, d_v = shape
    query, key, value = (normal(student, *lead, *last) for last in ((n, d_k), (m, d_k), (m, d_v)))
    got = probes.attention(student, query, key, value, mask).output
    expect_shape(got, (*lead, n, d_v), student.asked)
    return fit(student, got, partial(mixture, query, key, value, mask), ATTENTION, known)


@once
def usual(student: Student) -> tuple[tuple[int, ...], Fit]:
    """The shape that the student's own heads use, or else another that runs, and what attention gives there."""
    failures = []
    for n in (7, 5):
        for lead in (LEADS.get(probes.axes_in_use(student), (2, 3)), *LEADS.values()):
            try:
                return (*lead, n, 5, 10, 10), attend(student, (*lead, n, 5, 10, 10))
            except Failure as failure:
                failures.append(failure)
    raise failures[0]


@attention.check(points=3.25)
def equation_one(student: Student) -> None:
    """attention mixes the values by a softmax of each query's scores for the keys"""
    shape, plain = usual(student)
    plain.expect(EQUATION, "weigh", "mix", "axes")
    if (axes := probes.axes_in_use(student)) in LEADS and shape != (*LEADS[axes], 7, 5, 10, 10):
        with keeping(0.1):  # it runs for some shapes, but not for those of the student's own model
            attend(student, (*LEADS[axes], 7, 5, 10, 10))


@attention.check(points=2.25)
def scaled(student: Student) -> None:
    """The scores are divided by the square root of d_k"""
    shape, plain = usual(student)
    advice = "The scale must follow d_k, the last axis of query and key."
    if plain.causes is None:  # with four times the width, all of it zeros, a query must be twice as long to act alike
        query, key = (normal(student, *shape[:-4], length, 4) for length in shape[-4:-2])
        wide = [np.concatenate([each, *[0 * each] * 3], -1) for each in (query, key)]
        got, other = (probes.attention(student, factor * wide[0], wide[1], wide[1], None).output for factor in (2, 1))
        same = close(got[..., :4], probes.attention(student, query, key, key, None).output)
        return expect(same and not close(got, other), "attention does not scale its scores by 1 / sqrt(d_k)", advice)
    plain.expect(EQUATION, "scale")
    attend(student, (*shape[:-2], 16, 16), known=plain).expect(advice, "scale")


@attention.check(points=3.25)
def masked_keys(student: Student) -> None:
    """A masked key has no effect on the output"""
    shape, plain = usual(student)
    *lead, n, m, d, _ = shape
    advice = "A hidden key must get a weight of 0: make its score minus infinity before the softmax."
    if plain.causes is None:  # compare with the student's own answer for the other keys
        query, key, mask = normal(student, *lead, n, d), normal(student, *lead, m, d), np.arange(m) < 3
        fewer = probes.attention(student, query, key[..., :3, :], key[..., :3, :], None).output
        whole = probes.attention(student, query, key, key, None).output
        got = probes.attention(student, query, key, key, np.tile(mask, (*lead, n, 1))).output
        expect(not close(got, whole), f"{student.asked} gave the same as with no mask", advice)
        return expect_close(got, fewer, f"against the visible keys alone, {student.asked}", advice=advice)
    mask, own = random_mask(student, *lead, n, m), np.eye(m, dtype=bool)
    mask[..., :m, :] = mask[..., :m, :] & ~np.roll(own, 1, 1) | own  # each key is seen
    found = attend(student, shape, mask, plain)
    if "weigh" not in plain.arguments or np.isfinite(found.got).all():  # a softmax on another axis may see no key
        found.expect(advice)
    if "weigh" not in plain.arguments:
        attend(student, shape, random_mask(student, *lead[:1], *[1] * len(lead[1:]), 1, m), plain).expect(advice)


@attention.check(points=1.5, backed_by=[equation_one, scaled, masked_keys])
def any_shapes(student: Student) -> None:
    """attention returns one tensor, for any leading axes, any sizes and any mask that broadcasts"""
    shape, plain = usual(student)
    x = normal(student, *shape[:-4], 5, 10)
    cause = "attention returns several things. Return the output alone, without the weights."
    answer = probes.attention(student, x, x, x, None)
    expect(not answer.in_tuple, f"{student.asked} gave a tuple", cause=cause)
    expect(not answer.dropped, f"{student.asked} is random", cause=DROPS)
    advice = "Transpose only the last two axes of key, and assume nothing about the axes before them."
    masks = [None, None, random_mask(student, 3, 5), random_mask(student, 2, 1, 5), None]
    shapes = [(2, 3, 4, 6), (2, 1, 1, 3, 3), (2, 4, 3, 5, 6, 2), (2, 3, 5, 4, 4), (1, 2, 2, 3, 4, 1, 2)]
    masks_work = not plain.arguments and attend(student, (*shape[:-4], 3, 5, 4, 4), masks[2]).causes == {}
    real = [(1, 2, 1024, 1024, 2, 2), (260, 8, 2, 5, 4, 4), (2, 3, 5, 512, 512)]
    masks += [random_mask(student, 1, 1024), random_mask(student, 260, 1, 1, 5), None]
    for each, mask in zip(shapes + real * (plain.causes == {}), masks, strict=False):
        found = attend(student, each, mask if masks_work else None, plain)
        if plain.causes == {}:
            found.expect(advice)


@attention.check(points=1.5, backed_by=[equation_one, scaled, masked_keys])
def large_scores_and_gradients(student: Student) -> None:
    """attention works for large scores, and passes gradients to all three inputs"""
    shape, plain = usual(student)
    *lead, n, m, d, _ = shape
    query, key, mask = normal(student, *lead, n, d), normal(student, *lead, m, d), random_mask(student, *lead, n, m)
    idle = probes.attention(student, query, key, key, None).idle
    expect("mix" in plain.arguments or not idle, f"no gradient reaches {' or '.join(idle)}: {student.asked}", cause=CUT)
    got = probes.attention(student, 300 * query, key, key, None).output
    cause = "Large scores overflow, as they do in exp(scores). Use torch's softmax, which can't."
    expect(np.isfinite(got).all(), f"for scores in the hundreds, {student.asked} gave NaN or infinity", cause=cause)
    if plain.causes == {} and attend(student, shape, mask).causes == {}:
        for hidden in (None, mask):
            got = probes.attention(student, 60 * query, key, key, hidden).output
            advice = "Don't clamp the scores, and hide a key with minus infinity, which no score can get past."
            what = f"for scores in the hundreds, {student.asked}"
            expect_close(got, mixture(60 * query, key, key, hidden), what, 2e-3, advice)


def expect_mask(student: Student, answer: tuple[Floats, bool], wanted: Bools, mistakes: dict[str, Bools]) -> None:
    """A mask is marked for its values, its shape and its type apart."""
    got, boolean = answer
    values = got.reshape(wanted.shape) if got.size == wanted.size else got
    values = values == 0 if values.min(initial=0) < 0 else values  # one that is meant to be added to the scores
    message = f"{student.asked} gave shape {got.shape}, expected {wanted.shape}"
    axes = Slip("The mask has an axis of size 1 too many, too few or in the wrong place.", 0.3)
    expect_each(
        lambda: expect_close(values, wanted, student.asked, mistakes=mistakes | {INVERTED: ~wanted}),
        lambda: expect(got.shape == wanted.shape or got.size != wanted.size, message, cause=axes),
        lambda: expect(boolean, f"{student.asked} holds numbers", cause=Slip("The mask is not torch.bool.", 0.4)),
    )


@attention.check(points=1.5)
def padding_is_hidden(student: Student) -> None:
    """padding_mask hides PAD, and nothing else"""
    ids = special_ids(student)
    for lengths in ([4, 2, 3], [1], [1024] * 4 + [600], [2, 1] * 150):
        tokens = ids.sentences(student.rng, lengths)
        if len(lengths) == 5:
            tokens[:4] = np.reshape(ids.words(4096), (4, 1024))  # a whole vocabulary
        if len(lengths) == 3:
            tokens[0, :3] = ids.bos, ids.words(1)[0], ids.eos
        rows = tokens[:, None]
        mistakes = {
            "The mask hides nothing, so it lets padding be attended to.": rows >= 0,
            "The mask hides EOS, not PAD.": rows != ids.eos,
            Slip("The mask hides BOS and EOS too.", 0.3): ~np.isin(rows, ids),
            Slip("The mask hides EOS too.", 0.3): ~np.isin(rows, [ids.pad, ids.eos]),
        }
        expect_mask(student, probes.mask(student, "padding_mask", tokens), rows != ids.pad, mistakes)


@attention.check(points=1.75)
def future_is_hidden(student: Student) -> None:
    """subsequent_mask lets a position see itself and the past"""
    for size in (4, 1, 2, 1024, 3):
        ahead = np.arange(size) - np.arange(size)[:, None]
        mistakes = {
            "The mask is transposed, and shows the future.": ahead >= 0,
            "The mask hides a position from itself.": ahead < 0,
            "The mask shows one step of the future.": ahead <= 1,
            "The mask hides nothing, so it shows the future.": ahead < size,
        }
        expect_mask(student, probes.mask(student, "subsequent_mask", size), ahead <= 0, mistakes)


def run_heads(
    student: Student, shape: tuple[int, ...], mask: Bools | None = None, known: Fit | None = None
) -> tuple[Fit, bool]:
    """`shape` is (B, n, m, d_model, heads). Also returns whether the answer is from a stand-in for attention."""
    batch, n, m, d_model, heads = shape
    weights = normal(student, 4, d_model, d_model) / d_model**0.5
    x, context = normal(student, batch, n, d_model), normal(student, batch, m, d_model)
    formula, fits, failures = partial(side_by_side, weights, heads, x, context, mask), [], []
    for stand_in in (False, True):
        try:
            got = probes.multi_head(student, weights, heads, x, context, mask, stand_in).output
            expect_shape(got, x.shape, student.asked, SPLIT)
        except Failure as failure:
            failures.append(failure)
            continue
        fits.append((fit(student, got, formula, HEADS, known), stand_in))
        if fits[-1][0].causes == {}:
            break
    if not fits:
        raise failures[-1]
    return min(fits, key=lambda each: (each[0].causes is None, len(each[0].causes or ()), not each[1]))


@once
def usual_heads(student: Student) -> tuple[int, Fit]:
    """The length of a context that runs beside 4 queries, and what the heads give there."""
    try:
        return 6, run_heads(student, (2, 4, 6, 15, 3))[0]
    except Failure as failure:
        with suppress(Failure):
            return 4, run_heads(student, (2, 4, 4, 15, 3))[0]
        raise failure from None


@attention.check(points=3.25)
def heads_side_by_side(student: Student) -> None:
    """MultiHeadAttention projects, attends in each head, and projects again"""
    (m, found), charged = usual_heads(student), []
    with suppress(Failure):
        charged = [*usual(student)[1].arguments]  # the heads may have their own copy of attention's mistake
    found.expect(SPLIT, *HEADS.keys() - charged)
    x, cause = normal(student, 2, 4, 4), Slip("view() can't follow a transpose: use reshape() or contiguous().", 0.25)
    answer = either(partial(probes.multi_head, student, normal(student, 4, 4, 4), 2, x, x, None))
    expect(not answer.cannot_view, f"{student.asked} raises a RuntimeError in view()", cause=cause)
    if m == 4:
        cause = Slip("It runs only if x and the context are equally long. In cross-attention they are not.", 0.3)
        with explaining(causes={"": cause}):
            run_heads(student, (2, 4, 6, 15, 3))


@attention.check(points=2.25)
def heads_share_the_mask(student: Student) -> None:
    """Each sentence's mask reaches all of its heads"""
    m, plain = usual_heads(student)
    m = 4 if "reads" in plain.arguments else m
    advice = "The mask needs an axis for the heads, after the batch's, and must be passed to attention."
    if plain.causes is None:  # then only ask that hidden keys have no effect, and that the others do
        weights, x, context = normal(student, 4, 12, 12) / 4, normal(student, 2, 4, 12), normal(student, 2, m, 12)
        mask = random_mask(student, 2, 1, m)
        contexts = (context, context + ~mask.swapaxes(1, 2), -context)
        got, same, other = (probes.multi_head(student, weights, 3, x, c, mask, True).output for c in contexts)
        return expect(close(got, same) and not close(got, other), f"hidden keys change {student.asked}", advice)

    def masked(batch: int, *shape: int) -> Fit:
        mask = random_mask(student, *shape, m)
        mask[:, 0] = np.arange(m) % 3 != np.arange(len(mask))[:, None]  # no two sentences have the same
        return run_heads(student, (batch, 4, m, 15, 3), mask, plain)[0]

    # A mask with no axis for the heads runs only for as many sentences as heads. There it is like one that is tiled.
    first_that_runs(lambda batch: masked(batch, batch, 1), (2, 3)).expect(advice)
    for sizes in ((2, 2, 1), (3, 3, 1), (2, 2, 4), (2, 1, 4)):
        masked(*sizes).expect(advice)
    if plain.causes == {} and m != 4:
        with keeping(0.3):
            for batch, n, keys in ((2, 140, 300), (260, 2, 5)):
                run_heads(student, (batch, n, keys, 8, 2), random_mask(student, batch, n, keys))[0].expect(advice)


@attention.check(points=2.5)
def cache_holds_the_past(student: Student) -> None:
    """With a cache, a context given in pieces acts like the whole"""
    plain = usual_heads(student)[1]
    weights, x, context = normal(student, 4, 12, 12) / 3, normal(student, 3, 1, 12), normal(student, 3, 1024, 12)
    rows, given = [2, 0, 2, 1], {name: value for name, value in plain.arguments.items() if name != "split"}

    def pieces(stand_in: bool, sizes: list[int], empty: bool = False, mask: Bools | None = None) -> None:
        got, projected = probes.cached(student, weights, 2, x, context, sizes, rows, mask, empty, stand_in)
        asked, last = student.asked, np.arange(sum(sizes))[-sizes[-1] or None :]

        def answer(keys: Any = slice(None)) -> Floats:
            part = context[:, np.arange(sum(sizes))[keys]]
            if plain.causes is None:  # then compare with the student's own answer with no cache
                return probes.multi_head(student, weights, 2, x[rows], part[rows], mask, stand_in).output
            return side_by_side(weights, 2, x[rows], part[rows], mask, **given)

        forgets = "Only the newest context is attended to: the past in cache[self] is not stored, or not used."
        falsy = Slip("The cache is not used while it is empty: an empty dict is falsy, but it is not None.", 0.1)
        mistakes: dict[str, Any] = {
            falsy if empty else forgets: last,
            "cache[self] is stored once, and never updated.": [0, -1],
        }
        mistakes |= {"Once cache[self] exists, a new context is ignored.": [0]}
        mistakes |= {LATEST: [-2, -1]}
        if mask is not None:
            mistakes = {Slip("New keys and values go before the old ones, not after.", 0.5): slice(None, None, -1)}
        wrong = {cause: answer(keys) for cause, keys in mistakes.items() if sizes[-1]}
        expect(not close(answer(), answer([1] * sum(sizes))), f"{asked} does not depend on the context", CACHE)
        cause = "The cache changes the answer: the keys or values that it gives back are not those of the context."
        if sum(sizes) > 9 and not close(got, answer(), 2e-4):
            capped = any(close(got, answer(slice(-size, None)), 2e-4) for size in CAPS)
            cause = LATEST if capped else "The cache is right for a few positions, but not for a long context."
        expect_close(got, answer(), asked, 2e-4, CACHE, wrong, cause=cause * (plain.causes == {} and mask is None))
        cause = Slip("The whole context is projected again in each call, so the cache saves nothing.", 0.5)
        expect(projected <= max(sizes), f"{asked} projected {projected} keys at once", cause=cause)

    if "reads" not in plain.arguments:  # such heads have no context to cache
        either(partial(pieces, sizes=[1] * 4))
        either(partial(pieces, sizes=[1] * 4, empty=True))
    if plain.causes == {} and usual_heads(student)[0] != 4:
        with keeping(0.4):
            either(partial(pieces, sizes=[3, 0, 2, 0]))
            either(partial(pieces, sizes=[884, *[1] * 140, 0]))
            if passes(student, heads_share_the_mask):
                either(partial(pieces, sizes=[1] * 4, mask=np.tile(np.arange(4) != 0, (4, 1, 1))))


@attention.check(points=1.25, backed_by=[heads_side_by_side, heads_share_the_mask, cache_holds_the_past])
def heads_of_any_size(student: Student) -> None:
    """MultiHeadAttention returns one tensor with its gradients, for any lengths and any number of heads"""
    plain = usual_heads(student)[1]
    for shape in ((2, 4, 6, 12, 1), (1, 1, 5, 12, 4), (2, 5, 1, 12, 12), (1, 140, 1024, 16, 4), (2, 3, 3, 512, 8)):
        found = run_heads(student, shape)[0]
        if plain.causes == {}:
            found.expect(SPLIT)
    x = normal(student, 2, 4, 4) / 3
    answer = either(partial(probes.multi_head, student, normal(student, 4, 4, 4), 2, x, x, None))
    expect(not answer.in_tuple, f"{student.asked} gave a tuple", cause="forward must return the output alone.")
    if plain.causes == {} and (answer.idle or answer.dropped):  # unless that is attention's own doing
        _, _, idle, dropped, _ = probes.multi_head(student, normal(student, 4, 4, 4), 2, x, x, None, True)
        expect(not idle, f"no gradient reaches {' or '.join(idle)}: {student.asked}", cause=CUT)
        expect(not dropped, f"{student.asked} is random", cause=DROPS)


@attention.check(points=0.75, backed_by=[equation_one, scaled, heads_side_by_side])
def follows_the_device(student: Student) -> None:
    """Attention runs on the device of its inputs"""
    probes.attention_on_gpu(student, usual(student)[0][:-4])
