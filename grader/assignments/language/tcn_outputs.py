"""A TCN's output, lined up with its input however the student laid it out."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...checking import (
    Failure,
    Student,
    close,
    expect,
    expect_shape,
    once,
)
from ...probing import Floats
from . import probes
from .toys import VOCAB

SIZE = len(VOCAB)
FIXED_LENGTH = "Every input is padded or cut to one length. The network must take any L, and give L + 1 columns."


class Layout(NamedTuple):
    """How forward takes and gives its text, if not as the sheet says."""

    length: int = 40  # one that works
    transposed: bool = False
    first: int = 1  # the column that follows input 0
    cause: str = ""


def one_hot(student: Student, batch: int, length: int) -> Floats:
    """Random text, (B, 28, L)"""
    rows = student.rng.integers(SIZE, size=(batch, length))
    return np.ascontiguousarray(np.eye(SIZE, dtype=np.float32)[rows].swapaxes(1, 2))


def text_of(x: Floats) -> str:
    return "".join(VOCAB[row] for row in x[0].argmax(0))


@once
def layout(student: Student) -> Layout:
    x = one_hot(student, 2, 40)
    try:
        output = probes.forward(student, x)
    except Failure:
        with suppress(Failure):
            if probes.forward(student, one_hot(student, 2, 250)).shape == (2, SIZE, 251):
                return Layout(250)
        raise
    if output.shape == (2, 41, SIZE):
        return Layout(transposed=True, cause="The axes are in the wrong order: the characters are on axis 1.")
    if output.shape == (2, SIZE, 40):
        if close(output[0, :, 0], output[1, :, 0]):
            return Layout(cause="The column after the last character is missing. There are L + 1 in all.")
        return Layout(first=0, cause="The column for the first character is missing. There are L + 1 in all.")
    if output.ndim == 3 and output.shape[2] > 41 and probes.forward(student, x[..., :9]).shape == output.shape:
        return Layout(output.shape[2] - 1, cause=FIXED_LENGTH)
    if output.ndim != 3 or output.shape[:2] != (2, SIZE) or output.shape[2] < 8:
        expect_shape(output, (2, SIZE, 41), student.asked)
    return Layout(
        cause="The convolutions change the length: the padding is not (kernel_size - 1) * dilation."
        * (abs(output.shape[2] - 41) > 1)
    )


def usual(student: Student, batch: int = 2) -> Floats:
    return one_hot(student, batch, layout(student).length)


def following(student: Student, x: Floats, finite: bool = True) -> Floats:
    """The output without column 0, so that column t follows input t, whatever the layout."""
    known, output = layout(student), probes.forward(student, x)
    expect(output.ndim == 3 and output.size, f"{student.asked} gave shape {output.shape}")
    expect(not finite or np.isfinite(output).all(), f"{student.asked} gave NaN or infinity")
    output = (output.swapaxes(1, 2) if known.transposed else output)[..., known.first :][..., : x.shape[2]]
    expect(output.shape[:2] == x.shape[:2] and output.size, f"{student.asked} gave shape {output.shape}")
    return output


def poisoned(student: Student, x: Floats, place: int) -> list[int]:
    """The columns, counted as by `following`, that a NaN at this input reaches."""
    x = x.copy()
    x[:, :, place] = np.nan
    return np.flatnonzero(np.isnan(following(student, x, finite=False)[0]).any(0)).tolist()
