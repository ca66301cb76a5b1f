"""Make a Gradescope autograder: the grader, the course's settings and the evaluation data, with no solution."""

import io
import json
import math
import re
import zipfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from seqlab.data import read_text

from ... import assignments
from ...checking import Assignment
from ...course import FILE
from ...datasets.folders import is_built_in
from ...files import write_whole
from ...sandbox.policy import MB, Limits
from ...settings import Settings
from .. import StaffError, corrections, versions
from ..batch.originals import starter_files
from ..data_files import all_data_files, with_data
from ..flags import add_assignment_flag, add_settings_flag, course_of
from ..secrecy import add_data_flag, data_root, handouts_of, not_hidden, secret_seed
from .results import without_tests
from .run import CONFIG, DATA, HANDOUTS, RESERVE, STARTER

IMAGE = Path(__file__).with_name("image")
SCRIPTS = ("setup.sh", "run_autograder", "python.sh")
STAFF_MODULES: tuple[str, ...] = ("__init__", "confinement", "corrections", "data_files", "loose", "versions")
STAFF_MODULES += ("gradescope/__init__", "gradescope/results", "gradescope/run")
TIMEOUTS = (10, 20, 30, 40)  # minutes. The first is Gradescope's default, and the last is the most that it allows
VISIBILITIES = ("visible", "after_due_date", "after_published", "hidden")
DEFAULT_MEMORY, DEFAULT_CPUS = 768, 0.5  # of Gradescope's container
OUR_MEMORY = 200  # MB, for the judge, the platform's harness, and what a second child does not share with the first
CHILD_MEMORY = 500  # MB, for torch and a model
DATA_COPIES = 2  # in the judge, and as many in a child


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("out", type=Path, metavar="OUT.zip", help="the zip to write")
    add_assignment_flag(parser, "grade this")
    add_data_flag(parser)
    add_settings_flag(parser)
    add("--visibility", choices=VISIBILITIES, default="visible", help="when students see their trained model's score")
    add("--memory", type=int, metavar="MB", help="the container's memory, if you give it more than it needs")
    add(
        "--timeout",
        type=int,
        choices=TIMEOUTS,
        default=TIMEOUTS[0],
        help="the timeout in minutes that you set in Gradescope",
    )
    add("--time-factor", type=float, default=1.0, metavar="X", help="scale every time limit")
    add("--torch-index", metavar="URL", help="a package index with a CPU build of torch, for a far smaller image")
    add("--unconfined", action="store_true", help="grade even if the container can't confine students' code")
    add("--force", action="store_true", help="replace OUT.zip")


