"""Checks of the two encoders, untrained and on made-up vectors."""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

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
from ...checking.allowances import keeping, passes
from ...checking.properties import expect_layers_train, expect_padding_ignored, expect_repeatable
from ...probing import Floats, Ints
from . import oracles, probes
from .oracles import Step, diagnose, together
from .rubric import encoders

BOW, RECURRENT = "BagOfWords", "RecurrentEncoder"
SIZES = {BOW: (7, 6), RECURRENT: (7, 5, 6)}
REAL_SIZES = {BOW: (384, 384), RECURRENT: (384, 256, 384)}
# Lengths and T. An encoder is judged on the first of these that it can run, so that one slip hides no other.
BATCHES = (([2, 4, 1, 3], 6), ([2, 5, 1, 3], 5), ([4, 3, 2, 1], 6), ([5, 3, 2, 1], 5), ([3] * 4, 3))

# What is pooled and how, from the words or states x (B, T, size) and their lengths n (B,).
Pool = Callable[[Floats, Ints], Floats]


def first(x: Floats, n: Ints) -> Floats:
    return x * (np.arange(x.shape[1]) < n[:, None])[:, :, None]


def at(x: Floats, places: Ints) -> Floats:
    return x[np.arange(len(x)), np.minimum(places, x.shape[1] - 1)]


MEANS: dict[str, Pool] = {
    "": lambda x, n: first(x, n).sum(1) / n[:, None],
    Slip("This is the sum of the words. Take their mean.", 0.3): lambda x, n: first(x, n).sum(1),
    Slip("The sum is divided by the batch size, not by the number of words.", 0.3): lambda x, n: (
        first(x, n).sum(1) / len(x)
    ),
    Slip("The sum is divided by the size of a vector, not by the number of words.", 0.3): lambda x, n: (
        first(x, n).sum(1) / x.shape[2]
    ),
    Slip("The sum is divided by one more than the number of words.", 0.5): lambda x, n: (
        first(x, n).sum(1) / (n[:, None] + 1)
    ),
    Slip("The sum is divided by the words of the whole batch, not of its own row.", 0.3): lambda x, n: (
        first(x, n).sum(1) / n.sum()
    ),
    Slip("The mean is divided by the length a second time.", 0.3): lambda x, n: first(x, n).sum(1) / n[:, None] ** 2,
    Slip("The mask is off by one: it includes one word of padding.", 0.3): lambda x, n: (
        first(x, n + 1).sum(1) / n[:, None]
    ),
    Slip("The mask is off by one: it leaves out the last word.", 0.3): lambda x, n: first(x, n - 1).sum(1) / n[:, None],
    Slip("The mask is inverted: it keeps the padding and drops the words.", 0.1): lambda x, n: (
        (x - first(x, n)).sum(1) / n[:, None]
    ),
}
PADDED_MEANS: dict[str, Pool] = {
    "The padding is averaged in. Mask it, and divide by each row's length.": lambda x, n: x.mean(1),
    Slip("The padding is masked, but still counted. Divide by each row's length.", 0.2): lambda x, n: first(x, n).mean(
        1
    ),
    Slip("The padding is added in. It need not be zeros, so mask it.", 0.2): lambda x, n: x.sum(1) / n[:, None],
    Slip("Every row is divided by the longest length, not by its own.", 0.2): lambda x, n: first(x, n).sum(1) / n.max(),
    Slip("The mean includes one word of padding.", 0.3): lambda x, n: MEANS[""](x, np.minimum(n + 1, x.shape[1])),
}
STATES: dict[str, Pool] = {
    "": lambda x, n: at(x, n - 1),
    Slip("This is the mean of the states. Use the one after the last word.", 0.2): MEANS[""],
    Slip("This is the state after the first word. Use the one after the last.", 0.1): lambda x, n: x[:, 0],
    Slip("This is one step too early: the last of n words has index n - 1.", 0.4): lambda x, n: at(
        x, np.maximum(n - 2, 0)
    ),
}
PADDED_STATES: dict[str, Pool] = {
    "This is the state after the padding. Take each row's state at its own last word.": lambda x, n: x[:, -1],
    "Every row is read to the longest length. Stop each at its own last word.": lambda x, n: x[:, n.max() - 1],
    Slip("This is one step too late: the last of n words has index n - 1.", 0.2): at,
    Slip("The rows come back sorted by length. Restore their order.", 0.2): lambda x, n: at(x, n - 1)[
        np.argsort(-n, kind="stable")
    ],
    "A short row ends in the zeros that unpacking adds. Take its state at its own last word.": lambda x, n: first(x, n)[
        :, n.max() - 1
    ],
}
SOURCES: Step = {
    "": lambda layers, x: oracles.lstm(layers, x)[0],
    Slip("This is the cell state. Use the hidden state.", 0.3): lambda layers, x: oracles.lstm(layers, x)[1],
    Slip("The LSTM runs along the batch, not along the words: see batch_first.", 0.2): lambda layers, x: oracles.lstm(
        layers, x.swapaxes(0, 1)
    )[0].swapaxes(0, 1),
    Slip("This is the state of the LSTM's first layer. Use that of its last.", 0.5): lambda layers, x: oracles.lstm(
        layers[:1], x
    )[0],
}
EXTRAS: dict[str, Callable[[Floats], Floats]] = {
    "A tanh": np.tanh,
    "A ReLU": lambda x: np.maximum(x, 0),
    "A sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "A softmax": lambda x: np.exp(log_softmax(x)),
    "A scaling to length 1": oracles.unit,
}
BEFORE, AFTER = (
    {"": np.asarray}
    | {Slip(f"{name} comes {place} the linear map. Use the map alone.", 0.45): f for name, f in EXTRAS.items()}
    for place in ("before", "after")
)


