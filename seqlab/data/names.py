"""Lists of names: a file <Class>.txt for each class, with a name on each line."""

import re
import unicodedata
from pathlib import Path

from . import DataError, read_text

MAX_LENGTH = 100  # characters in a name
MAX_BYTES = 20_000_000  # in a file
MAX_CLASSES = 500

Lists = dict[str, list[str]]  # each class, with its names

_NOT_A_CLASS = re.compile(r"[.~]|readme|licen[cs]e|credits|_about", re.IGNORECASE)  # how such a file's name begins
_HEADER = re.compile(r"(\b|_)(last|family|sur)?names?\b", re.IGNORECASE)
_HEADER_ROWS = 3  # a title may stand above the header
_MARKER = re.compile(r"^(\d+[.)]|[-*•–]) +")  # of a numbered or bulleted list
_COLUMNS = re.compile(r"[\t|;]|,\S|,.*,|(?<!\w)\d")  # "Davis, Jr." is one name
_TYPOGRAPHY = str.maketrans("‘’ʼ", "'''", "\0\ufeff\u200b\u00ad")


def class_files(folder: Path, suffixes: tuple[str, ...] = (".txt",)) -> list[Path]:
    """The lists in `folder`: its text files, but not its hidden files, credits or licence."""
    files = (path for path in folder.glob("*") if path.suffix.lower() in suffixes and path.is_file())
    return sorted(path for path in files if not _NOT_A_CLASS.match(path.name))


def read_lists(*folders: Path) -> Lists:
    """Each class, in alphabetical order, with its names from all the folders. A name may be listed many times."""
    lists: Lists = {}
    for folder in folders:
        if folder.is_file():
            raise DataError(f"{folder} is a file: --data takes the folder that holds the lists of names")
        files = class_files(folder)
        for table in class_files(folder, (".csv", ".tsv")):
            if table.stem not in (path.stem for path in files):
                raise DataError(f"{table} would be left out: save it as {table.stem}.txt, a name a line, or move it")
        if not 2 <= len(files) <= MAX_CLASSES:
            raise DataError(f"{folder} must hold 2 to {MAX_CLASSES} lists such as Irish.txt, and holds {len(files)}")
        for path in files:
            lists.setdefault(unicodedata.normalize("NFC", path.stem), []).extend(read_names(path))
    return dict(sorted(lists.items()))


def read_names(path: Path) -> list[str]:
    """The names in one file. Empty lines, rules (-----), comments (#), a title and a header are passed over."""
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is larger than {MAX_BYTES // 10**6} MB, the limit for a list of names")
    lines = enumerate(map(tidy, read_text(path).splitlines()), 1)
    rows = [(number, name) for number, name in lines if any(map(str.isalnum, name)) and name[0] != "#"]
    rows = rows[_heading(rows) :]
    if not rows:
        raise DataError(f"{path} holds no names: fill it or remove it")
    for number, name in rows:
        if fault := fault_in(name):
            raise DataError(f"{path}, line {number}: {fault}")
    return [name for _, name in rows]


def _heading(rows: list[tuple[int, str]]) -> int:
    """How many of the numbered rows are a title or a header: they speak of names, end in a colon, or stand apart."""
    for count, (number, text) in reversed(list(enumerate(rows[:_HEADER_ROWS], 1))):
        following = [later - number for later, _ in rows[count : count + 2]]
        apart = len(following) == 2 and following[0] > following[1] - following[0]
        long_words = sum(len(word) > 3 for word in text.split())  # "Mac Giolla Bhríde" is still a name
        if _HEADER.search(text) or text.endswith(":") or (apart and long_words > 2):
            return count
    return 0


def tidy(line: str) -> str:
    """A line without what editors and spreadsheets put round a name, and with one spelling of each character."""
    name = unicodedata.normalize("NFKC", line).translate(_TYPOGRAPHY).strip(' \t,;|"“”')
    name = name[1:-1] if len(name) > 1 and name[0] == name[-1] == "'" else name
    return re.sub(r"[^\S\t]+", " ", _MARKER.sub("", name)).strip()


def fault_in(name: str) -> str | None:
    """Why a tidy line can't be classified, if it can't."""
    if len(name) > MAX_LENGTH:
        return f"a name has at most {MAX_LENGTH} characters, and this has {len(name)}"
    if _COLUMNS.search(name):
        return "this has a number or several columns, and a line must hold one name"
    if not re.search("[A-Za-z]", unicodedata.normalize("NFD", name)):
        return "this name has no Latin letters: romanise it"
    return None
