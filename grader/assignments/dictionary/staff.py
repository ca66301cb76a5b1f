"""What only staff need of the dictionary assignment. The handout leaves it out."""

from pathlib import Path

import numpy as np

from seqlab.data import DataError, read_text

from ... import assignments
from ...datasets.folders import BUILT_IN, locate
from ...staff.assignment_setup import CREDITS, AssignmentSetup, Contents, Download, Split, wordnet_credit
from ...staff.data.splitting import Secret, deal
from .data import evaluation_file, read_evaluation, table_file
from .embeddings import MODEL
from .pairs import EVALUATION, TRAINING, parse_line
from .table import TABLE, Table

DESCRIPTIONS, VALIDATION = EVALUATION


def files(folder: Path) -> dict[str, Path]:
    """Students can't build what the folder lacks, so that comes from the built-in data."""
    read_evaluation(folder)
    own = folder if (folder / TRAINING).is_file() else locate(assignments.load("dictionary"), BUILT_IN).require()
    return {path.name: path for path in (own / TRAINING, table_file(folder), evaluation_file(folder)) if path}


def credits() -> str:
    return f"The built-in vectors are made with the model {MODEL} (Apache 2.0).\n\n{wordnet_credit()}"


def split(folder: Path, secret: Secret) -> Split:
    """Synonyms share a definition, and stay together. People's descriptions are halved, and never trained on."""
    described = (folder / DESCRIPTIONS).is_file()
    paths = [folder / DESCRIPTIONS] if described else sorted(folder.glob("[!.]*.tok"))
    lines = [f"{line}\n" for path in paths for line in read_text(path).split("\n") if parse_line(line)]
    if not lines:
        raise DataError(f"{folder} has no .tok file with lines such as: fawn a young deer")
    sides = deal(lines, lambda line: line.split(None, 1)[-1:], secret, 0.5 if described else 0.1, most=2000, least=10)
    public: Contents = {
        TRAINING: files(folder)[TRAINING] if described else "".join(sides.training),
        VALIDATION: "".join(sides.validation),
        TABLE: table_file(folder),
        **({} if (folder / TABLE).is_file() else {CREDITS: credits()}),
    }
    summary = sides.summary("descriptions")
    if described:
        summary = f"{summary.partition(', ')[2]}; the definitions in {TRAINING} are all for training"
    return Split(public, {VALIDATION: "".join(sides.test)}, summary)


def baseline(folder: Path) -> dict[str, float]:
    """The commonest words first, whatever the description."""
    table = Table.load(table_file(folder))
    order = np.argsort(-table.counts[: table.heads], kind="stable")
    rank = {table.words[row]: place for place, row in enumerate(order, 1)}
    return {"median_rank": float(np.median([rank.get(pair.head, table.heads) for pair in read_evaluation(folder)]))}


setup = AssignmentSetup(
    files=files,
    split=split,
    baseline=baseline,
    code={
        "encoders": ("encoders.py:*", "model.py:*"),
        "loss": ("training.py:*",),
        "evaluate_model": ("evaluation.py:*",),
        "training": (),
    },
    recipe=("--pretrained_input",),
    credits=credits,
    download=Download("https://www.cl.cam.ac.uk/~sc609/downloads/data_practical.tgz", (f"*/{DESCRIPTIONS}",)),
    requirements=("transformers",),  # this and the tool are for --embeddings_path
    tools=("prepare",),
)
