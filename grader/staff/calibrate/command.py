"""Write a data folder's targets.json: zero is the best that needs no training, full marks what the recipe reaches."""

import math
import os
import shlex
import shutil
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from seqlab.data import DataError
from seqlab.data.curve import CURVE, make_curve

from ...checking import Assignment, Ramp
from ...console import NOTHING_DONE, plain
from ...datasets.folders import TARGETS
from ...files import write_json
from ...sandbox.launcher import Launcher
from .. import StaffError
from ..assignment_setup import load_setup
from ..data.command import split_if_missing
from ..flags import add_assignment_flag
from ..places import COURSE, PUBLIC, calibration_folder, copy_reference, hidden_twin, students_data, targets_of
from .bench import Bench, Metrics
from .fitting import apart, best_of, fit, luckiest

RESULTS = "*/*/result.json"  # one for each run
FAIR_GAP = 0.1  # of a ramp, which is 3 points of 30


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_assignment_flag(parser)
    add("--data", type=Path, metavar="DIR", help=f"the students' data (default: {COURSE / PUBLIC}, made if missing)")
    add("--seconds", type=float, default=600, help="a student's time to train (default: 600)")
    add("--threads", type=int, default=2, help="a student's CPU cores (default: 2)")
    add("--seeds", type=int, default=3, metavar="N", help="how many runs (default: 3)")
    add("--untrained", type=int, default=20, metavar="N", help="how many untrained models to score (default: 20)")
    add(
        "--margin",
        type=float,
        default=0.03,
        metavar="SHARE",
        help="the share of the ramp by which full marks are easier than the worst run (default: 0.03)",
    )
    add("--recipe", metavar="FLAGS", help='for one assignment: other training flags, as in --recipe="--epochs 3"')
    add("--force", action="store_true", help=f"replace a {TARGETS} that is there")


def run(args: Namespace) -> int:
    if not (0 < args.seconds < math.inf and min(args.threads, args.seeds, args.untrained) > 0 and 0 <= args.margin < 1):
        raise StaffError(
            "--seconds, --threads, --seeds and --untrained must be above 0, and --margin from 0 to below 1"
        )
    if not args.data:
        split_if_missing(args.names)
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
    print(f"Runs to train: {len(data) * args.seeds}. Keep the machine idle, or a timed run's targets are too easy.")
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
    setup, folders = load_setup(assignment.name), [folder, *filter(None, [hidden_twin(folder)])]
    home = calibration_folder(setup, folder)
    if args.recipe is not None:
        setup = replace(setup, recipe=tuple(shlex.split(args.recipe)))
    with tempfile.TemporaryDirectory(prefix="seqlab-") as scratch:
        bench = Bench(assignment, setup, copy_reference(Path(scratch)), folder, home, args.threads, launcher)
        zeros = without_training(bench, folders, args.untrained)
        runs: dict[Path, list[Metrics]] = {}  # by weights file, on each folder
        earlier = set(home.glob(RESULTS))
        for seed in range(args.seeds):
            [weights] = bench.train(setup.flags(args.seconds), [seed], f"seed {seed}", home)
            runs[weights] = [_scores(bench, weights, each) for each in folders]
            print(f"{setup.name}, seed {seed}: {_listed(runs[weights])}", flush=True)
        ramps = fit_all(assignment, zeros, [own for run in runs.values() for own in run], args.margin)
        ends = {name: (ramp.zero, ramp.full) for name, ramp in ramps.items()}
        counted = assignment.choose_targets(ends) if assignment.choose_targets else ends
        first = next((name for name in ramps if name in counted), next(iter(ramps)))
        by_score = {run[0][first]: weights for weights, run in runs.items()}
        shutil.copyfile(by_score[best_of([*by_score], ramps[first])], home / "weights.th")  # `handout` proves with it
    make_curve([path.parent for path in sorted(set(home.glob(RESULTS)) - earlier)], folder / CURVE)
    for each in folders:
        write_json(each / TARGETS, {name: {"zero": ramp.zero, "full": ramp.full} for name, ramp in ramps.items()})
    in_force = targets_of(setup.name, folder).items()
    told = "; ".join(f"{name}: no points at {ramp.zero:g}, full marks at {ramp.full:g}" for name, ramp in in_force)
    print(f"Wrote {' and '.join(str(each / TARGETS) for each in folders)}. {told}", flush=True)
    if (gap := max(apart(run[0][first], run[-1][first], ramps[first]) for run in runs.values())) > FAIR_GAP:
        print(
            f"warning: one model's {first} differs between the students' data and the hidden data by {gap:.0%} of "
            "the ramp, so grades below full marks may be a surprise: bring more data, or give this part fewer points",
            file=sys.stderr,
        )


def without_training(bench: Bench, folders: list[Path], seeds: int) -> Metrics:
    """For each metric, the best that the assignment's own baseline reaches, or a lucky untrained model."""
    name, ramps = bench.setup.name, bench.assignment.ramps
    baselines = [bench.setup.baseline(each) for each in folders]
    print(f"{name}, the best baseline that needs no training: {_listed(baselines)}", flush=True)
    files = bench.train(
        [*bench.setup.recipe, "--steps", "0"], range(seeds), "untrained", bench.package.with_name("log")
    )
    untrained = [bench.measure(weights, folders[-1])[0] for weights in files]  # what has no score earns no points
    scores = {metric: found for metric in ramps if (found := [own[metric] for own in untrained if metric in own])}
    lucky = {metric: luckiest(values, ramps[metric]) for metric, values in scores.items()}
    best = {metric: best_of(values, ramps[metric]) for metric, values in scores.items()}
    print(f"{name}, the best of {seeds} untrained: {_listed([best])}. With more luck: {_listed([lucky])}", flush=True)
    rivals = {metric: [own[metric] for own in (*baselines, lucky) if metric in own] for metric in ramps}
    return {metric: best_of(values, ramps[metric]) for metric, values in rivals.items() if values}


def fit_all(assignment: Assignment, zeros: Metrics, scores: list[Metrics], margin: float) -> dict[str, Ramp]:
    """A ramp for each metric that training is seen to improve. There must be one."""
    ramps, misses = {}, []
    for name, default in assignment.ramps.items():
        if name not in zeros or not all(name in own for own in scores):
            misses.append(f"{name} was not measured")
        elif ramp := fit([zeros[name]], [own[name] for own in scores], default, margin):
            ramps[name] = ramp
        else:
            misses.append(f"a run's {name} is no better than the {zeros[name]:.4g} that needs no training")
    if not ramps:
        raise StaffError(
            f"{'; '.join(misses)}, so no targets were written: allow more --seconds, try another --recipe, or bring"
            " more data"
        )
    for miss in misses:
        print(f"{assignment.name}: {miss}, so it gets no target")
    return ramps


def _scores(bench: Bench, weights: Path, data: Path) -> Metrics:
    metrics, failure = bench.measure(weights, data)
    if not metrics:
        raise StaffError(f"the trained {bench.setup.name} model could not be scored on {data}: {failure}")
    return metrics


def _listed(on_each_folder: list[Metrics]) -> str:
    public, *hidden = ("  ".join(f"{name} {value:.4g}" for name, value in own.items()) for own in on_each_folder)
    return f"{public} (hidden: {hidden[0]})" if hidden else public or "no score"
