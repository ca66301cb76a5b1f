"""Each platform's download is sorted by student, and every file is accounted for."""

import io
import zipfile
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.staff import StaffError
from grader.staff.batch.store import harmless_name, slug
from grader.staff.batch.uploads import choose
from grader.staff.platforms import PLATFORMS, File, Known, open_files, sort_files
from tests.classroom.cohort import enrolled, layout, write_download


def named(*names, platform=None, known=None):
    return sort_files([File(name, 0, (), io.BytesIO) for name in names], platform, known)


def chosen(download):
    return {each.id: choose(each.uploads) for each in download.submissions}


def counting(download):
    return {student: upload.bundle and upload.bundle.name for student, upload in chosen(download).items()}


def accounted(download):
    uploads = [choose(each.uploads) for each in download.submissions]
    owned = [file for each in uploads for file in (*each.files, *each.earlier, *each.others)]
    return sorted(file.name for file in [*owned, *download.bookkeeping, *download.unassigned])


@pytest.mark.parametrize("form", ["download.zip", "download"])
@pytest.mark.parametrize("platform", list(PLATFORMS))
def test_each_layout(tmp_path, platform, form):
    students = enrolled(20)
    contents = layout(platform, students) | {"notes.txt": b"mine", "__MACOSX/._x.zip": b"", ".DS_Store": b""}
    contents = {f"unpacked/{name}": data for name, data in contents.items()}
    with open_files(write_download(tmp_path / form, contents)) as files:
        download = sort_files(files)
        assert download.platform.name == platform
        assert {id: each.bundle.read() for id, each in chosen(download).items()} == {
            each.id: each.zip for each in students
        }
    assert accounted(download) == sorted(contents)
    assert [file.basename for file in download.unassigned] == ["notes.txt"]
    assert sum(len(each.others) for each in chosen(download).values()) == 5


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
    assert [id for id, each in chosen(download).items() if each.last.late] == ["007", "77"]


def test_a_late_report_does_not_make_the_zip_late():
    assert not chosen(named("lee_7_1_a.zip", "lee_LATE_7_2_report.pdf"))["7"].last.late


def test_blackboard_usernames_with_underscores(tmp_path):
    files = {"HW_1_s_lee_attempt_2027-01-09-08-07-06_a.zip": b"", "HW_1_s_lee_attempt_2027-01-09-08-07-06.txt": b""}
    files["HW_1_s_lee_attempt_2027-01-09-08-07-06.txt"] = "\ufeffName: Ann Lée (s_lee)\r\nAssignment: HW_1".encode()
    with open_files(write_download(tmp_path / "d", files)) as found:
        [only] = sort_files(found).submissions
    assert (only.id, only.name, only.uploads[0].time) == ("s_lee", "Ann Lée", datetime(2027, 1, 9, 8, 7, 6))
    without_receipts = named(*(f"HW_1_{who}_attempt_2027-01-09-08-07-06_a.zip" for who in ("a_b", "ac")))
    assert counting(without_receipts).keys() == {"a_b", "ac"}


def test_sakai_lists_those_who_handed_in_nothing():
    download = named("HW/Lee, Ann(alee)/Submission attachment(s)/a.zip", "HW/Roe, Bo(broe)/timestamp.txt")
    assert counting(download)["broe"] is None and not download.submissions[1].uploads


def test_a_folder_of_zips_never_merges_students():
    assert counting(named("s-1.zip", "s-2.zip", "s.zip", "t.rar", "u/homework.zip", "v_1_2_3_a.zip")).keys() == {
        *"stu",
        "v_1_2_3_a",
        "s-1",
        "s-2",
    }
    lookalikes = "ann_2027_01_hw.zip", "bob_2027_01_hw.zip"
    with pytest.raises(StaffError, match="--platform folder"):
        named(*lookalikes)
    assert len(named(*lookalikes, platform="folder").submissions) == 2


@pytest.mark.parametrize(
    "name",
    [
        ". Only_11_assignsubmission_file/a.zip",
        "HW/., Only(11)/Submission attachment(s)/a.zip",
        ".NET/Lee, Ann(11)/Submission attachment(s)/a.zip",
        ".NET_11_attempt_2027-01-09-08-07-06_a.zip",
        "Ann Lee_11_assignsubmission_file/.a.zip",
        ".only_11_90_a.zip",
    ],
)
def test_a_leading_dot_drops_nobody(name):
    assert counting(named(name, "._a.zip", ".DS_Store")) == {"11": name}


def test_a_canvas_group_with_a_number_is_not_that_student():
    team = "team_1_4501_90001_x.zip"
    with pytest.raises(StaffError, match=r"student 1 or 4501.*--gradebook"):
        named(team)
    for known in Known({"4501": "Lee, Ann"}), Known({"1": "Roe, Bo", "4501": "Lee, Ann"}, frozenset(["Team 1"])):
        assert counting(named(team, known=known)) == {"4501": team}
    assert counting(named(team, "roebo_4502_90002_x.zip", "cyd_4503_90003_2027_x.zip")).keys() == {
        "4501",
        "4502",
        "4503",
    }


def test_brightspace_resubmissions_and_clocks():
    times = ["Sep 20, 2027 1035 PM", "Sep 21, 2027 1205 AM", "Sep 21, 2027 120 AM", "20 September 2027 1205"]
    names = [f"45-7 - Ann Lee-Roe - alee - {time}/a.zip" for time in times]
    [only] = named(*names, "index.html").submissions
    assert (only.id, only.name, only.uploads[0].login) == ("45", "Ann Lee-Roe", "alee")
    assert [f"{each.time:%d %H:%M}" for each in only.uploads] == ["20 22:35", "21 00:05", "21 01:20", "20 12:05"]
    assert counting(named(*names)) == {"45": names[2]}


