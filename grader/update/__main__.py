"""Take in a corrected handout, or the next assignment's, and keep your work."""

import argparse
import json
import re
import zipfile
import zlib
from pathlib import Path

from ..console import command, plain
from ..files import write_whole
from . import UpdateError
from .backups import BACKUPS, back_up
from .carrying import plan_carrying
from .manifest import ANSWERS, MANIFEST, Manifest, digest
from .merging import YOURS
from .planning import LIBRARIES, SETTINGS, Plan, as_text, plan_update

UNFINISHED = f"{BACKUPS}/unfinished.json"  # what an update is writing, until it has written it all
MAX_BYTES, MAX_FILES = 2_000_000_000, 20_000
CONFLICTS = 1
EPILOG = "exit status: 0 done, 1 done but with conflicts for you to settle, 2 nothing was changed"


def main() -> int:
    parser = argparse.ArgumentParser("python -m grader.update", description=__doc__, epilog=EPILOG)
    parser.add_argument(
        "source",
        type=Path,
        metavar="NEW.zip",
        help="the new handout; or an older handout's folder, to copy your work from",
    )
    return update(Path(), parser.parse_args().source)


def update(folder: Path, source: Path) -> int:
    if source.is_dir():
        plan, summary = plan_carrying(folder, source), f"Copied your work from {source}, which is unchanged."
    else:
        new, files = read_handout(source)
        unfinished = json.loads((folder / UNFINISHED).read_bytes()) if (folder / UNFINISHED).is_file() else {}
        plan = plan_update(folder, new, files, unfinished.get(new.latest, {}))
        summary = f"This folder now has handout {new.latest}, for {', '.join(new.versions)}."
    backup = apply(plan, "" if source.is_dir() else new.latest)
    print(summary if plan.changes else "There is nothing to change.")
    return report(plan, backup)


def read_handout(path: Path) -> tuple[Manifest, dict[str, bytes]]:
    """Its manifest, and its other files by their paths from the top folder."""
    if not path.is_file():
        raise UpdateError(f"there is no file {path}: give the new handout's zip, as you downloaded it")
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            if len(entries) > MAX_FILES or sum(entry.file_size for entry in entries) > MAX_BYTES:
                raise UpdateError(f"{path} holds over {MAX_FILES:,} files or 2 GB, which no handout does")
            names = set(archive.namelist())
            tops = [name.removesuffix("bundle.py") for name in names if re.fullmatch(r"([^/]+/)?bundle\.py", name)]
            if len(tops) != 1 or tops[0] + MANIFEST not in names:
                raise UpdateError(
                    f"{path} is not a handout, or is older than yours: give the one that your course sent"
                )
            manifest = Manifest.parse(archive.read(tops[0] + MANIFEST), f"{MANIFEST} in {path}")
            files = {name: archive.read(tops[0] + name) for name in manifest.digests}
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError):
        raise UpdateError(f"{path} is damaged, cut off or not a zip: download it again") from None
    for name, contents in files.items():
        if {"", ".", ".."} & set(name.split("/")) or re.search(r"[\\:\0]", name):
            raise UpdateError(f"{path} holds a path that leaves its folder, {name[:100]}: download it again")
        if digest(contents) != manifest.digests[name]:
            raise UpdateError(f"{name} in {path} is not as it was handed out: download the zip again")
    if not {ANSWERS, SETTINGS} <= files.keys() or ANSWERS not in manifest.originals:
        raise UpdateError(f"{path} is not a whole handout: download it again")
    return manifest, files


def apply(plan: Plan, version: str) -> Path | None:
    """Returns the backup. That comes first and the manifest last, so a second run finishes an interrupted one."""
    backup = back_up(plan.folder, [*plan.changes])
    if plan.changes and version:
        written = {path: digest(plan.read(path) or b"") for path in plan.merged}
        write_whole(plan.folder / UNFINISHED, json.dumps({version: written}).encode())
    # What this command runs on changes last, so that it can still be run after an interruption.
    for path in sorted(plan.changes, key=lambda path: path.startswith("grader/")):
        if (contents := plan.changes[path]) is None:
            (plan.folder / path).unlink()
        else:
            write_whole(plan.folder / path, contents)
    write_whole(plan.folder / MANIFEST, plan.manifest.to_json().encode())
    (plan.folder / UNFINISHED).unlink(missing_ok=True)
    return backup


def report(plan: Plan, backup: Path | None) -> int:
    lines, conflicts = [], []
    for path in plan.merged:
        text = as_text(plan.read(path) or b"")
        if YOURS.strip() in text:
            line = text[: text.index(YOURS.strip())].count("\n") + 1
            conflicts.append(path if path.endswith(".ipynb") else f"{path}:{line}")
        elif text != plan.manifest.originals[path]:
            lines.append(f"{path} has your work and our changes.")
    lines += plan.notes
    lines += [f"The files as they were before are in {backup}."] if backup else []
    if LIBRARIES in plan.changes:
        lines.append("The libraries have changed, so run: python -m pip install -r requirements.txt")
    if conflicts:
        lines.append(f"You and we changed the same lines in {', '.join(conflicts)}. Both versions are there:")
        lines.append("keep the right lines, and delete the three marks <<<<<<<, ======= and >>>>>>>.")
    for each in lines:
        print(plain(each))
    return CONFLICTS if conflicts else 0


if __name__ == "__main__":
    command(main, UpdateError)
