"""Write a data folder's targets.json: zero is a trivial baseline, full marks what the handout's recipe reaches."""

import math
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from seqlab.data import DataError, read_text

from ...checking import Assignment, Ramp
from ...console import NOTHING_DONE, plain
from ...course import AssignmentSettings, Course
from ...datasets.folders import TARGETS
from ...files import write_json
from ...judge import grade
from ...sandbox.launcher import Launcher
from ...settings import Settings
from .. import StaffError
from ..assignment_setup import CHECKOUT, AssignmentSetup, load_setup
from ..flags import add_assignment_flag
from ..places import COURSE, PUBLIC, calibration_folder, copy_reference, hidden_twin, students_data

Metrics = dict[str, float]
FAIR_GAP = 0.1  # of a ramp, which is 3 points of 30


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_assignment_flag(parser)
    add("--data", type=Path, metavar="DIR", help=f"the students' data: {COURSE / PUBLIC} if made, else the built-in")
    add("--seconds", type=float, default=600, help="a student's time to train (default: 600)")
    add("--threads", type=int, default=2, help="a student's CPU cores (default: 2)")
    add("--seeds", type=int, default=3, metavar="N", help="how many runs (default: 3)")
    add(
        "--margin",
        type=float,
        default=0.03,
        metavar="SHARE",
        help="of the ramp, left below the worst run (default: 0.03)",
    )
    add("--recipe", metavar="FLAGS", help='for one assignment: other training flags, as in --recipe="--epochs 3"')
    add("--force", action="store_true", help=f"replace a {TARGETS} that is there")


def run(args: Namespace) -> int:
    if not (0 < args.seconds < math.inf and args.threads > 0 and args.seeds > 0 and 0 <= args.margin < 1):
        raise StaffError("--seconds, --threads and --seeds must be above 0, and --margin from 0 to below 1")
    found = students_data(args.data, args.names)
    data = {each: folder for each, folder in found.items() if each.ramps and load_setup(each.name).command}
    if not data:
        raise StaffError("there is nothing to calibrate: no chosen assignment scores a trained model")
    if args.recipe is not None and len(data) > 1:
        raise StaffError("--recipe is for one assignment: name it with -a")
    if present := [folder / TARGETS for folder in data.values() if (folder / TARGETS).exists() and not args.force]:
        raise StaffError(f"{present[0]} is there already: add --force to replace it, or choose assignments with -a")
    if locked := [folder for folder in data.values() if not os.access(folder, os.W_OK)]:
        raise StaffError(f"{TARGETS} can't be written in {locked[0]}: calibrate a copy of that folder")
    minutes = len(data) * args.seeds * args.seconds / 60
    print(
        f"Training for up to {minutes:.3g} minutes. Keep the machine idle: a busy one gives targets that are too easy."
    )
    status = 0
    with Launcher() as launcher:
        for assignment, folder in data.items():
            try:
                calibrate(assignment, folder, args, launcher)
            except (DataError, StaffError) as error:
                status = NOTHING_DONE  # nobody watches a run of hours, so the other assignments go on
                print(f"error: {assignment.name}: {plain(str(error))}", file=sys.stderr)
    return status


def calibrate(assignment: Assignment, folder: Path, args: Namespace, launcher: Launcher) -> None:
    """The hidden folder gets the same targets, so that a student's two scores agree."""
    setup, defaults = load_setup(assignment.name), assignment.ramps
    folders = [folder, *filter(None, [hidden_twin(folder)])]
    baselines, home = [setup.baseline(each) for each in folders], calibration_folder(setup, folder)
    runs: list[list[Metrics]] = []  # for each seed, on each folder
    with tempfile.TemporaryDirectory(prefix="seqlab-") as scratch:
        package = copy_reference(Path(scratch))
        for seed in range(args.seeds):
            _train(setup, package, folder, home, seed, args)
            shutil.copyfile(package / setup.weights, Path(scratch, f"{seed}.th"))
            runs.append([dict(_measure(assignment, package, each, launcher)) for each in folders])
            print(f"{setup.name}, seed {seed}: {_listed(runs[-1])}", flush=True)
        print(f"{setup.name}, trivial baseline: {_listed(baselines)}")
        ramps = {
            name: fit(
                name, [own[name] for own in baselines], [own[name] for run in runs for own in run], ramp, args.margin
            )
            for name, ramp in defaults.items()
        }
        name, ramp = next(iter(ramps.items()))
        best = max(range(args.seeds), key=lambda seed: runs[seed][0][name] * (ramp.full - ramp.zero))
        shutil.copyfile(Path(scratch, f"{best}.th"), home / "weights.th")  # for `handout` to prove itself with
    for each in folders:
        write_json(each / TARGETS, {name: vars(ramp) for name, ramp in ramps.items()})
    told = "; ".join(f"{name}: no points at {ramp.zero:g}, full marks at {ramp.full:g}" for name, ramp in ramps.items())
    print(f"Wrote {' and '.join(str(each / TARGETS) for each in folders)}. {told}", flush=True)
    for name, ramp in ramps.items():
        gap = max(abs((run[0][name] - run[-1][name]) / (ramp.full - ramp.zero)) for run in runs)
        if gap > FAIR_GAP:
            print(
                f"warning: one model's {name} differs between the students' data and the hidden data by {gap:.0%} of "
                "the ramp, so grades below full marks may surprise: bring more data, or give this part fewer points",
                file=sys.stderr,
            )


