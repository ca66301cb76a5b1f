"""Trains a copy of the reference solution, and scores its weights as the judge does."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seqlab.data import read_text

from ...checking import Assignment
from ...course import AssignmentSettings, Course
from ...judge import grade
from ...sandbox.launcher import Launcher
from ...settings import Settings
from .. import StaffError
from ..assignment_setup import CHECKOUT, AssignmentSetup

Metrics = dict[str, float]

# As `python -m`, once for each seed, and the copy comes before the working folder, whose weights must stay as they are.
RUNNER = """
import json, os, runpy, sys
sys.path.pop(0)
command, flags, weights, outputs = json.loads(sys.argv[1])
for seed, output in outputs:
    sys.argv[1:] = [*flags, "--seed", str(seed)]
    runpy.run_module(command, run_name="__main__", alter_sys=True)
    os.replace(weights, output)
"""


@dataclass(frozen=True)
class Bench:
    assignment: Assignment
    setup: AssignmentSetup
    package: Path  # the copy
    data: Path
    home: Path  # for what the runs print
    threads: int
    launcher: Launcher

    def train(self, flags: Sequence[str], seeds: Sequence[int], label: str, log_dir: Path) -> list[Path]:
        """Run the training command with each seed, in one process. Returns the weights files."""
        name, command, log = self.setup.name, self.setup.command, self.home / f"{label.replace(' ', '-')}.txt"
        print(f"{name}, {label}: python -m {shlex.join([command, *flags])} > {log}", flush=True)
        where = ["--data", str(self.data.resolve()), "--log_dir", str(log_dir.resolve()), "--device", "cpu"]
        outputs = {seed: self.package.with_name(f"{label}-{seed}.th") for seed in seeds}
        job = [command, [*where, "--promote", *flags], self.package / self.setup.weights, [*outputs.items()]]
        environment = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(self.threads))
        environment["PYTHONPATH"] = os.pathsep.join([str(self.package.parent), str(CHECKOUT)])
        self.home.mkdir(parents=True, exist_ok=True)
        (self.package / self.setup.weights).unlink(missing_ok=True)
        with log.open("wb") as output:
            arguments = [sys.executable, "-c", RUNNER, json.dumps(job, default=str)]
            subprocess.run(
                arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=os.environ | environment
            )
        if not all(path.exists() for path in outputs.values()):
            raise StaffError(f"training {name} failed: {''.join(read_text(log).splitlines()[-1:])} (see {log})")
        return list(outputs.values())

    def measure(self, weights: Path, data: Path) -> tuple[Metrics, str]:
        """The graded metrics as the judge computes them, and the last failure, which may say why one is missing."""
        shutil.copyfile(weights, self.package / self.setup.weights)
        name, others = self.setup.name, tuple(part.name for part in self.assignment.parts if not part.targets)
        course = Course({name: AssignmentSettings(given=others)})
        [result] = grade(
            self.package, self.launcher, Settings((name,), data=data, reveal=True), course=course
        ).assignments
        checks = [check for part in result.parts for check in part.checks]
        if broken := [check for check in checks if check.status == "error"]:
            raise StaffError(f"the {name} model could not be scored on {data}: {broken[0].message}")
        metrics = {metric: value for part in result.parts for metric, value in part.metrics.items()}
        failures = [check.message for check in checks if check.status == "failed"]
        return {metric: metrics[metric] for metric in self.assignment.ramps if metric in metrics}, "".join(
            failures[-1:]
        )
