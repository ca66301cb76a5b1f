from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.staff import StaffError
from grader.staff.data import splitting
from grader.staff.data.splitting import Secret, deal, fingerprints, passages, split_text
from tests.setup.samples import sentences, speeches

SECRETS = st.binary(min_size=32, max_size=32)
BACKGROUND = sentences(200)
WORDS = st.sampled_from(["we", "the", "people", "of", "states"])


def sides_of(items, secret, **options):
    sides = deal(items, lambda item: [item], Secret(secret), **{"share": 0.3, "most": 1000, "least": 0} | options)
    return sides.training, sides.validation, sides.test


def are_near_copies(one, other):
    """The definition, by brute force."""
    one, other = one.split(), other.split()
    shorter = [{tuple(w[:gap] + w[gap + 1 :]) for gap in range(len(w) + 1)} for w in (one, other)]
    runs = [{tuple(w[start : start + 12]) for start in range(len(w) - 11)} for w in (one, other)]
    return one == other or any(len(text) >= 5 for text in shorter[0] & shorter[1]) or bool(runs[0] & runs[1])


@st.composite
def families(draw):
    """Texts, some of them edited copies of the one before."""
    texts = []
    for words in draw(st.lists(st.lists(WORDS, min_size=1, max_size=30), max_size=6)):
        for _ in range(draw(st.integers(1, 3))):
            texts.append(" ".join(words))
            at = draw(st.integers(0, len(words)))
            words = words[:at] + draw(st.lists(WORDS, max_size=1)) + words[at + draw(st.integers(0, 1)) :]
    return texts


@given(families(), SECRETS)
def test_every_item_is_on_one_side_with_its_near_copies(texts, secret):
    sides = sides_of(texts + BACKGROUND, secret)
    assert sorted(item for side in sides for item in side) == sorted(texts + BACKGROUND)
    for one, other in combinations(texts, 2):
        if are_near_copies(one, other):
            assert [one in side for side in sides] == [other in side for side in sides]


@given(SECRETS)
def test_case_accents_and_punctuation_make_no_new_item(secret):
    spellings = ["¿Dónde está?", "donde esta", "DO\u0301NDE, ESTA\u0301!"]
    assert sorted(len({*side} & {*spellings}) for side in sides_of(spellings + BACKGROUND, secret)) == [0, 0, 3]


@given(SECRETS, st.permutations(BACKGROUND[:40]))
def test_the_side_depends_on_the_secret_and_not_on_order_or_company(secret, shuffled):
    whole, part = sides_of(BACKGROUND, secret), sides_of(shuffled, secret)
    assert [set(side) for side in part] == [set(side) & set(shuffled) for side in whole]
    assert sides_of(BACKGROUND, bytes(byte ^ 1 for byte in secret)) != whole


def test_pairs_that_share_either_sentence_stay_together():
    pairs = [
        pair for a, b, c in zip(*(sentences(99, seed) for seed in range(3)), strict=True) for pair in [(a, b), (c, b)]
    ]
    sides = deal(pairs, lambda pair: pair, Secret(bytes(32)), share=0.3, most=1000, least=10)
    assert not {b for _, b in sides.test} & {b for _, b in sides.training + sides.validation}


def test_held_out_data_has_the_size_that_was_asked_for():
    items = sentences(3000)
    assert [len(side) for side in sides_of(items, bytes(32))] == pytest.approx([1200, 900, 900], abs=100)
    assert [len(side) for side in sides_of(items, bytes(32), most=100)] == pytest.approx([2800, 100, 100], abs=50)
    with pytest.raises(StaffError, match="too little to split"):
        sides_of(items[:1] * 3000, bytes(32), least=1)


@given(st.lists(st.sampled_from(["\n", "\n\n", ". ", " ", "é", "word " * 150, "x" * 2500])).map("".join))
def test_passages_join_to_the_text(text):
    assert "".join(passages(text)) == text


def test_held_out_text_has_only_characters_that_students_have_seen(tmp_path):
    lines = [f"{line}{chr(0x2500 + number)}\n" for number, line in enumerate(speeches().splitlines())]
    (tmp_path / "a.txt").write_text("".join(lines), encoding="utf-8")
    split = split_text(tmp_path, Secret(bytes(32)))
    assert set(split.hidden["valid.txt"] + split.public["valid.txt"]) <= set(split.public["train.txt"])


def test_a_rare_space_still_parts_words_in_held_out_text(tmp_path):
    hidden = split_text_of(tmp_path, speeches()).hidden["valid.txt"]
    line = max(hidden.splitlines(), key=len)
    for space in "\u00a0\u2009":
        assert split_text_of(tmp_path, speeches().replace(line, line.replace(" ", space))).hidden["valid.txt"] == hidden


def split_text_of(folder, text):
    (folder / "a.txt").write_text(text, encoding="utf-8")
    return split_text(folder, Secret(bytes(32)))


def halves(secret):
    """An item is as hard as its place in BACKGROUND."""

    def unevenness(hidden):
        return np.abs(hidden @ (np.arange(200) - 99.5))

    sides = deal(BACKGROUND, lambda item: [item], secret, share=0.5, most=1000, least=10, unevenness=unevenness)
    return [[BACKGROUND.index(item) for item in side] for side in (sides.training, sides.validation, sides.test)]


def test_halves_are_equally_hard_and_stay_as_they_were_handed_out():
    spelled = [splitting.words(item) for item in BACKGROUND]
    training, validation, test = first = halves(Secret(b"one"))
    assert not training and len(test) == 100 and sorted(validation + test) == [*range(200)]
    assert np.mean(test) == pytest.approx(np.mean(validation), abs=0.1)  # by chance, they are 8 apart
    assert halves(Secret(b"one")) == first != halves(Secret(b"two"))
    assert halves(Secret(b"two", fingerprints(spelled[item] for item in validation))) == first
    with pytest.raises(StaffError, match="only 0 of these 200"):
        halves(Secret(b"one", fingerprints(spelled)))
