"""Three assignments under one course.toml. The grader's results are stored ones: everyone's work is right."""

import re
import shutil

import pytest

from grader import assignments
from grader.results import AssignmentResult, CheckResult, PartResult, Report
from grader.staff import StaffError
from grader.staff.batch.worker import Outcome
from tests.classroom.campus import table
from tests.classroom.cohort import KINDS, fill_in, read_rows, write_download

DUE = {"names": 1, "language": 11, "charrnn": 21}  # of February
RULES = """
timezone = "Europe/Berlin"
extensions = "extensions.csv"
[late]
per_day = "10%"
cap = "30%"
cutoff_days = 6
slip_days = 3
[names]
due = 2027-02-01
[language]
due = "2027-02-11 23:59"
late = { max_slip_days = 2 }
[charrnn]
due = 2027-02-21T23:59:00
pass_mark = "85%"
"""
LATE = {"ann": (0, 0, 0), "bo": (2, 2, 1), "cy": (0, 5, 3), "di": (7, 6, None)}  # days, in each assignment


def full_marks(job, run):
    results = [
        AssignmentResult(
            each.name, "", [PartResult(p.name, [CheckResult("a", "A", "passed", 1, p.points)]) for p in each.parts]
        )
        for each in assignments.load_all(job.assignments)
    ]
    return Outcome(Report(results, []) if job.assignments else None)


@pytest.fixture
def hand_in(batch, tmp_path, monkeypatch):
    """hand_in(name, *options) grades Moodle's download, whose numbers differ from one assignment to the next."""
    monkeypatch.chdir(tmp_path)
    hidden = {f"course/hidden/{name}/hidden.json": b'{"seed": 7}' for name in DUE}
    write_download(tmp_path, hidden | {"course.toml": RULES.encode(), "extensions.csv": b"id,assignment,days\n"})
    batch.out, batch.options, batch.meddle = None, [], full_marks

    def hand_in(name, *options, email="Email address"):
        place, files = list(DUE).index(name), {}
        rows = [["Identifier", "Full name", email, "Grade", "Maximum Grade", "Last modified (submission)"]]
        rows[0].append("Last modified (grade)")
        for number, (student, late) in enumerate(LATE.items(), 10 + place):
            time = "-" if late[place] is None else f"{DUE[name] + late[place]} February 2027, 10:00 PM"
            rows.append([f"Participant {number}", student, f"{student}@example.edu" * bool(email), "", 100, time, "-"])
            files |= {f"{student}_{number}_assignsubmission_file/a.zip": KINDS["right"]} if time != "-" else {}
        (tmp_path / "worksheet.csv").write_text(table(rows), encoding="utf-8")
        return batch(write_download(tmp_path / "d.zip", files), "-a", name, "--gradebook", "worksheet.csv", *options)

    return hand_in


def sheet(folder, *titles):
    return {
        row["name"]: " ".join(row[title] for title in titles) for row in read_rows(folder / "grades/term.csv").values()
    }


TOTALS = [f"{name} (out of 100)" for name in DUE]


def test_slip_days_the_cap_the_cut_off_and_the_pass_mark(hand_in, staff, tmp_path):
    for name in DUE:
        assert hand_in(name).noted.startswith("Settings: course.toml\nData: course/hidden\n")
    assert staff("term").status == 0
    assert sheet(tmp_path, *TOTALS) == {
        "ann": "100 100 100",
        "bo": "100 90 90",
        "cy": "100 70 80",
        "di": "0 70 missing",
    }
    assert sheet(tmp_path, "total", "slip_days_used", "charrnn result") == {
        "ann": "300 0 satisfactory",
        "bo": "290 3 satisfactory",
        "cy": "170 3 unsatisfactory",
        "di": "70 2 ",
    }
    imported = read_rows(tmp_path / "grades/charrnn/moodle-import.csv", "Full name")
    assert {name: row["Grade"] for name, row in imported.items()} == {"ann": "100", "bo": "100", "cy": "0"}
    page = (tmp_path / "grades/language/feedback/12.html").read_text(encoding="utf-8")
    assert "Late by 2 days; slip days used: 1, left: 0; that costs 10%" in page

    (tmp_path / "extensions.csv").write_text("id,assignment,days\nbo@example.edu,names,2\n", encoding="utf-8")
    with pytest.raises(StaffError, match=r"extensions\.csv has changed for names: run `batch` into grades/names"):
        staff("term")
    assert re.search(r"language too, .*\n  bo \(12\): 90 to 100 \(lateness\)", hand_in("names").said)
    fill_in(tmp_path / "grades/names/marks.csv", {"13": {"override": "50", "reason": "was ill"}})
    assert "di (13): 0 to 50 (an override)" in staff("term").said
    assert sheet(tmp_path, *TOTALS).items() >= {("bo", "100 100 100"), ("di", "50 70 missing")}


def test_a_new_due_date_is_never_passed_over(hand_in, staff, tmp_path):
    hand_in("names")
    (tmp_path / "course.toml").write_text(RULES.replace("02-11", "02-12"), encoding="utf-8")
    assert staff("publish", "grades/names").status == 0
    (tmp_path / "course.toml").write_text(RULES.replace("02-01", "02-02"), encoding="utf-8")
    with pytest.raises(StaffError, match=r"course\.toml has changed for names"):
        staff("publish", "grades/names")


def test_a_flag_wins_over_the_file(hand_in, tmp_path):
    hand_in("names", "--due", "2027-02-04", "--late-per-day", "1%")
    assert [row["late"] for row in read_rows(tmp_path / "grades/names/grades.csv").values()] == ["", "", "", "4"]
    assert read_rows(tmp_path / "grades/names/grades.csv")["13"]["total"] == "99"


def test_slip_days_are_never_counted_on_a_guess(hand_in, batch, tmp_path):
    with pytest.raises(StaffError, match="names was due earlier and has no grades beside grades/language"):
        hand_in("language")
    with pytest.raises(StaffError, match=r"bo in grades/names needs an id that lasts"):
        hand_in("names", email="")
    assert not batch.jobs
    hand_in("names")
    shutil.copytree(tmp_path / "grades/names", tmp_path / "grades/trial")
    with pytest.raises(StaffError, match="both hold names"):
        hand_in("language")


def test_a_grade_that_is_not_final_leaves_the_terms_total_open(hand_in, batch, staff, tmp_path):
    batch.meddle = lambda job, run: Outcome(fault="disk full")
    hand_in("names")
    assert staff("term").status == 3 and sheet(tmp_path, "total", "note")["ann"] == " names is incomplete"


def test_an_upload_after_the_cut_off_does_not_replace_one_in_time(hand_in, batch, tmp_path):
    files = {f"1-7 - A - Feb {day}, 2027 120 AM/{day}.zip": KINDS["right"] for day in (1, 9)}
    batch(write_download(tmp_path / "d.zip", files), "-a", "names")
    row = read_rows(tmp_path / "grades/names/grades.csv")["1"]
    assert (row["total"], row["file"][-5:]) == ("100", "1.zip") and "after the cut-off does not count" in row["note"]


def test_due_dates_need_a_time_zone_and_one_meaning(hand_in, tmp_path):
    (tmp_path / "course.toml").write_text(RULES.replace("2027-02-01", '"01/02/2027"'), encoding="utf-8")
    with pytest.raises(StaffError, match=r"course\.toml: names\.due: .*day/month or month/day"):
        hand_in("names")
    (tmp_path / "course.toml").write_text(RULES.replace("timezone", "# timezone"), encoding="utf-8")
    with pytest.raises(StaffError, match=r"course\.toml has due dates, so it needs a timezone"):
        hand_in("names")
