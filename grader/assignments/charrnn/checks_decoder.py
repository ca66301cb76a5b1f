"""Checks of char_tensor and the decoder."""

import string
from typing import Any

import numpy as np

from ...checking import Slip, Student, close, expect, expect_close, expect_shape, explaining, once
from ...checking.allowances import expect_all, first_that_runs, keeping, passes
from ...checking.properties import expect_layers_train, expect_logits, expect_repeatable
from ...probing import Floats, Ints
from . import probes
from .rubric import train

VOCAB = "zA é\n.ab"
WIDE = "".join(map(chr, range(0x4E00, 0x4E00 + 400)))  # indices that don't fit in a byte
V = len(string.printable)
DECODER = {"vocab": string.printable, "hidden_size": 12, "n_layers": 1}


def expect_indices(student: Student, text: str, vocab: str | None) -> str:
    indices, kind = probes.char_tensor(student, text, vocab)
    wanted = np.array([(vocab or string.printable).index(character) for character in text])
    mistakes = {
        "The vocab argument is ignored. Look each character up in it.": [string.printable.find(c) for c in text],
        "These are the characters' codes, not their places in vocab.": [*map(ord, text)],
        "The indices count from 1.": wanted + 1,
        "The text is put in lower case.": [(vocab or string.printable).find(c) for c in text.lower()],
        "White space is stripped from the text.": [(vocab or string.printable).find(c) for c in text.strip()],
    }
    expect_close(np.nan if indices is None else indices, wanted, student.asked, mistakes=mistakes)
    return kind


def expect_looked_up(student: Student) -> None:
    """char_tensor gives each character's index in the vocabulary."""
    kind = expect_indices(student, "abAB 0~\n", None)
    with keeping(0.1):
        for text in (" Aa\n\nz ", VOCAB * 150):
            expect_indices(student, text, VOCAB)
        expect_indices(student, WIDE[::-1] * 170, WIDE)
        cause = "The result is not a long tensor. Ask for dtype=torch.long."
        expect(kind == "torch.int64", f"{student.asked} gave {kind}, expected torch.int64", cause=cause)


def expect_edges(student: Student) -> None:
    """char_tensor refuses an unknown character, and takes one character or none."""
    cause = "A character outside the vocabulary must raise ValueError, not be ignored or raise another error."
    with explaining(causes={"KeyError|AssertionError|no ValueError": cause}):
        expect(probes.char_tensor(student, "añb", "ab")[1] == "ValueError", f"{student.asked} raised no ValueError")
    usual = probes.char_tensor(student, "ab", None)
    for text in ("a", ""):
        with keeping(0.6):
            indices, kind = probes.char_tensor(student, text, None)
            if usual[0] is not None and usual[0].ndim == 1:
                expect_shape(np.asarray(indices), (len(text),), student.asked)
            cause = "torch.tensor([]) is a float tensor. Ask for dtype=torch.long."
            expect(kind == usual[1], f"{student.asked} gave {kind}, expected {usual[1]}", cause=cause)


def ask(student: Student, *inputs: Ints, size: int = 1, way: str = "calm", **options: Any) -> list[Floats]:
    shapes = ", then ".join(dict.fromkeys(str(inp.shape) for inp in inputs))
    answers = probes.decoder_logits(student, DECODER | options, size, [*map(np.asarray, inputs)], shapes, way)
    expect(len(answers) == len(inputs), f"{student.asked} gave {len(answers)} answers")
    return answers


def logits(student: Student, *inputs: Ints, size: int = 1, **options: Any) -> Floats:
    """(L, B, V), with the state handed on from each input to the next. Any shape with that many numbers will do."""
    answers, width = ask(student, *inputs, size=size, **options), len(options.get("vocab", string.printable))
    for inp, answer in zip(inputs, answers, strict=True):
        if answer.size != inp.size * width:
            causes = {
                size * width: "Only one position's logits are returned.",
                inp.size * V: "The output layer has the size of all_characters, not that of vocab.",
                inp.size * 12: "The logits have hidden_size columns: the output layer is missing, or has that size.",
            }
            expect_shape(answer, (inp.size, width), student.asked, cause=causes.get(answer.size, ""))
    return np.concatenate([answer.reshape(-1, size, width) for answer in answers])


def read(student: Student, text: Ints, **options: Any) -> Floats:
    """(L, V) for one text, by any form of call that the decoder takes."""
    forms = ([text[:, None]], [text], list(text[:, None]), list(text))
    return first_that_runs(lambda form: logits(student, *form, **options), forms)[:, 0]


@once
def reading(student: Student) -> tuple[Ints, Floats]:
    text = student.rng.permutation(len(VOCAB))
    expect_repeatable(student, lambda text: read(student, text), text)
    scores, cause = read(student, text), "The logits don't depend on the characters that are read."
    expect(not close(scores, read(student, text[::-1])), f"{student.asked} gave the same for two texts", cause=cause)
    return text, scores


def expect_scores(student: Student) -> None:
    """The decoder gives logits for the characters that it reads."""
    text, scores = reading(student)
    expect_logits(student, scores)
    cause = "A softmax is taken across the positions. Return the logits as they are."
    sums = scores.sum(0), np.exp(scores).sum(0)
    expect(not any(close(each, np.ones(V)) for each in sums), f"{student.asked} is normalised", cause=cause)
    expect_repeatable(student, lambda text: read(student, text, way="plain"), text)


