import shutil

import pytest
import torch

from seqlab import checkpoint
from tuned.dictionary.index import Index

SMALL = ("--batch_size", 25, "--embedding_size", 16, "--hidden_size", 24, "--learning_rate", 0.03)


def one_line(result, *words):
    status, _, errors = result
    assert status == 2 and errors.count("\n") == 1 and all(word in errors for word in words), errors


@pytest.fixture
def data(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "data", ignore=shutil.ignore_patterns("*index*"))


@pytest.fixture
def trained(command, data, tmp_path):
    """The command, with the same textbook and tuned weights for `data`."""
    assert command("--data", data, *SMALL, "--encoder_type", "bow", "--num_epochs", 20)[0] == 0
    shutil.copyfile(tmp_path / "weights.th", tmp_path / "tuned.th")
    return lambda *flags, **more: command("--data", data, *flags, **more)


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("--pretrained_input", "--loss", "softmax", "--common_first", "--word_dropout", 0.1, "--precision", "bfloat16"),
        ("--encoder_type", "bow", "--precision", "bfloat16"),
        ("--best", "--learning_rate", 0.003),
    ],
    ids=str,
)
def test_a_run_learns_and_can_be_restored(command, data, flags):
    status, output, _ = command("--data", data, *SMALL, "--num_epochs", 30, "--no_promote", *flags)
    assert status == 0 and "Epoch 30:" in output
    status, output, _ = command("--data", data, "--restore", "--evaluate")
    assert status == 0 and "25 descriptions, each ranked among 25 words\nMedian rank: 1\n" in output
    assert "Best" in output and "Worst" in output


def test_a_checkpoint_is_saved_each_epoch(command, data, monkeypatch):
    steps = []
    monkeypatch.setattr(checkpoint, "save", lambda model, path, data, resume: steps.append(resume["step"]))
    command("--data", data, *SMALL, "--num_epochs", 3, "--no_promote")
    assert {2, 4, 6} <= set(steps) and not {3, 5} & set(steps)


@pytest.mark.parametrize("flags", [(), ("--ranking", "cosine"), ("--ranking", "index")], ids=str)
def test_infer_answers_each_line(trained, flags):
    queries = "Pink birds!\n\nzzz 日本\nredfish, a red fish\n" + "a blue stone\n" * 200
    status, output, _ = trained("--infer", *flags, "--top", 1000, stdin=queries)
    lines = output.splitlines()
    assert status == 0 and len(lines) == 204
    assert lines[0].split()[0] == "pinkbird" and len(lines[0].split()) == 25
    assert lines[1] == "" and "no known word" in lines[2]
    assert "redfish" not in lines[3].split()
    assert {line.split()[0] for line in lines[4:]} == {"bluestone"}


def test_the_index_is_built_once_for_each_model_and_data(trained, data, monkeypatch):
    builds, build = [], Index.build
    monkeypatch.setattr(Index, "build", lambda *arguments: builds.append(1) or build(*arguments))

    def builds_after_a_query():
        assert trained("--infer", "--best", stdin="a grey cloth\n")[1].startswith("greycloth ")
        return len(builds)

    assert [builds_after_a_query(), builds_after_a_query()] == [1, 1]
    (data / "index.npz").write_bytes((data / "index.npz").read_bytes()[:200])
    assert builds_after_a_query() == 2
    with (data / "train.tok").open("a", encoding="utf-8") as file:
        file.write("redbird that bird is red\n")
    assert builds_after_a_query() == 3
    trained(*SMALL, "--encoder_type", "bow", "--num_epochs", 20, "--seed", 1, "--promote", "--ranking", "index")
    assert builds_after_a_query() == 4


@pytest.mark.parametrize("search", [(), ("--best",)], ids=str)
def test_a_definition_finds_a_word_that_its_vector_does_not(trained, data, search):
    with (data / "train.tok").open("a", encoding="utf-8") as file:
        file.write("greenfruit a stone that is a bird\n")
    by_cosine, by_index = (
        trained("--infer", *flags, "--top", 25, stdin="a stone that is a bird\n")[1].split()
        for flags in (("--ranking", "cosine"), search)
    )
    assert by_index.index("greenfruit") < by_cosine.index("greenfruit")


