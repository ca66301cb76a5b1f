"""What only staff need of the names assignment. The handout leaves it out."""

from collections import Counter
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


def baseline(folder: Path) -> dict[str, float]:
    """The accuracy of the best guess from a name's first letter, or from its last. Untrained networks do worse."""
    lists, accuracies = read_lists(folder), []
    for end in (0, -1):
        best: dict[str, float] = {}  # for each letter, the largest share of a class that has it there
        for names in lists.values():
            for letter, count in Counter(name[end] for name in names).items():
                best[letter] = max(best.get(letter, 0), count / len(names))
        accuracies.append(sum(best.values()) / len(lists))
    return {"accuracy": max(accuracies)}


def credits() -> str:
    licence = package_file(PACKAGE, f"{PACKAGE.replace('==', '-')}.dist-info/licenses/LICENSE.txt")
    return f"The surnames are from Faker, under this licence:\n\n{read_text(licence)}"


setup = AssignmentSetup(
    files=lambda folder: {path.name: path for path in class_files(folder)},
    split=split,
    baseline=baseline,
    credits=credits,
    recipe=("--model", "gru", "--optimizer", "adam", "--learning_rate", "0.01", "--gradient_clipping"),
    download=Download("https://download.pytorch.org/tutorial/data.zip", ("*/names/*.txt",)),
)
