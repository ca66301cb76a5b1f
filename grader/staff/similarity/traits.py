"""What one package is compared by: its own code's fingerprints and functions, and its weights. Nothing is run."""

import functools
import hashlib
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path

import numpy as np

from ... import assignments
from ...checking.tampering import MAX_SIGNS, signs
from ...submission import SubmissionError
from ...submission.archive import ModestFile
from .functions import Function, digests, functions_of
from .own_code import Lines, own_lines, statements

FORMAT = 2  # of Traits. Those that were kept in another are made again
NOISE = 25  # copydetect's default: a shorter match, in characters once names are reduced to one, means nothing
WINDOW = 5  # a match of NOISE + WINDOW - 1 is always found
MAX_FILE_BYTES = 200_000
MAX_OWN_CHARACTERS = 200_000
WEIGHTS = (".th", ".pt", ".pth")


@dataclass(frozen=True)
class Starter:
    """What every student was given."""

    sources: dict[str, str] = field(default_factory=dict)  # by name in the package; other editions have a prefix
    weights: tuple[str, ...] = ()  # their names and their digests


@dataclass
class Traits:
    code: dict[str, Lines] = field(default_factory=dict)
    fingerprints: dict[str, list[tuple[int, int, int]]] = field(default_factory=dict)  # hash, first and last line
    weights: dict[str, str] = field(default_factory=dict)
    signs: list[tuple[str, int, str, str]] = field(default_factory=list)  # of misleading the checks: see tampering.Sign
    functions: list[Function] = field(default_factory=list)
    given: dict[str, list[int]] = field(default_factory=dict)  # the lines of `code` that a starter has too


def graded_files(package: Path, graded: Collection[str]) -> dict[str, Path]:
    """The package's files, less those of assignments that are not being graded."""
    others = {marker for each in assignments.load_all() if each.name not in graded for marker in each.files}
    names = {path.relative_to(package).as_posix(): path for path in sorted(package.rglob("*")) if path.is_file()}
    flat = any(marker.endswith(".py") for name in graded for marker in assignments.load(name).files)
    return {
        name: path
        for name, path in names.items()
        if name.partition("/")[0] not in others and (flat or "/" in name or not name.endswith((".py", *WEIGHTS)))
    }


def read_source(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def traits_of(files: dict[str, Path], starter: Starter) -> Traits:
    traits, room = Traits(), MAX_OWN_CHARACTERS
    given = {line.strip() for text in starter.sources.values() for line in text.split("\n")}
    for name, path in files.items():
        if name.endswith(WEIGHTS) and {name, digest := weights_digest(path)}.isdisjoint(starter.weights):
            traits.weights[name] = digest
        if not name.endswith(".py"):
            continue
        if path.stat().st_size > MAX_FILE_BYTES or room < 0:
            traits.signs.append((name, 1, "has more code than could be searched", ""))
            continue
        if (source := read_source(path)) in starter.sources.values():
            continue
        traits.signs += [astuple(sign) for sign in signs(name, source) if sign.code not in given]
        room -= len(source) // 10  # parsing is cheap beside tokenising, but not free
        if lines := own_lines(source, statements(*starter.sources.values())):
            room -= sum(len(line) for _, line in lines)
            traits.code[name] = lines
            traits.fingerprints[name] = _fingerprints(lines, _all_hashes(*starter.sources.values()))
            traits.functions += functions_of(name, source, digests(*starter.sources.values()))
            traits.given[name] = [number for number, line in lines if line.strip() in given]
    del traits.signs[MAX_SIGNS:]
    return traits


def weights_digest(path: Path) -> str:
    """Of the tensors' bytes alone, so that loading a file and saving it again hides nothing."""
    damage = (zipfile.BadZipFile, SubmissionError, EOFError, ValueError, OverflowError, RuntimeError, OSError)
    with suppress(*damage), ModestFile(path) as file, zipfile.ZipFile(file) as archive:
        tensors = [e for e in archive.infolist() if "/data/" in e.filename and e.compress_type == zipfile.ZIP_STORED]
        if tensors and sum(entry.compress_size for entry in tensors) <= path.stat().st_size:
            digests = []
            for entry in tensors:
                with archive.open(entry) as stream:
                    digest = hashlib.sha256()
                    while chunk := stream.read(1 << 20):
                        digest.update(chunk)
                digests.append(digest.digest())
            return hashlib.sha256(b"".join(sorted(digests))).hexdigest()
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _hashed(lines: Lines) -> tuple[list[int], list[int]]:
    """The hash of each run of NOISE characters, and the line of each character."""
    from copydetect.utils import filter_code  # it imports matplotlib, which most runs can do without

    text = "\n".join(line for _, line in lines)
    tokens, removed = filter_code(text, "", "python")
    places = np.arange(len(tokens))
    places += removed[np.searchsorted(removed[:, 0], places).clip(max=len(removed) - 1), 1]
    starts = np.cumsum([0, *(len(line) + 1 for _, line in lines[:-1])])
    numbers = [lines[index][0] for index in np.searchsorted(starts, places, side="right") - 1]
    # copydetect's own hash differs from one process to the next, and ours are kept.
    return [zlib.crc32(tokens[at : at + NOISE].encode()) for at in range(len(tokens) - NOISE + 1)], numbers


@functools.cache
def _all_hashes(*sources: str) -> frozenset[int]:
    return frozenset(each for source in sources if (lines := own_lines(source)) for each in _hashed(lines)[0])


def _fingerprints(lines: Lines, given: frozenset[int]) -> list[tuple[int, int, int]]:
    from copydetect.utils import winnow

    hashes, numbers = _hashed(lines)
    if not hashes:
        return []
    _, places = winnow(np.array(hashes), WINDOW, remove_duplicates=False)
    return [(hashes[at], numbers[at], numbers[at + NOISE - 1]) for at in places if hashes[at] not in given]
