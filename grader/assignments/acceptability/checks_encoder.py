"""A fresh RNNEncoder. How it gets from the RNN's states to one score is the student's choice."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, expect_shape, explaining, once
from ...checking.allowances import expect_all, keeping, passes
from ...checking.properties import (
    expect_independent_rows,
    expect_layers_train,
    expect_padding_ignored,
    expect_repeatable,
)
from ...probing import Floats
from ...probing.shared import Layers
from .gate import gated
from .probes import MANY_WORDS, WORDS, Sizes, embedding_shape, forward, rnn_settings, trained_layers
from .rubric import encoder
from .running import LAST_ROW, SCORES, SENTENCE, last_step, loses_the_score, scores, sentences, way

check = gated(encoder)

DEFAULTS = {"embedding_size": 100, "hidden_size": 50, "num_layers": 2}
OTHERS = [dict(zip(DEFAULTS, sizes, strict=True)) for sizes in ((7, 19, 1), (33, 20, 3), (300, 130, 5), (1, 1, 1))]
UNUSED = "forward does not use the embedding and the RNN."
GATED = "The layer is a GRU or an LSTM. The sheet asks for one nn.RNN, with ReLU."
AXES = "The RNN reads along the batch, and not along the sentence: its input does not fit its batch_first."
NO_BATCH_FIRST = "The RNN is made without batch_first=True."
LOWER = Slip("The score uses the state of the RNN's bottom layer. Use only the top layer's, which is the last.", 0.1)
SIGMOIDS = 1 / (1 + np.exp(-SCORES))


def expect_used(student: Student) -> None:
    """Layers earn nothing if forward answers without them. If it does not run yet, they count."""
    if passes(way, student):
        seen = way(student).trace(student, SENTENCE)
        expect(seen.read.size or seen.features.size, f"{student.asked} never calls the layers", cause=UNUSED)


def axes_cause(student: Student) -> str:
    return AXES if rnn_settings(student, {}).get("batch_first") else NO_BATCH_FIRST


def expect_setting(student: Student, sizes: Sizes, name: str, wanted: object, causes: Mapping[Any, str]) -> None:
    got = rnn_settings(student, sizes).get(name)
    expect(got == wanted, f"the RNN of {student.asked} has {name} {got}, expected {wanted}", cause=causes.get(got, ""))


def expect_embedding(student: Student) -> None:
    for words, sizes in ((WORDS, {}), (MANY_WORDS, OTHERS[0]), (2, OTHERS[2])):
        (rows, width), wanted = embedding_shape(student, sizes, words), (DEFAULTS | sizes)["embedding_size"]
        message = f"the embedding of {student.asked} has shape {rows, width}, expected {words, wanted}"
        expect(words <= rows <= words + 2, message, cause="The embedding does not have len(vocabulary) rows.")
        expect(width == wanted, message, cause="The embedding's width is not embedding_size, which is 100 by default.")


def expect_plain_rnn(student: Student) -> None:
    expect(str(rnn_settings(student, {}).get("mode")).startswith("RNN"), f"{student.asked} has no nn.RNN", cause=GATED)
    expect_setting(student, {}, "bidirectional", False, {True: "The RNN is bidirectional. It must read one way only."})


def expect_relu(student: Student) -> None:
    causes = {
        "RNN_TANH": "The RNN uses tanh, as it does unless it is given a nonlinearity.",
        "GRU": GATED,
        "LSTM": GATED,
    }
    expect_setting(student, {}, "mode", "RNN_RELU", causes)


def expect_batch_first(student: Student) -> None:
    expect_setting(student, {}, "batch_first", True, {False: NO_BATCH_FIRST})


def expect_sizes(student: Student) -> None:
    for sizes in ({}, *OTHERS):
        settings = rnn_settings(student, sizes)
        for name, (argument, wanted) in zip(
            ("input_size", "hidden_size", "num_layers"), (DEFAULTS | sizes).items(), strict=True
        ):
            got, cause = settings.get(name), f"The RNN's {name} is not the model's {argument}."
            expect(got == wanted, f"the RNN of {student.asked} has {name} {got}, expected {wanted}", cause=cause)
    if passes(way, student):  # else the checks of forward report that
        for sizes in ({}, *OTHERS[:3]):  # a squeeze() at a size of 1 is charged with the batch of one
            seen = way(student)._replace(sizes=sizes).trace(student, SENTENCE)
            middle = any(close(seen.features.ravel(), state.ravel()) for state in seen.final[1:-1] if state.ndim == 2)
            expect(
                not middle, f"{student.asked} scores a middle layer", cause="The top layer's index is a fixed number."
            )


@check(points=4)
def uses_relu(student: Student) -> None:
    """The recurrent layer is one nn.RNN, in one direction, with ReLU and batch_first=True"""
    expect_all(student, {expect_batch_first: 0.4, expect_relu: 0.15, expect_used: 0, expect_plain_rnn: 0})


@check(points=4)
def rnn_has_the_sizes(student: Student) -> None:
    """The layers fit the vocabulary, and any embedding_size, hidden_size and num_layers: by default 100, 50 and 2"""
    expect_all(student, {expect_sizes: 0.1, expect_embedding: 0, expect_used: 0})


@check(points=2)
def rnn_reads_the_embeddings(student: Student) -> None:
    """The RNN reads the sentence's embeddings, from the first word to the last"""
    seen = way(student).trace(student, SENTENCE)
    expect(seen.read.size, f"{student.asked} never calls the nn.RNN", "Call it as a module: self.rnn(...).")
    if way(student).flip:
        raise Failure(f"in {student.asked}, the RNN takes 3 sentences of 5 words for 5 of 3", cause=axes_cause(student))
    words = seen.embedded[:5]
    mistakes = {"The words are read backwards.": words[::-1], "A ReLU follows the embedding.": words.clip(0)}
    mistakes |= {"The first word is skipped.": words[1:], "The last word is skipped.": words[:-1]}
    expect_close(
        seen.read[:5],
        words,
        f"as the RNN's input, {student.asked}",
        1e-4,
        "Pass the embeddings on as they are.",
        mistakes,
    )


