"""The trained TCN, and advice on train_step."""

import numpy as np

from ...checking import Failure, Student, expect_close, log_softmax
from ...checking.next_character import earned_nll
from ...checking.properties import expect_optimizer_steps, expect_own_gradients
from .data import read_windows
from .probes import shares_overlaps, train_steps, trained_predict_all, trained_predict_windows
from .rubric import training
from .tcn_outputs import SIZE, one_hot
from .toys import VOCAB


@training.check(points=0)
def train_step(student: Student) -> None:
    """train_step takes one optimizer step on the mean loss (advice only)"""
    script = student.package / "train.py"
    if not (script.is_file() and b"def train_step(" in script.read_bytes()):
        return  # the source course's starter has none
    logits = student.rng.normal(size=(SIZE, SIZE + 1)).astype(np.float32)
    batches = [one_hot(student, 3, 6) for _ in range(2)]
    with student.fresh() as trainer:
        try:
            steps = train_steps(trainer, logits, batches)
        except Failure as failure:
            if failure.fault and failure.fault.kind == "import":  # nothing that is graded needs this file
                failure.fault = failure.fault._replace(kind="exception")
            raise
        expect_optimizer_steps(trainer, steps)
        expect_own_gradients(trainer, steps)
    x = batches[0]
    scores = np.concatenate([np.tile(logits[:, -1:], (3, 1, 1)), logits[:, :-1] @ x], 2)

    def loss(scores: np.ndarray, axis: int = 1) -> float:
        return -(log_softmax(scores, axis) * x).sum(1).mean()

    mistakes = {
        "The targets are shifted by one: column i predicts character i, so drop the last column.": loss(
            scores[..., 1:]
        ),
        "The loss is summed. Take the mean over all characters.": 18 * loss(scores[..., :-1]),
        "A softmax comes before the cross-entropy, which takes logits.": loss(np.exp(log_softmax(scores[..., :-1], 1))),
    }
    if steps and isinstance(steps[0].returned, float | np.ndarray):
        expect_close(steps[0].returned, loss(scores[..., :-1]), trainer.asked, mistakes=mistakes)


@training.check(points=40)
def validation_nll(student: Student) -> float:
    """The trained model predicts the validation text"""
    corpus = read_windows(student.data / "valid.txt")
    shortcut = trained_predict_windows if shares_overlaps(student) else None
    return earned_nll(student, trained_predict_all, "models.load_model", corpus, VOCAB, shortcut=shortcut)
