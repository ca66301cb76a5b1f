"""What only staff need of the dictionary assignment. The handout leaves it out."""

from pathlib import Path

import numpy as np

from seqlab.data import DataError
from seqlab.data.dictionary import EVALUATION, HUB_MODEL, TABLE, TRAINING, Table, read_entries

from ... import assignments
from ...datasets.folders import BUILT_IN, locate
from ...staff.assignment_setup import CREDITS, AssignmentSetup, Contents, Download, Split, wordnet_credit
from ...staff.data.splitting import Secret, deal
from .data import evaluation_file, read_evaluation, table_file
from .oracles import Ranker

DESCRIPTIONS, VALIDATION = EVALUATION
ENDINGS = ("", "'s", "s", "es", "d", "ed", "ing")  # an unknown word counts as its stem
RECIPE = (
    "--pretrained_input --loss softmax --common_first --word_dropout 0.15 --optimizer adamw --learning_rate 0.003"
    " --weight_decay 0.1 --schedule decay --precision auto --num_epochs 4"
)


def files(folder: Path) -> dict[str, Path]:
    """Students can't build what the folder lacks, so that comes from the built-in data."""
    read_evaluation(folder)
    own = folder if (folder / TRAINING).is_file() else locate(assignments.load("dictionary"), BUILT_IN).require()
    return {path.name: path for path in (own / TRAINING, table_file(folder), evaluation_file(folder)) if path}


def credits() -> str:
    return f"The built-in vectors are made with the model {HUB_MODEL} (Apache 2.0).\n\n{wordnet_credit()}"


def split(folder: Path, secret: Secret) -> Split:
    """Synonyms share a definition, and stay together. People's descriptions are halved, and never trained on."""
    described = (folder / DESCRIPTIONS).is_file()
    paths = [folder / DESCRIPTIONS] if described else sorted(folder.glob("[!.]*.tok"))
    lines = [f"{head} {text}\n" for path in paths for head, text in read_entries(path)]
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
    """The best of several means of a description's word vectors, in which common words count for less."""
    table, pairs = Table.load(table_file(folder)), read_evaluation(folder)
    rows, shares = {word: row for row, word in enumerate(table.words)}, table.counts / max(1, table.counts.sum())

    def row_of(word: str) -> int | None:
        return next((rows[stem] for stem in map(word.removesuffix, ENDINGS) if stem in rows), None)

    bags = [[row for row in map(row_of, description.split()) if row is not None] for _, description in pairs]
    ranker, medians = Ranker(table), []
    for damping in (3e-4, 1e-3, 1):
        weights = damping / (damping + shares)
        means = np.stack([weights[bag] @ table.vectors[bag] for bag in bags])
        medians.append(np.median(ranker.ranks(means, [head for head, _ in pairs])))
    return {"median_rank": float(min(medians))}


setup = AssignmentSetup(
    files=files,
    split=split,
    baseline=baseline,
    recipe=tuple(RECIPE.split()),
    fills_the_time=False,
    credits=credits,
    download=Download("https://www.cl.cam.ac.uk/~sc609/downloads/data_practical.tgz", (f"*/{DESCRIPTIONS}",)),
    tools=("prepare",),  # for --embeddings_path
)
