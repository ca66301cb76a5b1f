"""What students upload in place of a bundle, and bundles that began from an older handout."""

import gzip
import io
import json
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.staff import secrecy
from grader.staff.corrections import correct
from grader.staff.loose import lay_over
from grader.staff.places import Issued
from grader.submission import SubmissionError, layout, open_submission
from tests.classroom.cohort import HONEST, KINDS, MODELS, package, read_rows, tarred, write_download, zipped


def as_bytes(files):
    return {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}


def totals(batch):
    return {student: row["total"] or row["status"] for student, row in read_rows(batch.out / "grades.csv").items()}


def test_a_tar_and_loose_files_are_graded_like_the_bundle(batch, alone, tmp_path):
    right = as_bytes(package())
    loose = {"language-1.py": right["language.py"], "Models (2).py": right["models.py"], "tcn.th": right["tcn.th"]}
    files = {f"cy_33_{serial}_{name}": contents for serial, (name, contents) in enumerate(loose.items(), 900)}
    files |= {"ann_11_910_hw.tar.gz": tarred(package()), "di_44_911_main.py": b"print(1)"}
    files |= {"bo_22_912_hw.zip": KINDS["right"], "bo_22_913_language.py": b"(", "bo_22_914_log.tgz": tarred({})}
    said = batch(write_download(tmp_path / "d.zip", files)).said
    assert totals(batch) == dict.fromkeys(["11", "22", "33"], alone("right")) | {"44": "unusable"}
    assert "none of the files has a name from the handout (" in said


def test_an_unpacked_folder_and_a_file_that_was_sent_afterwards(batch, alone, tmp_path):
    batch(
        write_download(
            tmp_path / "zips", {f"{who}/homework/{n}": c for who in "ab" for n, c in as_bytes(package()).items()}
        )
    )
    assert totals(batch) == dict.fromkeys("ab", alone("right"))
    files = {"1-7 - A - Feb 1, 2027 120 AM/a.zip": KINDS["unwritten"]}
    files["1-7 - A - Feb 1, 2027 130 AM/language.py"] = package()["language.py"].encode()
    batch(write_download(tmp_path / "d.zip", files))
    assert totals(batch) == {"1": alone("right")}


def test_loose_files_go_into_their_assignments_folder(tmp_path):
    given = ["__init__.py", "names/__init__.py", "names/models.py", "names/data.py", "charrnn/gru.py", "models.py"]
    starter = write_download(tmp_path / "starter", dict.fromkeys(given, b"given"))
    sent = write_download(tmp_path / "sent", dict.fromkeys(["models-1.py", "weights.th", "answers.md"], b"mine"))
    lay_over(top := tmp_path / "package", {path.name: path for path in sent.iterdir()}, starter, ["names"])
    found = {path.relative_to(top).as_posix(): path.read_bytes() for path in top.rglob("*.*")}
    mine = dict.fromkeys(["names/models.py", "names/weights.th", "answers.md"], b"mine")
    assert found == dict.fromkeys(["__init__.py", "names/__init__.py", "names/data.py"], b"given") | mine


def opened(tmp_path, contents):
    (tmp_path / "a.tar.gz").write_bytes(contents)
    open_submission(tmp_path / "a.tar.gz", ["language.py"], tmp_path / "package")
    return {path.name: path.read_bytes() for path in (tmp_path / "package").iterdir()}


def with_member(**fields):
    buffer, member = io.BytesIO(), tarfile.TarInfo("homework/language.py")
    for name, value in fields.items():
        setattr(member, name, value)
    buffer.write(member.tobuf(tarfile.PAX_FORMAT) + bytes(1024))
    return gzip.compress(buffer.getvalue())


