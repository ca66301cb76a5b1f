"""What a TA changes adds up to the right grade, is recorded, can be undone, and is never overwritten unseen."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from grader.staff import StaffError
from grader.staff.marking.scheme import cause_id
from grader.staff.review.desk import Desk, handle
from tests.classroom.cohort import read_rows
from tests.review.classes import UNFINISHED, make_class, set_questions
from tests.stored.making import ANSWER, SAMPLE, unpack

CAUSE = f"/causes/{cause_id('language.beam_search', UNFINISHED)}"


def listed(ta, query):
    return re.findall(r">(s\d+)</a>", ta.read(f"/?{query}"))


def test_who_needs_me(ta):
    needs = {
        "import": "s003",
        "zero": "s003",
        "weights": "s004",
        "late": "s005",
        "incomplete": "s006",
        "missing": "s007",
    }
    assert {need: listed(ta, f"need={need}") for need in needs} == {need: [key] for need, key in needs.items()}
    assert listed(ta, "")[:5] == ["s003", "s006", "s004", "s007", "s005"]
    ta.set("s012", "language.answers", 10)
    assert "s012" not in listed(ta, "") and "s011" in listed(ta, "need=unmarked")
    assert listed(ta, "q=S012") == listed(ta, "need=all&sort=-total")[:1] == ["s012"]


def test_a_part_is_adjusted_and_lateness_still_counts(ta, folder, published):
    ta.set("s005", "language.answers", 10)
    assert "needs a reason" in ta.set("s005", "language.beam_search", 18, "", status=400)
    ta.set("s005", "language.beam_search", "18,5", "one slip")
    ta.set("s005", "adjustment", -0.5, "no README")
    assert published(folder) == {"s005": 86.4}  # 108, less a fifth
    page = (folder / "feedback/s005.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("beam_search: one slip", "no README", "costs 20% of the points", "−21.6"))


@pytest.mark.parametrize("points", ["21", "-1", "nan", "inf", "ten", "1e400"])
def test_points_that_do_not_fit_are_refused(ta, points):
    assert "from 0 to 20" in ta.set("s001", "language.beam_search", points, status=400)
    assert not ta.desk.journal.history()


def test_a_cause_serves_everyone_who_has_it(ta, folder, published):
    for key in ("s001", "s002", "s005", "s009"):
        ta.set(key, "language.answers", 10)
    ta.set("s009", "language.beam_search", 13)
    page = ta.read(CAUSE)
    assert re.findall(r">(s\d+)</a>", page) == ["s001", "s005", "s009"] and page.count('class="current') == 3
    ta.post(CAUSE, comment="Filter the results.", points=15)
    assert published(folder) == {"s001": 110, "s002": 108, "s005": 88, "s009": 103}
    assert "Filter the results." in (folder / "feedback/s009.html").read_text(encoding="utf-8")
    ta.read(CAUSE)
    ta.post(f"{CAUSE}/{handle('s001')}", spare="yes")
    assert published(folder)["s001"] == 102
    assert "Filter" not in (folder / "feedback/s001.html").read_text(encoding="utf-8")


def test_editing_an_item_changes_everyone_who_has_it(ta):
    items = "/questions/language.answers.1/items"
    ta.post(items, text="No reason", points=1)
    item = list(ta.desk.journal.of("item", "language.answers.1"))[-1]
    for key in ("s011", "s012"):
        ta.answer(key, 1, item)
        assert ta.total(key) == "–"
        ta.answer(key, 2, "full")
    ta.answer("s012", 2, "none", extra=0.5)
    assert [ta.total("s011"), ta.total("s012")] == ["109", "104.5"]
    ta.post(items, item=item, text="No reason", points=2.5)
    assert [ta.total("s011"), ta.total("s012")] == ["107.5", "103"]
    ta.post("/questions/language.answers.2", worth=15)  # 17.5 of 20, scaled to 10
    assert ta.total("s011") == "108.75"
    ta.post(items, item=item, clear="")
    assert ta.total("s011") == "–"
    ta.undo()
    assert ta.total("s011") == "108.75"


def test_undo(ta):
    ta.set("s012", "language.answers", 4, "first thought")
    ta.set("s012", "language.answers", 6, "second thought")
    assert re.search(r"first, \d+ \w+ \d{4}, \d\d:\d\d.*second thought", ta.read("/history"), re.S)
    assert "Undo that change first" in ta.undo(1, status=409)
    ta.undo()
    assert ta.total("s012") == "104"
    ta.undo()
    assert ta.total("s012") == "106"
    ta.undo(2)
    ta.undo(4)
    assert ta.total("s012") == "–"


def test_two_tas_never_overwrite_each_other_unseen(sit, folder):
    first, second = sit(folder, "first"), sit(folder, "second")
    first.student("s012"), second.student("s012")
    first.set("s012", "language.answers", 4)
    refusal = second.set("s012", "language.answers", 9, "my long reason", status=409)
    assert "first has changed this" in refusal and "my long reason" in refusal
    first.answer("s011", 1, "full")
    second.answer("s011", 1, "none", status=409)
    second.answer("s011", 2, "none")  # which first has not touched
    assert (first.total("s012"), first.total("s011")) == ("104", "105")
    second.set("s012", "language.answers", 9)
    assert first.total("s012") == "109"


def test_the_work_is_divided_and_names_are_hidden(sit, folder):
    tas = [sit(folder, name) for name in ("first", "second")]
    tas[0].read("/answers")
    tas[0].post("/team", names="first, second", by="students")
    shares = []
    for ta in tas:
        shares.append([])
        address = "/answers/language.answers.1"
        while key := re.search(r"question 1: <a[^>]*>(s\d+)", ta.read(address)):
            ta.answer(key[1], 1, "full")
            shares[-1].append(key[1])
            address = f"/answers/language.answers.1?after={handle(key[1])}"
    assert [len(each) for each in shares] == [5, 5] and len({*shares[0], *shares[1]}) == 10
    ta.post("/me", name="second", hide="on")
    lead = ta.desk.leads.pairs[0].name
    answer = f"/answers/language.answers.1/{handle('s001')}"
    for address in (
        "/",
        f"/student/{handle('s006')}",
        "/causes",
        CAUSE,
        answer,
        "/leads",
        f"/leads/{lead}",
        "/history",
        "/class",
    ):
        assert not re.search(r"\bs0\d\d\b", ta.read(address)), address


def test_a_group_is_marked_once_and_a_member_adjusted_alone(sit, tmp_path, published):
    folder = set_questions(make_class(tmp_path / "grades", 5, groups={1: "team", 5: "team"}))
    ta = sit(folder)
    ta.read("/")
    ta.answer("team", 1, "full"), ta.answer("team", 2, "full")
    ta.post(CAUSE, comment="Sound.", points=3)
    ta.set("s005", "language.tcn", 15)
    ta.set("s001", "adjustment", -10, "did less", scope="own")
    assert published(folder) == published(folder) == {"s001": 90, "s005": 80}
    assert read_rows(folder / "marks.csv")["group team"]["language.tcn (out of 20)"] == "15"


def test_a_new_upload_is_flagged(ta, folder):
    ta.answer("s012", 1, "full", seen=ta.desk.journal.version)
    record = ta.desk.store.record("s012")
    record.sha256 = "0" * 64
    ta.desk.store.keep_record("s012", record)
    ta.desk.publish()
    assert listed(ta, "need=stale") == ["s012"]


def test_a_folder_of_the_last_release_opens_with_its_marks(sit, tmp_path):
    with SAMPLE.open("rb") as file:
        unpack(file, tmp_path)
    before = read_rows(tmp_path / "grades/grades.csv")
    ta = sit(tmp_path / "grades")
    assert {key: ta.total(key) for key in before} == {key: row["total"] for key, row in before.items()}
    assert "Très bien" in ta.student("ana") and "beam_search</span>" in ta.student("ana")
    assert "Agreed in office hours" in ta.student("cy") and ANSWER in ta.read("/answers/language.answers.0")
    assert 'class="shared"' in ta.read(f"/leads/{ta.desk.leads.pairs[0].name}")
    assert "run `batch` into it again" in ta.read(f"/student/{handle('ana')}/edit", 409)
    ta.set("ben", "language.answers", 3)
    ta.desk.publish()
    after = read_rows(tmp_path / "grades/grades.csv")
    assert {key: round(float(after[key]["total"]) - float(before[key]["total"]), 2) for key in before} == {
        "ana": 0,
        "ben": 1,
        "cy": 0,
    }


def test_a_journal_that_cannot_be_read_stops_publishing(folder, published):
    with closing(sqlite3.connect(folder / "review.sqlite3")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StaffError, match="later version"):
        published(folder)
    (folder / "review.sqlite3").write_text("not a database, and long enough to be read as one" * 9, encoding="utf-8")
    with pytest.raises(StaffError, match="holds the review app's marks"):
        published(folder)
    shutil.rmtree(folder / ".cache")
    with pytest.raises(StaffError, match="holds no grades"):
        Desk(folder)
