"""The runs of a sweep: which are done, and training those that are not."""

import hashlib
import inspect
import io
import json
import math
import re
import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .. import checkpoint
from ..console import FAILED, INTERRUPTED
from ..data import read_text
from ..data.curve import read_curves
from ..devices import choose_device
from ..errors import UserError
from ..files import append, fingerprint, write
from ..run_folders import CHECKPOINT, CURVES, RESULT
from ..settings import Assignment
from .grid import Setting
from .report import Outcome, Row

MANIFEST = "sweep.json"  # each run's folder, and a hash of all that decides its result
OUTPUT = "output.txt"
NOT_DATA = (".json", ".md", ".npz", ".png", ".py", ".th", ".zip")  # what else lies beside data, or is cached there


class Sweep:
    """Every setting with every seed, in log_dir/<assignment>/sweep-<name>/, which has a folder for each run."""

    def __init__(
        self,
        assignment: Assignment,
        settings: list[Setting],
        seeds: list[int],
        log_dir: Path,
        name: str | None,
        samples: bool,
    ) -> None:
        self.assignment, self.log_dir, self.shows_samples = assignment, log_dir, samples
        self.rows = [Row(setting, [Outcome(seed) for seed in seeds]) for setting in settings]
        self.runs: dict[str, tuple[Row, int]] = {}  # folder name -> the row, and the place in its outcomes
        self.identities: dict[str, str] = {}
        contents = cache(fingerprint)  # settings mostly share their files
        for row in self.rows:
            row.setting.args.device = choose_device(row.setting.args.device)
            identity = _hash([row.setting.args.flags, [contents(files) for files in self._inputs(row.setting)]])
            stem = re.sub(r"[^\w.,=+-]+", "_", row.setting.label.replace(", ", ","))[:80]
            if any(taken.lower().startswith(f"{stem},seed=".lower()) for taken in self.runs):
                stem += f"_{identity}"
            for place, seed in enumerate(seeds):
                self.runs[f"{stem},seed={seed}"] = row, place
                self.identities[f"{stem},seed={seed}"] = identity
        self.folder = log_dir / assignment.name / f"sweep-{name or _hash(self.identities)}"

    def _inputs(self, setting: Setting) -> list[tuple[Path, ...]]:
        """The code, the data and the first weights. When they change, an earlier result no longer holds."""
        args = setting.args
        scripts = [Path(inspect.getfile(kind)) for kind in type(args).__mro__ if hasattr(kind, "assignment")]
        code = tuple(path for script in scripts for path in script.parent.glob("*.py"))
        data = tuple(
            path
            for folder in args.folders  # one that is not the assignment's own may hold the others' too
            for path in folder.glob("**/*" if folder.name == self.assignment.name else "*")
            if path.is_file() and path.suffix not in NOT_DATA and not path.name.startswith(".")
        )
        return [code, data, (args.start,) if args.start else ()]

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the sweep's folder, once it is certain that the runs in it are this sweep's."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".lock").acquire(timeout=0)
        except Timeout:
            raise UserError(f"another sweep is running in {self.folder}") from None
        with lock:
            manifest = self.folder / MANIFEST
            known = _read_json(manifest)
            if any((self.folder / run).exists() and known.get(run) != new for run, new in self.identities.items()):
                raise UserError(f"{self.folder} was made with other flags, code or data: choose another --sweep_name")
            write(manifest, json.dumps(known | self.identities, indent=1))
            yield

    def outcome(self, run: str) -> Outcome:
        row, place = self.runs[run]
        return row.outcomes[place]

    def collect(self, run: str) -> bool:
        """Read what the run has left on disk into its outcome. Returns whether it has come to an end."""
        result, outcome = _read_json(self.folder / run / RESULT), self.outcome(run)
        if result.get("status") not in ("finished", "diverged"):
            return False
        outcome.steps, outcome.seconds = result["steps"], result["seconds"]
        outcome.curves = read_curves(self.folder / run) if (self.folder / run / CURVES).exists() else {}
        outcome.status = "diverged"
        if math.isfinite(result["metrics"].get(result["metric"], math.nan)):
            outcome.status, outcome.metrics = "finished", result["metrics"]
            outcome.sample = result.get("sample", "") if self.shows_samples else ""
        return True

    def train(self, run: str) -> None:
        """Train the run, from its checkpoint if it was cut short. What it prints goes into its folder."""
        folder, setting = self.folder / run, self.runs[run][0].setting
        args = copy(setting.args)
        args.log_dir, args.run_name, args.seed = str(self.log_dir), f"{self.folder.name}/{run}", self.outcome(run).seed
        args.no_promote, args.draws_curves = True, False
        args.no_check |= self.outcome(run) is not self.runs[run][0].outcomes[0]  # once for each setting
        saved = folder / CHECKPOINT
        if saved.exists() and not checkpoint.read(saved)["resume"]["finished"]:
            args.restore, args.start = True, saved
        elif folder.exists():  # killed with nothing to go on from
            shutil.rmtree(folder)
        printed = io.StringIO()
        try:
            with redirect_stdout(printed):
                setting.command.run(args)
        except SystemExit as end:
            if end.code == INTERRUPTED:
                raise KeyboardInterrupt from None
            if end.code != FAILED:  # which is a run that diverged, as its result says
                raise
        except Exception:
            printed.write(traceback.format_exc())
            raise
        finally:
            folder.mkdir(exist_ok=True)
            append(folder / OUTPUT, printed.getvalue())


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:8]


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(read_text(path)) if path.exists() else {}
    except json.JSONDecodeError:
        raise UserError(f"{path} is damaged: delete its folder, or choose another --sweep_name") from None
