"""The reader of name lists, and the built-in lists."""

import json
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.assignments.names import builtin
from grader.assignments.names.data import looks_like_names, mistype
from grader.assignments.names.staff import baseline
from grader.checking import Ramp
from grader.staff.places import targets_of
from seqlab.data import DataError
from seqlab.data.names import read_lists

NAMES = ["O'Neil", "Ó Briain", "'t Hart", "Davis, Jr.", "Names"]
CLEAN = "\n".join(NAMES) + "\n"


def folder_with(folder, irish):
    (folder / "Irish.txt").write_bytes(irish if isinstance(irish, bytes) else irish.encode())
    (folder / "Korean.TXT").write_text("Kim\n", encoding="utf-8")
    return folder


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
        "The names of Ireland (1911)\n" + CLEAN,
        "From the parish books\n=====\n" + CLEAN,
        "Irish:\n" + CLEAN,
        "".join(f"{number}. {name}\n" for number, name in enumerate(NAMES, 1)),
        "".join(f"- {name}\n" for name in NAMES),
        CLEAN.replace("\n", "\u2028"),
        CLEAN.replace("\n", "\x0b").replace(" ", " \u2003"),
        CLEAN.replace("\n", "\u200b\0\n"),
    ],
)
def test_lists_as_people_save_them_read_like_clean_ones(tmp_path, text):
    (tmp_path / "._Irish.txt").write_bytes(b"\x00\x05\x16\x07\xff")
    (tmp_path / "README.txt").write_text("Lists of names\n", encoding="utf-8")
    (tmp_path / "CREDITS.txt").write_text("Collected by the parish\n", encoding="utf-8")
    assert read_lists(folder_with(tmp_path, text)) == {"Irish": NAMES, "Korean": ["Kim"]}


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("", "Irish.txt holds no names"),
        ("name\n\n", "Irish.txt holds no names"),
        ("Ryan\n\n김\n", "Irish.txt, line 3: this name has no Latin letters"),
        ("Ryan\nKelly,412\n", "Irish.txt, line 2: .* one name"),
        ("Ryan\t412\n", "Irish.txt, line 1: .* one name"),
        ("1 Ryan\n2 Kelly\n", "line 1: this has a number"),
        ("Ryan, 412\n", "line 1: this has a number"),
        ("Ryan\n412\n", "line 2: this has a number"),
        ("Ryan, Kelly, Walsh\n", "line 1: .* one name"),
        ("Ryan | Kelly\n", "line 1: .* one name"),
        ("a" * 101, "line 1: .* at most 100 characters"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_list_gets_one_line_with_the_cause(tmp_path, contents, cause):
    with pytest.raises(DataError, match=cause):
        read_lists(folder_with(tmp_path, contents))


def test_limits(tmp_path):
    with pytest.raises(DataError, match="holds 0"):
        read_lists(tmp_path)
    with (folder_with(tmp_path, "") / "Irish.txt").open("wb") as file:
        file.truncate(20_000_001)
    with pytest.raises(DataError, match="larger than 20 MB"):
        read_lists(tmp_path)


@given(st.lists(st.sampled_from([*"aÉ김\u0301 '\"’,;#\t\r\n\n\n\ufeff1", "name", "Surname\n", "Li\n"]), max_size=25))
def test_any_text_is_refused_in_one_line_or_gives_tidy_names(tmp_path, pieces):
    try:
        names = read_lists(folder_with(tmp_path, "".join(pieces)))["Irish"]
    except DataError as error:
        assert "Irish.txt" in str(error) and "\n" not in str(error)
    else:
        assert names and all(name == " ".join(name.split()) and name.isprintable() for name in names)


@pytest.mark.parametrize("first", ["Mac Giolla Bhríde\n", "English", "Nameth"])
def test_a_first_name_is_not_taken_for_a_title(tmp_path, first):
    assert read_lists(folder_with(tmp_path, f"{first}\n{CLEAN}"))["Irish"] == [first.strip(), *NAMES]


def test_a_class_that_was_saved_as_a_table_is_not_left_out(tmp_path):
    (folder_with(tmp_path, CLEAN) / "Irish.csv").write_text("Ryan\n", encoding="utf-8")
    assert list(read_lists(tmp_path)) == ["Irish", "Korean"]
    (tmp_path / "Welsh.csv").write_text("Jones\n", encoding="utf-8")
    with pytest.raises(DataError, match=r"Welsh\.csv would be left out"):
        read_lists(tmp_path)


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


def test_the_baseline_guesses_from_one_letter(tmp_path):
    folder_with(tmp_path, "Kelly\nKeane\nRyan\nOrm\n")  # against Kim: K is wrong for two of four, and m for one
    assert baseline(tmp_path) == {"accuracy": (3 / 4 + 1) / 2}


def test_the_built_in_lists(tmp_path):
    builtin.build(tmp_path, lambda sequence, _: sequence)
    lists = read_lists(tmp_path)
    assert (len(lists), sum(map(len, lists.values()))) == (20, 14133)
    assert "Suzuki" in lists["Japanese"]
    assert "Chen" in lists["Chinese"]
    assert looks_like_names(tmp_path)
    assert 0 <= builtin.TARGETS["accuracy"]["zero"] - baseline(tmp_path)["accuracy"] < 0.01


@pytest.mark.parametrize(
    ("stored", "used"), [((0.05, 0.95), (0.29, 0.95)), ((0.05, 0.9), (0.05, 0.9)), (None, (0.29, 0.93))]
)
def test_only_the_first_built_in_targets_are_renewed(tmp_path, stored, used):
    if stored:
        ramp = dict(zip(("zero", "full"), stored, strict=True))
        (tmp_path / "targets.json").write_text(json.dumps({"accuracy": ramp}), encoding="utf-8")
    assert targets_of("names", tmp_path) == {"accuracy": Ramp(*used)}
