"""A fresh RNNEncoder. How it gets from the RNN's states to one score is the student's choice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...checking import Array, Failure, Maybe, Student, close, expect, expect_close, hinting, keywords
from .gate import import_gate
from .rubric import encoder

allowed = import_gate(encoder)

Sizes = dict[str, int]
Tokens = NDArray[np.int64]

WORDS = 30  # the probes' vocabulary
DEFAULTS = {"embedding_size": 100, "hidden_size": 50, "num_layers": 2}
SMALL, SHALLOW, DEEP = (dict(zip(DEFAULTS, sizes, strict=True)) for sizes in ((12, 24, 2), (7, 19, 1), (33, 20, 3)))
EXTREMES = [dict.fromkeys(DEFAULTS, 1), dict(zip(DEFAULTS, (300, 130, 5), strict=True))]
SAME = 2e-5  # float32 gives about 1e-7 between a batch and one of its rows


def named(sizes: Sizes) -> str:
    return f"RNNEncoder(vocabulary{keywords(sizes)})"


def sentences(student: Student, count: int, length: int) -> Tokens:
    return student.rng.integers(2, WORDS, (count, length))


def scores(student: Student, sizes: Sizes, *batches: Tokens) -> list[NDArray[np.float64]]:
    """The output for each batch, flattened: a wrong shape costs one check only."""
    what = f"{named(sizes)} on tokens of shape {batches[0].shape}"
    outputs = student.call("forward", what, (Array(...),) * len(batches), sizes=sizes, batches=list(batches))
    for tokens, output in zip(batches, outputs, strict=True):
        message = (
            f"{named(sizes)} on tokens of shape {tokens.shape} gave shape {output.shape}, expected one number a row"
        )
        expect(output.size == len(tokens), message, "Map one state for each sentence to a single output.")
    return [output.astype(float).ravel() for output in outputs]


def traced(student: Student, sizes: Sizes, tokens: Tokens, hidden: NDArray[np.float32] | None = None) -> Any:
    returns = {"state": Maybe(Array(None)), "embedding": Array(None, sizes["embedding_size"]), "rnn": {str: Array(...)}}
    what = f"{named(sizes)}(tokens{'' if hidden is None else ', hidden'})"
    return student.call("trace", what, returns, sizes=sizes, tokens=tokens, hidden=hidden)


def last_state(trace: Any, words: Tokens, start: NDArray[Any]) -> NDArray[np.float64]:
    """Elman's equation, h = relu(W x + U h + b), with the student's weights: each layer's h after the last word."""
    weights, state = trace["rnn"], start[:, 0].astype(float)
    try:
        for x in trace["embedding"][words]:
            for layer, h in enumerate(state):
                bias = weights.get(f"bias_ih_l{layer}", 0) + weights.get(f"bias_hh_l{layer}", 0)
                drive = weights[f"weight_ih_l{layer}"] @ x + weights[f"weight_hh_l{layer}"] @ h + bias
                x = state[layer] = np.maximum(0, drive)
    except (LookupError, ValueError):
        raise Failure("the weights of the nn.Embedding and the nn.RNN don't fit the sizes asked for") from None
    return state.ravel()


def expect_setting(student: Student, sizes: Sizes, hint: str, **wanted: object) -> None:
    returns = {name: type(value) for name, value in wanted.items()}
    got = student.call("rnn_settings", named(sizes), returns, sizes=sizes)
    for name, value in wanted.items():
        expect(got[name] == value, f"the nn.RNN of {named(sizes)} has {name}={got[name]!r}, expected {value!r}", hint)


@encoder.check(points=2, needs=[allowed])
def has_an_embedding(student: Student) -> None:
    """An nn.Embedding has a row of embedding_size numbers for each word of the vocabulary"""
    for words, sizes in ((WORDS, SMALL), (2, EXTREMES[0]), (WORDS, {}), (9000, SHALLOW), (WORDS, EXTREMES[1])):
        rows, width = student.call("embedding_shape", named(sizes), (int, int), sizes=sizes, words=words)
        wanted = (DEFAULTS | sizes)["embedding_size"]
        expect(
            words <= rows <= words + 2 and width == wanted,
            f"with {words} words, the embedding of {named(sizes)} has shape {rows, width}, expected {words, wanted}",
            "Take the sizes from len(vocabulary) and embedding_size.",
        )


