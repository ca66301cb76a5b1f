"""What only staff need of the language assignment. The handout leaves it out."""

from pathlib import Path

from seqlab.data import read_text

from ...staff.assignment_setup import AssignmentSetup, addresses_credit, named
from ...staff.calibrate.baselines import bigram_nll
from ...staff.data.splitting import split_text
from .data import clean, read_windows


def baseline(folder: Path) -> dict[str, float]:
    windows = read_windows(folder / "valid.txt")
    return {"nll": bigram_nll(clean(read_text(folder / "train.txt")), map(windows.piece, range(len(windows.starts))))}


setup = AssignmentSetup(
    files=named("train.txt", "valid.txt"),
    split=split_text,
    baseline=baseline,
    code={
        "log_likelihood": ("language.py:log_likelihood",),
        "sample_random": ("language.py:sample_random",),
        "beam_search": ("language.py:beam_search",),
        "tcn": ("models.py:*",),
        "training": ("train.py:*",),
    },
    credits=addresses_credit,
    homework=("language.py", "models.py", "utils.py", "train.py", "bigram.th"),
    weights="tcn.th",
    command="homework.train",
)
