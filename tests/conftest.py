import io
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, settings

from grader.judge import grade as judge
from grader.sandbox.launcher import Launcher
from grader.settings import Settings
from tests.overlays import ROOT, lay

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--own-part", action="store_true", help="grade only the part that a wrong overlay must fail")


@pytest.fixture(autouse=True)
def in_the_checkout(monkeypatch):
    """So that data/ is the checkout's built-in data, made once."""
    monkeypatch.chdir(ROOT)
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)  # a training command turns it on, and Hypothesis's floats refuse to run so


@pytest.fixture(scope="session")
def launcher():
    with Launcher() as shared:
        yield shared


@pytest.fixture
def grade(launcher):
    """grade(path, **settings) gives the Report."""
    return lambda path, **options: judge(path, launcher, Settings(**options))


@pytest.fixture
def submission(tmp_path_factory):
    """submission(*edits) gives a folder with the reference solution of one assignment, edited."""
    return lambda *edits, assignment="language": lay(edits, tmp_path_factory.mktemp("student") / "homework", assignment)


@pytest.fixture
def run_command(tmp_path, monkeypatch, capfd):
    """run_command(command, *flags, stdin="") runs a training script in this process: (status, stdout, stderr).

    Its graded weights are tmp_path/weights.th, and those of its tuned variant tmp_path/tuned.th.
    Its runs go in tmp_path/log. It draws no curves, asks the grader for no targets, and has no health check
    unless check=True.
    """
    monkeypatch.setattr("seqlab.run.plot_curves", lambda *_, **__: None)

    monkeypatch.setattr("seqlab.outlook.ask_grader", lambda *_: {})

    def run(command, *flags, stdin="", check=False):
        flags = flags if check else ("--no_check", *flags)
        for each in filter(None, (command, command.tuned())):
            name = "tuned.th" if each.settings.__module__.startswith("tuned") else "weights.th"
            monkeypatch.setattr(each.settings, "assignment", replace(each.settings.assignment, weights=tmp_path / name))
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8"))
        status = 0
        try:
            command(["--device", "cpu", "--log_dir", str(tmp_path / "log"), *map(str, flags)])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def python():
    """python("-m", "grader", ...) runs it as a user would, under a locale that is not UTF-8."""

    def run(*arguments, cwd=ROOT, stdin="", **environment):
        environment = {
            "PYTHONPATH": str(ROOT),
            "LC_ALL": "C",
            "PYTHONUTF8": "0",
            "PYTHONCOERCECLOCALE": "0",
        } | environment
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | environment,
            timeout=900,
        )

    return run
