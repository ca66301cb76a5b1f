"""What changed since the last run. The points are kept in log/, and losing them does no harm."""

import json
from contextlib import suppress
from pathlib import Path

from ..files import write_json
from ..results import Report

FILE = Path("log", "last_points.json")


def changes_since_last_run(report: Report, package: Path, data: Path) -> dict[str, float]:
    """The points gained or lost, by "assignment.part", in the checks of both runs. This run is then remembered."""
    subject = f"{package.resolve()} on {data.resolve()}"
    now = {
        f"{assignment.name}.{part.name}.{check.name}": check.share * check.points
        for assignment in report.assignments
        for part in assignment.parts
        for check in part.checks
        if check.status != "error"
    }
    before: dict[str, float] = {}
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        before = {name: float(points) for name, points in json.loads(FILE.read_bytes())[subject].items()}
    with suppress(OSError):
        write_json(FILE, {subject: before | now})
    changes: dict[str, float] = {}
    for name in now.keys() & before.keys():
        part = name.rpartition(".")[0]
        changes[part] = changes.get(part, 0) + now[name] - before[name]
    return changes
