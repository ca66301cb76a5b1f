"""The names assignment's parts, points and targets."""

from ...checking import Assignment, Ramp
from ...datasets import renewing
from .builtin import build
from .data import looks_like_names
from .targets import COURSE_FULL, RELEASED, TARGETS, ZERO

assignment = Assignment(
    name="names",
    title="A classifier of surnames",
    order=2,
    files=("names",),
    build=build,
    recognises=looks_like_names,
    choose_targets=renewing(RELEASED, TARGETS),
    data_packages=("faker",),
)

METHODS = ("model.py:*.__init__", "model.py:*.forward", "model.py:*.predict")

encoding = assignment.part("encoding", 15, cpu_seconds=15, code=("encoding.py:*",), strictness=2)
models = assignment.part("models", 30, cpu_seconds=30, code=METHODS, strictness=2.4)
optimization = assignment.part("optimization", 15, cpu_seconds=20, code=("training.py:*",), strictness=2.4)
inference = assignment.part("inference", 10, cpu_seconds=20, code=("inference.py:*",), strictness=1.7)
training = assignment.part("training", 30, targets={"accuracy": Ramp(ZERO, COURSE_FULL)}, cpu_seconds=240)
