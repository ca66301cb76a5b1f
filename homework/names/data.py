"""Lists of names on disk: a file <Class>.txt for each class, with a name on each line."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from ..common.errors import UserError
from ..common.files import read_text

MAX_LENGTH = 100  # characters in a name
MAX_BYTES = 20_000_000  # in a file
MAX_CLASSES = 500

_LIST = re.compile(r"(?!\.|(readme|licen[cs]e)\.txt$).+\.txt", re.IGNORECASE)
_HEADER = re.compile(r"(\w+ )?((last|family)[ _]?|sur)?names?:?", re.IGNORECASE)
_HEADER_ROWS = 3  # a title may stand above the header


def class_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder} is a file: --data takes the folder that holds the lists of names")
    files = sorted(path for path in folder.iterdir() if _LIST.fullmatch(path.name))
    if not 2 <= len(files) <= MAX_CLASSES:
        raise UserError(f"{folder} must hold from 2 to {MAX_CLASSES} lists such as Irish.txt, and holds {len(files)}")
    return files


def read_classes(folders: Iterable[Path]) -> dict[str, list[str]]:
    """Each class, in alphabetical order, with its names from all the folders."""
    classes: dict[str, list[str]] = {}
    for folder in folders:
        for path in class_files(folder):
            classes.setdefault(unicodedata.normalize("NFC", path.stem), []).extend(read_names(path))
    return dict(sorted(classes.items()))


def read_names(path: Path) -> list[str]:
    """The names in one file. Lines without letters, comments (#) and a header are passed over."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES // 10**6} MB, the limit for a list of names")
    lines = enumerate(map(tidy, read_text(path).split("\n")), 1)
    rows = [(number, name) for number, name in lines if any(map(str.isalpha, name)) and name[0] != "#"]
    headers = [place for place, (_, name) in enumerate(rows[:_HEADER_ROWS], 1) if _HEADER.fullmatch(name)]
    rows = rows[max(headers, default=0) :]
    if not rows:
        raise UserError(f"{path} holds no names: fill it or remove it")
    for number, name in rows:
        if fault := fault_in(name):
            raise UserError(f"{path}, line {number}: {fault}")
    return [name for _, name in rows]


def tidy(line: str) -> str:
    """A line without what editors and spreadsheets put round a name, and with one spelling of each character."""
    name = unicodedata.normalize("NFKC", line).replace("’", "'").replace("‘", "'").strip(' \t,;"“”\ufeff')
    return name[1:-1].strip() if len(name) > 1 and name[0] == name[-1] == "'" else name


def fault_in(name: str) -> str | None:
    """Why a tidy line can't be classified, if it can't."""
    if len(name) > MAX_LENGTH:
        return f"a name has at most {MAX_LENGTH} characters, and this has {len(name)}"
    if re.search(r"\t|[,;]\S", name):  # "Davis, Jr." is one name
        return "this has several columns, and a line must hold one name"
    if not re.search("[A-Za-z]", unicodedata.normalize("NFD", name)):
        return "this name has no Latin letters: romanise it"
    return None
