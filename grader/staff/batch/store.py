"""The output folder, and the records in it that let a run go on where it stopped."""

import json
import re
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import filelock
from pydantic import TypeAdapter, ValidationError

from ...files import write_whole
from ...results import AssignmentResult
from .. import StaffError
from ..similarity.traits import Traits

GRADES = Path("grades")  # holds a folder for each assignment, unless --out says otherwise
CACHE = ".cache"
HARMLESS = (".md", ".txt", ".pdf", ".png", ".jpg", ".jpeg", ".zip", ".gz", ".docx")  # to open with a double click


@dataclass
class Graded:
    """One assignment of one zip."""

    result: AssignmentResult
    versions: dict[str, str]
    torch: str
    protections: list[str]
    waived: list[str]
    submitted: bool
    retried: list[str] = field(default_factory=list)  # parts
    validation: dict[str, Any] = field(default_factory=dict)  # by part: the data's version, the score, the metrics
    explained: bool = False
    corrected: list[str] = field(default_factory=list)  # parts that scored more with a later handout's corrections


@dataclass
class Record:
    """All that is known of the zip that one student or group handed in."""

    sha256: str = ""
    opened: str = ""  # the version of all that decides how the zip is opened and read
    unusable: str = ""
    fault: str = ""
    graded: dict[str, Graded] = field(default_factory=dict)
    handouts: dict[str, str] = field(default_factory=dict)  # by assignment: the version that the work began from


RECORD, TRAITS = TypeAdapter(Record), TypeAdapter(Traits)


def slug(name: str) -> str:
    """A file name that is safe on every system, and differs wherever `name` does."""
    safe = re.sub("[^a-z0-9_-]", "_", name.lower())[:60]
    reserved = re.fullmatch("-.*|con|prn|aux|nul|(com|lpt)[0-9]", safe)
    return safe if safe == name and not reserved else f"_{safe}-{zlib.crc32(name.encode(errors='replace')):08x}"


def file_name(name: str) -> str:
    """An upload's name, safe on every system, with its ending."""
    return re.sub(r"[^\w. ()-]|^\.", "_", name[-60:])


def harmless_name(name: str) -> str:
    """A student's file name, so changed that it stays in its folder and opens as a document or as text."""
    parts = [re.sub(r"[^\w.()-]", "_", part)[-60:].strip(".") or "_" for part in PurePosixPath(name).parts]
    return "/".join(parts) + ("" if parts[-1].lower().endswith(HARMLESS) else ".txt")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.cache = folder, folder / CACHE

    def recall(self, name: str) -> Any:
        """What was kept under this name, or None: a record that is lost is only made again."""
        try:
            return json.loads((self.cache / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def keep(self, name: str, value: Any) -> None:
        write_whole(self.cache / f"{name}.json", json.dumps(value).encode())

    def record(self, key: str) -> Record:
        try:
            return RECORD.validate_python(self.recall(f"records/{key}"))
        except ValidationError:  # there is none, or a later version wrote it
            return Record()

    def keep_record(self, key: str, record: Record) -> None:
        self.keep(f"records/{key}", RECORD.dump_python(record, mode="json"))

    def traits(self, key: str) -> Traits:
        return TRAITS.validate_python(self.recall(f"traits/{key}") or {})

    def keep_traits(self, key: str, traits: Traits) -> None:
        self.keep(f"traits/{key}", vars(traits))

    def submission(self, key: str) -> Path | None:
        """The file that was graded. It is kept, since the download may be gone when somebody asks for a regrade."""
        return next((self.folder / "submissions" / key).glob("[!.]*"), None)

    def keep_submission(self, key: str, name: str, contents: bytes) -> None:
        shutil.rmtree(self.folder / "submissions" / key, ignore_errors=True)
        write_whole(self.folder / "submissions" / key / file_name(name), contents)

    def keep_written(self, key: str, files: Mapping[str, bytes]) -> None:
        folder = self.folder / "answers" / key
        shutil.rmtree(folder, ignore_errors=True)
        for name, contents in files.items():
            path = folder / harmless_name(name)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(contents)
            except (FileExistsError, NotADirectoryError, IsADirectoryError):  # two names became one
                (folder / f"{slug(name)}.txt").write_bytes(contents)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """For one run at a time, and never in a folder that holds someone else's files."""
    store = Store(folder)
    if not store.cache.is_dir() and not (folder / "marks.csv").exists() and any(folder.glob("[!.]*")):
        raise StaffError(f"{folder} holds files that are not from this command: give --out a new or empty folder")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    store.cache.mkdir(exist_ok=True)
    lock = filelock.FileLock(store.cache / "lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise StaffError(f"another run is writing to {folder}: wait for it to end") from None
    try:
        yield store
    finally:
        lock.release()
