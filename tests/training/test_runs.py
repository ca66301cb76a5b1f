"""What every training command does, shown on the language assignment with a tiny model."""

import errno
import io
import json
import os
import pickle
import pty
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import seqlab
from homework import load_weights
from homework import train as script
from homework.models import TCN
from seqlab import answer_lines, checkpoint, promotion
from seqlab.command import find_command
from seqlab.data.curve import read_curves
from seqlab.plots import plot_curves
from seqlab.validation import Validation
from tests.overlays import ROOT
from tuned.muon import orthogonalise

TINY = ["--channels=8", "--dilations=1", "--length=20", "--steps=4", "--learning_rate=0.02"]


@pytest.fixture
def train(tmp_path, monkeypatch, run_command):
    """train(*flags) gives the exit status and what was printed. The graded weights are weights.th."""
    monkeypatch.chdir(tmp_path)
    for folder, sentence in (("a", b"The cat sat on the mat all day long. "), ("b", b"Dogs bark at every mail van. ")):
        (tmp_path / folder).mkdir()
        for name in ("train.txt", "valid.txt"):
            (tmp_path / folder / name).write_bytes(sentence * 10)

    def run(*flags, data=("--data", "a")):
        status, *printed = run_command(script.command, *([] if "--restore" in flags else [*data, *TINY]), *flags)
        return status, "".join(printed)

    return run


@pytest.fixture
def after_step(monkeypatch):
    """after_step(action) calls action(run) at the end of each step."""
    log = seqlab.Run.log
    return lambda action: monkeypatch.setattr(seqlab.Run, "log", lambda run, **stats: (log(run, **stats), action(run)))


def result(tmp_path, name):
    return json.loads((tmp_path / "log/language" / name / "result.json").read_bytes())


def test_a_run_leaves_its_curves_and_a_checkpoint(train, tmp_path, monkeypatch):
    monkeypatch.setattr("seqlab.run.plot_curves", plot_curves)
    assert train("--steps=40", "--run_name=one")[0] == 0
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
    graded = tmp_path / "weights.th"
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


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_saves_and_the_run_goes_on(name, train, tmp_path, after_step, request):
    request.addfinalizer(partial(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL)))
    after_step(lambda run: run.step == 3 and signal.raise_signal(getattr(signal, name)))
    status, said = train("--steps=8", "--best", "--run_name=cut")
    assert status == 130 and "Saved at step 3" in said and not list(tmp_path.glob("*.th"))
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


@pytest.mark.parametrize("after", [0, 1000], ids=["as it trains", "at its end"])
def test_scoring_the_untrained_model_later_changes_nothing(after, train, tmp_path, monkeypatch):
    train("--steps=0", "--run_name=untrained")
    train("--steps=20", "--run_name=usual")
    monkeypatch.setattr("seqlab.validation.FIRST_AFTER", after)
    train("--steps=20", "--run_name=late")
    curve = read_curves(tmp_path / "log/language/late")["valid/nll"]
    assert next(iter(curve.items())) == (0, pytest.approx(result(tmp_path, "untrained")["metrics"]["nll"], abs=1e-4))
    assert result(tmp_path, "late")["metrics"] == result(tmp_path, "usual")["metrics"]


def test_an_interrupted_run_has_the_untrained_score_too(train, tmp_path, after_step):
    after_step(lambda run: signal.raise_signal(signal.SIGTERM))
    assert train("--run_name=cut")[0] == 130
    assert list(read_curves(tmp_path / "log/language/cut")["valid/nll"]) == [0]


def test_a_lazy_layer_gets_its_first_weights_before_they_are_kept():
    model = torch.nn.LazyLinear(1)
    validation = Validation(model, lambda model: {"output": model(torch.ones(3))}, "cpu")
    validation.keep_first_weights(0, 0)
    first = validation.score(model)
    torch.nn.init.constant_(model.bias, 9)
    assert validation.score_first_weights() == first != validation.score(model)


def test_a_run_saves_at_once_and_then_as_it_goes(train, tmp_path, monkeypatch, after_step):
    saved = []
    after_step(
        lambda run: run.step > 1 and saved.append(checkpoint.read(run.folder / "checkpoint.th")["resume"]["step"])
    )
    train()
    monkeypatch.setattr("seqlab.run.SECONDS_PER_SAVE", 0)
    train()
    assert saved == [1, 1, 1, 1, 2, 3]


def test_a_crash_loses_no_step(train, tmp_path, after_step):
    after_step(lambda run: 1 / (3 - run.step))
    with pytest.raises(ZeroDivisionError):
        train("--run_name=crashed")
    assert checkpoint.read(tmp_path / "log/language/crashed/checkpoint.th")["resume"]["step"] == 3


