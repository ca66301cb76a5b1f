"""Tries an unzipped handout as a student would, with its own grader and data. Each proof uses up its copy."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqlab.data import read_text

from ...course import FILE
from .. import StaffError
from ..places import calibration_folder, copy_reference
from .pages import HandoutAssignment

IMPORT_ALL = "import importlib, sys; [importlib.import_module(name) for name in sys.argv[1:]]"
Result = dict[str, Any]  # a part or a check of the JSON report


def prove_stubs(top: Path, units: list[HandoutAssignment]) -> None:
    """They import, they earn nothing and say why, and the given parts work."""
    files = [*top.glob("homework/**/*.py")]
    files += [top / "grader" / "assignments" / unit.name / f"{tool}.py" for unit in units for tool in unit.setup.tools]
    modules = [".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__") for path in files]
    done = _python(top, "-c", IMPORT_ALL, *(name for name in modules if not name.endswith("__main__")))
    if done.returncode:
        raise StaffError(f"the handout's code doesn't import: {_last_words(done)}")
    (top / FILE.name).unlink()  # without the settings, the given parts are graded too
    for unit, part in _grade(top, top / "homework", units):
        label, checks = f"{unit.name}.{part['name']}", part["checks"]
        if part["name"] in unit.terms.given:
            # No weights are handed out, so a given part can't pass the checks that load them.
            without_weights = [check for check in checks if check["cause"] not in ("unusable", "no weights")]
            if failed := [check for check in without_weights if check["status"] != "passed"]:
                path, function = Path(failed[0]["where"].rpartition(":")[0]), failed[0]["message"].partition(" ")[0]
                other = unit.setup.part_of(path, function) if failed[0]["cause"] == "unwritten" else None
                cure = f". Add --give {unit.name}.{other}" if other else ""
                raise StaffError(f"{label} doesn't work as given: {_said(failed[0])}{cure}")
        elif earning := [check for check in checks if check["score"]]:
            raise StaffError(f'the stubs earn points in {label}, for "{earning[0]["title"]}"')
        elif not any(check["cause"] == "unwritten" or "no weights" in check["message"] for check in checks):
            raise StaffError(f'the stubs fail {label}, but not as "not written yet": {_said(checks[-1])}')


def prove_reference(top: Path, units: list[HandoutAssignment]) -> None:
    """It earns full marks, with the weights that `calibrate` trained on this data if there are any."""
    reference = copy_reference(top.with_name("reference"))
    for unit in units:
        if (weights := calibration_folder(unit.setup, unit.data) / "weights.th").is_file():
            shutil.copyfile(weights, reference / unit.setup.weights)
    for unit, part in _grade(top, reference, units):
        if failed := [check for check in part["checks"] if check["status"] != "passed"]:
            cure = ""
            if any(each.name == part["name"] and each.targets for each in unit.assignment.parts):
                cure = f". For new data, run `python -m grader.staff calibrate -a {unit.name} --data {unit.data}`"
            raise StaffError(f"the reference loses points in {unit.name}.{part['name']}: {_said(failed[0])}{cure}")


def _grade(top: Path, package: Path, units: list[HandoutAssignment]) -> Iterator[tuple[HandoutAssignment, Result]]:
    report = top.with_name("report.json")
    done = _python(top, "-m", "grader", str(package), "--json", str(report), *(f"-a{unit.name}" for unit in units))
    if not report.exists():
        raise StaffError(f"the handout's grader doesn't run: {_last_words(done)}")
    for unit, assignment in zip(units, json.loads(read_text(report))["assignments"], strict=True):
        for part in assignment["parts"]:
            if broken := [check for check in part["checks"] if check["status"] == "error"]:
                raise StaffError(f"the handout's grader can't grade {unit.name}.{part['name']}: {_said(broken[0])}")
            yield unit, part


def _python(top: Path, *arguments: str) -> "subprocess.CompletedProcess[str]":
    # The handout's own packages come first, even where the project is installed.
    environment = os.environ | {"PYTHONPATH": str(top), "PYTHONUTF8": "1"}
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=top, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace",
    )  # fmt: skip


def _last_words(done: "subprocess.CompletedProcess[str]") -> str:
    lines = [line.strip() for line in done.stderr.splitlines()] or [f"it ended with status {done.returncode}"]
    return " ".join([lines[-1], *[f"({line})" for line in lines if line.startswith("File ")][-1:]])


def _said(check: Result) -> str:
    return f'"{check["title"]}": {check["message"]}' + (f" ({check['where']})" if check["where"] else "")
