"""Corpora as people save them, cleaning, batching and the tokenizer."""

import tracemalloc
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.assignments.translation.staff import setup
from grader.staff.data.splitting import Secret
from homework.translation import __main__ as script
from homework.translation import clean_pairs
from homework.translation.data import group_by_length
from homework.translation.tokenizer import Tokenizer
from seqlab.data import DataError
from seqlab.data import translation as corpus
from seqlab.data.translation import Examples, is_corpus, read_pairs, read_validation

PAIRS = [(f"Tengo {n} años.", f"I am {n} years old.") for n in range(300)]
PAIRS.insert(3, ('Dijo "sí" ayer.', 'He said "yes" yesterday.'))
TABBED = "".join(f"{english}\t{spanish}\n" for spanish, english in PAIRS)
SPANISH, ENGLISH = ("".join(f"{pair[side]}\n" for pair in PAIRS) for side in (0, 1))
HELD_OUT = [pair for pair in PAIRS if zlib.crc32(pair[0].encode()) % 100 == 0]


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"'


def table(row):
    return "".join(row.format(n=n, es=es, en=en) + "\n" for n, (es, en) in enumerate(PAIRS))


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
    "the Spanish first": {"a.txt": "".join(f"{es}\t{en}\n" for es, en in PAIRS)},
    "ids": {"a.tsv": table("{n}\t{en}\t9{n}\t{es}")},
    "ids, languages and scores": {"a.tsv": table("s-{n}\tspa\t{es}\teng\t{en}\t0.{n}")},
    "a label first": {"a.tsv": table("news\t{en}\t{es}")},
    "an empty column first": {"a.tsv": table("\t{en}\t{es}")},
    "header with ids": {"a.tsv": "en_id\tEN_text\tes_id\tES_text\n" + table("{n}\t{en}\t{n}\t{es}")},
    "header without languages": {"a.tsv": "Source\tTarget\n" + TABBED},
    "header again": {"a.tsv": "en\tes\n" + TABBED.replace("I am 9 ", "en\tes\nI am 9 ")},
    "line break in a cell": {"a.tsv": TABBED.replace("I am 7 years old.", '"I am 7\nyears old."')},
    "commas": {"a.csv": "english,spanish\n" + "".join(f"{quoted(en)},{quoted(es)}\n" for es, en in PAIRS)},
    "semicolons": {"a.txt": TABBED.replace("\t", ";")},
    "aligned, with ids": {"a.es": table("{n}\t{es}"), "a.en": table("{n}\t{en}")},
    "aligned, with headers": {"a.es": "Spanish\n" + SPANISH, "a.en": "English\n" + ENGLISH},
    "aligned": {"talks.es-en.es": SPANISH, "talks.es-en.en": ENGLISH},
    "aligned by name": {"Spanish.txt": SPANISH + "\n\n", "English.txt": ENGLISH.rstrip()},
    "aligned, one spaced out": {"a.spa": SPANISH.replace("\n", "\r\n\r\n"), "a.eng": "\ufeff" + ENGLISH},
}
BAD_CORPUS = {
    "has 301 sentences and a.en has 302": {"a.es": SPANISH, "a.en": ENGLISH + "One more.\n"},
    "line 1 of .*a.txt has no tab": {"a.txt": ENGLISH},
    "no two columns of sentences": {"a.tsv": table("{n}\t{en}")},
    "line 302 of .* has a ',' too many": {"a.csv": TABBED.replace("\t", ",") + "Yes, sir.,Sí.\n"},
    "no line with both": {"a.tsv": "en\tes\n" + table("{en}\t")},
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
    assert list(read_pairs(write(tmp_path, SAME_CORPUS[name]))) == PAIRS
    assert read_validation(tmp_path) == HELD_OUT


@pytest.mark.parametrize("message", BAD_CORPUS)
def test_an_unusable_corpus_gets_one_line(tmp_path, message):
    with pytest.raises(DataError, match=message):
        read_validation(write(tmp_path, BAD_CORPUS[message]))


def test_staff_split_the_sentences_of_a_table_with_ids(tmp_path):
    made = setup.split(write(tmp_path, SAME_CORPUS["ids"]), Secret(bytes(32)))
    lines = "".join([*made.public.values(), *made.hidden.values()]).splitlines()
    assert sorted(lines) == sorted(TABBED.splitlines())


@pytest.mark.parametrize("line", ["Oops", "A tab\tin it.\tUn tabulador."])
def test_a_line_with_other_columns_is_skipped_and_named(tmp_path, capsys, line):
    assert list(read_pairs(write(tmp_path, {"a.txt": TABBED + line}))) == PAIRS
    assert "line 302 of" in capsys.readouterr().err


def test_the_name_of_a_language_can_be_a_pair(tmp_path):
    assert list(read_pairs(write(tmp_path, {"a.txt": "English\tInglés\n"}))) == [("Inglés", "English")]


def test_a_missing_translation_keeps_the_files_aligned(tmp_path):
    write(tmp_path, {"a.es": "uno\n\ntres\ncuatro\n", "a.en": "one\ntwo\nthree\n\n"})
    assert list(read_pairs(tmp_path)) == [("uno", "one"), ("", "two"), ("tres", "three"), ("cuatro", "")]


def test_a_validation_file_replaces_the_derived_split(tmp_path):
    write(tmp_path, {"train.txt": TABBED, "dev.es": "Hola.\nHola.\n", "dev.en": "Hi.\nHello.\n"})
    assert list(read_pairs(tmp_path)) == PAIRS
    assert read_validation(tmp_path) == [("Hola.", "Hi.")]


@given(st.text('añ1 ",;\t\n\u00a0\x00', max_size=30))
def test_any_text_gives_tidy_pairs_or_one_line(tmp_path, text):
    try:
        pairs = list(read_pairs(write(tmp_path, {"a.txt": text})))
    except DataError as error:
        assert "a.txt" in str(error) and "\n" not in str(error)
    else:
        assert all(side == " ".join(side.split()) for pair in pairs for side in pair)


def test_the_baseline_is_the_best_that_needs_no_training(tmp_path):
    known = "I eat the {1} now .\tYo como el {0} ahora .\nThey see a {1} here !\tEllos ven un {0} aquí !\n"
    training = "".join(known.format(*words) for words in (("pan", "bread"), ("pez", "fish")))
    write(tmp_path, {"train.tsv": training, "valid.tsv": "I eat the bread now !\tYo como el pan ahora !\n"})
    assert setup.baseline(tmp_path)["bleu"] == pytest.approx(100 * (5 / 6 * 4 / 5 * 3 / 4 * 2 / 3) ** 0.25)


@pytest.mark.parametrize(
    ("files", "ours"),
    [
        ({"spa.txt": TABBED}, True),
        ({"a.es": SPANISH, "a.en": ENGLISH}, True),
        (SAME_CORPUS["ids"], True),
        (SAME_CORPUS["commas"], True),
        ({"train.txt": ENGLISH, "valid.txt": ENGLISH}, False),
        ({"in_domain_dev.tsv": "gj04\t1\t\tThe cat sat.\n"}, False),
        ({"Spanish.txt": "Abana\n", "English.txt": "Abbas\n", "Czech.txt": "Abl\n"}, False),
    ],
)
def test_another_assignments_data_is_not_claimed(tmp_path, files, ours):
    assert is_corpus(write(tmp_path, files)) == ours


def test_a_corpus_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "MAX_BYTES", 100)
    with pytest.raises(DataError, match="larger than"):
        read_validation(write(tmp_path, {"a.txt": TABBED}))


