"""What every training command does, shown on the language assignment with a tiny model."""

import json
import os
import pickle
import signal

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from homework.common import checkpoint, loop
from homework.common.cli import main
from homework.common.console import answer_lines
from homework.common.muon import orthogonalise
from homework.common.plots import read_curves
from homework.common.task import Clock
from homework.models import TCN
from homework.train import LanguageTask


@pytest.fixture
def train(tmp_path, monkeypatch, capsys):
    """train(*flags) gives the exit status and what was printed. The graded weights are graded.th."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(LanguageTask, "weights", tmp_path / "graded.th")
    for folder, sentence in (("a", b"The cat sat on the mat all day long. "), ("b", b"Dogs bark at every mail van. ")):
        (tmp_path / folder).mkdir()
        for name in ("train.txt", "valid.txt"):
            (tmp_path / folder / name).write_bytes(sentence * 10)

    def run(*flags, data=("--data", "a"), draw=False):
        tiny = [] if "--restore" in flags else [*data, "--channels=8", "--dilations=1", "--length=20", "--steps=4"]
        tiny += ["--learning_rate=0.02"] * bool(tiny)
        status = 0
        with monkeypatch.context() as patch:
            if not draw:
                patch.setattr("homework.common.cli.plot_curves", lambda *_: None)
            try:
                main(LanguageTask, [*tiny, *flags])
            except SystemExit as end:
                status = end.code
        return status, "".join(capsys.readouterr())

    return run


def result(tmp_path, name):
    return json.loads((tmp_path / "log/language" / name / "result.json").read_bytes())


def test_a_run_leaves_its_curves_and_a_checkpoint(train, tmp_path):
    assert train("--steps=40", "--run_name=one", draw=True)[0] == 0
    run = tmp_path / "log/language/one"
    curves = read_curves(run)
    assert curves["valid/nll"][40] < curves["valid/nll"][0] - 0.5
    assert (run / "curves.png").read_bytes().startswith(b"\x89PNG")
    tags = EventAccumulator(str(run)).Reload().Tags()
    assert {"train/loss", "train/grad_norm", "valid/nll"} <= set(tags["scalars"]) and tags["tensors"]
    assert torch.load(run / "checkpoint.th", weights_only=True)["config"] == {"channels": 8, "dilations": [1]}


def test_a_fault_in_sampling_does_not_end_the_run(train, monkeypatch):
    monkeypatch.setattr("homework.train.sample_random", lambda model: 1 / 0)
    status, printed = train()
    assert status == 0 and "Saved the graded weights" in printed


def test_a_seed_repeats_a_run(train, tmp_path):
    for name, seed in (("x", 1), ("y", 1), ("z", 2)):
        train(f"--run_name={name}", f"--seed={seed}")
    x, y, z = (result(tmp_path, name)["metrics"] for name in "xyz")
    assert x == y != z


def test_bfloat16_learns_nearly_the_same_float32_weights(train, tmp_path):
    for precision in ("float32", "bfloat16"):
        train(f"--precision={precision}", f"--run_name={precision}")
    exact, mixed = (result(tmp_path, name)["metrics"]["nll"] for name in ("float32", "bfloat16"))
    assert exact != mixed == pytest.approx(exact, abs=0.02)
    saved = checkpoint.read(tmp_path / "log/language/bfloat16/checkpoint.th")["state_dict"]
    assert {tensor.dtype for tensor in saved.values()} == {torch.float32}


def test_only_a_better_run_replaces_the_weights(train, tmp_path):
    graded = tmp_path / "graded.th"
    assert "there were none" in train("--steps=20")[1]
    good = graded.read_bytes()
    assert "Kept the graded weights: this run's nll" in train("--steps=1")[1]
    assert "other data" in train("--steps=60", data=("--data", "b"))[1]
    train("--steps=60", "--no_promote")
    assert graded.read_bytes() == good
    assert "Saved the graded weights" in train("--steps=60", "--run_name=long", data=("--data=a", "--data=b"))[1]
    assert (tmp_path / "log/language/long/previous.th").read_bytes() == good
    assert "other data" in train("--steps=99")[1]  # it would forget b
    assert "--promote was given" in train("--steps=1", "--promote")[1]
    graded.write_bytes(b"broken")
    assert "no longer load" in train("--steps=1")[1]


def test_ctrl_c_saves_and_the_run_goes_on(train, tmp_path, monkeypatch):
    def interrupt_at_3(task, *_):
        if task.clock.step == 3:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(LanguageTask, "after_step", interrupt_at_3)
    status, said = train("--steps=8", "--best", "--run_name=cut")
    assert status == 130 and "Saved at step 3" in said and not (tmp_path / "graded.th").exists()
    assert train(*said.partition("python -m homework.train")[2].split())[0] == 0
    assert (result(tmp_path, "cut")["steps"], result(tmp_path, "cut")["flags"]["optimizer"]) == (8, "muon")
    state = checkpoint.read(tmp_path / "log/language/cut/checkpoint.th")["resume"]["optimizer"]
    assert {each["count"] for each in state.values() if "count" in each} == {8}
    assert "has finished" in train("--restore")[1]


def test_a_warm_start_begins_where_the_other_run_ended(train, tmp_path):
    train("--steps=20", "--run_name=first")
    train("--warm_start=log/language/first", "--run_name=second")
    began = read_curves(tmp_path / "log/language/second")["valid/nll"][0]
    assert began == pytest.approx(result(tmp_path, "first")["metrics"]["nll"], abs=1e-4)


def test_a_run_saves_as_it_goes(train, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_PER_SAVE", 0)
    monkeypatch.setattr(LanguageTask, "after_step", lambda task, *_: 1 / (3 - task.clock.step) < 0)
    with pytest.raises(ZeroDivisionError):
        train("--run_name=crashed")
    assert checkpoint.read(tmp_path / "log/language/crashed/checkpoint.th")["resume"]["step"] == 2


def test_divergence_stops_the_run_with_the_cause(train, tmp_path):
    status, said = train("--steps=50", "--learning_rate=1e30")
    assert status == 1 and "diverged" in said and "--learning_rate" in said
    assert not (tmp_path / "graded.th").exists()


def test_the_schedule_fits_the_budget(train, tmp_path, monkeypatch):
    rates = []
    monkeypatch.setattr(LanguageTask, "after_step", lambda task, *_: rates.append(task.learning_rate_factor()))
    train("--seconds=0.3", "--steps=1", "--run_name=timed")
    assert result(tmp_path, "timed")["seconds"] >= 0.3 and rates[-1] == 0
    assert Clock(total_steps=1, seconds=10, step=5, elapsed=4).progress == 0.4


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--data=nowhere"], "no data folder nowhere"),
        (["--data=."], "cannot read train.txt"),
        (["--seconds=nan"], "must be above 0"),
        (["--device=cuda:99"], "not available"),
        (["--restore"], "no saved run"),
        (["--warm_start=a"], "not a run's folder"),
        (["--warm_start=a/train.txt"], "not a checkpoint"),
    ],
)
def test_bad_input_gets_one_line(flags, cause, train, tmp_path):
    status, said = train(*flags)
    assert (status, said.count("\n")) == (2, 1) and cause in said
    assert not (tmp_path / "log").exists()


def test_a_failed_save_keeps_the_old_file(tmp_path):
    model = TCN()
    checkpoint.save(model, tmp_path / "a.th", compact=True)
    with pytest.raises((AttributeError, pickle.PicklingError)):  # which one depends on the Python
        checkpoint.save(model, tmp_path / "a.th", resume={"unpicklable": lambda: 0})
    assert os.listdir(tmp_path) == ["a.th"]
    loaded = checkpoint.load(tmp_path / "a.th", TCN)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(
    "data", [b"a\nb\n", b"\xef\xbb\xbfa\r\nb", b"\n\n", b"", b"x" * 200_000 + b"\n\xc3\xa9\n"], ids=len
)
def test_a_line_out_for_each_line_in(data, tmp_path, monkeypatch, capsys):
    (tmp_path / "in").write_bytes(data)
    with (tmp_path / "in").open("rb") as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        answer_lines(lambda lines: [f"<{line}>" for line in lines])
    assert capsys.readouterr().out == "".join(f"<{line}>\n" for line in data.decode("utf-8-sig").splitlines())


@pytest.mark.parametrize("shape", [(2, 8, 32), (3, 32, 8)])
def test_orthogonalising_keeps_directions_and_evens_their_sizes(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrices) - left @ right, ord=2).max() < 0.35
