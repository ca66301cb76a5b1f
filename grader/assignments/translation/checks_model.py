"""Checks of the Transformer. Layers and stacks are run on symbols, so that each is marked for its own wiring."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ...checking import (
    Failure,
    Slip,
    Student,
    close,
    expect,
    expect_close,
    expect_each,
    expect_shape,
    log_softmax,
    once,
)
from ...checking.allowances import keeping
from ...checking.properties import expect_causal, expect_layers_train, expect_logits, expect_padding_ignored
from ...probing import Bools, Floats, Ints
from . import probes_model as probes
from .marking import Mistakes, either, fit, joined, passes
from .probes import special_ids
from .rubric import model
from .toys import VOCABULARY
from .wiring import MEMORY, NORMS, OUTPUTS, SYMBOLS, Wiring, X, dropout_faults, norm_faults, sublayer_faults

DETACHED = Slip("The gradient is cut on the way, as by detach(), .data or no_grad().", 0.1)
WAVES: Mistakes = {
    "order": {
        Slip("Sine and cosine are swapped: the even columns hold the sines.", 0.35): lambda s, c: np.stack([c, s], 2),
        Slip("Sines and cosines must take turns, not fill a half each.", 0.35): lambda s, c: np.stack([s, c], 1),
        "The odd columns hold sines too.": lambda s, c: np.stack([s, s], 2),
        "The even columns hold cosines too.": lambda s, c: np.stack([c, c], 2),
    },
    "power": {
        Slip("The exponent is i / d_model, half of 2i / d_model.", 0.25): 0.5,
        Slip("The exponent is twice too large: 2i is the column's number already.", 0.25): 2,
        "The position is multiplied by the power of 10000, not divided.": -1,
        "All columns have the same frequency: the exponent is 0, as after //.": 0,
    },
    "base": {Slip("The base is 1000, not 10000.", 0.5): 1e3, Slip("The base is 100000, not 10000.", 0.5): 1e5},
    "odd": {Slip("Column 2i + 1 has an exponent of its own. It shares that of column 2i.", 0.45): 1},
    "first": {Slip("Positions count from 1, not from 0.", 0.55): 1},
}


def waves(length: int, d_model: int, **mistakes: Any) -> Floats:
    base, power = mistakes.get("base", 1e4), mistakes.get("power", 1)
    places = np.arange(length) + mistakes.get("first", 0)
    speeds = (base ** (-power * np.arange(shift, d_model, 2) / d_model) for shift in (0, mistakes.get("odd", 0)))
    sines, cosines = (np.exp(1j * np.outer(places, each)) for each in speeds)
    return mistakes.get("order", lambda *both: np.stack(both, 2))(sines.imag, cosines.real).reshape(length, d_model)


@model.check(points=2.25)
def sines_and_cosines(student: Student) -> None:
    """positional_encoding is the table of section 3.5"""

    def values() -> None:
        advice = "Columns 2i and 2i + 1 share the exponent 2i / d_model. Row 0 is 0, 1, 0, 1 and so on."
        fit(student, table.squeeze(), partial(waves, 5, 8), WAVES).expect(advice)
        with keeping(0.4):
            for size in ((1, 2), (1024, 128), (40, 512)):
                got = probes.positional_encoding(student, *size)
                got = got.reshape(size) if got.size == size[0] * size[1] else got
                drifts = got.shape == size and close(got[:2], waves(*size)[:2], 1e-3)
                cause = "The first rows are right, but later positions are not." * drifts
                hint = "Keep the angles in float32, with no limit on the position." if drifts else advice
                expect_close(got, waves(*size), student.asked, 1e-3, hint, cause=cause)

    table = probes.positional_encoding(student, 5, 8)
    message, cause = f"{student.asked} gave shape {table.shape}, expected (5, 8)", "The table has an axis too many."
    expect_each(values, lambda: expect(table.shape == (5, 8) or table.size != 40, message, cause=Slip(cause, 0.45)))


@model.check(points=2.25)
def embedding(student: Student) -> None:
    """embed scales the embeddings, adds the positions from `start`, and applies dropout"""
    ids = special_ids(student)

    def values(batch: int, length: int, start: int) -> int:
        """Returns the number of rows that the table of positions has."""
        tokens = student.rng.choice(ids.words(VOCABULARY - 3 if batch * length > 99 else 50), (batch, length))
        got, rows, table = probes.embed(student, tokens, start, 0, False)
        expect(table.ndim == 2 and len(table) > 8, f"self.positions has shape {table.shape}")
        d_model, places = table.shape[1], np.arange(length)
        mistakes: Mistakes = {
            "scale": {
                Slip("The embeddings are not multiplied by the square root of d_model.", 0.25): (1, 1),
                Slip("The embeddings are multiplied by d_model, not by its square root.", 0.25): (d_model, 1),
                Slip("The embeddings are divided by the square root of d_model.", 0.2): (d_model**-0.5, 1),
                Slip("The positions are scaled too: scale the embeddings first.", 0.3): (d_model**0.5,) * 2,
                "The positions are not added, so the model can't tell the order of words.": (d_model**0.5, 0),
            },
            "at": {
                Slip("`start` is ignored: the first token is at that position.", 0.1): places,
                "Every token gets the same position, `start`.": start,
                "The positions run along the batch axis.": start + np.arange(batch)[:, None],
                Slip("The positions are one too high.", 0.5): start + places + 1,
            },
        }

        def formula(scale: tuple[float, float] = (d_model**0.5, 1), at: Ints = start + places) -> Floats:
            return scale[0] * rows + scale[1] * table[at]

        fit(student, got, formula, mistakes).expect("Positions run along axis 1, from row `start` of self.positions.")
        return len(table)

    def dropout() -> None:
        tokens = ids.sentences(student.rng, [4] * 4)
        runs = ((0, False), (0.5, False), (0.5, True))
        plain, in_eval, got = (probes.embed(student, tokens, 0, *each)[0] for each in runs)
        cause = Slip("Dropout is on in eval mode. Use self.dropout: F.dropout needs training=self.training.", 0.4)
        expect(close(in_eval, plain), "embed gave other values with dropout=0.5, in eval mode", cause=cause)
        expect(not close(got, plain), f"{student.asked} dropped nothing", cause=Slip("embed has no dropout.", 0.55))
        cause = Slip("Dropout is not applied once and last, to the sum of embeddings and positions.", 0.65)
        expect_close(got, 2 * plain * (got != 0), student.asked, cause=cause)

    def both() -> None:
        rows = values(3, 3, 5)
        with keeping(0.35):
            for size in ((1, 1, 2), (2, min(rows, 1024), 0), (260, 1, 130), (2, 4, rows - 4)):
                values(*size)

    expect_each(both, dropout)


def same_mask(mask: Floats | None, wanted: Bools) -> bool:
    with suppress(ValueError):
        return mask is not None and bool(((mask[:, 0] if mask.ndim == 4 else mask) == wanted).all())
    return False


def checked(student: Student, wiring: Wiring) -> Wiring:
    sums = [wiring.output, *(each for call in wiring.calls for each in call.inputs)]
    counts = all(len(call.inputs) == len(call.masks) > 0 for call in wiring.calls)
    expect(counts and all(each.shape == (SYMBOLS,) for each in sums), f"{student.asked} changes the size of x")
    return wiring


def expect_sound(student: Student, wiring: Wiring, faults: Iterable[str]) -> None:
    cause = joined([*faults, *[DETACHED] * wiring.detached])
    expect(not cause, f"{student.asked} {wiring}", cause=cause)


def expect_layer(student: Student, name: str) -> None:
    source, past = np.arange(5) < np.array([3, 5])[:, None, None], np.tri(5, dtype=bool)[None]
    masks = (
        {"self_attention": past, "cross_attention": source} if name == "DecoderLayer" else {"self_attention": source}
    )
    in_training, in_eval, wiring = (
        checked(student, probes.layer(student, name, source, target, mode))
        for target, mode in ((None, "training"), (past, "eval"), (past, "no dropout"))
    )
    names = [*masks, "feed_forward"]
    faults = [
        *sublayer_faults(wiring, names),
        *norm_faults(wiring, names),
        *dropout_faults(wiring, in_eval, in_training),
    ]
    for call in (call for call in wiring.calls if call.name in masks):
        if not same_mask(call.masks[0], masks[call.name]):
            future = "The decoder sees the future: self_attention does not get target_mask."
            padding = Slip(f"Padding is attended to: {call.name} does not get source_mask.", 0.25)
            faults.append(future if masks[call.name] is past else padding)
        if name == "DecoderLayer" and not call.cached:
            faults.append(Slip("The cache is not passed to both attentions, so decoding step by step goes wrong.", 0.4))
    expect_sound(student, wiring, faults)


@model.check(points=3)
def encoder_layer(student: Student) -> None:
    """EncoderLayer is the paper's, pre-norm or post-norm"""
    expect_layer(student, "EncoderLayer")


