"""The models and the command, on a language whose one rule is word order."""

import re
import shutil
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grader.assignments.acceptability.checks_training import auc
from grader.targets import scales
from homework.acceptability import RNNEncoder, build_vocabulary
from homework.acceptability import __main__ as script
from tuned.acceptability import load_model
from tuned.acceptability.bilstm import BiLSTMEncoder
from tuned.acceptability.fakes import Faker
from tuned.acceptability.pretraining import number

ROWS = [
    (f"the {noun} {verb} {state} ." if label else f"the {noun} {state} {verb} .", label)
    for noun, verb, state, label in product(("cat", "dog", "bird"), ("is", "was"), ("here", "very old"), (0, 1))
]
SENTENCES = [sentence for sentence, _ in ROWS]
VOCABULARY = build_vocabulary(SENTENCES)


def write_data(folder, rows=ROWS):
    folder.mkdir()
    for name in ("train.tsv", "dev.tsv"):
        (folder / name).write_text("".join(f"{label}\t{sentence}\n" for sentence, label in rows), encoding="utf-8")
    (folder / "text.txt").write_text("".join(f"{sentence}\n" for sentence, label in rows if label), encoding="utf-8")
    return folder


@pytest.fixture
def command(run_command, tmp_path):
    return partial(run_command, script.command, "--data", write_data(tmp_path / "order"))


@pytest.mark.parametrize("kind", [RNNEncoder, BiLSTMEncoder])
@given(st.lists(st.sampled_from([*SENTENCES, "", "unheard of"]), min_size=1, max_size=5))
def test_a_score_does_not_depend_on_the_batch(kind, sentences):
    model = kind(VOCABULARY, 4, 4).eval()
    torch.testing.assert_close(model.predict(sentences), torch.cat([model.predict([each]) for each in sentences]))


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=20))
def test_matthews_is_the_formula(pairs):
    tp, fp, fn, tn = (pairs.count(cell) for cell in product((True, False), repeat=2))
    scale = ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5
    model = SimpleNamespace(predict=torch.tensor)  # each "sentence" is its own answer
    assert script.scores(model, pairs)["mcc"] == pytest.approx((tp * tn - fp * fn) / scale if scale else 0, abs=1e-9)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_train_auc_is_the_graders(ones, zeros):
    answers, labels = np.array(ones + zeros) / 3, np.arange(len(ones + zeros)) < len(ones)
    examples = [*zip(answers.tolist(), labels.tolist(), strict=True)]
    assert script.train_auc(SimpleNamespace(predict=torch.tensor), examples) == pytest.approx(auc(answers, labels))


def test_where_the_fit_is_graded_it_decides_which_weights_are_kept(command, tmp_path, monkeypatch):
    monkeypatch.setattr("seqlab.outlook.ask_grader", scales)
    (tmp_path / "order/dev.tsv").write_text("1\tthe cat is here .\n0\tthe cat is here .\n", encoding="utf-8")
    command("--steps=0")
    said = command("--learning_rate=0.01", "--epochs=50")[1]
    assert "mcc 0.0000" in said and "earn 12.0 of 12 points: train_auc" in said
    assert re.search("Saved the graded weights.*this run's train_auc is 1.0000", said)
    assert "Kept the graded weights: this run's train_auc" in command("--steps=0")[1]
    assert "train_auc 1.0000" in command("--evaluate")[1]


def test_a_fake_differs_and_points_inside_itself():
    sentences = number(SENTENCES, VOCABULARY)
    faker = Faker(sentences, VOCABULARY)
    for sentence in 20 * sentences:
        edited, at = faker.fake(sentence)
        assert edited != sentence and edited[-1] == sentence[-1] and 0 <= at < len(edited)


def test_the_default_run_prints_the_handouts_lines(command):
    status, out, _ = command()
    assert status == 0
    assert re.findall(r"^Epoch (\d) Avg Train Loss: 0\.\d+ Valid Loss: 0\.\d+$", out, re.M) == list("12345")
    assert re.findall(r"^(\w+) Accuracy: \d+\.\d\d%$", out, re.M) == ["Initial", "Final"]


@pytest.mark.parametrize(
    "flags",
    [
        "--learning_rate=0.01 --precision=bfloat16",
        "--best --pretrain_steps=5 --tuning_factor=3 --batch_size=8",
        "--pretrain --pretrain_steps=5 --tuning_factor=9",
    ],
)
def test_a_run_learns_the_rule(command, flags):
    assert command(*flags.split(), "--epochs=50", "--hidden_size=32")[0] == 0
    which = ["--best"] if "--tuning_factor" in flags else []
    assert "mcc 1.0000" in command("--evaluate", *which)[1]
    answers = command("--infer", *which, stdin=f"The cat is here.\n\nThe cat here is.\n{'a' * 2001}\n")[1].splitlines()
    assert [line.split("\t")[0][:13] for line in answers] == ["grammatical", "", "ungrammatical", "error: longer"]


@pytest.mark.parametrize(
    ("output", "status", "said"), [(float("nan"), 1, "the run diverged"), (1.5, 2, "end forward with a sigmoid")]
)
def test_the_loss_is_never_given_what_would_halt_a_gpu(command, monkeypatch, output, status, said):
    forward = RNNEncoder.forward
    monkeypatch.setattr(RNNEncoder, "forward", lambda self, tokens: forward(self, tokens) + output)
    monkeypatch.setattr("torch.nn.functional.binary_cross_entropy", lambda *_: pytest.fail("device-side assert"))
    ended, out, error = command()
    assert ended == status and said in out + error


@pytest.mark.parametrize("run", ["plain", "best"])
def test_a_run_of_the_first_release_opens(command, tmp_path, run):
    folder = shutil.copytree(Path(__file__).with_name("first_release") / run, tmp_path / "log/acceptability" / run)
    assert "mcc " in command("--evaluate", "--warm_start", folder)[1]
    assert "grammatical" in command("--infer", "--restore", stdin="The cat is here.\n")[1]
    assert re.findall(r"^Epoch (\d)", command("--restore", "--epochs=3")[1], re.M) == ["2", "3"]
    assert re.findall(r"^Epoch (\d)", command("--warm_start", folder, "--epochs=1")[1], re.M) == ["1"]


def test_weights_for_another_vocabulary_get_one_line(command, run_command, tmp_path):
    command("--epochs=1")
    other = write_data(tmp_path / "other", [(sentence[::-1], label) for sentence, label in ROWS])
    status, _, error = run_command(script.command, "--evaluate", "--data", other)
    assert status == 2 and "another vocabulary" in error and error.count("\n") == 1


def test_data_with_one_label_gets_one_line(run_command, tmp_path):
    status, _, error = run_command(script.command, "--data", write_data(tmp_path / "ones", ROWS[1::2]))
    assert status == 2 and "has the label 0" in error


def test_the_tuned_model_knows_agreement_and_order():
    sentences = ["The children are playing outside.", "The children is playing outside.", "Children the are playing."]
    right, disagreeing, scrambled = load_model().predict(sentences)
    assert right > disagreeing and right > 0.5 > scrambled
