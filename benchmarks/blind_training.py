"""What a run says of training mistakes that were written blind: python -m benchmarks.blind_training SET [NAME]..."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from grader.staff.assignment_setup import load_setup

from .blind import SETS, lay_out
from .measure import ROOT


def main() -> None:
    for path in sorted((SETS / sys.argv[1]).glob("*.json")):
        written, setup = json.loads(path.read_bytes()), load_setup(path.stem)
        for case in written["training"] if path.stem in (sys.argv[2:] or [path.stem]) else ():
            with tempfile.TemporaryDirectory() as temporary:
                lay_out(path.stem, written["right"][case["base"]], case["edits"], Path(temporary, "homework"))
                Path(temporary, "data").symlink_to(ROOT / "data")
                typed = case.get("flags") or setup.recipe  # the recipe's flags could undo a mistake in the case's
                flags = [*map(str, typed), "--steps", "3", "--no_promote"]
                done = subprocess.run(
                    [sys.executable, "-m", setup.command, *flags],
                    cwd=temporary,
                    env=os.environ | {"PYTHONPATH": str(ROOT)},
                    capture_output=True,
                    encoding="utf-8",
                )
            said = [line for line in (done.stdout + done.stderr).splitlines() if line.startswith(("error", "warning"))]
            print(f"{path.stem} {case['id']}: {case['what']}\n    {said[0] if said else 'nothing'}", flush=True)


if __name__ == "__main__":
    main()
