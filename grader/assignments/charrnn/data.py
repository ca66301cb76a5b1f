"""The validation pieces, cut by the judge itself: a submission's corpus.py is not trusted."""

import math
from pathlib import Path

from seqlab.data import DataError, read_text

PIECE = 256
MAX_PIECES = 1000
MIN_CHARACTERS = 100
MAX_BYTES = 500_000_000


def text_files(folder: Path) -> list[Path]:
    files = [path for path in folder.iterdir() if path.suffix.lower() == ".txt" and not path.name.startswith(".")]
    return sorted(files, key=lambda path: path.name)


def recognises(folder: Path) -> bool:
    """Whether `folder` holds one text, which is no table. Several texts need a folder named charrnn."""
    files = text_files(folder)
    if len(files) != 1 or not files[0].is_file() or any(folder.glob("*.tok")):
        return False
    with files[0].open("rb") as file:
        lines = [line.strip() for line in file.read(4096).splitlines() if line.strip()]
    return 2 * sum(b"\t" in line for line in lines) <= len(lines)


def is_split(folder: Path) -> bool:
    return (folder / "train.txt").is_file() and (folder / "valid.txt").is_file()


def read_pieces(folder: Path) -> list[str]:
    """The validation text in pieces of 256 characters: all of them, or at most 1,000, evenly spaced.

    It is valid.txt, if that lies beside a train.txt. Otherwise it is the last 10% of all the .txt files.
    """
    split = is_split(folder)
    files, name = ([folder / "valid.txt"], folder / "valid.txt") if split else (text_files(folder), folder)
    if not files:
        raise DataError(f"there is no .txt file in {folder}")
    if sum(path.stat().st_size for path in files) > MAX_BYTES:
        raise DataError(f"{name} holds more than {MAX_BYTES // 10**6} MB of text: use a part of it")
    text = "".join(f"{body}\n" for path in files if (body := read_text(path).strip("\n")))
    if len(text) < MIN_CHARACTERS:
        raise DataError(f"{name} holds {len(text)} characters of text, and {MIN_CHARACTERS} is the least")
    starts = range(0 if split else len(text) * 9 // 10, len(text), PIECE)
    return [text[start : start + PIECE] for start in starts[:: math.ceil(len(starts) / MAX_PIECES)]]
