"""Written answers, marked by question with rubric items that the whole class shares."""

import functools
import posixpath
import re
import secrets
from collections import Counter
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from werkzeug import Response

from ... import StaffError
from ...answer_key import KEYS
from ...batch.cohort import Work
from ...batch.grades import tag
from ...marking.journal import Place
from ...marking.scheme import Question
from ..desk import handle
from ..markdown import rendered
from ..packages import text_of
from ..pdf import pages_of
from ..questions import answer_in, key_for
from ..web import back, desk, found, number, row_called, save, text

screen = Blueprint("answers", __name__)
PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp", ".svg": "svg+xml"}
ITEM_KEYS = "1234567890qrtyuiop"  # those that mean nothing else
MAX_ITEMS = 100  # of a question
MAX_WORTH = 1000


def _question(name: str) -> Question:
    return found(desk.ledger.scheme.questions, name)


def _done(question: Question, works: Iterable[Work]) -> set[str]:
    return desk.ledger.scheme.done(question, (each.id for each in works))


def _queue() -> list[Work]:
    """This TA's share, or everyone. A work that came after the division is in everyone's share."""
    team = desk.journal.at(Place("team")) or {"names": []}
    works = [work for _, work in sorted(desk.works.items())] if g.hides_names else list(desk.works.values())
    if g.who not in team["names"] or team["by"] != "students" or request.args.get("everyone"):
        return works
    return [work for work in works if team["shares"].get(work.id, g.who) == g.who]


@screen.get("/answers")
def index() -> str:
    questions, team = desk.ledger.scheme.questions, desk.journal.at(Place("team"))
    done = {name: _done(each, desk.works.values()) for name, each in questions.items()}
    mine = {work.id for work in _queue()}
    return render_template(
        "questions.html", title="Written answers", questions=questions, done=done, mine=mine, team=team
    )


@screen.post("/team")
def divide() -> Response:
    names = list(dict.fromkeys(filter(None, (" ".join(name.split()) for name in re.split("[,\n]", text("names"))))))
    by = "questions" if text("by") == "questions" else "students"
    tasks = desk.ledger.scheme.questions if by == "questions" else [work.id for _, work in sorted(desk.works.items())]
    team = {"names": names, "by": by, "shares": dict(zip(tasks, cycle(names)))} if names else None
    save(f"Divided the {by} among {', '.join(names)}" if names else "Ended the division", "", {Place("team"): team})
    return back()


@screen.get("/answers/<question>")
def resume(question: str) -> Response:
    """The next answer that is not marked yet."""
    asked, everyone = _question(question), request.args.get("everyone")
    queue = _queue() or abort(404, "Nobody in your share has handed anything in.")
    start = next((place + 1 for place, work in enumerate(queue) if handle(work.key) == request.args.get("after")), 0)
    done = _done(asked, queue)
    work = next((each for each in queue[start:] + queue[:start] if each.id not in done), None)
    if start and not work:
        return redirect(url_for(".index"))
    return redirect(url_for(".show", question=question, work=handle((work or queue[0]).key), everyone=everyone))


def _written(work: Work, question: Question) -> dict[str, Any]:
    files = desk.files(work)
    pictures = [name for name in files if Path(name).suffix.lower() in PICTURES]

    def address_of(source: str) -> str | None:
        source = posixpath.normpath(source.replace("\\", "/"))
        alike = [name for name in pictures if posixpath.basename(name).lower() == posixpath.basename(source).lower()]
        name = source if source in pictures else alike[0] if len(alike) == 1 else None
        return name and url_for(".picture", work=handle(work.key), name=name)

    def as_html(source: str) -> Markup:
        names = [word for each in desk.members[work.id] for word in (each.id, *re.findall(r"\w+", each.name))]
        if g.hides_names and (any_name := "|".join(re.escape(each) for each in names if len(each) > 2)):
            pattern = rf"(\]\([^)\n]{{0,300}}\))|\b({any_name})\b"  # but not in a picture's address
            source = re.sub(pattern, lambda match: match[1] or "▇▇▇", source, flags=re.I)
        return rendered(source, address_of)

    pages = [name for name in files if name.lower().endswith(".md")]
    page = min(pages, key=lambda name: (name.lower() != "answers.md", "answer" not in name.lower()), default=None)
    whole = text_of(files[page]) if page else ""
    answer = answer_in(whole, question) if question.number and not request.args.get("whole") else None
    return {
        "answer": as_html(whole if answer is None else answer),
        "is_whole": answer is None,
        "has_page": bool(page),
        "pictures": pictures[:100],
        "pdfs": [name for name in files if name.lower().endswith(".pdf")][:10],
        "others": len([name for name in work.attached if Path(name).suffix.lower() not in (".pdf", ".md", *PICTURES)]),
    }


