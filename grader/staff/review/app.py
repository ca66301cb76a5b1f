"""Puts the screens together, and turns what goes wrong into a page that says why."""

import getpass
from itertools import chain, count
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import jinja2
from flask import Flask, g, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from seqlab.data import DataError

from ...report import html
from ...submission import SubmissionError
from .. import StaffError
from ..batch import outputs
from ..marking.journal import Conflict
from ..similarity.leads import name_of
from . import web
from .access import Access
from .desk import Desk, handle
from .packages import place_of
from .screens import answers, causes, history, leads, overview, publish, regrade, student

YEAR = 365 * 24 * 3600
NAME = "seqlab-name"
HIDES_NAMES = "seqlab-hides-names"


def create_app(desk: Desk, access: Access) -> Flask:
    app = Flask(__name__)
    app.extensions["desk"], app.config["MAX_FORM_MEMORY_SIZE"] = desk, None  # the server limits a request's size
    shared = html.templates(outputs.TEMPLATES)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "undefined": jinja2.StrictUndefined}
    app.jinja_loader = jinja2.FileSystemLoader(
        [Path(__file__).with_name("templates"), outputs.TEMPLATES, html.TEMPLATES]
    )
    app.jinja_env.filters |= shared.filters
    helpers = handle, place_of, name_of, web.called, web.row_called, web.here, web.way_back, history.details
    app.jinja_env.globals |= shared.globals | {each.__name__: each for each in helpers} | {"desk": desk}
    access.guard(app)
    for screen in (overview, student, regrade, causes, answers, leads, publish, history):
        app.register_blueprint(screen.screen)
    app.add_url_rule("/favicon.ico", "icon", lambda: ("", 204))
    _take_turns(app, desk)
    _know_the_ta(app)
    for kind in (HTTPException, Conflict, StaffError, DataError, SubmissionError, OSError):
        app.register_error_handler(kind, _refusal)
    for name in app.jinja_env.list_templates(["html"]):  # now, and not in the first request for each
        app.jinja_env.get_template(name)
    return app


def _take_turns(app: Flask, desk: Desk) -> None:
    @app.before_request
    def begin() -> None:
        if request.endpoint != "static":
            g.holds_lock = desk.lock.acquire()
            desk.refresh()

    @app.teardown_request
    def end(_: BaseException | None) -> None:
        if g.pop("holds_lock", False):
            desk.lock.release()


def _know_the_ta(app: Flask) -> None:
    """The first browser is taken for whoever started the app. Later ones are guests, until they give a name."""
    taken: set[str] = set()

    @app.before_request
    def recognise() -> None:
        names = chain([_login()], (f"Guest {number}" for number in count(2)))
        g.who = unquote(request.cookies.get(NAME, ""))[:60] or next(name for name in names if name not in taken)
        g.hides_names = request.cookies.get(HIDES_NAMES) == "1"
        taken.add(g.who)

    @app.after_request
    def remember(response: Response) -> Response:
        values = {NAME: quote(g.who), HIDES_NAMES: str(int(g.hides_names))} if "who" in g else {}
        for name, value in values.items():
            if request.cookies.get(name) != value:
                response.set_cookie(name, value, YEAR, httponly=True, samesite="Strict")
        return response

    @app.post("/me")
    def me() -> Response:
        g.who = " ".join(web.text("name", "Give your name: it is recorded with each change.", 60).split())
        g.hides_names = "hide" in request.form
        return web.back()


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "Guest 1"


def _refusal(error: Exception) -> ResponseReturnValue:
    status, message = (error.code or 500, error.description) if isinstance(error, HTTPException) else (409, str(error))
    if status == 403 or not session.get("admitted"):
        return message or "", status, {"Content-Type": "text/plain; charset=utf-8"}
    if request.accept_mimetypes.best == "application/json":
        return {"error": message}, status
    values: dict[str, Any] = {"message": message, "conflict": error if isinstance(error, Conflict) else None}
    return render_template("refusal.html", title="Not saved" if request.form else "Not shown", **values), status
