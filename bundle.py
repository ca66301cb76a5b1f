"""Pack your homework folder into EID.zip, ready to hand in."""

import argparse
import ast
import io
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

MB = 1_000_000
MAX_ZIP_BYTES = 20 * MB
MAX_UNPACKED_BYTES = 100 * MB
MAX_FILES = 2_000

# The grader leaves out the same files, so a folder grades like its bundle.
JUNK = {"__pycache__", "__macosx", "venv", "site-packages", "node_modules", "thumbs.db", "desktop.ini"}
OUTPUT_FOLDERS = {"data", "log", "logs", "runs"}
LEFT_OUT = (".pyc", ".pyo", ".log", ".zip", ".tar", ".gz", ".tgz", ".tsv", ".tok", "train.txt", "valid.txt")

# The language assignment lies flat in the folder. Each other one is a subfolder with a __main__.py.
LANGUAGE = "language"
LANGUAGE_FILES = {"language.py", "models.py", "utils.py", "train.py", "tcn.th", "bigram.th"}

Files = dict[str, Path]  # by name inside the package, with forward slashes


class BundleError(Exception):
    """Nothing was written. The message says why, in one line."""


def collect(folder: Path, prefix: str = "", only_code: bool = False) -> Iterator[tuple[str, Path]]:
    """Code, weights and written work: everything but caches, logs and data."""
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        name = path.name.lower()
        if name in JUNK or name.startswith((".", "events.out.tfevents")) or name.endswith(LEFT_OUT):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from collect(path, f"{prefix}{path.name}/", only_code or name in OUTPUT_FOLDERS)
        elif path.suffix == ".py" or not (only_code or name in OUTPUT_FOLDERS):
            if path.is_symlink() or not path.is_file():
                raise BundleError(f"{path} is a link: put the file itself in its place")
            yield prefix + path.name, path


def assignments_in(files: Files) -> list[str]:
    flat = [LANGUAGE] if {"language.py", "models.py"} & files.keys() else []
    return flat + [name.partition("/")[0] for name in files if re.fullmatch(r"[^/]+/__main__\.py", name)]


def choose(files: Files, wanted: list[str], folder: Path) -> Files:
    """Leave out the assignments that were not asked for."""
    present = assignments_in(files)
    if not any(name.endswith(".py") for name in files):
        raise BundleError(f"{folder} holds no Python files: give the homework folder")
    if "bundle.py" in files or "grader/__main__.py" in files:
        raise BundleError(f"{folder} is the whole handout: give the homework folder inside it")
    if missing := [name for name in wanted if name not in present]:
        raise BundleError(f"{folder} has no assignment {missing[0]!r}: it has {', '.join(present) or 'none'}")
    unwanted = set(present) - set(wanted or present)
    owner = {name: LANGUAGE if name in LANGUAGE_FILES else name.partition("/")[0] for name in files}
    return {name: path for name, path in files.items() if owner[name] not in unwanted}


def warnings(files: Files, folder: Path) -> Iterator[str]:
    for assignment in assignments_in(files):
        weights = "tcn.th" if assignment == LANGUAGE else f"{assignment}/weights.th"
        if weights not in files:
            yield f"there are no weights at {folder / weights}, so {assignment} earns no points for training"
    for name, path in files.items():
        contents = path.read_bytes()
        if contents.startswith(b"version https://git-lfs"):
            yield f"{path} is a Git LFS pointer, not the file itself: run `git lfs pull`"
        elif name.endswith(".py") and b"NotImplementedError" in contents and not name.startswith("common/"):
            yield from unwritten(path, contents)


def unwritten(path: Path, source: bytes) -> Iterator[str]:
    """The functions that still raise NotImplementedError whenever they run, and are not abstract."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        yield f"{path} has a syntax error: {error}"
        return
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef):
            for statement in function.body:
                text = ast.unparse(statement) if isinstance(statement, ast.Raise) else ""
                marks = " ".join([text, *map(ast.unparse, function.decorator_list)]).lower()
                if text.startswith("raise NotImplementedError") and "abstract" not in marks:
                    yield f"{function.name} is not written yet ({path}:{statement.lineno})"


def pack(files: Files) -> bytes:
    """The zip: the same bytes for the same files, whatever their dates and modes."""
    sizes = {name: path.stat().st_size for name, path in files.items()}
    if len(files) > MAX_FILES:
        raise BundleError(f"there are {len(files):,} files, and the limit is {MAX_FILES:,}: move away what isn't yours")
    refuse_if_over(MAX_UNPACKED_BYTES, sum(sizes.values()), sizes, "the files are")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, path in files.items():
            entry = zipfile.ZipInfo(f"homework/{name}", date_time=(2020, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            # Weights hardly shrink, so they are packed only when that might bring the bundle under the limit.
            store = path.suffix == ".th" and sum(sizes.values()) < 0.95 * MAX_ZIP_BYTES
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_STORED if store else zipfile.ZIP_DEFLATED)
        zipped = {entry.filename.partition("/")[2]: entry.compress_size for entry in archive.infolist()}
    refuse_if_over(MAX_ZIP_BYTES, buffer.tell(), zipped, "the bundle would be")
    return buffer.getvalue()


def refuse_if_over(limit: int, total: int, sizes: dict[str, int], subject: str) -> None:
    if total > limit:
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
        names = ", ".join(f"{name} ({sizes[name] / MB:.1f} MB)" for name in largest)
        raise BundleError(f"{subject} {total / MB:.1f} MB, over the limit of {limit // MB} MB. The largest: {names}")


def write(target: Path, contents: bytes, count: int) -> None:
    """Replace `target` only with a zip that has been read back whole."""
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        with zipfile.ZipFile(partial) as archive:
            if archive.testzip() or len(archive.namelist()) != count:
                raise BundleError(f"{target} did not read back as it was written: is the disk full?")
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def bundle(folder: Path, eid: str, wanted: list[str]) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", eid) or eid.lower().endswith((".", ".zip")):
        raise BundleError(f"{eid!r} is not a plain name: give your EID, such as abc123, with no folder and no .zip")
    if not folder.is_dir():
        raise BundleError(f"there is no folder {folder}")
    files = choose(dict(collect(folder)), wanted, folder)
    contents, target = pack(files), Path(f"{eid}.zip")
    for warning in warnings(files, folder):
        print(f"warning: {warning}", file=sys.stderr)
    write(target, contents, len(files))
    print(f"Wrote {target}: {len(files)} files, {len(contents) / MB:.1f} MB ({', '.join(assignments_in(files))})")
    print(f"Check it with: python -m grader {target}")


def main() -> int:
    parser = argparse.ArgumentParser("python bundle.py", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="homework", help="the folder with your code")
    parser.add_argument("eid", metavar="EID", help="your id, which names the zip")
    parser.add_argument("-a", action="append", default=[], metavar="ASSIGNMENT", help="only this one; repeatable")
    args = parser.parse_args()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        bundle(args.folder, args.eid, args.a)
    except (BundleError, OSError, UnicodeError, zipfile.BadZipFile) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
