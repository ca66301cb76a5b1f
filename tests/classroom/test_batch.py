"""From a download to grades: the command itself, run in this process."""

import hashlib
import io
import json
import os
import sys
import zipfile
from dataclasses import replace
from unittest.mock import Mock

import pytest

from grader.staff import StaffError, versions
from grader.staff.batch import worker
from grader.staff.batch.memory import recall_plan
from grader.staff.batch.store import Store, open_store
from grader.staff.batch.worker import Outcome
from tests.classroom.cohort import (
    HIDDEN_TEXT,
    KINDS,
    SETTINGS,
    TIME_FACTOR,
    Student,
    enrolled,
    export,
    fill_in,
    layout,
    package,
    read_rows,
    weights,
    write_course,
    write_download,
    zipped,
)


@pytest.fixture
def download(tmp_path):
    """download(id=kind, ...) is a folder of zips."""
    return lambda **kinds: write_download(tmp_path / "zips", {f"{id}.zip": KINDS[kind] for id, kind in kinds.items()})


def column(batch, title):
    return {student: row[title] for student, row in read_rows(batch.out / "grades.csv").items()}


def graded(batch):
    return [job.name for job in batch.jobs if job.assignments and not job.keyword]


def result(batch, student):
    return json.loads((batch.out / f"results/{student}.json").read_bytes())


def test_a_canvas_class(batch, alone, tmp_path):
    *students, absent = enrolled(17)
    files = layout("canvas", students) | {"stray.txt": b"", "roe_555_text.html": b"<script>"}
    (tmp_path / "export.csv").write_text(export([*students, absent], excused=["00002"]), encoding="utf-8")
    run = batch(write_download(tmp_path / "d.zip", files), "--gradebook", tmp_path / "export.csv", "--column", "12")
    assert run.status == 0 and "Flagged late by Canvas: 2" in run.said and "stray.txt" in run.said

    totals = {each.id: alone(each.kind) for each in students} | {"00002": "", absent.id: "", "555": ""}
    assert column(batch, "total") == totals and len(set(totals.values())) >= 5
    statuses = {student: status for student, status in column(batch, "status").items() if status != "graded"}
    assert statuses == dict.fromkeys(["00011", "00012", "555"], "unusable") | {"00002": "excused", "00017": "missing"}
    imported = {id: row["Homework 5 (12)"] for id, row in read_rows(batch.out / "canvas-import.csv", "ID").items()}
    scaled = {student: f"{round(float(total) / 50 * 12.5, 2):g}" for student, total in totals.items() if total}
    assert imported == scaled | {"": "12.5", "00002": "EX"}
    assert {name.lstrip("'") for name in read_rows(batch.out / "files.csv", "file")} == files.keys()

    first = result(batch, "00001")
    assert first["zip"]["sha256"] == hashlib.sha256(students[0].zip).hexdigest()
    assert first["versions"]["language"].keys() == {"grader", "rubric", "data", "torch"}
    assert (batch.out / first["attached"][0]).read_bytes() == b"%PDF"
    assert result(batch, "00005")["validation"]["language"]["training"]["score"] == 40
    assert not result(batch, "00005")["validation"]["language"]["training"]["rough"]
    returned = zipfile.ZipFile(batch.out / "canvas-feedback.zip")
    page = zipfile.ZipFile(io.BytesIO(returned.read(first["zip"]["name"]))).read("feedback.html")
    assert set(returned.namelist()) < files.keys() and page == (batch.out / "feedback/00001.html").read_bytes()
    for path in batch.out.glob("*.csv"):
        assert b",=" not in path.read_bytes() and b"\n=" not in path.read_bytes() and b'"=' not in path.read_bytes()


def test_hidden_data_shows_only_in_one_students_detail(batch, download):
    batch(zips := download(ann="tells the data"))
    assert not [path for path in batch.out.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()]
    assert b"raised an exception on the hidden data" in (batch.out / "feedback/ann.html").read_bytes()
    assert "zebra" in batch(zips, "--student", "ann").said
    told = [path for path in batch.out.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()]
    assert told == [batch.out / "detail/ann.html"]


