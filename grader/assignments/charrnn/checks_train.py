"""Checks of char_tensor, the decoder and the training step."""

import string
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...checking import Array, Student, close, expect, expect_close, hinting
from .rubric import train
from .toys import Floats, leaky_gradient, leaky_loss

Indices = NDArray[np.int64]

VOCAB = "zA é\n.ab"
DECODER = {"vocab": VOCAB, "hidden_size": 12, "n_layers": 2}


@train.check(points=2)
def char_tensor(student: Student) -> None:
    """char_tensor gives each character's index in the vocabulary"""
    for arguments in (["abAB 0~\n"], ["a"], [""], [" Aaé\n\nz ", VOCAB], [VOCAB * 40, VOCAB]):
        text, vocab, *_ = *arguments, string.printable
        what = f"char_tensor({', '.join(repr(argument[:12]) for argument in arguments)})"
        with hinting("Look each character up in `vocab`, as it is, and give a tensor of one axis."):
            indices, kind = student.call("char_tensor", what, (Array(len(text)), str), arguments=arguments)
            expect_close(indices, [vocab.index(character) for character in text], what)
        expect(kind == "torch.int64", f"{what} gave {kind}, expected torch.int64", "Ask for dtype=torch.long.")
    what = "char_tensor('abc', 'ab')"
    refused = student.call("char_tensor_refuses", what, bool, arguments=["abc", "ab"])
    expect(refused, f"{what} raised no ValueError", "A character outside the vocabulary must not pass in silence.")


def logits(student: Student, options: dict[str, Any], *readings: tuple[int | None, list[Indices]]) -> list[Floats]:
    """For each (batch size, inputs): one new decoder's logits, with the state handed on from each input to the next."""
    shapes = tuple(tuple(Array(inp.size, len(VOCAB)) for inp in inputs) for _, inputs in readings)
    sizes = ", ".join(dict.fromkeys(str(inp.shape) for _, inputs in readings for inp in inputs))
    what = f"Decoder({VOCAB!r}, {options['hidden_size']}, {options['n_layers']}, gru='torch') on inp {sizes}"
    with hinting("forward returns (L * B, V) logits and the new state. Take B from the state that it is given."):
        answers = student.call("decoder_logits", what, shapes, options=options, readings=readings)
    return [np.concatenate(answer) for answer in answers]


@train.check(points=2)
def decoder_shapes(student: Student) -> None:
    """The decoder gives logits for one character, a chunk or a batch"""
    for options in (DECODER, DECODER | {"n_layers": 1}):
        for batch_size, shape in ((None, ()), (None, (5,)), (1, (5, 1)), (3, (3,)), (3, (1, 3)), (3, (5, 3))):
            [scores] = logits(student, options, (batch_size, [student.rng.integers(len(VOCAB), size=shape)]))
    hint = "Return logits. The criterion and the sampler apply the softmax themselves."
    expect(scores.min() < 0 or not close(scores.sum(1), np.ones(15)), "the decoder gave probabilities", hint)
    size = student.call("decoder_size", "Decoder(...)", int, options=DECODER)
    for name in ("hidden_size", "n_layers"):
        larger = student.call("decoder_size", "Decoder(...)", int, options=DECODER | {name: 16})
        expect(larger > size, f"a larger {name} gives the decoder no more parameters", f"Pass {name} to the GRU.")


@train.check(points=2, needs=[decoder_shapes])
def decoder_state(student: Student) -> None:
    """The decoder's state holds what it has read, for each text on its own"""
    texts = student.rng.integers(len(VOCAB), size=(4, 3))
    texts[:, 1] = texts[:, 0]
    texts[0, 1] = (texts[0, 0] + 1) % len(VOCAB)
    text, steps = texts[:, 0], [np.asarray(index) for index in texts[:, 0]]
    readings = (None, [text]), (None, [text]), (None, steps), (None, [texts[:, 1]]), (3, [texts]), (3, list(texts))
    whole, again, stepwise, other, batch, batch_stepwise = logits(student, DECODER, *readings)
    hint = "init_hidden must give the same state each time, and dropout must be off in eval mode."
    expect_close(again, whole, "a second reading of one text, against the first,", hint=hint)
    hint = "Pass `hidden` to the GRU, with time on the first axis, and return the state that the GRU gives back."
    expect_close(stepwise, whole, "a text read a character at a time, against one call,", hint=hint)
    expect(not close(other[1], whole[1], 1e-6), "the logits don't depend on the character before the last", hint)
    hint = "The texts of a batch are mixed up. Row t * B + b of the logits is for position t of text b."
    expect_close(batch[::3], whole, "text 0 in a batch of 3, against that text alone,", hint=hint)
    expect_close(batch_stepwise, batch, "a batch read a position at a time, against one call,", hint=hint)


