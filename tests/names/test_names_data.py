"""The two readers of name lists, which must agree, and the built-in lists."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.assignments.names import builtin
from grader.assignments.names.data import looks_like_names, mistype, read_lists
from homework.common.errors import UserError
from homework.names.data import read_classes
from seqlab.data import DataError

NAMES = ["O'Neil", "Ó Briain", "'t Hart", "Davis, Jr.", "Names"]
CLEAN = "\n".join(NAMES) + "\n"
readers = pytest.mark.parametrize(
    "read", [read_lists, lambda folder: read_classes([folder])], ids=["judge", "homework"]
)


def folder_with(folder, irish):
    (folder / "Irish.txt").write_bytes(irish if isinstance(irish, bytes) else irish.encode())
    (folder / "Korean.TXT").write_text("Kim\n", encoding="utf-8")
    return folder


@readers
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").strip(),
        "\n \n" + CLEAN.replace("\n", "\n\n,,\n"),
        "Surname\n" + CLEAN,
        'From the parish books\n\n"last_name"\n---------\n' + CLEAN,
        "Irish surnames:\n# collected in 1911\n" + CLEAN,
        "".join(f'"{name}",\n' for name in NAMES),
        "".join(f"'{name}'\n" for name in NAMES),
        "".join(f" “{name}”\t\t\n" for name in NAMES),
        CLEAN.replace("'", "’").replace(" ", "\u00a0"),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_lists_as_people_save_them_read_like_clean_ones(read, tmp_path, text):
    (tmp_path / "._Irish.txt").write_bytes(b"\x00\x05\x16\x07\xff")
    (tmp_path / "README.txt").write_text("Lists of names\n", encoding="utf-8")
    assert read(folder_with(tmp_path, text)) == {"Irish": NAMES, "Korean": ["Kim"]}


@readers
@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("", "Irish.txt holds no names"),
        ("name\n\n", "Irish.txt holds no names"),
        ("Ryan\n\n김\n", "Irish.txt, line 3: this name has no Latin letters"),
        ("Ryan\nKelly,412\n", "Irish.txt, line 2: .* one name"),
        ("Ryan\t412\n", "Irish.txt, line 1: .* one name"),
        ("a" * 101, "line 1: .* at most 100 characters"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_list_gets_one_line_with_the_cause(read, tmp_path, contents, cause):
    with pytest.raises((UserError, DataError), match=cause):
        read(folder_with(tmp_path, contents))


@readers
def test_limits(read, tmp_path):
    with pytest.raises((UserError, DataError), match="holds 0"):
        read(tmp_path)
    with (folder_with(tmp_path, "") / "Irish.txt").open("wb") as file:
        file.truncate(20_000_001)
    with pytest.raises((UserError, DataError), match="larger than 20 MB"):
        read(tmp_path)


@given(st.lists(st.sampled_from([*"aÉ김\u0301 '\"’,;#\t\r\n\n\n\ufeff1", "name", "Surname\n", "Li\n"]), max_size=25))
def test_the_readers_agree_on_any_text(tmp_path, pieces):
    results = []
    for read in (read_lists, lambda folder: read_classes([folder])):
        try:
            results.append(read(folder_with(tmp_path, "".join(pieces))))
        except (UserError, DataError):
            results.append("refused")
    assert results[0] == results[1]


def test_only_lists_of_names_are_recognised(tmp_path):
    assert looks_like_names(folder_with(tmp_path, CLEAN))
    assert not looks_like_names(folder_with(tmp_path, "This is a line of a parallel text.\n" * 5))
    (tmp_path / "train.txt").write_text("Kim\n", encoding="utf-8")
    assert not looks_like_names(folder_with(tmp_path, CLEAN))


@given(st.text("abcé ", min_size=1, max_size=9), st.integers(0, 99))
def test_a_typo_is_one_slip_after_the_first_letter(name, seed):
    typo = mistype(name, np.random.default_rng(seed))
    assert typo[0] == name[0]
    assert any(typo.startswith(name[:i]) and typo.endswith(name[i + 2 :]) for i in range(len(name) + 1))
    assert abs(len(typo) - len(name)) <= 1


def test_the_built_in_lists(tmp_path):
    builtin.build(tmp_path, lambda sequence, _: sequence)
    lists = read_lists(tmp_path)
    assert lists == read_classes([tmp_path])
    assert (len(lists), sum(map(len, lists.values()))) == (20, 14133)
    assert "Suzuki" in lists["Japanese"]
    assert "Chen" in lists["Chinese"]
    assert looks_like_names(tmp_path)
