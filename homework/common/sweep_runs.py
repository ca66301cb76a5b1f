"""The runs of a sweep: which are done, and training those that are not."""

import hashlib
import inspect
import io
import json
import math
import re
import shutil
import traceback
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from . import checkpoint
from .cli import choose_device, starting_point
from .console import INTERRUPTED
from .data import fingerprint
from .errors import UserError
from .files import read_text, replacing
from .loop import Run
from .plots import read_curves
from .runs import CHECKPOINT, CURVES, RESULT
from .sweep_grid import Setting
from .sweep_report import Outcome, Row
from .task import Task

MANIFEST = "sweep.json"  # each run's folder, and a hash of all that decides its result
OUTPUT = "output.txt"


class Sweep:
    """Every setting with every seed, in log_dir/<assignment>/sweep-<name>/, which has a folder for each run."""

    def __init__(
        self, task_class: type[Task[Any]], settings: list[Setting], seeds: list[int], log_dir: Path, name: str | None
    ) -> None:
        self.task_class, self.log_dir = task_class, log_dir
        self.rows = [Row(setting, [Outcome(seed) for seed in seeds]) for setting in settings]
        self.runs: dict[str, tuple[Row, int]] = {}  # folder name -> the row, and the place in its outcomes
        self.identities: dict[str, str] = {}
        contents = cache(fingerprint)  # settings mostly share their files
        for row in self.rows:
            row.setting.args.device = choose_device(row.setting.args.device)
            identity = _hash([vars(row.setting.args), [contents(files) for files in self._inputs(row.setting.args)]])
            stem = re.sub(r"[^\w.,=+-]+", "_", row.setting.label.replace(", ", ","))[:80]
            if any(taken.lower().startswith(f"{stem},seed=".lower()) for taken in self.runs):
                stem += f"_{identity}"
            for place, seed in enumerate(seeds):
                self.runs[f"{stem},seed={seed}"] = row, place
                self.identities[f"{stem},seed={seed}"] = identity
        self.folder = log_dir / task_class.name / f"sweep-{name or _hash(self.identities)}"

    def _inputs(self, args: Namespace) -> list[tuple[Path, ...]]:
        """The code, the data and the first weights. When they change, an earlier result no longer holds."""
        task = self.task_class(args)
        code = tuple(Path(inspect.getfile(self.task_class)).parent.glob("*.py"))
        data = tuple(path for folder in task.folders for path in task.training_files(folder))
        start = starting_point(task.name, args)
        return [code, data, (start,) if start else ()]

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
            with replacing(manifest) as partial:
                partial.write_text(json.dumps(known | self.identities, indent=1), encoding="utf-8")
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
        return True

    def train(self, run: str) -> None:
        """Train the run, from its checkpoint if it was cut short. What it prints goes into its folder."""
        folder, args = self.folder / run, self._arguments(run)
        saved = folder / CHECKPOINT
        if saved.exists() and not checkpoint.read(saved)["resume"]["finished"]:
            args.restore = True
        elif folder.exists():  # killed with nothing to go on from
            shutil.rmtree(folder)
        printed = io.StringIO()
        try:
            with redirect_stdout(printed):
                status = Run(self.task_class(args), starting_point(self.task_class.name, args)).train()
        except Exception:
            printed.write(traceback.format_exc())
            raise
        finally:
            folder.mkdir(exist_ok=True)
            with (folder / OUTPUT).open("a", encoding="utf-8", errors="replace") as file:
                file.write(printed.getvalue())
        if status == INTERRUPTED:
            raise KeyboardInterrupt

    def sample(self, run: str) -> str:
        """Something that a finished run's model writes or says."""
        task = self.task_class(self._arguments(run))
        model = task.load(self.folder / run / CHECKPOINT).to(task.device)
        torch.manual_seed(task.args.seed)
        with torch.no_grad():
            return task.sample_or_fault(model)

    def _arguments(self, run: str) -> Namespace:
        place = {"log_dir": str(self.log_dir), "run_name": f"{self.folder.name}/{run}"}
        flags = vars(self.runs[run][0].setting.args) | place | {"seed": self.outcome(run).seed, "no_promote": True}
        return Namespace(**flags)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:8]


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(read_text(path)) if path.exists() else {}
    except json.JSONDecodeError:
        raise UserError(f"{path} is damaged: delete its folder, or choose another --sweep_name") from None
