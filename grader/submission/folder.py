"""A submission that is a folder: the package itself, or one that encloses it."""

import os
import shutil
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from . import layout
from .layout import Name, SubmissionError
from .notebook import stand_alone, unpack_notebooks


def copy_folder(folder: Path, markers: Collection[str], destination: Path) -> None:
    label = str(folder)
    names = set(islice(_walk(folder, ()), layout.MAX_ENTRIES + 1))
    if len(names) > layout.MAX_ENTRIES:
        raise SubmissionError(f"{label} holds more than {layout.MAX_ENTRIES:,} files: give the homework folder itself")

    if stand_alone(names):
        sizes = {name: folder.joinpath(*name).stat().st_size for name in names if _is_plain(folder.joinpath(*name))}
        return unpack_notebooks(label, sizes, lambda name: folder.joinpath(*name).open("rb"), markers, destination)

    def contents(name: Name) -> bytes | None:
        path = folder.joinpath(*name)
        return path.read_bytes() if _is_plain(path) and path.stat().st_size < layout.MAX_PACKAGE_BYTES else None

    package = layout.find_package(label, names, markers, contents)
    paths = {short: folder.joinpath(*name) for short, name in package.items()}
    for short, path in paths.items():
        if not _is_plain(path):
            raise layout.refuse_link(label, package[short])
    sizes = {short: path.stat().st_size for short, path in paths.items()}
    layout.check_size(label, sizes, layout.MAX_PACKAGE_BYTES, "in all")
    for short, path in paths.items():
        target = destination.joinpath(*short)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _walk(folder: Path, prefix: Name) -> Iterator[Name]:
    """Every entry but the folders. Links are not followed."""
    if len(prefix) > layout.MAX_DEPTH:
        raise SubmissionError(f"{'/'.join(prefix)} is more than {layout.MAX_DEPTH} folders deep")
    for entry in list(os.scandir(folder)):
        if layout.is_junk(entry.name):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(Path(entry.path), (*prefix, entry.name))
        else:
            yield (*prefix, entry.name)