@encoder.check(points=3, needs=[allowed])
def rnn_has_the_sizes(student: Student) -> None:
    """An nn.RNN has the sizes and the layers that were asked for: by default 100, 50 and 2"""
    for sizes in (SMALL, SHALLOW, DEEP, {}, *EXTREMES):
        width, units, layers = (DEFAULTS | sizes).values()
        hint = "Pass embedding_size, hidden_size and num_layers on to nn.RNN, and keep their defaults."
        expect_setting(student, sizes, hint, input_size=width, hidden_size=units, num_layers=layers)
    expect_setting(student, SMALL, "The RNN reads from left to right only.", bidirectional=False)


@encoder.check(points=3, needs=[allowed])
def uses_relu(student: Student) -> None:
    """The RNN's activation is ReLU"""
    for sizes in (SMALL, SHALLOW):
        expect_setting(student, sizes, "nn.RNN uses tanh unless it is told otherwise.", nonlinearity="relu")


@encoder.check(points=3, needs=[allowed])
def batch_first(student: Student) -> None:
    """The RNN is made with batch_first=True"""
    expect_setting(student, SMALL, "Without batch_first, nn.RNN takes its input as (L, B, ...).", batch_first=True)


@encoder.check(points=3, needs=[allowed])
def one_output_a_sentence(student: Student) -> None:
    """Tokens (B, L) give (B,), for any B and L"""
    for sizes, shape in ((SMALL, (3, 5)), (SMALL, (1, 4)), (SHALLOW, (4, 1)), (DEEP, (1, 1)), ({}, (70, 9))):
        what = f"{named(sizes)} on tokens of shape {shape}"
        with hinting("Give one number for each row. squeeze() without a dimension also drops a batch of one."):
            student.call("forward", what, (Array(shape[0]),), sizes=sizes, batches=[sentences(student, *shape)])


@encoder.check(points=2, needs=[allowed])
def repeatable(student: Student) -> None:
    """In eval mode, the same tokens always get the same score"""
    tokens = sentences(student, 3, 2)
    first, _, second = scores(student, SMALL, tokens, sentences(student, 3, 4), tokens)
    hint = "Make every layer in __init__, and start each call from zeros: no random state, and none kept from before."
    expect_close(second, first, "a second call on the same tokens", SAME, hint)


@encoder.check(points=3, needs=[repeatable])
def ends_in_a_sigmoid(student: Student) -> None:
    """The output is a probability: the sigmoid of one score"""
    for sizes in (SMALL, SHALLOW, DEEP):
        [output] = scores(student, sizes, sentences(student, 40, 3))
        message = f"{named(sizes)} gave outputs from {output.min():.4g} to {output.max():.4g}"
        hint = "End with a sigmoid. A softmax over one output is always 1, and a threshold can't be trained."
        expect(output.min() > 0 and output.max() < 1, f"{message}, expected between 0 and 1", hint)
    for score in (2.0, -2.0, 0.0, 7.0, -7.0):
        what, tokens = f"when its last nn.Linear gives {score:g}, the model", sentences(student, 1, 3)
        got = student.call("with_score", what, Maybe(float), sizes=SMALL, tokens=tokens, score=score)
        if got is not None:
            wanted = 1 / (1 + np.exp(-score))
            mistakes = {"The sigmoid is missing.": score, "The sigmoid is applied twice.": 1 / (1 + np.exp(-wanted))}
            expect_close(got, wanted, what, hint="Apply a sigmoid to the score, and no more.", mistakes=mistakes)


@encoder.check(points=3, needs=[repeatable, rnn_has_the_sizes, uses_relu, batch_first])
def rnn_reads_the_embeddings(student: Student) -> None:
    """The RNN reads the sentence's embeddings, first word to last, from a state of zeros"""
    for sizes, length in ((SMALL, 1), (SMALL, 2), (SHALLOW, 5), (DEEP, 7), (SMALL, 150)):
        tokens = sentences(student, 1, length)
        trace = traced(student, sizes, tokens)
        expect(trace["state"] is not None, "forward never calls the nn.RNN", "Call it as a module: self.rnn(...).")
        wanted = last_state(trace, tokens[0], np.zeros((sizes["num_layers"], 1, sizes["hidden_size"])))
        hint = "Give the RNN the embeddings as they are, (B, L, embedding_size), and a first state of zeros."
        expect_close(trace["state"], wanted, f"after word {length}, the RNN's state", 1e-3, hint)


