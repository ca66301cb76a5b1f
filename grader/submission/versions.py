"""Which handout a submission was made from. It is the student's own word, so it is checked only for its form."""

import json
import re
from pathlib import Path

RECORD = "handout.json"  # bundle.py writes it: {"versions": {"language": "20270115-4be0c2"}}
VERSION = r"\d{8}-[0-9a-f]{6}"
ENOUGH = 10_000  # bytes


def handout_versions(package: Path) -> dict[str, str]:
    """By assignment. Without a record, the version that answers.md names, if any, is under "", for them all."""
    try:
        recorded = json.loads(_start_of(package / RECORD))["versions"].items()
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        recorded = [("", found) for found in re.findall(f"Handout ({VERSION})", _start_of(package / "answers.md"))[:1]]
    return {name: str(version) for name, version in recorded if re.fullmatch(VERSION, str(version))}


def _start_of(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(ENOUGH)
