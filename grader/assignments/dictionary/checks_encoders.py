"""Checks of the two encoders and of the model round them, all untrained and with made-up vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...checking import Array, Student, close, expect, expect_close, hinting
from . import oracles
from .oracles import Floats, Ints
from .rubric import encoders

BOW, RECURRENT = "BagOfWords", "RecurrentEncoder"
INPUT, HIDDEN, WIDTH = 7, 5, 6
SIZES = {BOW: [INPUT, WIDTH], RECURRENT: [INPUT, HIDDEN, WIDTH]}
# No two of these are equal, nor to 4 * HIDDEN, so a tensor can be told by its shape.
WORDS, HEADS, INPUT_WORDS = 23, 17, 11
MATRIX, VECTOR = Array(None, None), Array(None)
LAYERS = {"linear": [(MATRIX, VECTOR)], "lstm": [(MATRIX, MATRIX, VECTOR)], "other": [str]}

UNPADDED = ([2], [1], [3, 3], [4] * 4, [1] * 3, [INPUT] * INPUT, [45] * 2)
PADDED = (([2], 4), ([3, 1], 3), ([1, 4, 2, 4], 4), ([2, 5, 1, 3, 3], 9), ([30, 1, 44], 45))  # lengths, and T


def expect_layers(layers: dict[str, Any], name: str, input_size: int, owner: str) -> None:
    """Fail unless these are the layers that the encoder's docstring calls for."""
    recurrent = name == RECURRENT
    hint = "Make the layers that the docstring names, of the sizes given, in __init__."
    expect(not layers["other"], f"{owner} has a layer of type {''.join(layers['other'][:1])}", hint)
    expect(bool(layers["lstm"]) == recurrent, f"{owner} has {'no' if recurrent else 'an'} nn.LSTM", hint)
    for depth, weights in enumerate(layers["lstm"]):
        shapes = [(4 * HIDDEN, HIDDEN if depth else input_size), (4 * HIDDEN, HIDDEN), (4 * HIDDEN,)]
        message = f"the LSTM of {owner} does not take {input_size} inputs to {HIDDEN} hidden units"
        expect([each.shape for each in weights] == shapes, message, hint)
    found, size = [(weight.shape, bias.shape) for weight, bias in layers["linear"]], HIDDEN if recurrent else input_size
    message = f"{owner} has linear maps of sizes {[shape[::-1] for shape, _ in found]}, expected one of {(size, WIDTH)}"
    expect(found == [((WIDTH, size), (WIDTH,))], message, hint)


def answers(layers: dict[str, Any], words: Floats, lengths: Sequence[int] | Ints) -> tuple[Floats, dict[str, Floats]]:
    """The right output, and what each known mistake would give."""
    rows = []
    for padded, length in zip(words.astype(float), lengths, strict=True):
        real = padded[:length]
        if layers["lstm"]:
            hidden, cell = oracles.lstm(layers["lstm"], padded)
            rows.append({
                "": hidden[length - 1],
                "This is the state after the padding. Take each row's state at its own last word.": hidden[-1],
                "This is one step too late: the last of n words has index n - 1.": hidden[min(length, len(padded) - 1)],
                "This is the cell state. Use the hidden state.": cell[length - 1],
                "This is the mean of the states. Use the final one.": hidden[:length].mean(0),
                "This is the state after the first word.": hidden[0],
            })  # fmt: skip
        else:
            rows.append({
                "": real.mean(0),
                "This is the sum of the words. Take their mean.": real.sum(0),
                "The padding is averaged in. Mask it, and divide by each row's length.": padded.mean(0),
                "The padding is masked, but still counted. Divide by each row's length.": real.sum(0) / len(padded),
                "The padding is added in. It need not be zeros, so mask it.": padded.sum(0) / length,
            })  # fmt: skip
    [(weight, bias)] = layers["linear"]
    outputs = {hint: np.array([row[hint] for row in rows]) @ weight.T + bias for hint in rows[0]}
    return outputs.pop(""), outputs


def call_of(name: str) -> str:
    return f"{name}({', '.join(map(str, SIZES[name]))})"