@pytest.mark.parametrize(
    "form",
    [
        "Tarea (5)/Lee, Ann({id})/Adjuntos del envío/a.zip",
        "HW/Lee, Ann({id})_Submission attachment(s)_a_b.zip",
        "HW/{id} anonymous/Submission attachment(s)/a.zip",
        "HW/Team (red) ({id})/Submission attachment(s)/a.zip",
        "Lee, Ann({id})/Submission attachment(s)/a.zip",
    ],
)
def test_sakais_other_forms(form):
    names = {id: form.format(id=id) for id in ("a_1", "b2")}
    assert counting(named(*names.values())) == names


def test_sakais_feedback_is_never_taken_for_work():
    work = {id: f"T/L, A({id})/Abgabe/a.zip" for id in "abc"}
    download = named(*work.values(), "T/L, A(a)/Rückmeldung/b.zip")
    assert counting(download) == work
    assert download.submissions[1].claims[0].reply == "T/L, A(b)/Rückmeldung/feedback.html"
    with pytest.raises(StaffError, match="may be in 'Abgabe' or in 'Rückmeldung'"):
        named(*work.values(), *(f"T/L, A({id})/Rückmeldung/b.zip" for id in "ab"))


@pytest.mark.parametrize(
    ("form", "platform"),
    [
        ("{n}-77 - Ann Lee - 20 févr. 2027 22h35/a.zip", "Brightspace"),
        ("{n}-77 - Ann Lee - Feb 30, 2027 120 AM/a.zip", "Brightspace"),
        ("HW_s{n}_Versuch_2027-01-09-08-07-06_a.zip", "Blackboard"),
        ("Ann Lee_{n}_assignsubmission/a.zip", "Moodle"),
        ("HW/Ann Lee {n}/Submission attachment(s)/a.zip", "Sakai"),
        ("lee_LATE_{n}_a.zip", "Canvas"),
    ],
)
def test_what_only_resembles_a_platforms_download_is_refused(form, platform):
    names = [form.format(n=n) for n in (41, 42)]
    with pytest.raises(StaffError, match=f"41.* seems to be from {platform}"):
        named(*names)
    assert named(*names, platform="folder").submissions


def test_one_unreadable_name_among_good_ones_is_not_lost():
    good = [f"{n}-77 - Ann Lee - Sep 20, 2027 120 AM/a.zip" for n in (1, 2)]
    with pytest.raises(StaffError, match=r"^3-77"):
        named(*good, "3-77 - Bo Roe - soon/a.zip")


def test_a_download_that_is_cut_off(tmp_path):
    path = write_download(tmp_path / "d.zip", {"a.zip": bytes(99)})
    assert zipfile.is_zipfile(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(StaffError, match="download it again"), open_files(path):
        pass


PIECES = ["a", "é", "_", "7", "/", ".zip", ".txt", "_LATE", "anon", "_assignsubmission_file", "(x)", " ", "\n"]
PIECES += ["/Submission attachment(s)/", "_attempt_2027-01-09-08-07-06", "_attempt_2027-13-09-08-07-06", "_1_2_"]
PIECES += ["1-2 - A B - Sep 20, 2027 120 AM", ".py", "."]


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1).map("".join)), st.sampled_from([None, *PLATFORMS]))
def test_every_file_is_accounted_for_once(names, platform):
    try:
        download = named(*names, platform=platform)
    except StaffError as error:
        assert "--platform" in str(error)
    else:
        assert accounted(download) == sorted(name for name in names if not name.endswith("/"))


WORDS = st.text("aZé王-'", min_size=1, max_size=5)
IDS = st.text("0123456789", min_size=1, max_size=8)
FORMS = {
    "canvas": "{name}_{id}_90_{file}.zip",
    "moodle": "{name}_{id}_assignsubmission_file/{file}.zip",
    "sakai": "HW 1/{name}({id})/Submission attachment(s)/{file}.zip",
    "brightspace": "{id}-77 - {name} - Sep 20, 2027 1035 PM - {file}.zip",
    "blackboard": "HW_1_{id}_attempt_2027-01-09-08-07-06_{file}.zip",
}


@pytest.mark.parametrize("platform", FORMS)
@given(st.dictionaries(IDS, st.tuples(st.lists(WORDS, min_size=1), st.lists(WORDS | IDS, min_size=1)), min_size=1))
def test_no_name_of_a_student_or_a_file_changes_whose_it_is(platform, uploads):
    form = FORMS[platform].format
    names = {id: form(id=id, name="_".join(name), file="_".join(file)) for id, (name, file) in uploads.items()}
    download = named(*names.values(), known=Known({id: "_".join(name) for id, (name, _) in uploads.items()}))
    assert download.platform.name == platform and counting(download) == names


@given(st.text(min_size=1), st.text(min_size=1))
def test_ids_become_safe_and_distinct_file_names(first, second):
    assert slug(first).replace("_", "").replace("-", "0").isalnum() and slug(first) == slug(first).lower()
    assert (slug(first) == slug(second)) == (first == second)


def test_a_students_files_open_as_documents_or_text():
    names = {"../../x.pdf": "_/_/x.pdf", "page.html": "page.html.txt", "run me.bat": "run_me.bat.txt"}
    assert {name: harmless_name(name) for name in names} == names
