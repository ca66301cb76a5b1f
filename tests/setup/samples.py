import functools
import io
import random
import tarfile
import zipfile
from pathlib import Path

from grader import assignments
from grader.datasets.folders import locate
from tests.overlays import ROOT


@functools.cache
def speeches():
    """About 130 passages of the built-in text."""
    return (locate(assignments.load("language"), Path("data")).require() / "train.txt").read_text("utf-8")[:160_000]


def sentences(count, seed=0):
    """Made-up sentences, of which no two are near-copies."""
    rng = random.Random(seed)
    return [" ".join("".join(rng.choices("bdgklmaeiou", k=5)) for _ in range(7)) for _ in range(count)]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def unzip(path, into):
    """The handout's top folder."""
    with zipfile.ZipFile(path) as archive:
        archive.extractall(into)
        [top] = {name.partition("/")[0] for name in archive.namelist()}
    return into / top


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read(path):
    return Path(ROOT, path).read_text(encoding="utf-8")
