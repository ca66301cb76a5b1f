"""Corpora as people save them, cleaning, batching and the tokenizer."""

import itertools
import tracemalloc
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.assignments.translation.data import read_validation, recognises
from homework.common.errors import UserError
from homework.translation import clean_pairs, corpus, without_overlap
from homework.translation.data import group_by_length
from homework.translation.tokenizer import Tokenizer
from seqlab.data import DataError

PAIRS = [(f"Tengo {n} años.", f"I am {n} years old.") for n in range(300)]
PAIRS.insert(3, ('Dijo "sí" ayer.', 'He said "yes" yesterday.'))
TABBED = "".join(f"{english}\t{spanish}\n" for spanish, english in PAIRS)
SPANISH, ENGLISH = ("".join(f"{pair[side]}\n" for pair in PAIRS) for side in (0, 1))
HELD_OUT = [pair for pair in PAIRS if zlib.crc32(pair[0].encode()) % 100 == 0]


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"'


SAME_CORPUS = {
    "clean": {"spa.txt": TABBED, "_about.txt": "Notes\n", "README.txt": "Notes\n", "._spa.txt": "\0"},
    "bom and crlf": {"SPA.TXT": "\ufeff" + TABBED.replace("\n", "\r\n")},
    "blank lines": {"a.tsv": "\n" + TABBED.replace("\n", "\n \n\t\n")},
    "third column": {"a.txt": TABBED.replace("\n", "\tCC-BY 2.0\n")},
    "stray quotes": {"a.txt": TABBED.replace("I am 1", '"I am 1').replace("7 años.", '7 años."')},
    "spreadsheet": {"a.tsv": "".join(f"{quoted(en)}\t{quoted(es)}\n" for es, en in PAIRS)},
    "title and header": {"a.tsv": "My corpus\nExported\t\nEnglish\tSpanish\n" + TABBED},
    "columns swapped": {"a.tsv": "es\ten\n" + "".join(f"{es}\t{en}\n" for es, en in PAIRS)},
    "decomposed accents": {"a.txt": TABBED.replace("ñ", "n\u0303").replace("Tengo ", "Tengo\u00a0 ")},
    "aligned": {"talks.es-en.es": SPANISH, "talks.es-en.en": ENGLISH},
    "aligned by name": {"Spanish.txt": SPANISH + "\n\n", "English.txt": ENGLISH.rstrip()},
    "aligned, one spaced out": {"a.spa": SPANISH.replace("\n", "\r\n\r\n"), "a.eng": "\ufeff" + ENGLISH},
}
BAD_CORPUS = {
    "has 301 sentences and a.en has 302": {"a.es": SPANISH, "a.en": ENGLISH + "One more.\n"},
    "line 1 of .*a.txt has no tab": {"a.txt": TABBED.replace("\t", ";")},
    "the Spanish first": {"a.txt": "".join(f"{es}\t{en}\n" for es, en in PAIRS)},
    "is empty": {"a.txt": "\n\n"},
    "has no corpus": {"notes.md": "Hello"},
    "has no partner": {"a.es": SPANISH},
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    return folder


@pytest.mark.parametrize("name", SAME_CORPUS)
def test_an_untidy_corpus_reads_like_a_clean_one(tmp_path, name):
    assert HELD_OUT
    assert corpus.read_corpus(write(tmp_path, SAME_CORPUS[name])) == (PAIRS, HELD_OUT)
    assert read_validation(tmp_path) == HELD_OUT


@pytest.mark.parametrize("message", BAD_CORPUS)
def test_an_unusable_corpus_gets_one_line(tmp_path, message):
    with pytest.raises(UserError, match=message):
        corpus.read_corpus(write(tmp_path, BAD_CORPUS[message]))
    with pytest.raises(DataError, match=message):
        read_validation(tmp_path)


def test_a_line_with_no_tab_is_skipped_and_named(tmp_path, capsys):
    pairs, _ = corpus.read_corpus(write(tmp_path, {"a.txt": TABBED + "Oops\n"}))
    assert pairs == PAIRS
    assert "line 302 of" in capsys.readouterr().err


def test_a_missing_translation_keeps_the_files_aligned(tmp_path):
    pairs, _ = corpus.read_corpus(write(tmp_path, {"a.es": "uno\n\ntres\ncuatro\n", "a.en": "one\ntwo\nthree\n\n"}))
    assert pairs == [("uno", "one"), ("", "two"), ("tres", "three"), ("cuatro", "")]


def test_a_validation_file_replaces_the_derived_split(tmp_path):
    files = {"train.txt": TABBED, "dev.es": "Hola.\nHola.\n", "dev.en": "Hi.\nHello.\n"}
    assert corpus.read_corpus(write(tmp_path, files)) == (PAIRS, [("Hola.", "Hi.")])
    assert read_validation(tmp_path) == [("Hola.", "Hi.")]


@given(st.lists(st.text('añ "\u00a0', max_size=6), min_size=2, max_size=9))
def test_the_judge_and_the_homework_hold_out_the_same_pairs(tmp_path, cells):
    lines = [f"{english}\t{spanish}\n" for english, spanish in itertools.pairwise(cells)]
    write(tmp_path, {"a.txt": "".join(lines) + "Yes.\tSí.\n"})
    assert read_validation(tmp_path) == corpus.read_corpus(tmp_path)[1]


@pytest.mark.parametrize(
    ("files", "ours"),
    [
        ({"spa.txt": TABBED}, True),
        ({"a.es": SPANISH, "a.en": ENGLISH}, True),
        ({"train.txt": ENGLISH, "valid.txt": ENGLISH}, False),
        ({"in_domain_dev.tsv": "gj04\t1\t\tThe cat sat.\n"}, False),
        ({"Spanish.txt": "Abana\n", "English.txt": "Abbas\n", "Czech.txt": "Abl\n"}, False),
    ],
)
def test_another_assignments_data_is_not_claimed(tmp_path, files, ours):
    assert recognises(write(tmp_path, files)) == ours


def test_a_corpus_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "MAX_BYTES", 100)
    with pytest.raises(UserError, match="larger than"):
        corpus.read_corpus(write(tmp_path, {"a.txt": TABBED}))


