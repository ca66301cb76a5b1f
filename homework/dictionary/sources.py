"""Which files a command reads. What the --data folders lack is taken from the built-in data."""

import hashlib
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from ..common.data import BUILT_IN
from ..common.errors import UserError
from .vectors import TABLE, built_in_folder

TRAINING = "train.tok"
EVALUATION = ("concept_descriptions.tok", "valid.tok")  # the first of them that a folder has
_BUILT = BUILT_IN / "dictionary"


class Sources:
    """The files for these folders, if any. Tables made from an `embeddings_path` are kept under `cache`."""

    def __init__(self, folders: list[Path], embeddings_path: str | None, cache: Path) -> None:
        for folder in folders:
            if not any((folder / name).is_file() for name in (TRAINING, *EVALUATION, TABLE)):
                raise UserError(f"{folder} is not a folder with {TRAINING}, {', '.join(EVALUATION)} or {TABLE}")
        self.folders, self.embeddings_path, self.cache = folders, embeddings_path, cache

    @property
    def training(self) -> list[Path]:
        return self._own(TRAINING) or [self._borrowed(TRAINING)]

    @property
    def evaluation(self) -> list[Path]:
        own = self._own(*EVALUATION)
        if not own and (training := self._own(TRAINING)):
            raise UserError(f"{training[0].parent} has no valid.tok: move some lines of {TRAINING} into one")
        return own or [self._borrowed("valid.tok")]

    @property
    def table(self) -> Path:
        if self.embeddings_path:
            return self._prepared / TABLE
        return (self._own(TABLE) or [built_in_folder() / TABLE])[0]

    def _own(self, *names: str) -> list[Path]:
        """From each folder, the first of these files that it has."""
        present = ([folder / name for name in names if (folder / name).is_file()] for folder in self.folders)
        return [paths[0] for paths in present if paths]

    def _borrowed(self, name: str) -> Path:
        """A built-in file. With vectors of the user's own, nothing is downloaded for the sake of it."""
        return (self._prepared if self.embeddings_path and not _BUILT.is_dir() else built_in_folder()) / name

    @cached_property
    def _prepared(self) -> Path:
        """A folder with the table for `embeddings_path`, and with WordNet's definitions if there are no others."""
        source = Path(str(self.embeddings_path))
        if not source.exists():
            raise UserError(f"--embeddings_path {source}: there is no such file or folder")
        pairs = [*self.training, *self.evaluation] if self._own(TRAINING) else sorted(_BUILT.glob("*.tok"))
        files = [*pairs, *(sorted(filter(Path.is_file, source.iterdir())) if source.is_dir() else [source])]
        versions = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        folder = self.cache / hashlib.sha256(ascii(versions).encode()).hexdigest()[:16]
        if not (folder / TABLE).exists():  # the grader owns the making of data, and says why it failed
            command = [sys.executable, "-m", "grader.assignments.dictionary.prepare", str(folder)]
            command += [f"--embeddings_path={source}", *(["--pairs", *map(str, pairs)] if pairs else [])]
            if subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
                raise SystemExit(2)
        return folder
