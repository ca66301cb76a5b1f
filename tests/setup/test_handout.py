import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from grader import assignments
from grader.course import Course, read_course
from grader.staff import StaffError
from grader.staff.assignment_setup import load_setup
from grader.staff.handout import pages
from grader.staff.handout.code import collect_code
from grader.staff.handout.command import assemble
from grader.staff.handout.leaks import find_leaks
from grader.staff.handout.markers import strip
from grader.staff.places import students_data
from tests.overlays import ROOT
from tests.setup.samples import contents, read, unzip

BLOCK = re.compile(r"^ *# BEGIN SOLUTION\n(.*?)^ *# END ", re.S | re.M)


@pytest.fixture(scope="module")
def files():
    """The handout of all six, by path: a file's text, or where it is copied from."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        return assemble(students_data(Path("data"), []), read_course(), "v1", "top", "all.zip")[0]


@pytest.fixture(scope="module")
def texts(files):
    return {name: text for name, text in files.items() if isinstance(text, str)}


def triples(text):
    lines = [line.strip() for line in text.splitlines() if line.strip() and "import " not in line]
    return {three for three in zip(lines, lines[1:], lines[2:], strict=False) if len("".join(three)) > 100}


def test_no_code_from_a_marked_block_is_handed_out(texts):
    """Found without the command's own parser or search."""
    marked = {path: BLOCK.findall(read(path)) for path in ROOT.glob("homework/**/*.py")}
    assert sum(map(len, marked.values())) > 50
    handed_out = set().union(*map(triples, texts.values()))
    for path, blocks in marked.items():
        starter = texts.get(path.relative_to(ROOT).as_posix(), "")
        outside = BLOCK.sub("", read(path))
        for block in blocks:
            assert not triples(block) & handed_out, path
            lines = [line for line in map(str.strip, block.splitlines()) if len(line) > 25]
            assert [line for line in lines if line in starter and line not in outside] == [], path


def test_it_holds_nothing_of_the_staffs(files, texts):
    assert [name for name in files if name.endswith(".th")] == ["homework/bigram.th"]
    assert not [
        name for name in files if re.search(r"staff|tuned|overlay|tests/|docs/answers|hidden|secret|text\.txt", name)
    ]
    for name, text in texts.items():
        assert not re.search(r"(BEGIN|END) (SOLUTION|STAFF)|^\s*(from|import) tuned|class Muon", text, re.M), name
    assert {"seqlab/run.py", "seqlab/data/names.py", "grader/update/__main__.py"} < files.keys()


def test_the_sheets_name_only_flags_that_students_have(texts):
    def flags_in(sources):
        return {f"--{name}" for source in sources for name in re.findall(r"^    (\w+): .* = flag\(", source, re.M)}

    only_tuned = flags_in(map(read, ROOT.glob("tuned/**/*.py"))) - flags_in(texts.values())
    assert "--best" in only_tuned
    for name, text in texts.items():
        if name.startswith(("README", "docs/assignments/", "notebooks/", "homework/")):
            assert not set(re.findall(r"(?<![\w-])--\w+", text)) & only_tuned, name


def test_the_code_is_tidy(texts, tmp_path):
    """Only a file with stubs has unused imports, which are there for the student to use."""
    for name, text in texts.items():
        if name.endswith(".py"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F", "--output-format=json", "--no-cache"]
    for finding in json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout):
        assert finding["code"] == "F401" and re.match(r"`(torch|\.)", finding["message"]), finding
        assert "is not written yet" in read(finding["filename"]), finding


def test_every_link_leads_somewhere(files, texts):
    for name in (name for name in texts if name.endswith(".md") and name != "homework/answers.md"):
        for link in pages.LINK.finditer(texts[name]):
            assert (ROOT / name).parent.joinpath(link[2]).resolve().relative_to(ROOT).as_posix() in files, name


def test_every_stub_is_listed_in_the_readme_and_belongs_to_a_part(texts):
    for name, text in texts.items():
        for function in re.findall(r'NotImplementedError\("(\w[\w.]*) is not written yet', text):
            setup = load_setup(name.split("/")[1] if name.count("/") == 2 else "language")
            assert f"`{name}`" in texts["README.md"]
            assert setup.part_of(Path(name), function) in [part.name for part in assignments.load(setup.name).parts], (
                function
            )