def test_only_what_changed_is_regraded(batch, download, alone, tmp_path, monkeypatch):
    batch(zips := download(ann="right", bo="off by one", cy="a RAR"))
    assert "Changed" not in batch(zips).said and not batch.jobs
    said = batch(download(bo="right")).said
    assert graded(batch) == ["bo.zip"] and f"bo: {alone('off by one')} to {alone('right')} (the zip)" in said
    batch(zips, "--regrade", "ann")
    assert graded(batch) == ["ann.zip"]

    data = write_course(tmp_path / "other") / "hidden"
    batch(zips, "--data", data)
    assert not batch.jobs  # the same data in another place
    (data / "language/targets.json").write_text('{"nll": {"zero": 3, "full": 0}}', encoding="utf-8")
    assert "(the data)" in batch(zips, "--data", data).said and graded(batch) == ["ann.zip", "bo.zip"]
    monkeypatch.setattr(versions, "of_rubric", lambda *_: "edited")
    batch(zips, "--data", data)
    assert graded(batch) == ["ann.zip", "bo.zip"]
    assert (batch.out / "changes.csv").read_text(encoding="utf-8").count("\n") == 1 + 1 + 2


def test_a_waiver_frees_the_checks_that_need_it(batch, download):
    batch(zips := download(ann="right", bo="mean"))
    checks = result(batch, "bo")["assignments"][0]["parts"][0]["checks"]
    failed = [check["name"] for check in checks if check["status"] != "passed"]
    waivers = [word for name in failed for word in ("--waive", name)]
    assert "(waivers)" in batch(zips, *waivers).said and graded(batch) == ["bo.zip"]
    assert column(batch, "language.log_likelihood")["bo"] == "10"
    with pytest.raises(StaffError, match=f"had .*--waive language.log_likelihood.{failed[0]}.*--forget"):
        batch(zips)
    batch(zips, "--forget")
    assert column(batch, "language.log_likelihood")["bo"] != "10"
    with pytest.raises(StaffError, match="is no check"):
        batch(zips, "--waive", "everything")


def test_a_fault_of_ours_is_never_a_zero(batch, download, tmp_path):
    (tmp_path / "export.csv").write_text(export([Student(id, id, "") for id in ("ann", "bo")]), encoding="utf-8")
    options = [download(ann="right", bo="right"), "--gradebook", tmp_path / "export.csv", "--column", "Quiz"]
    batch.meddle = lambda job, run: 1 / 0 if job.name == "bo.zip" else run(job)
    assert batch(*options).status == 3
    assert (column(batch, "status")["bo"], column(batch, "total")["bo"]) == ("incomplete", "")
    assert read_rows(batch.out / "canvas-import.csv", "ID").keys() == {"", "ann"}
    batch.meddle = lambda job, run: run(job)
    assert batch(*options).status == 0 and graded(batch) == ["bo.zip"] and column(batch, "total")["bo"] == "50"


def test_broken_data_leaves_everyone_incomplete(batch, download, tmp_path):
    data = write_course(tmp_path / "other") / "hidden"
    (data / "language/valid.txt").write_text("short.", encoding="utf-8")
    assert batch(download(ann="right"), "--data", data).status == 3
    assert [column(batch, title)["ann"] for title in ("total", "language.training")] == ["", ""]


def test_a_part_that_ran_out_of_time_gets_one_more_try(batch, download):
    """Ann was only slow on the crowded machine. Bo's loop is endless."""

    def crowded(job, run):
        return run(job if job.keyword else replace(job, contents=KINDS["endless"]))

    batch.meddle = crowded
    batch(zips := download(ann="right", bo="endless"), "--time-factor", "0.03")
    assert [job.keyword for job in batch.jobs][:4] == ["", "", "log_likelihood", "log_likelihood"]
    assert column(batch, "total") == {"ann": "50", "bo": "40"}
    assert result(batch, "ann")["retried"] == ["language.log_likelihood"]
    batch(zips, "--time-factor", "0.03")
    assert not batch.jobs


