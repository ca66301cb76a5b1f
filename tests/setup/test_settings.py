import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader import assignments
from grader.course import AssignmentSettings, Course, Schedule, parse_course, read_course
from grader.staff.handout.command import as_toml
from grader.staff.places import targets_of
from seqlab.data import DataError
from tests.setup.samples import read

EXAMPLE = AssignmentSettings({"encoder": 25, "training": 40}, ("data",), {"answers": 15, "style": 5}, 0.25)


def test_by_default_nothing_is_changed_or_marked_by_a_person():
    assert read_course().terms == {}
    assert "your own" in read_course().honour_code


def test_the_examples_in_the_file_and_the_guide_work():
    commented = read("course.toml").partition("without the # signs:")[2].replace("\n# ", "\n")
    [guide] = re.findall(r"```toml\n(.*?)```", read("docs/course-setup.md"), re.S)
    assert parse_course(commented).of("acceptability") == parse_course(guide).of("acceptability") == EXAMPLE
    graded = parse_course(guide).apply(assignments.load("acceptability"))
    assert {part.name: part.points for part in graded.parts} == {"encoder": 25, "evaluation": 20, "training": 40}


@given(st.text(st.sampled_from("a é\\\"'\n\t#")).map(str.strip))
def test_a_handouts_copy_reads_back(honour_code):
    course = Course({"acceptability": EXAMPLE}, honour_code)
    assert parse_course(as_toml(course, ["acceptability", "names"])) == course


def test_the_working_folders_file_comes_before_the_one_beside_the_grader(tmp_path, monkeypatch):
    (tmp_path / "course.toml").write_text("[names]\npoints = { models = 7 }", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    assert read_course().of("names").points == {"models": 7} and read_course().source == Path("course.toml")


def test_a_section_adds_to_the_terms_rules():
    term = 'timezone = "UTC"\nroster = "a.csv"\n[late]\nper_day = "10%"\ncap = 0.5\nslip_days = 3\n'
    course = parse_course(term + "[names]\ndue = 2027-01-31\nlate = { cap = 0.2 }", folder=Path("here"))
    everywhere = Schedule(timezone="UTC", per_day=0.1, cap=0.5, slip_days=3, roster=Path("here/a.csv"))
    assert course.schedule("language") == everywhere
    assert course.schedule("names") == replace(everywhere, due="2027-01-31", cap=0.2)


def test_settings_that_change_nothing_cost_no_import(python):
    code = "import sys, grader.course; grader.course.read_course(); print('pydantic' in sys.modules)"
    assert python("-c", code).stdout == "False\n"


def test_a_file_saved_on_windows(tmp_path):
    (tmp_path / "a.toml").write_bytes(b'\xef\xbb\xbf[names]\r\ngiven = ["models"]\r\n')
    assert read_course(tmp_path / "a.toml").of("names").given == ("models",)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[Language]", "'Language', which is none of"),
        ("[names]\npoint = { models = 1 }", "'point', which is none of"),
        ("[names]\npoints = { model = 1 }", "'model', which is none of"),
        ("[names]\npoints = { models = '10' }", "names.points.models must be a number"),
        ("[names]\npoints = { models = true }", "names.points.models must be a number"),
        ("[names]\npoints = { models = nan }", "names.points.models must be a finite number"),
        ("[names]\npoints = { models = -1 }", "names.points.models must be greater than or equal to 0"),
        ("names = 3", "names must be a section"),
        ("honour_code = 3", "honour_code must be text"),
        ("[names]\ndue = 'Friday'", "names.due must be a whole date"),
        ("[names]\ndue = 23:59:00", "names.due must be a whole date"),
        ("[names]\npass_mark = 70", "names.pass_mark must be a share"),
        ("[names]\nlate = { slip_days = 2 }", "names.late has 'slip_days', which is none of .*max_slip_days"),
        ("[late]\nper_day = 10", "late.per_day must be a share"),
        ("[late]\nslip_days = 1.5", "late.slip_days must be a whole number"),
        ("timezone = 'EST'", "timezone must be the name of a zone"),
        ("timezone = 'Mars/Olympus'", "timezone must be the name of a zone"),
        ("[names]\npoints = { models = 2,5 }", "line 2"),
        ("[names]\ngiven = 'models'", "must be a list"),
        ("[names]\ngiven = ['encoding', 'models', 'optimization', 'inference', 'training']", "nothing to grade"),
        ("[names]\nmanual = { models = 5 }", "choose another name"),
        ("[names]\nforbidden_import_penalty = 0.5", "forbids no imports"),
        ("[acceptability]\nforbidden_import_penalty = 25", "a share from 0 to 1"),
        ("[names]\nhonour_code = 'Be good'", "'honour_code', which is none of"),
    ],
)
def test_a_bad_setting_is_named(text, says):
    with pytest.raises(DataError, match=f"^course.toml: .*{says}"):
        parse_course(text)


@pytest.mark.parametrize(
    ("targets", "says"),
    [
        ({"NLL": {"zero": 2, "full": 1}}, "sets 'NLL', but the score comes from nll"),
        ({"nll": {"zero": 1, "full": 2}}, "swap zero and full"),
        ({"nll": {"zero": 1, "full": 1}}, "two different numbers"),
        ({"nll": 1.3}, "must look like"),
    ],
)
def test_targets_that_would_give_wrong_grades_are_refused(tmp_path, targets, says):
    (tmp_path / "targets.json").write_text(json.dumps(targets), encoding="utf-8")
    with pytest.raises(DataError, match=says):
        targets_of("language", tmp_path)
