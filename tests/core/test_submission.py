"""Untidy submissions open like the clean bundle, and unusable ones get one line."""

import os
import stat
import struct
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.submission import SubmissionError, layout, open_submission
from tests.core.zips import PACKAGE, make_folder, make_zip, read_folder, under

MARKERS = ("language.py", "models.py", "names")
CLEAN = under("homework/")
HANDOUT = {
    "grader/__init__.py": b"",
    "grader/assignments/__init__.py": b"",
    "grader/assignments/names/rubric.py": b"",
    "tests/overlays/__init__.py": b"",
    "tests/overlays/language.py": b"",
    "data/train.txt": b"text",
    ".venv/lib/site-packages/other/__init__.py": b"",
    ".venv/lib/site-packages/other/models.py": b"",
    "log/language/run/checkpoint.th": b"",
    "bundle.py": b"",
}
UNTIDY = {
    "clean": CLEAN,
    "macOS": CLEAN | under("__MACOSX/homework/._") | {"homework/.DS_Store": b"", "homework/._models.py": b"\0"},
    "Windows": {name.replace("/", "\\"): contents for name, contents in CLEAN.items()},
    "no top folder": PACKAGE,
    "dot for a top folder": under("./"),
    "named after the student": under("José Núñez hw5/"),
    "one enclosing folder": under("submit/homework/"),
    "two enclosing folders": under("data/final version/homework/"),
    "the whole handout": under("seqlab/", CLEAN | HANDOUT),
    "caches, logs and data inside": CLEAN | under("homework/", {"__pycache__/a.pyc": b"", "log/a": b"", "data/b": b""}),
    "a notebook's copies": CLEAN | {"homework/.ipynb_checkpoints/models.py": b"old"},
    "the same package twice": CLEAN | under("homework copy/"),
    "a loose copy of one file": CLEAN | {"language.py": b"old"},
}


def opened(path, tmp_path):
    open_submission(path, MARKERS, tmp_path / "out" / "homework")
    return read_folder(tmp_path / "out" / "homework")


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_zip_opens_like_the_clean_one(form, tmp_path):
    assert opened(make_zip(tmp_path / "a.zip", UNTIDY[form]), tmp_path) == PACKAGE


@pytest.mark.parametrize("form", [form for form in UNTIDY if form != "Windows"])
def test_and_so_does_the_folder_that_it_unpacks_to(form, tmp_path):
    assert opened(make_folder(tmp_path / "in", UNTIDY[form]), tmp_path) == PACKAGE


@pytest.mark.parametrize("name", ["abc123-1.zip", "my home work (2).ZIP", "Núñez.zip", "download"])
def test_the_zip_may_have_any_name(name, tmp_path):
    assert opened(make_zip(tmp_path / name, CLEAN), tmp_path) == PACKAGE


def test_the_20_mb_count_the_package_alone(tmp_path):
    large = os.urandom(22_000_000)
    assert opened(make_zip(tmp_path / "a.zip", CLEAN | {"data/big": large}, zipfile.ZIP_STORED), tmp_path) == PACKAGE
    with pytest.raises(SubmissionError, match=r"limit of 20 MB.*big\.th"):
        opened(make_zip(tmp_path / "b.zip", CLEAN | {"homework/big.th": large}, zipfile.ZIP_STORED), tmp_path)


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "is empty"),
        (CLEAN | under("old/") | {"old/models.py": b"other"}, "two different packages, homework and old"),
        ({"abc123.zip": b"PK"}, "only another zip"),
        ({"work.ipynb": b"{}"}, "notebook"),
        ({"essay.pdf": b""}, "holds no homework"),
        (CLEAN | {"homework/../../escape.py": b""}, "leaves its folder"),
        (CLEAN | {"..\\escape.py": b""}, "leaves its folder"),
        (CLEAN | {"/escape.py": b""}, "leaves its folder"),
        (CLEAN | {"homework/C:/escape.py": b""}, "leaves its folder"),
        (CLEAN | {link("homework/secret.py"): b"../../valid.txt"}, "holds a link"),
        (CLEAN | {"homework/models.py/inner.py": b""}, "clash"),
        (CLEAN | {"homework/" + "n" * 300: b""}, "too long"),
        (CLEAN | {"homework/" + "a/" * 30 + "b.py": b""}, "folders deep"),
        (CLEAN | {f"homework/{number}.py": b"" for number in range(2001)}, "the limit is 2,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_zip_is_refused_with_the_cause(files, cause, tmp_path):
    with pytest.raises(SubmissionError, match=cause):
        opened(make_zip(tmp_path / "a.zip", files), tmp_path)
    assert not list(tmp_path.rglob("escape.py"))


def patched(data, offset, value):
    """`data` with a field changed in the first entry of its listing."""
    start = data.index(b"PK\x01\x02") + offset
    return data[:start] + value + data[start + len(value) :]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: b"Rar!\x1a\x07\x00" + bytes(99), "RAR"),
        (lambda data: b'{\n "cells": []}', "notebook"),
        (lambda data: b"<!DOCTYPE html>", "web page"),
        (lambda data: patched(data, 8, b"\x01"), "encrypted"),
        (lambda data: patched(data, 10, b"\x0c"), "compression"),
        (lambda data: patched(data, 24, struct.pack("<I", 4_000_000_000)), "over the limit of 1,000 MB"),
        (lambda data: patched(data, 24, struct.pack("<I", 200_000_000)), "over the limit of 100 MB"),
    ],
)
def test_a_damaged_zip_is_refused_with_the_cause(damage, cause, tmp_path):
    path = make_zip(tmp_path / "a.zip", CLEAN)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(SubmissionError, match=cause):
        opened(path, tmp_path)


