"""Which of a submission's files are the package, and how large it may be."""

from collections.abc import Callable, Collection, Hashable, Iterable

Name = tuple[str, ...]  # a path, split at its slashes

MB = 1_000_000
MAX_PACKAGE_ZIPPED = 20 << 20  # platforms mean either kind of 20 MB, so bundle.py takes the smaller and we the larger
MAX_PACKAGE_BYTES = 100 * MB
MAX_PACKAGE_FILES = 2_000
MAX_ZIP_BYTES = 300 * MB
MAX_UNPACKED_BYTES = 1_000 * MB
MAX_ENTRIES = 30_000
MAX_DEPTH = 20

# bundle.py leaves out the same files, so a folder grades like its bundle.
JUNK = {"__pycache__", "__macosx", "venv", "site-packages", "node_modules", "thumbs.db", "desktop.ini"}
OUTPUT_FOLDERS = {"data", "log", "logs", "runs"}
LEFT_OUT = (".pyc", ".pyo", ".log", ".zip", ".tar", ".gz", ".tgz", ".tsv", ".tok", "train.txt", "valid.txt")
BESIDE_THE_PACKAGE = {"grader", "tests", "benchmarks", "docs", "build"}


class SubmissionError(Exception):
    """Nothing can be graded. The message is one line, with the cause and the cure."""


def is_junk(part: str) -> bool:
    """Whether a file or folder of this name is a system's or a tool's."""
    return part.startswith((".", "events.out.tfevents")) or part.lower() in JUNK


def belongs(name: Name) -> bool:
    """Whether a file, named from the package's top, is part of the submission: no cache, log or data."""
    if any(map(is_junk, name)) or name[-1].lower().endswith(LEFT_OUT):
        return False
    return name[-1].endswith(".py") or OUTPUT_FOLDERS.isdisjoint(part.lower() for part in name)


def holds(names: Iterable[Name], markers: Collection[str]) -> set[Name]:
    """The folders with a marker in them: a file of that name, or a folder of that name with code in it."""
    code = [name for name in names if name[-1].endswith(".py")]
    return {name[:-1] for name in code if name[-1] in markers} | {
        name[:-2] for name in code if len(name) > 1 and name[-2] in markers
    }


def find_package(
    label: str, names: Collection[Name], markers: Collection[str], contents: Callable[[Name], Hashable]
) -> dict[Name, Name]:
    """The package's files: each name from its top, with the name in the submission. `contents` tells copies apart."""
    found = holds(names, markers)
    tops = {top for top in found if BESIDE_THE_PACKAGE.isdisjoint(top)} or {top for top in found if "grader" not in top}
    tops = {top for top in tops if (*top, "__init__.py") in names} or tops
    tops = {top for top in tops if not any(top[:length] in tops for length in range(len(top)))}
    if not tops:
        raise SubmissionError(f"{label} {_why_empty(names, markers)}")
    first, *others = sorted(tops, key=lambda top: (len(top), top))
    package = _files_under(first, names)
    for other in others[:10]:
        files = _files_under(other, names)
        if len(others) > 10 or files.keys() != package.keys() or any(
            contents(files[name]) != contents(package[name]) for name in files
        ):  # fmt: skip
            both = " and ".join("/".join(top) or "." for top in (first, other))
            raise SubmissionError(f"{label} holds two different packages, {both}: hand in only the one to be graded")
    if len(package) > MAX_PACKAGE_FILES:
        raise SubmissionError(f"{label} has {len(package):,} files in its package; the limit is {MAX_PACKAGE_FILES:,}")
    return package


def check_size(label: str, sizes: dict[Name, int], limit: int, how: str) -> None:
    if (total := sum(sizes.values())) > limit:
        largest = max(sizes, key=sizes.__getitem__)
        raise SubmissionError(
            f"{label} is {total / MB:,.1f} MB {how}, over the limit of {limit // MB:,} MB: "
            f"the largest file is {'/'.join(largest)} ({sizes[largest] / MB:,.1f} MB)"
        )


def refuse_link(label: str, name: Name) -> SubmissionError:
    return SubmissionError(f"{label} holds a link, {'/'.join(name)}: put the file itself in its place")


def _files_under(top: Name, names: Collection[Name]) -> dict[Name, Name]:
    inside = {name[len(top) :]: name for name in names if name[: len(top)] == top and name != top}
    return {short: name for short, name in sorted(inside.items()) if belongs(short) and short[0] != "grader"}


def _why_empty(names: Collection[Name], markers: Collection[str]) -> str:
    suffixes = {name[-1].rpartition(".")[2].lower() for name in names}
    if not names:
        return "is empty: give the homework folder, or the zip that bundle.py made from it"
    if "zip" in suffixes and "py" not in suffixes:
        return "holds only another zip: give that one"
    return f"holds no homework: it has none of {', '.join(markers)}"
