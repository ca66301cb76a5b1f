"""What the cells of a handout's notebooks call. The commands run in processes of their own, as in a terminal."""

import html
import importlib
import importlib.util
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import Image, display

from .files import write_whole
from .update.backups import back_up
from .update.manifest import ANSWERS, Manifest
from .update.merging import joined, sections
from .update.planning import as_text

# The page has styles of its own, so it goes in a frame, which grows to fit it.
FRAME = (
    '<iframe sandbox="allow-same-origin" style="width: 100%; height: 30em; border: 0" srcdoc="{page}"'
    " onload=\"this.style.height = this.contentDocument.documentElement.scrollHeight + 20 + 'px'\"></iframe>"
)


class Stop(Exception):
    """Ends the cell, and "Run all", with a line in place of a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class Workbook:
    """One assignment's notebook. Making it turns on %%answers, and a %%writefile that never loses work."""

    def __init__(self, assignment: str, version: str, command: str = "") -> None:
        self.assignment, self.version, self.command = assignment, version, command
        self.home = Path.cwd()
        self._written: set[str] = set()  # by this notebook, since its kernel started
        shell: Any = get_ipython()
        shell.register_magic_function(self._write_file, "cell", "writefile")
        shell.register_magic_function(self._write_answers, "cell", "answers")
        print(f"Working in {self.home}")

    def grade(self, flags: str = "", path: str = "homework") -> None:
        """Grade this assignment, and show the report. `flags` are the grader's, such as "-k WORD --explain"."""
        with tempfile.TemporaryDirectory(prefix="seqlab-") as scratch:
            page = Path(scratch, "report.html")
            words = ["-m", "grader", path, "-a", self.assignment, "--html", str(page), *shlex.split(flags)]
            _, said = self._python(words, is_shown=False)
            if not page.exists():
                raise Stop(said.strip())
            frame = FRAME.format(page=html.escape(page.read_text(encoding="utf-8")))
        display({"text/html": frame, "text/plain": said}, raw=True)

    def train(self, flags: str = "", resume: bool = True) -> None:
        """Go on with the latest run if it was cut short, or else start a new one. Stopping the cell saves the run."""
        run = self._latest_run()
        if resume and run and _was_cut_short(run):
            print(f"Resuming {run.name}, with its own settings. To start a new run, set resume=False.")
            flags = f"--restore --run_name {shlex.quote(run.name)}"
        self.run(f"python -m {self.command} {flags}")

    def curves(self) -> None:
        """Show the pictures that the latest run drew."""
        run = self._latest_run()
        if not (run and (pictures := sorted(run.glob("*.png")))):
            raise Stop("There are no curves yet: train first.")
        for picture in pictures:
            print(f"To show this in your answers, write ![](../{picture.relative_to(self.home).as_posix()})")
            display(Image(picture.read_bytes()))

    def bundle(self, eid: str) -> None:
        """Pack this assignment as EID.zip, grade the zip and, on Colab, download it."""
        if not eid:
            raise Stop("Put your id between the quotes, then run this cell again.")
        self.run(f"python bundle.py homework {shlex.quote(eid)} -a {self.assignment}")
        self.grade(path=f"{eid}.zip")
        if "google.colab" in sys.modules:
            importlib.import_module("google.colab.files").download(str(self.home / f"{eid}.zip"))

    def run(self, command: str, typed: str = "") -> None:
        """Run a command of the sheet's that begins with "python". `typed` is what it reads from the keyboard."""
        status, _ = self._python(shlex.split(command.removeprefix("python")), typed)
        if status:
            raise Stop("That did not work: see the message above.")

    def _python(self, arguments: list[str], typed: str = "", is_shown: bool = True) -> tuple[int, str]:
        said = []
        # The kernel sets this, and a command would then draw its progress bar as if on a terminal.
        environment = {name: value for name, value in os.environ.items() if name != "FORCE_COLOR"}
        # In a session of its own it gets one signal to stop, from us. A second would cut its saving short.
        with subprocess.Popen(
            [sys.executable, "-u", *arguments],
            cwd=self.home, env=environment, start_new_session=True, encoding="utf-8", errors="replace",
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        ) as process:  # fmt: skip
            assert process.stdin and process.stdout
            with process.stdin:
                process.stdin.write(typed)
            try:
                for line in process.stdout:
                    said.append(line)
                    print(line * is_shown, end="")
            except KeyboardInterrupt:
                process.terminate()
                print(process.stdout.read(), end="")
                raise
        return process.returncode, "".join(said)

    def _latest_run(self) -> Path | None:
        saved = sorted(self.home.glob(f"log/{self.assignment}/*/checkpoint.th"), key=os.path.getmtime)
        return saved[-1].parent if saved else None

    def _write_file(self, line: str, cell: str) -> None:
        *options, path = shlex.split(line.replace("\\", "/")) or [""]
        if not path:
            raise Stop("Name the file, as in: %%writefile homework/helpers.py")
        before = self._read(path)
        if options:  # -a
            self._save(path, before, before + cell)
        else:
            self._save(path, before, cell, before and self._manifest().is_untouched(path, cell))
        if path.endswith(".py"):
            Path(importlib.util.cache_from_source(str(self.home / path))).unlink(missing_ok=True)
            for name in [name for name in sys.modules if name.partition(".")[0] == "homework"]:
                del sys.modules[name]  # so that the next import finds the new code
            importlib.invalidate_caches()
            try:
                compile(cell, path, "exec")
            except SyntaxError as error:
                raise Stop(f"Line {(error.lineno or 0) + 1} of this cell is not valid Python: {error.msg}") from None

    def _write_answers(self, _: str, cell: str) -> None:
        """The cell's sections replace those with the same headings."""
        before, given = self._read(ANSWERS), sections(self._manifest().originals[ANSWERS])
        own = sections(cell)
        if own.pop("", "").strip():
            raise Stop(f"Keep the heading, such as ## {self.assignment}, right below %%answers.")
        written = {heading: text for heading, text in own.items() if text.strip() != given.get(heading, "").strip()}
        self._save(ANSWERS, before, joined(sections(before) | (written or own)), before and not written)

    def _save(self, path: str, before: str, text: str, is_untouched: object = False) -> None:
        manifest = self._manifest()
        if text.strip() == before.strip():
            print(f"{path} is up to date.")
        elif is_untouched:
            print(f"This cell is as you got it, but {path} has changed since, so the file stays as it is.")
            return
        elif manifest.versions[self.assignment] != self.version:
            raise Stop(
                f"Nothing was saved: this notebook is from before your last update. Open notebooks/{self.assignment}"
                f".ipynb in {self.home}, which has your work, and copy your latest changes there."
            )
        else:
            is_known = before in self._written or manifest.is_untouched(path, before)
            backup = None if is_known else back_up(self.home, [path])
            write_whole(self.home / path, text.encode())
            print(f"Saved {path}." + (f" What it held before is in {backup}." if backup else ""))
        self._written.add(self._read(path))

    def _read(self, path: str) -> str:
        return as_text((self.home / path).read_bytes()) if (self.home / path).is_file() else ""

    def _manifest(self) -> Manifest:
        return Manifest.of(self.home)


def _was_cut_short(run: Path) -> bool:
    result = run / "result.json"
    return not result.exists() or json.loads(result.read_bytes())["status"] == "interrupted"
