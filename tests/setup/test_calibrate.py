import json
import math
import re
import subprocess
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.checking import Ramp
from grader.staff import StaffError
from grader.staff.calibrate.baselines import bigram_nll
from grader.staff.calibrate.command import fit_all
from grader.staff.calibrate.fitting import fit, luckiest
from seqlab.data.curve import read_curve
from tests.overlays import ROOT
from tests.setup.samples import contents, unzip

FEW = st.lists(st.integers(0, 1000), min_size=1, max_size=6)


@given(FEW, FEW, st.sampled_from([1, -1]), st.sampled_from([1e-4, 0.01, 1, 50]), st.sampled_from([0, 0.03, 0.9]))
def test_no_baseline_earns_anything_and_every_run_earns_all(baselines, scores, sign, scale, margin):
    for log in (False, True):
        on_scale = (lambda n: scale * (1 + n) ** sign) if log else (lambda n: sign * scale * n)
        low, high = [on_scale(n) for n in baselines], [on_scale(1001 + n) for n in scores]
        ramp = fit(low, high, Ramp(2, 2 + sign, log), margin)
        assert [ramp.share(value) for value in low] == pytest.approx([0] * len(low), abs=1e-6)
        assert [ramp.share(value) for value in high] == pytest.approx([1] * len(high), abs=1e-6)


def test_the_room_is_the_margin_or_the_spread():
    assert fit([2.5], [1.5], Ramp(2, 1), 0.125) == Ramp(2.5, 1.625)
    assert fit([2.5], [1.0, 1.5], Ramp(2, 1), 0.125) == Ramp(2.5, 1.75)
    assert fit([10_000], [100], Ramp(2, 1, log=True), 0.5) == Ramp(10_000, 1000, log=True)
    assert fit([2.5], [1.5, 2.6], Ramp(2, 1), 0.03) is None


def test_twenty_untrained_seeds_put_zero_above_the_best_of_a_hundred_more():
    rng = np.random.default_rng(0)
    beaten = [luckiest(list(rng.normal(size=20)), Ramp(0, 1)) < rng.normal(size=100).max() for _ in range(500)]
    assert np.mean(beaten) < 0.25
    assert 3.2 < luckiest([3.3, 3.31, 3.32, 3.33, 900], Ramp(2, 1)) < 3.3


def test_a_metric_that_training_does_not_improve_gets_no_target(capsys):
    assignment = SimpleNamespace(name="a", ramps={"mcc": Ramp(0, 1), "auc": Ramp(0.5, 1)})
    scores = [{"mcc": 0.05, "auc": 0.9}, {"mcc": 0.1, "auc": 0.9}]
    assert fit_all(assignment, {"mcc": 0.07, "auc": 0.5}, scores, 0) == {"auc": Ramp(0.5, 0.9)}
    assert "mcc is no better than the 0.07 that needs no training" in capsys.readouterr().out
    with pytest.raises(StaffError, match="no targets were written"):
        fit_all(assignment, {"mcc": 0.07, "auc": 0.95}, scores, 0)


def test_the_bigram_baseline():
    assert bigram_nll("abab", ["ab", "bb"]) == pytest.approx(-(math.log(3 / 4) + math.log(1 / 3)) / 2)


@pytest.mark.parametrize(
    ("options", "says"),
    [("", "there already: add --force"), ("--seeds 0", "above 0"), ("--data course/hidden", "is hidden data")],
)
def test_it_refuses_before_it_trains(small_course, staff, options, says):
    with pytest.raises(StaffError, match=says):
        staff("calibrate", *options.split())
    assert not Path("log").exists()


def test_a_run_that_fails_leaves_the_targets_and_stops_no_other(small_course, staff, monkeypatch, capsys):
    assert staff("data", "-a", "names") == 0
    before = contents(small_course)
    monkeypatch.setattr("grader.staff.calibrate.command.Launcher", nullcontext)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: None)  # a training command that leaves no weights
    assert staff("calibrate", "--force") == 2
    assert re.findall(r"error: \w+: training (\w+) failed", capsys.readouterr().err) == ["language", "names"]
    assert contents(small_course) == before


@pytest.mark.slow
def test_new_data_is_calibrated_and_then_handed_out(staff, office):
    """The reference's own weights know nothing of these classes, so the proof needs those that calibrate trains."""
    (office / "own").mkdir()
    for label, ending in (("North", "son"), ("South", "ini"), ("East", "ski")):
        stems = [f"{first}{vowel}{last}" for first in "BDKM" for vowel in "aeo" for last in "lnr"]
        (office / "own" / f"{label}.txt").write_text("".join(f"{stem}{ending}\n" for stem in stems), encoding="utf-8")
    weights = (ROOT / "homework/names/weights.th").read_bytes()
    assert staff("data", "--from", "own") == 0
    assert (
        staff(
            "calibrate",
            "--recipe=--model gru --optimizer adam --learning_rate 0.01 --steps 200",
            "--untrained",
            3,
            "--seeds",
            2,
            "--threads",
            1,
        )
        == 0
    )
    public, hidden = (
        json.loads(Path("course", side, "names/targets.json").read_bytes()) for side in ("public", "hidden")
    )
    assert public == hidden
    assert 1 / 3 < public["accuracy"]["zero"] < public["accuracy"]["full"] < 1
    assert (ROOT / "homework/names/weights.th").read_bytes() == weights
    assert staff("handout", "a.zip") == 0
    top = unzip("a.zip", office / "student")
    assert read_curve(top / "data/names/curve.json").steps == 200
    sheet = (top / "docs/assignments/names.md").read_text(encoding="utf-8")
    assert f"full marks at {public['accuracy']['full']:g}" in sheet
