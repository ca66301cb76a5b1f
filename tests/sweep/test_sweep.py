"""Sweeps, run on a one-weight assignment that trains in milliseconds."""

import csv
import json
import os
import signal
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from filelock import FileLock
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

import seqlab
from homework import load_weights
from seqlab import UserError, sweep
from seqlab.command import assignments, find_command
from seqlab.sweep import report as sweep_report
from seqlab.sweep.grid import expand


class Point(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.x = torch.nn.Parameter(torch.randn(()))


@dataclass
class Settings(seqlab.Settings):
    """Roll x to the number in the data file."""

    assignment = seqlab.Assignment("bowl", Path("weights.th"), "distance", higher_is_better=False)

    steps: int = seqlab.flag(30, "", above=0)
    frozen: bool = False
    best: bool = False
    sizes: list[int] | None = None
    say: str = "hello"
    optimizer: str = "sgd"
    learning_rate: float = 0.1
    momentum: float = 0.0

    @classmethod
    def defaults_for(cls, typed):
        return {"frozen": "best" in typed}


def train(settings):
    if not (text := (settings.folders[0] / "goal.txt").read_text(encoding="utf-8")):
        raise UserError("goal.txt is empty")
    load = partial(load_weights, build=Point)
    model = seqlab.load(load, settings) if settings.start else Point()
    optimizer = settings.make_optimizer(model)

    def evaluate(model):
        return {"distance": abs(model.x.item() - float(text))}

    with seqlab.Run(
        settings, model, optimizer, evaluate, steps=settings.steps, load=load, sample=lambda _: settings.say
    ) as run:
        for goal in run.batches([float(text)]):
            Bowl.taken += 1
            if Bowl.on_step:
                Bowl.on_step(settings)
            loss = (model.x - goal) ** 2
            optimizer.zero_grad()
            (loss * (not settings.frozen)).backward()
            optimizer.step()
            run.log(loss=loss)


command = seqlab.Command(Settings, train)
Bowl = SimpleNamespace(taken=0, on_step=None)  # the steps of all runs, and what to do at each


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a sweep of Bowl in an empty folder. Returns its exit status, the table and the progress lines."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "goal.txt").write_text("3", encoding="utf-8")
    monkeypatch.setattr(Bowl, "taken", 0)
    monkeypatch.setattr(sweep, "assignments", lambda: ["bowl"])
    monkeypatch.setattr(sweep, "find_command", lambda _: command)

    def run(line, *words, draw=False):
        with monkeypatch.context() as patch:
            if not draw:
                patch.setattr(sweep_report, "plot_curves", lambda *_: None)
            try:
                status = sweep.main(["bowl", "--data", ".", *line.split(), *words]) or 0
            except SystemExit as stop:
                status = stop.code
        return status, *capsys.readouterr()

    return run


def results(tmp_path):
    (path,) = tmp_path.glob("log/bowl/*/results.csv")
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def points(line):
    return [setting.args for setting in expand(command, line.split())]


def test_a_sweep_leaves_a_table_a_csv_a_picture_and_runs_for_tensorboard(run, tmp_path):
    status, table, progress = run("--learning_rate 0.01 0.1 1000 --seeds 0,1 --sweep_name rates", draw=True)
    folder = tmp_path / "log/bowl/sweep-rates"
    assert status == 0
    assert "[6/6]" in progress
    assert table == (folder / "table.md").read_text(encoding="utf-8")
    slow, good, wild = table.splitlines()[2:]
    assert ("best" in good, "best" in slow, "diverged" in wild, "±" in slow) == (True, False, True, True)
    rows = results(tmp_path)
    assert [row["status"] for row in rows] == ["finished"] * 4 + ["diverged"] * 2
    for row in rows[:4]:  # each step takes 2 × rate of the distance away
        torch.manual_seed(int(row["seed"]))
        expected = abs(Point().x.item() - 3) * (1 - 2 * float(row["learning_rate"])) ** 30
        assert float(row["distance"]) == pytest.approx(expected, abs=1e-5)
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    board = EventMultiplexer().AddRunsFromDirectory(str(folder)).Reload().Runs()
    assert len(board) == 6
    assert all("train/loss" in tags["scalars"] for tags in board.values())
    assert not (tmp_path / "weights.th").exists()


def test_the_same_command_goes_on_from_the_step_where_it_was_interrupted(run, tmp_path, monkeypatch):
    monkeypatch.setattr(Bowl, "on_step", lambda _: Bowl.taken == 40 and signal.raise_signal(signal.SIGINT))
    status, table, progress = run("--learning_rate 0.01 0.02 0.03")
    assert (status, table.count("not run"), Bowl.taken) == (130, 2, 40)
    assert "same command to resume" in progress
    status, _, progress = run("--learning_rate 0.01 0.02 0.03")
    assert (status, progress.count("from before"), Bowl.taken) == (0, 1, 90)
    first, second, _ = (float(row["distance"]) for row in results(tmp_path))
    assert second / first == pytest.approx((0.96 / 0.98) ** 30, rel=1e-4)


@pytest.mark.parametrize("lost", [["result.json"], ["result.json", "checkpoint.th"]])
def test_a_run_that_was_killed_is_trained_again(run, tmp_path, lost):
    run("--steps 5")
    before = results(tmp_path)[0]["distance"]
    for name in lost:
        next(tmp_path.glob(f"log/bowl/*/*/{name}")).unlink()
    assert run("--steps 5")[0] == 0
    assert (Bowl.taken, results(tmp_path)[0]["distance"]) == (10, before)


def test_old_results_are_not_passed_off_for_new_data(run, tmp_path):
    run("--steps 5")
    run("--steps 5 --sweep_name mine")
    (tmp_path / "goal.txt").write_text("4", encoding="utf-8")
    assert "from before" not in run("--steps 5")[2]
    status, _, error = run("--steps 5 --sweep_name mine")
    assert status == 2
    assert "other flags, code or data" in error


def test_a_named_sweep_takes_more_values_and_seeds(run):
    run("--steps 1 2 --sweep_name more")
    assert run("--steps 1 2 3 --seeds 0 1 --sweep_name more")[2].count("from before") == 2


def test_a_run_that_fails_costs_no_other_and_is_tried_again(run, tmp_path, monkeypatch):
    monkeypatch.setattr(Bowl, "on_step", lambda settings: 1 / (settings.steps - 1))
    status, _, progress = run("--steps 1 2")
    assert status == 1
    assert "ZeroDivisionError" in progress
    assert [row["status"] for row in results(tmp_path)] == ["failed", "finished"]
    assert "Traceback" in next(tmp_path.glob("log/bowl/*/steps=1*/output.txt")).read_text(encoding="utf-8")
    monkeypatch.setattr(Bowl, "on_step", None)
    assert run("--steps 1 2")[0] == 0


def test_bad_data_ends_the_sweep_with_one_line(run, tmp_path):
    (tmp_path / "goal.txt").write_text("", encoding="utf-8")
    status, table, progress = run("--steps 1 2")
    assert (status, table, progress.splitlines()[1:]) == (2, "", ["error: goal.txt is empty"])


def test_two_sweeps_never_share_a_folder(run, tmp_path):
    (tmp_path / "log/bowl/sweep-busy").mkdir(parents=True)
    with FileLock(tmp_path / "log/bowl/sweep-busy/.lock"):
        assert "another sweep is running" in run("--sweep_name busy")[2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--learning_rate 0.1 -1", "above 0"),
        ("--learning_rate", "expected one argument"),
        ("--optimizer sgd adan", "invalid choice"),
        ("--lerning_rate 0.1", "not a flag"),
        ("--frozen maybe", "off and on"),
        ("--promote", "never replaces"),
        ("--infer", "only trains"),
        ("--restore", "same command again"),
        ("--seeds 0 x", "--seeds"),
        ("--device cpu abacus", "not available"),
        ("--warm_start default nowhere", "not a run's folder"),
        ("--data nowhere", "no data folder"),
        ("--sweep_name ../up", "folder's name"),
        ("--case 3", "belongs to no flag"),
        ("--seeds 0 1 --steps " + ",".join(map(str, range(1, 502))), "1,002 runs"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_flags_are_refused_before_any_run(run, tmp_path, line, cause):
    status, table, error = run(line)
    assert (status, table, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert not (tmp_path / "log").exists()


def test_samples_stay_text_in_the_terminal_the_spreadsheet_and_the_legend(run, tmp_path):
    texts = ["=1+1", "a|b\x1b[2J\nc", "$\\x{$", "A/b", "a/B"]
    status, table, _ = run("--steps 1 --show_sample --say", *texts, draw=True)
    assert (status, table.index("\n\n")) == (0, table.rindex("|\n") + 1)
    assert "\x1b" not in table
    assert "| a\\|b [2J c |" in table
    assert "`say=a|b [2J c`\n\n    a|b [2J\n    c\n" in table
    assert [row["sample"] for row in results(tmp_path)] == ["'=1+1", *texts[1:]]
    (manifest,) = tmp_path.glob("log/bowl/*/sweep.json")
    folders = json.loads(manifest.read_text(encoding="utf-8"))
    assert len({name.lower() for name in folders if os.sep not in name}) == len(texts)


def test_switches_can_be_turned_off_whatever_their_default():
    assert [args.frozen for args in points("--best --frozen off,on")] == [False, True]
    assert [args.frozen for args in points("--frozen")] == [True]


def test_lists_defaults_free_text_and_repeats():
    assert [args.sizes for args in points("--sizes 1 2 --sizes 3,4 --sizes default")] == [[1, 2], [3, 4], None]
    assert [args.steps for args in points("--steps default 7")] == [30, 7]
    assert [args.say for args in points("--say a,b")] == ["a,b"]
    assert [args.data for args in points("--data a --data=b")] == [["a", "b"]]
    assert [args.learning_rate for args in points("--learning_rate=0.1,1e-1 1")] == [0.1, 1]


def test_each_case_is_a_grid_of_its_own():
    line = "--steps 5 --momentum 0.5 --case --learning_rate 1 2 --case --optimizer adam --steps 6"
    labels = [setting.label for setting in expand(command, line.split())]
    assert labels == ["steps=5, learning_rate=1", "steps=5, learning_rate=2", "steps=6, optimizer=adam"]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(*[st.lists(st.integers(1, 9), min_size=1, max_size=3)] * 2, st.sampled_from([" ", ",", ", "]))
def test_a_grid_holds_each_combination_once(steps, rates, separator):
    line = f"--steps {separator.join(map(str, steps))} --learning_rate={separator.join(map(str, rates))}"
    found = sorted((args.steps, args.learning_rate) for args in points(line))
    assert found == sorted({(step, rate) for step in steps for rate in rates})


def test_curves_are_averaged_over_seeds_that_logged_at_different_steps():
    outcomes = [sweep_report.Outcome(0, curves={"loss": curve}) for curve in ({0: 0, 4: 4}, {0: 2, 2: 2, 6: 2})]
    assert sweep_report._mean_curves(outcomes) == {"loss": {0: 1, 2: 2, 4: 3}}


def test_a_long_curve_keeps_its_trend_and_loses_its_noise():
    noisy = {step: step + 50 * (-1) ** step for step in range(600)}
    curve = sweep_report._mean_curves([sweep_report.Outcome(0, curves={"loss": noisy})])["loss"]
    assert curve == {step: step + 0.5 for step in range(9, 600, 20)}


def test_a_curve_of_two_points_is_drawn_only_if_there_is_no_other():
    ends, course = {0: 9, 2: 1}, {0: 9, 1: 2, 2: 1}
    assert sweep_report._with_a_shape({"a": {"valid": ends, "train": course}}) == {"a": {"train": course}}
    assert sweep_report._with_a_shape({"a": {"valid": ends}}) == {"a": {"valid": ends}}


def test_large_ranks_are_written_out():
    assert [sweep_report.format_number(value) for value in (0.5, 31.5, 18994.0)] == ["0.5000", "31.5", "18994"]


def test_every_assignment_here_is_found():
    assert "language" in assignments()
    for name in assignments():
        assert find_command(name).settings.assignment.name == name


def test_only_the_settings_that_need_it_go_to_the_tuned_command():
    settings = expand(find_command("language"), ["--optimizer", "adam", "muon"])
    assert [setting.command.settings.__module__ for setting in settings] == ["homework.train", "tuned.train"]