def run(args: Namespace) -> int:
    if args.out.suffix.lower() != ".zip" or args.out.is_dir():
        raise StaffError(f"{args.out} is not the name of a zip, such as autograder.zip")
    if args.out.exists() and not args.force:
        raise StaffError(f"{args.out} is there already: choose another name, or add --force to replace it")
    if not 0.001 <= args.time_factor <= 1000:
        raise StaffError("--time-factor must be from 0.001 to 1000")
    if args.torch_index and not re.fullmatch(r"https://\S+", args.torch_index):
        raise StaffError("--torch-index must be an address that begins with https://")
    course = course_of(args)
    root = data_root(args.data, course)
    chosen = args.names or (assignments.available() if is_built_in(root) else with_data(root))
    graded = [course.apply(each) for each in assignments.load_all(chosen)]
    names = tuple(each.name for each in graded)
    settings, handouts = (
        Settings(names, data=root, seed=secret_seed(names, root), time_factor=args.time_factor),
        handouts_of(names, root),
    )
    data = all_data_files(names, root)
    memory, for_a_child = _memory(args.memory, sum(path.stat().st_size for path in data.values()) // MB)
    files: dict[str, str | Path] = {f"{DATA}/{name}": path for name, path in data.items()}
    files |= {f"{HANDOUTS}/{name}": path for name, path in corrections.files_of(handouts).items()}
    files |= {f"{STARTER}/{name}": file for name, file in starter_files(names, course).items()}
    config = {name: getattr(args, name) for name in ("visibility", "time_factor", "unconfined")}
    config |= {"memory": min(Limits.memory, for_a_child * MB), "seed": settings.seed, "assignments": names}
    config |= {"seconds": 60 * args.timeout - RESERVE, "handouts": {name: list(handouts[name]) for name in names}}
    config["versions"] = versions.of_assignments(settings, course, handouts)
    files |= {name: read_text(IMAGE / name) for name in SCRIPTS} | _code()
    files[CONFIG] = json.dumps(config, indent=1)
    files["not_started.json"] = json.dumps(without_tests("The grader did not start.", incomplete=True))
    index = f"--extra-index-url {args.torch_index}\n" if args.torch_index else ""
    files["requirements.txt"] = index + read_text(IMAGE / "requirements.txt")
    files[FILE.name] = read_text(course.source) if course.source else ""
    write_whole(args.out, _packed(files))

    points = sum(part.points for each in graded for part in each.parts)
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1e6:.1f} MB), for {', '.join(names)}")
    print(f"In Gradescope, set the autograder's points to {points:g} and its memory to at least {memory} MB.")
    _advise(args, graded)
    if manual := sum(points for name in names for points in course.of(name).manual.values()):
        print(f"Turn on manual grading for the {manual:g} points that a person marks.")
    if any(course.schedule(name).due or course.schedule(name).pass_mark for name in names):
        print(f"Due dates, the late policy and pass marks in {course.source} don't apply there: set Gradescope's own.")
    if public := not_hidden(names, root):
        print(f"The data for {', '.join(public)} is not hidden: messages may quote it, and students may have it.")
    return 0


def _advise(args: Namespace, graded: list[Assignment]) -> None:
    """On the timeout and the leaderboard, which only Gradescope's own settings can turn on."""
    print(f"Set its timeout to {args.timeout} minutes. Grading stops just before then, and keeps the points so far.")
    seconds = args.time_factor * sum(part.limits.cpu_seconds for each in graded for part in each.parts)
    enough = [minutes for minutes in TIMEOUTS if 60 * minutes - RESERVE >= seconds / DEFAULT_CPUS]
    if args.timeout not in enough:
        cure = f"--timeout {enough[0]}" if enough else "an autograder for each assignment, with -a"
        print(
            f"On {DEFAULT_CPUS:g} CPU, endless loops in many parts could use that up. To reach every part, use {cure}."
        )
    if any(each.ramps for each in graded):
        when = "" if args.visibility == "visible" else ", but not before students may see their scores"
        print(f"For a leaderboard, turn on Enable Leaderboard in the assignment's settings{when}.")


def _memory(given: int | None, data: int) -> tuple[int, int]:
    """The container's and a child's, in MB, for `data` MB of data. Too little would fail right solutions."""
    ours, theirs = OUR_MEMORY + DATA_COPIES * data, CHILD_MEMORY + DATA_COPIES * data
    needed = DEFAULT_MEMORY * math.ceil((ours + theirs) / DEFAULT_MEMORY)
    if given is not None and given < needed:
        raise StaffError(f"--memory must be at least {needed}, for {data} MB of data")
    return given or needed, (given or needed) - ours


def _code() -> dict[str, Path]:
    wanted = {f"grader/staff/{module}.py" for module in STAFF_MODULES}
    return {name: path for name, path in versions.code_files().items() if name in wanted or "/staff" not in name}


def _packed(files: dict[str, str | Path]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in sorted(files.items()):
            entry = zipfile.ZipInfo(name, (2020, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = 3, (0o100755 if name in SCRIPTS else 0o100644) << 16
            data = contents.encode() if isinstance(contents, str) else contents.read_bytes()
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
