import csv
import html
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from grader.staff.batch.memory import open_grades
from grader.staff.batch.publishing import publish
from grader.staff.review.access import Access
from grader.staff.review.app import create_app
from grader.staff.review.desk import Desk, handle
from tests.overlays import ROOT
from tests.review.classes import make_class, set_questions

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


@pytest.fixture(scope="session")
def dozen(tmp_path_factory):
    return set_questions(make_class(tmp_path_factory.mktemp("dozen") / "grades"))


@pytest.fixture
def folder(dozen, tmp_path):
    return shutil.copytree(dozen, tmp_path / "grades")


class TA:
    """Uses the app without a browser. Like a browser's, its forms carry the version of the last page that it read."""

    def __init__(self, app, token, name):
        self.client, self.desk, self.seen = app.test_client(), app.extensions["desk"], 0
        self.client.get(f"/?token={token}")
        self.client.post("/me", data={"name": name})

    def read(self, address, status=200):
        response = self.client.get(address, follow_redirects=True)
        assert response.status_code == status, response.text[-2000:]
        self.seen = self.desk.journal.version
        return html.unescape(response.text.rpartition("</style>")[2])

    def post(self, address, status=303, **form):
        response = self.client.post(address, data={"seen": self.seen} | form)
        assert response.status_code == status, response.text[-2000:]
        if status == 303:
            self.seen = self.desk.journal.version
        return html.unescape(response.text.rpartition("</style>")[2])

    def student(self, key):
        return self.read(f"/student/{handle(key)}")

    def total(self, key):
        return re.search(r'id="total">(\S+)', self.student(key))[1]

    def set(self, key, field, points, reason="agreed", status=303, **more):
        return self.post(f"/student/{handle(key)}/mark", status, field=field, points=points, reason=reason, **more)

    def answer(self, key, number, *items, status=303, **more):
        return self.post(f"/answers/language.answers.{number}/{handle(key)}", status, item=list(items), **more)

    def undo(self, back=0, status=303):
        return self.post(f"/history/{self.desk.journal.history()[back].id}/undo", status)


@pytest.fixture
def sit():
    """sit(folder, name) starts an app of its own, and gives the TA who uses it."""
    with ExitStack() as stack:

        def start(folder, name="first"):
            access = Access(80)
            return TA(create_app(stack.enter_context(closing(Desk(folder))), access), access.token, name)

        yield start


@pytest.fixture
def ta(sit, folder):
    return sit(folder)


@pytest.fixture
def published():
    """published(folder) publishes as the command does, and gives the import file's grades by id."""

    def run(folder, again=True):
        if again:
            with open_grades(folder) as store:
                publish(store)
        with (folder / "canvas-import.csv").open(encoding="utf-8", newline="") as file:
            return {row[1]: float(row[-1]) for row in list(csv.reader(file))[1:] if row[1]}

    return run


@pytest.fixture
def serve():
    """serve(folder) runs the real command, and gives its process and the address that it prints."""
    with ExitStack() as stack:

        def start(folder):
            command = [sys.executable, "-m", "grader.staff", "review", folder, "--no-browser"]
            process = stack.enter_context(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True))
            stack.callback(process.terminate)
            return process, re.search(r"http://127\.0\.0\.1:\d+/\?token=\S+", process.stdout.readline())[0]

        yield start


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)) as it,
    ):
        yield it


@pytest.fixture
def visit(browser):
    """visit(address) gives a page in a browser profile of its own. An error in the app's script fails the test."""
    errors = []
    with ExitStack() as stack:

        def open_page(address):
            page = stack.enter_context(closing(browser.new_context())).new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(address)
            return page

        yield open_page
    assert not errors
