"""The names assignment's parts, points and targets."""

from ...checking import Assignment, Ramp
from .builtin import build
from .data import looks_like_names

assignment = Assignment(
    name="names",
    title="A classifier of surnames",
    order=2,
    files=("names",),
    build=build,
    recognises=looks_like_names,
    data_packages=("faker",),
)

encoding = assignment.part("encoding", 15, cpu_seconds=15, code=("encoding.py:*",))
models = assignment.part("models", 30, cpu_seconds=30, code=("model.py:*.__init__", "model.py:*.forward"))
optimization = assignment.part("optimization", 15, cpu_seconds=20, code=("training.py:*",))
inference = assignment.part("inference", 10, cpu_seconds=20, code=("inference.py:*", "model.py:*.predict"))
# From a guess by one letter, on the course's 18 classes, to the handout's recipe (benchmarks/targets.md).
training = assignment.part("training", 30, targets={"accuracy": Ramp(zero=0.29, full=0.93)}, cpu_seconds=240)