def test_what_no_machine_would_change_is_not_tried_again(batch, tmp_path):
    (zips := tmp_path / "zips").mkdir()
    untrained = {name: contents for name, contents in package().items() if name != "tcn.th"}
    (zips / "stuck.zip").write_bytes(zipped(package("while True: pass")))
    (zips / "recursive.zip").write_bytes(zipped(package("return log_likelihood(model, text)")))
    (zips / "untrained.zip").write_bytes(zipped(untrained))
    batch(zips)
    assert column(batch, "total") == {"stuck": "40", "recursive": "40", "untrained": "10"}
    assert [job.keyword for job in batch.jobs] == ["", "", ""]


def test_only_a_model_that_seems_better_on_the_validation_data_is_scored_on_it_in_full(batch, tmp_path):
    (zips := tmp_path / "zips").mkdir()
    (zips / "overfitted.zip").write_bytes(KINDS["overfitted"])
    (zips / "weak.zip").write_bytes(zipped(package(table=weights(HIDDEN_TEXT, 50))))
    batch(zips)
    again = [(job.name, job.rough) for job in batch.jobs if job.on_validation]
    assert again == [("overfitted.zip", True), ("weak.zip", True), ("overfitted.zip", False)]


def test_the_same_files_are_graded_once_in_whatever_archive(batch, tmp_path, monkeypatch):
    (zips := tmp_path / "zips").mkdir()
    (zips / "ann.zip").write_bytes(zipped(package()))
    (zips / "bo.zip").write_bytes(zipped(package(), "work/homework/"))
    (zips / "cy.zip").write_bytes(zipped(package(table=weights(HIDDEN_TEXT, 0.011))))
    (zips / "di.zip").write_bytes(zipped(package("return 0")))
    judged = Mock(wraps=worker.grade)
    monkeypatch.setattr(worker, "grade", judged)
    batch.remembers = False
    batch(zips)
    assert column(batch, "total") == {"ann": "50", "bo": "50", "cy": "50", "di": "40"}
    assert [call.args[0].name for call in judged.call_args_list] == ["ann.zip", "cy.zip", "di.zip"]


def test_a_retry_that_we_fail_is_incomplete(batch, download):
    batch.meddle = lambda job, run: Outcome(fault="disk full") if job.keyword else run(job)
    assert batch(zips := download(ann="segfault")).status == 3
    batch.meddle = lambda job, run: run(job)
    assert batch(zips).status == 0 and not graded(batch)


def test_marks_overrides_and_lateness(batch, tmp_path):
    (tmp_path / "course.toml").write_text(SETTINGS + "manual = { answers = 10 }", encoding="utf-8")
    (tmp_path / "more.csv").write_text("id;days\n3;1,75\n", encoding="utf-8")
    students = [Student(f"0{n}", "Lee", "right", late=True) for n in (1, 2, 3)] + [Student("04", "Roe", "a RAR")]
    options = [write_download(tmp_path / "d.zip", layout("blackboard", students))]
    options += ["--settings", tmp_path / "course.toml", "--due", "2027-01-10", "--late-per-day", "10%"]
    options += ["--extensions", tmp_path / "more.csv"]
    run = batch(*options)
    assert run.status == 3 and "marks them: 3" in run.said and set(column(batch, "total").values()) == {""}
    assert b"longer context" in (batch.out / read_rows(batch.out / "marks.csv")["01"]["answers"]).read_bytes()

    answers = "language.answers (out of 10)"
    typed = {"01": {answers: "7,5", "comment": "Good plots"}, "03": {answers: "0", "id": "3"}}
    fill_in(batch.out / "marks.csv", typed | {"04": {"override": "25", "reason": "sent by mail"}})
    before = (batch.out / "marks.csv").read_bytes()
    assert batch(*options, "--regrade", "1").status == 3 and (batch.out / "marks.csv").read_bytes() == before
    assert column(batch, "total") == {"01": "46", "02": "", "03": "50", "04": "25"}
    assert column(batch, "late") == {"01": "2", "02": "2", "03": "", "04": ""}
    assert all(words in (batch.out / "feedback/01.html").read_text("utf-8") for words in ("Good plots", "2 days"))

    students[0].kind = "no top folder"
    write_download(options[0], layout("blackboard", students))
    batch(*options)
    assert column(batch, "total")["01"] == "46" and "the zip has changed" in column(batch, "note")["01"]


