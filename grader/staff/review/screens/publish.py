"""What has changed since the grades were last published, and publishing them."""

from flask import Blueprint, redirect, render_template, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from ...batch import outputs
from ...platforms import PLATFORMS
from ..desk import handle
from ..web import desk, found, page_of

screen = Blueprint("publish", __name__, url_prefix="/publish")
FILES = [f"{each}-{kind}" for each in PLATFORMS for kind in ("import.csv", "feedback.zip")]
FILES += ["grades.csv", "marks.csv", "similar.csv", "index.html"]


def _with_links(changes: list[outputs.Change]) -> dict[str, object]:
    page = page_of(changes, 200)
    links = {each.id: handle(desk.members[each.id][0].key) for each in page["rows"] if each.id in desk.members}
    return page | {"links": links}


@screen.get("")
def preview() -> str:
    (before, version), everyone = desk.published, desk.everyone()
    now = {
        each.grade.id: outputs.basis(each.grade, each.record, desk.cohort, each.marks)
        if before.get(each.grade.id, {}).get("grade") != each.grade.in_short
        else before[each.grade.id]
        for each in everyone
    }
    return render_template(
        "publish.html",
        title="Publish",
        published=None,
        edits=desk.journal.count_since(version),
        without=sum(each.grade.total is None and each.grade.status != "excused" for each in everyone),
        files=[name for name in FILES if (desk.folder / name).is_file()],
        **_with_links(list(outputs.changes_between(before, now))),
    )


@screen.post("")
def start() -> Response:
    if not desk.publishing or desk.publishing.done():
        desk.publishing = desk.jobs.submit(desk.publish)
    return redirect(url_for(".outcome"), 303)


@screen.get("/done")
def outcome() -> ResponseReturnValue:
    if not desk.publishing:
        return redirect(url_for(".preview"))
    if not desk.publishing.done():
        return render_template("waiting.html", title="Publishing"), {"Refresh": "1"}
    published = desk.publishing.result()
    files = [name for name in FILES if (desk.folder / name).is_file()]
    return render_template(
        "publish.html", title="Published", published=published, files=files, **_with_links(published.changes)
    )


@screen.get("/files/<name>")
def download(name: str) -> Response:
    return send_file(found({each: desk.folder / each for each in FILES}, name), as_attachment=True)