@pytest.mark.parametrize("flags", [(), ("--best",)])
def test_a_head_word_without_a_vector_comes_last(trained, data, flags):
    (data / "concept_descriptions.tok").write_text("unicorn a pink fish\n", encoding="utf-8")
    output = trained("--evaluate", *flags)[1]
    assert "Median rank: 25\n" in output and "take the last rank" in output


def test_a_folder_of_descriptions_borrows_the_built_in_data(trained, command, data, tmp_path, monkeypatch):
    (tmp_path / "course").mkdir()
    (tmp_path / "course" / "concept_descriptions.tok").write_text("redfish fish that is red\n", encoding="utf-8")
    monkeypatch.setattr(
        "seqlab.data.dictionary.Sources.__post_init__", lambda own: setattr(own, "built_in", lambda: data)
    )
    output = command("--data", tmp_path / "course", "--evaluate", "--best")[1]
    assert "among 25 words\nMedian rank: 1\n" in output
    assert [path.name for path in (tmp_path / "course").iterdir()] == ["concept_descriptions.tok"]


def test_other_vectors_train_but_never_meet_the_graded_weights(trained, data, tmp_path):
    rows = [" ".join(line.split()[:9]) for line in (data / "glove.txt").read_text(encoding="utf-8").splitlines()]
    (tmp_path / "narrow.txt").write_text("\n".join([f"{len(rows)} 8", *rows]), encoding="utf-8")
    narrow, graded = ("--embeddings_path", tmp_path / "narrow.txt"), (tmp_path / "weights.th").read_bytes()
    one_line(trained("--evaluate", *narrow), "width 12", "width 8")
    assert "made for other data" in trained(*SMALL, "--num_epochs", 1, *narrow)[1]
    assert (tmp_path / "weights.th").read_bytes() == graded
    assert "Median rank" in trained("--restore", "--evaluate", *narrow)[1]
    one_line(trained("--restore", "--evaluate"), "--embeddings_path")


@pytest.mark.parametrize("encoder", ["recurrent", "gated"])
def test_a_run_of_the_first_release_goes_on(command, data, tmp_path, encoder):
    """Its flags have no common_first, and those of a textbook run include the tuned ones."""
    command("--data", data, *SMALL, "--num_epochs", 1, "--encoder_type", encoder, *["--best"] * (encoder == "gated"))
    [path] = tmp_path.glob("log/dictionary/*/checkpoint.th")
    saved = torch.load(path)
    old = {"best": False, "ranking": None, "sentence_encoder": None, "adam_rate": 0.003, "mode": "train"}
    saved["resume"]["flags"] = old | saved["resume"]["flags"]
    del saved["resume"]["flags"]["common_first"], saved["resume"]["flags"]["word_dropout"]
    torch.save(saved, path)
    assert "Epoch 2:" in command("--restore", "--num_epochs", 2)[1]
    assert "Median rank" in command("--data", data, "--warm_start", path.parent, "--evaluate")[1]
    assert len(command("--data", data, "--restore", "--infer", stdin="a red fish\n")[1].split()) == 10


def test_bad_input_gets_one_line(command, data, tmp_path):
    one_line(command("--data", data, "--restore", "--evaluate"), "no saved run")
    one_line(command("--data", data, "--evaluate"), "train the model first")
    one_line(command("--data", data / "valid.tok"), "is not a folder with")
    one_line(command("--data", data, "--embeddings_path", tmp_path / "none"), "no such file")
    (tmp_path / "ragged.txt").write_text("red 1 2 3\nblue 1 2\n", encoding="utf-8")
    one_line(command("--data", data, "--embeddings_path", tmp_path / "ragged.txt"), "line 2", "2 numbers")
    (data / "valid.tok").unlink()
    one_line(command("--data", data), "has no valid.tok")
    (data / "vectors.npz").write_bytes(b"PK")
    one_line(command("--data", data), "vectors.npz is damaged")
