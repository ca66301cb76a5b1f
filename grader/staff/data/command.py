"""Split data sets by a secret, into OUT/public for the handout and OUT/hidden for grading."""

import hmac
import os
import re
import secrets
import shutil
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from seqlab.data import DataError, read_text
from seqlab.data.curve import BUILT_IN_CURVES, CURVE

from ... import assignments
from ...datasets import write_text
from ...datasets.folders import BUILT_IN, find, locate
from ...datasets.folders import HIDDEN as MARKER
from ...files import write_json
from .. import StaffError
from ..answer_key import write_key
from ..assignment_setup import AssignmentSetup, load_setup
from ..flags import add_assignment_flag
from ..places import COURSE, HIDDEN, KEYS, PUBLIC, SECRET, targets_of
from .history import handed_out, remember
from .sources import check_size, download, unpack
from .splitting import Contents, Secret, Split

Source = Callable[[Path], Path]  # gives the folder with an assignment's data, and may use the empty one for it


def add_arguments(parser: ArgumentParser) -> None:
    add, names = parser.add_argument, assignments.available()
    add_assignment_flag(parser)
    source = parser.add_mutually_exclusive_group().add_argument
    source("--course", action="append", default=[], choices=names, help="download this one's real set; repeatable")
    source("--from", dest="own", type=Path, metavar="PATH", help="your own folder, archive or file")
    add("--url", metavar="ADDRESS", help="for one --course: download from here")
    add("--out", type=Path, default=COURSE, metavar="DIR", help=f"where to write (default: {COURSE})")
    add("--force", action="store_true", help="replace data that is there; the secret stays")


def run(args: Namespace) -> int:
    sources = _sources(args)
    present = [name for name in sources if any((args.out / side / name).exists() for side in (PUBLIC, HIDDEN))]
    if present and not args.force:
        if args.names or args.course or args.own or len(present) == len(sources):
            raise StaffError(f"{args.out} has data for {', '.join(present)} already: add --force to replace it")
        print(f"Kept as they are: {', '.join(present)}")
        sources = {name: source for name, source in sources.items() if name not in present}
    if not _make_all(sources, args.out):
        return 2
    option = "" if args.out == COURSE else f" --data {args.out / PUBLIC}"
    if args.own or args.course:
        print(f"Measure targets for this data: python -m grader.staff calibrate{option}")
    print(f"Make the handout: python -m grader.staff handout OUT.zip{option}")
    return 0


def split_if_missing(names: Sequence[str]) -> None:
    """Split the built-in data of the named assignments that the course has none for, or of all if it has none."""
    present = [name for name in assignments.available() if (COURSE / PUBLIC / name).exists()]
    missing = [each.name for each in assignments.load_all(names) if each.name not in present]
    if not missing or (present and not names):
        return
    if halves := [name for name in missing if (COURSE / HIDDEN / name).exists()]:
        raise StaffError(f"{COURSE / PUBLIC / halves[0]} is missing, but its hidden data is there: put it back")
    print(f"Splitting the built-in data into {COURSE / PUBLIC} for students and {COURSE / HIDDEN} for grading")
    if not _make_all({name: partial(_built_in, name) for name in missing}, COURSE):
        raise StaffError("not all of the data could be made: fix that, or choose the other assignments with -a")


def _make_all(sources: dict[str, Source], out: Path) -> bool:
    """Returns whether all were made."""
    secret, failed = keep_secret(out), False
    for name, source in sources.items():
        try:
            with tempfile.TemporaryDirectory(prefix=".making-", dir=out) as scratch:
                print(f"{name}: {make(load_setup(name), source, secret, Path(scratch), out)}", flush=True)
            write_key(name, out / PUBLIC / name, out / KEYS)
        except (DataError, StaffError) as error:
            if len(sources) == 1:
                raise
            failed = True  # the other sets are still worth making
            print(f"error: {name}: {error}", file=sys.stderr)
    if not failed:
        print(f"Keep {out / HIDDEN} and {out / SECRET} from students, and back up all of {out}.")
    return not failed


def _sources(args: Namespace) -> dict[str, Source]:
    if args.url and len(args.course) != 1:
        raise StaffError("--url needs one --course NAME, which says what it holds")
    if args.course and args.names:
        raise StaffError("--course names the assignment itself, so leave out -a")
    if args.course:
        return {name: _downloaded(load_setup(name), args.url, args.out / "downloads") for name in args.course}
    if not args.own:
        return {each.name: partial(_built_in, each.name) for each in assignments.load_all(args.names)}
    if not args.own.exists():
        raise StaffError(f"there is no file or folder {args.own}")
    if len(args.names) > 1 and not all((args.own / name).is_dir() for name in args.names):
        raise StaffError(f"for several assignments, {args.own} needs a folder for each, named after it")
    names = args.names or [each.name for each in assignments.load_all() if find(each, args.own)]
    if not names:
        raise StaffError(f"say which assignment {args.own} is for, with -a NAME")
    return {name: partial(_own, args.own, load_setup(name)) for name in names}


