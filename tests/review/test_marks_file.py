"""marks.csv is a way in and out, and neither it nor the app loses the other's marks."""

import html
import re

from hypothesis import given
from hypothesis import strategies as st

from grader.staff.gradebook.marks import Marks
from grader.staff.marking.merging import cells_of, merge
from grader.staff.review.desk import handle
from tests.classroom.cohort import fill_in, read_rows
from tests.review.test_marks import CAUSE

ANSWERS, SEARCH = "language.answers (out of 10)", "language.beam_search (out of 20)"


def test_in_and_out(ta, folder, published):
    fill_in(marks := folder / "marks.csv", {"s011": {ANSWERS: "7", "comment": "Good", "notes": "saw me"}})
    assert ta.total("s011") == "107" and "marks.csv" in ta.student("s011")
    ta.answer("s001", 1, "full"), ta.answer("s001", 2, "none")
    ta.post(CAUSE, comment="=1+1; sound", points=3)
    ta.set("s011", "language.answers", 8.5)
    ta.set("s007", "override", 0, "nothing came")
    assert (grades := published(folder)) == {"s001": 100, "s007": 0, "s011": 108.5}
    rows, written = read_rows(marks), marks.read_bytes()
    assert (rows["s001"][ANSWERS], rows["s001"][SEARCH], rows["s011"]["notes"]) == ("5", "15", "saw me")
    assert published(folder) == grades and marks.read_bytes() == written
    ta.read(CAUSE)
    ta.post(CAUSE, comment="Sound", points=4)  # what was written out has not become a fixed number
    assert published(folder)["s001"] == 101 and read_rows(marks)["s001"]["reason"] == "beam_search: Sound"
    fill_in(marks, {"s001": {SEARCH: "20", "reason": "on appeal"}})
    assert (grades := published(folder))["s001"] == 105
    (folder / "review.sqlite3").unlink()
    assert published(folder) == grades


def test_an_old_copy_of_the_file_takes_nothing_back(ta, folder, published):
    marks = folder / "marks.csv"
    for points in (4, 6):
        open_in_a_spreadsheet = marks.read_bytes()
        ta.read("/")
        ta.set("s012", "language.answers", points)
        published(folder)
        marks.write_bytes(open_in_a_spreadsheet)
        fill_in(marks, {"s011": {ANSWERS: str(points + 1)}})
        assert published(folder) == {"s011": 101 + points, "s012": 100 + points}


def test_when_they_disagree_a_person_chooses(ta, folder, published):
    def choose(key, side):
        between = html.unescape(re.search(r'name="between" value="([^"]*)"', ta.student(key))[1])
        ta.post(f"/student/{handle(key)}/settle", field="language.answers", between=between, keep=side)

    ta.read("/")
    for key in ("s008", "s011", "s012"):
        ta.set(key, "language.answers", 4)
    fill_in(marks := folder / "marks.csv", {key: {ANSWERS: "9"} for key in ("s008", "s011", "s012")})
    assert published(folder) == {} and read_rows(marks)["s011"][ANSWERS] == "9"
    assert "9 in marks.csv, but 4 in the review app" in read_rows(folder / "grades.csv")["s011"]["note"]
    choose("s011", "app"), choose("s012", "file")
    assert "Kept 4 for language.answers, and not 9" in ta.read("/history")
    ta.undo()
    assert ta.total("s012") == "–"
    choose("s012", "file")
    fill_in(marks, {"s008": {ANSWERS: "4"}})
    assert published(folder) == {"s008": 104, "s011": 104, "s012": 109}


def test_changes_to_different_cells_are_both_kept(ta, folder, published):
    ta.read("/")
    ta.set("s001", "language.beam_search", 15, "sound")
    ta.set("s001", "comment", "From the app")
    typed = {ANSWERS: "10", "adjustment": "-1", "reason": "no name", "comment": "From the file"}
    fill_in(folder / "marks.csv", {"s001": typed})
    assert published(folder) == {"s001": 104}
    row = read_rows(folder / "marks.csv")["s001"]
    assert (row["reason"], row["comment"]) == ("no name; beam_search: sound", "From the file\n\nFrom the app")


def test_a_slip_in_the_file_is_shown_until_it_is_fixed(ta, folder):
    fill_in(folder / "marks.csv", {"s001": {ANSWERS: "11"}})
    assert "line 2: language.answers is 11" in ta.read("/", 409)
    fill_in(folder / "marks.csv", {"s001": {ANSWERS: "1"}})
    assert ta.total("s001") == "93"


def test_a_file_with_semicolons_and_a_doubled_row_is_written_so_that_it_reads_back(ta, folder, published):
    (marks := folder / "marks.csv").write_text("id;answers (out of 10);override\ns012;1;\ns012;1;\n", encoding="utf-8")
    ta.read("/")
    ta.set("s012", "language.answers", 4.5)
    assert published(folder) == published(folder) == {"s012": 104.5} and "s012;4,5;" in marks.read_text("utf-8")


ROWS = st.dictionaries(st.sampled_from("abc"), st.integers(0, 2))


@given(ROWS, ROWS, ROWS)
def test_a_changed_cell_is_taken_or_disputed(base, in_app, in_file):
    def compose(own):
        return Marks({part: mark["value"] for part, mark in own.items()})

    merged = merge({part: {"value": value} for part, value in in_app.items()}, compose, Marks(dict(in_file)), base)
    for part in "abc":
        changed = {side.get(part) for side in (in_app, in_file)} - {base.get(part)}
        if len(changed) == 2:
            assert merged.marks.disputes[part] == (in_app.get(part), in_file.get(part))
        else:
            assert cells_of(merged.marks).get(part) == next(iter(changed), base.get(part))
            assert part not in merged.marks.disputes