@check(points=3.5)
def every_word_counts(student: Student) -> None:
    """The score comes from the top layer, and depends on the whole sentence"""
    idle = []
    for length, position in ((4, 0), (4, 1), (4, 2), (4, 3), (300, 299)):
        tokens = np.full((8, length), 2)  # one word over and over, so that even a pooled state shows the odd one
        tokens[:, position] = student.rng.choice(np.arange(3, WORDS), 8, replace=False)
        idle += [position + 1] * bool(np.ptp(scores(student, tokens)) < 1e-6)
    causes = {
        (2, 3, 4, 300): "The score comes from the state after the first word. Later words have no effect.",
        (1, 2, 3): "Only the last word counts: no state is carried to it from the words before.",
        (4, 300): Slip("The score comes from the state one word too early: the last word has no effect.", 0.1),
        (300,): Slip("Long sentences are cut short: their last words have no effect.", 0.1),
    }
    message = f"in sentences of 4 and of 300 words, those at the positions {idle} have no effect on the score"
    expect(not idle, message, "Score a state that has seen every word.", cause=causes.get(tuple(idle), ""))
    expect_used(student)
    if passes(expect_embedding, student):  # a table that is too small is charged there
        with keeping(0.1):
            expect_large_numbers(student)
    expect(not reads_the_bottom(student), f"{student.asked} scores other states than the top layer's", cause=LOWER)
    cause = Slip("No gradient leads from the score to the RNN: its states are not used, or are detached.", 0.1)
    expect(all("weight_ih_l0" not in name for name in learning(student).unused), "the RNN takes no part", cause=cause)


def expect_large_numbers(student: Student) -> None:
    tokens = np.array([[MANY_WORDS - 1, 4096, 10_240, last] for last in (16_384, 16_640)])  # three are 0 as a byte
    seen, cause = way(student).trace(student, tokens), "Large word numbers are changed, as by a cap or a narrow type."
    same = close(seen.read[:4], seen.embedded[:4]) or not passes(rnn_reads_the_embeddings.run, student)
    expect(same and np.ptp(scores(student, tokens)) > 1e-6, f"forward({tokens.tolist()}) misreads a word", cause=cause)


