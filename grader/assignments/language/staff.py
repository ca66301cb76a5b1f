"""What only staff need of the language assignment. The handout leaves it out."""

from pathlib import Path

from seqlab.data.language import read_speech

from ...staff.assignment_setup import AssignmentSetup, addresses_credit, named
from ...staff.calibrate.baselines import bigram_nll
from ...staff.data.splitting import split_text


def baseline(folder: Path) -> dict[str, float]:
    train, valid = read_speech(folder / "train.txt"), read_speech(folder / "valid.txt")
    return {"nll": bigram_nll(train.text, valid)}


setup = AssignmentSetup(
    files=named("train.txt", "valid.txt"),
    split=split_text,
    baseline=baseline,
    credits=addresses_credit,
    homework=("language.py", "models.py", "utils.py", "train.py", "bigram.th"),
    weights="tcn.th",
    command="homework.train",
    recipe=("--optimizer", "adam", "--learning_rate", "0.003", "--schedule", "decay"),
    fills_the_time=False,
)
