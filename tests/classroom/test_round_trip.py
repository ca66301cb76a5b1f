"""The same class on each platform: from its download and export to its import file and feedback."""

import csv
import io
import re
import shutil
import zipfile

import pytest

from grader.staff import StaffError
from tests.classroom import campus
from tests.classroom.campus import DUE, EXTENDED, FORMS, MISSING, POINTS, TERM, senders, write_class
from tests.classroom.cohort import KINDS, SETTINGS, fill_in, read_rows, write_download

MEMBERS = campus.campus()


@pytest.fixture
def term(batch, tmp_path):
    """The rules are in course.toml. One member of a late group has an extension."""
    settings = f'extensions = "more.csv"\n{TERM}{SETTINGS}due = "{DUE:%Y-%m-%d %H:%M}"\n'
    (tmp_path / "course.toml").write_text(settings, encoding="utf-8")
    (tmp_path / "more.csv").write_text("id,days\n", encoding="utf-8")
    batch.options = [*batch.options, "--settings", tmp_path / "course.toml"]
    return tmp_path


def expected(alone):
    """Each member's points in the platform."""
    points = {}
    for sender, team in senders(MEMBERS):
        time, kind = sender.uploads[-1]
        for each in team:
            days = 0 if time < DUE else 1 if each.number == EXTENDED else 2
            total = round(float(alone(kind)) - round(float(alone(kind)) * days / 10, 2), 2)
            points[each.number] = round(total / 50 * POINTS, 2)
    return points


def imported(platform, text):
    """Each student's points, read as that platform reads its import."""
    rows = list(csv.reader(io.StringIO(text)))
    header = rows[2 if platform == "sakai" else 0]
    if platform == "canvas":
        assert header == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 1 (12)"]
        assert rows[1][0].strip() == "Points Possible"
        return {int(row[1]) - 4500: float(row[5]) for row in rows[2:]}
    if platform == "moodle":
        assert {row[header.index("Last modified (grade)")] for row in rows[1:]} == {"-"}
        return {int(row[0].removeprefix("Participant ")) - 700: float(row[header.index("Grade")]) for row in rows[1:]}
    if platform == "brightspace":
        assert header == ["OrgDefinedId", "Username", "Homework 1 Points Grade", "End-of-Line Indicator"]
        assert {row[3] for row in rows[1:]} == {"#"}
        return {int(row[1].removeprefix("#s_")): float(row[2]) for row in rows[1:]}
    if platform == "blackboard":
        assert header[-1].endswith("|664617") and text.startswith('"')
        return {int(row[header.index("Username")][2:]): float(row[-1]) for row in rows[1:]}
    grade = header.index("grade")
    return {int(n): float(row[grade]) for row in rows[3:] for n in re.findall(r"s_(\d+)", "".join(row[1:grade]))}


@pytest.mark.parametrize("form", FORMS)
def test_every_platform_gives_the_same_grades(batch, alone, term, form):
    platform, login = form.split()[0], MEMBERS[EXTENDED].login
    (term / "more.csv").write_text(f"id,days\n{login}{'@example.edu' * (platform == 'moodle')},1\n", encoding="utf-8")
    run = batch(*write_class(term, form, MEMBERS))
    assert run.status == 0 and "30 students: 29 graded, 1 missing" in run.said
    assert len([job for job in batch.jobs if job.read]) == len(list(senders(MEMBERS)))

    points, text = expected(alone), (batch.out / f"{platform}-import.csv").read_text(encoding="utf-8")
    assert len(set(points.values())) >= 4 and MISSING not in points
    if form == "sakai by group":  # it takes one grade for a group
        assert "the group Équipe B, whose members' differ" in run.said
        del points[4], points[EXTENDED]
    assert imported(platform, text) == points
    rows = read_rows(batch.out / "grades.csv").values()
    assert sorted(row["group"] for row in rows if row["group"][:4] not in ("", "Solo")) == sorted(
        each.group for each in MEMBERS if each.group
    )
    assert not re.search("team_1.*team_1", (batch.out / "similar.csv").read_text(encoding="utf-8"))
    if platform == "blackboard":
        return

    handed, returned = zipfile.ZipFile(term / "download.zip"), zipfile.ZipFile(batch.out / f"{platform}-feedback.zip")
    pages = {name: returned.read(name) for name in returned.namelist() if not name.endswith("grades.csv")}
    places = {name if platform == "canvas" else name.rpartition("/")[0] for name in handed.namelist()}
    assert {name.removesuffix("/feedback.html") for name in pages} <= places
    is_each_members = form in ("moodle before 4.1", "sakai", "sakai in Spanish")
    assert len(pages) == (29 if is_each_members else 25)
    if platform == "sakai":
        assert returned.read("Homework (1)/grades.csv").decode() == text.replace("\n", "\r\n")
    if not is_each_members:  # a partner never sees another's extension
        [shared] = [page for name, page in pages.items() if re.search("quipe ?b", name, re.I)]
        shared = zipfile.ZipFile(io.BytesIO(shared)).read("feedback.html") if platform == "canvas" else shared
        assert b"for the whole group" in shared and b"Late by" not in shared


