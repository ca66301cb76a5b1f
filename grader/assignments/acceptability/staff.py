"""What only staff need of the acceptability assignment. The handout leaves it out."""

from pathlib import Path

from seqlab.data import DataError, read_text
from seqlab.data.acceptability import TEXT, find_tables, read_split, read_table

from ...staff.assignment_setup import AssignmentSetup, Download, Split, addresses_credit, wordnet_credit
from ...staff.data.splitting import Secret, Sides, deal
from .data import read_validation
from .rubric import RAMPS

LUCK = 4  # standard deviations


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
    """What an untrained model can reach by luck, which is more where there are few sentences."""
    ones = sum(labels := [label for _, label in read_split(folder, "train")])
    spreads = {
        "mcc": len(read_validation(folder)) ** -0.5,
        "train_auc": ((len(labels) + 1) / (12 * ones * (len(labels) - ones))) ** 0.5,  # Mann and Whitney's
    }
    return {
        name: max(RAMPS[name].zero, chance + LUCK * spreads[name]) for name, chance in (("mcc", 0), ("train_auc", 0.5))
    }


setup = AssignmentSetup(
    files=files,
    split=split,
    baseline=baseline,
    credits=lambda: f"{addresses_credit()}\n{wordnet_credit()}",
    fills_the_time=False,  # more epochs than the handout's only overfit
    requirements=("pandas",),
    download=Download("https://nyu-mll.github.io/CoLA/cola_public_1.1.zip", ("*/tokenized/*.tsv", "*/README")),
)