class Reading(NamedTuple):
    """What an encoder is found to compute."""

    name: str
    way: tuple[str, ...] | None  # keys of SOURCES, of its pools, of BEFORE and of AFTER, if any explain it
    padded: bool  # that way holds for rows with padding too
    spare: int  # the columns of padding to give it after its longest row

    def batch(self, student: Student, lengths: Sequence[int], size: int = 7) -> tuple[Floats, Ints]:
        """With nothing in it that the encoder is known to stumble on."""
        lengths = sorted(lengths, reverse=True) if self.padded else [max(lengths)] * len(lengths)
        return draw(student, lengths, lengths[0] + self.spare, size)


def draw(student: Student, lengths: Sequence[int], width: int, size: int = 7) -> tuple[Floats, Ints]:
    return student.rng.normal(size=(len(lengths), width, size)).astype(np.float32), np.array(lengths)


def run(student: Student, name: str, words: Floats, lengths: Ints, calls: int = 1, real: bool = False) -> Floats:
    """Axes of size 1 are set aside: `any_batch` charges for them."""
    sizes = (REAL_SIZES if real else SIZES)[name]
    output, shape = probes.encode(student, name, sizes, words, lengths, calls), (len(words), sizes[-1])
    output = output.reshape(shape) if output.squeeze().shape == np.empty(shape).squeeze().shape else output
    expect_shape(output, shape, student.asked, "Pool along axis 1, the words, and give one vector for each row.")
    return output


def answers(weights: probes.Weights, words: Floats, lengths: Ints) -> Callable[..., Floats]:
    """The output, for each way of writing the encoder."""
    pools, [(weight, bias)] = (STATES | PADDED_STATES if weights.lstm else MEANS | PADDED_MEANS), weights.linear
    states = functools.cache(lambda source: SOURCES[source](weights.lstm, words) if weights.lstm else words)
    return lambda source, pool, before, after: AFTER[after](
        BEFORE[before](pools[pool](states(source), lengths)) @ weight.T + bias
    )