def test_memory_grows_no_faster_than_the_corpus(tmp_path):
    def peak(lines):
        write(tmp_path, {"a.txt": "".join(f"It is {n:06}.\tSon las {n:06}.\n" for n in range(lines))})
        tracemalloc.start()
        pairs, validation = corpus.read_corpus(tmp_path)
        without_overlap(clean_pairs(pairs)[0], validation)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(20_000) < 13 * peak(2_000)  # hash tables grow in jumps


sentences = st.text("ab \t", max_size=12)


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.tuples(sentences, sentences)))
def test_cleaning_accounts_for_every_pair_and_is_idempotent(pairs):
    kept, dropped = clean_pairs(pairs, max_words=3, max_ratio=2)
    assert len(kept) + sum(dropped.values()) == len(pairs)
    assert clean_pairs(kept, max_words=3, max_ratio=2) == (kept, {})


tokens = st.lists(st.integers(4, 9), min_size=1, max_size=9)


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.tuples(tokens, tokens), min_size=1), st.integers(1, 30))
def test_an_epoch_holds_each_example_once(examples, batch_tokens):
    groups = group_by_length(examples, batch_tokens)
    assert sorted(example for group in groups for example in group) == sorted(examples)
    assert all(group and sum(len(s) + len(t) + 1 for s, t in group[:-1]) < 2 * batch_tokens for group in groups)


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer(Tokenizer.learn([*PAIRS, ("¿Tío ti?", "It Tam tIi AM")], 60))


@settings(max_examples=60, derandomize=True)
@given(st.text('IiTtam "1.', max_size=20))
def test_english_comes_back_as_it_went_in(tokenizer, text):
    assert tokenizer.decode(tokenizer.encode_target(text)) == " ".join(text.split())


def test_the_capital_of_a_spanish_sentence_does_not_matter(tokenizer):
    assert tokenizer.encode_source("¿Tengo 3 años?") == tokenizer.encode_source("¿tengo  3 an\u0303os?")
