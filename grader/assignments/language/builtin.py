"""The built-in data: the State of the Union addresses spoken since 1961."""

import re
from pathlib import Path

from ...datasets import Track, write_text
from ...datasets.addresses import addresses

# Not Obama's: the course's training text holds some of those, and a model may have seen it.
VALIDATION = ("1986-Reagan-1", "2006-Bush-1")


def build(folder: Path, track: Track) -> None:
    lines: dict[str, list[str]] = {"train.txt": [], "valid.txt": []}
    for address in track(addresses(), "Reading the addresses"):
        # Cleaning drops line breaks and dashes, so spaces keep the words beside them apart.
        paragraphs = [re.sub("--|[–—]", " - ", paragraph) + " \n" for paragraph in address.paragraphs()]
        lines["valid.txt" if address.name in VALIDATION else "train.txt"] += paragraphs
    for name, text in lines.items():
        write_text(folder / name, "".join(text))
