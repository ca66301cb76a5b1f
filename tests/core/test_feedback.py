"""A failure has a place in the student's file, a cause only on evidence, and one message for each mistake."""

import os
import re
import subprocess
import sys

import psutil
import pytest
import torch

from grader.report.html import page
from grader.sandbox import connection
from grader.sandbox.causes import cause_of
from tests.core.test_cli import PLAIN_LOADING, saved, shown
from tests.core.test_unruly import misbehaving
from tests.overlays import ROOT, append, replace, write
from tests.overlays.language import sampler


def line_at(package, where):
    file, line = where.split(":")
    return (package.parent / file).read_text(encoding="utf-8").splitlines()[int(line) - 1].strip()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("undefined_name", "undefined_name is not defined"),
        ("torch.ones(2, device='cuda')", "names a GPU"),
        ("list(torch.utils.data.DataLoader([1], num_workers=2))", "num_workers=0"),
        ("if len(some_text) < 9: raise NotImplementedError", "not for this case"),
        ("raise ValueError('my own')", ""),
    ],
)
def test_an_exception_has_its_line_and_only_its_own_cause(code, cause, submission, grade):
    package = submission(misbehaving(code))
    [check] = grade(package, keyword="sums_over").checks
    assert (check.status, line_at(package, check.where), check.advice) == ("failed", code, "")
    assert cause in check.hint and bool(cause) == bool(check.hint)


def test_an_exception_gives_the_shapes_on_its_line(submission, grade):
    code = "a, b, layer = torch.ones(2, 3), torch.ones(4).long(), torch.nn.Linear(5, 1)\nlayer(a) + b"
    [check] = grade(submission(misbehaving(code)), keyword="sums_over").checks
    for shape in ("a is (2, 3)", "b is (4,) of int64", "layer is Linear(in_features=5, out_features=1)"):
        assert shape in check.message
    assert "takes 5 features gets 3" in check.hint


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (lambda: torch.ones(2, 3) + torch.ones(4), "don't line up"),
        (lambda: torch.ones(2, 3).T.view(6), "reshape()"),
        (lambda: torch.nn.Conv1d(3, 1, 1)(torch.ones(1, 2, 5)), "3 channels gets 2"),
        (lambda: torch.nn.Embedding(2, 2)(torch.ones(1)), "torch.long"),
        (lambda: torch.ones(2, 2) @ torch.ones(2, 2).double(), "different types"),
        (lambda: (y := torch.ones(2, requires_grad=True).exp()).add_(1) is y.sum().backward(), "in place"),
        (lambda: torch.ones(2).sum().backward(), "cut off"),
        (lambda: torch.nn.GRU(2, 2)(torch.ones(1, 3, 2), torch.ones(1, 1, 2)), "hidden state"),
        (lambda: torch.nn.GRU(2, 2)(torch.ones(1, 3, 2), torch.ones(2, 3, 2)), "its own layers"),
        (lambda: torch.multinomial(-torch.ones(2), 1), "not probabilities"),
        (lambda: torch.ones(2).masked_fill(torch.ones(2), 0), "booleans"),
    ],
)
def test_torchs_own_words_are_known(code, cause):
    with pytest.raises(Exception, match=r".") as error:
        code()
    assert cause in cause_of(f"{error.typename}: {error.value}")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal to ask for the stack")
@pytest.mark.parametrize("code", ["while time.time(): pass", "ctypes.string_at(0)"])
def test_a_limit_gives_the_line_that_was_running(code, submission, grade):
    package = submission(misbehaving(code))
    [check] = grade(package, keyword="sums_over", time_factor=0.03).checks
    assert line_at(package, check.where) == code


def test_a_runaway_is_stopped_by_counting(submission, grade):
    package = submission(sampler(more="True"))
    check = grade(package, keyword="stops_at_max_length").checks[-1]
    assert "characters with max_length=7" in check.message and "predict_next" in line_at(package, check.where)


