"""One class of 30, with groups, resubmissions, late work, accents and a missing student, as each platform gives it."""

import csv
import io
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from tests.classroom.cohort import KINDS, write_download

DUE = datetime(2027, 2, 1, 23, 59)  # in Chicago, six hours behind UTC
TERM = 'timezone = "America/Chicago"\n[late]\nper_day = "10%"\n'
FIRST = ["Ann", "José", "Pat", "Zoë", "Anne-Marie", "小明"]
LAST = ["Lee", "Núñez", "O'Neil", "de la Cruz", "Øst"]
GROUPS = {"team_1": (1, 2, 3), "Équipe B": (4, 5), "Team 12": (6, 7)}
MISSING, EXTENDED = 29, 5
POINTS = 20  # in the platform


@dataclass
class Member:
    number: int
    first: str
    last: str
    group: str = ""
    uploads: list = field(default_factory=list)  # of (time, kind); a group's are with its first member

    @property
    def login(self):
        return f"s_{self.number:02}"

    @property
    def name(self):
        return f"{self.first} {self.last}"

    def id_on(self, platform):
        return {"canvas": f"{4500 + self.number}", "moodle": f"{700 + self.number}"}.get(platform, self.login)


def campus():
    members = [Member(n, FIRST[n % 6], LAST[n % 5]) for n in range(30)]
    for each in members:
        each.group = next((name for name, numbers in GROUPS.items() if each.number in numbers), "")
        if each.number != MISSING and (not each.group or each.number == GROUPS[each.group][0]):
            time = DUE + timedelta(hours=30 if each.number % 4 == 0 else -11, minutes=each.number)
            each.uploads = [(time - timedelta(days=3), "unwritten")] * (each.number % 3 == 1)
            each.uploads.append((time, "mean" if each.number % 5 == 1 else "right"))
    return members


def senders(members):
    """Each member who uploaded, with everyone whose work it is."""
    for each in members:
        if each.uploads:
            yield each, [other for other in members if other is each or (each.group and other.group == each.group)]


def table(rows, **options):
    buffer = io.StringIO()
    csv.writer(buffer, **options).writerows(rows)
    return buffer.getvalue()