@encoder.check(points=1, needs=[rnn_reads_the_embeddings])
def starts_from_hidden(student: Student) -> None:
    """init_hidden gives zeros, and forward starts from the state that it is given"""
    for sizes, batch_size in ((DEEP, 4), (SHALLOW, 1)):
        shape, what = (sizes["num_layers"], batch_size, sizes["hidden_size"]), f"init_hidden({batch_size})"
        zeros = student.call("init_hidden", what, Array(*shape), sizes=sizes, batch_size=batch_size)
        expect(not zeros.any(), f"{what} is not all zeros")
    tokens, hidden = sentences(student, 1, 2), student.rng.random((2, 1, SMALL["hidden_size"]), dtype=np.float32)
    trace, hint = traced(student, SMALL, tokens, hidden), "If hidden is given, pass it to the RNN."
    expect(trace["state"] is not None, "with a hidden argument, forward never calls the nn.RNN", hint)
    expect_close(trace["state"], last_state(trace, tokens[0], hidden), "given hidden, the RNN's state", 1e-3, hint)


@encoder.check(points=3, needs=[repeatable])
def every_word_counts(student: Student) -> None:
    """The score depends on the whole sentence"""
    for length, position in ((1, 0), (2, 1), (2, 0), (4, 0), (4, 1), (4, 2), (4, 3), (150, 149)):
        tokens = np.full((8, length), 2)  # one word over and over, so that even a pooled state shows the odd one
        tokens[:, position] = student.rng.choice(np.arange(3, WORDS), 8, replace=False)
        expect(
            np.ptp(scores(student, SMALL, *tokens[:, None])) > 0,
            f"in a sentence of {length} words, word {position + 1} has no effect on the score",
            "Score a state that has seen every word, such as the top layer's after the last one.",
        )


@encoder.check(points=4, needs=[every_word_counts])
def padding_changes_nothing(student: Student) -> None:
    """Padding does not change a sentence's score"""
    known, unknown = scores(student, SMALL, np.array([[5, 0]]), np.array([[5, 1]]))
    expect(not close(known, unknown, 1e-7), "[5, 1] gets the score of [5, 0]", "Only 0 is padding. 1 is a word.")
    for sizes, length, padding in ((SMALL, 3, 1), (SMALL, 1, 2), (SHALLOW, 6, 40), (DEEP, 4, 3)):
        tokens = sentences(student, 6, length)
        tokens[0, -1] = tokens[1, 0] = 1  # an unknown word is a word
        padded, plain = scores(student, sizes, np.pad(tokens, ((0, 0), (0, padding))), tokens)
        hint = "The RNN's state goes on changing over the 0s. Take each score from before the padded positions."
        expect_close(padded, plain, f"a sentence of length {length}, padded to {length + padding},", SAME, hint)


@encoder.check(points=2, needs=[every_word_counts])
def rows_are_independent(student: Student) -> None:
    """A sentence's score does not depend on the others in its batch"""
    hint = "Each row needs its own length and its own state, and the rows must keep their order."
    for lengths in ([3, 3], [2, 5, 1, 4, 5], [4, 3, 2, 1]):
        rows = [sentences(student, 1, length) for length in lengths]
        batch = np.concatenate([np.pad(row, ((0, 0), (0, max(lengths) - row.size))) for row in rows])
        together, *alone = scores(student, SMALL, batch, *batch[:, None])
        expect_close(together, np.concatenate(alone), f"a batch of sentences of {lengths} words", SAME, hint)


@encoder.check(points=3, needs=[repeatable])
def every_layer_learns(student: Student) -> None:
    """Gradients reach the embedding, every layer of the RNN, and the output layer"""
    for sizes in (SMALL, DEEP):
        tokens = np.pad(sentences(student, 8, 4), ((0, 0), (0, 1)))
        reached = student.call(
            "gradients", f"{named(sizes)}(tokens).sum().backward()", {str: bool}, sizes=sizes, tokens=tokens
        )
        missed = [name for name, has_gradient in reached.items() if not has_gradient]
        expect(
            reached and not missed,
            f"no gradient reaches {', '.join(missed[:3])}, so training can't change it",
            "Score the top layer's state, the last of the RNN's, with a layer made in __init__. Detach nothing.",
        )
