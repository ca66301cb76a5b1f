"""What only staff need of the acceptability assignment. The handout leaves it out."""

from pathlib import Path

from seqlab.data import DataError, read_text
from seqlab.data.acceptability import TEXT, find_tables, read_table

from ...staff.assignment_setup import AssignmentSetup, Download, Split, addresses_credit, wordnet_credit
from ...staff.data.splitting import Secret, Sides, deal
from .data import read_validation


def files(folder: Path) -> dict[str, Path]:
    """Not the unlabelled text: only --pretrain reads it, and it can hold what is hidden for another assignment."""
    return {path.name: path for path in find_tables(folder, "train|dev|valid")}


def split(folder: Path, secret: Secret) -> Split:
    """The unlabelled sentences are dealt too, so that none is pre-trained on that is a near-copy of a held-out one."""
    items: list[tuple[str, int | None]] = [row for path in find_tables(folder) for row in read_table(path)]
    if not items:
        raise DataError(f"there is no .tsv or .csv file in {folder}")
    items += [(line, None) for path in folder.glob(TEXT) for line in read_text(path).splitlines()]
    dealt = deal(items, lambda item: item[:1], secret, share=0.15, most=8000, least=10)
    rows = Sides(
        *(
            [f"course\t{label}\t{'' if label else '*'}\t{sentence}\n" for sentence, label in side if label is not None]
            for side in (dealt.training, dealt.validation, dealt.test)
        )
    )
    public = {"train.tsv": "".join(rows.training), "dev.tsv": "".join(rows.validation)}
    if text := "".join(f"{sentence}\n" for sentence, label in dealt.training if label is None):
        public[TEXT] = text
    return Split(public, {"dev.tsv": "".join(rows.test)}, rows.summary("sentences"))


def baseline(folder: Path) -> dict[str, float]:
    """One answer for every sentence has no correlation with any labels that the grader accepts."""
    read_validation(folder)
    return {"mcc": 0.0}


setup = AssignmentSetup(
    files=files,
    split=split,
    baseline=baseline,
    code={
        "data": ("data.py:*",),
        "encoder": ("model.py:*",),
        "evaluation": ("training.py:validation_loss", "training.py:accuracy"),
        "training": ("training.py:train_step",),
    },
    credits=lambda: f"{addresses_credit()}\n{wordnet_credit()}",
    fills_the_time=False,  # more epochs than the handout's only overfit
    requirements=("pandas",),
    download=Download("https://nyu-mll.github.io/CoLA/cola_public_1.1.zip", ("*/tokenized/*.tsv", "*/README")),
)
