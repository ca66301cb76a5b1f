"""An answer key is right for the data that the students were given."""

import re
from pathlib import Path

import pytest

from grader.staff.answer_key import COMPUTED, KEYS, write_key
from homework.acceptability import build_vocabulary
from homework.acceptability.corpus import read_split
from tests.overlays import ROOT
from tests.setup.samples import sentences


def test_the_word_numbers_are_those_of_the_split(staff):
    rows = [f"{at % 2}\t{sentence}{' professor' * (at % 3 == 0)}\n" for at, sentence in enumerate(sentences(300))]
    Path("own.tsv").write_text("".join(rows), encoding="utf-8")
    assert staff("data", "--from", "own.tsv", "-a", "acceptability", "--out", "my course") == 0
    key = Path("my course/answers/acceptability.md").read_text(encoding="utf-8")
    vocabulary = build_vocabulary(sentence for sentence, _ in read_split("my course/public/acceptability", "train"))
    assert f"professor: {vocabulary['professor']}\n" in key and "flowers: not among them" in key
    assert '--data "my course/public/acceptability"' in key
    assert all(Path(link).is_file() for link in re.findall(r"\]\(<(.*?)>", key))


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(KEYS.glob("[a-z]*.md")), ids=lambda page: page.stem)
def test_every_block_is_computed_again(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    key = write_key(page.stem, ROOT / "data" / page.stem, tmp_path).read_text(encoding="utf-8")
    before, after = ([block[0].rpartition("```text")[2] for block in COMPUTED.finditer(each)] for each in (text, key))
    assert len(after) == text.count("```python") and not set(before) & set(after)
    assert f"course/{page.stem}" not in key