@model.check(points=4)
def decoder_layer(student: Student) -> None:
    """DecoderLayer is the paper's, pre-norm or post-norm"""
    expect_layer(student, "DecoderLayer")


def stack_faults(wiring: Wiring, source: Bools, past: Bools | None, needs_norm: bool) -> Iterator[str]:
    layers = [(call, own) for call, own in zip(wiring.calls, OUTPUTS, strict=False) if call.name.startswith("layer")]
    stream, norm = X, "encoder_norm" if past is None else "decoder_norm"
    if [call.name for call, _ in layers] != [f"layer{number}" for number in range(6)]:
        yield "It does not run every layer once, in order."
    for call, own in layers:
        if not close(wiring.bare(call.inputs[0]), stream):
            first = "The first layer does not get embed(tokens)."
            yield first if stream is X else "A layer does not get the result of the one before it."
        elif not close(call.inputs[0], stream):
            yield Slip("A norm is applied before or between the layers. The stack's own comes once, at the end.", 0.4)
        if past is not None and not close(call.inputs[1], MEMORY):
            yield "The layers do not get the memory as it is."
        if not same_mask(call.masks[0], source):
            yield Slip("The layers do not get the mask that hides the source's padding, and only that.", 0.05)
        if past is not None and not same_mask(call.masks[1], past):
            sees = call.masks[1] is None or call.masks[1].all() or same_mask(call.masks[1], past.T)
            yield "The decoder sees the future: " * bool(sees) + "target_mask is not the subsequent_mask of the target."
        stream = own
    last = wiring.find(norm)
    if not close(wiring.bare(wiring.output), stream):
        yield "It does not return the result of its last layer."
    elif not (last and close(wiring.output, last[1])) and (needs_norm or not close(wiring.output, stream)):
        yield Slip(f"A pre-norm stack must end with its own norm, {norm}.", 0.35)


