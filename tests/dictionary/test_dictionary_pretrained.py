"""Tests that use the real model from the hub, or the built-in data that is made with it."""

import pytest
import torch

from grader.assignments.dictionary import embeddings
from grader.assignments.dictionary.prepare import prepare
from homework.dictionary import load_model
from seqlab.data import DataError
from seqlab.data.dictionary import HUB_MODEL, Table
from seqlab.word_search import Search
from tuned import dictionary as tuned
from tuned.dictionary.sentences import SentenceEncoder

DEFINITIONS = "dog a pet that barks\nviolin a small stringed instrument\nrain water that falls from clouds\n"


@pytest.mark.slow
def test_the_hub_model_makes_a_table_and_ranks_sentences(tmp_path, command, monkeypatch):
    monkeypatch.setattr(embeddings, "EVERYDAY_PIECE", "[a-z]{1,3}")  # a few thousand words, not twenty thousand
    (tmp_path / "train.tok").write_text(DEFINITIONS, encoding="utf-8")
    (tmp_path / "valid.tok").write_text("dog a puppy grown up\nviolin a fiddle\nrain a wet day\n", encoding="utf-8")
    prepare(tmp_path, None, [tmp_path / "train.tok"], lambda items, title: items)
    table = Table.load(tmp_path / "vectors.npz")
    assert table.words[: table.heads] == ["dog", "rain", "violin"] and table.vectors.shape[1] == 384

    alone = SentenceEncoder(HUB_MODEL, torch.device("cpu")).encode(["violin", "a longer text", "dog"])
    alone, stored = torch.nn.functional.normalize(alone), torch.tensor(table.vectors).float()
    assert torch.cosine_similarity(alone[0] - alone[2], stored[2] - stored[0], dim=0) > 0.999

    assert command("--data", tmp_path, "--encoder_type", "bow", "--num_epochs", 1, "--ranking", "index")[0] == 0
    assert "top1 1.0000" in command("--data", tmp_path, "--evaluate", "--sentence_encoder")[1]
    status, _, errors = command("--data", tmp_path, "--evaluate", "--sentence_encoder", tmp_path)
    assert status == 2 and "not a whole Hugging Face model" in errors and errors.count("\n") == 1
    with pytest.raises(DataError, match="not a whole Hugging Face model"):
        embeddings.word_vectors(tmp_path, {"dog"}, lambda items, title: items)


@pytest.mark.parametrize("load", [load_model, tuned.load_model])
def test_the_shipped_models_find_everyday_words(load):
    wanted = {"sheep": "a farm animal with a coat of wool", "kitchen": "the room where you cook", "cry": "shed tears"}
    answers = Search(load()).top_words(list(wanted.values()), 20)
    assert all(word in words.split() for word, words in zip(wanted, answers, strict=True)), answers


@pytest.mark.slow
def test_a_young_deer_is_a_fawn(python):
    done = python("-m", "homework.dictionary", "--infer", "--top", 3, stdin="a young deer\n")
    assert done.stdout.split()[0] == "fawn", done


def test_the_judge_and_evaluate_agree_on_a_folder_of_descriptions(tmp_path, grade, submission, command):
    lines = "sheep a woolly sheep animal\nxyzzy no such word\nrain wet weather\nsnow it is white and cold\nmoon qqq\n"
    (tmp_path / "concept_descriptions.tok").write_text(lines, encoding="utf-8")
    package = submission(assignment="dictionary")
    part = grade(package, data=tmp_path, keyword="unseen descriptions").assignments[0].parts[-1]
    output = command("--data", tmp_path, "--evaluate", "--warm_start", package / "dictionary" / "weights.th")[1]
    assert f"Median rank: {part.metrics['median_rank']:g}\n" in output
    assert f"top100 {part.metrics['top100']:.4f}" in output and part.metrics["top100"] <= 0.6
