"""Leads: matching code side by side, and a TA's verdict on each. None changes a grade."""

from collections.abc import Iterator
from typing import Any

from flask import Blueprint, abort, render_template, request
from markupsafe import Markup
from werkzeug import Response

from ...batch.originals import REFERENCE
from ...handout.code import HOMEWORK
from ...marking.journal import Place
from ...similarity.blocks import Block, blocks_of
from ...similarity.leads import Lead, Source, name_of
from ..packages import highlighted, text_of
from ..web import back, desk, found, page_of, save, text

screen = Blueprint("leads", __name__, url_prefix="/leads")
VERDICTS = ("innocent", "unsure", "copied", "reported")


def _others() -> dict[str, tuple[str, list[Source], list[Any]]]:
    """Those that are no pair, by name: what it is, whose it is, and any lines to read."""
    leads: dict[str, tuple[str, list[Source], list[Any]]]
    leads = {name_of(what, *holders): (f"Identical {what}", holders, []) for what, holders in desk.leads.identical}
    signs = {name_of("signs", whose): ("Code that may mislead the checks", [whose], s) for whose, s in desk.leads.signs}
    return leads | signs


@screen.get("")
def index() -> str:
    verdicts = desk.journal.of("verdict")
    rows = [(lead.name, lead) for lead in desk.leads.pairs] + list(_others().items())
    shown = [row for row in rows if not (request.args.get("open") and row[0] in verdicts)]
    values = {
        "verdicts": verdicts,
        "choices": VERDICTS,
        "all": len(rows),
        "undecided": sum(n not in verdicts for n, _ in rows),
    }
    return render_template("lead_list.html", title="Leads", **values, **page_of(shown, 50))


def _whole(source: Source, file: str) -> list[tuple[int, Markup]]:
    """Of an earlier term's file, only the student's own lines were kept."""
    work = desk.cohort.works.get(source.key)
    paths = desk.files(work) if work else {file: HOMEWORK / file} if source.key == REFERENCE else {}
    if file in paths and paths[file].is_file():
        return list(enumerate(highlighted(text_of(paths[file])), 1))
    own = dict(desk.store.traits(source.key).code[file])
    return list(zip(own, highlighted("\n".join(own.values())), strict=False))


def _in_full(lead: Lead, blocks: list[Block]) -> Iterator[dict[str, Any]]:
    """Each pair of files that has a block, with the lines that match."""
    for files in dict.fromkeys(block.files for block in blocks):
        rows = [row for block in blocks if block.files == files for row in block.rows]
        shared = [{line.number for row in rows if (line := row[side]) and line.shared} for side in (0, 1)]
        sides = zip((lead.first, lead.second), files, shared, strict=True)
        yield {
            "sides": [{"file": file, "lines": _whole(source, file), "shared": lines} for source, file, lines in sides],
            "pairs": [[ours.number, theirs.number] for ours, theirs in rows if ours and theirs and ours.shared],
        }


@screen.get("/<name>")
def show(name: str) -> str:
    pairs = desk.leads.pairs
    place = found({lead.name: place for place, lead in enumerate(pairs)}, name)
    lead = pairs[place]
    blocks = blocks_of(desk.store.traits(lead.first.key), desk.store.traits(lead.second.key), desk.leads.common)
    return render_template(
        "lead.html",
        title="A lead",
        lead=lead,
        blocks=blocks,
        whole=list(_in_full(lead, blocks)) if request.args.get("whole") else [],
        neighbours=[pairs[each] if 0 <= each < len(pairs) else None for each in (place - 1, place + 1)],
        verdicts=desk.journal.of("verdict"),
        choices=VERDICTS,
    )


@screen.post("/<name>")
def decide(name: str) -> Response:
    found(dict.fromkeys([*(lead.name for lead in desk.leads.pairs), *_others()]), name)
    if (verdict := text("verdict")) not in VERDICTS:
        abort(400, f"Choose one of {', '.join(VERDICTS)}.")
    save(
        f"Judged a lead: {verdict}",
        text("note"),
        {Place("verdict", "", name): {"verdict": verdict, "note": text("note")}},
    )
    return back()
