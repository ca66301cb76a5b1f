"""--explain names the faulty line without showing the edit, and writes a script that shows the same failure."""

import ast
import json

import pytest

from grader.explain.edits import Editor
from tests.core.test_feedback import line_at
from tests.core.test_unruly import misbehaving
from tests.overlays import ROOT, replace
from tests.overlays.language import stub

OFF_BY_ONE = replace("language.py", "vocab.index(character), i]", "vocab.index(character), i + 1]")
SLIPS = {
    "an operator": ("sample_random", "language.py", "len(text) < max_length", "len(text) <= max_length"),
    "an axis": ("tcn", "models.py", "following], dim=2", "following], dim=1"),
    "a missing call": ("sample_random", "language.py", "predict_next(text).exp()", "predict_next(text).exp().exp()"),
    "a variable": ("beam_search", "language.py", "TopNHeap(beam_size)", "TopNHeap(n_results)"),
    "in __init__": ("tcn", "models.py", "((kernel_size - 1) * dilation, 0)", "(0, (kernel_size - 1) * dilation)"),
}


@pytest.mark.parametrize(
    "name", [name if name == "an axis" else pytest.param(name, marks=pytest.mark.slow) for name in SLIPS]
)
def test_it_names_the_line_and_changes_no_score(name, submission, grade):
    part, file, old, new = SLIPS[name]
    package = submission(replace(file, old, new))
    plain, explained = (grade(package, parts=(f"language.{part}",), explain=explain) for explain in (False, True))
    [suspect] = {check.suspect for check in explained.checks} - {""}
    assert new in line_at(package, suspect) and old not in json.dumps(explained.to_json()).replace(new, "")
    assert [check.score for check in plain.checks] == [check.score for check in explained.checks]
    assert not any(check.suspect for check in plain.checks)


def test_it_names_no_line_where_no_edit_helps(submission, grade):
    report = grade(submission(stub("log_likelihood", "-1.5")), parts=("language.log_likelihood",), explain=True)
    assert report.score == 0 and not any(check.suspect for check in report.checks)


def test_every_edit_of_the_reference_changes_only_its_own_place():
    source = (ROOT / "homework/language.py").read_bytes()
    module, valid, count = ast.parse(source), 0, 0
    function = next(node for node in module.body if getattr(node, "name", "") == "sample_random")
    for edit in Editor(source, module, module, function).edits():
        before, after = source.splitlines(), edit.apply(source).splitlines()
        assert before[: edit.line - 1] == after[: edit.line - 1] and before[-60:] == after[-60:]
        count += 1
        try:
            valid += bool(ast.parse(edit.apply(source)))
        except SyntaxError:
            continue
    assert valid > 0.95 * count > 100


def test_the_script_runs_by_itself_and_shows_the_same_failure(submission, python, tmp_path, small_data):
    package = submission(OFF_BY_ONE)
    done = python(
        "-m",
        "grader",
        package,
        "-k",
        "log_likelihood",
        "--explain",
        "--json",
        "r.json",
        "--data",
        small_data,
        cwd=tmp_path,
    )
    check = json.loads((tmp_path / "r.json").read_bytes())["assignments"][0]["parts"][0]["checks"][0]
    assert "i + 1]" in line_at(package, check["suspect"]) and check["suspect"] in done.stdout
    [script] = (tmp_path / "log/explain").glob("*.py")
    ran = python(script, "--shapes", cwd=package, PYTHONPATH="")
    assert ran.returncode == 1 and check["message"] in ran.stdout and "log_probs (28, 3)" in ran.stdout
    assert check["message"].split(" gave ")[1][:6] in ran.stdout.partition("It gives:")[2].partition("The check")[0]


@pytest.mark.slow
def test_no_script_is_written_on_hidden_data(submission, python, tmp_path, small_data):
    (small_data / "hidden.json").write_bytes(b'{"seed": 5}')
    done = python(
        "-m", "grader", submission(OFF_BY_ONE), "-k", "log_likelihood", "--explain", "--data", small_data, cwd=tmp_path
    )
    assert "Suspect" in done.stdout and not (tmp_path / "log/explain").exists()


def test_debug_opens_the_debugger_at_an_exception(submission, python):
    done = python(
        "-m",
        "grader",
        submission(misbehaving("seen = 6 * 7; [][0]")),
        "-k",
        "sums_over",
        "--debug",
        stdin="p seen\nc\n",
    )
    assert "(Pdb) 42" in done.stderr and "IndexError" in done.stdout
