"""The command line that every assignment shares."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from . import checkpoint
from .console import answer_lines, command, starting_up
from .errors import UserError
from .flags import Parser, at_least, positive
from .plots import plot_curves, read_curves
from .precision import PRECISIONS
from .runs import checkpoint_in, latest_checkpoint
from .task import Task

# A run that goes on keeps its flags, except these, which are about one invocation.
NOT_RESTORED = ("mode", "restore", "warm_start", "device", "log_dir", "run_name", "promote")


def main(task_class: type[Task[Any]], argv: Sequence[str] | None = None) -> None:
    """Train, evaluate or infer, as the flags say."""
    with command():
        args = parse_arguments(task_class, argv)
        args.device = choose_device(args.device)
        torch.set_flush_denormal(True)  # a fading gradient can slow a CPU several times over
        task = task_class(args)
        start = starting_point(task_class.name, args)
        if args.mode == "train":
            with starting_up():
                from .loop import Run  # TensorBoard and rich: only training needs them

                run = Run(task, start)
            status = run.train()
            plot_curves({task.name: read_curves(run.folder)}, run.folder / "curves.png", str(run.folder))
            if status:
                raise SystemExit(status)
            return
        model = task.load(start or task.weights).to(task.device)
        with torch.no_grad():
            if args.mode == "evaluate":
                task.print_evaluation(model)
            else:
                answer_lines(lambda lines: task.infer(model, lines))


def make_parser(task_class: type[Task[Any]]) -> Parser:
    parser = Parser(task_class.command, task_class.__doc__)
    if task_class.offers_modes:
        modes = parser.add_mutually_exclusive_group()
        for mode, text in (("train", "train"), ("evaluate", "score saved weights"), ("infer", "answer each line")):
            modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=text)
    parser.set_defaults(mode="train")
    add = parser.add_argument
    add("--data", action="append", metavar="DIR", help="a data folder, or several; without it, the built-in data")
    add("--seconds", type=positive(float), help="train for this long, in place of a number of steps")
    add("--schedule", choices=["constant", "decay"], help="of the learning rate: decay with --seconds, else constant")
    add("--seed", type=at_least(0), default=0, help="for the first weights and the batches")
    add("--device", default="auto", help="cpu, cuda, mps, or auto for the best that is there")
    add("--precision", choices=PRECISIONS, default="float32", help="of training; auto is bfloat16 where that is faster")
    add("--log_dir", default="log", metavar="DIR", help="where runs are kept")
    add("--run_name", metavar="NAME", help="the run's folder; without it, the date and time")
    starts = parser.add_mutually_exclusive_group()
    starts.add_argument("--warm_start", metavar="DIR", help="start from the model of this run")
    starts.add_argument("--restore", action="store_true", help="use the latest run; in training, go on with it")
    promotion = parser.add_mutually_exclusive_group()
    promotion.add_argument("--promote", action="store_true", help="replace the graded weights even if they are better")
    promotion.add_argument("--no_promote", action="store_true", help="leave the graded weights alone")
    # BEGIN STAFF
    add("--best", action="store_true", help="take the tuned settings as the defaults")
    # END STAFF
    task_class.add_arguments(parser)
    return parser


def parse_arguments(task_class: type[Task[Any]], argv: Sequence[str] | None = None) -> Namespace:
    parser = make_parser(task_class)
    given = parser.parse_args(argv)
    defaults: dict[str, Any] = {}
    # BEGIN STAFF
    if given.best:
        defaults = {"schedule": "decay", "precision": "auto"} | task_class.best(given.seconds)
    # END STAFF
    if given.restore and given.mode == "train":
        saved = checkpoint.read(latest_checkpoint(Path(given.log_dir), task_class.name, given.run_name))
        defaults = {name: value for name, value in saved["resume"]["flags"].items() if name not in NOT_RESTORED}
    parser.set_defaults(**defaults)
    args = parser.parse_args(argv)
    args.data = given.data or args.data  # argparse would append to a restored list
    args.schedule = args.schedule or ("decay" if args.seconds else "constant")
    return args


def starting_point(assignment: str, args: Namespace) -> Path | None:
    """The checkpoint that --warm_start or --restore names."""
    if args.restore:
        return latest_checkpoint(Path(args.log_dir), assignment, args.run_name)
    return checkpoint_in(Path(args.warm_start)) if args.warm_start else None


def choose_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError):  # torch asserts when it was built without CUDA
        raise UserError(f"--device {name} is not available here: try --device auto") from None
    return name
