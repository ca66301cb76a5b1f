"""The report as one self-contained page. Templates escape every value, and the page's own policy forbids scripts."""

import functools
from pathlib import Path

import jinja2

from ..problems import problems_of
from ..results import Report

TEMPLATES = Path(__file__).with_name("templates")


@functools.cache
def templates(*folders: Path) -> jinja2.Environment:
    """Our templates, and those in `folders`, which may extend them."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["number"] = lambda value: "" if value is None else f"{value:g}"
    environment.globals["problems_of"] = problems_of
    return environment


def page(report: Report, title: str) -> bytes:
    """What to fix, with the student's code at each place, and then every check."""
    return templates().get_template("report.html").render(report=report, title=title).encode(errors="replace")