def test_closing_the_terminal_saves_the_run(train, tmp_path):
    terminal, theirs = pty.openpty()
    child = subprocess.Popen(
        [sys.executable, "-m", "homework.train", "--data=a", *TINY, "--seconds=500", "--run_name=cut", "--no_promote"],
        stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"PYTHONPATH": str(ROOT)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )  # fmt: skip
    os.close(theirs)
    try:
        while not (tmp_path / "log/language/cut/checkpoint.th").exists():
            os.read(terminal, 4096)
        child.send_signal(signal.SIGHUP)
        os.close(terminal)
        child.send_signal(signal.SIGHUP)  # the shell passes it on too
        assert child.wait(300) == 130
    finally:
        child.kill()
    assert result(tmp_path, "cut")["status"] == "interrupted"


@pytest.mark.parametrize("more", [[], ["--steps=6"]], ids=["finished", "longer"])
def test_promote_overrides_the_no_promote_of_a_restored_run(more, train, tmp_path):
    train("--no_promote")
    train("--restore", "--steps=5")
    assert not (tmp_path / "weights.th").exists()
    assert "--promote was given" in train("--restore", "--promote", *more)[1]


def test_a_typed_flag_is_never_ignored(train, tmp_path):
    train("--seconds=0.1", "--run_name=timed")
    assert "--channels 9 can't change a saved model, which has 8" in train("--restore", "--channels=9")[1]
    steps = result(tmp_path, "timed")["steps"] + 3
    assert train("--restore", f"--steps={steps}")[0] == 0 and result(tmp_path, "timed")["steps"] == steps


def test_of_two_runs_that_finish_together_the_better_stays(tmp_path):
    settings = script.Settings(device="cpu")
    settings.assignment = seqlab.Assignment("language", tmp_path / "graded.th", "nll", higher_is_better=False)
    models = {score: TCN(8, [1]) for score in (3.0, 2.0, 1.0)}
    for score, model in models.items():
        torch.nn.init.constant_(model.first, score)
    checkpoint.save(models[3.0], settings.assignment.weights)
    comparing = threading.Event()

    def finish(score):
        def evaluate(model):
            if score == 2.0:  # the worse run is slow to compare, and the better one finishes meanwhile
                comparing.set()
                better.join(1)
            return {"nll": model.first[0].item()}

        promotion.promote(settings, models[score], "nll", score, set(), tmp_path, script.load_model, evaluate)

    better = threading.Thread(target=lambda: comparing.wait() and finish(1.0))
    better.start()
    finish(2.0)
    better.join()
    assert script.load_model(settings.assignment.weights).first[0] == 1.0


WRAPPED = {
    "bare": lambda model: model.state_dict(),
    "compiled": lambda model: {f"_orig_mod.{name}": value for name, value in model.state_dict().items()},
    "parallel": lambda model: torch.nn.DataParallel(model).state_dict(),
    "both": lambda model: {f"module._orig_mod.{name}": value for name, value in model.state_dict().items()},
    "tutorial": lambda model: {"epoch": 3, "model_state_dict": model.state_dict(), "optimizer_state_dict": {}},
    "nanogpt": lambda model: {"model": torch.nn.DataParallel(model).state_dict(), "config": {"lr": 0.1}},
}


@pytest.mark.parametrize("wrap", WRAPPED.values(), ids=WRAPPED)
def test_weights_load_however_they_were_saved(wrap, run_command, train, tmp_path):
    model = TCN()
    torch.save(wrap(model), tmp_path / "mine.th")
    assert run_command(script.command, "--data=a", "--steps=0", "--warm_start=mine.th")[0] == 0
    for name, tolerance in (("mine.th", 0), ("weights.th", 1e-3)):
        loaded = script.load_model(tmp_path / name)
        torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=tolerance, atol=tolerance / 1000)


def test_tuned_flags_runs_and_weights_go_to_the_tuned_command(train, run_command, tmp_path):
    assert "tuned.th" in train("--optimizer=muon", "--run_name=muon")[1]
    assert "tuned.th" in train("--warm_start=log/language/muon", "--promote")[1]
    gated = run_command(script.command, "--data=a", "--steps=1", "--promote", f"--warm_start={ROOT}/tuned/tcn.th")
    assert "tuned.th" in gated[1] and not (tmp_path / "weights.th").exists()
    assert "--best" in train("--help")[1]


