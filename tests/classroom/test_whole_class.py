"""The command in its own process, as an instructor runs it: killed midway, in each layout, and on a cluster."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from grader.staff.platforms import PLATFORMS
from tests.classroom.cohort import enrolled, layout, read_rows, write_download
from tests.overlays import ROOT


@pytest.fixture
def start():
    """start("-m", ...) is a Python in the background, which ends with the test."""
    started = []

    def start(*arguments, cwd=ROOT, **environment):
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
        command = [sys.executable, *map(str, arguments)]
        started.append(psutil.Popen(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, encoding="utf-8"))
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.communicate()


@pytest.fixture
def command(start, course_options):
    def command(download, out, *options):
        return start("-m", "grader.staff", "batch", download, "--out", out, *course_options, *options)

    return command


def finish(process):
    """How many zips it had to grade."""
    said, _ = process.communicate(timeout=3000)
    assert process.returncode == 0, said
    return int(said.partition("had to grade: ")[2].split()[0])


def wait_until(condition, *processes):
    deadline = time.monotonic() + 1500
    while not condition():
        assert time.monotonic() < deadline and all(process.poll() is None for process in processes)
        time.sleep(0.1)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def done(out):
    return len(list(out.glob(".cache/traits/*.json")))


def totals(out):
    return {student: row["total"] for student, row in read_rows(out / "grades.csv").items()}


@pytest.mark.parametrize("count", [8, pytest.param(200, marks=pytest.mark.slow)])
def test_a_killed_run_goes_on_and_every_layout_gives_the_scores_of_the_grader_alone(
    command, batch, alone, tmp_path, count
):
    students, out = enrolled(count), batch.out
    downloads = {name: write_download(tmp_path / f"{name}.zip", layout(name, students)) for name in PLATFORMS}
    run = command(downloads["canvas"], out, "--jobs", 1 if count < 10 else 2)
    wait_until(lambda: done(out) >= count // 2, run)
    family = run.children(recursive=True)
    run.kill()
    wait_until(lambda: not any(map(is_running, family)))
    assert family and not (out / "grades.csv").exists()

    batch(downloads["canvas"])
    assert 0 < len([job for job in batch.jobs if not job.keyword]) <= count // 2 + 1
    for download in downloads.values():  # the same id with the same zip is not graded again, so another zip would show
        batch(download)
        assert not batch.jobs and totals(out) == {each.id: alone(each.kind) for each in students}


@pytest.mark.slow
def test_grades_csv_is_the_same_after_a_kill(command, tmp_path):
    download = write_download(tmp_path / "d.zip", layout("canvas", enrolled(17)))
    assert finish(command(download, tmp_path / "whole", "--jobs", 2)) == 17
    run = command(download, tmp_path / "killed", "--jobs", 2)
    wait_until(lambda: done(tmp_path / "killed") >= 8, run)
    run.kill()
    run.wait()
    assert 0 < finish(command(download, tmp_path / "killed", "--jobs", 2)) < 17
    assert (tmp_path / "killed/grades.csv").read_bytes() == (tmp_path / "whole/grades.csv").read_bytes()


@pytest.mark.slow
def test_a_cluster_gives_the_same_grades_when_a_worker_is_killed(start, command, alone, tmp_path):
    pytest.importorskip("distributed")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    card = tmp_path / "scheduler.json"
    scheduler = start("-m", "distributed.cli.dask_scheduler", *loopback, "--port", 0, "--scheduler-file", card)
    wait_until(lambda: card.exists() and card.read_bytes().endswith(b"}"), scheduler)
    address, workers = json.loads(card.read_bytes())["address"], []
    homes = [tmp_path / "first", tmp_path / "second"]
    for home in homes:
        home.mkdir()
        options = [address, *loopback, "--nthreads", 1, "--no-nanny", "--local-directory", home]
        workers.append(start("-m", "distributed.cli.dask_worker", *options, cwd=home, TMPDIR=str(home)))

    students, out = enrolled(17), tmp_path / "out"
    download = write_download(tmp_path / "d.zip", layout("moodle", students))
    run = command(download, out, "--scheduler", address)
    wait_until(lambda: done(out) >= 4 and any(homes[0].glob("seqlab-*/*.[zZ]*")), run, *workers)  # it is at work
    workers[0].kill()
    assert done(out) < len(students) and list(homes[1].rglob("graded/language/valid.txt"))  # its own copy
    assert finish(run) == len(students)
    assert totals(out) == {each.id: alone(each.kind) for each in students}
    assert not list(homes[1].rglob("valid.txt"))