@functools.lru_cache(64)
def _rendered_key(source: str) -> Markup:
    return rendered(source, lambda name: url_for(".plot", name=posixpath.basename(name)))


@screen.get("/answers/<question>/<work>")
def show(question: str, work: str) -> str:
    asked, shown = _question(question), found(desk.works, work)
    queue = _queue()
    place = next((place for place, each in enumerate(queue) if each is shown), None)
    around = [] if place is None else [place - 1, place + 1]
    journal = desk.journal
    answers = (journal.of("answer", each.id).get(question) for each in desk.works.values())
    return render_template(
        "answer.html",
        title=f"{asked.title}: {row_called(shown.id)}",
        question=asked,
        asked=_rendered_key(asked.text),
        keys=ITEM_KEYS,
        work=shown,
        place=place,
        neighbours=[queue[each] if 0 <= each < len(queue) else None for each in around] or [None, None],
        count=len(queue),
        done=len(_done(asked, queue)),
        saved=desk.journal.at(Place("answer", shown.id, question)) or {"items": [], "extra": None, "comment": ""},
        uses=Counter(item for each in answers if each for item in each["items"]),
        key=_rendered_key(key_for(asked, desk.folder)),
        **_written(shown, asked),
    )


@screen.post("/answers/<question>/<work>")
def mark(question: str, work: str) -> ResponseReturnValue:
    asked, marked = _question(question), found(desk.works, work)
    if not set(chosen := request.form.getlist("item")) <= asked.items.keys():
        abort(409, "Somebody has deleted that item: load the page again.")
    items = [each for each in asked.items if each in chosen]
    answer: dict[str, Any] = {"items": items, "extra": number("extra", -asked.worth, asked.worth)}
    answer |= {"comment": text("comment"), "zip": tag(desk.ledger.record(marked.key))}
    is_blank = not (asked.is_marked(answer) or answer["comment"])
    why = "; ".join(asked.items[each]["text"] for each in items) or answer["comment"]
    save(f"Marked {asked.title}", why, {Place("answer", marked.id, question): None if is_blank else answer})
    if request.accept_mimetypes.best != "application/json":
        return back()
    result = asked.mark(answer)
    return {"seen": g.saved or int(request.form["seen"]), "points": f"{round(result.points, 2):g}" if result else "–"}


@screen.post("/questions/<question>/items")
def item(question: str) -> Response:
    """Add, change or delete an item. Everyone who has it follows."""
    asked, name = _question(question), text("item")
    old = found(asked.items, name) if name else {"place": desk.journal.version + 2}
    place = Place("item", question, name or secrets.token_hex(4))
    if name and "clear" in request.form:
        save(f"Deleted an item of {asked.title}", "", {place: None})
        return back()
    if not name and len(asked.items) >= MAX_ITEMS:
        abort(400, f"A question can have up to {MAX_ITEMS} items.")
    lost, words = number("points", -asked.worth, asked.worth), text("text", "An item needs a text.", 500)
    new = {"text": words, "points": None if lost == asked.worth else -(lost or 0), "place": old["place"]}
    save(f"{'Changed' if name else 'Added'} an item of {asked.title}", words, {place: new})
    return back()


@screen.post("/questions/<question>")
def weigh(question: str) -> Response:
    asked = _question(question)
    worth = number("worth", 0.01, MAX_WORTH) or abort(400, "Give the question's points.")
    place = Place("question", asked.part, str(asked.number))
    save(f"Set the points of {asked.title}", "", {place: {"text": asked.text, "worth": worth}})
    return back()


@screen.get("/work/<work>/picture/<path:name>")
def picture(work: str, name: str) -> Response:
    path = found(desk.files(found(desk.works, work)), name)
    return send_file(path, f"image/{found(PICTURES, path.suffix.lower())}", download_name=f"picture{path.suffix}")


@screen.get("/work/<work>/pdf/<path:name>")
def pdf(work: str, name: str) -> str:
    path = found(desk.files(found(desk.works, work)), name)
    g.holds_lock = False
    desk.lock.release()  # drawing is slow, and needs nothing more of the desk
    try:
        count, pages = pages_of(path, path.stat().st_mtime_ns)
    except StaffError as error:
        return render_template("pdf.html", problem=str(error))
    return render_template("pdf.html", problem="", count=count, pages=pages)


@screen.get("/key/<name>")
def plot(name: str) -> Response:
    return send_file(found({path.name: path for path in KEYS.glob("plots/*.png")}, name))
