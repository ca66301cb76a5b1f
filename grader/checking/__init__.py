"""What an assignment's checks are written with."""

from .failures import Failure, Fault, close, expect, expect_close, hinting, keywords, likely
from .rubric import Assignment, Check, Part, Ramp
from .shapes import Array, Maybe
from .statistics import implausible, log_softmax
from .student import Student

__all__ = [
    "Array",
    "Assignment",
    "Check",
    "Failure",
    "Fault",
    "Maybe",
    "Part",
    "Ramp",
    "Student",
    "close",
    "expect",
    "expect_close",
    "hinting",
    "implausible",
    "keywords",
    "likely",
    "log_softmax",
]