def compare(student: Student, name: str, cases: Sequence[tuple[list[int], int]], hint: str) -> None:
    layers = student.call("encoder_layers", call_of(name), LAYERS, name=name, sizes=SIZES[name])
    expect_layers(layers, name, INPUT, call_of(name))
    for lengths, width in cases:
        words = student.rng.normal(size=(len(lengths), width, INPUT)).astype(np.float32)
        if width > 4:
            words[-1, 0] = 0  # a real word's vector may be zeros
        what = f"{call_of(name)}(words, lengths), for words of shape {words.shape} and lengths {lengths},"
        with hinting(hint):
            arguments = {"name": name, "sizes": SIZES[name], "words": words, "lengths": np.array(lengths)}
            output = student.call("encoder_output", what, Array(len(lengths), WIDTH), **arguments)
        expected, mistakes = answers(layers, words, lengths)
        if len(lengths) > 1 and name == RECURRENT:
            order = np.argsort(-np.array(lengths), kind="stable")
            mistakes["The rows come back sorted by length. Restore their order."] = expected[order]
        expect_close(output, expected, what, hint=hint, mistakes=mistakes)


@encoders.check(points=4)
def bow_mean(student: Student) -> None:
    """BagOfWords maps the mean of the word vectors"""
    hint = "Average over the words of each row, then apply the linear map and nothing else. Keep the batch dimension."
    compare(student, BOW, [(lengths, lengths[0]) for lengths in UNPADDED], hint)


@encoders.check(points=4, needs=[bow_mean])
def bow_padding(student: Student) -> None:
    """BagOfWords ignores padding"""
    compare(student, BOW, PADDED, "Only the first lengths[b] words of row b count, whatever the padding holds.")


@encoders.check(points=5)
def recurrent_state(student: Student) -> None:
    """RecurrentEncoder maps the LSTM's final hidden state"""
    hint = (
        "Run the LSTM along the words (see batch_first), from zeros at each call, then apply the linear map and"
        " nothing else. Keep the batch dimension."
    )
    compare(student, RECURRENT, [(lengths, lengths[0]) for lengths in UNPADDED], hint)


@encoders.check(points=5, needs=[recurrent_state])
def recurrent_padding(student: Student) -> None:
    """RecurrentEncoder stops at each row's last real word"""
    compare(student, RECURRENT, PADDED, "Row b ends after lengths[b] words. The lengths come in any order.")


@encoders.check(points=2, needs=[bow_mean, recurrent_state])
def gradients_flow(student: Student) -> None:
    """Gradients reach each encoder's parameters and its words"""
    hint = "The graph is cut, or a layer is frozen or unused. Look for detach, no_grad, .data, and torch.tensor(...)."
    for name in SIZES:
        words = student.rng.normal(size=(2, 3, INPUT)).astype(np.float32)
        arguments = {"name": name, "sizes": SIZES[name], "words": words, "lengths": np.array([3, 3])}
        reached, idle = student.call(
            "encoder_gradients", f"backward through {call_of(name)}", (Array(2, 3), [str]), **arguments
        )
        expect(not idle, f"the parameter {''.join(idle[:1])} of {call_of(name)} gets no gradient", hint)
        expect(reached.all(), f"some of the words given to {call_of(name)} get no gradient", hint)


def model_case(student: Student, encoder_type: str, pretrained: bool) -> tuple[str, dict[str, Any]]:
    """A call of DefinitionModel, and the probe's arguments for it. Token 0 and the last token are both real words."""
    input_words = None if pretrained else [f"input{i}" for i in range(INPUT_WORDS)]
    options = {"encoder_type": encoder_type, "input_words": input_words, "embedding_size": INPUT, "hidden_size": HIDDEN}
    tokens = np.array([[0, 3, 1], [2, (WORDS if pretrained else INPUT_WORDS) - 1, 0], [5, 0, 0]])
    vectors = student.rng.normal(size=(WORDS, WIDTH)).astype(np.float32)
    inputs = "None" if pretrained else f"<{INPUT_WORDS} words>"
    what = f"DefinitionModel(<{WORDS} vectors, {HEADS} heads>, {encoder_type!r}, {inputs}, {INPUT}, {HIDDEN})"
    return what, {
        "vectors": vectors,
        "heads": HEADS,
        "options": options,
        "tokens": tokens,
        "lengths": np.array([3, 2, 1]),
    }


