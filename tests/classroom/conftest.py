import argparse
import copy
import functools
import importlib
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from grader.course import read_course
from grader.judge import grade
from grader.settings import Settings
from grader.staff.batch import command, originals, worker
from grader.submission import SubmissionError
from tests.classroom.cohort import KINDS, TIME_FACTOR, write_course


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    return write_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="session")
def course_options(course):
    return ["--data", course / "hidden", "--settings", course / "course.toml", "--time-factor", TIME_FACTOR]


@pytest.fixture(scope="session")
def alone(course, launcher, tmp_path_factory):
    """alone(kind) is that zip's score from the grader itself, as grades.csv would have it."""

    @functools.cache
    def score(kind):
        path = tmp_path_factory.mktemp("alone") / "alone.zip"
        path.write_bytes(KINDS[kind])
        settings = Settings(("language",), data=course / "hidden", time_factor=TIME_FACTOR)
        try:
            report = grade(path, launcher, settings, course=read_course(course / "course.toml"))
        except SubmissionError:
            return ""
        assert not report.incomplete
        return str(report.score)

    return score


@pytest.fixture(scope="session")
def handouts():
    return {}


@pytest.fixture(scope="session")
def outcomes():
    return {}


@pytest.fixture
def staff(capsys):
    """staff("term", ...) runs that command in this process."""

    def run(name, *arguments):
        module, parser = importlib.import_module(f"grader.staff.{name}.command"), argparse.ArgumentParser()
        module.add_arguments(parser)
        status = module.run(parser.parse_args(map(str, arguments)))
        said, noted = capsys.readouterr()
        return SimpleNamespace(status=status, said=said, noted=noted)

    return run


@pytest.fixture
def batch(staff, launcher, course_options, handouts, outcomes, tmp_path, monkeypatch):
    """batch(download, *options) runs the command in this process, with the tests' one fork server.

    `batch.jobs` are those of the latest run, and `batch.meddle(job, run)` may stand in for running one.
    """

    class Pool:
        def __init__(self, args, plan, out):
            self.plan, self.worker = plan, worker.Worker(plan)

        def width(self):
            return 1

        def submit(self, job):
            run.jobs.append(job)
            future = Future()
            try:
                future.set_result(run.meddle(job, self.remembered))
            except Exception as error:
                future.set_exception(error)
            return future

        def remembered(self, job):
            """The same zip, graded in the same way, is graded once for all the tests."""
            plan = self.plan
            how = repr((plan.versions, plan.settings.waived, plan.settings.explain, plan.validation, plan.handouts))
            key = replace(job, name=Path(job.name).suffix), how
            if key not in outcomes or outcomes[key].unusable or not run.remembers:
                outcomes[key] = self.worker.run(job)
            return copy.deepcopy(outcomes[key])

        def close(self):
            pass

    def collect_once(setups, course, collect=originals.collect_code):
        key = repr([(setup.name, course.of(setup.name).given) for setup in setups])
        return handouts.get(key) or handouts.setdefault(key, collect(setups, course))

    def run(download, *options):
        run.jobs = []
        return staff("batch", download, *["--out", run.out] * bool(run.out), *run.options, *options)

    monkeypatch.setattr(worker, "Launcher", lambda: launcher)
    monkeypatch.setattr(command, "_open_pool", Pool)
    monkeypatch.setattr(originals, "collect_code", collect_once)
    run.options, run.remembers = course_options, True
    run.out, run.meddle = tmp_path / "out", lambda job, run: run(job)
    return run
