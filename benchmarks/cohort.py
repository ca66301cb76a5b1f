"""A made-up class that is as mixed as a real one. Its code is the second blind set's, and blind_sets/slow.json."""

import itertools
import json
import random
import shutil
import tempfile
from pathlib import Path
from typing import Any

from grader.staff.assignment_setup import load_setup
from grader.staff.handout.markers import strip

from .blind import SETS, lay_out
from .measure import ROOT, python

# The kinds of student, in every 50. "trained" is the reference, whose weights earn full marks.
MIX = {"wrong": 25, "right": 11, "trained": 10, "slow": 2, "endless": 1, "unwritten": 1}
WITHOUT_WEIGHTS = 1 / 3
# The model's size for each of the four right solutions, which the wrong, slow and endless ones are edits of.
SIZES = {
    "language": [
        "--channels 48 --dilations 1 2 4 8",
        "--channels 128 --dilations 1 2 4 1 2",
        "--channels 64 --dilations 1 2 4 8 16",
        "--channels 160 --dilations 1 2 4 8 16 32",
    ],
    "names": [f"--hidden_layer_size {size}" for size in (64, 128, 192, 256)],
    "acceptability": [f"--hidden_size {size}" for size in (25, 50, 100, 150)],
    "charrnn": [f"--hidden_size {size}" for size in (64, 100, 128, 256)],
    "translation": [f"--d_model {size} --d_ff {2 * size}" for size in (64, 96, 128, 192)],
    "dictionary": [f"--hidden_size {size}" for size in (64, 128, 256, 384)],
}
STEPS = {"language": 300}  # the others get 40, so their models are weak, and are scored on the validation data too


def make_class(name: str, students: int, work: Path) -> Path:
    """A folder of zips, each named KIND-NUMBER.zip. What is in `work` already is used again."""
    zips = work / f"{name}-{students}"
    if zips.exists():
        return zips
    written = json.loads((SETS / "second" / f"{name}.json").read_bytes())
    cases = [{"kind": "right", "base": base, "edits": []} for base in written["right"]]
    cases += [case | {"kind": "wrong"} for case in written["cases"]]
    cases += json.loads((SETS / "slow.json").read_bytes())[name]
    cases += [{"kind": kind, "base": "", "edits": []} for kind in ("trained", "unwritten")]
    in_turn = {kind: itertools.cycle([case for case in cases if case["kind"] == kind]) for kind in MIX}
    weights = {"": ROOT / "homework" / _weights_file(name)}
    for (base, files), sizes in zip(written["right"].items(), SIZES[name], strict=True):
        weights[base] = _trained(name, files, sizes, work / f"{name}-{base}.th")
    rng = random.Random(0)
    kinds = [[kind for kind, count in MIX.items() for _ in range(count)][number % 50] for number in range(students)]
    rng.shuffle(kinds)
    untrained = set(rng.sample(range(students), round(WITHOUT_WEIGHTS * students)))
    with tempfile.TemporaryDirectory() as temporary:
        for number, kind in enumerate(kinds):
            case, package = next(in_turn[kind]), Path(temporary, "homework")
            _write_code(name, written["right"].get(case["base"], {}), case, number, package)
            if number not in untrained and kind != "unwritten":
                shutil.copyfile(weights[case["base"]], package / _weights_file(name))
            shutil.make_archive(f"{temporary}/zips/{kind}-{number}", "zip", temporary, "homework")
            shutil.rmtree(package)
        shutil.move(f"{temporary}/zips", zips)
    return zips


def _weights_file(name: str) -> str:
    return "tcn.th" if name == "language" else f"{name}/weights.th"


def _write_code(name: str, files: dict[str, str], case: dict[str, Any], number: int, package: Path) -> None:
    """No file of code is the same as another student's, so the class gains nothing from what is graded only once."""
    lay_out(name, files, case["edits"], package)
    for path in package.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        text = strip(text, path.name).text if case["kind"] == "unwritten" else text
        path.write_text(f"{text}\nSTUDENT = {number}\n", encoding="utf-8")


def _trained(name: str, files: dict[str, str], sizes: str, weights: Path) -> Path:
    if not weights.exists():
        with tempfile.TemporaryDirectory() as temporary:
            package, setup = Path(temporary, "homework"), load_setup(name)
            lay_out(name, files, [], package)
            flags = [*setup.recipe, *sizes.split(), "--steps", STEPS.get(name, 40), "--no_check"]
            python("-m", setup.command, *flags, "--data", weights.parent / "course/public", cwd=package.parent)
            shutil.copyfile(package / _weights_file(name), weights)
    return weights
