"""What only staff need of the names assignment. The handout leaves it out."""

from pathlib import Path

from seqlab.data import read_text
from seqlab.data.names import class_files, read_lists

from ...datasets import package_file
from ...staff.assignment_setup import AssignmentSetup, Download, Split
from ...staff.data.splitting import Secret
from .builtin import PACKAGE


def split(folder: Path, secret: Secret) -> Split:
    """The task is to compress the list, so students get all of it. The hidden folder's seed draws other typos."""
    lists = read_lists(folder)
    files = {f"{label}.txt": "".join(f"{name}\n" for name in names) for label, names in lists.items()}
    return Split(
        files, {}, f"{sum(map(len, lists.values())):,} names in {len(lists)} classes; only the typos are hidden"
    )


def credits() -> str:
    licence = package_file(PACKAGE, f"{PACKAGE.replace('==', '-')}.dist-info/licenses/LICENSE.txt")
    return f"The surnames are from Faker, under this licence:\n\n{read_text(licence)}"


setup = AssignmentSetup(
    files=lambda folder: {path.name: path for path in class_files(folder)},
    split=split,
    baseline=lambda folder: {"accuracy": 1 / len(read_lists(folder))},  # one answer for every name
    code={
        "encoding": ("encoding.py:*",),
        "models": ("model.py:*.__init__", "model.py:*.forward"),
        "optimization": ("training.py:*",),
        "inference": ("inference.py:*", "model.py:*.predict"),
        "training": (),
    },
    credits=credits,
    recipe=("--model", "gru", "--optimizer", "adam", "--learning_rate", "0.01", "--gradient_clipping"),
    download=Download("https://download.pytorch.org/tutorial/data.zip", ("*/names/*.txt",)),
)