def test_marks_for_a_group_and_for_one_member(batch, staff, alone, term):
    batch(*write_class(term, "moodle", MEMBERS))
    (term / "download.zip").unlink()
    before = read_rows(batch.out / "grades.csv")
    shared = {"language.log_likelihood": "1", "reason": "a slip", "comment": "Good plots"}
    fill_in(batch.out / "marks.csv", {"group team_1": shared, "702": {"adjustment": "+2", "reason": "led the team"}})
    assert "(an adjustment)" in staff("publish", batch.out).said
    after, base = read_rows(batch.out / "grades.csv"), float(before["701"]["language.training"]) + 1
    assert [float(after[each]["total"]) - base for each in ("701", "702", "703")] == pytest.approx([0, 2, 0])
    pages = [(batch.out / f"feedback/{each}.html").read_text(encoding="utf-8") for each in ("701", "702")]
    assert all("Good plots" in page for page in pages) and ["led the team" in page for page in pages] == [False, True]


def test_moodle_in_another_language(batch, alone, tmp_path):
    header = "ID;Vollständiger Name;E-Mail-Adresse;Status;Bewertung;Bestwertung;Bewertung kann geändert werden;"
    header += "Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung)"
    row = "Teilnehmer/in11;Zoë Øst;z@example.edu;Abgegeben;;12,50;Ja;Montag, 1. Februar 2027, 10:00;-"
    (tmp_path / "a.csv").write_text(f"{header}\n{row}\n", encoding="utf-8")
    options = [write_download(tmp_path / "d.zip", {"Zoë Øst_11_assignsubmission_file_a.zip": KINDS["right"]})]
    batch(*options, "--gradebook", tmp_path / "a.csv")
    points = read_rows(batch.out / "moodle-import.csv", "ID")["Teilnehmer/in11"]["Bewertung"]
    assert float(points) == round(float(alone("right")) / 4, 2)
    assert zipfile.ZipFile(batch.out / "moodle-feedback.zip").namelist() == [
        "Zoë Øst_11_assignsubmission_file_feedback.html"
    ]
    with pytest.raises(StaffError, match=r"a\.csv, the time of 11: .*set to English, or give --times"):
        batch(*options, "--gradebook", tmp_path / "a.csv", "--due", "2027-02-01")


def test_brightspace_joins_on_a_name_only_if_it_is_one_students(batch, tmp_path):
    files = {
        f"{n}-7 - {name} - Feb 1, 2027 120 AM/a.zip": KINDS["right"] for n, name in ((1, "Ann Lee"), (2, "Bo Roe"))
    }
    export = "Username,Last Name,First Name,HW Points Grade,End-of-Line Indicator\n#al,Lee,Ann,,#\n#br,Roe,Bo,,#\n"
    options = [write_download(tmp_path / "d.zip", files), "--gradebook", tmp_path / "a.csv"]
    (tmp_path / "a.csv").write_text(export + "#br2,Roe,Bo,,#\n", encoding="utf-8")
    with pytest.raises(StaffError, match=r"more than one student called Bo Roe, who is 2 in the download.*--roster"):
        batch(*options)
    (tmp_path / "roster.csv").write_text("id,username\n2,br2\n", encoding="utf-8")
    assert (
        "by their names, since no --roster lists them: 1" in batch(*options, "--roster", tmp_path / "roster.csv").said
    )
    assert read_rows(batch.out / "brightspace-import.csv", "Username").keys() == {"#al", "#br2"}


@pytest.mark.parametrize(
    ("form", "file", "old", "new", "message"),
    [
        ("canvas", "groups.csv", "s_02", "s_99", r"groups.csv, line 3: nobody in .* has the id 's_99'"),
        ("canvas", "groups.csv", "s_04", "s_02", "line 5: s_02 is in the group team_1 too"),
        ("canvas", "gradebook.csv", "SIS Login ID,Section", "Login,Class", "gradebook.csv has no header row"),
        ("moodle", "gradebook.csv", "Team 12", "Team 13", "have the same number, 715, so one of them is a group"),
        ("moodle", "gradebook.csv", "Monday, 1 February 2027", "01/02/2027", r"gradebook.csv.*day/month"),
        ("moodle", "gradebook.csv", "20.00", "Pass", "gradebook.csv has no one Maximum Grade"),
        ("blackboard", "export.xls", " |664617", "", "export.xls has no assignment's column"),
        ("brightspace", "roster.csv", "8008,", "8,", "has nobody called Pat de la Cruz"),
    ],
)
def test_what_is_unreadable_or_ambiguous_stops_the_run_before_any_grading(batch, term, form, file, old, new, message):
    arguments = write_class(term, form, MEMBERS)
    (term / file).write_text((term / file).read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(StaffError, match=message):
        batch(*arguments)
    assert not batch.jobs and not batch.out.exists()


def test_a_groups_zips_in_a_plain_folder(batch, alone, tmp_path):
    (tmp_path / "groups.csv").write_text("ID;Group\nann;Team 1\nbo;team_1\ncy;red\ndi;red\n", encoding="utf-8")
    zips = {
        "team_1.zip": KINDS["right"],
        "1.zip": KINDS["mean"],
        "cy.zip": KINDS["unwritten"],
        "di.zip": KINDS["right"],
    }
    options = [write_download(tmp_path / "zips", zips), "--groups", tmp_path / "groups.csv"]
    with pytest.raises(StaffError, match=r"the group red handed in both .*\.zip, and nothing says which came later"):
        batch(*options)
    shutil.copy(tmp_path / "zips/di.zip", tmp_path / "zips/cy.zip")
    batch(*options)
    totals = {student: row["total"] for student, row in read_rows(batch.out / "grades.csv").items()}
    assert totals == dict.fromkeys(["ann", "bo", "cy", "di"], alone("right")) | {"1": alone("mean")}
