"""What a trained model is scored on, what unwritten code earns, and the sheet's worked example."""

import json
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grader.assignments.acceptability.checks_training import auc
from grader.checking import Ramp
from grader.staff.places import targets_of
from homework.acceptability import accuracy, validation_loss
from tests.overlays import ROOT
from tests.overlays.acceptability import UNTRAINED, in_model, write_small_data

FIT = {"train_auc": Ramp(0.6, 0.8)}


@pytest.mark.parametrize(
    ("written", "counted"),
    [
        ({}, FIT),
        ({"mcc": (0, 0.04)}, FIT),  # as the first release calibrated CoLA
        ({"mcc": (0, 0.75)}, {"mcc": Ramp(0.15, 0.75)}),  # and as it built its own data
        ({"mcc": (0.2, 0.7), "train_auc": (0.6, 0.9)}, {"mcc": Ramp(0.2, 0.7)}),
        ({"mcc": (0.15, 0.17), "train_auc": (0.6, 0.9)}, {"train_auc": Ramp(0.6, 0.9)}),
    ],
)
def test_mcc_counts_only_where_it_is_clear_of_chance(tmp_path, written, counted):
    targets = {metric: {"zero": zero, "full": full} for metric, (zero, full) in written.items()}
    (tmp_path / "targets.json").write_text(json.dumps(targets), encoding="utf-8")
    assert targets_of("acceptability", tmp_path) == counted


@pytest.mark.parametrize(("edits", "share"), [((), 1), ((UNTRAINED,), 0)])
def test_where_validation_is_noise_the_fit_earns_the_points(submission, grade, tmp_path, edits, share):
    (data := tmp_path / "acceptability").mkdir()
    write_small_data(data)
    (data / "dev.tsv").write_text("1\tIt is late.\n0\tIt is late.\n", encoding="utf-8")
    package = submission(*edits, assignment="acceptability")
    report = grade(package, assignments=("acceptability",), keyword="validation_mcc", data=data)
    [part] = report.assignments[0].parts
    assert part.metrics["mcc"] == 0 and part.checks[-1].share == share


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_auc_counts_pairs(ones, zeros):
    pairs = [(one > zero) + (one == zero) / 2 for one in ones for zero in zeros]
    assert auc(np.array(ones + zeros), np.arange(len(ones + zeros)) < len(ones)) == pytest.approx(np.mean(pairs))


def test_the_sheets_example():
    sheet = (ROOT / "docs/assignments/acceptability.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| \d \| (.*?) \| (.*?) \|", sheet, re.M)
    loader = [[torch.tensor([*map(float, cell.split(","))]) for cell in row] for row in rows]
    model = torch.nn.Identity()
    assert f"accuracy is {accuracy(model, loader):.3f}" in sheet
    assert f"loss is {validation_loss(model, loader):.3f}" in sheet


def test_an_unwritten_forward_leaves_only_the_layers_points(submission, grade):
    unwritten = in_model("        if hidden is None:", "        raise NotImplementedError\n        if hidden is None:")
    report = grade(submission(unwritten, assignment="acceptability"), assignments=("acceptability",), keyword="encoder")
    [part] = report.assignments[0].parts
    assert {check.name for check in part.checks if check.score} == {"uses_relu", "rnn_has_the_sizes"}