def expect_stack(student: Student, name: str, layer: str) -> None:
    ids, needs_norm = special_ids(student), False
    source, target = ids.sentences(student.rng, [1024, 9]), ids.sentences(student.rng, [270, 270])
    mask, past = (source != ids.pad)[:, None], np.tri(270, dtype=bool) if name == "decode" else None
    with suppress(Failure):
        wiring = checked(student, probes.layer(student, layer, mask, None, "no dropout"))
        needs_norm = not any(map(wiring.is_post_norm, NORMS))

    def run(stand_ins: bool) -> None:
        wiring = checked(student, probes.stack(student, name, source if past is None else target, mask, stand_ins))
        expect_sound(student, wiring, stack_faults(wiring, mask, past, needs_norm))

    either(run)


@model.check(points=1.75)
def encoder_stack(student: Student) -> None:
    """encode runs the layers in turn, with padding hidden"""
    expect_stack(student, "encode", "EncoderLayer")


@model.check(points=3)
def decoder_stack(student: Student) -> None:
    """decode runs the layers in turn, with the future and the source's padding hidden"""
    expect_stack(student, "decode", "DecoderLayer")


PIECES = [embedding, encoder_layer, decoder_layer, encoder_stack, decoder_stack]


@once
def pair(student: Student) -> tuple[Ints, Ints]:
    ids = special_ids(student)
    target = ids.sentences(student.rng, [6, 6, 4])
    target[:, 0] = ids.bos
    return ids.sentences(student.rng, [2, 5, 1]), target


@model.check(points=1.25, backed_by=PIECES[1:])
def sees_what_it_should(student: Student) -> None:
    """The whole model trains every layer, gives logits, sees no future or padding, and decodes step by step"""
    ids, (source, target) = special_ids(student), pair(student)
    sound = passes(student, *PIECES)  # if not, only ask for what those checks can't see

    def run(stand_ins: bool) -> None:
        def logits(target: Ints, extra: int = 0, stepwise: bool = False) -> Floats:
            padded = np.pad(source, ((0, 0), (0, extra)), constant_values=ids.pad)
            got = probes.logits(student, padded, target, stepwise, stand_ins)
            expect_shape(got, (*target.shape, ids.size), student.asked)
            return got

        layers = probes.trained_layers(student, source, target, stand_ins)
        expect_layers_train(student, layers if sound else layers._replace(unreached=[]), spare_allowed=True)
        expect_logits(student, logits(target))
        if sound:
            expect_causal(student, logits, target[:, :4], ids.sentences(student.rng, [4] * 3), (1, 1))
            expect_padding_ignored(student, partial(logits, target))
            whole, stepped = log_softmax(logits(target[:, :4])), logits(target[:, :4], stepwise=True)
            expect_close(stepped, whole, f"against forward, {student.asked}", 5e-4, "Keep start and step as given.")

    either(run)


@model.check(points=0.75, backed_by=PIECES[1:])
def follows_the_device(student: Student) -> None:
    """The model and its loss run on the device of their inputs"""
    either(partial(probes.model_on_gpu, student, *pair(student)))
