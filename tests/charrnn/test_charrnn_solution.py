"""The decoders, sampling, and the corpus."""

from collections import Counter
from itertools import islice

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grader.assignments.charrnn import data
from homework.charrnn import CharRNN, Decoder, char_tensor, copying
from homework.charrnn import corpus as corpus_module
from homework.charrnn.copying import CopyingDecoder, longest_matches
from homework.charrnn.corpus import Corpus, chunks, make_vocab
from homework.common.errors import UserError
from seqlab.data import DataError

TEXT = 'Ann:\n"Déjà vu," she said.\n\nBob:\nIt\'s "the same; again.\n' * 5


def shaken(kind):
    torch.manual_seed(0)
    model = kind("abc", hidden_size=6, n_layers=2).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.3 * torch.randn_like(parameter)
    return model


@given(st.text("abc", min_size=1, max_size=40), st.sampled_from([1, 5, 256]))
def test_longest_matches_against_a_plain_search(text, window):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(copying, "WINDOW", window)
        guesses, lengths = longest_matches(char_tensor(text, "abc")[:, None])
    for now in range(len(text)):
        matches = [
            (length, end)
            for end in range(max(0, now - window), now)
            for length in range(1, min(end + 1, copying.LONGEST_MATCH) + 1)
            if text[: end + 1][-length:] == text[: now + 1][-length:]
        ]
        length, end = max(matches, default=(0, None))
        assert lengths[now] == length
        assert not length or "abc"[guesses[now]] == text[end + 1]


@pytest.mark.parametrize("kind", [Decoder, CopyingDecoder])
@given(st.lists(st.text("abc", max_size=12), min_size=1, max_size=3), st.integers(0, 12))
def test_a_prediction_depends_only_on_the_text_before_it(kind, texts, cut):
    model = shaken(kind)
    for text, log_probs in zip(texts, model.predict_batch(texts), strict=True):
        torch.testing.assert_close(log_probs.exp().sum(0), torch.ones(len(text) + 1))
        torch.testing.assert_close(model.predict_all(text[:cut]), log_probs[:, : cut + 1], atol=1e-4, rtol=0)


def test_the_copying_state_is_bounded_and_loses_nothing():
    model, text = shaken(CopyingDecoder), torch.randint(3, (600, 2))
    hidden, parts = model.init_hidden(2), []
    for part in text.split([1, 299, 1, 1, 298]):
        logits, hidden = model(part, hidden)
        parts.append(logits)
    torch.testing.assert_close(torch.cat(parts), model(text, model.init_hidden(2))[0], atol=1e-4, rtol=0)
    assert len(hidden[1]) == copying.MEMORY


def test_a_tiny_temperature_is_greedy():
    model = shaken(Decoder)
    text = CharRNN(model).evaluate("ab", 20, 1e-300)
    assert char_tensor(text, "abc")[2:].equal(model.predict_all(text).argmax(0)[2:-1])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(("a", 5, 0), "above 0"), (("a", 5, -1), "above 0"), (("",), "at least one"), (("aé",), "'é' is not in")],
)
def test_evaluate_refuses(arguments, words):
    with pytest.raises(ValueError, match=words):
        CharRNN(shaken(Decoder)).evaluate(*arguments)


def corpus_of(folder, text, name="text.txt"):
    (folder / name).write_bytes(text.encode())
    return Corpus(folder)


@pytest.mark.parametrize(
    "saved", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r"), f"\n\n{TEXT}\n\n", TEXT.rstrip()]
)
def test_a_text_as_people_save_it(tmp_path, saved):
    (tmp_path / "._text.txt").write_bytes(b"\xff\x00")
    corpus = corpus_of(tmp_path, saved, "Text.TXT")
    assert corpus.training + "".join(corpus.pieces) == TEXT
    assert len(corpus.training) == len(TEXT) * 9 // 10
    assert data.read_pieces(tmp_path) == corpus.pieces


@given(st.lists(st.text("ab \n\ré", max_size=60), min_size=1, max_size=3), st.sampled_from([1, 3, 400]))
def test_the_grader_cuts_the_same_pieces(tmp_path_factory, texts, repeats):
    folder = tmp_path_factory.mktemp("texts")
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_bytes(text.encode() * repeats)
    try:
        pieces = Corpus(folder).pieces
    except UserError:
        with pytest.raises(DataError, match="is the least"):
            data.read_pieces(folder)
    else:
        assert data.read_pieces(folder) == pieces


def test_a_named_validation_text(tmp_path):
    (tmp_path / "valid.txt").write_text("v" * 300, encoding="utf-8")
    corpus = corpus_of(tmp_path, TEXT, "train.txt")
    assert corpus.training == TEXT
    assert corpus.pieces == data.read_pieces(tmp_path) == ["v" * 256, "v" * 44 + "\n"]


def test_a_long_text_is_scored_on_evenly_spaced_pieces(tmp_path):
    pieces = corpus_of(tmp_path, "".join(f"{number:07}\n" for number in range(700_000))).pieces
    assert data.read_pieces(tmp_path) == pieces
    assert 500 < len(pieces) <= 1000
    assert pieces[0].startswith("0630000") and pieces[-1].startswith("0699")


@given(st.integers(1, 179))
def test_chunks_are_whole_and_never_hold_validation_text(tmp_path_factory, chunk_len):
    corpus = corpus_of(tmp_path_factory.mktemp("text"), "".join(map(chr, range(0x100, 0x100 + 199))))
    for chunk in islice(chunks([corpus], chunk_len), 200):
        assert len(chunk) == chunk_len + 1
        assert chunk in corpus.training


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="different characters"):
        make_vocab(Counter(map(chr, range(0x4E00, 0x4E00 + 5000))))
    for module in (corpus_module, data):
        monkeypatch.setattr(module, "MAX_BYTES", 200)
    with pytest.raises(UserError, match="use a part"):
        corpus_of(tmp_path, TEXT)
    with pytest.raises(DataError, match="use a part"):
        data.read_pieces(tmp_path)


@pytest.mark.parametrize(
    ("files", "recognised"),
    [
        ({"novel.txt": "\tA paragraph.\n\tAnother.\n", "targets.json": "{}"}, True),
        ({"spa.txt": "Go.\tVe.\nHi.\tHola.\n"}, False),
        ({"train.txt": TEXT, "valid.txt": TEXT}, False),
        ({"vectors.txt": "a 1 2\n", "concept_descriptions.tok": "a b\n"}, False),
    ],
)
def test_the_grader_claims_only_a_plain_text(tmp_path, files, recognised):
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert data.recognises(tmp_path) == recognised
