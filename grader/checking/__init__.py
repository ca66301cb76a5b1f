"""What an assignment's checks are written with."""

from ..sandbox.protocol import Fault
from .failures import (
    Failure,
    Slip,
    close,
    expect,
    expect_close,
    expect_each,
    expect_shape,
    explaining,
    keywords,
    likely,
)
from .ramp import Ramp
from .rubric import Assignment, Check, Part
from .statistics import implausible, log_softmax
from .student import Student, once

__all__ = [
    "Assignment",
    "Check",
    "Failure",
    "Fault",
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
    "implausible",
    "keywords",
    "likely",
    "log_softmax",
    "once",
]
