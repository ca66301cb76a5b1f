"""What a run says of itself, beside the recipe's curve and the grader's targets."""

import json
import math
from functools import partial

import pytest

from grader import targets
from homework import train as script
from seqlab import outlook
from seqlab.command import assignments, find_command
from seqlab.data import DataError
from seqlab.data.curve import make_curve, read_curve
from tests.overlays import ROOT, delete
from tuned import train as tuned_script

STEPS = range(1, 1001, 10)


def healthy(step):
    return 1.2 + 2.1 * math.exp(-step / 100)


@pytest.fixture
def folder(tmp_path):
    """A data folder with the curve of a recipe that was run twice."""
    for run, offset in (("a", -0.01), ("b", 0.01)):
        (tmp_path / run).mkdir()
        rows = [f"{step},0,{name},{healthy(step) + offset}" for step in STEPS for name in ("train/loss", "valid/nll")]
        (tmp_path / run / "curves.csv").write_text("\n".join(rows), encoding="utf-8")
        result = {"flags": {"data": ["/home/staff/hidden"], "seed": 0}, "data": []}
        (tmp_path / run / "result.json").write_text(json.dumps(result), encoding="utf-8")
    for name in ("train.txt", "valid.txt"):
        (tmp_path / name).touch()
    make_curve([tmp_path / "a", tmp_path / "b"], tmp_path / "curve.json")
    return tmp_path


@pytest.fixture
def verdict(folder, monkeypatch):
    monkeypatch.setattr(outlook, "ask_grader", targets.scales)

    def say(loss, nll, steps=1000):
        taken = [step for step in STEPS if step < steps]
        curves = {"train/loss": {step: loss(step) for step in taken}, "valid/nll": dict(enumerate([3.3, *nll]))}
        seen = outlook.Outlook(script.Settings(data=[str(folder)]), set(), curves)
        return " ".join([*seen.verdict(taken[-1], {"nll": nll[-1]}), seen.status(taken[-1])])

    return say


def test_the_curve_is_the_mean_and_names_no_folder(folder):
    recipe = read_curve(folder / "curve.json")
    for step in (1, 51, 500):
        assert recipe.at("train/loss", step) == pytest.approx(healthy(step), abs=0.005)
    assert recipe.steps == 991 and "staff" not in (folder / "curve.json").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("loss", "nll", "steps", "says"),
    [
        (healthy, [1.8], 130, "would earn 20.0 of 40 points"),
        (healthy, [2.6], 45, "normal this early"),
        (healthy, [2.6], 45, "loss 2.594 (recipe 2.594)  nll 2.6 (zero 2.3, full 1.3)"),
        (lambda step: healthy(step / 5), [2.5], 200, "behind"),
        (lambda step: 3.3, [3.3], 200, "stuck"),
        (lambda step: 3.3 + step / 10, [50], 200, "diverging"),
        (lambda step: healthy(step) - 1, [1.6, 2.2], 1000, "overfitting"),
        (lambda step: healthy(step) - 1.19, [0.013], 1000, "too good to be true"),
    ],
)
def test_the_verdict(loss, nll, steps, says, verdict):
    assert says in verdict(loss, nll, steps)


@pytest.mark.parametrize(("nll", "doubted"), [(0.7, False), (0.1, True)])
def test_best_may_beat_the_targets_by_more(verdict, monkeypatch, nll, doubted):
    monkeypatch.setattr(script, "Settings", partial(tuned_script.Settings, best=True))
    assert ("too good to be true" in verdict(healthy, [nll])) == doubted


def test_a_healthy_run_hears_only_its_points_on_the_folders_own_targets(verdict, folder):
    (folder / "targets.json").write_text('{"nll": {"zero": 2, "full": 1}}', encoding="utf-8")
    assert verdict(healthy, [1.4, 1.25]).startswith(
        "It would earn 30.0 of 40 points: nll earns none at 2, and all at 1. step"
    )


def test_a_small_drop_is_not_called_overfitting(verdict):
    assert "overfitting" not in verdict(lambda step: healthy(step) + 0.4, [1.6, 1.7])


@pytest.mark.parametrize("text", ["", "[]", '{"curves": {}, "flags": {}, "steps": 1, "data": []}'])
def test_a_damaged_curve_gets_one_line(text, tmp_path):
    (tmp_path / "curve.json").write_text(text, encoding="utf-8")
    with pytest.raises(DataError, match="damaged"):
        read_curve(tmp_path / "curve.json")


def test_the_built_in_curve_is_not_shown_for_other_data(tmp_path):
    assert outlook.find_recipe(script.Settings(), tmp_path, {"another fingerprint"}) is None


@pytest.mark.slow
@pytest.mark.parametrize("name", assignments())
def test_the_built_in_curve_is_of_the_built_in_data(name, run_command, tmp_path):
    run_command(find_command(name), "--steps=0", "--no_promote")
    result = json.loads(next(tmp_path.glob("log/*/*/result.json")).read_bytes())
    assert result["data"] == read_curve(outlook.BUILT_IN_CURVES / f"{name}.json").data


@pytest.mark.slow
@pytest.mark.parametrize("name", assignments())
def test_the_points_on_offer_are_those_that_the_weights_earn(name, submission, grade):
    weights = find_command(name).settings.assignment.weights.relative_to(ROOT / "homework")
    report = grade(submission(delete(weights), assignment=name), assignments=(name,), keyword="training")
    scales = targets.scales(name, find_command(name).settings().folders[0])
    assert {round(scale[-1][1], 1) for scale in scales.values()} == {round(report.max_score - report.score, 1)}