def reads_the_bottom(student: Student) -> bool:
    seen = way(student).trace(student, SENTENCE)
    if seen.final.ndim != 3 or len(seen.final) < 2:
        return False
    mixes = seen.final[0], seen.final.mean(0), seen.final.sum(0)
    return any(close(seen.features.ravel(), mix.ravel()) for mix in mixes)


@once
def learning(student: Student) -> Layers:
    usual, raw = way(student), loses_the_score(student)
    return trained_layers(student, usual.sizes, usual.padded(sentences(student, 8, 4)), usual.flip, raw)


REAL = [rnn_reads_the_embeddings, every_word_counts]


@check(points=4.5, backed_by=REAL)
def ends_in_a_sigmoid(student: Student) -> None:
    """The output is a probability: the sigmoid of one score"""
    if not last_step(student).size:  # only the range can be seen
        got = scores(student, sentences(student, 60, 3))
        expect(got.min() > 0 and got.max() < 1, f"{student.asked} gave outputs from {got.min():.3g} to {got.max():.3g}")
        cause = Slip("The last nn.Linear gives several numbers for a sentence. It must give one score.", 0.4)
        expect(not way(student).trace(student, SENTENCE).scores.size, "the output layer is too wide", cause=cause)
        return
    given, wanted = SCORES, SIGMOIDS
    mistakes = {
        "The sigmoid is missing: this is the score itself.": given,
        "The sigmoid is applied twice.": 1 / (1 + np.exp(-wanted)),
        "A ReLU comes before the sigmoid, so no probability is below 0.5.": wanted.clip(0.5),
        "A tanh comes before the sigmoid, so no probability is near 0 or 1.": 1 / (1 + np.exp(-np.tanh(given))),
        "That is the logarithm of the sigmoid.": np.log(wanted),
        "That is a tanh, not a sigmoid.": np.tanh(given),
        "That is a ReLU, not a sigmoid.": given.clip(0),
        "The probability is rounded to 0 or 1, which can't be trained.": given > 0,
        "A softmax over one score is always 1. Use a sigmoid.": np.ones(5),
        "A softmax is taken over the batch. Use a sigmoid.": np.full(5, 1 / 3),
    }
    what = f"when its last nn.Linear gives the scores {given.tolist()}, the model"
    expect_close(
        last_step(student), wanted, what, advice="Apply a sigmoid to the score, and no more.", mistakes=mistakes
    )


def expect_no_padding_read(student: Student) -> None:
    if passes(rnn_settings, student, {}) and rnn_settings(student, {}).get("bidirectional"):
        return  # it meets the padding on its way back, and is charged for reading both ways
    tokens, advice = sentences(student, 6, 4), "The RNN's state goes on changing over the 0s. Count each row's words."
    expect_padding_ignored(student, lambda extra: scores(student, np.pad(tokens, ((0, 0), (0, extra)))), advice)
    ragged = np.array([[5, 9, 3, 4, 7], [6, 8, 2, 0, 0]])
    cause = Slip("A row's padding is read when another row is longer: each row needs its own length.", 0.1)
    what = "a sentence of 3 words beside one of 5, against itself unpadded,"
    expect_close(scores(student, ragged)[1], scores(student, ragged[[1, 1], :3])[1], what, cause=cause)
    if way(student).padding:
        forward(student, way(student).sizes, tokens, way(student).flip)
    unknown, known = (np.ptp(scores(student, np.array([[5, word, 7, 9], [5, word, 7, 4]]))) for word in (1, 2))
    cause = Slip("An unknown word, 1, is counted as padding. Only 0 is padding.", 0.5)
    expect(unknown > 1e-6 or known < 1e-6, "the tokens [5, 1, 7, 9] get the score of [5, 1, 7, 4]", cause=cause)
    unknown, known = (np.ptp(scores(student, np.array([[5, 7, word, word], [5, 7, 0, 0]]))) for word in (1, 2))
    expect(unknown > 1e-6 or known < 1e-6, "the tokens [5, 7, 1, 1] get the score of [5, 7, 0, 0]", cause=cause)


def expect_rows_apart(student: Student) -> None:
    tokens = sentences(student, 4, 5)
    tokens[0, 2:] = tokens[2, 3:] = 0  # each batch below keeps a full row, since padding has a check of its own
    expect_independent_rows(student, lambda rows: scores(student, tokens[rows]), 4)


