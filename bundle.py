"""Pack your homework folder into EID.zip, ready to hand in."""

import argparse
import ast
import hashlib
import html
import io
import json
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

MB = 1_000_000
MAX_ZIP_BYTES = 20 * MB
MAX_UNPACKED_BYTES = 100 * MB
MAX_FILES = 2_000

# The grader leaves out the same files, so a folder grades like its bundle.
JUNK = {"__pycache__", "__macosx", "venv", "site-packages", "node_modules", "thumbs.db", "desktop.ini"}
OUTPUT_FOLDERS = {"data", "log", "logs", "runs"}
LEFT_OUT = (".pyc", ".pyo", ".log", ".zip", ".tar", ".gz", ".tgz", ".tsv", ".tok", "train.txt", "valid.txt")

# The language assignment lies flat in the folder. Each other one is a subfolder with a __main__.py.
LANGUAGE = "language"
LANGUAGE_FILES = {"language.py", "models.py", "utils.py", "train.py", "tcn.th", "bigram.th"}

MANIFEST = "handout.json"  # beside the homework folder. The bundle gets its versions, under the same name
ANSWERS, BLANK = "answers.md", "*Your answer*"
ATTACHED = "attached"  # in the bundle: what the written work shows or links to, from outside the homework folder
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".bmp", ".pdf")
REPORTS = (".md", ".csv", ".html")
# In Markdown: code, which holds no links; or a link's start and then its target, inline, in HTML or by reference.
LINK = re.compile(
    r"""^[ ]*```.*?^[ ]*```|`[^`\n]+`|<!--.*?-->
    |(?P<start>!?\[(?:[^][\n]|\[[^][\n]*\]){0,500}\]\([ ]*|<img\b[^<>]*?\bsrc[ ]*=[ ]*|^[ ]*\[[^]^\n]+\]:[ ]*)
    (?P<target><[^<>\n]+>|"[^"\n]+"|'[^'\n]+'|(?:[^()<>"\r\n]|\([^()\n]*\))+?
    (?=[ ]*(?:[)>\r]|/>|$)|[ ]+(?:["']|\w+=)))""",
    re.S | re.M | re.I | re.X,
)

Files = dict[str, Path]  # by name inside the package, with forward slashes


class BundleError(Exception):
    """Nothing was written. The message says why, in one line."""


def collect(folder: Path, prefix: str = "", only_code: bool = False) -> Iterator[tuple[str, Path]]:
    """Code, weights and written work: everything but caches, logs and data."""
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        name = path.name.lower()
        if name in JUNK or name.startswith((".", "events.out.tfevents")) or name.endswith(LEFT_OUT):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from collect(path, f"{prefix}{path.name}/", only_code or name in OUTPUT_FOLDERS)
        elif path.suffix == ".py" or not (only_code or name in OUTPUT_FOLDERS):
            if path.is_symlink() or not path.is_file():
                raise BundleError(f"{path} is a link: put the file itself in its place")
            yield prefix + path.name, path


def assignments_in(files: Files) -> list[str]:
    flat = [LANGUAGE] if {"language.py", "models.py"} & files.keys() else []
    return flat + [name.partition("/")[0] for name in files if re.fullmatch(r"[^/]+/__main__\.py", name)]


def choose(files: Files, wanted: list[str], folder: Path) -> Files:
    """Leave out the assignments that were not asked for."""
    present = assignments_in(files)
    if not any(name.endswith(".py") for name in files):
        raise BundleError(f"{folder} holds no Python files: give the homework folder")
    if "bundle.py" in files or "grader/__main__.py" in files:
        raise BundleError(f"{folder} is the whole handout: give the homework folder inside it")
    if missing := [name for name in wanted if name not in present]:
        raise BundleError(f"{folder} has no assignment {missing[0]!r}: it has {', '.join(present) or 'none'}")
    unwanted = set(present) - set(wanted or present)
    owner = {name: LANGUAGE if name in LANGUAGE_FILES else name.partition("/")[0] for name in files}
    return {name: path for name, path in files.items() if owner[name] not in unwanted}


def warnings(files: Files, folder: Path) -> Iterator[str]:
    for assignment in assignments_in(files):
        weights = "tcn.th" if assignment == LANGUAGE else f"{assignment}/weights.th"
        if weights not in files:
            yield f"there are no weights at {folder / weights}, so {assignment} earns no points for training"
    for name, path in files.items():
        contents = path.read_bytes()
        if contents.startswith(b"version https://git-lfs"):
            yield f"{path} is a Git LFS pointer, not the file itself: run `git lfs pull`"
        elif name.endswith(".py") and b"NotImplementedError" in contents and not name.startswith("common/"):
            yield from unwritten(path, contents)


