"""--course, against a server of our own on loopback."""

import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from grader.staff import StaffError
from tests.setup.samples import contents, sentences, speeches, tarred, zipped

NAMES = zipped({"data/names/Irish.txt": "Kelly\n", "data/names/Polish.txt": "Nowak\n", "data/eng-fra.txt": "Go.\tVa !"})
PAGE = b"\n<!DOCTYPE html><title>Log in</title>"


def answer(body, status=200, length=True):
    """`length` is the Content-Length to claim: True for the right one, None for no such header."""
    return status, body, len(body) if length is True else length


@pytest.fixture
def server(monkeypatch):
    """It gives `answers` in turn, and the last one for ever."""
    state = SimpleNamespace(answers=[], asked=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = state.answers[min(state.asked, len(state.answers) - 1)]
            state.asked += 1
            self.send_response(status)
            if length is not None:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda _: None)  # between tries
    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        state.address = f"http://127.0.0.1:{listening.server_port}"
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        listening.shutdown()


def test_a_download_is_tried_again_with_progress_and_then_kept(staff, server, monkeypatch, capsys):
    server.answers = [answer(NAMES[:99], length=len(NAMES)), answer(b"", 503), answer(NAMES)]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    for _ in range(2):
        assert staff("data", "--course", "names", "--url", f"{server.address}/data.zip", "--force") == 0
        assert server.asked == 3
    assert contents(Path("course/public/names")) == {"Irish.txt": b"Kelly\n", "Polish.txt": b"Nowak\n"}
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "given", "says", "tries"),
    [
        ("data.zip", answer(NAMES[:99], length=len(NAMES)), "failed 4 times: it was cut off", 4),
        ("data.zip", answer(NAMES[:99], length=None), "failed 4 times: the archive is cut off", 4),
        ("input.txt", answer(b"First Cit", length=1000), "failed 4 times: it was cut off", 4),
        ("data.zip", answer(PAGE, 404), "answered 404", 1),
        ("data.zip", answer(PAGE), "gave a web page", 1),
        ("input.txt", answer(PAGE), "gave a web page", 1),
    ],
    ids=["cut", "cut-unannounced", "cut-text", "404", "page-for-zip", "page-for-text"],
)
def test_a_failed_download_says_why_and_leaves_nothing(staff, server, file, given, says, tries):
    server.answers = [given]
    with pytest.raises(StaffError, match=f"{says}.*--from"):
        staff("data", "--course", "names", "--url", f"{server.address}/{file}")
    assert server.asked == tries
    assert contents(Path("course")).keys() == {"secret", ".gitignore"}


def published(name):
    """Made-up data, laid out as the real download is, with a file that must not be read."""
    lines = sentences(400)
    if name == "acceptability":
        rows = "".join(f"x\t{number % 2}\t\t{line}\n" for number, line in enumerate(lines))
        files = {"tokenized/in_domain_train.tsv": rows, "raw/in_domain_train.tsv": "?", "README": "By its makers"}
        return "cola.zip", zipped({f"cola_public/{file}": text for file, text in files.items()})
    if name == "translation":
        pairs = "".join(f"{line}\t{other}\n" for line, other in zip(lines, sentences(400, seed=1), strict=True))
        return "spa-eng.zip", zipped({"spa-eng/spa.txt": pairs, "spa-eng/_about.txt": "By its makers"})
    if name == "dictionary":
        described = "".join(f"deer {line}\n" for line in lines)
        return "data.tgz", tarred({"data/definitions/concept_descriptions.tok": described, "data/other.tok": "?"})
    return "input.txt", (speeches() + "\n".join(sentences(6000))).encode()


@pytest.mark.parametrize(
    "name", ["acceptability", "charrnn", "translation", pytest.param("dictionary", marks=pytest.mark.slow)]
)
def test_each_sets_layout(staff, server, name):
    file, body = published(name)
    server.answers = [answer(body)]
    assert staff("data", "--course", name, "--url", f"{server.address}/{file}") == 0
    public, hidden = (contents(Path("course", side, name)) for side in ("public", "hidden"))
    assert len([file for file in public if public[file] != hidden[file]]) == 1
    assert (public.get("CREDITS.md") == b"By its makers") == file.endswith(".zip")


def test_a_set_with_no_public_address(staff):
    with pytest.raises(StaffError, match="no public address: give your copy with --from"):
        staff("data", "--course", "language")
