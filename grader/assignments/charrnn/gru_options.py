"""What each of the GRU's options must do, judged against the student's own GRU without it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...checking import Failure, Student, close, expect, expect_close, explaining, once
from ...checking.allowances import keeping, passes
from ...checking.failures import keywords
from ...probing import Floats
from .checks_gru import OPTIONS
from .nets import Net
from .probes import Options

NO_DROPOUT = "Dropout between the layers has no effect in training mode."


@once
def takes_long_inputs(student: Student) -> bool:
    net = Net.new(student)
    return passes(net, *net.inputs(260, 33))


def expect_results(
    net: Net, x: Floats, hx: Floats, wanted: tuple[Floats, Floats], mistakes: Callable[[], Mapping[str, Floats]] = dict,
    h_n_mistakes: Mapping[str, Floats] | None = None,
) -> None:  # fmt: skip
    output, h_n = net(x, hx)
    if not close(output, wanted[0]):
        expect_close(output, wanted[0], f"the output of {net.student.asked}", mistakes=mistakes())
    cause = "The output is right and h_n is not. It holds the state that each layer and direction ended in, in order."
    with keeping(0.2):
        expect_close(h_n, wanted[1], f"h_n of {net.student.asked}", mistakes=h_n_mistakes, cause=cause)


def expect_stacked(student: Student, length: int = 3, batch: int = 2, **options: Any) -> None:
    """The top layer is a GRU of its own, which reads the output of the GRU below."""
    net = Net.new(student, **options)
    (x, hx), ways = net.inputs(length, batch), 1 + options.get("bidirectional", False)
    if ways == 2 and np.shape(net.weights.get("weight_ih_l1", ())) == (12, 4):
        cause = "A later layer is made for the width of one direction. It reads both, so its input is 2 H wide."
        raise Failure(f"weight_ih_l1 of GRU(3, 4{keywords(options)}) has shape (12, 4), expected (12, 8)", cause=cause)
    net(x, hx)
    top = {"num_layers": 1, "input_size": ways * 4}
    lower, upper = net.split({"num_layers": options["num_layers"] - 1}, top, r"_l\d+", "_l0")
    (below, ends), start = lower(x, hx[:-ways]), hx[-ways:]
    output, end = upper(below * (options.get("dropout") != 1), start)

    h_n_mistakes = {"h_n holds the last layer alone. It needs a row for each layer.": end}

    def mistakes() -> dict[str, Floats]:
        by_direction = hx.reshape(ways, -1, batch, 4).swapaxes(0, 1).reshape(hx.shape)
        square = {} if x.shape != below.shape else {
            "Every layer reads the GRU's input. A layer reads the output of the one below.": upper(x, start)[0],
            "Every layer uses the weights of layer 0.": lower.but(num_layers=1)(below, start)[0],
        }  # fmt: skip
        return square | {
            "Every layer starts from the first row of hx. Each has its own row of hx.": upper(below, hx[:ways])[0],
            "A layer starts from the state that the one below ended in, not from hx.": upper(below, ends[-ways:])[0],
            "The upper layers start from zeros, not from their rows of hx.": upper(below, 0 * start)[0],
            "hx is indexed by layer + direction. Each layer has two rows.": upper(below, hx[1 : 1 + ways])[0],
            "hx is read direction by direction. Its rows go layer by layer.": upper(
                lower(x, by_direction[:-ways])[0], by_direction[-ways:]
            )[0],
            "The output is that of a lower layer, not of the last.": below,
            "Each layer's input is added to its output.": output + below,
            "Dropout is applied to the last layer's output too.": 0 * output,
            "The upper layers read zeros.": upper(0 * below, start)[0],
            NO_DROPOUT: upper(below, start)[0],
        }

    expect_results(net, x, hx, (output, np.concatenate([ends, end])), mistakes, h_n_mistakes)


@once
def stacks(student: Student) -> None:
    with explaining("Each layer has its own weights and its own row of hx, and reads the output of the layer below."):
        expect_stacked(student, num_layers=2, input_size=4)
        for layers in (2, 3, 11):
            expect_stacked(student, num_layers=layers)
        if takes_long_inputs(student):
            expect_stacked(student, 260, 33, num_layers=2)


def expect_unbiased(student: Student, **options: Any) -> None:
    net = Net.new(student, **options)
    x, hx = net.inputs(3, 3)
    net(x, hx)
    biases = [name for name, weight in net.weights.items() if weight.ndim == 1]
    cause = "With bias=False it still makes biases, which nn.GRU would refuse to load."
    expect(not biases, f"with bias=False, the GRU has {', '.join(biases[:4])}", cause=cause)
    zeros = {name: np.zeros(shape, np.float32) for name, shape in net.shapes(bias=True)}
    expect_results(net, x, hx, replace(net.but(bias=True), weights=zeros | net.weights)(x, hx))


def expect_transposed(student: Student, **options: Any) -> None:
    net = Net.new(student, **options)
    plain, cause = net.but(batch_first=False), "A reshape or a view is not a transpose: it mixes the sequences."
    for length, batch in [(3, 3), (5, 2)] + [(260, 33)] * takes_long_inputs(student):  # the first can't raise
        x, hx = net.inputs(length, batch)
        (output, h_n), swapped = plain(x, hx), x.swapaxes(0, 1)

        def mistakes(x: Floats = x, hx: Floats = hx, output: Floats = output) -> dict[str, Floats]:
            mixed = plain(x.swapaxes(0, 1).reshape(x.shape), hx)[0]
            return {
                "batch_first is ignored.": mixed,
                "The output is not transposed back.": output,
                f"The input is not transposed. {cause}": mixed.swapaxes(0, 1),
            }

        h_n_mistakes = {"h_n is transposed too. batch_first leaves hx and h_n as they are.": h_n.swapaxes(0, 1)}
        with explaining("Transpose the input and the output, and leave hx and h_n as they are."):
            expect_results(net, swapped, hx, (output.swapaxes(0, 1), h_n), mistakes, h_n_mistakes)
    if passes(plain, x, None):
        with keeping(0.4):
            net(swapped, None)


def expect_two_ways(student: Student, length: int = 5, **options: Any) -> None:
    """The reverse direction is a GRU of its own, which reads the input from the end."""
    net = Net.new(student, **options)
    x, hx = net.inputs(length, 3)
    with explaining(causes={r"4\), expected \(\d, 3, 8": "The two directions' outputs are not joined side by side."}):
        net(x, hx)
    ahead, back = net.split({"bidirectional": False}, {"bidirectional": False}, "_reverse$", "")
    (first, first_end), (second, second_end) = ahead(x, hx[:1]), back(x[::-1], hx[1:])

    def mistakes() -> dict[str, Floats]:
        seconds = {
            "The reverse direction's output is not put back in time order.": second,
            "The reverse direction reads from the first step, not from the last.": back(x, hx[1:])[0],
            "The reverse direction's output is flipped, but its input is not.": back(x, hx[1:])[0][::-1],
            "The reverse direction uses the forward direction's weights.": ahead(x[::-1], hx[1:])[0][::-1],
            "Both directions start from the same row of hx.": back(x[::-1], hx[:1])[0][::-1],
            "The reverse direction starts from zeros, not from its row of hx.": back(x[::-1], 0 * hx[:1])[0][::-1],
            "The reverse direction starts where the forward one ended.": back(x[::-1], first[-1:])[0][::-1],
            "The reverse direction flips the batch axis, not time.": back(x[:, ::-1], hx[1:])[0][:, ::-1],
        }
        joined = {cause: np.concatenate([first, other], 2) for cause, other in seconds.items()}
        return joined | {"The reverse direction comes first in the output.": np.concatenate([second[::-1], first], 2)}

    cause = "h_n is not where the reverse direction ends. That is at the first step, not the last."
    wanted = np.concatenate([first, second[::-1]], 2), np.concatenate([first_end, second_end])
    with explaining("The reverse direction has its own weights and row of hx. Its output is joined on, second."):
        expect_results(net, x, hx, wanted, mistakes, {cause: np.concatenate([first[-1:], second[:1]])})
    if passes(ahead, x, None):
        with keeping(0.5):
            net(x, None)


def expect_unbatched(student: Student, **options: Any) -> None:
    net = Net.new(student, **options)
    x, hx = net.inputs(5, 2)
    output, h_n = net.but(batch_first=False)(x, hx)
    cause = "A batch works, and one sequence (L, input_size) does not. Then neither hx nor a result has a B axis."
    if options.get("batch_first") and passes(expect_unbatched, student, **options | {"batch_first": False}):
        cause = "batch_first breaks an input without a batch axis. Such an input must not be transposed."
    with explaining(causes={"": cause}):
        expect_results(net, x[:, 0], hx[:, 0], (output[:, 0], h_n[:, 0]))
        if passes(net.but(batch_first=False), x[:1], None):
            net(x[:1, 0], None)


TESTS: dict[str, Callable[[Student], None]] = {
    "num_layers": stacks,
    "bias": once(lambda student: expect_unbiased(student, bias=False)),
    "batch_first": once(lambda student: expect_transposed(student, batch_first=True)),
    "bidirectional": once(lambda student: expect_two_ways(student, bidirectional=True)),
}
unbatched = once(expect_unbatched)


def working(student: Student, *but: str) -> Options:
    """The options that passed their own checks."""
    return {name: OPTIONS[name] for name, test in TESTS.items() if name not in but and passes(test, student)}
