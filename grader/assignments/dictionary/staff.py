"""What only staff need of the dictionary assignment. The handout leaves it out."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from seqlab.data import DataError
from seqlab.data.dictionary import EVALUATION, HUB_MODEL, TABLE, TRAINING, Pair, Table, pair_of, read_entries

from ... import assignments
from ...datasets.folders import BUILT_IN, locate
from ...probing import Bools, Floats, Ints
from ...staff import StaffError
from ...staff.assignment_setup import CHECKOUT, CREDITS, AssignmentSetup, Contents, Download, Split, wordnet_credit
from ...staff.data.splitting import Secret, deal
from .data import evaluation_file, read_evaluation, table_file
from .oracles import Ranker

DESCRIPTIONS, VALIDATION = EVALUATION
ENDINGS = ("", "'s", "s", "es", "d", "ed", "ing")  # an unknown word counts as its stem
ENCODE = """
import json, sys, numpy
sys.path[0] = sys.argv[1]
from homework.dictionary import load_model
numpy.save(sys.argv[2], load_model().encode(json.load(sys.stdin)).detach().numpy())
"""
RECIPE = (
    "--pretrained_input --loss softmax --common_first --word_dropout 0.05 --optimizer adamw --learning_rate 0.002"
    " --weight_decay 0.1 --schedule decay --precision auto --num_epochs 1.5"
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
    entries = [entry for path in paths for entry in read_entries(path)]
    lines = [f"{head} {text}\n" for head, text in entries]
    if not lines:
        raise DataError(f"{folder} has no .tok file with lines such as: fawn a young deer")
    share, uneven = 0.5 if described else 0.1, partial(unevenness, folder, entries)
    sides = deal(lines, lambda line: line.split(None, 1)[-1:], secret, share, most=2000, least=10, unevenness=uneven)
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


def unevenness(folder: Path, entries: list[tuple[str, str]], hidden: Bools) -> Floats:
    """For each way to halve the descriptions, how far the halves' scores are from those of the whole set.

    By chance, one hundred can have twice the median rank of another, which is more than the length of the ramp. The
    scores are those of its two ends: the best baseline's, and the reference's.
    """
    table, pairs = Table.load(table_file(folder)), [pair_of(*entry) for entry in entries]
    ends = [np.array(baseline_ranks(table, pairs))]
    if not (folder / TABLE).is_file():  # the reference's weights fit only the built-in vectors
        ends.append(Ranker(table).ranks(reference_vectors(pairs), [head for head, _ in pairs])[None])

    def scores(chosen: Bools) -> Floats:
        return np.log([np.median(ranks[:, chosen], 1).min() for ranks in ends])

    whole = scores(np.ones(len(pairs), bool))
    return np.array([np.abs([scores(half) - whole, scores(~half) - whole]).max() for half in hidden])


def reference_vectors(pairs: list[Pair]) -> Floats:
    with tempfile.TemporaryDirectory(prefix="seqlab-") as scratch:
        command = [sys.executable, "-c", ENCODE, str(CHECKOUT), str(output := Path(scratch, "vectors.npy"))]
        done = subprocess.run(command, input=json.dumps([text for _, text in pairs]).encode(), capture_output=True)
        if done.returncode:
            cause = "".join(done.stderr.decode(errors="replace").splitlines()[-1:])
            raise StaffError(f"the reference's model, which is needed to halve the descriptions, failed: {cause}")
        return np.load(output)


def baseline_ranks(table: Table, pairs: list[Pair]) -> list[Ints]:
    """The head words' ranks for several means of a description's word vectors, in which common words count for less."""
    rows, shares = {word: row for row, word in enumerate(table.words)}, table.counts / max(1, table.counts.sum())

    def row_of(word: str) -> int | None:
        return next((rows[stem] for stem in map(word.removesuffix, ENDINGS) if stem in rows), None)

    bags = [[row for row in map(row_of, description.split()) if row is not None] for _, description in pairs]
    ranker, ranks = Ranker(table), []
    for damping in (3e-4, 1e-3, 1):
        weights = damping / (damping + shares)
        means = np.stack([weights[bag] @ table.vectors[bag] for bag in bags])
        ranks.append(ranker.ranks(means, [head for head, _ in pairs]))
    return ranks


def baseline(folder: Path) -> dict[str, float]:
    ranks = baseline_ranks(Table.load(table_file(folder)), read_evaluation(folder))
    return {"median_rank": float(np.median(ranks, 1).min())}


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
