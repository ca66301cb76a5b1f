"""The time to full marks with each task sheet's recipe: python -m benchmarks.recipes [NAME]... [--against PATH]

Each run trains a copy of homework/, which the grader then scores. Any other flag goes to this checkout's recipes.
"""

import argparse
import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from grader.staff.assignment_setup import load_setup

from .measure import ROOT, Cost, python

# The recipes of version 0.1.0. Its translation sheet says --seconds 600, so this is a shorter run that was enough.
RELEASED = {
    "charrnn": "--n_epochs 10000",
    "dictionary": "--pretrained_input",
    "translation": "--steps 800 --schedule decay --precision auto",
}


class Trial(NamedTuple):
    name: str
    label: str
    code: list[Path]  # a homework folder, and any that are laid over it
    flags: list[str]


def train(trial: Trial, folder: Path, data: Path) -> Cost:
    for layer in trial.code:
        shutil.copytree(layer, folder / "homework", ignore=shutil.ignore_patterns("*.th"), dirs_exist_ok=True)
    (folder / "data").symlink_to(ROOT / "data")
    flags = [*trial.flags, "--data", data, "--device", "cpu"]
    return python("-m", load_setup(trial.name).command, *flags, cwd=folder)  # the copy comes first on the path


def graded(name: str, folder: Path, data: Path) -> str:
    """The metric and the points of the part that scores the weights."""
    python("-m", "grader", folder / "homework", "-a", name, "-k", "training", "--data", data, "--json", folder / "json")
    [assignment] = json.loads((folder / "json").read_bytes())["assignments"]
    [part] = (part for part in assignment["parts"] if part["name"] == "training")
    metrics = ", ".join(f"{metric} {value:.4g}" for metric, value in part["metrics"].items())
    return f"{metrics}: {part['score']:g} of {part['max_score']:g} points"


def run_all(trials: list[Trial], data: Path, cores: int) -> dict[tuple[str, str], Cost]:
    """Each trial has `cores` cores to itself. As many run at once as the machine has room for."""
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(cores)))
    available, free = sorted(os.sched_getaffinity(0)), SimpleQueue[list[int]]()
    for first in range(0, len(available) - cores + 1, cores):
        free.put(available[first : first + cores])

    def run(trial: Trial) -> Cost:
        os.sched_setaffinity(0, own := free.get())  # of this thread, and so of the processes that it starts
        try:
            with tempfile.TemporaryDirectory() as folder:
                cost = train(trial, Path(folder), data)
                score = graded(trial.name, Path(folder), data)
        finally:
            free.put(own)
        print(f"{trial.name}, {trial.label}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU s; {score}", flush=True)
        return cost

    with ThreadPoolExecutor(free.qsize()) as pool:
        return {(trial.name, trial.label): cost for trial, cost in zip(trials, pool.map(run, trials), strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.recipes", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("names", nargs="*", default=list(RELEASED), metavar="NAME", help=f"of {', '.join(RELEASED)}")
    add("--against", type=Path, metavar="PATH", help="a checkout of version 0.1.0, whose own recipes are timed too")
    add("--fresh", action="store_true", help="train the solutions in tests/fresh, in place of the reference")
    add("--data", type=Path, default=ROOT / "data", metavar="DIR", help="train and grade on this data")
    add("--cores", type=int, default=1, choices=range(1, len(os.sched_getaffinity(0)) + 1), help="for each run")
    options, more = parser.parse_known_args()
    if unknown := set(options.names) - RELEASED.keys():
        parser.error(f"{min(unknown)} is not one of {', '.join(RELEASED)}; give the recipes' flags as --flag=VALUE")
    if options.against and not (options.against / "homework").is_dir():
        parser.error(f"{options.against} has no homework folder")
    code = [ROOT / "homework", ROOT / "tests/fresh/solutions"] if options.fresh else [ROOT / "homework"]
    compared = options.names if options.against else []
    trials = [Trial(name, "0.1.0", [options.against / "homework"], RELEASED[name].split()) for name in compared]
    trials += [Trial(name, "now", code, [*load_setup(name).flags(), *more]) for name in options.names]
    costs = run_all(trials, options.data.resolve(), options.cores)
    for name in compared:
        old, new = costs[name, "0.1.0"], costs[name, "now"]
        print(f"{name}: {old.seconds / new.seconds:.1f} times as fast, {old.cpu_seconds / new.cpu_seconds:.1f} by CPU")


if __name__ == "__main__":
    main()
