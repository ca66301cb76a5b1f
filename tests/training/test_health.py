"""The health check names a mistake before the run, and leaves right code alone."""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch

from seqlab.command import assignments, find_command
from tests.overlays import lay, module_of, replace
from tests.training.mistakes import MISTAKES, STEP, ZERO

SMALL = {
    "language": ("--channels=32", "--dilations", "1", "2", "--length=60"),
    "charrnn": ("--chunk_len=40", "--predict_len=1"),
    "translation": ("--d_model=32", "--d_ff=32", "--layers=1", "--batch_tokens=200"),
    "dictionary": ("--hidden_size=32",),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")

    def folder(name):
        if not (root / name).exists():
            (root / name).mkdir()
            if name in ("language", "names", "acceptability"):  # the first lines of the built-in files
                for path in find_command(name).settings().folders[0].glob("*.t[xs][tv]"):
                    lines = path.read_bytes().splitlines(keepends=True)[: 8 if path.name == "valid.txt" else 300]
                    (root / name / path.name).write_bytes(b"".join(lines))
            else:
                module_of(name).write_small_data(root / name)
        return root / name

    return folder


@pytest.fixture
def train(data, run_command, tmp_path, monkeypatch):
    """train(assignment, edits, *flags) trains an edited reference, and gives the exit status and what it printed."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("seqlab.health.LEFT_TO_THE_LOOP", ())  # so that a fault in the check itself shows

    def run(name, edits, *flags):
        lay(edits, tmp_path / "student", name)
        script = import_module("student.train" if name == "language" else f"student.{name}.__main__")
        flags = "--data", data(name), "--steps=1", *SMALL.get(name, ()), *flags
        status, *printed = run_command(script.command, *flags, check=True)
        return status, "".join(printed)

    yield run
    for name in [name for name in sys.modules if name.partition(".")[0] == "student"]:
        del sys.modules[name]


SLOW = ("translation", "dictionary")  # a doubt lets the run go on, and theirs take longest
CASES = [pytest.param(m, marks=[pytest.mark.slow] if m.assignment in SLOW and not m.stops else []) for m in MISTAKES]


@pytest.mark.parametrize("mistake", CASES, ids=lambda mistake: f"{mistake.assignment}: {mistake.name}")
def test_a_mistake_is_named_with_its_line(mistake, train, tmp_path):
    status, printed = train(mistake.assignment, mistake.edits, *mistake.flags)
    said = [line for line in printed.splitlines() if line.startswith("error" if mistake.stops else "warning")]
    assert said and mistake.says in said[0], printed
    assert (status == 2 and not (tmp_path / "log").exists()) == mistake.stops
    if mistake.at:
        file, line = re.search(r" (\S+\.py):(\d+): ", said[0]).groups()
        assert mistake.at in Path(file).read_text(encoding="utf-8").splitlines()[int(line) - 1]


@pytest.mark.parametrize("name", assignments())
def test_the_reference_gets_no_warning(name, train):
    status, printed = train(name, [])
    assert status == 0 and "warning" not in printed, printed


CONVOLUTION = "nn.Conv1d(in_channels, out_channels, kernel_size, dilation=dilation)"
RIGHT = {
    "cleared after the step": [replace("train.py", ZERO, "pass"), replace("train.py", STEP, f"{STEP}; {ZERO}")],
    "zeroed and clipped": [
        replace("train.py", ZERO, "model.train().zero_grad(set_to_none=False)"),
        replace("train.py", STEP, f"torch.nn.utils.clip_grad_norm_(model.parameters(), 0.25); {STEP}"),
    ],
    "no first column": [replace("train.py", "(logits, targets)", "(logits[:, :, 1:], targets[:, 1:])")],
    "log-probabilities": [replace("models.py", "following], dim=2)", "following], dim=2).log_softmax(1)")],
    "norms and dropout": [
        replace(
            "models.py",
            CONVOLUTION,
            f"nn.Sequential(nn.utils.weight_norm({CONVOLUTION}), nn.BatchNorm1d(out_channels), nn.Dropout(0.3))",
        )
    ],
    "lazy": [replace("models.py", "nn.Conv1d(channels, len(vocab),", "nn.LazyConv1d(len(vocab),")],
    "closure": [
        replace("models.py", "self.blocks = ", "self.read = lambda x: self.blocks(x)\n        self.blocks = "),
        replace("models.py", "self.output(self.blocks(x))", "self.output(self.read(x))"),
    ],
}


@pytest.mark.parametrize("edits", RIGHT.values(), ids=RIGHT)
def test_other_right_ways_get_no_warning(edits, train):
    status, printed = train("language", edits)
    assert status == 0 and "warning: " not in printed, printed


def test_the_check_changes_nothing_in_the_run(data, run_command, tmp_path):
    for check in (True, False):
        flags = "--data", data("language"), "--steps=3", f"--run_name={check}", *SMALL["language"]
        run_command(find_command("language"), *flags, check=check)
    checked, unchecked = (torch.load(tmp_path / f"log/language/{check}/checkpoint.th") for check in (True, False))
    torch.testing.assert_close(checked["state_dict"], unchecked["state_dict"], rtol=0, atol=0)


def test_a_model_that_sees_the_future_never_replaces_the_weights(train, tmp_path):
    (leaky,) = (mistake for mistake in MISTAKES if mistake.name == "padding on both sides")
    status, printed = train("language", leaky.edits, "--no_check", "--promote")
    assert status == 0 and "too good to be true" in printed and not (tmp_path / "weights.th").exists()
    assert json.loads(next(tmp_path.glob("log/*/*/result.json")).read_bytes())["status"] == "finished"
