"""The review app with a large class: python -m benchmarks.review. It runs the real command on generated results."""

import argparse
import importlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import psutil
import requests

from grader.staff.gradebook.sheet import read_sheet, write_sheet
from grader.staff.marking.journal import Journal, Place
from grader.staff.marking.scheme import cause_id
from grader.staff.review.desk import handle

QUESTIONS = 14  # as many as the longest sheet has
ROUNDS = 5
classes = importlib.import_module("tests.review.classes")
Step = tuple[str, str, dict[str, object] | None]  # its name, its address, and the form of a save


def prepare(folder: Path, students: int) -> None:
    """All but half of the last question is marked, and none of that is published."""
    classes.set_questions(classes.make_class(folder, students), [f"Question {n}?" for n in range(QUESTIONS)])
    journal, answer = Journal(folder), {"items": ["full"], "extra": None, "comment": "", "zip": ""}
    with journal.writing():
        for question in range(1, QUESTIONS + 1):
            for student in range(1, (students if question < QUESTIONS else students // 2) + 1):
                place = Place("answer", f"s{student:03}", f"language.answers.{question}")
                journal.save("TA", "Marked", "", {place: answer})


def steps(turn: int, lead: str) -> Iterator[Step]:
    """Each turn looks at another student. The two saves that move every grade come before the heaviest screens."""
    student, cause = handle(f"s{1 + 12 * turn:03}"), f"/causes/{cause_id('language.beam_search', classes.UNFINISHED)}"
    yield (
        "Save a rubric item that everyone has",
        "/questions/language.answers.1/items",
        {"item": "full", "text": "Good", "points": (turn + 1) / 100},
    )
    yield "Who needs me, just after that", "/", None
    yield "Save an adjustment for a cause", cause, {"comment": "Sound", "points": turn + 1}
    yield "What Publish would change, just after that", "/publish", None
    yield "Who needs me", "/", None
    yield "Search and sort", f"/?q=s{turn}&sort=-total", None
    yield "A student", f"/student/{student}", None
    yield "Save a part", f"/student/{student}/mark", {"field": "language.tcn", "points": 5, "reason": "Why"}
    yield "Causes", "/causes", None
    yield "A cause", f"{cause}?page={turn + 1}", None
    yield "Questions", "/answers", None
    yield "An answer", f"/answers/language.answers.2/{handle(f's{2 + 12 * turn:03}')}", None
    yield "Save an answer", f"/answers/language.answers.2/{student}", {"item": "none"}
    yield "Leads", "/leads", None
    yield "A lead, with whole files", f"{lead}?whole=1", None
    yield "The class's figures", "/class", None
    yield "History", "/history", None


def type_comments(folder: Path, count: int, text: str) -> None:
    """As somebody would in a spreadsheet, in the first `count` rows."""
    sheet = read_sheet(folder / "marks.csv", ["id"])
    for row in sheet.rows[:count]:
        row.cells[sheet.header.index("comment")] = text
    write_sheet(sheet.path, [sheet.header, *(row.cells for row in sheet.rows)])


def measure(folder: Path, students: int) -> None:
    start, command = time.perf_counter(), [sys.executable, "-m", "grader.staff", "review", str(folder), "--no-browser"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server, requests.Session() as session:

        def clocks() -> tuple[float, float]:
            return time.perf_counter(), sum(server.cpu_times()[:2])

        times: dict[str, list[tuple[float, float]]] = {}

        def timed(name: str, address: str, form: dict[str, object] | None = None) -> None:
            before = clocks()
            session.request("POST" if form else "GET", address, data=form, allow_redirects=False).raise_for_status()
            wall, cpu = (1000 * (now - then) for now, then in zip(clocks(), before, strict=True))
            times.setdefault(name, []).append((wall, cpu))

        try:
            base, _, token = server.stdout.readline().split()[-1].partition("/?")
            print(f"It starts in {clocks()[0] - start:.1f} s ({clocks()[1]:.1f} CPU s).")
            session.trust_env = False
            lead = re.findall(r'"(/leads/\w+)"', session.get(f"{base}/leads?{token}").text)[0]
            for name, address, form in (step for turn in range(ROUNDS) for step in steps(turn, lead)):
                form = form and form | {"seen": re.findall(r'"seen" value="(\d+)', session.get(base + lead).text)[0]}
                timed(name, base + address, form)
            before, response = clocks(), session.post(f"{base}/publish")
            while "Refresh" in response.headers:
                time.sleep(0.5)
                response = session.get(response.url)
            response.raise_for_status()
            wall, cpu = (now - then for now, then in zip(clocks(), before, strict=True))
            print(f"Publishing takes {wall:.1f} s ({cpu:.1f} CPU s). Memory: {server.memory_info().rss / 1e6:.0f} MB.")
            session.get(base)
            for turn, count in product(range(ROUNDS), (20, students)):
                type_comments(folder, count, f"Comment {turn} for {count}")
                timed(f"Who needs me, just after {count:,} rows of marks.csv have changed", base)
            print("\n| Request | Median ms | Slowest ms | Median CPU ms | Most CPU ms |\n|---|---|---|---|---|")
            for name, pairs in times.items():
                figures = [
                    f"{pick(column):.0f}" for column in zip(*pairs, strict=True) for pick in (statistics.median, max)
                ]
                print(f"| {name} | {' | '.join(figures)} |")
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=2000, help="at least 60")
    with tempfile.TemporaryDirectory() as temporary:
        prepare(folder := Path(temporary, "grades"), students := parser.parse_args().students)
        measure(folder, students)


if __name__ == "__main__":
    main()
