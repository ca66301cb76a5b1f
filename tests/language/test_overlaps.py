"""Reading the text that windows share only once changes no prediction, and no score."""

import random

import pytest
import torch

from grader.assignments.language import overlaps
from grader.assignments.language.toys import VOCAB
from homework.models import TCN
from tests.overlays import append


@pytest.mark.parametrize("seed", range(12))
@torch.no_grad()
def test_it_gives_what_predict_all_gives(seed, monkeypatch):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    monkeypatch.setattr(overlaps, "POSITIONS_PER_PASS", rng.choice([100, 333, 2500]))
    dilations = rng.choices([1, 2, 4, 8, 32], k=rng.randint(1, 3))
    model = TCN(8, dilations).eval()
    text = "".join(rng.choices(rng.choice([VOCAB, "ab", "a"]), k=1500))
    windows = [text[start : start + 250] for start in sorted(rng.choices(range(1250), k=rng.randint(1, 30)))]
    reach = overlaps.reach_of(model)
    assert reach == 2 * sum(dilations) + 1
    for window, columns in zip(windows, overlaps.predict_windows(model, windows, reach), strict=True):
        torch.testing.assert_close(columns, model.predict_all(window))


class KnowsItsPlace(TCN):
    def forward(self, x):
        return super().forward(x * torch.arange(x.shape[2]).cos())


class SeesTheFuture(TCN):
    def forward(self, x):
        return super().forward(torch.nn.functional.pad(x, (-1, 1)))


class PredictsOtherwise(TCN):
    def predict_all(self, some_text):
        return (0.9 * super().predict_all(some_text)).log_softmax(0)


class OneTextOnly(TCN):
    def forward(self, x):
        return super().forward(x.view(1, 28, x.shape[2]))


@pytest.mark.parametrize("kind", [KnowsItsPlace, SeesTheFuture, PredictsOtherwise, OneTextOnly])
@torch.no_grad()
def test_other_models_read_each_window(kind):
    torch.manual_seed(0)
    assert overlaps.reach_of(kind(8, [1, 2]).eval()) is None


def test_a_model_that_differs_only_on_real_text_is_scored_by_its_predict_all(submission, grade, tmp_path):
    def nll(test):
        code = f"""
            as_shipped = TCN.predict_all
            TCN.predict_all = lambda self, text: (as_shipped(self, text) / (2 if {test} else 1)).log_softmax(0)
        """
        report = grade(submission(append("models.py", code)), keyword="validation_nll", data=tmp_path)
        assert report.score > 0
        return report.assignments[0].parts[0].metrics["nll"]

    for name in ("train.txt", "valid.txt"):
        (tmp_path / name).write_text("the people of the united states have the right to vote. " * 30, encoding="utf-8")
    assert nll("'the people'.startswith(text[:10])") == nll("True") > nll("False")
