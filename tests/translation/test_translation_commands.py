"""Training, translating and drawing, as a user runs them, and the built-in data."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
import torch

from grader.assignments.translation.builtin import build
from grader.assignments.translation.rubric import assignment
from grader.datasets.folders import locate
from homework.translation import __main__ as script
from homework.translation import attention_map, load_model
from seqlab.data.translation import read_pairs, read_validation
from tuned import translation as tuned

RELEASED = Path(__file__).with_name("released")  # runs of commit 1854cfc on `counting`, one of them with --best
TINY = ["--d_model", "32", "--d_ff", "32", "--layers", "1", "--vocab_size", "200", "--dropout", "0", "--no_promote"]
NOUNS = {"gato": "cat", "toro": "bull", "oso": "bear", "pato": "duck", "lobo": "wolf"}
COLOURS = {"rojo": "red", "azul": "blue", "gris": "gray", "rosa": "pink", "verde": "green"}


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture
def counting(tmp_path):
    """A corpus that is learned in a moment."""
    lines = [f"{COLOURS[colour]} {NOUNS[noun]}\t{noun} {colour}\n" for noun in NOUNS for colour in COLOURS]
    (tmp_path / "train.txt").write_text("".join(lines), encoding="utf-8")
    (tmp_path / "valid.txt").write_text(lines[7], encoding="utf-8")
    return ["--data", str(tmp_path), "--log_dir", str(tmp_path / "log"), "--run_name", "run", *TINY]


@pytest.mark.parametrize("recipe", [["--warmup", "10", "--learning_rate", "0.01"], ["--best", "--batch_tokens", "90"]])
def test_a_run_learns_to_translate_a_sentence_that_it_never_saw(counting, tmp_path, capsys, recipe):
    script.command([*counting, "--steps", "80", *recipe])
    printed = capsys.readouterr().out
    assert "24 training pairs and 1 validation pairs. Dropped: 1 held out." in printed
    assert "toro gris → gray bull" in printed
    assert json.loads((tmp_path / "log/translation/run/result.json").read_bytes())["metrics"]["chrf"] == 100


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("", (64, 1000, 0.3)),
        ("--data small", (64, 1000, 0.3)),
        ("--data small --optimizer adam", (64, 1000, 0)),
        ("--data small --optimizer sgd --weight_decay 0.001", (64, 1000, 0.001)),
        ("--data large", (128, 3000, 0)),
        ("--data small --data large --d_model 32", (32, 3000, 0)),
        ("--data large --shortlist 8", (128, 3000, 0)),
    ],
)
def test_the_defaults_suit_the_corpus_and_the_optimizer(tmp_path, monkeypatch, flags, expected):
    monkeypatch.chdir(tmp_path)
    for name, lines in (("small", 10), ("large", script.LARGE_BYTES // 8 + 1)):
        Path(name).mkdir()
        Path(name, "train.txt").write_text("One\tUno\n" * lines, encoding="utf-8")
    settings = script.command.suited_to(flags.split()).parse(flags.split())
    assert (settings.d_model, settings.steps, settings.weight_decay) == expected


def test_no_folder_trains_on_the_validation_of_another(tmp_path):
    for name, train, valid in (("a", "One\tUno\nTwo\tDos\n", "Six\tSeis\n"), ("b", "Six\t6\nTen\tDiez\n", "An\tUno\n")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "train.txt").write_text(train, encoding="utf-8")
        (tmp_path / name / "valid.txt").write_text(valid, encoding="utf-8")
    settings = script.Settings(data=[str(tmp_path / "a"), str(tmp_path / "b")], repeat_first=2)
    assert script.training_pairs(settings) == [("Dos", "Two"), ("Dos", "Two"), ("Diez", "Ten")]


@pytest.mark.parametrize("recipe", [[], ["--best"]])
def test_training_in_bfloat16(counting, tmp_path, recipe):
    script.command([*counting, "--steps", "2", "--precision", "bfloat16", *recipe])
    assert json.loads((tmp_path / "log/translation/run/result.json").read_bytes())["status"] == "finished"


@pytest.mark.parametrize("name", ["plain", "best"])
def test_a_released_run_still_opens(counting, tmp_path, capsys, name):
    run = tmp_path / "log/translation/run"
    run.mkdir(parents=True)
    shutil.copyfile(RELEASED / f"{name}.th", run / "checkpoint.th")
    script.command([*counting[:2], "--evaluate", "--warm_start", str(run)])
    assert "chrf 100.0000" in capsys.readouterr().out
    script.command([*counting[:6], "--restore", "--steps", "102"])
    result = json.loads((run / "result.json").read_bytes())
    assert (result["steps"], result["metrics"]["chrf"]) == (102, 100)
    assert result["flags"]["optimizer"] == {"plain": "adam", "best": "muon"}[name]


def test_heads_that_do_not_divide_the_width_get_one_line(counting, capsys):
    with pytest.raises(SystemExit, match="2"):
        script.command([*counting, "--heads", "5"])
    assert capsys.readouterr().err == "error: --d_model 32 must be even and a multiple of --heads 5\n"


def test_infer_gives_a_line_for_each_line(python):
    lines = ["¿Dónde está la biblioteca?", "", " \t", "palabra " * 300, "日本語\u2028\x0c", "Tengo un gato. Es negro."]
    done = python("-m", "homework.translation", "--infer", stdin="\n".join(lines))
    answers = done.stdout.removesuffix("\n").split("\n")
    assert (done.returncode, done.stderr, len(answers)) == (0, "", len(lines))
    assert answers[0] == "Where is the library?"
    assert answers[1] == answers[2] == answers[4] == ""
    assert answers[5].startswith("I have a cat. ")


def test_the_tuned_model_reads_spanish_as_people_type_it():
    money, home = tuned.load_model().translate(["no tengo dinero", "donde vives?"])
    assert money in ("I have no money.", "I don't have any money.") and home == "Where do you live?"


def test_a_translation_does_not_depend_on_its_neighbours(model):
    sentences = ["No lo sé.", "Mi hermana compró un coche rojo ayer porque el viejo no funcionaba.", "Hola."]
    assert model.translate(sentences) == [model.translate([sentence])[0] for sentence in sentences]
    assert model.translate([]) == []


def test_the_map_holds_the_weights_that_the_decoder_uses(model):
    source, target = model.tokenizer.encode_source("el gato negro"), model.tokenizer.encode_target("the black cat")
    crossing, seen = model.decoder[-1].cross_attention, {}
    hooks = [
        crossing.value.register_forward_hook(lambda _, inputs, output: seen.update(values=output[0])),
        crossing.output.register_forward_hook(lambda _, inputs, output: seen.update(mixed=inputs[0][0])),
    ]
    weights = attention_map.cross_attention_weights(model, source, target)[-1]
    for hook in hooks:
        hook.remove()
    mixed = [head @ values for head, values in zip(weights, seen["values"].chunk(len(weights), 1), strict=True)]
    torch.testing.assert_close(torch.cat(mixed, 1), seen["mixed"], atol=1e-4, rtol=1e-4)


def test_the_map_is_drawn_or_refused_in_one_line(tmp_path, capsys):
    attention_map.main(["Cuesta $5 o $_6.", "--output", str(tmp_path / "map.png")])
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="2"):
        attention_map.main([" "])
    assert capsys.readouterr().err == "error: the sentence has 0 tokens, and a map shows 1 to 60\n"


def test_the_built_in_data_is_the_same_everywhere_and_leaks_nothing(tmp_path):
    build(tmp_path, lambda sequence, description: sequence)
    pairs, validation = list(read_pairs(tmp_path)), read_validation(tmp_path)
    assert len({side for pair in pairs + validation for side in pair}) == 2 * (10_000 + 400)
    digest = hashlib.sha256((tmp_path / "valid.tsv").read_bytes() + (tmp_path / "train.tsv").read_bytes())
    assert digest.hexdigest()[:16] == "5b20310e01df585c"


@pytest.mark.parametrize(("stored", "in_force"), [((5, 95), (35, 95)), ((5, 50), (5, 50))])
def test_only_the_released_built_in_targets_are_renewed(tmp_path, stored, in_force):
    (folder := tmp_path / "translation").mkdir()
    (folder / "targets.json").write_text(json.dumps({"bleu": {"zero": stored[0], "full": stored[1]}}), encoding="utf-8")
    assert locate(assignment, tmp_path).targets() == {"bleu": in_force}
