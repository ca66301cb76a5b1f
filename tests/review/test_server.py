"""The app answers only its own user, and a kill loses nothing that it has acknowledged."""

import random
import socket
import threading
import time

import psutil
import pytest
import requests

from grader.staff.marking.journal import Journal
from grader.staff.review.access import Access
from grader.staff.review.app import create_app
from grader.staff.review.desk import handle

FORM = {"seen": 1, "field": "override", "points": 110, "reason": "none"}
MARK = f"/student/{handle('s001')}/mark"


def test_without_the_token_nothing_is_shown_or_saved(ta):
    app = create_app(ta.desk, access := Access(80))
    client = app.test_client()
    for rule in app.url_map.iter_rules():
        address = rule.build(dict.fromkeys(rule.arguments, 1))[1]
        for query in ("", "?token=", "?token=é"):
            response = client.open(address + query, method="POST" if "POST" in rule.methods else "GET", data=FORM)
            assert response.status_code == 403 and "language" not in response.text, address
    assert client.get(f"/?need=late&token={access.token}").location == "http://localhost/?need=late"
    ticket = access.ticket()
    assert [app.test_client().get(f"/?token={ticket}").status_code for _ in range(2)] == [302, 403]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.invalid"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_origin_is_refused(ta, headers):
    assert ta.client.post(MARK, data=FORM, headers=headers).status_code == 403
    assert ta.client.get("/", headers=headers).status_code == 403 and not ta.desk.journal.history()
    assert ta.client.post(MARK, data=FORM, headers={"Origin": "http://localhost"}).status_code == 303


def test_another_host_name_is_refused_even_with_the_token(ta):
    client = create_app(ta.desk, access := Access(80)).test_client()
    assert client.get(f"/?token={access.token}", headers={"Host": "localhost.other.invalid"}).status_code == 403


def test_odd_requests_get_a_message(ta):
    work = f"/work/{handle('s001')}"
    for address in (
        f"{work}/picture/../../review.sqlite3",
        f"{work}/picture/language.py",
        "/publish/files/review.sqlite3",
        "/student/0",
        "/key/..",
        "/answers/x",
    ):
        ta.read(address, 404)
    for query in ("page=-1", "page=x&sort=-", "need=x&sort=x&q=%00"):
        ta.read(f"/?{query}")
    ta.read(f"/student/{handle('s001')}?file=../marks.csv&line=x"), ta.read(f"/history?before={10**30}")
    ta.post(f"/history/{10**30}/undo", 404), ta.post(MARK, 400, **FORM | {"seen": 10**30})
    assert "limit" in ta.set("s001", "comment", "x" * 10_001, status=400)
    assert ta.client.post(MARK, data=FORM | {"back": "//other.invalid"}).location == "/"


def test_the_command_says_what_is_wrong(python, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = python("-m", "grader.staff", "review", folder, "--no-browser", "--port", taken.getsockname()[1])
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "already in use" in done.stderr


@pytest.mark.parametrize("kills", [1, pytest.param(10, marks=pytest.mark.slow)])
def test_a_kill_during_saves_loses_no_acknowledged_mark(serve, folder, kills):
    acknowledged, rng = [], random.Random(0)

    def keep_saving(address, key):
        session, seen = requests.Session(), Journal(folder).version
        session.trust_env = False
        session.get(address, allow_redirects=False)
        url = address.partition("/?")[0] + f"/answers/language.answers.1/{handle(key)}"
        try:
            while True:
                form = {"seen": seen, "item": "full", "comment": f"{key} after {seen}"}
                seen = session.post(url, form, headers={"Accept": "application/json"}).json()["seen"]
                acknowledged.append(form["comment"])
        except requests.RequestException:
            return

    for _ in range(kills):
        (process, address), enough = serve(folder), len(acknowledged) + rng.randrange(20, 40)
        server = psutil.Process(process.pid)
        connections = getattr(server, "net_connections", None) or server.connections  # its name before psutil 6
        assert {each.laddr.ip for each in connections()} == {"127.0.0.1"}
        threads = [threading.Thread(target=keep_saving, args=(address, key)) for key in ("s001", "s002", "s003")]
        for thread in threads:
            thread.start()
        while len(acknowledged) < enough and any(thread.is_alive() for thread in threads):
            time.sleep(0.003)
        process.kill()
        for thread in threads:
            thread.join()
        kept = {entry.edits[0][2]["comment"] for entry in Journal(folder).history(limit=10_000)}
        assert len(acknowledged) >= enough and kept >= set(acknowledged)
