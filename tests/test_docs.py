"""The manual agrees with the product."""

import re

import pytest

from grader import assignments
from grader.course import AssignmentSettings
from grader.datasets.folders import BUILT_IN, locate
from grader.staff.assignment_setup import load_setup
from grader.staff.handout.pages import RUBRIC, HandoutAssignment, render
from tests.overlays import ROOT

PAGES = [
    path for pattern in ("*.md", "data/README.md", "docs/**/*.md", "benchmarks/*.md") for path in ROOT.glob(pattern)
]


def rubric_table(name):
    assignment = assignments.load(name)
    unit = HandoutAssignment(
        assignment, load_setup(name), AssignmentSettings(), locate(assignment, BUILT_IN).require(), {}
    )
    return render("rubric.md", unit=unit).partition("\n\n")[0]


@pytest.mark.parametrize("name", assignments.available())
def test_a_sheet_gives_the_rubrics_points_and_targets(name):
    [block] = RUBRIC.findall((ROOT / f"docs/assignments/{name}.md").read_text(encoding="utf-8"))
    assert block.splitlines()[1:-1] == rubric_table(name).splitlines()


@pytest.mark.parametrize("name", ["charrnn", "dictionary", "translation"])
def test_a_sheet_gives_the_recipe_that_calibrate_and_the_notebook_run(name):
    setup = load_setup(name)
    lines = (ROOT / f"docs/assignments/{name}.md").read_text(encoding="utf-8").splitlines()
    assert " ".join(["python -m", setup.command, *setup.flags()]) in lines


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 20
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{page}: {file}#{anchor}"