def unwritten(path: Path, source: bytes) -> Iterator[str]:
    """The functions that still raise NotImplementedError whenever they run, and are not abstract."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        yield f"{path} has a syntax error: {error}"
        return
    owners = {each: f"{node.name}." for node in ast.walk(tree) if isinstance(node, ast.ClassDef) for each in node.body}
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef):
            for statement in function.body:
                text = ast.unparse(statement) if isinstance(statement, ast.Raise) else ""
                marks = " ".join([text, *map(ast.unparse, function.decorator_list)]).lower()
                if text.startswith("raise NotImplementedError") and "abstract" not in marks:
                    yield f"{owners.get(function, '')}{function.name} is not written yet ({path}:{statement.lineno})"


def read_manifest(folder: Path) -> dict[str, Any]:
    """That of the handout which the folder lies in, or else of the one which this script came with."""
    for path in (folder.resolve().parent / MANIFEST, Path(__file__).with_name(MANIFEST)):
        try:
            manifest = json.loads(path.read_bytes())
            return {key: dict(manifest[key]) for key in ("versions", "originals")}
        except (OSError, ValueError, LookupError, TypeError):
            continue  # a missing or damaged record must not keep anyone from handing in
    return {"versions": {}, "originals": {}}


def blank_answers(files: Files, form: str) -> Iterator[str]:
    """The questions with nothing under them. `form` is answers.md as it was handed out, if that is known."""
    asked = questions_in(form)
    written = questions_in(files[ANSWERS].read_text("utf-8-sig", "replace")) if ANSWERS in files else asked
    for assignment in assignments_in(files):
        blank = [
            number
            for (section, number), text in written.items()
            if section == assignment and text.split() == asked.get((section, number), text.split("\n\n")[0]).split()
        ]
        if blank:
            yield f"{ANSWERS} has no answer to question{'s' * (len(blank) > 1)} {', '.join(blank)} of {assignment}"


def questions_in(text: str) -> dict[tuple[str, str], str]:
    """Each question with what stands under it, by its section and number."""
    found: dict[tuple[str, str], str] = {}
    for section in re.split(r"^## ", text.replace("\xa0", " ").replace(BLANK, ""), flags=re.M)[1:]:
        title, *pieces = re.split(r"^\*\*(\d+)\.\*\*", section, flags=re.M)
        name = title.partition("\n")[0].strip()
        found |= {(name, number): own for number, own in zip(pieces[::2], pieces[1::2], strict=True)}
    return found


def attach(files: Files) -> dict[str, bytes]:
    """Add to `files` what their Markdown shows or links to. Returns the pages whose links had to change."""
    names = {path.resolve(): name for name, path in files.items()}
    pages, changed = [name for name in files if name.lower().endswith(".md")], {}

    def relink(link: re.Match[str], page: str) -> str:
        path = link["target"] and linked_file(link["target"], files[page], link["start"].startswith(("!", "<")))
        if not path:
            return link[0]
        if path not in names:
            names[path] = f"{ATTACHED}/{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}-{path.name}"
            files[names[path]] = path
            pages.extend([names[path]] if path.suffix.lower() == ".md" else [])
            print(f"Packed {path} too, since {files[page]} refers to it.")
        target = os.path.relpath(names[path], os.path.dirname(page) or ".").replace(os.sep, "/")
        if target == link["target"].strip("<>\"'") and " " not in target:
            return link[0]
        return link["start"] + (f'"{quote(target)}"' if link["start"].startswith("<") else quote(target))

    for page in pages:  # which grows
        text = files[page].read_bytes().decode(errors="surrogateescape")
        if (new := LINK.sub(partial(relink, page=page), text)) != text:
            changed[page] = new.encode(errors="surrogateescape")
    return changed


def linked_file(target: str, page: Path, is_shown: bool) -> Path | None:
    """The picture or report on this machine that a link on `page` leads to. A missing picture is an error."""
    target = html.unescape(target.strip("<>\"'"))
    if re.match(r"(?!file:)[a-z][a-z0-9+.-]+:|#|//", target, re.I):
        return None
    target = re.sub(r"^file:(//)?(/(?=[A-Za-z]:))?", "", target).replace("\\", "/")
    spellings = [target, unquote(re.split("[?#]", target)[0])]
    if not spellings[1].lower().endswith(PICTURES if is_shown else PICTURES + REPORTS):
        return None
    # Editors also take a path from the handout's top folder, and most laptops ignore letter case.
    for home in (page.parent, Path()):
        for path in (home / os.path.expanduser(spelling) for spelling in spellings):
            alike = [each for each in path.parent.glob("*") if each.name.lower() == path.name.lower()]
            if found := [each for each in sorted(alike, key=lambda each: each.name != path.name) if each.is_file()]:
                return found[0].resolve()
    if is_shown:
        raise BundleError(f"{page} shows the picture {target}, but there is no such file: fix the path, or remove it")
    return None


def pack(files: Files, texts: dict[str, bytes]) -> bytes:
    """The zip, with `texts` in place of the files of those names. The same files give the same bytes."""
    sizes = {name: path.stat().st_size for name, path in files.items()}
    if len(files) > MAX_FILES:
        raise BundleError(f"there are {len(files):,} files, and the limit is {MAX_FILES:,}: move away what isn't yours")
    refuse_if_over(MAX_UNPACKED_BYTES, sum(sizes.values()), sizes, "the files are")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in {**files, **texts}:
            entry = zipfile.ZipInfo(f"homework/{name}", date_time=(2020, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            # Weights hardly shrink, so they are packed only when that might bring the bundle under the limit.
            store = name.endswith(".th") and sum(sizes.values()) < 0.95 * MAX_ZIP_BYTES
            contents = texts[name] if name in texts else files[name].read_bytes()
            archive.writestr(entry, contents, zipfile.ZIP_STORED if store else zipfile.ZIP_DEFLATED)
        zipped = {entry.filename.partition("/")[2]: entry.compress_size for entry in archive.infolist()}
    refuse_if_over(MAX_ZIP_BYTES, buffer.tell(), zipped, "the bundle would be")
    return buffer.getvalue()


def refuse_if_over(limit: int, total: int, sizes: dict[str, int], subject: str) -> None:
    if total > limit:
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
        names = ", ".join(f"{name} ({sizes[name] / MB:.1f} MB)" for name in largest)
        raise BundleError(f"{subject} {total / MB:.1f} MB, over the limit of {limit // MB} MB. The largest: {names}")


def write(target: Path, contents: bytes, count: int) -> None:
    """Replace `target` only with a zip that has been read back whole."""
    unfinished = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with unfinished.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        with zipfile.ZipFile(unfinished) as archive:
            if archive.testzip() or len(archive.namelist()) != count:
                raise BundleError(f"{target} did not read back as it was written: is the disk full?")
        unfinished.replace(target)
    except OSError as error:
        raise BundleError(f"cannot write {target.resolve()}: {error.strerror}") from None
    finally:
        unfinished.unlink(missing_ok=True)


def bundle(folder: Path, eid: str, wanted: list[str]) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", eid) or eid.lower().endswith((".", ".zip")):
        raise BundleError(f"{eid!r} is not a plain name: give your id, such as abc123, with no folder and no .zip")
    if not folder.is_dir():
        raise BundleError(f"there is no folder {folder}")
    files = choose(dict(collect(folder)), wanted, folder)
    manifest, texts = read_manifest(folder), attach(files)
    if manifest["versions"]:
        texts[MANIFEST] = json.dumps({"versions": manifest["versions"]}).encode()
    contents, target = pack(files, texts), Path(f"{eid}.zip")
    for warning in [
        *warnings(files, folder),
        *blank_answers(files, manifest["originals"].get(f"homework/{ANSWERS}", "")),
    ]:
        print(f"warning: {warning}", file=sys.stderr)
    write(target, contents, len({*files, *texts}))
    print(f"Wrote {target}: {len(files)} files, {len(contents) / MB:.1f} MB ({', '.join(assignments_in(files))})")
    print(f"Check it with: python -m grader {target}")


def main() -> int:
    parser = argparse.ArgumentParser("python bundle.py", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="homework", help="the folder with your code")
    parser.add_argument("eid", metavar="EID", help="your id, which names the zip")
    parser.add_argument("-a", action="append", default=[], metavar="ASSIGNMENT", help="only this one; repeatable")
    args = parser.parse_args()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        bundle(args.folder, args.eid, args.a)
    except (BundleError, OSError, UnicodeError, zipfile.BadZipFile) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