def canvas(members):
    files, times = {}, [["id", "submitted"]]
    for each, _ in senders(members):
        name = "".join(c for c in (each.group or each.last + each.first).lower() if c.isalnum() or c == "_")
        for serial, (time, kind) in enumerate(each.uploads, 90_000 + 2 * each.number):
            files[f"{name}{'_LATE' * (time > DUE)}_{each.id_on('canvas')}_{serial}_2027_hw.zip"] = KINDS[kind]
            times.append([each.id_on("canvas"), time])
    rows = [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 1 (12)"]]
    rows += [["    Points Possible", "", "", "", "", f"{POINTS}.00"]]
    rows += [[f"{m.last}, {m.first}", m.id_on("canvas"), f"09{m.number}", m.login, "A", ""] for m in members]
    rows += [["Auditor, Al", "1", "", "al", "B", "N/A"], ["Student, Test", "4999", "", "0a" * 20, "A", ""]]
    return files, {"--gradebook": table(rows), "--times": table(times), "--groups": groups(members)}


def moodle(members, before_4_1=False):
    files, sent = {}, {}
    for each, team in senders(members):
        folders = [f"{each.group or each.name}_{709 + each.number if each.group else each.id_on('moodle')}"]
        if before_4_1:
            folders = [f"{each.group or 'Default group'}-{m.name}_{m.id_on('moodle')}" for m in team]
        time, kind = each.uploads[-1]
        folders = [unicodedata.normalize("NFD", name.replace("'", "")) for name in folders]
        files |= {f"{name}_assignsubmission_file{'_' * before_4_1}/hw.zip": KINDS[kind] for name in folders}
        sent |= {m.number: f"{time:%A}, {time.day} {time:%B %Y, %I:%M %p}" for m in team}
    rows = [["Identifier", "Full name", "Email address", "Status", "Group", "Grade", "Maximum Grade"]]
    rows[0] += ["Grade can be changed", "Last modified (submission)", "Last modified (grade)", "Feedback comments"]
    for m in members:
        who = [f"Participant {m.id_on('moodle')}", m.name, f"{m.login}@example.edu", "Submitted"]
        rows.append([*who, m.group or "Default group", "", f"{POINTS}.00", "Yes", sent.get(m.number, "-"), "-", ""])
    return files, {"--gradebook": "\ufeff" + table(rows)}


def brightspace(members):
    files = {"index.html": b"<html>"}
    for each, _ in senders(members):
        for time, kind in each.uploads:
            clock = f"{time:%b} {time.day}, {time.year} {int(f'{time:%I}')}{time:%M %p}"
            number = 8009 + each.number if each.group else 8000 + each.number
            files[f"{number}-77 - {each.group or each.name} - {clock}/hw.zip"] = KINDS[kind]
    rows = [["OrgDefinedId", "Username", f"Homework 1 Points Grade <Numeric MaxPoints:{POINTS} Weight:10>"]]
    rows[0].append("End-of-Line Indicator")
    rows += [[f"#09{m.number}", f"#{m.login}", "", "#"] for m in members]
    roster = table([["id", "username"], *([8000 + m.number, m.login] for m in members)])
    return files, {"--gradebook": table(rows), "--roster": roster, "--groups": groups(members)}


def blackboard(members):
    files = {}
    for each, _ in senders(members):
        for time, kind in each.uploads:
            stem = f"Home_work 1_{each.group or each.login}_attempt_{time:%Y-%m-%d-%H-%M-%S}"
            receipt = f"Name: {each.group}" if each.group else f"Name: {each.name} ({each.login})"
            files |= {f"{stem}_hw.zip": KINDS[kind], f"{stem}.txt": f"{receipt}\r\n".encode()}
    rows = [["Last Name", "First Name", "Username", "Student ID", "Availability", "Total [Total Pts: up to 20] |1"]]
    rows[0].append(f"Homework 1 [Total Pts: {POINTS} Score] |664617")
    rows += [[m.last, m.first, m.login, f"09{m.number}", "Yes", "", "Needs Grading"] for m in members]
    return files, {"--gradebook": table(rows, delimiter="\t", quoting=csv.QUOTE_ALL), "--groups": groups(members)}


def sakai(members, folders=("Submission attachment(s)", "Feedback Attachment(s)"), by_group=False):
    files, rows = {}, [["Homework (1)", "Points"], [""]]
    rows += [["Group", "ID", "Users"] if by_group else ["Display ID", "ID", "Last Name", "First Name"]]
    rows[2] += ["grade", "Submission date", "Late submission"]
    for m in members:
        team = [other for other in members if other is m or (m.group and other.group == m.group)]
        if by_group and m is not team[0]:
            continue
        title = m.group or f"Solo {m.number}"
        top = f"Homework (1)/{title} (g-{m.number})" if by_group else f"Homework (1)/{m.last}, {m.first}({m.login})"
        users = "; ".join(f"{each.last}, {each.first}({each.login})" for each in team)
        rows.append(
            [*([title, f"g-{m.number}", users] if by_group else [m.login, m.login, m.last, m.first]), "", "", ""]
        )
        files |= {f"{top}/{folders[1]}/": b"", f"{top}/comments.txt": b""}
        for time, kind in m.uploads[-1:]:
            instant = (time + timedelta(hours=6)).replace(tzinfo=timezone.utc).isoformat().replace("+00:00", ".12Z")
            files |= {f"{top}/{folders[0]}/hw.zip": KINDS[kind], f"{top}/timestamp.txt": instant.encode()}
    files["Homework (1)/grades.csv"] = table(rows, quoting=csv.QUOTE_ALL).encode()
    return files, {"--out-of": POINTS} | ({} if by_group else {"--groups": groups(members)})


def groups(members):
    return table([["id", "group"], *([m.login, m.group] for m in members if m.group)])


FORMS = {
    "canvas": canvas,
    "moodle": moodle,
    "moodle before 4.1": lambda members: moodle(members, before_4_1=True),
    "brightspace": brightspace,
    "blackboard": blackboard,
    "sakai": sakai,
    "sakai in Spanish": lambda members: sakai(members, ("Adjuntos del envío", "Adjuntos del profesor")),
    "sakai by group": lambda members: sakai(members, by_group=True),
}


def write_class(folder, form, members):
    """The download, and the options that name the other files."""
    files, given = FORMS[form](members)
    folder.mkdir(parents=True, exist_ok=True)
    arguments = [write_download(folder / "download.zip", files)]
    for flag, value in given.items():
        path = folder / ("export.xls" if (form, flag) == ("blackboard", "--gradebook") else f"{flag[2:]}.csv")
        if isinstance(value, str):
            path.write_bytes(value.encode())
        arguments += [flag, path if isinstance(value, str) else value]
    return arguments