def wrong_layers(weights: probes.Weights, name: str, sizes: Sequence[int]) -> str:
    """How they differ from those that the docstring names."""
    if weights.other:
        return "The recurrent layer is not a one-way nn.LSTM."
    if bool(weights.lstm) != (name == RECURRENT) or len(weights.linear) != 1:
        return f"Its layers are not one nn.Linear{' and one nn.LSTM' * (name == RECURRENT)}, made in __init__."
    found = [each.shape for each in (*weights.linear[0], *(each for layer in weights.lstm for each in layer))]
    wanted, gates = [(sizes[-1], sizes[-2]), (sizes[-1],)], 4 * sizes[-2]
    for depth in range(len(weights.lstm)):
        wanted += [(gates, sizes[1 if depth else 0]), (gates, sizes[1]), (gates,)]
    return "" if found == wanted else "A layer does not have the sizes that were given."


def read(student: Student, name: str) -> Reading:
    weights, outputs, failures = probes.encoder_weights(student, name, SIZES[name]), [], []
    known = not wrong_layers(weights, name, SIZES[name])
    steps = (SOURCES, STATES | PADDED_STATES) if name == RECURRENT else ({"": None}, MEANS | PADDED_MEANS)
    for lengths, width in BATCHES:
        batch = draw(student, lengths, width)
        try:
            outputs.append(run(student, name, *batch))
        except Failure as failure:
            failures.append(failure)
            continue
        if known and (way := diagnose(outputs[-1], answers(weights, *batch), *steps, BEFORE, AFTER)):
            return Reading(name, way, min(lengths) < width, width - max(lengths))
    if outputs:
        return Reading(name, None, False, 0)
    failures[-1].keeps = 0.4 * bool(known and failures[-1].fault and failures[-1].fault.kind == "exception")
    raise failures[-1]


@once
def bow(student: Student) -> Reading:
    return read(student, BOW)


@once
def recurrent(student: Student) -> Reading:
    return read(student, RECURRENT)


def readings(student: Student) -> list[Reading]:
    """Of the encoders that can be run. The others have been charged."""
    found = []
    for reading in (bow, recurrent):
        with suppress(Failure):
            found.append(reading(student))
    return found or [bow(student)]


def compare(student: Student, reading: Reading, words: Floats, lengths: Ints, cause: str, real: bool = False) -> None:
    """Its output must be what its own way gives."""
    sizes = (REAL_SIZES if real else SIZES)[reading.name]
    weights = probes.encoder_weights(student, reading.name, sizes)
    wrong = wrong_layers(weights, reading.name, sizes) if reading.way else ""
    expect(not wrong, f"{student.asked} has other layers than at small sizes", cause=wrong)
    output = run(student, reading.name, words, lengths, real=real)
    if reading.way:
        expect_close(output, answers(weights, words, lengths)(*reading.way), student.asked, 1e-3, cause=cause)


def expect_pooling(student: Student, reading: Reading, advice: str) -> None:
    name, (words, lengths) = reading.name, reading.batch(student, [4, 3, 3])
    weights = probes.encoder_weights(student, name, SIZES[name])
    output, call = run(student, name, words, lengths), student.asked
    nudged = (words + (np.arange(words.shape[1]) == place)[:, None].astype(np.float32) for place in (0, 2))
    reads = not any(close(run(student, name, each, lengths), output) for each in nudged)
    attempt = 0.3 * (reads and bool(weights.linear))
    if wrong := wrong_layers(weights, name, SIZES[name]):
        layers = [*weights.other, *["LSTM"] * len(weights.lstm), *(f"Linear{w.shape[::-1]}" for w, _ in weights.linear)]
        probes.encoder_weights(student, name, SIZES[name])  # so that the place is __init__
        raise Failure(f"{student.asked} has the layers: {', '.join(layers) or 'none'}", cause=wrong, keeps=attempt)
    calls = iter((1, 2))
    with keeping(attempt):
        expect_repeatable(student, lambda x: run(student, name, x, lengths, next(calls)), words)
    slip = together(key for key in reading.way or () if key not in PADDED_MEANS | PADDED_STATES)
    if slip or not reading.way:
        expected = answers(weights, words, lengths)("", "", "", "")
        expect_close(output, expected, call, advice=advice, cause=slip or "", keeps=attempt)


