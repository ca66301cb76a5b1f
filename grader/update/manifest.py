"""handout.json: what was handed out, so that the student's work can be told from it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import UpdateError

MANIFEST = "handout.json"
ANSWERS = "homework/answers.md"


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:24]


@dataclass
class Manifest:
    versions: dict[str, str]  # by assignment: the handout that it came from
    made: dict[str, str]  # by version, for every handout that this folder has taken in: when, in UTC
    digests: dict[str, str]  # by path
    owners: dict[str, str]  # by path: the assignment, unless the file is shared
    originals: dict[str, str]  # by path: the text of each file that is the student's to edit
    superseded: list[str] = field(default_factory=list)  # the digests of earlier originals

    @classmethod
    def parse(cls, contents: bytes, label: str) -> "Manifest":
        try:
            manifest = cls(**json.loads(contents))
            tables = (manifest.versions, manifest.made, manifest.digests, manifest.owners, manifest.originals)
            if {type(value) for table in tables for value in table.values()} == {str} and manifest.latest:
                return manifest
        except (ValueError, RecursionError, TypeError, AttributeError, KeyError):
            pass
        raise UpdateError(f"{label} is damaged: get it again from the handout's zip")

    @classmethod
    def of(cls, folder: Path) -> "Manifest":
        if not (folder / MANIFEST).is_file():
            raise UpdateError(f"there is no {MANIFEST} here: run this in your handout's top folder, beside homework/")
        return cls.parse((folder / MANIFEST).read_bytes(), MANIFEST)

    @property
    def latest(self) -> str:
        """The version of the newest handout."""
        return max(self.versions.values(), key=self.made.__getitem__)

    def is_untouched(self, path: str, text: str) -> bool:
        """Whether `text` is as some handout gave it."""
        return text.strip() == self.originals.get(path, "").strip() or digest(text.strip().encode()) in self.superseded

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"
