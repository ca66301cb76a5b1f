"""Checks of NameClassifier: untrained, with random parameters, in eval mode.

The inputs are the grader's own, so that a fault in str_to_tensor costs nothing here.
"""

from typing import Any

import numpy as np

from ...checking import Array, Maybe, Student, close, expect, expect_close, hinting, keywords
from .grids import Floats, as_array
from .rubric import models

Options = dict[str, Any]
CLASSES = ["Czech", "Dutch", "Greek", "Irish", "Korean"]
RECURRENT = ("rnn", "gru", "lstm")
LAYER = {"rnn": "nn.RNN", "gru": "nn.GRU", "lstm": "nn.LSTM", "cnn": "nn.Conv1d"}
BATCH = ["Novak$_", "Li$____", "Murphy$"]


def small(model: str, **changes: Any) -> Options:
    length = {"input_length": 7} if model == "cnn" else {}
    return {"classes": CLASSES, "model": model, "hidden_layer_size": 24} | length | changes


def constructor(options: Options) -> str:
    others = {name: value for name, value in options.items() if name != "classes"}
    return f"NameClassifier({len(options['classes'])} classes{keywords(others)})"


def scores(student: Student, options: Options, x: list[str] | Floats, spread: float = 0.5) -> Floats:
    x = as_array(x) if isinstance(x, list) else x
    what, shape = f"{constructor(options)}(x), for x of shape {x.shape},", Array(x.shape[1], len(options["classes"]))
    if options.get("model") == "cnn":
        hint = "x is (length, batch, vocabulary), and nn.Conv1d takes (batch, channels, length). Pad each convolution."
    else:
        hint = "x is (length, batch, vocabulary). Give a row for each name: no squeeze(). nn.LSTM's state is a pair."
    with hinting(hint):
        return student.call("forward", what, shape, options=options, x=x, spread=spread)


def layers(student: Student, options: Options) -> list[tuple[str, int, int]]:
    what = f"the gradient of {constructor(options)}(x)"
    found = student.call("layers", what, [(str, int, int)], options=options, x=as_array(BATCH))
    return [layer for layer in found if layer[2] != 1] or found  # a convolution of width 1 is a linear layer


def expect_kind(student: Student, options: Options) -> None:
    kinds, wanted = sorted({kind for kind, _, _ in layers(student, options)}), LAYER[options.get("model", "rnn")]
    message = f"{constructor(options)} trains {' and '.join(kinds) or 'no such layer'}, expected {wanted}"
    hint = "`model` is ignored or mixed up." if kinds else "The layers must be attributes, and reach the output."
    expect(kinds == [wanted], message, hint)


def expect_size(student: Student, options: Options) -> None:
    sizes, wanted = sorted({size for _, size, _ in layers(student, options)}), options.get("hidden_layer_size", 128)
    message = f"{constructor(options)} has layers of size {sizes}, expected {wanted}"
    expect(sizes == [wanted], message, "`hidden_layer_size` is ignored. Every layer has that size.")


def expect_depth(student: Student, options: Options) -> None:
    depth, wanted = len(layers(student, options)), options.get("num_layers", 1)
    hint = (
        "`num_layers` is ignored, or a layer doesn't reach the output. Read the last layer's state, not the first's. "
        "A plain list hides layers from the optimizer: use nn.ModuleList or nn.Sequential."
    )
    expect(depth == wanted, f"in {constructor(options)}, {depth} layers get a gradient, expected {wanted}", hint)


def expect_own_scores(student: Student, options: Options) -> None:
    together = scores(student, options, BATCH)
    hint = "Something is random or remembered in eval mode. Start each name from a state of zeros."
    expect_close(scores(student, options, BATCH), together, f"a second call of {constructor(options)}(x)", 1e-5, hint)
    hint = "One name leaks into another. Are batch and length swapped, by batch_first or by a view for a permute?"
    for row, name in enumerate(BATCH):
        what = f"{constructor(options)}, for {name!r} in the batch {BATCH} against that name alone,"
        expect_close(together[row], scores(student, options, [name])[0], what, hint=hint)


def expect_whole_name(student: Student, options: Options) -> None:
    before = scores(student, options, ["Li$___", "Novak$"])
    for row, other in [(1, "Xovak$"), (1, "Noxak$"), (1, "Novax$"), (0, "Xi$___"), (0, "Lx$___")]:
        grid = ["Li$___", "Novak$"]
        name, grid[row] = grid[row], other
        expect(
            not close(scores(student, options, grid)[row], before[row], 1e-6),
            f"{constructor(options)} gives {name!r} and {other!r} the same scores",
            "Part of the name is not read. Take a recurrent state at the name's end, and all of a CNN's positions.",
        )


def expect_logits(student: Student, options: Options) -> None:
    result = scores(student, options, BATCH, spread=30)  # weights this large set true logits far apart
    expect(
        np.ptp(result, axis=1).max() > 2.01,
        f"however large its weights, {constructor(options)}(x) stays between {result.min():.3g} and {result.max():.3g}",
        "Return the linear layer's logits. The loss applies softmax, so with one here it is softmax twice.",
    )
    result = scores(student, options, BATCH)
    message = f"{constructor(options)}(x) gives several classes a score of exactly 0"
    expect((result == 0).sum() < 3, message, "Return the linear layer's logits, with no ReLU after it.")


