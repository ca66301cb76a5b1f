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
from ...course import FILE, read_course
from ...datasets.folders import BUILT_IN, is_built_in, locate
from ...files import write_whole
from ...sandbox.policy import MB, Limits
from .. import StaffError, versions
from ..data_files import all_data_files, with_data
from ..flags import add_assignment_flag
from .results import without_tests
from .run import CONFIG, DATA

GRADER, IMAGE = versions.GRADER, Path(__file__).with_name("image")
SCRIPTS = ("setup.sh", "run_autograder", "python.sh")
STAFF_MODULES = ("__init__", "confinement", "gradescope/__init__", "gradescope/results", "gradescope/run")
VISIBILITIES = ("visible", "after_due_date", "after_published", "hidden")
DEFAULT_MEMORY, DEFAULT_CPUS = 768, 0.5  # of Gradescope's container
OUR_MEMORY = 200  # MB, for the judge, the platform's harness, and what a second child does not share with the first
CHILD_MEMORY = 500  # MB, for torch and a model
DATA_COPIES = 2  # in the judge, and as many in a child


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("out", type=Path, metavar="OUT.zip", help="the zip to write")
    add_assignment_flag(parser, "grade this")
    add("--data", type=Path, default=BUILT_IN, metavar="DIR", help="the hidden data; else the built-in")
    add("--settings", type=Path, metavar="FILE", help=f"the course's settings, in place of {FILE.name}")
    add("--visibility", choices=VISIBILITIES, default="visible", help="when students see their trained model's score")
    add("--memory", type=int, metavar="MB", help="the container's, if you give it more than this asks for")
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
    course = read_course(args.settings)
    names = args.names or (assignments.available() if is_built_in(args.data) else with_data(args.data))
    graded = [course.apply(each) for each in assignments.load_all(names)]
    names = [each.name for each in graded]
    data = all_data_files(names, args.data)
    memory, for_a_child = _memory(args.memory, sum(path.stat().st_size for path in data.values()) // MB)
    files: dict[str, str | Path] = {f"{DATA}/{name}": path for name, path in data.items()}
    config = {name: getattr(args, name) for name in ("visibility", "time_factor", "unconfined")}
    config["memory"] = min(Limits.memory, for_a_child * MB)
    config |= {"assignments": names, "versions": versions.of_assignments(names, course, args.data, args.time_factor)}
    files |= {name: read_text(IMAGE / name) for name in SCRIPTS} | _code()
    files[CONFIG] = json.dumps(config, indent=1)
    files["not_started.json"] = json.dumps(without_tests("The grader did not start.", incomplete=True))
    index = f"--extra-index-url {args.torch_index}\n" if args.torch_index else ""
    files["requirements.txt"] = index + read_text(IMAGE / "requirements.txt")
    if args.settings or FILE.exists():
        files[FILE.name] = read_text(args.settings or FILE)
    write_whole(args.out, _packed(files))

    points = sum(part.points for each in graded for part in each.parts)
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1e6:.1f} MB), for {', '.join(names)}")
    print(f"In Gradescope, set the autograder's points to {points:g} and its memory to at least {memory} MB.")
    seconds = args.time_factor * sum(part.limits.cpu_seconds for each in graded for part in each.parts)
    minutes = math.ceil(seconds / DEFAULT_CPUS / 60) + 1
    print(f"On {DEFAULT_CPUS:g} CPU, endless loops in every part take {minutes} minutes: set the timeout to suit.")
    if manual := sum(points for name in names for points in course.of(name).manual.values()):
        print(f"Turn on manual grading for the {manual:g} points that a person marks.")
    if public := [each.name for each in graded if locate(each, args.data).hidden_seed is None]:
        print(f"The data for {', '.join(public)} is not hidden: messages may quote it, and students may have it.")
    return 0


def _memory(given: int | None, data: int) -> tuple[int, int]:
    """The container's and a child's, in MB, for `data` MB of data. Too little would fail right solutions."""
    ours, theirs = OUR_MEMORY + DATA_COPIES * data, CHILD_MEMORY + DATA_COPIES * data
    needed = DEFAULT_MEMORY * math.ceil((ours + theirs) / DEFAULT_MEMORY)
    if given is not None and given < needed:
        raise StaffError(f"--memory must be at least {needed}, for {data} MB of data")
    return given or needed, (given or needed) - ours


def _code() -> dict[str, Path]:
    files = {name: path for name, path in versions.files_under(GRADER).items() if not name.startswith("staff/")}
    files |= {f"staff/{module}.py": GRADER / f"staff/{module}.py" for module in STAFF_MODULES}
    return {f"grader/{name}": path for name, path in files.items()}


def _packed(files: dict[str, str | Path]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in sorted(files.items()):
            entry = zipfile.ZipInfo(name, (2020, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = 3, (0o100755 if name in SCRIPTS else 0o100644) << 16
            data = contents.encode() if isinstance(contents, str) else contents.read_bytes()
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