def test_the_form_for_answers_has_the_sheets_questions(texts):
    assert "**2.** Print the first batch" in texts["homework/answers.md"].partition("## acceptability")[2]


def test_a_solution_pasted_elsewhere_is_found():
    source = read("homework/language.py")
    marked, block = {"language.py": strip(source, "language.py")}, BLOCK.findall(source)[1]
    assert find_leaks(marked, {"language.py": marked["language.py"].text}) == []
    [leak] = find_leaks(marked, {"sheet.md": "A hint:\n" + " ".join(block.split())})
    assert leak.place == "sheet.md"


@pytest.mark.parametrize("fault", ["marker", "leak"])
def test_a_faulty_reference_stops_the_command(clone, python, fault):
    lines = read("homework/language.py").splitlines(keepends=True)
    begin, end = (lines.index(f"    # {edge} SOLUTION\n") for edge in ("BEGIN", "END"))
    if fault == "marker":
        (clone / "homework/language.py").write_text("".join(lines[:begin] + lines[begin + 1 :]), encoding="utf-8")
        says = f"error: homework/language.py:{end}: END SOLUTION has no BEGIN SOLUTION\n"
    else:
        (clone / "homework/old.py").write_text("".join(["def f():\n", *lines[begin + 1 : end]]), encoding="utf-8")
        says = f"error: code from the block at homework/language.py:{begin + 1} is also in homework/old.py"
    done = python("-m", "grader.staff", "handout", "a.zip", "-a", "language", "--data", ROOT / "data", cwd=clone)
    assert done.returncode == 2 and done.stderr.partition("\n")[2].startswith(says)
    assert not (clone / "a.zip").exists()


def test_one_assignment_with_the_courses_settings(small_course, staff, unproved, office, capsys):
    settings = 'honour_code = "Be good."\n[language]\npoints = { tcn = 33 }\nmanual = { style = 5 }\n'
    settings += '[names]\ngiven = ["models"]'
    Path("mine.toml").write_text(settings, encoding="utf-8")
    assert staff("handout", "week 5.zip", "--settings", "mine.toml", "--give", "beam_search") == 0
    assert "warning" not in capsys.readouterr().err
    top = unzip("week 5.zip", office / "student")
    found = contents(top)
    assert not [name for name in found if re.search("names|charrnn|translation|dictionary|acceptability", name)]
    own = [name for name in found if name.startswith("homework/")]
    assert len(own) <= 8
    assert found["data/valid.txt"] == (small_course / "public/language/valid.txt").read_bytes()
    sheet = found["docs/assignments/language.md"].decode()
    for row in (
        "| `tcn` | 33 |",
        "| `style` | 5 | marked by",
        "| `beam_search` | none |",
        "full marks at 2 |",
        "Be good.",
    ):
        assert row in sheet
    assert b"beam_search is not written" not in found["homework/language.py"]
    assert b"sample_random is not written" in found["homework/language.py"]
    assert b"torch>=" in found["requirements.txt"] and b"sacrebleu" not in found["requirements.txt"]
    assert read_course(top / "course.toml").of("language") == read_course(Path("week 5.settings.toml")).of("language")


def test_nothing_is_overwritten(small_course, staff, unproved, office):
    assert staff("handout", "a.zip") == 0
    first = unzip("a.zip", office / "student")
    with pytest.raises(StaffError, match="there already"):
        staff("handout", "a.zip")
    assert unzip("a.zip", office / "student") == first
    assert staff("handout", "a.zip", "--force") == 0
    assert unzip("a.zip", office / "student") != first


def test_what_would_spoil_the_hidden_test(small_course, staff, unproved, capsys):
    for data in ("course/hidden", "course/hidden/language"):
        with pytest.raises(StaffError, match="is hidden data"):
            staff("handout", "a.zip", "--data", data)
    assert staff("handout", "b.zip", "--data", "data", "-a", "names") == 0
    assert "no hidden test can be made from it" in capsys.readouterr().err
    (small_course / "hidden/language/targets.json").unlink()
    with pytest.raises(StaffError, match="different targets"):
        staff("handout", "a.zip")


