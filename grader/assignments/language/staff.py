"""What only staff need of the language assignment. The handout leaves it out."""

from pathlib import Path

from ...datasets import read_text
from ...staff.calibrate.baselines import bigram_nll
from ...staff.data.splitting import deal_text, joined_text
from ...staff.kit import Kit, Split, named
from .data import clean, read_windows


def split(folder: Path, secret: bytes) -> Split:
    sides = deal_text(joined_text(folder), secret)
    public = {"train.txt": "".join(sides.training), "valid.txt": "".join(sides.validation)}
    return Split(public, {"valid.txt": "".join(sides.test)}, sides.summary("passages"))


def baseline(folder: Path) -> dict[str, float]:
    windows = read_windows(folder / "valid.txt")
    return {"nll": bigram_nll(clean(read_text(folder / "train.txt")), map(windows.piece, range(len(windows.starts))))}


kit = Kit(
    files=named("train.txt", "valid.txt"),
    split=split,
    baseline=baseline,
    code={
        "log_likelihood": ("language.py:log_likelihood",),
        "sample_random": ("language.py:sample_random",),
        "beam_search": ("language.py:beam_search",),
        "tcn": ("models.py:*",),
        "training": ("train.py:*",),
    },
    homework=("language.py", "models.py", "utils.py", "train.py", "bigram.th"),
    weights="tcn.th",
    command="homework.train",
)
