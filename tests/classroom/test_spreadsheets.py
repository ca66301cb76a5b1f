"""The gradebook, marks, times and extensions, as spreadsheets save them."""

import csv
import io
import re
from datetime import datetime, timedelta, timezone

import pytest
from dateutil import tz
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.course import Schedule
from grader.staff import StaffError
from grader.staff.gradebook.dates import Calendar
from grader.staff.gradebook.late import Deadlines, Lateness, cost
from grader.staff.gradebook.marks import MarksFile
from grader.staff.gradebook.sheet import Ids, read_sheet, write_sheet
from grader.staff.platforms import read_gradebook
from seqlab.data import DataError
from tests.classroom.cohort import enrolled, export, read_rows

CHICAGO = Calendar(tz.gettz("America/Chicago"))
IDS = Ids(["007", "0042", "abc"], [("u007", "007")])


def with_separator(separator, decimal="."):
    def save(text):
        buffer = io.StringIO()
        rows = [[c.replace(".", decimal) if c[:1].isdigit() else c for c in r] for r in csv.reader(io.StringIO(text))]
        csv.writer(buffer, delimiter=separator).writerows(rows)
        return buffer.getvalue()

    return save


SAVED = {
    "as it is": str,
    "BOM": lambda text: "\ufeff" + text,
    "decimal commas": with_separator(",", ","),
    "semicolons": with_separator(";", ","),
    "tabs": with_separator("\t"),
    "title": lambda text: "Homework 5; spring, 2027\n,,,\n\n" + text,
    "sep line": lambda text: "sep=;\n" + with_separator(";", ",")(text),
    "empty rows and columns": lambda text: "".join(f"{line},,\n,,,\n" for line in text.splitlines()),
    "capitals": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
}


@pytest.fixture(params=SAVED)
def saved(request, tmp_path):
    def save(text):
        (tmp_path / "saved.csv").write_bytes(SAVED[request.param](text).encode())
        return tmp_path / "saved.csv"

    return save


@pytest.fixture
def written(tmp_path):
    return lambda text: (tmp_path / "a.csv").write_text(text, encoding="utf-8") and tmp_path / "a.csv"


def test_the_gradebook(saved):
    gradebook = read_gradebook(saved(export(enrolled(5), excused=["00002"])), "homework 5")
    contents, _ = gradebook.filled_in({"00001": 6.25, "00002": 1, "00005": 0})
    header, *rows = csv.reader(io.StringIO(contents.decode()))
    assert header[:5] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    assert header[5].lower() == "homework 5 (12)"
    assert rows == [
        ["    Points Possible", "", "", "", "", "12.5"],
        ["Lee, Ann", "00001", "0900001", "u00001", "A", "6.25"],
        ["Núñez, José", "00002", "0900002", "u00002", "A", "EX"],
        ["'=SUM(A1)", "00005", "0900005", "u00005", "A", "0"],
    ]


def test_the_column_is_needed_only_among_several(written):
    with pytest.raises(StaffError, match=r"several assignments.*'Quiz \(11\)', 'Homework 5 \(12\)'"):
        read_gradebook(written(export(enrolled(1))))
    with pytest.raises(StaffError, match="no assignment 'Exam'"):
        read_gradebook(written(export(enrolled(1))), "Exam")
    one = 'LastName,FirstName,ID,Section,HW (3),Final Score\nPoints Possible,,,,"1,000.00",\nLee,Ann,7,A,,\n'
    assert (book := read_gradebook(written(one))).points == 1000 and book.entries["7"].name == "Lee, Ann"
    with pytest.raises(StaffError, match="no Points Possible"):
        read_gradebook(written(one.replace("1,000", "0")))
    with pytest.raises(StaffError, match="no row called 'Points Possible'"):
        read_gradebook(written(one.replace("Possible", "")))


def marks_in(path):
    marks = MarksFile(path, {"language.beam_search": 20, "language.tcn": 80}, {"language.answers": 10})
    marks.read(IDS, former=["gone", "new"])
    return marks


MARKS = "id,name,language.answers (out of 10),override,reason,mine\n"


