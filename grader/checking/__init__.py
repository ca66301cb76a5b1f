"""What an assignment's checks are written with."""

from .failures import (
    Failure,
    Fault,
    Slip,
    close,
    expect,
    expect_close,
    expect_each,
    expect_shape,
    explaining,
    hinting,
    keywords,
    likely,
)
from .ramp import Ramp
from .rubric import Assignment, Check, Part
from .shapes import Array, Maybe
from .statistics import implausible, log_softmax
from .student import Student, once

__all__ = [
    "Array",
    "Assignment",
    "Check",
    "Failure",
    "Fault",
    "Maybe",
    "Part",
    "Ramp",
    "Slip",
    "Student",
    "close",
    "expect",
    "expect_close",
    "expect_each",
    "expect_shape",
    "explaining",
    "hinting",
    "implausible",
    "keywords",
    "likely",
    "log_softmax",
    "once",
]