def expect_state(student: Student) -> None:
    """A text gives the same logits in one call, and in pieces with the state handed on."""
    text, whole = reading(student)
    first_that_runs(lambda inp: logits(student, inp), (text[:, None], text))
    other = read(student, np.concatenate([text[-1:], text[1:]]))
    cause = "The logits don't depend on earlier characters: time is not on the GRU's first axis, or there is no GRU."
    expect(not close(other[1], whole[1], 1e-6), f"{student.asked} forgets the character before", cause=cause)
    pieces = first_that_runs(lambda inp: logits(student, *np.split(inp, [3, 4])), (text[:, None], text))[:, 0]
    if not close(pieces, whole):
        what = f"against the whole text in one call, {student.asked}"
        cause = "Each call starts over. Pass `hidden` to the GRU, and return the state that the GRU gives back."
        afresh = np.concatenate([read(student, piece) for piece in np.split(text, [3, 4])])
        expect_close(pieces, whole, what, advice="Pass the state on.", mistakes={cause: afresh})
    if passes(logits, student, text[:1, None]):
        cause = Slip("The decoder detaches its state, so a loop over the positions can't learn through time.", 0.2)
        expect(
            probes.decoder_keeps_gradients(student, DECODER), f"{student.asked} passes no gradient back", cause=cause
        )


def expect_shapes(student: Student) -> None:
    """The decoder takes one character, a chunk or a batch, and keeps its texts apart."""
    texts = student.rng.integers(V, size=(5, 3))
    alone = np.stack([read(student, text) for text in texts.T], 1)
    by_text = alone.swapaxes(0, 1).reshape(alone.shape)
    mistakes = {"The rows are mixed up. Row t * B + b is for position t of text b.": by_text}
    expect_close(logits(student, texts, size=3), alone, student.asked, mistakes=mistakes)
    cause = "(L, B) works, and one character of each of B texts, (B,), does not. Take B from hidden."
    with explaining(causes={"": cause}):
        expect_close(logits(student, texts[0], size=3), alone[:1], student.asked)
    long = student.rng.integers(V, size=(1000, 1))
    for size, inp in ((3, texts), (1, texts[:, 0]), (3, texts[0]), (1, long), (1, np.asarray(texts[0, 0]))):
        [answer] = ask(student, inp, size=size)
        cause = "The logits are not in the shape (L * B, V)." * (answer.size == inp.size * V)
        expect_shape(answer, (inp.size, V), student.asked, cause=cause)


def expect_real_sizes(student: Student) -> None:
    """What holds for a short text holds for a long one, for many texts and for a large vocabulary."""
    text, _ = reading(student)
    for shift in (292, 392):
        high, other, low = (
            read(student, each, vocab=WIDE) for each in (text + shift, text[::-1] + shift, text + shift - 256)
        )
        cause = "Different characters of a large vocabulary are read as the same one."
        expect(
            not close(high, other) and not close(high, low), f"{student.asked} gave the same for two texts", cause=cause
        )
    if not (passes(expect_state, student) and passes(expect_shapes, student)):
        return
    long, texts = student.rng.integers(V, size=(1100, 1)), student.rng.integers(V, size=(3, 70))
    pieces, others = (logits(student, *np.array_split(long, count)) for count in (22, 37))
    if close(pieces, others):  # or else rounding errors grow in this decoder
        cause = "A long text gives other logits in one call than in short pieces."
        expect_close(logits(student, long), pieces, student.asked, 1e-2, cause=cause)
    last = read(student, texts[:, -1], hidden_size=100)
    what = "against that text alone, the last of 70 texts in"
    expect_close(logits(student, texts, size=70, hidden_size=100)[:, -1], last, f"{what} {student.asked}", 1e-3)


def expect_layers(student: Student) -> None:
    """The decoder has the layers and sizes that are asked for, and they work on any device."""
    text, _ = reading(student)
    read(student, text, vocab=VOCAB, n_layers=2)
    if passes(logits, student, text[:, None]):
        layers, _, chosen = probes.decoder_layers(student, DECODER)
        expect_layers_train(student, layers, spare_allowed=True)
        expect(chosen, f"{student.asked} ignores its argument gru", cause="The GRU is not of the class GRUS[gru].")
        for name, values in {"hidden_size": (256, 272), "n_layers": (4, 5)}.items():
            smaller, larger = (probes.decoder_layers(student, DECODER | {name: value})[1] for value in values)
            message = f"{name}={values[1]} gives the decoder no more parameters than {name}={values[0]}"
            expect(larger > smaller, message, cause=f"{name} is ignored or capped. Pass it to the GRU as it is.")
    with keeping(0.4):
        read(student, text, way="gpu", n_layers=2)


@train.check(points=1.5)
def char_tensor(student: Student) -> None:
    """char_tensor gives each character's index in the vocabulary, and refuses any other character"""
    expect_all(student, {expect_looked_up: 0, expect_edges: 0.2})


@train.check(points=2.6)
def decoder_state(student: Student) -> None:
    """The decoder gives logits that depend on all that it has read, in one call or in several"""
    reading(student)
    with keeping(0.05):  # it reads, so its other checks count
        expect_all(student, {expect_scores: 0.15, expect_state: 0})


@train.check(points=1.75, backed_by=[decoder_state])
def decoder_shapes(student: Student) -> None:
    """The decoder takes one character, a chunk or a batch, with any sizes and on any device"""
    expect_all(student, {expect_shapes: 0, expect_real_sizes: 0, expect_layers: 0})
