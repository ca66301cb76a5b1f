"""Which files a command reads. What the --data folders lack is taken from the built-in data."""

import hashlib
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from ..common.errors import UserError
from .vectors import TABLE, built_in_folder

TRAINING = "train.tok"
EVALUATION = ("concept_descriptions.tok", "valid.tok")  # the first of them that a folder has


class Sources:
    """The files for these folders, if any. Tables made from an `embeddings_path` are kept under `cache`."""

    def __init__(self, folders: list[Path], embeddings_path: str | None, cache: Path) -> None:
        for folder in folders:
            if not any((folder / name).is_file() for name in (TRAINING, *EVALUATION, TABLE)):
                raise UserError(f"{folder} is not a folder with {TRAINING}, {', '.join(EVALUATION)} or {TABLE}")
        self.folders, self.embeddings_path, self.cache = folders, embeddings_path, cache

    @property
    def training(self) -> list[Path]:
        return self._own(TRAINING) or [self._fallback / TRAINING]

    @property
    def evaluation(self) -> list[Path]:
        own = self._own(*EVALUATION)
        if not own and (training := self._own(TRAINING)):
            raise UserError(f"{training[0].parent} has no valid.tok: move some lines of {TRAINING} into one")
        return own or [self._fallback / "valid.tok"]

    @property
    def table(self) -> Path:
        own = [] if self.embeddings_path else self._own(TABLE)
        return own[0] if own else self._fallback / TABLE

    def _own(self, *names: str) -> list[Path]:
        """From each folder, the first of these files that it has."""
        present = ([folder / name for name in names if (folder / name).is_file()] for folder in self.folders)
        return [paths[0] for paths in present if paths]

    @cached_property
    def _fallback(self) -> Path:
        if not self.embeddings_path:
            return built_in_folder()
        source = Path(self.embeddings_path)
        if not source.exists():
            raise UserError(f"--embeddings_path {source}: there is no such file or folder")
        pairs = [*self._own(TRAINING), *self._own(*EVALUATION)] if self._own(TRAINING) else []
        files = [*pairs, *(sorted(filter(Path.is_file, source.iterdir())) if source.is_dir() else [source])]
        versions = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        folder = self.cache / hashlib.sha256(ascii(versions).encode()).hexdigest()[:16]
        if not (folder / TABLE).exists():  # the grader owns the making of data, and says why it failed
            command = [sys.executable, "-m", "grader.assignments.dictionary.prepare", str(folder)]
            command += [f"--embeddings_path={source}", *(["--pairs", *map(str, pairs)] if pairs else [])]
            if subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
                raise SystemExit(2)
        return folder