def test_without_tuned_best_is_refused_in_one_line(train, monkeypatch):
    monkeypatch.setattr(seqlab.Command, "tuned", lambda _: None)
    assert train("--best") == (2, "error: unrecognized arguments: --best (see --help)\n")


def test_a_bare_stub_is_named(train, monkeypatch):
    def train_step(*_):
        raise NotImplementedError

    monkeypatch.setattr(script, "train_step", train_step)
    status, said = train()
    assert status == 2 and "error: train_step is not written yet (" in said and "test_runs.py:" in said


@pytest.mark.parametrize("name", ["checkpoint.th", "curves.csv", "result.json", "events.out", "weights.th"])
def test_a_full_disk_names_the_file(name, train, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    def open_(path, mode="r", *others, real=Path.open, **options):
        return Full() if name in path.name and mode in ("wb", "ab") else real(path, mode, *others, **options)

    monkeypatch.setattr(Path, "open", open_)
    status, said = train()
    last = said.splitlines()[-1]
    assert status == 2 and name in last and last.endswith(": No space left on device") and "partial" not in last


def test_training_imports_neither_tensorflow_nor_the_compiler(train, tmp_path, python):
    (tmp_path / "tensorflow.py").write_text("import os; os._exit(139)", encoding="utf-8")
    done = python("-X", "importtime", "-m", "homework.train", "--data=a", *TINY, "--no_promote", cwd=tmp_path)
    assert done.returncode == 0 and list(tmp_path.glob("log/language/*/events.out.*"))
    assert "torch._dynamo" not in done.stderr and "It would earn" in done.stdout


def test_divergence_stops_the_run_with_the_cause(train, tmp_path):
    status, said = train("--steps=50", "--learning_rate=1e30")
    assert status == 1 and "diverged" in said and "--learning_rate" in said
    assert not (tmp_path / "weights.th").exists()


def test_the_schedule_fits_the_budget(train, tmp_path, after_step):
    rates = []
    after_step(lambda run: rates.append(run.scheduled))
    train("--seconds=0.3", "--steps=1", "--run_name=timed")
    assert result(tmp_path, "timed")["seconds"] >= 0.3 and rates[-1] == 0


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


@pytest.mark.parametrize(
    ("name", "bad"),
    [("language", "valid.txt"), ("language", "curve.json"), ("charrnn", "valid.txt"), ("translation", "valid.txt")],
)
def test_a_bad_file_that_no_step_reads_is_refused_before_the_run(name, bad, run_command, tmp_path):
    for file in ("train.txt", "valid.txt"):
        (tmp_path / file).write_text("The cat sat.\tEl gato se sentó.\n" * 20, encoding="utf-8")
    (tmp_path / bad).write_bytes(b"\xff")
    status, _, said = run_command(find_command(name), f"--data={tmp_path}", f"--log_dir={tmp_path}/log", "--no_check")
    assert (status, said.count("\n")) == (2, 1) and bad in said and not (tmp_path / "log").exists()


def test_a_failed_save_keeps_the_old_file(tmp_path):
    model = TCN()
    checkpoint.save(model, tmp_path / "a.th", compact=True)
    with pytest.raises((AttributeError, pickle.PicklingError)):  # which one depends on the Python
        checkpoint.save(model, tmp_path / "a.th", resume={"unpicklable": lambda: 0})
    assert os.listdir(tmp_path) == ["a.th"]
    loaded = load_weights(tmp_path / "a.th", TCN)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(
    "data", [b"a\nb\n", b"\xef\xbb\xbfa\r\nb", b"\n\n", b"", b"x" * 200_000 + b"\n\xc3\xa9\n"], ids=len
)
def test_a_line_out_for_each_line_in(data, tmp_path, monkeypatch, capsys):
    (tmp_path / "in").write_bytes(data)
    with (tmp_path / "in").open(encoding="ascii") as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        answer_lines(lambda lines: [f"<{line}>" for line in lines])
    assert capsys.readouterr().out == "".join(f"<{line}>\n" for line in data.decode("utf-8-sig").splitlines())


def test_a_console_is_read_through_its_own_decoding(monkeypatch, capsys):
    class Console(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Console("¿Dónde?\r\nMüller\n"))
    answer_lines(lambda lines: [line.upper() for line in lines])
    assert capsys.readouterr().out == "¿DÓNDE?\nMÜLLER\n"


@pytest.mark.parametrize("shape", [(2, 8, 32), (3, 32, 8)])
def test_orthogonalising_keeps_directions_and_evens_their_sizes(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrices) - left @ right, ord=2).max() < 0.35
