"""The dictionary assignment's parts, points and targets."""

from ...checking import Assignment, Ramp
from .builtin import build
from .data import evaluation_file, table_file
from .table import TABLE

assignment = Assignment(
    name="dictionary",
    title="A reverse dictionary",
    order=6,
    files=("dictionary",),
    build=build,
    recognises=lambda folder: evaluation_file(folder) is not None,
    public_files=lambda folder: {TABLE: table_file(folder)},
    data_packages=("wn",),
)

encoders = assignment.part("encoders", 30, cpu_seconds=20)
loss = assignment.part("loss", 10, cpu_seconds=20, preload=("torch._dynamo",))
evaluation = assignment.part("evaluate_model", 30, cpu_seconds=40)
# For descriptions that people wrote, which are of commoner words than a dictionary's (benchmarks/targets.md).
training = assignment.part("training", 30, targets={"median_rank": Ramp(zero=1400, full=30)}, cpu_seconds=120)