def test_an_earlier_term_is_compared_but_not_graded(batch, download, tmp_path):
    batch(download(ann="right"), "--earlier", write_download(tmp_path / "2026", {"old.zip": KINDS["from macOS"]}))
    assert graded(batch) == ["ann.zip"] and column(batch, "total") == {"ann": "50"}
    assert "identical weights (tcn.th),ann,2026: old" in (batch.out / "similar.csv").read_text(encoding="utf-8")


def test_it_refuses_to_run_unconfined(batch, download, monkeypatch):
    weakness, batch.remembers = worker.weakness, False
    monkeypatch.setattr(worker, "weakness", lambda launcher, s, paths: weakness(launcher, replace(s, kernel=()), paths))
    with pytest.raises(StaffError, match=r"would not be confined.*--unconfined"):
        batch(zips := download(ann="right"))
    assert not (batch.out / "grades.csv").exists()
    assert batch(zips, "--unconfined").status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--late-per-day", "10%"], "needs --due"),
        (["--due", "01/02/2027"], "--date-order"),
        (["--timezone", "Mars/Olympus"], "not the name of a zone"),
        (["--student", "nobody"], "no student with the id"),
        (["--data", "nowhere"], "no data folder"),
    ],
)
def test_a_slip_stops_the_run_before_it_grades(batch, download, options, message):
    with pytest.raises(StaffError, match=message):
        batch(download(ann="right"), *options)
    assert not batch.jobs


def test_a_folder_is_for_one_assignment(batch, download):
    batch(zips := download(ann="a RAR"))
    with pytest.raises(StaffError, match=r"another assignment \(-a language\)"):
        batch(zips, "-a", "names", "--forget")


def test_an_id_that_fits_two_students_is_not_guessed(batch, download, tmp_path):
    (tmp_path / "export.csv").write_text(export([Student(id, id, "") for id in ("1", "91")]), encoding="utf-8")
    with pytest.raises(StaffError, match="91 is one student's ID and another's login"):
        batch(download(**{"91": "right"}), "--gradebook", tmp_path / "export.csv", "--column", "Quiz")


def test_the_output_folder_is_ours_alone(batch, download):
    with open_store(batch.out), pytest.raises(StaffError, match="another run"):
        batch(download(ann="right"))
    batch.out = write_download(batch.out.with_name("mine"), {"grades.csv": b"precious"})
    with pytest.raises(StaffError, match="not from this command"):
        batch(download(ann="right"))


def test_the_folders_settings_and_hidden_data_are_the_default(batch, download, alone, tmp_path, monkeypatch):
    write_course(tmp_path / "course").joinpath("course.toml").rename(tmp_path / "course.toml")
    monkeypatch.chdir(tmp_path)
    batch.options = ["--time-factor", TIME_FACTOR]
    assert "Settings: course.toml\nData: course/hidden\n" in batch(download(ann="overfitted")).noted
    assert column(batch, "total") == {"ann": alone("overfitted")} and column(batch, "out_of") == {"ann": "50"}
    with pytest.raises(StaffError, match="course/hidden holds no data for names"):
        batch.out = tmp_path / "other"
        batch(download(), "-a", "names")


