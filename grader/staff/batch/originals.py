"""Our side of the comparison: the starter code, which is left out of it, and the reference, which is part of it."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ...course import Course
from ...files import write_whole
from ...submission.layout import belongs
from .. import versions
from ..assignment_setup import CHECKOUT, load_setup
from ..corrections import Handouts
from ..handout.code import HOMEWORK, collect_code
from ..similarity.traits import FORMAT, WEIGHTS, Starter, graded_files, read_source, traits_of, weights_digest
from .store import Store

REFERENCE = "ours/reference"  # its key in the store
TUNED = CHECKOUT / "tuned"


def starter_files(names: Sequence[str], course: Course) -> dict[str, str | Path]:
    """The homework folder as a handout would have it today: each file's text, or the file to copy."""
    handout = collect_code([load_setup(name) for name in names], course).files
    return {name.removeprefix("homework/"): file for name, file in handout.items() if name.startswith("homework/")}


def starter_and_reference(
    names: Sequence[str], course: Course, handouts: Handouts, store: Store
) -> tuple[Path, Starter]:
    """The latest starter's folder, and all that was ever handed out. The reference's traits go into the store."""
    reference = {name: path for name, path in graded_files(HOMEWORK, names).items() if belongs(Path(name).parts)}
    reference |= {f"tuned/{name}": path for name, path in graded_files(TUNED, names).items() if name.endswith(WEIGHTS)}
    issued = [folder for issues in handouts.values() for folder in issues.values()]
    given = [course.of(name).given for name in names]
    version = versions.of_values(versions.of_files(reference), given, names, list(map(str, issued)), FORMAT)
    today, is_new = store.cache / "starter", store.recall("originals") != version
    if is_new:
        shutil.rmtree(today, ignore_errors=True)
        for name, file in starter_files(names, course).items():
            write_whole(today / name, file.encode() if isinstance(file, str) else file.read_bytes())
    folders = [today, *dict.fromkeys(issued)]
    files = [(name, path) for folder in folders for name, path in graded_files(folder, names).items()]
    sources: dict[str, str] = {}
    for number, (name, path) in enumerate(files):
        if name.endswith(".py") and (text := read_source(path)) != sources.get(name):
            sources[f"{number}/{name}" if name in sources else name] = text
    weights = {(name, weights_digest(path)) for name, path in files if name.endswith(WEIGHTS)}
    starter = Starter(sources, tuple(sorted({each for pair in weights for each in pair})))
    if is_new:
        store.keep_traits(REFERENCE, traits_of(reference, starter))
        store.keep("originals", version)
    latest = {[*issues.values()][-1] if issues else today for issues in handouts.values()}
    return latest.pop() if len(latest) == 1 else today, starter
