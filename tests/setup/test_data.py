import json
import os
import shutil
from pathlib import Path

import pytest

from grader import assignments
from grader.assignments.dictionary.staff import baseline
from grader.staff import StaffError
from grader.staff.data import sources
from grader.staff.data.splitting import words
from seqlab.data import DataError
from seqlab.data.curve import BUILT_IN_CURVES, read_curve
from tests.overlays import ROOT
from tests.setup.samples import contents, sentences, zipped

HELD_OUT = {
    "language": "valid.txt",
    "acceptability": "dev.tsv",
    "charrnn": "valid.txt",
    "translation": "valid.tsv",
    "dictionary": "valid.tok",
}


def runs_of(text):
    spelled = words(text.decode())
    return {spelled[start : start + 12] for start in range(len(spelled) - 11)}


@pytest.mark.slow
def test_all_the_built_in_sets(staff):
    assert staff("data") == 0
    for name in assignments.available():
        public, hidden = (contents(Path("course", side, name)) for side in ("public", "hidden"))
        differing = {file for file in hidden if hidden[file] != public.get(file)}
        assert differing == {"hidden.json", HELD_OUT.get(name, "hidden.json")}
        if name in ("acceptability", "translation", "dictionary"):
            handed_out = {line for file in public if not file.endswith(".npz") for line in public[file].splitlines()}
            assert handed_out.isdisjoint(hidden[HELD_OUT[name]].splitlines())
    # These two come from the same speeches, and a student has both.
    public, hidden = (
        set().union(
            *(runs_of(path.read_bytes()) for name in ("language", "charrnn") for path in side.glob(f"{name}/{files}"))
        )
        for side, files in ((Path("course/public"), "*.txt"), (Path("course/hidden"), "valid.txt"))
    )
    assert len(hidden & public) < 0.05 * len(hidden)


def test_own_text_is_split_three_ways(small_course):
    public, hidden = (contents(small_course / side / "language") for side in ("public", "hidden"))
    assert public.keys() == hidden.keys() - {"hidden.json"} == {"train.txt", "valid.txt", "targets.json"}
    sides = [public["train.txt"], public["valid.txt"], hidden["valid.txt"]]
    assert hidden["train.txt"] == sides[0]
    assert sorted(words(b"".join(sides).decode())) == sorted(words(Path("own/speeches.txt").read_text("utf-8")))
    assert runs_of(sides[2]) and not runs_of(sides[2]) & (runs_of(sides[0]) | runs_of(sides[1]))


def test_nothing_is_replaced_unless_told_and_the_secret_never(small_course, staff):
    before = contents(small_course)
    (small_course / "public/language/train.txt").write_bytes(b"edited")
    with pytest.raises(StaffError, match="already: add --force"):
        staff("data", "-a", "language")
    assert (small_course / "public/language/train.txt").read_bytes() == b"edited"
    assert staff("data", "--from", "own", "-a", "language", "--force") == 0
    assert contents(small_course).items() >= before.items()


def test_a_failed_replacement_loses_nothing(small_course, staff):
    before = contents(small_course)
    Path("short.txt").write_bytes(b"Too little text.")
    with pytest.raises(StaffError, match="too little to split"):
        staff("data", "--from", "short.txt", "-a", "language", "--force")
    with pytest.raises(StaffError, match="give the whole data set"):
        staff("data", "--from", "course/public", "--force")
    assert contents(small_course) == before


def test_a_lost_or_damaged_secret_is_not_made_anew(small_course, staff):
    (small_course / "secret").write_bytes(b"1234")
    with pytest.raises(StaffError, match="is damaged"):
        staff("data", "-a", "names")
    (small_course / "secret").unlink()
    with pytest.raises(StaffError, match="is missing"):
        staff("data", "-a", "names")


