"""An answer key for the course's own data.

In docs/answers/NAME.md, each answer that follows from the data alone is printed by a Python block, and
the text block below it holds the output. Here those blocks run again, with the reference solution.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from seqlab.data import read_text

from ..files import write_whole
from . import StaffError
from .assignment_setup import CHECKOUT

KEYS = CHECKOUT / "docs/answers"
COMPUTED = re.compile(r"```python\n(?P<code>[^`]*)```\n\n```text\n[^`]*```")
LINK = re.compile(r"(?<=\]\()(?!\w+:|#)[^)#\s]+")  # to another file
NOTE = """> This copy is for the data in `{data}`. The output below each Python block was computed from it.
> The other figures come from training on the data that the next lines name. Run their commands to get your own.
"""


def write_key(name: str, data: Path, out: Path) -> Path | None:
    """Write `out`/NAME.md for the students' data folder `data`, and return its path. None if there is no key."""
    if not (page := KEYS / f"{name}.md").is_file():
        return None
    target, folder = out / page.name, data.as_posix()
    target.unlink(missing_ok=True)  # a key for the data before must not outlive a failure
    text = read_text(page).replace(f'"course/{name}"', repr(folder))
    text = re.sub(rf"course/{name}(?=[\s`])", lambda _: f'"{folder}"' if " " in folder else folder, text)
    text = COMPUTED.sub(lambda block: f"```python\n{block['code']}```\n\n```text\n{_output(block['code'])}```", text)
    text = LINK.sub(lambda link: f"<{(KEYS / link[0]).resolve().as_posix()}>", text)
    title, _, rest = text.partition("\n")
    write_whole(target, f"{title}\n\n{NOTE.format(data=folder)}{rest}".encode())
    return target


def _output(code: str) -> str:
    # The working folder is left off the path: its homework/ may be somebody's unfinished one.
    program = f"import sys; sys.path[0] = {str(CHECKOUT)!r}\n{code}"
    done = subprocess.run(
        [sys.executable, "-c", program],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONUTF8": "1"},
    )
    if done.returncode:
        raise StaffError(f"the data is ready, but its answer key failed: {''.join(done.stderr.splitlines()[-1:])}")
    return done.stdout
