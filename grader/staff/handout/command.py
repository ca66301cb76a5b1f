"""Make the zip that students start from. It is written only once its stubs score 0 and the reference full marks."""

import re
import secrets
import shutil
import sys
import tempfile
import time
import zipfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import tomlkit

from ...checking import Assignment
from ...course import FILE, AssignmentSettings, Course, parse_course, read_course
from ...datasets.folders import TARGETS
from ...files import write_whole
from .. import StaffError
from ..assignment_setup import CHECKOUT, load_setup
from ..flags import add_assignment_flag
from ..places import COURSE, PUBLIC, hidden_twin, students_data, targets_of
from .code import collect_code
from .leaks import find_leaks
from .notebook import notebook
from .pages import HandoutAssignment, render, requirements, sheets
from .proof import prove_reference, prove_stubs

Files = dict[str, str | Path]  # by path in the handout: the text, or the file to copy


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("out", type=Path, metavar="OUT.zip", help="the zip to write")
    add_assignment_flag(parser)
    add("--data", type=Path, metavar="DIR", help=f"the students' data: {COURSE / PUBLIC} if made, else the built-in")
    add("--give", action="append", default=[], metavar="PART", help="hand out PART or NAME.PART working; repeatable")
    add("--settings", type=Path, metavar="FILE", help=f"the course's settings, in place of {FILE.name}")
    add("--force", action="store_true", help="replace OUT.zip")


def run(args: Namespace) -> int:
    if args.out.suffix.lower() != ".zip" or args.out.is_dir():
        raise StaffError(f"{args.out} is not the name of a zip, such as homework5.zip")
    settings = args.out.with_suffix(".settings.toml")
    for path in [args.out, *([settings] if args.give else [])]:
        if path.exists() and not args.force:
            raise StaffError(f"{path} is there already: choose another name, or add --force to replace it")
    course = read_course(args.settings)
    data = students_data(args.data, args.names)
    course = give(course, args.give, list(data))
    for each, folder in data.items():
        if (twin := hidden_twin(folder)) and targets_of(each.name, twin) != targets_of(each.name, folder):
            raise StaffError(f"{folder} and {twin} have different targets: copy the right {TARGETS} over the other")
    # No two handouts share a folder, not even two of the same files, so unzipping one never overwrites work.
    version = f"{time.strftime('%Y%m%d')}-{secrets.token_hex(3)}"
    top = f"{re.sub(r'[^A-Za-z0-9_-]+', '-', args.out.stem).strip('-') or 'handout'}-{version}"
    files, units = assemble(data, course, version, top, args.out.name)
    with tempfile.TemporaryDirectory(prefix="seqlab-") as scratch:
        archive = Path(scratch, "handout.zip")
        pack(files, top, archive)

        def unzipped(place: str) -> Path:
            shutil.unpack_archive(archive, Path(scratch, place))
            return Path(scratch, place, top)

        _say("Checking that the stubs import and score 0, and that the reference scores full marks")
        with ThreadPoolExecutor() as pool:
            stubs = pool.submit(prove_stubs, unzipped("stubs"), units)
            reference = pool.submit(prove_reference, unzipped("solved"), units)
        stubs.result()  # a fault in the stubs is told first: it may be the cause of the other
        reference.result()
        write_whole(args.out, archive.read_bytes())
    print(f"Wrote {args.out}: {len(files)} files in {top}/, {args.out.stat().st_size / 1e6:.1f} MB")
    for unit in units:
        given = f", without {', '.join(unit.terms.given)} (given)" if unit.terms.given else ""
        points = sum(part.points for part in unit.assignment.parts)
        print(f"  {unit.name}: {points:g} points from the grader{given}; data from {unit.data}")
    if exposed := [unit.name for unit in units if not hidden_twin(unit.data)]:
        _say(
            f"warning: students get all of this data for {', '.join(exposed)}, so no hidden test can be made from it. "
            "To have one, run `python -m grader.staff data`, and hand out the data that it makes."
        )
    if args.give:
        write_whole(settings, as_toml(course, course.terms).encode())
        print(f"To grade the class without the given parts, add --settings {settings} to batch or gradescope.")
    return 0


def give(course: Course, parts: Sequence[str], chosen: list[Assignment]) -> Course:
    """`course`, with these parts given too."""
    known = [(each.name, part.name) for each in chosen for part in each.parts]
    terms = dict(course.terms)
    for wanted in parts:
        matches = [(name, part) for name, part in known if wanted in (part, f"{name}.{part}")]
        if len(matches) != 1:
            choices = ", ".join(f"{name}.{part}" for name, part in matches or known)
            raise StaffError(f"--give {wanted} {'is ambiguous' if matches else 'is no part'}: choose from {choices}")
        [(name, part)] = matches
        old = terms.get(name, AssignmentSettings())
        terms[name] = replace(old, given=(*old.given, part))
    return parse_course(as_toml(replace(course, terms=terms), terms), "--give")


def as_toml(course: Course, names: Iterable[str]) -> str:
    """The settings of the named assignments, where they differ from the defaults."""
    defaults = asdict(AssignmentSettings())
    changes = {name: {k: v for k, v in asdict(course.of(name)).items() if v != defaults[k]} for name in names}
    honour_code = tomlkit.string(f"\n{course.honour_code}\n", multiline=True)
    return tomlkit.dumps({"honour_code": honour_code} | {name: own for name, own in changes.items() if own})


def assemble(
    data: dict[Assignment, Path], course: Course, version: str, top: str, name: str
) -> tuple[Files, list[HandoutAssignment]]:
    """Every file of the handout called `name`, whose top folder is `top`."""
    if not (CHECKOUT / "docs").is_dir():
        raise StaffError("a handout is made from a clone of the project, not from an installed copy: run this in one")
    setups = [load_setup(each.name) for each in data]
    code = collect_code(setups, course)
    units = [
        HandoutAssignment(course.apply(each), setup, course.of(each.name), folder, code.stubs[each.name])
        for setup, (each, folder) in zip(setups, data.items(), strict=True)
    ]
    files = code.files | sheets(units, course.honour_code)
    files["README.md"] = render("README.md", units=units, version=version)
    files["homework/answers.md"] = render("answers.md", units=units, version=version)
    files["colab.ipynb"] = notebook(units, top, name)
    files["requirements.txt"] = requirements(setups)
    files[FILE.name] = as_toml(course, [unit.name for unit in units])
    for leak in find_leaks(code.marked, {path: text for path, text in files.items() if isinstance(text, str)}):
        if not leak.is_given:
            raise StaffError(f"code from the block at {leak.block} stands in {leak.place} too, which students get")
        _say(f"warning: what you give in {leak.place} shows some of the solution at {leak.block}")
    for unit in units:
        own = {**unit.setup.files(unit.data), **unit.setup.notices(unit.data)}
        files |= {unit.data_folder + file: contents for file, contents in own.items()}
    return dict(sorted(files.items())) | {"VERSION": f"{version}\n"}, units  # the notebook needs this one to be last


def pack(files: Files, top: str, target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, contents in files.items():
            entry = zipfile.ZipInfo(f"{top}/{name}", time.localtime()[:6])
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            method = zipfile.ZIP_STORED if name.endswith(".npz") else zipfile.ZIP_DEFLATED  # vectors hardly shrink
            archive.writestr(entry, contents if isinstance(contents, str) else contents.read_bytes(), method)


def _say(line: str) -> None:
    print(line, file=sys.stderr)
