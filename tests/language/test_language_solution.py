"""The reference solution's own promises, beyond what the grader asks of a student."""

import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import homework
import tuned
from grader.assignments.language import data as judge_data
from homework import TCN, SpeechDataset, beam_search, log_likelihood
from homework.utils import clean, one_hot, vocab
from seqlab.data import DataError, language


class OnlyPredicts:
    """A model that is no LanguageModel, and has no cache."""

    def __init__(self, model):
        self.predict_all, self.predict_next = model.predict_all, model.predict_next


def random_tcn(seed, dilations=(1, 3, 2)):
    torch.manual_seed(seed)
    model = tuned.TCN(8, dilations).double().eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return model


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("Hello,  World . . .  Bye", "hello world.bye"),
        ("é 42 x", " x"),
        ("U.S. - law", "u.s.law"),
        ("it's well-known", "its wellknown"),
        *((f"a{gap}b", "a b") for gap in ("\n", "\r\n", "\t", "\xa0", "\u2028", "\u3000", "\u200b", "—", "--")),
    ],
)
def test_clean(raw, cleaned):
    assert clean(raw) == language.clean(raw) == cleaned


@given(st.text("aZ .,\n\xa0—-é9İ", max_size=60))
def test_the_judge_cleans_alike(text):
    assert clean(text) == language.clean(text)


def test_items_start_at_sentences_and_wrap_round(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf\r\nOne\r\ntwo. \r\nThree. Tail\r\n")
    assert list(SpeechDataset(tmp_path / "a.txt", max_len=None)) == ["one two.", "three."]
    assert list(SpeechDataset(tmp_path / "a.txt", max_len=13)) == ["one two.three", "three.tailone"]
    assert SpeechDataset(tmp_path / "a.txt", one_hot, 5)[1].shape == (28, 5)


def test_the_judge_takes_the_same_windows(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"".join(b"Sentence %s here. " % (b"x" * n) for n in range(30)) + b"tail")
    corpus = judge_data.read_windows(tmp_path / "a.txt")
    assert [corpus.piece(index) for index in range(len(corpus.starts))] == list(SpeechDataset(tmp_path / "a.txt"))


@pytest.mark.parametrize(("text", "cause"), [(b"", "no sentence"), (b"Hi.", "too short"), (b"\xff", "not UTF-8")])
def test_bad_text(text, cause, tmp_path):
    (tmp_path / "a.txt").write_bytes(text)
    with pytest.raises(ValueError):
        SpeechDataset(tmp_path / "a.txt")
    with pytest.raises(DataError, match=cause):
        judge_data.read_windows(tmp_path / "a.txt")


@given(st.text(vocab, max_size=20))
def test_one_hot(text):
    encoded = one_hot(text)
    assert encoded.shape == (28, len(text)) and encoded.sum() == len(text)
    assert "".join(vocab[row] for row in encoded.argmax(0)) == text


@pytest.mark.parametrize("model", [homework.Bigram(), homework.AdjacentLanguageModel(), TCN().eval()])
def test_models_are_normalised_and_name_a_strange_character(model):
    torch.testing.assert_close(model.predict_all("a b.").exp().sum(0), torch.ones(5))
    for function in (one_hot, model.predict_all, lambda text: log_likelihood(model, text)):
        with pytest.raises(ValueError, match="'É' \\(at position 1\\)"):
            function("aÉ")


def test_bigram_rows_are_previous_characters():
    assert vocab[homework.Bigram().predict_next("q").argmax()] == "u"


@given(st.integers(0, 999), st.text(vocab, max_size=30))
def test_an_untrained_tcn_agrees_with_its_prefixes(seed, text):
    torch.manual_seed(seed)
    model = TCN().eval()
    whole = model.predict_all(text)
    for length in (0, len(text) // 2):
        torch.testing.assert_close(model.predict_next(text[:length]), whole[:, length], rtol=1e-5, atol=0)


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 4), st.integers(1, 8), st.booleans())
def test_the_cache_changes_no_result(seed, beam_size, n_results, max_length, average):
    model = random_tcn(seed)
    arguments = beam_size, n_results, max_length, average
    assert tuned.beam_search(model, *arguments) == beam_search(model, *arguments)
    samples = []
    for each in (model, OnlyPredicts(model)):
        torch.manual_seed(seed)
        samples.append(tuned.sample_random(each, 12))
    assert samples[0] == samples[1]


@pytest.mark.parametrize("average", [False, True])
def test_a_beam_that_drops_nothing_is_exact(average):
    model = random_tcn(1)
    texts = [".", *(a + b for a, b in itertools.product(vocab[:-1], vocab))]
    texts.sort(key=lambda text: -log_likelihood(model, text) / (len(text) if average else 1))
    assert beam_search(model, 27, 20, 2, average) == texts[:20]


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("beam_size", [1, 5, 30])
def test_dropping_hopeless_texts_changes_no_result(beam_size, average):
    for model in (random_tcn(1), tuned.load_model()):  # not a bigram, whose anagrams tie
        assert tuned.beam_search(model, beam_size, 10, 15, average) == beam_search(model, beam_size, 10, 15, average)


def test_the_shipped_model_writes_english():
    best = beam_search(homework.load_model(), 10, 1, 40, average_log_likelihood=True)[0]
    assert len({"the", "and", "we", "to", "that", "of", "states", "thank", "you"} & set(best.strip(".").split())) >= 2


def test_the_demonstration(python):
    done = python("-m", "homework.language", "-m", "Bigram", "hello.")
    assert done.returncode == 0 and "hello." in done.stdout and "Beam search" in done.stdout


def test_graded_code_needs_no_library_of_the_scaffolding(python):
    modules = "{'rich', 'tensorboard', 'matplotlib', 'grader', 'seqlab'} & {*sys.modules}"
    assert (
        python("-c", f"import sys, homework as h; h.load_model(); h.beam_search; print({modules})").stdout == "set()\n"
    )
