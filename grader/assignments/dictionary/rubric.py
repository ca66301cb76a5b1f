"""The dictionary assignment's parts, points and targets."""

from seqlab.data.dictionary import TABLE

from ...checking import Assignment, Ramp
from ...datasets import renewing
from .builtin import build
from .data import evaluation_file, table_file
from .targets import RELEASED, TARGETS

assignment = Assignment(
    name="dictionary",
    title="A reverse dictionary",
    order=6,
    files=("dictionary",),
    build=build,
    recognises=lambda folder: evaluation_file(folder) is not None,
    public_files=lambda folder: {TABLE: table_file(folder)},
    choose_targets=renewing(RELEASED, TARGETS),
    data_packages=("wn",),
)

encoders = assignment.part("encoders", 30, cpu_seconds=20, code=("encoders.py:*", "model.py:*"), strictness=1.7)
loss = assignment.part("loss", 10, cpu_seconds=20, code=("training.py:*",), strictness=1.7)
evaluation = assignment.part("evaluate_model", 30, cpu_seconds=40, code=("evaluation.py:*",), strictness=2.2)
# For descriptions that people wrote, which are of commoner words than a dictionary's (benchmarks/targets.md).
training = assignment.part("training", 30, targets={"median_rank": Ramp(25, 15, log=True)}, cpu_seconds=120)