def test_a_tar_packed_or_not_gives_the_same_files(tmp_path):
    packed = tarred(package() | {"._models.py": "", "big.log": "x" * 50_000}, "./hw/")
    for place, contents in (("a", packed), ("b", gzip.decompress(packed))):
        (tmp_path / place).mkdir()
        assert opened(tmp_path / place, contents) == as_bytes(package())


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (tarred(package(), "../"), "leaves its folder"),
        (with_member(type=tarfile.SYMTYPE, linkname="other.py"), "holds a link"),
        (with_member(size=2 * 10**9), "over the limit of 1,000 MB"),
        (with_member(pax_headers={"comment": "x" * 10**6}), "is damaged"),
        (tarred(package())[:400], "is damaged or cut off"),
        (gzip.compress(b"def f(): pass"), "is no tar archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_tar_is_refused(tmp_path, contents, message):
    with pytest.raises(SubmissionError, match=f"a.tar.gz.* {message}"):
        opened(tmp_path, contents)


def test_a_tar_meets_the_limits_of_a_zip(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MAX_PACKAGE_ZIPPED", 500)
    with pytest.raises(SubmissionError, match="zipped, over the limit"):
        opened(tmp_path, tarred(package()))


@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 255)), max_size=4), st.integers(0, 5000))
def test_a_damaged_tar_is_opened_or_explained(tmp_path_factory, changes, length):
    contents = bytearray(gzip.decompress(tarred({"é" * 60 + ".md": "a", "language.py": "pass"})))
    for place, byte in changes:
        contents[place] = byte
    try:
        assert "language.py" in opened(tmp_path_factory.mktemp("tar"), gzip.compress(contents[:length]))
    except SubmissionError as error:
        assert "a.tar.gz" in str(error)


OLD, NEW = "20270101-aaaaaa", "20270108-bbbbbb"
FAULTY = MODELS.replace("[27, ", "[27, 27, ")  # a given line, in a file that students write in too


def test_a_fault_in_an_older_handout_costs_nothing(batch, alone, tmp_path, monkeypatch):
    for version, models in ((OLD, FAULTY), (NEW, MODELS)):
        write_download(tmp_path / version, as_bytes({"models.py": models, "__init__.py": ""}))
    monkeypatch.setattr(secrecy, "issued", lambda *_: [Issued(each, each, tmp_path / each) for each in (OLD, NEW)])

    def bundle(version, models, body=HONEST):
        record = {"handout.json": json.dumps({"versions": {"language": version}})} if version else {}
        return zipped(package(body) | {"models.py": models} | record)

    zips = {"old": bundle(OLD, FAULTY + "# mine\n"), "unsaid": bundle("", FAULTY), "own fault": bundle(NEW, FAULTY)}
    batch(write_download(tmp_path / "zips", {f"{name}.zip": contents for name, contents in zips.items()}))
    assert totals(batch)["old"] == totals(batch)["unsaid"] == alone("right") != totals(batch)["own fault"]
    notes = {student: row["note"] for student, row in read_rows(batch.out / "grades.csv").items()}
    assert notes == {"old": f"older handout: {OLD}", "unsaid": f"older handout: {OLD}", "own fault": ""}
    assert "Students who used an older handout" in (batch.out / "index.html").read_text(encoding="utf-8")
    assert "later corrections" in (batch.out / "feedback/old.html").read_text(encoding="utf-8")


def test_a_correction_leaves_the_students_own_lines_and_files(tmp_path):
    old = write_download(tmp_path / "old", {"a.py": b"1\n2\n3\nstub\n", "b.th": b"old", "c.th": b"old"})
    new = {"a.py": b"one\n2\n3\nother stub\n", "b.th": b"new", "c.th": b"new", "d.py": b"added"}
    mine = write_download(tmp_path / "mine", {"a.py": b"1\r\n2\r\n3\r\nmine\r\n", "b.th": b"old", "c.th": b"own"})
    assert correct(mine, old, write_download(tmp_path / "new", new))
    found = {path.name: path.read_bytes() for path in mine.iterdir()}
    assert found == new | {"a.py": b"one\n2\n3\nmine\n", "c.th": b"own"}
