"""Train an assignment with every combination of some flags' values, and compare the runs.

    python -m homework.sweep names --learning_rate 0.01 0.1 1 --gradient_clipping off on --samples 500

Any flag of the assignment may have several values, and a switch takes off and on. The value `default`
leaves a flag out. A flag that takes a list is repeated for each list. Each --case begins a grid of its
own, and the flags before the first one hold for all. The same command goes on with a sweep that was cut
short. A sweep never replaces the graded weights.
"""

import re
import sys
from argparse import RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path

from ..command import assignments, find_command
from ..console import FAILED, INTERRUPTED, one_line_errors
from ..errors import UserError
from ..flags import Parser, number
from .grid import expand
from .report import PICTURE, SPREADSHEET, TABLE, format_number, one_line, write_report
from .runs import OUTPUT, Sweep


def seeds(text: str) -> list[int]:
    """One seed, or several with commas between them."""
    seed = number(int, at_least=0, below=2**32)
    return [seed(piece) for piece in text.removesuffix(",").split(",")]


def make_parser() -> Parser:
    parser = Parser("homework.sweep", __doc__)
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.usage = "%(prog)s ASSIGNMENT [--FLAG VALUE ...]... [--case [--FLAG VALUE ...]...]... [options]"
    add = parser.add_argument
    add("assignment", choices=assignments())
    add("--seeds", "--seed", type=seeds, nargs="+", default=[[0]], metavar="N", help="for each setting (default: 0)")
    add("--show_sample", action="store_true", help="show what each model writes or says, below the table")
    add("--log_dir", type=Path, default=Path("log"), metavar="DIR", help="where runs are kept (default: log)")
    add("--sweep_name", metavar="NAME", help="for its folder; values and seeds can be added to a named sweep later")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        options, grid = make_parser().parse_known_args(argv)
        if options.sweep_name and not re.fullmatch(r"[\w.-]+", options.sweep_name):
            raise UserError("--sweep_name is a folder's name: use letters, digits, '.', '_' and '-'")
        command = find_command(options.assignment)
        assert command is not None
        assignment = command.settings.assignment
        seed_list = list(dict.fromkeys(seed for group in options.seeds for seed in group))
        settings = expand(command, grid, runs_each=len(seed_list))
        sweep = Sweep(assignment, settings, seed_list, options.log_dir, options.sweep_name, options.show_sample)
        with sweep.claimed():
            status = run_all(sweep)
            print(write_report(sweep.rows, assignment.metric, assignment.higher_is_better, sweep.folder))
        written = ", ".join(name for name in (TABLE, SPREADSHEET, PICTURE) if (sweep.folder / name).exists())
        say(f'In {sweep.folder}: {written}\nAll runs side by side: tensorboard --logdir "{sweep.folder}"')
        if status == INTERRUPTED:
            say("The sweep was interrupted. Run the same command to resume it.")
        if status:
            raise SystemExit(status)


def run_all(sweep: Sweep) -> int:
    """Bring every run to an end, and return the command's exit status."""
    done = {run for run in sweep.runs if sweep.collect(run)}
    say(f"{len(sweep.runs) - len(done)} of {len(sweep.runs)} runs to train, in {sweep.folder}")
    try:
        for place, run in enumerate(sweep.runs, 1):
            outcome = sweep.outcome(run)
            try:
                if run not in done:
                    sweep.train(run)
                    sweep.collect(run)
            except Exception as error:  # one setting that can't be trained must not cost the others
                if isinstance(error, NotImplementedError) or (place == 1 and isinstance(error, UserError | OSError)):
                    raise  # they would all end like this
                outcome.status, outcome.error = "failed", f"{type(error).__name__}: {error}".splitlines()[0]
            metric = sweep.assignment.metric
            if outcome.status == "finished":
                news = f"{metric} {format_number(outcome.metrics[metric])} in {outcome.seconds:.1f} s"
            elif outcome.status == "diverged":
                news = f"diverged at step {outcome.steps}"
            else:
                news = f"failed with {one_line(outcome.error)} (see {sweep.folder / run / OUTPUT})"
            say(f"[{place}/{len(sweep.runs)}] {run}: {news}{' (from before)' if run in done else ''}")
    except KeyboardInterrupt:
        return INTERRUPTED
    return FAILED if any(sweep.outcome(run).status == "failed" for run in sweep.runs) else 0


def say(text: str) -> None:
    """Progress goes to standard error, so that standard output is the table alone."""
    print(text, file=sys.stderr, flush=True)
