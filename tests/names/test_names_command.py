"""python -m homework.names, as the task sheet uses it."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from homework.names import NameClassifier, load_model
from homework.names.__main__ import command
from homework.names.evaluation import confusion, metrics

LISTS = {"Czech": "Novák Dvořák Černý", "Japanese": "Sato Ito Suzuki Tanaka", "Korean": "Kim Park"}


def write_lists(folder, lists):
    folder.mkdir()
    for label, names in lists.items():
        (folder / f"{label}.txt").write_text(names.replace(" ", "\n"), encoding="utf-8")


@pytest.fixture
def names(tmp_path, monkeypatch, run_command, in_the_checkout):
    """Run the command in an empty folder, with graded weights of its own. Returns what it printed."""
    monkeypatch.chdir(tmp_path)
    write_lists(tmp_path / "lists", LISTS)

    def run(line, data="lists", draw=False, status=0):
        with monkeypatch.context() as patch:
            if not draw:
                patch.setattr("homework.names.__main__.draw_confusion", lambda *_: None)
            ended, out, err = run_command(command, "--data", data, "--batch_size=16", *line.split())
        assert ended == status, out + err
        return err if status else out

    return run


def result(tmp_path, run):
    return json.loads((tmp_path / "log/names" / run / "result.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "flags",
    [
        "--train --learning_rate=1e-1 --gradient_clipping",
        "--model=gru --optimizer=adam --learning_rate=3e-2 --num_layers=2",
        "--model=lstm --optimizer=rmsprop --learning_rate=2e-2 --input_length=5",
        "--model=cnn --optimizer=adagrad",
        "--best",
    ],
)
def test_each_model_learns_the_lists(names, flags):
    names(f"{flags} --hidden_layer_size=16 --samples=80")
    assert names("--evaluate --best" if flags == "--best" else "--evaluate").endswith("accuracy 1.0000  top3 1.0000\n")


@pytest.mark.parametrize("model", ["rnn", "gru", "lstm", "cnn"])
def test_each_model_trains_in_bfloat16(names, model):
    assert "After 2 steps" in names(f"--model={model} --precision=bfloat16 --hidden_layer_size=8 --samples=2")


@pytest.mark.parametrize("best", [False, True])
def test_a_run_of_the_first_release_goes_on(names, tmp_path, best):
    shutil.copytree(Path(__file__).with_name("runs") / ("best" if best else "plain"), tmp_path / "log/names/old")
    assert "After 6 steps" in names("--restore --samples=6")
    assert result(tmp_path, "old")["flags"]["optimizer"] == ("muon" if best else "sgd")
    assert (tmp_path / ("tuned.th" if best else "weights.th")).exists()
    assert "accuracy" in names("--evaluate --warm_start=log/names/old")
    assert "After 1 steps" in names("--samples=1 --warm_start=log/names/old")


def test_a_run_leaves_curves_a_confusion_matrix_and_printed_lines(names, tmp_path):
    printed = names("--samples=6 --print_delay=3 --run_name=one --hidden_layer_size=8", draw=True)
    assert re.findall(r"^step +(\d+)", printed, re.MULTILINE) == ["3", "6"]
    tags = EventAccumulator(str(tmp_path / "log/names/one")).Reload().Tags()["scalars"]
    assert {"train/loss", "train/accuracy", "train/grad_norm"} <= set(tags)
    assert (tmp_path / "log/names/one/confusion.png").read_bytes().startswith(b"\x89PNG")


def test_a_warm_start_goes_on_from_the_model_of_the_stage_before(names, tmp_path):
    names("--model=gru --hidden_layer_size=16 --optimizer=adam --learning_rate=3e-2 --samples=60 --run_name=one")
    names("--learning_rate=1e-3 --samples=1 --run_name=two --warm_start=log/names/one")
    assert result(tmp_path, "two")["metrics"]["accuracy"] == 1
    assert load_model(tmp_path / "log/names/two/checkpoint.th").config["model"] == "gru"
    assert "--model lstm can't change a saved model" in names("--model=lstm --warm_start=log/names/one", status=2)


def test_weights_for_other_classes_or_another_vocabulary_get_one_line(names, tmp_path):
    names("--samples=1")
    write_lists(tmp_path / "other", {"Czech": "Novák", "Welsh": "Jones"})
    for line in ("--evaluate", "--warm_start=weights.th"):
        error = names(line, data="other", status=2)
        assert error == "error: these weights were made for other classes, without Welsh: train on this data\n"
    assert "Kept the graded weights" in names("--samples=1", data="other")
    saved = torch.load("weights.th", weights_only=True)
    saved["config"]["trained_on"] = "abc$"
    torch.save(saved, "weights.th")
    assert re.fullmatch(r"error: .* another vocabulary: .*\n", names("--evaluate", status=2))


def test_every_class_counts_the_same_and_unused_ones_are_left_out():
    model = NameClassifier(["Welsh", "Korean", "Japanese", "Czech"])
    model.predict = lambda batch: torch.tensor([[9, 3.0 * (name[0] in "KS"), 2, 1] for name in batch])
    lists = {label: names.split() for label, names in LISTS.items()}
    assert metrics(*confusion(model, lists)) == pytest.approx({"accuracy": (0 + 2 / 4 + 1 / 2) / 3, "top3": 1})


def test_infer_answers_every_line(python):
    lines = ["\ufeffYamamoto\r", "", "이즈비키", '"Dvor\u030ca\u0301k"', "Li\x1b[2J", "x" * 5000]
    done = python("-m", "homework.names", "--infer", stdin="\n".join(lines))
    first, blank, korean, czech, escape, long = done.stdout.splitlines()
    assert re.fullmatch(r"Yamamoto: Japanese [01]\.\d{3}(, \w+ 0\.\d{3}){2}", first)
    assert (blank, korean) == ("", "이즈비키: this name has no Latin letters: romanise it")
    assert czech.startswith("Dvořák: Czech")
    assert "\x1b" not in escape
    assert long.endswith("at most 100 characters, and this has 5000")