def test_the_marks(saved, tmp_path):
    path = saved(f'{MARKS}7,Ann,7.5,,,x\n42,Bo,,99.5,"ill, excused",\nabc,Cy,0,,,\ngone,Di,3,,,\n')
    for _ in range(2):  # and they survive the file's gaining rows and columns
        marks = marks_in(path)
        found = {student: (*each.points.values(), each.override) for student, each in marks.by_student.items()}
        assert found == {"007": (7.5, None), "0042": (99.5,), "abc": (0, None)} and "gone is no" in marks.strangers[0]
        marks.prefill([("007", "Ann", "", "#1"), ("new", "Ed", "", "#2")], tmp_path / "backup.csv")
    sheet = read_sheet(path, ["mine"])
    assert sheet.rows[0][sheet.column("mine")] == "x" and sheet.rows[4][0] == "new"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("7,Ann,11,,,", "line 2: language.answers is 11, and must be from 0 to 10"),
        ("7,Ann,good,,,", "'good', which is not a number"),
        ("1.23457E+11,Ann,1,,,", "a spreadsheet has rounded the id"),
        ("7,Ann,nan,,,", "not a number"),
        ('7,Ann,"1,250",,,', "thousands or decimals"),
        ("7,Ann,,50,,", "an override needs a reason"),
        ("7,Ann,,+12,extra,", "override is .12, but it takes the points themselves.*'adjustment'"),
        ("7,Ann,,\uff0b12,extra,", "takes the points themselves"),
        ("7,Ann,,-5,late,", "takes the points themselves"),
        ("7,Ann,+2,,,", "language.answers is .2, but it takes the points themselves"),
        ("7,Ann,,,,3", "3 would not count, since the column 'mine' is none of"),
        ("7,Ann,,,,+10%", "would not count"),
        ("70,Ann,1,,,", "no student has the id '70'"),
        (",Ann,,,well done,", "no student has the id ''"),
        ("7,Ann,7,5,,,x", "more cells than the header"),
        ("7,Ann,1,,,\n007,Ann,2,,,", "line 3: 007 is on line 2 too"),
        ('7,"Ann,1,,,\n42,Bo,2,,,', "never closed"),
    ],
)
def test_a_slip_in_the_marks_is_named(written, rows, message):
    with pytest.raises(StaffError, match=message):
        marks_in(written(f"{MARKS}{rows}\n"))


def test_a_column_for_one_of_the_graders_parts(written):
    for title in ("language.beam_search", "Beam search", "beam_search (out of 20)"):
        marks = marks_in(written(f"id,override,reason,{title},Comments,note 2,TA\n7,,a slip,15,Good,9,Bo\n"))
        [only] = marks.by_student.values()
        assert (only.points, only.comment, only.notes) == (
            {"language.beam_search": 15},
            "Good",
            ["note 2: 9", "TA: Bo"],
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tcn\n7,,,70", "language.tcn needs a reason"),
        ("adjustment\n7,,,+3", "an adjustment needs a reason"),
        ("adjustment\n7,50,why,+3", "the adjustment would not count"),
        ("adjustment\n7,,why,300", "must be from -110 to 110"),
        ("answers (out of 20)\n7,,,8", "marked out of 20, but it is worth 10"),
        ("names.answers\n7,,,8", "would not count"),
        ("\n7,,,8", "would not count"),
    ],
)
def test_no_typed_value_is_ignored(written, text, message):
    with pytest.raises(StaffError, match=message):
        marks_in(written(f"id,override,reason,{text}\n"))


def test_an_adjustment_means_the_same_once_a_spreadsheet_has_dropped_its_plus(written):
    marks = marks_in(written("id,override,reason,adjustment\n7,,a,+2\n42,,b,2\nabc,,c,\u22121.5\n"))
    assert [each.adjustment for each in marks.by_student.values()] == [2, 2, -1.5]


def test_full_width_characters_and_exponents(written):
    marks = marks_in(written(MARKS.replace("(", "\uff08").replace(")", "\uff09") + "7,Ann,\uff17.5,\n42,Bo,7.5E+00,"))
    assert [each.points for each in marks.by_student.values()] == [{"language.answers": 7.5}] * 2


