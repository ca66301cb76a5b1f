"""Finding a student's answer and the key's, and showing them safely."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader import assignments
from grader.staff import StaffError
from grader.staff.batch.cohort import Cohort, Rubric
from grader.staff.handout.pages import render
from grader.staff.marking.journal import Journal
from grader.staff.marking.scheme import Question, Scheme
from grader.staff.review import questions
from grader.staff.review.markdown import rendered
from grader.staff.review.packages import highlighted
from grader.staff.review.pdf import pages_of
from tests.review.classes import PDF

SECOND = Question("names.answers.2", "names.answers", 2, "What is the rate?", 1, {}, "")


def test_each_sheets_questions_are_found_in_its_form_and_its_key(tmp_path):
    names = assignments.available()
    rubric = Rubric(names, {}, {f"{name}.{part}": 10 for name in names for part in ("style", "answers")})
    (journal := Journal(tmp_path)).create()
    questions.set_out(journal, rubric)
    asked = [each for each in Scheme(journal, Cohort(rubric, [], {}, "")).questions.values() if each.number]
    units = [{"name": name, "questions": questions.of_sheet(name)} for name in names]
    form, ids = render("answers.md", units=units, version="1"), iter(each.id for each in asked)
    assert len(asked) > 25 and {questions.answer_in(form, each) for each in asked} == {""}
    filled = re.sub(r"\*Your answer\*", lambda _: next(ids), form)
    for each in asked:
        key = questions.key_for(each, Path("nowhere"))
        assert questions.answer_in(filled, each) == each.id and len(key) > 50, each.id
        assert set(re.findall(r"\*\*Answer (\d+)\.", key)) <= {str(each.number)}


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("**1.** a\n\n**2.** What is\nthe rate?\nLow.\n\n**3.** c", "Low."),
        (
            "**2.** Low:\n\n1. one\n3. three\n\n```\n**3.** x\n```\n**3.** c",
            "Low:\n\n1. one\n3. three\n\n```\n**3.** x\n```",
        ),
        ("# Question 1\na\n## QUESTION 2:\nLow.\n# Question 3", "Low."),
        ("Q1: a\nQ2: Low.\nQ4: d", "Low."),
        ("1) a\n2) Low.", "Low."),
        ("The rate is low.", None),
    ],
)
def test_answers_as_students_number_them(text, answer):
    assert questions.answer_in(text, SECOND) == answer


PIECES = ["<script>", "<img src='a.png' onerror=x>", "![", "[", "](", ")", "javascript:x", "a.png", '"', "<", ">", " "]
PIECES += ["http://a", "data:image/svg+xml,x", "\n", "`", "|", "-", "*", "&#60;", "\u202e", "\f", "'''"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_becomes_an_active_tag(text):
    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "svg", "iframe") and not any(name.startswith("on") for name, _ in attributes)
            assert all(re.match("/picture|http://a", value) for name, value in attributes if name in ("src", "href"))

    Reader().feed(rendered(text, {"a.png": "/picture"}.get))
    Reader().feed("".join(lines := highlighted(text)))
    assert len(lines) == len(text.removesuffix("\n").split("\n")) and "\u202e" not in "".join(lines)


def test_tokens_stay_and_only_own_pictures_show():
    html = rendered('<unk> <img width="9" src="a b.png"> ![](https://example.invalid/x.png)', {"a b.png": "/p"}.get)
    assert "&lt;unk&gt;" in html and re.findall(r'src="(.*?)"', html) == ["/p"] and "not handed in" in html


def test_a_pdf_becomes_pictures_or_a_message(tmp_path):
    (tmp_path / "a.pdf").write_bytes(PDF)
    (tmp_path / "b.pdf").write_bytes(PDF[:200])
    count, [page] = pages_of(tmp_path / "a.pdf", 0)
    assert count == 1 and page.startswith("iVBOR")
    with pytest.raises(StaffError, match="damaged"):
        pages_of(tmp_path / "b.pdf", 0)