def _built_in(name: str, _: Path) -> Path:
    return locate(assignments.load(name), BUILT_IN).require()


def _own(path: Path, setup: AssignmentSetup, empty: Path) -> Path:
    if path.is_dir():
        return path / setup.name if (path / setup.name).is_dir() else path
    unpack(path, setup.download.members if setup.download else (), empty)
    return empty


def _downloaded(setup: AssignmentSetup, url: str | None, cache: Path) -> Source:
    if not (address := url or (setup.download and setup.download.url)):
        raise StaffError(f"the course data for {setup.name} has no public address: give your copy with --from")
    return lambda empty: _own(download(address, cache), setup, empty)


def keep_secret(out: Path) -> bytes:
    """The secret in `out`, made if there is none. It is never replaced.

    A second folder beside course/ takes over its secret. With a new one, it would hide what course/ hands out.
    """
    path = out / SECRET
    out.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        if (out / HIDDEN).exists():
            raise StaffError(f"{path} is missing, but {out / HIDDEN} is there: put it back, or choose another --out")
        inherits = (COURSE / SECRET).exists()
        key = keep_secret(COURSE) if inherits else secrets.token_bytes(32)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
            file.write(f"{key.hex()}\n")
        if inherits:
            renew_seed(out)
    if not re.fullmatch("[0-9a-f]{64}", secret := read_text(path).strip()):
        raise StaffError(f"{path} is damaged: put it back from your backup, or choose another --out")
    if not (out / ".gitignore").exists():
        write_text(out / ".gitignore", f"/{SECRET}\n/{HIDDEN}/\n/{KEYS}/\n/downloads/\n")
    return bytes.fromhex(secret)


def renew_seed(course: Path) -> None:
    """Give the checks on this course's hidden data other random inputs."""
    (course / HIDDEN).mkdir(mode=0o700, exist_ok=True)
    seed = secrets.randbits(48)
    for marker in [course / HIDDEN / MARKER, *(course / HIDDEN).glob(f"*/{MARKER}")]:
        write_json(marker, {"seed": seed})


def make(setup: AssignmentSetup, source: Source, secret: bytes, scratch: Path, out: Path) -> str:
    """Write one assignment's two folders under `out`, once both are whole and readable. Returns a summary."""
    (scratch / "source").mkdir()
    folder = source(scratch / "source")
    if any(folder.resolve().is_relative_to((out / side).resolve()) for side in (PUBLIC, HIDDEN)):
        raise StaffError(f"{folder} is a split that this command made: give the whole data set")
    check_size(folder, sum(path.stat().st_size for path in folder.iterdir() if path.is_file()))
    earlier = np.concatenate([handed_out(setup, course) for course in {out, COURSE}])
    try:
        split = setup.split(folder, Secret(secret, earlier))
        _write_sides(split, setup.notices(folder), scratch)
        for side in (PUBLIC, HIDDEN):
            setup.baseline(scratch / side)  # it reads the folder as the grader will
        targets_of(setup.name, folder)
    except (DataError, StaffError) as error:
        raise StaffError(re.sub(re.escape(str(scratch)) + r"[/\\]\w+[/\\]?", "the data's ", str(error))) from None
    # The recipe's curve on the built-in data also holds for a split of it.
    if folder == find(assignments.load(setup.name), BUILT_IN):
        for curve in BUILT_IN_CURVES.glob(f"{setup.name}.json"):
            shutil.copyfile(curve, scratch / PUBLIC / CURVE)
    (out / PUBLIC).mkdir(exist_ok=True)
    (out / HIDDEN).mkdir(mode=0o700, exist_ok=True)
    if not (out / HIDDEN / MARKER).exists():
        seed = int.from_bytes(hmac.digest(secret, b"seed of the checks", "sha256")[:6], "big")
        write_json(out / HIDDEN / MARKER, {"seed": seed})
    shutil.copyfile(out / HIDDEN / MARKER, scratch / HIDDEN / MARKER)
    remember(setup, out, earlier)
    for side in (HIDDEN, PUBLIC):
        if (target := out / side / setup.name).exists():
            target.rename(scratch / f"old-{side}")
        (scratch / side).rename(target)
    return split.summary


def _write_sides(split: Split, notices: Contents, scratch: Path) -> None:
    for side, files in ((PUBLIC, split.public), (HIDDEN, {**split.public, **split.hidden})):
        (scratch / side).mkdir()
        for name, contents in {**files, **notices}.items():
            if isinstance(contents, str):
                write_text(scratch / side / name, contents)
            else:
                shutil.copyfile(contents, scratch / side / name)