def test_other_encodings_and_workbooks_are_named(tmp_path):
    (tmp_path / "a.csv").write_bytes(MARKS.encode("utf-16"))
    with pytest.raises(DataError, match="save it again as UTF-8"):
        marks_in(tmp_path / "a.csv")
    (tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04")
    with pytest.raises(StaffError, match="save it as CSV"):
        read_gradebook(tmp_path / "a.xlsx")


def test_ids_that_differ_only_in_their_zeros_are_not_guessed():
    assert [Ids(["07", "007"]).find(cell) for cell in ("7", "07", "007")] == [None, "07", "007"]


def policy(**rules):
    return Deadlines(CHICAGO, Schedule(**rules), CHICAGO.deadline("2027-03-13 23:59"))


def test_extensions_and_times(saved):
    late = policy()
    late.read_extensions(saved("id,due,days\nu007,,1.5\n42,2027-03-15,\nnobody,,1\n"), IDS, ["names"])
    late.read_times(saved("id,submitted\n7,2027-03-15 12:01\n42,2027-03-15 23:59:30\nabc,2027-03-30 1:00\n"), IDS)
    assert [late.of(student, late.times[student], None).days for student in ("007", "0042", "abc")] == [1, 0, 17]
    assert "'nobody'" in late.strangers[0]


def test_one_file_holds_the_terms_extensions(written):
    path, late = written("id,assignment,days,hours\n7,language,9,\n7,Names,1,12\n42,,2,\nnobody,names,1,\n"), policy()
    late.read_extensions(path, IDS, ["names"])
    assert [f"{each.astimezone(CHICAGO.zone):%d %H:%M}" for each in late.extensions.values()] == [
        "15 11:59",
        "15 23:59",
    ]
    with pytest.raises(StaffError, match="line 5: nobody in the gradebook has the id 'nobody'"):
        policy().read_extensions(path, IDS, ["names"], all_are_listed=True)
    with pytest.raises(StaffError, match="'hw2' is none of"):
        policy().read_extensions(written("id,assignment,days\n7,hw2,1\n"), IDS, ["names"])


def test_without_a_time_lateness_is_only_flagged():
    found = [policy().of("7", None, flag) for flag in (True, False, None)]
    assert [each.label for each in found] == ["flagged", "", "unknown"]
    assert {cost(each, Schedule(per_day=0.5), 3) for each in found} == {(0, 0)}


def test_grace_slip_days_the_cap_and_the_cut_off():
    late = policy(grace_minutes=15, cutoff_days=5)
    minutes = (15, 16, 15 + 5 * 1440, 16 + 5 * 1440)
    found = [late.of("7", late.due + timedelta(minutes=each), None) for each in minutes]
    assert found == [Lateness(0), Lateness(1), Lateness(5), Lateness(6, past_cutoff=True)]
    rules = Schedule(per_day=0.25, cap=0.6, max_slip_days=3)
    assert [cost(each, rules, 4) for each in found] == [(0, 0), (1, 0), (3, 0.5), (0, 1)]
    assert [cost(found[2], rules, left) for left in (0, 2)] == [(0, 0.6), (2, 0.6)]


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-14 22:15", "2027/01/14 22:15:00", "2027-01-15T04:15:00Z", "2027-01-15 06:15 +02:00",
        "2027-01-15 06:15 UTC+2", "14.01.2027 22:15", "14/01/2027 22:15", "1/14/27 10:15 PM", "14-Jan-27 22:15",
        "Thursday, 14 January 2027, 10:15 PM", "Jan 14, 2027 at 10:15pm", "2027-01-14 22:15 CST", "46401,927083333",
    ],
)  # fmt: skip
def test_date_spellings(text):
    assert CHICAGO.moment(text) == datetime(2027, 1, 15, 4, 15, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01/02/2027 9:00", "--date-order"),
        ("Jan 14 9:00", "not a whole date"),
        ("2027-13-01 9:00", "not a whole date"),
        ("2027-02-30 9:00", "not a whole date"),
        ("soon", "not a whole date"),
        ("2027-01-14", "no time of day"),
        ("2027-01-14 9:00 IST", "IST is ambiguous"),
    ],
)
def test_a_date_is_never_guessed(text, message):
    with pytest.raises(ValueError, match=message):
        CHICAGO.moment(text)


