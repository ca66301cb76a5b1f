"""A tiny world: each head word is a colour and a thing, and its vector is the sum of theirs."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from grader.assignments.dictionary.prepare import prepare
from homework.dictionary import __main__ as script

COLOURS = ("red", "green", "blue", "grey", "pink")
THINGS = ("bird", "fish", "stone", "cloth", "fruit")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A data folder, with the text file of vectors that it was made from. Copy it before you change it."""
    folder, rng = tmp_path_factory.mktemp("tiny"), np.random.default_rng(0)
    vectors = {word: rng.normal(size=12) for word in (*COLOURS, *THINGS, "a", "that", "is")}
    training, held_out = [], []
    for colour, thing in product(COLOURS, THINGS):
        vectors[colour + thing] = vectors[colour] + vectors[thing]
        training += [f"{colour}{thing} a {colour} {thing}", f"{colour}{thing} a {thing} that is {colour}"]
        held_out.append(f"{colour}{thing} that {thing} is {colour}")
    rows = [f"{word} {' '.join(f'{x:.4f}' for x in vector)}" for word, vector in vectors.items()]
    for name, lines in (("train.tok", training), ("valid.tok", held_out), ("glove.txt", rows)):
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    prepare(folder, folder / "glove.txt", [folder / "train.tok"], lambda items, title: items)
    return folder


@pytest.fixture
def command(run_command):
    return partial(run_command, script.command)
