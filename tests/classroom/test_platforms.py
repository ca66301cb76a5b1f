"""Each platform's download is sorted by student, and every file is accounted for."""

import io
import zipfile
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.staff import StaffError
from grader.staff.batch.store import harmless_name, slug
from grader.staff.platforms import PLATFORMS, File, open_files, sort_files
from tests.classroom.cohort import enrolled, layout, write_download


def named(*names, platform=None):
    return sort_files([File(name, 0, (), io.BytesIO) for name in names], platform)


def counting(download):
    return {each.id: each.zip and each.zip.name for each in download.submissions}


def accounted(download):
    owned = [file for each in download.submissions for file in (each.zip, *each.earlier, *each.others) if file]
    return sorted(file.name for file in [*owned, *download.bookkeeping, *download.unassigned])


@pytest.mark.parametrize("form", ["download.zip", "download"])
@pytest.mark.parametrize("platform", list(PLATFORMS))
def test_each_layout(tmp_path, platform, form):
    students = enrolled(20)
    contents = layout(platform, students) | {"notes.txt": b"mine", "__MACOSX/._x.zip": b"", ".DS_Store": b""}
    contents = {f"unpacked/{name}": data for name, data in contents.items()}
    with open_files(write_download(tmp_path / form, contents)) as files:
        download = sort_files(files)
        assert download.platform == platform
        assert {each.id: each.zip.read() for each in download.submissions} == {each.id: each.zip for each in students}
    assert accounted(download) == sorted(contents)
    assert [file.basename for file in download.unassigned] == ["notes.txt"]
    assert sum(len(each.others) for each in download.submissions) == 5


def test_canvas_names():
    download = named(
        "de_la_cruz2_LATE_007_100_hw_2027_01_5.zip",
        "de_la_cruz2_007_99_z.zip",
        "de_la_cruz2_LATE_007_101_report.pdf",
        "anon_aB3x_5_a.zip",
        "LATE_anon_77_6_a.zip",
        "müller_12_text.html",
    )
    assert counting(download) == {
        "007": "de_la_cruz2_LATE_007_100_hw_2027_01_5.zip",
        "aB3x": "anon_aB3x_5_a.zip",
        "77": "LATE_anon_77_6_a.zip",
        "12": None,
    }
    assert [each.id for each in download.submissions if each.flagged_late] == ["007", "77"]


def test_a_late_report_does_not_make_the_zip_late():
    assert not named("lee_7_1_a.zip", "lee_LATE_7_2_report.pdf").submissions[0].flagged_late


def test_blackboard_usernames_with_underscores(tmp_path):
    files = {"HW_1_s_lee_attempt_2027-01-09-08-07-06_a.zip": b"", "HW_1_s_lee_attempt_2027-01-09-08-07-06.txt": b""}
    files["HW_1_s_lee_attempt_2027-01-09-08-07-06.txt"] = "\ufeffName: Ann Lée (s_lee)\r\nAssignment: HW_1".encode()
    with open_files(write_download(tmp_path / "d", files)) as found:
        [only] = sort_files(found).submissions
    assert (only.id, only.name, only.time) == ("s_lee", "Ann Lée", datetime(2027, 1, 9, 8, 7, 6))
    without_receipts = named(*(f"HW_1_{who}_attempt_2027-01-09-08-07-06_a.zip" for who in ("a_b", "ac")))
    assert counting(without_receipts).keys() == {"a_b", "ac"}


def test_sakai_lists_those_who_handed_in_nothing():
    download = named("HW/Lee, Ann(alee)/Submission attachment(s)/a.zip", "HW/Roe, Bo(broe)/timestamp.txt")
    assert counting(download)["broe"] is None and not download.submissions[1].others


def test_a_folder_of_zips_never_merges_students():
    assert counting(named("s-1.zip", "s-2.zip", "s.zip", "t.rar", "u/homework.zip")).keys() == {*"stu", "s-1", "s-2"}
    lookalikes = "ann_2027_01_hw.zip", "bob_2027_01_hw.zip"
    with pytest.raises(StaffError, match="--platform folder"):
        named(*lookalikes)
    assert len(named(*lookalikes, platform="folder").submissions) == 2


def test_a_download_that_is_cut_off(tmp_path):
    path = write_download(tmp_path / "d.zip", {"a.zip": bytes(99)})
    assert zipfile.is_zipfile(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(StaffError, match="download it again"), open_files(path):
        pass


PIECES = ["a", "é", "_", "7", "/", ".zip", ".txt", "_LATE", "anon", "_assignsubmission_file", "(x)", " ", "\n"]
PIECES += ["/Submission attachment(s)/", "_attempt_2027-01-09-08-07-06", "_attempt_2027-13-09-08-07-06", "_1_2_"]


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1).map("".join)), st.sampled_from([None, *PLATFORMS]))
def test_every_file_is_accounted_for_once(names, platform):
    try:
        download = named(*names, platform=platform)
    except StaffError as error:
        assert "--platform" in str(error)
    else:
        assert accounted(download) == sorted(names)


WORDS = st.text("aZé王-'", min_size=1, max_size=5)
IDS = st.text("0123456789", min_size=1, max_size=8)
FORMS = {
    "canvas": "{name}_{id}_90_{file}.zip",
    "moodle": "{name}_{id}_assignsubmission_file/{file}.zip",
    "sakai": "HW 1/{name}({id})/Submission attachment(s)/{file}.zip",
    "blackboard": "HW_1_{id}_attempt_2027-01-09-08-07-06_{file}.zip",
}


@pytest.mark.parametrize("platform", FORMS)
@given(st.dictionaries(IDS, st.tuples(st.lists(WORDS, min_size=1), st.lists(WORDS | IDS, min_size=1)), min_size=1))
def test_no_name_of_a_student_or_a_file_changes_whose_it_is(platform, uploads):
    form = FORMS[platform].format
    names = {id: form(id=id, name="_".join(name), file="_".join(file)) for id, (name, file) in uploads.items()}
    download = named(*names.values())
    assert download.platform == platform and counting(download) == names


@given(st.text(min_size=1), st.text(min_size=1))
def test_ids_become_safe_and_distinct_file_names(first, second):
    assert slug(first).replace("_", "").replace("-", "0").isalnum() and slug(first) == slug(first).lower()
    assert (slug(first) == slug(second)) == (first == second)


def test_a_students_files_open_as_documents_or_text():
    names = {"../../x.pdf": "_/_/x.pdf", "page.html": "page.html.txt", "run me.bat": "run_me.bat.txt"}
    assert {name: harmless_name(name) for name in names} == names