def test_a_wrong_value_points_to_the_function_that_made_it(submission, grade):
    package = submission(replace("models.py", ".log_softmax(dim=0)", ""))
    check = grade(package, keyword="log_probabilities").checks[-1]
    assert line_at(package, check.where).startswith("def predict_all") and "return self(x)" in check.excerpt


def test_a_forged_place_is_not_shown(submission, grade):
    code = "sys.modules['grader.sandbox.places'].Finder.where = 'homework/../../secret.py:1'\nreturn 0"
    [check] = grade(submission(misbehaving(code)), keyword="sums_over").checks
    assert re.fullmatch(r"homework/language\.py:\d+", check.where)


def test_one_bad_import_is_one_message_that_comes_first(submission, grade):
    package = submission(append("language.py", "import scipy"), replace("models.py", ".log_softmax(dim=0)", ""))
    report = grade(package, parts=tuple(f"language.{part}" for part in ("log_likelihood", "beam_search", "tcn")))
    text, html = shown(report, 1), page(report, "<b>").decode()
    assert text.startswith("1. language: log_likelihood, beam_search  costs 30 points")
    assert text.count("it imports scipy") == html.count("it imports scipy") == 1
    assert "2. language: tcn" in text and "Next: fix log_likelihood" in text
    assert re.search(r"<mark>&gt; *\d+  import scipy</mark>", html) and "<b>" not in html


def test_the_same_libraries_are_allowed_whatever_is_installed(submission, grade):
    refused, allowed = (
        grade(submission(append("language.py", f"import {name}")), keyword="sums_over") for name in ("pytest", "tqdm")
    )
    assert refused.score == 0 and "imports pytest" in refused.checks[0].message
    assert allowed.score == allowed.max_score


@pytest.mark.parametrize("wrap", ["compiled", "parallel", "dict", "all"])
def test_weights_load_however_they_were_wrapped(wrap, submission, grade, small_data):
    state = torch.load(ROOT / "homework/tcn.th")["state_dict"]
    prefix = {"compiled": "_orig_mod.", "parallel": "module.", "dict": "", "all": "_orig_mod.module."}[wrap]
    state = {prefix + name: tensor for name, tensor in state.items()}
    weights = write("tcn.th", saved({"epoch": 3, "model_state_dict": state} if wrap in ("dict", "all") else state))
    loading = (
        PLAIN_LOADING
        if wrap != "all"
        else append(
            "models.py",
            "def load_model():\n    model = torch.compile(nn.DataParallel(TCN()))\n"
            "    model.load_state_dict(torch.load(WEIGHTS))\n    return model",
        )
    )
    assert grade(submission(loading, weights), keyword="validation_nll", data=small_data).score == 40


def test_an_assignment_is_graded_on_its_own_code_only(submission, grade):
    package = submission(assignment="translation")
    for file in (package / "translation").glob("*.py"):
        file.write_text(file.read_text(encoding="utf-8").replace("beam_search", "my_search"), encoding="utf-8")
    report = grade(package, assignments=("translation",), keyword="beam")
    assert any("has no beam_search" in check.message for check in report.checks)


@pytest.mark.skipif(sys.platform != "linux", reason="it pins processes to one core")
def test_waiting_for_a_core_is_not_the_students_time(submission, grade, monkeypatch):
    monkeypatch.setattr(connection, "LEAST_PATIENCE", 0)
    package, core = submission(misbehaving("sum(range(10**7))")), [min(os.sched_getaffinity(0))]
    greet = connection.Connection._greet

    def starve(self, setup):
        child = psutil.Process((ready := greet(self, setup))["pid"])
        child.cpu_affinity(core)
        child.nice(19)
        return ready

    monkeypatch.setattr(connection.Connection, "_greet", starve)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            psutil.Process(busy.pid).cpu_affinity(core)
            report = grade(package, keyword="sums_over", time_factor=0.02)
        finally:
            busy.kill()
    assert report.incomplete and "too busy" in report.checks[0].message


@pytest.mark.slow
def test_the_tuned_models_can_be_graded(grade):
    assert grade(ROOT / "tuned").score == 600