def steps(student: Student, *shapes: tuple[int, ...]) -> list[tuple[str, Floats, Indices, dict[str, Any]]]:
    """Train one tiny decoder on a chunk of each shape. Gives each call, its weights, its chunk and its result."""
    weights = (student.rng.normal(size=(2, 5, 3)) * [[[0.1]], [[1.0]]]).astype(np.float32)
    chunks = [student.rng.integers(5, size=(length + 1, *batch)) for length, *batch in shapes]
    returns = ({"loss": float, "steps": int, "weights": Array(*weights.shape)},) * len(shapes)
    what = f"train(inp, target) with shapes {', then '.join(map(str, shapes))}"
    results = student.call("train", what, returns, weights=weights, chunks=chunks)
    before = [weights, *(result["weights"] for result in results)]
    return [
        (f"call {call + 1} of {what}", before[call].astype(float), chunk.reshape(len(chunk), -1), results[call])
        for call, chunk in enumerate(chunks)
    ]


def expect_loss(what: str, weights: Floats, chunk: Indices, result: dict[str, Any], hint: str) -> None:
    inp, target = chunk[:-1], chunk[1:]
    loss = leaky_loss(weights, inp, target)
    mistakes = {
        "This is a sum. Return the mean for a character.": loss * len(inp),
        "The loss is summed over the batch. Return the mean for a character.": loss * inp.shape[1],
        "The criterion has taken the mean already. Don't divide again.": loss / len(inp),
        "The logits are compared with inp. Compare them with target.": leaky_loss(weights, inp, inp),
        "The hidden state is dropped between characters. Hand it on.": leaky_loss(weights, inp, target, forgets=True),
        "This is the loss after the step.": leaky_loss(result["weights"].astype(float), inp, target),
    }
    expect_close(result["loss"], loss, what, hint=hint, mistakes=mistakes)


def expect_step(what: str, weights: Floats, chunk: Indices, result: dict[str, Any], hint: str) -> None:
    """Only the direction counts: a sum, a mean and a clipped norm differ in the length of the step."""
    message = f"{what} stepped self.decoder_optimizer {result['steps']} times, expected once"
    expect(result["steps"] == 1, message, "Step that optimizer once for the whole chunk, after backward().")
    step, gradient = result["weights"] - weights, leaky_gradient(weights, chunk[:-1], chunk[1:])
    expect(step.any(), f"{what} changed no weight", "The order is zero_grad(), backward(), step().")
    cosine = -(step * gradient).sum() / np.linalg.norm(step) / np.linalg.norm(gradient)
    angle = np.degrees(np.arccos(cosine.clip(-1, 1)))
    hint = "The step goes uphill. Minimise the criterion as it is." if angle > 179 else hint
    expect(angle < 0.5, f"{what} moved the weights {angle:.1f} degrees away from straight downhill", hint)


@train.check(points=3)
def returns_the_loss(student: Student) -> None:
    """train returns the chunk's mean loss, from a fresh hidden state"""
    hint = "Start from a fresh hidden state, give the criterion each position's logits as they are, and take the mean."
    for call in steps(student, (7,), (7,), (1,), (2,), (200,), (260,)):
        expect_loss(*call, hint)


@train.check(points=4)
def follows_the_gradient(student: Student) -> None:
    """train takes one step down the gradient of the whole chunk"""
    hint = "Backpropagate every position's loss through the whole chunk: don't detach the hidden state."
    for length in (7, 1, 260):
        expect_step(*steps(student, (length,))[0], hint)
    for call in steps(student, (7,), (7,), (7,)):
        expect_step(*call, "The first step is right, so something is left from it. Clear the gradients: zero_grad().")


@train.check(points=2, needs=[returns_the_loss, follows_the_gradient])
def trains_on_a_batch(student: Student) -> None:
    """train takes several chunks side by side"""
    hint = "inp may be (L, B). Make a hidden state for B texts, and learn from all of them."
    with hinting(hint):
        for call in steps(student, (6, 3), (4, 4), (1, 2), (5, 1), (2, 40)):
            expect_loss(*call, hint)
            expect_step(*call, hint)