def test_an_entry_that_understates_its_size_is_not_unpacked(tmp_path):
    path = make_zip(tmp_path / "a.zip", {"homework/language.py": bytes(5_000_000)})
    path.write_bytes(patched(path.read_bytes(), 24, struct.pack("<I", 10)))
    with pytest.raises(SubmissionError, match="damaged"):
        opened(path, tmp_path)
    assert sum(map(len, read_folder(tmp_path / "out").values())) <= 10


def test_a_million_entries_are_refused_before_they_are_listed(tmp_path, monkeypatch):
    data = make_zip(tmp_path / "a.zip", {"a": b""}).read_bytes()
    start, end = data.index(b"PK\x01\x02"), data.index(b"PK\x05\x06")
    listing = data[start:end] * 1_000_000
    tail = struct.pack("<4s4H2IH", b"PK\x05\x06", 0, 0, 1, 1, len(listing), start, 0)  # it claims to hold one
    (tmp_path / "a.zip").write_bytes(data[:start] + listing + tail)
    monkeypatch.setattr(zipfile, "ZipInfo", None)
    with pytest.raises(SubmissionError, match="more than 30,000 files"):
        opened(tmp_path / "a.zip", tmp_path)


def test_too_many_entries_or_bytes(tmp_path, monkeypatch):
    path = make_zip(tmp_path / "a.zip", CLEAN)
    monkeypatch.setattr(layout, "MAX_ENTRIES", 3)
    for source in (path, make_folder(tmp_path / "in", CLEAN)):
        with pytest.raises(SubmissionError, match="more than"):
            opened(source, tmp_path)
    monkeypatch.setattr(layout, "MAX_ZIP_BYTES", 10)
    with pytest.raises(SubmissionError, match="over the limit"):
        opened(path, tmp_path)


def test_a_folder_may_link_to_its_data_but_to_nothing_else(tmp_path):
    folder = make_folder(tmp_path / "in", PACKAGE)
    (folder / "data").symlink_to(tmp_path)
    assert opened(folder, tmp_path) == PACKAGE
    (folder / "answers.md").symlink_to(folder / "tcn.th")
    with pytest.raises(SubmissionError, match="holds a link"):
        opened(folder, tmp_path)


@given(st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), min_size=1, max_size=6))
def test_any_damage_gives_a_package_or_one_line(tmp_path_factory, changes):
    folder = tmp_path_factory.mktemp("fuzz")
    data = bytearray(make_zip(folder / "a.zip", CLEAN).read_bytes())
    for place, value in changes:
        data[place % len(data)] = value
    (folder / "a.zip").write_bytes(data)
    try:
        assert set(opened(folder / "a.zip", folder).values()) <= set(PACKAGE.values())
    except SubmissionError as error:
        assert "a.zip" in str(error)


@given(st.lists(st.lists(st.sampled_from(["..", ".", "", "a", "names", "models.py", "\\", "c:"]), max_size=5)))
def test_no_layout_writes_outside_the_destination(tmp_path_factory, paths):
    folder = tmp_path_factory.mktemp("fuzz")
    try:
        opened(make_zip(folder / "a.zip", {"/".join(path) or "a": b"" for path in paths}), folder)
    except SubmissionError as error:
        assert "a.zip" in str(error)
    assert all(name == "a.zip" or name.startswith("out/homework/") for name in read_folder(folder))