def test_a_pair_takes_little_memory(tmp_path, tokenizer):
    numbers = (f"{n // 100:03} {n % 100:02}" for n in range(5000))  # few words: their cache has a limit of its own
    write(tmp_path, {"a.txt": "".join(f"I am {number}.\tTengo {number}.\n" for number in numbers)})
    tracemalloc.start()
    examples = script.encode(script.training_pairs(script.Settings(data=[str(tmp_path)])), tokenizer)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 150 * len(examples) and peak < 350 * len(examples)


@settings(max_examples=60, derandomize=True)
@given(st.text("amos te.¿ñ李 ", max_size=30))
def test_words_are_encoded_alone_as_they_are_in_their_sentence(tokenizer, text):
    sentence = " ".join(["1", *text.split()])
    assert tokenizer._encode(sentence) == tokenizer._pieces.encode(sentence)


@given(st.lists(st.tuples(st.text(max_size=1), st.text(max_size=1))), st.integers(1, 4))
def test_draining_keeps_the_order_and_empties_the_list(pairs, at_once):
    left = pairs[:]
    assert [pair for some in corpus.drain(left, at_once) for pair in some] == pairs and not left
    later = corpus.packed(left := pairs[:])
    assert not left and list(later) == pairs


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
    groups = list(group_by_length(Examples(examples), batch_tokens))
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
