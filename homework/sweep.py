"""Train an assignment with every combination of some flags' values, and compare the runs.

    python -m homework.sweep names --learning_rate 0.01 0.1 1 --gradient_clipping off on --samples 500

Any flag of the assignment may have several values, and a switch takes off and on. The value `default`
leaves a flag out. A flag that takes a list is repeated for each list. Each --case begins a grid of its
own, and the flags before the first one hold for all. The same command goes on with a sweep that was cut
short. A sweep never replaces the graded weights.
"""

import inspect
import re
import sys
from argparse import RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from .common.console import INTERRUPTED, command
from .common.errors import UserError
from .common.flags import Parser, within
from .common.sweep_grid import expand
from .common.sweep_report import PICTURE, SPREADSHEET, TABLE, format_number, printable, write_report
from .common.sweep_runs import OUTPUT, Sweep
from .common.task import Task

FAILED = 1


def task_modules() -> dict[str, str]:
    """The module that holds the Task of each assignment that is here."""
    package = Path(__file__).parent
    modules = {path.parent.name: f".{path.parent.name}.task" for path in package.glob("*/task.py")}
    del modules["common"]
    if (package / "train.py").exists():  # laid out flat, as in its course
        modules["language"] = ".train"
    return dict(sorted(modules.items()))


def find_task(assignment: str) -> type[Task[Any]]:
    module = import_module(task_modules()[assignment], __package__)
    classes: list[tuple[str, Any]] = inspect.getmembers(module, inspect.isclass)
    return next(kind for _, kind in classes if Task in kind.__mro__ and getattr(kind, "name", "") == assignment)


def seeds(text: str) -> list[int]:
    """One seed, or several with commas between them."""
    seed = within(int, lambda value: 0 <= value < 2**32, "from 0 to below 2**32")
    return [seed(piece) for piece in text.removesuffix(",").split(",")]


def make_parser() -> Parser:
    parser = Parser("homework.sweep", __doc__)
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.usage = "%(prog)s ASSIGNMENT [--FLAG VALUE ...]... [--case [--FLAG VALUE ...]...]... [options]"
    add = parser.add_argument
    add("assignment", choices=task_modules())
    add("--seeds", "--seed", type=seeds, nargs="+", default=[[0]], metavar="N", help="for each setting (default: 0)")
    add("--show_sample", action="store_true", help="show what each model writes or says, below the table")
    add("--log_dir", type=Path, default=Path("log"), metavar="DIR", help="where runs are kept (default: log)")
    add("--sweep_name", metavar="NAME", help="for its folder; values and seeds can be added to a named sweep later")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with command():
        options, grid = make_parser().parse_known_args(argv)
        if options.sweep_name and not re.fullmatch(r"[\w.-]+", options.sweep_name):
            raise UserError("--sweep_name is a folder's name: use letters, digits, '.', '_' and '-'")
        task_class = find_task(options.assignment)
        seed_list = list(dict.fromkeys(seed for group in options.seeds for seed in group))
        settings = expand(task_class, grid, runs_each=len(seed_list))
        sweep = Sweep(task_class, settings, seed_list, options.log_dir, options.sweep_name)
        torch.set_flush_denormal(True)  # as in a run by itself
        with sweep.claimed():
            status = run_all(sweep, options.show_sample)
            print(write_report(sweep.rows, task_class.metric, task_class.higher_is_better, sweep.folder))
        written = ", ".join(name for name in (TABLE, SPREADSHEET, PICTURE) if (sweep.folder / name).exists())
        say(f'In {sweep.folder}: {written}\nAll runs side by side: tensorboard --logdir "{sweep.folder}"')
        if status == INTERRUPTED:
            say("The sweep was cut short. The same command goes on with it.")
        if status:
            raise SystemExit(status)


def run_all(sweep: Sweep, show_sample: bool) -> int:
    """Bring every run to an end, and return the command's exit status."""
    done = {run for run in sweep.runs if sweep.collect(run)}
    say(f"{len(sweep.runs) - len(done)} of {len(sweep.runs)} runs to train, in {sweep.folder}")
    try:
        for number, run in enumerate(sweep.runs, 1):
            outcome = sweep.outcome(run)
            try:
                if run not in done:
                    sweep.train(run)
                    sweep.collect(run)
                if show_sample and outcome.status == "finished":
                    outcome.sample = sweep.sample(run)
            except Exception as error:  # one setting that can't be trained must not cost the others
                if isinstance(error, NotImplementedError) or (number == 1 and isinstance(error, UserError | OSError)):
                    raise  # they would all end like this
                outcome.status, outcome.error = "failed", f"{type(error).__name__}: {error}".splitlines()[0]
            metric = sweep.task_class.metric
            if outcome.status == "finished":
                news = f"{metric} {format_number(outcome.metrics[metric])} in {outcome.seconds:.1f} s"
            elif outcome.status == "diverged":
                news = f"diverged at step {outcome.steps}"
            else:
                news = f"failed with {printable(outcome.error)} (see {sweep.folder / run / OUTPUT})"
            say(f"[{number}/{len(sweep.runs)}] {run}: {news}{' (from before)' if run in done else ''}")
    except KeyboardInterrupt:
        return INTERRUPTED
    return FAILED if any(sweep.outcome(run).status == "failed" for run in sweep.runs) else 0


def say(text: str) -> None:
    """Progress goes to standard error, so that standard output is the table alone."""
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