@models.check(points=3)
def recurrent_shape(student: Student) -> None:
    """rnn, gru and lstm take (length, batch, vocabulary) to (batch, classes)"""
    for model in RECURRENT:
        for grid in (BATCH, ["Li$"], ["$"], ["$", "$"], ["Li$", "O$_", "Wu$"], ["a" * 60 + "$"]):
            scores(student, small(model), grid)
        scores(student, small(model, classes=CLASSES[:2], num_layers=2, input_length=9), BATCH)


@models.check(points=3, needs=[recurrent_shape])
def recurrent_kind(student: Student) -> None:
    """model chooses between nn.RNN, nn.GRU and nn.LSTM"""
    for options in [*map(small, RECURRENT), {"classes": CLASSES}]:
        expect_kind(student, options)


@models.check(points=2, needs=[recurrent_shape])
def recurrent_size(student: Student) -> None:
    """hidden_layer_size is the number of units in each recurrent layer"""
    for model in RECURRENT:
        for size in (1, 7, 200):
            expect_size(student, small(model, hidden_layer_size=size, num_layers=1 if size == 1 else 2))
    expect_size(student, {"classes": CLASSES})


@models.check(points=3, needs=[recurrent_shape])
def recurrent_depth(student: Student) -> None:
    """num_layers recurrent layers lie between the input and the output"""
    for model in RECURRENT:
        for depth in (1, 2, 5):
            expect_depth(student, small(model, num_layers=depth))
    expect_depth(student, {"classes": CLASSES})


@models.check(points=3, needs=[recurrent_shape])
def recurrent_reads_its_own_name(student: Student) -> None:
    """A recurrent model's scores depend on all of a name, and on no other name"""
    for model in RECURRENT:
        for depth in (1, 2):
            expect_own_scores(student, small(model, num_layers=depth))
            expect_whole_name(student, small(model, num_layers=depth))


@models.check(points=3, needs=[recurrent_shape])
def padding_changes_nothing(student: Student) -> None:
    """A longer name in the batch doesn't change a name's scores"""
    hint = "The state is read after it has run over the padding. Take each name's state at its own end, the $."
    for options in (small(model, num_layers=depth) for model in RECURRENT for depth in (1, 2)):
        for grid in (["Li$_", "Abe$"], ["Li$______", "Kowalski$"], ["$__", "Li$"]):
            alone = grid[0].rstrip("_")
            what = f"{constructor(options)}, for {grid[0]!r} against {alone!r},"
            expect_close(scores(student, options, grid)[0], scores(student, options, [alone])[0], what, hint=hint)


@models.check(points=2, needs=[recurrent_shape])
def recurrent_logits(student: Student) -> None:
    """A recurrent model returns logits"""
    for model in RECURRENT:
        expect_logits(student, small(model))


@models.check(points=3)
def cnn_shape(student: Student) -> None:
    """cnn takes (input_length, batch, vocabulary) to (batch, classes), for any input_length"""
    scores(student, small("cnn"), BATCH)
    scores(student, {"classes": CLASSES[:2], "model": "cnn"}, BATCH)
    for length, depth in ((3, 1), (1, 1), (2, 3), (58, 2)):
        options = small("cnn", input_length=length, num_layers=depth)
        kept = student.call("input_length", f"{constructor(options)}.input_length", Maybe(int), options=options)
        expect(kept == length, f"{constructor(options)}.input_length is {kept}", "`input_length` is ignored.")
        scores(student, options, ["$".ljust(length, "_")])


@models.check(points=2, needs=[cnn_shape])
def cnn_filters(student: Student) -> None:
    """cnn has nn.Conv1d layers of width 3, with hidden_layer_size channels"""
    for size, depth in ((24, 1), (17, 3), (200, 2)):
        options = small("cnn", hidden_layer_size=size, num_layers=depth)
        expect_kind(student, options)
        expect_size(student, options)
        widths = sorted({width for _, _, width in layers(student, options)})
        expect(widths == [3], f"{constructor(options)} has filters of width {widths}, expected 3", "See kernel_size.")


@models.check(points=2, needs=[cnn_shape])
def cnn_depth(student: Student) -> None:
    """num_layers convolutions lie between the input and the output"""
    for depth in (1, 2, 5):
        expect_depth(student, small("cnn", num_layers=depth))


@models.check(points=2, needs=[cnn_shape])
def cnn_reads_its_own_name(student: Student) -> None:
    """The CNN's scores depend on all of a name, and on no other name"""
    for depth in (1, 2):
        expect_own_scores(student, small("cnn", num_layers=depth))
        expect_whole_name(student, small("cnn", num_layers=depth))


@models.check(points=2, needs=[cnn_shape])
def cnn_is_nonlinear(student: Student) -> None:
    """The CNN has nonlinearities, and returns logits"""
    expect_logits(student, small("cnn"))
    x = as_array(["Novak$_", "Murphy$"])
    for options in (small("cnn", num_layers=depth) for depth in (1, 2)):
        result = scores(student, options, np.concatenate([x, x.mean(1, keepdims=True)], 1), spread=2)
        first, second, between = result - result.mean(1, keepdims=True)  # takes away what a log_softmax added
        expect(
            np.abs(first + second - 2 * between).max() > 1e-4 * np.abs(result).max(),
            f"{constructor(options)} is linear: its output for the mean of two inputs is the mean of their outputs",
            "Put a nonlinearity, such as ReLU, after each convolution.",
        )
