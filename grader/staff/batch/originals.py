"""Our side of the comparison: the starter code, which is left out of it, and the reference, which is part of it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ...course import Course
from ...submission.layout import belongs
from .. import versions
from ..assignment_setup import load_setup
from ..handout.code import HOMEWORK, collect_code
from ..similarity.traits import WEIGHTS, Starter, graded_files, traits_of, weights_digest
from .store import Store

REFERENCE = "ours/reference"  # its key in the store


def starter_and_reference(names: Sequence[str], course: Course, store: Store) -> Starter:
    """The starter as the handout has it. The reference's traits go into the store. Both are made once."""
    files = {name: path for name, path in graded_files(HOMEWORK, names).items() if belongs(Path(name).parts)}
    version = versions.of_values(versions.of_files(files), [course.of(name).given for name in names], names)
    saved = store.recall("starter")
    if saved and saved["version"] == version:
        return Starter(saved["sources"], tuple(saved["weights"]))
    handout = collect_code([load_setup(name) for name in names], course).files
    given = {name: handout[f"homework/{name}"] for name in files if f"homework/{name}" in handout}
    starter = Starter(
        {name: text for name, text in given.items() if isinstance(text, str)},
        tuple(weights_digest(files[name]) for name in given if name.endswith(WEIGHTS)),
    )
    store.keep_traits(REFERENCE, traits_of(files, starter))
    store.keep("starter", {"version": version} | asdict(starter))
    return starter
