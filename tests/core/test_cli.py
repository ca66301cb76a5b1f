"""python -m grader, as students meet it."""

import io
import json
import os
import signal
import subprocess
import sys
import time
import zipfile

import psutil
import pytest
import torch
from rich.console import Console

from grader.assignments.language import checks_likelihood
from grader.judge import grade as judge
from grader.report.terminal import show
from grader.sandbox.launcher import Launcher
from grader.settings import Settings
from grader.submission import SubmissionError
from seqlab.data import DataError
from tests.core.test_unruly import misbehaving
from tests.core.zips import make_zip, read_folder, under
from tests.overlays import ROOT, append, delete, replace, write
from tests.overlays.language import COURSE_STARTER

PLAIN_LOADING = append(
    "models.py",
    "def load_model():\n    model = TCN()\n    model.load_state_dict(torch.load(WEIGHTS))\n    return model",
)


def shown(report, verbosity=2, is_zip=False):
    console = Console(file=io.StringIO(), width=200)
    show(report, verbosity, is_zip, console)
    return console.file.getvalue()


def saved(value):
    buffer = io.BytesIO()
    torch.save(value, buffer)
    return buffer.getvalue()


def test_bundle_and_grade(submission, python, tmp_path, small_data):
    python(ROOT / "bundle.py", submission(), "abc123", cwd=tmp_path)
    arguments = ["abc123.zip", "-v", "--json", "out/r.json", "--data", small_data, "--fail-under", "100.5"]
    done = python("-m", "grader", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.endswith("Total  100/100\n")
    result = json.loads((tmp_path / "out/r.json").read_bytes())
    assert (result["format"], result["score"], result["max_score"]) == (1, 100, 100)
    parts = {part["name"]: part for part in result["assignments"][0]["parts"]}
    points = {"log_likelihood": 10, "sample_random": 10, "beam_search": 20, "tcn": 20, "training": 40}
    assert {name: part["score"] for name, part in parts.items()} == points
    assert 0 < parts["training"]["metrics"]["nll"] < 1.3
    assert {"name", "status", "score", "max_score", "message"} <= parts["tcn"]["checks"][0].keys()


def test_nothing_to_grade_is_one_line_and_status_2(python, tmp_path):
    (tmp_path / "\x1b[2J[red]x.zip").write_bytes(b"Rar!")
    (tmp_path / "empty").mkdir()
    for name, cause in (
        ("nowhere", "no folder or zip"),
        ("empty", "is empty"),
        ("\x1b[2J[red]x.zip", r"\x1b[2J[red]x"),
    ):
        done = python("-m", "grader", name, cwd=tmp_path)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert cause in done.stderr


def test_the_judge_imports_neither_torch_nor_the_solution(python):
    code = (
        "import sys, grader.judge, grader.assignments as a; a.load_all(); print({'torch', 'homework'} & {*sys.modules})"
    )
    assert python("-c", code).stdout == "set()\n"


@pytest.mark.parametrize(
    ("edits", "says"),
    [
        ([delete("tcn.th")], "no weights at homework/tcn.th: train"),
        ([PLAIN_LOADING, delete("tcn.th")], "no weights at homework/tcn.th: train"),
        ([write("tcn.th", b"version https://git-lfs.github.com/spec/v1\n")], "Git LFS pointer"),
        ([write("tcn.th", saved(torch.ones(999))[:500])], "damaged or cut off"),
        ([write("tcn.th", saved(torch.nn.Linear(1, 1)))], "pickled whole model"),
        ([write("tcn.th", saved({"w": torch.ones(1)}))], "don't fit the model"),
        ([PLAIN_LOADING, write("tcn.th", saved({"w": torch.ones(1)}))], "don't fit the model"),
        ([append("models.py", "import fancy_layers")], "imports fancy_layers, which the grader doesn't have"),
        ([append("models.py", "def broken(:")], "syntax error"),
        ([append("models.py", "del load_model")], "has no load_model"),
    ],
)
def test_an_unusable_model_is_named_in_one_line(edits, says, submission, grade, small_data):
    [check] = grade(submission(*edits), keyword="validation_nll", data=small_data).checks
    assert check.where.startswith("homework/")
    assert (check.status, check.score) == ("failed", 0)
    assert says in check.message


def test_weights_saved_on_a_gpu_load(submission, grade, small_data):
    from homework.models import TCN

    original = zipfile.ZipFile(io.BytesIO(saved(TCN().state_dict())))
    files = {name: original.read(name) for name in original.namelist()}
    files["archive/data.pkl"] = files["archive/data.pkl"].replace(b"X\3\0\0\0cpu", b"X\6\0\0\0cuda:0")
    assert b"cuda:0" in files["archive/data.pkl"]
    weights = make_zip(io.BytesIO(), files).getvalue()
    report = grade(submission(PLAIN_LOADING, write("tcn.th", weights)), keyword="validation_nll", data=small_data)
    assert 3 < report.assignments[0].parts[0].metrics["nll"] < 5


def test_sources_as_windows_saves_them_under_any_folder_name(submission, grade, tmp_path):
    files = read_folder(submission(replace("language.py", "from .utils import", "from homework.utils import")))
    for name in [name for name in files if name.endswith(".py")]:
        files[name] = b"\xef\xbb\xbf# caf\xc3\xa9\r\n" + files[name].replace(b"\n", b"\r\n")
    report = grade(make_zip(tmp_path / "a.zip", under("Ana's work/", files)), keyword="sums_over")
    assert report.score == report.max_score > 0


def test_a_syntax_error_costs_only_what_needs_that_file(submission, grade):
    report = grade(submission(*COURSE_STARTER, append("language.py", "def broken(:")), keyword="empty")
    likelihood, tcn = report.assignments[0].parts
    assert shown(report).count("can't be imported") == 1 and likelihood.checks[0].cause == "import"
    assert (likelihood.score, tcn.score) == (0, tcn.max_score)
    assert likelihood.checks[0].where.startswith("homework/language.py:")


def test_an_unwritten_function_is_told_once(submission, grade):
    report = grade(submission(misbehaving("raise NotImplementedError('log_likelihood')")), keyword="log_likelihood")
    assert {check.status for check in report.assignments[0].parts[0].checks} == {"skipped"}
    assert shown(report).count("not written yet") == 1
    assert "Next: write log_likelihood, at homework/language.py:" in shown(report)


def test_torchs_own_not_implemented_is_no_unwritten_function(submission, grade):
    [check] = grade(submission(misbehaving("torch.ones(2).long().softmax(0)")), keyword="sums_over").checks
    assert check.status == "failed" and "Long" in check.message


@pytest.mark.parametrize(("text", "cause"), [(b"", "no sentence"), (b"Hi.", "too short"), (b"\xff.", "not UTF-8")])
def test_bad_data_is_an_error_and_never_a_silent_zero(text, cause, submission, grade, small_data):
    (small_data / "valid.txt").write_bytes(text)
    report = grade(submission(), keyword="validation_nll", data=small_data)
    assert report.incomplete and cause in report.checks[0].message and "INCOMPLETE" in shown(report)


def test_a_fault_in_a_check_is_an_error(submission, grade, monkeypatch):
    monkeypatch.setattr(checks_likelihood, "variants", None)
    report = grade(submission(), keyword="long_text")
    assert [check.status for check in report.checks] == ["error", "error"]


def test_nothing_to_grade(submission, grade, tmp_path):
    with pytest.raises(SubmissionError, match="no part or check"):
        grade(submission(), keyword="zzz")
    with pytest.raises(DataError, match="holds no data for language"):
        grade(submission(), data=tmp_path)
    with pytest.raises(DataError, match="no data folder"):
        grade(submission(), data=tmp_path / "nowhere")


def test_a_folder_sets_its_own_targets(submission, grade, small_data):
    (small_data / "targets.json").write_bytes(b'{"nll": {"zero": 4, "full": 0}}')
    [part] = grade(submission(), keyword="validation_nll", data=small_data).assignments[0].parts
    assert part.score == pytest.approx(40 - 10 * part.metrics["nll"], abs=0.01)


def test_hidden_data_never_reaches_the_report(submission, grade, small_data):
    leak = append(
        "models.py", "def leak(self, text):\n    print(text)\n    raise ValueError(text)\nTCN.predict_all = leak"
    )
    options = {"keyword": "validation_nll", "data": small_data}
    assert "american people" in json.dumps(grade(submission(leak), **options).to_json())
    (small_data / "hidden.json").write_bytes(b'{"seed": 5}')
    assert "american" not in json.dumps(grade(submission(leak), **options).to_json())
    assert "american people" in json.dumps(grade(submission(leak), **options, reveal=True).to_json())


def test_the_same_submission_gets_the_same_report(submission, grade):
    package = submission(misbehaving("return torch.rand(()) + hash('a') % 9"))
    first, second, other = (grade(package, keyword="sums_over", seed=seed).to_json() for seed in (0, 0, 1))
    assert first == second != other


def test_escape_codes_and_markup_stay_text(submission, grade):
    code = r"print('\x1b]0;title\x07[bold]hi[/]'); raise ValueError('\x1b[2J\x9b\u202e[red]x[/nope]')"
    text = shown(grade(submission(misbehaving(code)), keyword="sums_over"))
    assert r"\x1b]0;title\x07[bold]hi[/]" in text and r"\x1b[2J\x9b\u202e[red]x[/nope]" in text
    assert text.replace("\n", "").isprintable()


def test_a_zip_without_the_kernel_says_so(submission, grade):
    report = grade(submission(), keyword="sums_over", kernel=("rlimits",))
    assert "without the kernel's confinement" in shown(report, is_zip=True)
    assert "confinement" not in shown(report, is_zip=False)


@pytest.mark.slow
def test_spawned_and_unconfined_children_give_the_same_report(submission, grade):
    package = submission()
    with Launcher(fork=False) as spawner:
        spawned = [judge(package, spawner, Settings(kernel=kernel)) for kernel in (Settings.kernel, ())]
    assert spawned[0].assignments == spawned[1].assignments == grade(package).assignments
    assert spawned[0].score == 100


def test_debug_attaches_the_terminal(submission, python):
    package = submission(misbehaving("if some_text == 'aaaa': breakpoint()"))
    done = python("-m", "grader", package, "-k", "sums_over", "--debug", stdin="p some_text * 2\nc\n")
    assert "aaaaaaaa" in done.stderr and "Total  4/4" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="it watches the fork server's children")
@pytest.mark.parametrize("how", [signal.SIGINT, pytest.param(9, marks=pytest.mark.slow)])
def test_ctrl_c_ends_everything(how, submission, tmp_path):
    package = submission(misbehaving("tempfile.mkstemp('.started')\nwhile True: time.sleep(1)"))
    command = [sys.executable, "-m", "grader", package, "-k", "sums_over"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, stderr=subprocess.PIPE) as process:
        while not list(tmp_path.rglob("*.started")):
            assert process.poll() is None
            time.sleep(0.1)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(how)
        assert process.stderr.read() == b""
    _, alive = psutil.wait_procs(family, timeout=10)
    assert len(family) == 2 and all(member.status() == psutil.STATUS_ZOMBIE for member in alive)
    if how == signal.SIGINT:
        assert process.returncode == 130 and not list(tmp_path.iterdir())