def expect_padding(student: Student, reading: Reading, advice: str) -> None:
    name, way = reading.name, reading.way
    if not way:
        words, lengths = draw(student, [3, 3], 23)
        return expect_padding_ignored(student, lambda extra: run(student, name, words[:, : 3 + extra], lengths), advice)
    weights, slip = probes.encoder_weights(student, name, SIZES[name]), way[1] in PADDED_MEANS | PADDED_STATES
    for batch in (draw(student, *each) for each in BATCHES[:2]):
        with keeping(0.4 * reading.padded):
            output = run(student, name, *batch)
        expected = answers(weights, *batch)(way[0], "" if slip else way[1], *way[2:])
        cause = way[1] if slip else "" if reading.padded else "The answer is correct only for rows with no padding."
        expect_close(output, expected, student.asked, advice=advice, cause=cause)


@encoders.check(points=4)
def bow_mean(student: Student) -> None:
    """BagOfWords maps the mean of the word vectors"""
    expect_pooling(student, bow(student), "Average the words of each row, then apply the linear map and nothing else.")


@encoders.check(points=4, needs=[bow_mean])
def bow_padding(student: Student) -> None:
    """BagOfWords ignores padding"""
    expect_padding(student, bow(student), "Only the first lengths[b] words of row b count, whatever the padding holds.")


@encoders.check(points=5)
def recurrent_state(student: Student) -> None:
    """RecurrentEncoder maps the LSTM's final hidden state"""
    advice = "Run the LSTM along the words, from zeros at each call, then apply the linear map and nothing else."
    expect_pooling(student, recurrent(student), advice)


@encoders.check(points=5, needs=[recurrent_state])
def recurrent_padding(student: Student) -> None:
    """RecurrentEncoder stops at each row's last real word"""
    expect_padding(student, recurrent(student), "Row b ends after lengths[b] words. The lengths come in any order.")


ENCODING = [bow_mean, recurrent_state]


def expect_any_batch(student: Student, reading: Reading) -> None:
    name = reading.name
    for lengths in ([3, 2], [2], [1], [1, 1], [7] * 7):
        batch = reading.batch(student, lengths)
        expect_shape(probes.encode(student, name, SIZES[name], *batch), (len(lengths), SIZES[name][-1]), student.asked)
        compare(student, reading, *batch, "")
    words, counts = reading.batch(student, [3, 3])
    words[0, 1] = words[1, 2, 0] = 0
    compare(student, reading, words, counts, "Zeros are treated as padding. Only lengths says what is padding.")
    # A sort may reorder equal lengths only in a large batch, and then a wrong order first shows here.
    cause = "It goes wrong only in a large batch." * passes(expect_padding, student, reading, "")
    compare(student, reading, *reading.batch(student, [3, 2, 1] * 180), cause)
    compare(student, reading, *reading.batch(student, [300, 35]), "It goes wrong only for long rows.")
    compare(student, reading, *reading.batch(student, [3, 2], REAL_SIZES[name][0]), "", real=True)


def expect_any_device(student: Student, reading: Reading) -> None:
    probes.encode_on_gpu(student, reading.name, SIZES[reading.name], *reading.batch(student, [3, 2]))


@encoders.check(points=1.5, backed_by=ENCODING)
def any_batch(student: Student) -> None:
    """The encoders take one row, one word, many of each, vectors of zeros and the real sizes, and run on a GPU"""
    tests = (expect_any_batch, expect_any_device)
    expect_each(*(functools.partial(test, student, reading) for reading in readings(student) for test in tests))


@encoders.check(points=1.5, backed_by=ENCODING)
def gradients_flow(student: Student) -> None:
    """Gradients reach each encoder's layers and its words"""
    for reading in readings(student):
        batch = reading.batch(student, [4, 3, 2])
        layers, reached = probes.encoder_gradients(student, reading.name, SIZES[reading.name], *batch)
        if reading.way and not any(reading.way):  # another way may well leave a layer out
            expect_layers_train(student, layers)
        cause = "The words are cut off from the graph, as by detach() or no_grad(), so input vectors can't be learned."
        expect(reached, f"after {student.asked}, the words get no gradient", cause=cause)