def test_each_course_has_its_own_secret_and_seed_but_all_of_the_names(staff):
    for out in ("one", "two"):
        assert staff("data", "-a", "names", "--out", out) == 0
    assert contents(Path("one/public")) == contents(Path("two/public"))
    assert len({json.loads(Path(out, "hidden/names/hidden.json").read_bytes())["seed"] for out in ("one", "two")}) == 2
    for path in Path("data/names").glob("*.txt"):
        assert Path("one/public/names", path.name).read_bytes() == path.read_bytes().replace("’".encode(), b"'")
    assert b"Faker" in Path("one/public/names/CREDITS.md").read_bytes()
    assert read_curve(Path("one/public/names/curve.json")) == read_curve(BUILT_IN_CURVES / "names.json")
    assert os.name == "nt" or not any(Path("one", name).stat().st_mode & 0o077 for name in ("secret", "hidden"))


def test_answers_to_the_local_checks_are_not_those_to_the_hidden_ones(small_course, submission, grade):
    """The failure's message quotes the check's random input."""
    package = submission()
    with (package / "language.py").open("a", encoding="utf-8") as file:
        file.write("def log_likelihood(model, some_text):\n    return -1.0\n")
    said = []
    for side in ("public", "public", "hidden"):
        report = grade(package, assignments=("language",), keyword="log_likelihood", data=small_course / side)
        said.append([check.message for check in report.assignments[0].parts[0].checks])
    assert said[0] == said[1] != said[2]


def test_a_spreadsheet_of_sentences(staff):
    rows = [f"{sentence};{number % 2}\r\n" for number, sentence in enumerate(sentences(300))]
    Path("mine.csv").write_bytes("".join(["\ufeffMy sentences\r\nSentence;Label\r\n", *rows]).encode())
    assert staff("data", "--from", "mine.csv", "-a", "acceptability") == 0
    paths = ["public/acceptability/train.tsv", "public/acceptability/dev.tsv", "hidden/acceptability/dev.tsv"]
    cells = [line.split("\t") for path in paths for line in Path("course", path).read_text("utf-8").splitlines()]
    assert sorted(f"{sentence};{label}\r\n" for _, label, _, sentence in cells) == sorted(rows)


def test_an_archives_paths_stay_inside(staff, office):
    Path("a.zip").write_bytes(zipped({"../../Irish.txt": "Kelly\n", "/x/Polish.txt": "Nowak\n"}))
    assert staff("data", "--from", "a.zip", "-a", "names") == 0
    assert {path.parent.name for path in office.glob("course/**/*.txt")} == {"names"}
    assert contents(office / "course/public/names") == {"Irish.txt": b"Kelly\n", "Polish.txt": b"Nowak\n"}


@pytest.mark.parametrize(
    ("name", "bytes_", "options", "says"),
    [
        ("a.txt", b"Text.", "", "say which assignment"),
        ("a.txt", b"caf\xe9", "-a charrnn", "not UTF-8"),
        ("a.pdf", b"%PDF", "-a charrnn", "no .txt file"),
        ("a.zip", b"PK", "-a names", "damaged or not an archive"),
        ("a.txt", b"x" * 2000, "-a charrnn", "the limit is"),
        ("a.tsv", b"1\tFine.\n2\tWhat?\n", "-a acceptability", "a.tsv, line 2: the label must be 0 or 1"),
    ],
)
def test_bad_data_is_refused_in_a_line(staff, monkeypatch, name, bytes_, options, says):
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    Path(name).write_bytes(bytes_)
    with pytest.raises((StaffError, DataError), match=says) as error:
        staff("data", "--from", name, *options.split())
    assert ".making" not in str(error.value)
    assert not list(Path("course").glob("*/*"))


@pytest.mark.slow
def test_the_two_halves_of_a_few_descriptions_give_the_same_score(staff, grade):
    Path("own").mkdir()
    shutil.copyfile(ROOT / "benchmarks/dictionary.tok", "own/concept_descriptions.tok")
    Path("course").mkdir()
    Path("course/secret").write_text("0" * 64, encoding="utf-8")
    assert staff("data", "--from", "own", "-a", "dictionary") == 0
    folders = [Path("own"), *(Path("course", side, "dictionary") for side in ("public", "hidden"))]
    reports = [grade(ROOT / "homework", assignments=("dictionary",), keyword="training", data=each) for each in folders]
    for whole, *sides in (
        [report.assignments[0].parts[-1].metrics["median_rank"] for report in reports],
        [baseline(each)["median_rank"] for each in folders],
    ):
        assert sides == pytest.approx([whole, whole], rel=0.1)
