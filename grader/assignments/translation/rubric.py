"""The translation assignment's parts, points and targets."""

from seqlab.data.translation import is_corpus

from ...checking import Assignment, Ramp
from ...datasets import renewing
from .builtin import build
from .targets import RELEASED, TARGETS

assignment = Assignment(
    name="translation",
    title="Spanish to English with a Transformer",
    order=5,
    files=("translation",),
    build=build,
    recognises=is_corpus,
    choose_targets=renewing(RELEASED, TARGETS),
)

attention = assignment.part("attention", 25, cpu_seconds=20, code=("attention.py:*",), strictness=2.2)
model = assignment.part("model", 25, cpu_seconds=30, code=("transformer.py:*", "training.py:*"), strictness=2.1)
data = assignment.part("data", 10, cpu_seconds=30, code=("data.py:*",), strictness=2.3)
decoding = assignment.part("decoding", 10, cpu_seconds=40, code=("decoding.py:*",), strictness=2.5)
training = assignment.part("training", 30, targets={"bleu": Ramp(zero=20, full=28)}, cpu_seconds=300)
