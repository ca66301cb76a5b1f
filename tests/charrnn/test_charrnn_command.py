"""python -m homework.charrnn"""

import json
import re
import shutil
from functools import partial

import pytest

from homework.charrnn import CharRNN
from homework.charrnn.__main__ import command
from tests.overlays import ROOT

TEXT = "the car slid by a fox.\n" * 40
TINY = ["--hidden_size=16", "--chunk_len=25", "--batch_size=4", "--learning_rate=0.03", "--predict_len=30"]
STORED_NLL = {"plain": 4.4602, "tuned": 5.2925}


@pytest.fixture
def run(tmp_path, run_command):
    """run(*flags) gives (status, stdout, stderr), on tmp_path/charrnn/text.txt and with graded weights of its own."""
    (tmp_path / "charrnn").mkdir()
    (tmp_path / "charrnn/text.txt").write_text(TEXT, encoding="utf-8")
    return partial(run_command, command, f"--data={tmp_path}", *TINY)


def nll(output):
    return float(re.search(r"nll (\S+)", output)[1])


@pytest.mark.parametrize("flags", [[], ["--batch_size=1"], ["--best"]])
def test_it_learns_and_logs_time_loss_and_a_sample(run, flags):
    status, out, _ = run("--n_epochs=80", "--print_every=40", "--prime_str=the c", "--temperature=0.1", *flags)
    assert status == 0
    assert re.search(r"^\[\d+m \d+s \(80 100%\) \d\.\d{4}\]\nthe car slid", out, re.MULTILINE)
    assert nll(out) < 1


def test_the_flag_chooses_the_gru_and_all_three_agree(run, monkeypatch):
    scores = [nll(run("--n_epochs=5", f"--gru={kind}")[1]) for kind in ("own", "torch", "fused")]
    assert scores == pytest.approx([scores[0]] * 3, abs=1e-3)
    monkeypatch.setattr("homework.charrnn.GRU.forward", unwritten)
    assert "not written yet" in run("--evaluate", "--gru=own")[2]
    assert nll(run("--evaluate", "--gru=torch")[1]) == pytest.approx(scores[0], abs=1e-2)


@pytest.mark.parametrize("flags", [["--gru=own"], ["--gru=torch"], ["--gru=fused"], ["--copying", "--gru=own"]])
def test_every_gru_trains_in_bfloat16(run, flags):
    exact, mixed = (nll(run("--n_epochs=3", f"--precision={kind}", *flags)[1]) for kind in ("float32", "bfloat16"))
    assert mixed == pytest.approx(exact, abs=0.05)


def test_any_temperature_above_zero_works(run):
    run("--n_epochs=1")
    assert run("--infer", "--temperature=1e-300", stdin="the")[0] == 0


@pytest.mark.parametrize("name", ["plain", "tuned"])
def test_a_run_of_the_last_release_opens(run, tmp_path, name):
    """Each was trained by 1854cfc on TEXT, with --hidden_size 4 --n_epochs 5, and one with --best."""
    folder = tmp_path / "log/charrnn/old"
    folder.mkdir(parents=True)
    shutil.copy(ROOT / f"tests/charrnn/stored/{name}.th", folder / "checkpoint.th")
    assert nll(run("--evaluate", "--restore")[1]) == pytest.approx(STORED_NLL[name], abs=1e-3)
    assert run("--infer", f"--warm_start={folder}", stdin="the")[1].startswith("the")
    assert nll(run("--n_epochs=9", "--hidden_size=4", f"--warm_start={folder}")[1]) < STORED_NLL[name]
    assert "After 9 steps" in run("--restore", "--run_name=old", "--n_epochs=9", "--hidden_size=4")[1]


def unwritten(*_):
    raise NotImplementedError("it is not written yet")


def test_training_does_not_wait_for_evaluate(run, monkeypatch):
    monkeypatch.setattr(CharRNN, "evaluate", unwritten)
    status, out, _ = run("--n_epochs=2", "--print_every=1")
    assert status == 0 and "no sample: NotImplementedError: it is not written yet" in out


def test_infer_gives_a_line_for_each_line(run):
    run("--n_epochs=60")
    lines = ["the c", "", "the ñc", "the cat " * 50_000, "\x1b[2J\u2028"]
    status, out, err = run("--infer", "--temperature=0.1", stdin="\ufeff" + "\r\n".join(lines))
    answers = out.splitlines()
    assert status == 0 and len(answers) == len(lines)
    assert answers[0].startswith("the car slid by a fox.\\nthe")
    assert answers[2] == answers[0].replace("c", "ñc", 1) and "'ñ'" in err
    assert answers[3].startswith(lines[3]) and answers[4].startswith("\\x1b[2J\\u2028")


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (b"", [], "holds 0 characters"),
        (b"\r\n" * 200, [], "holds 0 characters"),
        (None, [], "no .txt file"),
        (TEXT.encode("utf-16"), [], "not UTF-8"),
        (TEXT.encode(), ["--chunk_len=5000"], "--chunk_len must be below"),
        (TEXT.encode(), ["--temperature=0"], "above 0"),
        (TEXT.encode(), ["--temperature=-1"], "above 0"),
        (TEXT.encode(), ["--prime_str=Señor"], "'ñ'"),
        (TEXT.encode(), ["--dropout=0.1"], "needs --copying"),
        (TEXT.encode(), ["--infer"], "train the model first"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line(run, tmp_path, text, flags, words):
    path = tmp_path / "charrnn/text.txt"
    path.unlink() if text is None else path.write_bytes(text)
    status, _, err = run(*flags)
    assert status == 2 and words in err and err.count("\n") == 1
    assert not (tmp_path / "log").exists()


def test_a_warm_start_refuses_characters_that_the_model_lacks(run, tmp_path):
    run("--n_epochs=1")
    (tmp_path / "charrnn/text.txt").write_text("ñ" + TEXT, encoding="utf-8")
    assert "vocabulary: 'ñ'" in run("--restore", "--n_epochs=2")[2]


def test_the_grader_gives_the_same_nll_with_unknown_characters(run, tmp_path, submission, grade):
    (tmp_path / "charrnn/text.txt").write_text(TEXT * 4 + "señor ñu\n", encoding="utf-8")
    run("--n_epochs=20", "--run_name=one")
    ours = json.loads((tmp_path / "log/charrnn/one/result.json").read_text(encoding="utf-8"))["metrics"]["nll"]
    package = submission(assignment="charrnn")
    (tmp_path / "weights.th").replace(package / "charrnn/weights.th")
    report = grade(package, assignments=("charrnn",), keyword="validation_nll", data=tmp_path)
    metrics = report.assignments[0].parts[-1].metrics
    assert metrics["nll"] == pytest.approx(ours, abs=1e-3)
    assert metrics["unknown_share"] == pytest.approx(2 / 369, abs=1e-4)
