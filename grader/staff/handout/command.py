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
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path

import tomlkit

from seqlab.data import read_text

from ...checking import Assignment
from ...course import FILE, AssignmentSettings, Course, parse_course
from ...datasets.folders import TARGETS
from ...files import write_whole
from ...update.manifest import ANSWERS, MANIFEST, Manifest, digest
from .. import StaffError
from ..answer_key import write_key
from ..assignment_setup import CHECKOUT, load_setup
from ..data.command import split_if_missing
from ..data.history import fingerprints_in, remember, reveals
from ..flags import add_assignment_flag, add_settings_flag, course_of
from ..places import COURSE, HANDOUTS, HIDDEN, KEYS, PUBLIC, hidden_twin, students_data, targets_of
from ..settings_file import FILES, tables_of
from .code import collect_code
from .leaks import find_leaks
from .notebook import look_cells, notebook
from .pages import HandoutAssignment, render, requirements, sheets
from .proof import prove_reference, prove_stubs

Files = dict[str, str | Path]  # by path in the handout: the text, or the file to copy
PYTEST_FILE = '''"""The grader's checks, one test each: python -m pytest"""

from grader.pytest_checks import *  # noqa: F403
'''


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("out", type=Path, metavar="OUT.zip", help="the zip to write")
    add_assignment_flag(parser)
    add("--data", type=Path, metavar="DIR", help=f"the students' data (default: {COURSE / PUBLIC}, made if missing)")
    add("--give", action="append", default=[], metavar="PART", help="hand out PART or NAME.PART working; repeatable")
    add_settings_flag(parser)
    add("--force", action="store_true", help="replace OUT.zip")


def run(args: Namespace) -> int:
    if args.out.suffix.lower() != ".zip" or args.out.is_dir():
        raise StaffError(f"{args.out} is not the name of a zip, such as homework5.zip")
    settings = args.out.with_suffix(".settings.toml")
    for path in [args.out, *([settings] if args.give else [])]:
        if path.exists() and not args.force:
            raise StaffError(f"{path} is there already: choose another name, or add --force to replace it")
    if not (CHECKOUT / "docs").is_dir():
        raise StaffError(
            "a handout is made from a clone of the project, not from an installed copy: pip install -e CLONE"
        )
    course = course_of(args)
    if not args.data:
        split_if_missing(args.names)
    data = students_data(args.data, args.names)
    given = give(course, args.give, list(data), settings.parent)
    course = parse_course(given, "--give", settings.parent)
    for each, folder in data.items():
        if (twin := hidden_twin(folder)) and targets_of(each.name, twin) != targets_of(each.name, folder):
            raise StaffError(f"{folder} and {twin} have different targets: copy the right {TARGETS} over the other")
    unsplit = {each.name: folder for each, folder in data.items() if not hidden_twin(folder)}
    shown = {name: fingerprints_in(load_setup(name), folder) for name, folder in unsplit.items()}
    for name, folder in unsplit.items():
        if reveals(load_setup(name), COURSE, shown[name]):
            raise StaffError(f"{folder} holds the test items of {COURSE / HIDDEN / name}: hand out {COURSE / PUBLIC}")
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
        for name in unsplit:
            remember(load_setup(name), COURSE, shown[name])
        keep_record(files, version, units)
        write_whole(args.out, archive.read_bytes())
    print(f"Wrote {args.out}: {len(files)} files in {top}/, {args.out.stat().st_size / 1e6:.1f} MB")
    for unit in units:
        without = f", without {', '.join(unit.terms.given)} (given)" if unit.terms.given else ""
        points = sum(part.points for part in unit.assignment.parts)
        print(f"  {unit.name}: {points:g} points from the grader{without}; data from {unit.data}")
    if unsplit:
        _say(
            f"warning: students get all of this data for {', '.join(unsplit)}, so no hidden test can be made from it. "
            "To have one, run `python -m grader.staff data`, and hand out the data that it makes."
        )
    if args.give:
        write_whole(settings, given.encode())
        print(f"To grade the class without the given parts, add --settings {settings} to batch or gradescope.")
    return 0