def test_a_column_can_settle_the_order_of_day_and_month():
    assert CHICAGO.for_column(["01/02/2027", "13/02/2027"]).deadline("01/02/2027") == CHICAGO.deadline("2027-02-01")
    assert CHICAGO.for_column(["02/13/2027", "13/02/2027"]).day_first is None


@given(
    st.integers(0, 10**6), st.sampled_from(["%d/%m/%Y %H:%M", "%d.%m.%y %H:%M", "%Y-%m-%d %H:%M", "%d %b %Y %I:%M %p"])
)
def test_a_date_reads_back(minutes, form):
    time = datetime(2026, 1, 1, tzinfo=timezone.utc) + timedelta(minutes=minutes)
    assert Calendar(timezone.utc, day_first=True).moment(time.strftime(form)) == time


CELLS = [
    "7",
    "abc",
    "u007",
    "",
    " ",
    "-",
    "1,5",
    "1.5",
    "-3",
    "400",
    "1e9",
    "9" * 400,
    "٣",
    '"',
    "\0",
    "\r",
    "\n",
    "EX",
]
CELLS += [
    "Points Possible",
    "2027-03-15",
    "9999-12-31",
    "31/02/2027",
    "15.3.27",
    " 23:59",
    " 99:99",
    "+99:00",
    "Z",
    " PM",
]
TABLES = st.lists(st.lists(st.lists(st.sampled_from(CELLS), max_size=3).map("".join), max_size=5), max_size=4)
READERS = {
    "Student,ID,Section,HW (3)": lambda path: read_gradebook(path).filled_in({"7": 0.5}),
    "Identifier,Grade,Maximum Grade,Last modified (grade)": read_gradebook,
    "ID,Note,Note max,Modifié (remis),Modifié (note)": read_gradebook,
    "Username,HW Points Grade <MaxPoints:10>,End-of-Line Indicator": read_gradebook,
    "Last Name,Username,HW [Total Pts: 10] |3": read_gradebook,
    "Group,ID,Users,grade": read_gradebook,
    MARKS.strip(): lambda path: marks_in(path).prefill([("007", "Ann", "", "#1")], path.with_name("backup.csv")),
    "id,submitted": lambda path: policy().read_times(path, IDS),
    "id,due,days": lambda path: policy().read_extensions(path, IDS, []),
}


@pytest.mark.parametrize("header", READERS)
@settings(max_examples=60)
@given(TABLES, st.sampled_from(",;\t"), st.binary(max_size=2))
def test_any_table_is_read_or_its_file_is_named(tmp_path_factory, header, rows, separator, tail):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes("\n".join(map(separator.join, [header.split(","), *rows])).encode() + tail)
    try:
        READERS[header](path)
    except (StaffError, DataError) as error:
        assert str(path) in str(error)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*CELLS, "Jan", "T", ":", ".", "/", "UTC", "12h", "nan", "inf"]) | st.text(max_size=2)))
def test_any_date_is_read_or_quoted(pieces):
    text = "".join(pieces)
    try:
        assert 2000 <= CHICAGO.deadline(text).year <= 2200
    except ValueError as error:
        assert re.search("is not a|may be day/month|is ambiguous", str(error))


@given(st.lists(st.text("=+-@'\" ,;\n\t0aé").map(str.strip).filter(bool), min_size=1))
def test_text_stays_text_and_reads_back(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    write_sheet(path, [("id", "text"), *enumerate(cells)])
    assert not [
        row
        for row in read_rows(path).values()
        if row["text"].lstrip().startswith(tuple("=+-@")) and not re.fullmatch("-|[+-]0+(,0+)?", row["text"])
    ]
    assert [row[1] for row in read_sheet(path, ["id"], ["text"]).rows] == cells