@encoders.check(points=4, needs=[bow_padding, recurrent_padding])
def model_forward(student: Student) -> None:
    """DefinitionModel looks up each token, and gives the vectors to its encoder"""
    returns = {"output": Array(3, WIDTH), "layers": LAYERS, "learned": [MATRIX], "head_vectors": MATRIX}
    for pretrained in (True, False):
        for encoder_type, name in (("bow", BOW), ("recurrent", RECURRENT)):
            what, case = model_case(student, encoder_type, pretrained)
            model = student.call("model_output", what, returns, **case)
            hint = "head_vectors is the table's first `heads` rows, as they are."
            expect_close(model["head_vectors"], case["vectors"][:HEADS], f"{what}.head_vectors", hint=hint)
            tables = [case["vectors"]] if pretrained else [each for each in model["learned"] if each.shape[1] == INPUT]
            hint = "Learn one vector of embedding_size for each of input_words, and no more."
            expect(
                len(tables) == 1,
                f"{what} has {len(tables)} parameters of shape {(INPUT_WORDS, INPUT)}, expected 1",
                hint,
            )
            expect_layers(model["layers"], name, tables[0].shape[1], what)
            expected, mistakes = answers(model["layers"], tables[0][case["tokens"]], case["lengths"])
            hint = "Look up token i in row i of the input vectors, 0 included, and pass on the lengths that were given."
            expect_close(model["output"], expected, f"{what}(tokens, lengths)", hint=hint, mistakes=mistakes)


@encoders.check(points=4, needs=[model_forward])
def pretrained_vectors_are_fixed(student: Student) -> None:
    """Training changes the learned input vectors, and never the pretrained ones"""
    returns = {"head_vectors": MATRIX, "table": MATRIX, "rows_moved": [VECTOR]}
    for pretrained in (False, True):
        what, case = model_case(student, "bow", pretrained)
        after = student.call("model_after_training", f"training {what}", returns, **case)
        hint = "The head vectors are being trained, so the loss can fall by moving the targets. They are no parameter."
        expect(
            close(after["head_vectors"], case["vectors"][:HEADS], 0), f"training {what} changed its head_vectors", hint
        )
        moved = {len(rows): rows for rows in after["rows_moved"] if rows.any()}
        hint = "The pretrained input vectors are being trained. Keep them fixed."
        expect(
            close(after["table"], case["vectors"], 0) and WORDS not in moved, f"training {what} changed the table", hint
        )
        if not pretrained:
            still = [
                token for token in (0, 3, INPUT_WORDS - 1) if INPUT_WORDS not in moved or not moved[INPUT_WORDS][token]
            ]
            hint = "The input vectors must be learned, and token 0 is a word like any other: give no padding_idx."
            expect(not still, f"training {what} left the vectors of tokens {still} as they were", hint)


@encoders.check(points=2, needs=[model_forward])
def table_is_not_saved(student: Student) -> None:
    """state_dict() holds all that is learned and no pretrained vector, and all vectors follow the model's device"""
    for pretrained in (False, True):
        what, case = model_case(student, "bow", pretrained)
        returns = {"saved": {str: [int]}, "outputs": (MATRIX, MATRIX), "stay": [str]}
        stored = student.call("model_storage", f"saving and loading {what}", returns, **case)
        for name, shape in stored["saved"].items():
            hint = "The real table is too large for a bundle. Register it as a buffer that is not persistent."
            expect(
                shape not in ([WORDS, WIDTH], [HEADS, WIDTH]),
                f"{what}.state_dict() holds {name}, of shape {shape}",
                hint,
            )
        first, second = stored["outputs"]
        expect_close(second, first, f"a second {what} that loaded the first one's state_dict()")
        hint = "A plain attribute stays on the CPU when the model moves to a GPU. Register it as a buffer."
        expect(not stored["stay"], f"{what}.to(device) leaves {', '.join(stored['stay'][:3])} behind", hint)