def give(course: Course, parts: Sequence[str], chosen: list[Assignment], folder: Path) -> str:
    """The text of the course's settings, for a file in `folder`, with these parts given too."""
    known = [(each.name, part.name) for each in chosen for part in each.parts]
    settings = tomlkit.parse(read_text(course.source) if course.source else "")
    for wanted in parts:
        matches = [(name, part) for name, part in known if wanted in (part, f"{name}.{part}")]
        if len(matches) != 1:
            choices = ", ".join(f"{name}.{part}" for name, part in matches or known)
            raise StaffError(f"--give {wanted} {'is ambiguous' if matches else 'is no part'}: choose from {choices}")
        [(name, part)] = matches
        own = settings.setdefault(name, {})
        own["given"] = [*own.get("given", []), part]
    if course.source and course.source.parent.resolve() != folder.resolve():
        for _, table in tables_of(settings):
            for key in filter(table.__contains__, FILES):
                table[key] = str(course.source.parent.resolve() / table[key])
    return tomlkit.dumps(settings)


def keep_record(files: Files, version: str, units: list[HandoutAssignment]) -> None:
    """Keep the starter code in the course's folder, for class grading; and write the answer keys that it lacks."""
    twins = [(unit, twin) for unit in units if (twin := hidden_twin(unit.data))]
    for course in {twin.parents[1] for _, twin in twins} or {COURSE}:
        for name in [*(name for name in files if name.startswith("homework/")), MANIFEST]:
            write_whole(course / HANDOUTS / version / name, _bytes(files[name]))
    for unit, twin in twins:
        if not (twin.parents[1] / KEYS / f"{unit.name}.md").exists():
            write_key(unit.name, unit.data, twin.parents[1] / KEYS)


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
    setups = [load_setup(each.name) for each in data]
    code = collect_code(setups, course)
    units = [
        HandoutAssignment(course.apply(each), setup, course.of(each.name), folder, code.stubs[each.name])
        for setup, (each, folder) in zip(setups, data.items(), strict=True)
    ]
    files = code.files | sheets(units, course.honour_code)
    files["README.md"] = render("README.md", units=units, version=version)
    files[ANSWERS] = render("answers.md", units=units, version=version)
    files["pytest.ini"] = "[pytest]\ntestpaths = test_homework.py\npythonpath = .\n"
    files["test_homework.py"] = PYTEST_FILE
    files["requirements.txt"] = requirements(setups)
    files[FILE.name] = as_toml(course, [unit.name for unit in units])
    texts = {path: text for path, text in files.items() if isinstance(text, str)}
    cells = {f"docs/notebooks/{unit.name}.py": look_cells(unit.name) for unit in units}
    for leak in find_leaks(code.marked, texts | cells):
        if not leak.is_given:
            raise StaffError(f"code from the block at {leak.block} is also in {leak.place}, which students get")
        _say(f"warning: what you give in {leak.place} shows some of the solution at {leak.block}")
    editable = {path: text for path, text in texts.items() if path.startswith("homework/")}
    owners = dict(code.owners)
    for unit in units:
        shown = [path for path in editable if owners.get(path) == unit.name or path == "homework/__init__.py"]
        book = f"notebooks/{unit.name}.ipynb"
        editable[book] = notebook(unit, texts, shown, version=version, top=top, zip_name=name)
        own = {**unit.setup.files(unit.data), **unit.setup.notices(unit.data)}
        own = {unit.data_folder + file: contents for file, contents in own.items()} | {book: editable[book]}
        files |= own
        owners |= dict.fromkeys([*own, unit.sheet], unit.name)
    files["VERSION"] = f"{version}\n"
    manifest = Manifest(
        versions={unit.name: version for unit in units},
        made={version: datetime.now(timezone.utc).isoformat(timespec="microseconds")},
        digests={path: digest(_bytes(contents)) for path, contents in sorted(files.items())},
        owners={path: owner for path, owner in owners.items() if path in files},
        originals=editable,
    )
    files[MANIFEST] = manifest.to_json()
    # The notebooks take VERSION for the sign that all has been unzipped.
    return dict(sorted(files.items(), key=lambda file: (file[0] == "VERSION", file[0]))), units


def pack(files: Files, top: str, target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, contents in files.items():
            entry = zipfile.ZipInfo(f"{top}/{name}", time.localtime()[:6])
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            method = zipfile.ZIP_STORED if name.endswith(".npz") else zipfile.ZIP_DEFLATED  # vectors hardly shrink
            archive.writestr(entry, _bytes(contents), method)


def _bytes(contents: str | Path) -> bytes:
    return contents.encode() if isinstance(contents, str) else contents.read_bytes()


def _say(line: str) -> None:
    print(line, file=sys.stderr)