@pytest.mark.parametrize(("part", "says"), [("training", "is ambiguous"), ("tnc", "is no part")])
def test_a_part_to_give_must_be_clear(staff, part, says):
    with pytest.raises(StaffError, match=f"{says}: choose from language"):
        staff("handout", "a.zip", "-a", "language", "-a", "names", "--give", part)


@pytest.mark.slow
def test_targets_that_the_reference_misses_stop_the_command(small_course, staff):
    for path in small_course.glob("*/language/targets.json"):
        path.write_bytes(b'{"nll": {"zero": 3, "full": 0.1}}')
    with pytest.raises(StaffError, match=r"the reference loses points in language\.training.*calibrate"):
        staff("handout", "a.zip")
    assert not Path("a.zip").exists()


@pytest.mark.slow
def test_stubs_that_earn_points_stop_the_command(clone, python):
    path = clone / "homework/language.py"
    path.write_text(re.sub(r" *# (BEGIN|END) SOLUTION\n", "", read(path), count=2), encoding="utf-8")
    done = python("-m", "grader.staff", "handout", "a.zip", "-a", "language", "--data", ROOT / "data", cwd=clone)
    assert "error: the stubs earn points in language.log_likelihood" in done.stderr
    assert not (clone / "a.zip").exists()


@pytest.mark.slow
def test_two_commands_give_a_handout_of_all_six_and_a_hidden_test_that_agrees(staff, grade):
    assert staff("data") == staff("handout", "all.zip") == 0  # which shows 100 for each with the students' data
    for result in grade(ROOT / "homework", data=Path("course/hidden")).assignments:
        assert result.score >= 97, result.name


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_first_parts_work_when_given_and_earn_nothing_in_the_rest(staff, monkeypatch, count):
    monkeypatch.setattr("grader.staff.handout.command.prove_reference", lambda *_: None)
    chosen = [each for each in assignments.load_all() if count < len(each.parts)]
    given = [f"--give={each.name}.{part.name}" for each in chosen for part in each.parts[:count]]
    assert staff("handout", "a.zip", *(f"-a{each.name}" for each in chosen), *given) == 0


@pytest.mark.slow
def test_training_can_be_given_though_no_weights_are_handed_out(staff, small_course):
    assert staff("handout", "a.zip", "-a", "language", "--give", "training") == 0


@pytest.mark.slow
def test_a_given_part_that_needs_another_names_it(clone, python):
    path, begin = clone / "homework/language.py", "    # BEGIN SOLUTION\n"
    path.write_text(read(path).replace(begin, f"{begin}    sample_random(model, 0)\n", 1), encoding="utf-8")
    words = "-m grader.staff handout a.zip -a language --give log_likelihood --data"
    done = python(*words.split(), ROOT / "data", cwd=clone)
    assert re.search(r"log_likelihood doesn't work as given.*Add --give language\.sample_random$", done.stderr)


def test_the_readme_says_where_torch_does_not_run(texts):
    assert re.search(r"Intel Mac.*Windows on Arm.*Colab", texts["README.md"], re.S)


def test_a_language_handout_is_small_enough_to_read():
    code = collect_code([load_setup("language")], Course()).files
    own = [text for name, text in code.items() if name.startswith("homework/") and name.endswith(".py")]
    assert sum(len(text.splitlines()) for text in own) <= 600


def test_the_settings_in_the_working_folder_are_used_and_named(small_course, staff, unproved, office, capsys):
    Path("groups.csv").write_bytes(b"id,group\n")
    Path("course.toml").write_bytes(b'[language]\npoints = { tcn = 33 }\ndue = 2027-01-31\ngroups = "groups.csv"\n')
    assert staff("handout", "out/a.zip", "--give", "beam_search") == 0
    assert "Settings: course.toml" in capsys.readouterr().err
    assert read_course(unzip("out/a.zip", office) / "course.toml").of("language").points == {"tcn": 33}
    schedule = read_course(Path("out/a.settings.toml")).schedule("language")
    assert schedule.due == read_course().schedule("language").due and schedule.groups.samefile("groups.csv")