@check(points=8, backed_by=[every_word_counts])
def padding_changes_nothing(student: Student) -> None:
    """A sentence's score does not depend on its padding, or on the others in its batch"""
    expect_all(student, {expect_rows_apart: 0.25, expect_no_padding_read: 0})


def expect_fresh_start(student: Student) -> None:
    usual = way(student)
    start = usual.trace(student, SENTENCE).start
    cause = "The RNN's first state is not zeros: it is random, a constant, or kept from the call before."
    expect(not start.any(), f"{student.asked} starts the RNN from a state that is not all 0", cause=cause)
    expect_repeatable(student, lambda tokens: forward(student, usual.sizes, tokens, usual.flip), usual.padded(SENTENCE))


def expect_given_start(student: Student) -> None:
    hidden = np.tile(student.rng.random(((DEFAULTS | way(student).sizes)["num_layers"], 1, 50)), (1, 3, 1))
    start = way(student).trace(student, SENTENCE, hidden=hidden).start
    cause = "The hidden argument is ignored. If it is given, pass it to the RNN."
    message = f"{student.asked}, with a hidden state, starts the RNN from another"
    expect(start.size and close(np.unique(start), np.unique(hidden)), message, cause=cause)
    usual, tokens = way(student), sentences(student, 4, 5)
    tokens[0, 2:] = tokens[2, 3:] = 0

    def run(states: Floats, rows: list[int]) -> Floats:
        output = forward(student, usual.sizes, usual.padded(tokens[rows]), usual.flip, states[:, rows].copy())
        return output.ravel()

    states = 3 * student.rng.random((len(hidden), 4, 50))
    if passes(expect_independent_rows, student, partial(run, 0 * states), 4):  # else that is charged elsewhere
        with explaining(causes={"by themselves": "With a given state, a row starts from another row's part of it."}):
            expect_independent_rows(student, partial(run, states), 4)


@check(points=3.5, backed_by=REAL)
def starts_from_hidden(student: Student) -> None:
    """The RNN starts from the state that is given, or else from zeros, and nothing is random in eval mode"""
    expect_all(student, {expect_given_start: 0.25, expect_fresh_start: 0})


def expect_one_output(student: Student) -> None:
    flipped = {"Expected hidden": axes_cause(student)} if way(student).flip else {}
    for shape in ((32, 12), (300, 3), (4, 1), (1, 4), (1, 1)):
        with explaining(causes=flipped | {"gave 2 tensors": "forward returns a pair. Return only the probabilities."}):
            output = forward(student, way(student).sizes, sentences(student, *shape), whole=True)
        squeezed = Slip("A batch of one loses its axis, as by a squeeze() with no dimension.", 0.15)
        causes = {
            (): squeezed,
            (12,): LAST_ROW,
            (32, 12): "There is an output for each word, not one for each sentence.",
            (32, 32): "Each sentence is read at every sentence's length. Index the rows and the lengths together.",
            (2, 32): "There is an output for each layer of the RNN. Score only the top layer's state.",
        }
        expect_shape(output, shape[:1], student.asked, cause=causes.get(output.shape[:2], ""))


@check(points=3, backed_by=REAL)
def every_layer_learns(student: Student) -> None:
    """Gradients reach the embedding, every layer of the RNN, and the output layer"""
    zero = "" if learning(student).unused else "For these sentences, the gradient of some weights is exactly 0."
    cause = str(LOWER) if reads_the_bottom(student) else zero
    with explaining(causes={"no gradient": cause} if cause else None):
        expect_layers_train(student, learning(student))
    cause = "No nn.Linear that is made in __init__ and kept in an attribute makes the score."
    expect(way(student).trace(student, SENTENCE).scores.size, f"{student.asked} calls no nn.Linear", cause=cause)


def expect_any_device(student: Student) -> None:
    tokens = sentences(student, 3, 4)
    tokens[2, 2:] = 0
    forward(student, way(student).sizes, way(student).padded(tokens), way(student).flip, gpu=True)


@check(points=2.5, backed_by=REAL)
def one_output_a_sentence(student: Student) -> None:
    """Tokens (B, L) give (B,), for any B and L, and on a GPU too"""
    expect_all(student, {expect_any_device: 0.3, expect_one_output: 0})
