"""The hidden items are in no handout: not by default, not after new data, and not in a later term."""

import json
from pathlib import Path

import pytest

from grader.course import read_course
from grader.staff import StaffError
from grader.staff.places import issued
from tests.setup.samples import contents, sentences, unzip

PAIRS = [f"{english}\t{spanish}\n" for english, spanish in zip(sentences(900), sentences(900, 1), strict=True)]


def split(staff, pairs, *options):
    Path("pairs.tsv").write_text("".join(pairs), encoding="utf-8")
    return staff("data", "--from", "pairs.tsv", "-a", "translation", "--force", *options)


def lines(*paths):
    return {line for path in paths for line in Path(path).read_text(encoding="utf-8").splitlines()}


def public(course="course"):
    return lines(*Path(course, "public/translation").glob("*.tsv"))


def hidden(course="course"):
    return lines(Path(course, "hidden/translation/valid.tsv"))


def seed(course):
    return json.loads(Path(course, "hidden/translation/hidden.json").read_bytes())["seed"]


@pytest.fixture(autouse=True)
def no_answer_keys(monkeypatch):
    for command in ("data", "handout"):
        monkeypatch.setattr(f"grader.staff.{command}.command.write_key", lambda *_: None)


def test_a_handout_makes_the_split_if_there_is_none(staff, unproved, office):
    assert staff("handout", "a.zip", "-a", "translation") == 0
    top = unzip("a.zip", office / "student")
    assert len(hidden()) > 100 and not hidden() & lines(*top.glob("data/translation/*.tsv"))
    before = contents(Path("course/hidden/translation"))
    assert staff("handout", "b.zip", "-a", "translation", "-a", "names") == 0
    assert Path("course/hidden/names/hidden.json").exists() and contents(Path("course/hidden/translation")) == before
    first, second = issued("translation")
    assert first.version == (top / "VERSION").read_text("utf-8").strip() and issued("names") == [second]
    assert contents(first.homework) == contents(top / "homework")


def test_the_whole_set_is_not_handed_out_beside_its_split_nor_split_afterwards(staff, unproved):
    assert staff("data", "-a", "translation") == 0
    with pytest.raises(StaffError, match=r"holds the test items of course.hidden.translation"):
        staff("handout", "a.zip", "-a", "translation", "--data", "data")
    Path("course").rename("gone")
    assert staff("handout", "a.zip", "-a", "translation", "--data", "data") == 0
    with pytest.raises(StaffError, match=r"only 0 of these [\d,]+ items have never been handed out"):
        staff("data", "-a", "translation")


def test_a_new_term_keeps_the_test_hidden_and_the_old_term_as_it_is(staff, office, monkeypatch, capsys):
    assert split(staff, PAIRS) == 0
    Path("groups.csv").write_bytes(b"id,group\n")
    Path("course.toml").write_bytes(
        b'# Ours\ntimezone = "UTC"\n[translation]\ndue = 2027-01-31\ngroups = "groups.csv"\npoints = { data = 7 }\n'
    )
    before = contents(office / "course") | {"settings": Path("course.toml").read_bytes()}
    assert staff("new-term", "next") == 0
    assert "translation.due, translation.groups" in capsys.readouterr().out
    assert contents(office / "course") | {"settings": Path("course.toml").read_bytes()} == before
    assert hidden("next/course") == hidden() and seed("next/course") != seed("course")
    with pytest.raises(StaffError, match="there already"):
        staff("new-term", "next")
    monkeypatch.chdir("next")
    course = read_course()
    assert course.of("translation").points == {"data": 7} and course.schedule("translation").due is None
    renewed = seed("course")
    assert split(staff, PAIRS) == 0
    assert seed("course") == renewed and hidden() == hidden("../course")


def test_nothing_that_any_term_handed_out_is_ever_hidden(staff, monkeypatch):
    """Each year a longer translation joins some pairs, which would move them to another side."""
    seen = set()
    for year, word in enumerate(["", "aa", "a"]):
        if year:
            assert staff("new-term", "next") == 0
            monkeypatch.chdir("next")
        joined = [f"{pair.split(chr(9))[0]}\t{word} {word} {number}\n" for number, pair in enumerate(PAIRS) if word]
        assert split(staff, PAIRS[: 300 * (year + 1)] + joined[: 300 * (year + 1)]) == 0
        seen |= public()
        assert len(hidden()) > 10 and not hidden() & seen


def test_a_second_folder_beside_the_first_hides_nothing_that_the_first_hands_out(staff):
    assert split(staff, PAIRS) == split(staff, PAIRS, "--out", "other") == 0
    assert not hidden("other") & public() and not hidden() & public("other")
    assert seed("other") != seed("course")


def test_a_new_term_needs_an_old_one(staff):
    with pytest.raises(StaffError, match="run this in the last term's folder"):
        staff("new-term", "next")
    assert not Path("next").exists()