def test_data_that_students_have_is_graded_with_a_seed_that_they_have_not(batch, download, course, tmp_path):
    seeds, batch.meddle = [], lambda job, run: Outcome(unusable="not now")
    for batch.out in (tmp_path / "a", tmp_path / "a", tmp_path / "b"):
        assert "is not hidden" in batch(download(ann="right"), "--data", course / "public").said
        seeds.append(recall_plan(Store(batch.out)).settings.seed)
    assert 0 != seeds[0] == seeds[1] != seeds[2]


def test_a_part_that_got_no_core_is_tried_again_and_never_kept(batch, download, alone):
    def starved(job, run):
        outcome = run(job)
        for check in outcome.report.assignments[0].parts[0].checks:
            check.status, check.share, check.message = "error", 0, "the machine was too busy"
        return outcome

    batch.meddle = starved
    assert batch(zips := download(ann="right")).status == 3 and graded(batch) == ["ann.zip"] * 2
    assert [column(batch, title)["ann"] for title in ("status", "total")] == ["incomplete", ""]
    batch.meddle = lambda job, run: run(job)
    assert batch(zips).status == 0 and column(batch, "total") == {"ann": alone("right")}


def test_a_run_that_was_stopped_is_not_published(batch, staff, download):
    batch(download(ann="right"))
    batch.meddle = lambda job, run: (_ for _ in ()).throw(StaffError("stopped"))
    with pytest.raises(StaffError, match="stopped"):
        batch(download(bo="right"))
    with pytest.raises(StaffError, match="did not finish"):
        staff("publish", batch.out)


def test_the_report_flags_errors_at_import_and_code_that_may_mislead(batch, download):
    def advised(job, run):
        outcome = run(job)
        for check in outcome.report.checks:
            check.advice = "Have a cup of tea."
        return outcome

    batch.meddle = advised
    zips = write_download(
        download(ann="right", bo="syntax error"), {"cy.zip": zipped(package(spy="import gc\ngc.get_objects()"))}
    )
    assert "with an error at import: 1." in batch(zips).said
    assert [student for student, note in column(batch, "note").items() if "error at import" in note] == ["bo"]
    page = (batch.out / "index.html").read_text(encoding="utf-8")
    assert (
        "homework/language.py:" in page.partition('id="imports"')[2].partition("</table>")[0]
        and "cup of tea" not in page
    )
    assert "spy.py:2 inspects the running process,cy" in (batch.out / "similar.csv").read_text(encoding="utf-8")


def test_explain_runs_again_only_where_points_were_lost(batch, download):
    batch(zips := download(ann="right", bo="unwritten"))
    batch(zips, "--explain")
    assert graded(batch) == ["bo.zip"] and recall_plan(Store(batch.out)).settings.explain
    batch(zips)
    assert not batch.jobs


def test_a_folder_without_its_class_is_published_from_its_results(batch, staff, tmp_path):
    """Version 0.1 left folders like this one."""
    students = [Student("01", "Lee", "right", late=True), Student("02", "Roe", "a RAR")]
    write_download(tmp_path, {"e.csv": export(students).encode(), "t.csv": b"id,submitted\n1,2027-01-12 10:00\n"})
    options = ["--gradebook", tmp_path / "e.csv", "--column", "12", "--times", tmp_path / "t.csv"]
    options += ["--due", "2027-01-10", "--late-per-day", "10%"]
    batch(write_download(tmp_path / "d.zip", layout("canvas", students)), *options)
    before = read_rows(batch.out / "canvas-import.csv", "ID")
    (batch.out / ".cache/class.json").unlink()
    fill_in(batch.out / "marks.csv", {"02": {"override": "20", "reason": "sent by mail"}})
    assert staff("publish", batch.out).status == 0 and column(batch, "late")["01"] == "2"
    after = read_rows(batch.out / "canvas-import.csv", "ID")
    assert after.pop("02")["Homework 5 (12)"] == "5" and after == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8(batch, alone, tmp_path):
    batch(write_download(tmp_path / "d", {os.fsdecode(b"Jos\xe9_11_assignsubmission_file/a.zip"): KINDS["right"]}))
    assert column(batch, "total") == {"11": alone("right")}