def fit(metric: str, baselines: Sequence[float], scores: Sequence[float], default: Ramp, margin: float) -> Ramp:
    """The ramp on which no baseline earns anything, and the worst score earns everything with room to spare.

    The room is `margin` of the ramp, or the scores' standard deviation if that is more, but at most half the ramp.
    """
    sign = math.copysign(1, default.full - default.zero)
    zero, worst = max(sign * value for value in baselines), min(sign * value for value in scores)
    if worst <= zero:
        raise StaffError(
            f"a run's {metric} is {sign * worst:.4g}, no better than the trivial baseline's {sign * zero:.4g}, "
            "so no targets were written: allow more --seconds, try another --recipe, or bring more data"
        )
    room = max(margin * (worst - zero), min(statistics.pstdev(scores), (worst - zero) / 2))
    digits = 2 - math.floor(math.log10(worst - room - zero))  # three for the ramp's length
    zero, full = math.ceil(zero * 10**digits), math.floor((worst - room) * 10**digits)
    return Ramp(*(round(sign * value / 10**digits, digits) + 0.0 for value in (zero, full)))


def _train(setup: AssignmentSetup, package: Path, data: Path, home: Path, seed: int, args: Namespace) -> None:
    recipe = setup.recipe if args.recipe is None else shlex.split(args.recipe)
    budget = ["--seconds", str(args.seconds)] if setup.fills_the_time else []
    flags = ["--data", str(data.resolve()), "--log_dir", str(home.resolve()), "--device", "cpu", "--seed", str(seed)]
    home.mkdir(parents=True, exist_ok=True)
    log, python_path = home / f"seed-{seed}.txt", os.pathsep.join([str(package.parent), str(CHECKOUT)])
    environment = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(args.threads)) | {"PYTHONPATH": python_path}
    # As `python -m`, but the copy comes before the working folder, whose own weights must stay as they are.
    start = "import runpy, sys; sys.path.pop(0); runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
    command = [sys.executable, "-c", start, setup.command, *flags, *budget, "--promote", *recipe]
    print(f"{setup.name}, seed {seed}: python -m {shlex.join([setup.command, *budget, *recipe])} > {log}", flush=True)
    (package / setup.weights).unlink(missing_ok=True)
    with log.open("wb") as output:
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=os.environ | environment)
    if not (package / setup.weights).exists():
        raise StaffError(f"training {setup.name} failed: {''.join(read_text(log).splitlines()[-1:])} (see {log})")


def _measure(assignment: Assignment, package: Path, data: Path, launcher: Launcher) -> Iterator[tuple[str, float]]:
    """The graded metrics, as the judge computes them."""
    for part in (part for part in assignment.parts if part.targets):
        others = tuple(each.name for each in assignment.parts if each is not part)
        course = Course({assignment.name: AssignmentSettings(given=others)})
        report = grade(package, launcher, Settings((assignment.name,), data=data, reveal=True), course=course)
        [result] = report.assignments[0].parts
        if not part.targets.keys() <= result.metrics.keys():
            failed = next(check for check in reversed(result.checks) if check.status != "passed")
            raise StaffError(f"the trained {assignment.name} model could not be scored on {data}: {failed.message}")
        yield from ((metric, result.metrics[metric]) for metric in part.targets)


def _listed(on_each_folder: list[Metrics]) -> str:
    public, *hidden = ("  ".join(f"{name} {value:.4g}" for name, value in own.items()) for own in on_each_folder)
    return f"{public} (hidden: {hidden[0]})" if hidden else public
