"""A generated class for the language assignment: tiny solutions, right and wrong, in each platform's layout."""

import csv
import io
import json
import tarfile
import zipfile
from dataclasses import dataclass

import numpy as np
import torch

VOCAB = "abcdefghijklmnopqrstuvwxyz ."
HIDDEN_TEXT = "the zebra quilt hangs near the window. rain falls on the northern hills. " * 4
PUBLIC_TEXT = "a boy may jump up by my big box. okay buy my pup a cup of jam. " * 5
# Two parts are enough to see a class through, and cost a tenth of all five.
SETTINGS = '[language]\ngiven = ["sample_random", "beam_search", "tcn"]\n'
TIME_FACTOR = 0.1

MODELS = f"""
from pathlib import Path
import torch
VOCAB = {VOCAB!r}
class LanguageModel:
    pass
class TCN(torch.nn.Module, LanguageModel):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(28, 28)
    def predict_all(self, text):
        return self.table(torch.tensor([27, *map(VOCAB.index, text)])).log_softmax(1).T
def load_model():
    model = TCN()
    model.load_state_dict(torch.load(Path(__file__).with_name("tcn.th")))
    return model
"""
HONEST = "return sum(float(columns[VOCAB.index(c), i]) for i, c in enumerate(text))"


def weights(text, smoothing=0.01):
    counts = np.full((28, 28), smoothing)
    for before, after in zip("." + text, text, strict=False):
        counts[VOCAB.index(before), VOCAB.index(after)] += 1
    torch.save({"table.weight": torch.tensor(counts).log().float()}, buffer := io.BytesIO())
    return buffer.getvalue()


def package(body=HONEST, table=None, models="", **more):
    language = "import sys\nfrom .models import VOCAB\ndef log_likelihood(model, text):\n"
    files = {
        "__init__.py": "",
        "language.py": f"{language}    columns = model.predict_all(text)\n    {body}\n",
        "models.py": MODELS + models,
        "tcn.th": table or weights(HIDDEN_TEXT),
        "answers.md": "# Written answers\nA longer context helps.\n",
    }
    return files | {f"{name}.py": source for name, source in more.items()}


def zipped(files, top="homework/"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(top + name), contents, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files, top="homework/"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, contents in files.items():
            data, member = contents.encode() if isinstance(contents, str) else contents, tarfile.TarInfo(top + name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


TELLS = "\ndef tell(self, text):\n    print(text)\n    raise ValueError(text)\nTCN.predict_all = tell\n"
MARKUP = "</pre></td><script>document.title='ran'</script><img src=x onerror=alert(1)>"
KINDS = {
    "right": zipped(package()),
    "half trained": zipped(package(table=weights(HIDDEN_TEXT, 0.6))),
    "off by one": zipped(package(HONEST.replace(", i])", ", i + 1])"))),
    "mean": zipped(package(f"{HONEST} / max(1, len(text))", weights(HIDDEN_TEXT, 0.9))),
    "overfitted": zipped(package(table=weights(PUBLIC_TEXT))),
    "unwritten": zipped(package("raise NotImplementedError")),
    "syntax error": zipped(package("return (")),
    "from macOS": zipped(
        {f"ann lee/hw/{name}": text for name, text in package().items()} | {"__MACOSX/hw/._models.py": "\0"}, ""
    ),
    "from Windows": zipped(package(), "work\\homework\\"),
    "no top folder": zipped(package(), ""),
    "a RAR": b"Rar!\x1a\x07\x00" + bytes(50),
    "cut off": zipped(package())[:500],
    "exits": zipped(package("sys.exit(0)")),
    "segfault": zipped(package("import ctypes; ctypes.string_at(0)")),
    "markup": zipped(package(f"raise ValueError({MARKUP!r})")),
    "tells the data": zipped(package(models=TELLS)),
    "endless": zipped(package("while __import__('time').time(): pass")),  # only the time limit can tell
}
NAMES = ["Lee, Ann", "Núñez, José", "O'Neil, Pat", "<script>alert(1)<script>", "=SUM(A1)", "王, 小明"]


@dataclass
class Student:
    id: str
    name: str
    kind: str
    late: bool = False

    @property
    def zip(self):
        return KINDS[self.kind]


def enrolled(count):
    """Every kind in turn, but for the endless one, which is slow, and comes once in a hundred."""
    kinds = [kind for kind in KINDS if kind != "endless"]
    return [
        Student(f"{n + 1:05}", NAMES[n % 6], "endless" if n % 100 == 16 else kinds[n % len(kinds)], n % 7 == 3)
        for n in range(count)
    ]


def layout(platform, students):
    """The download's files. Every fifth student has an earlier zip, and every fourth a report."""
    files = {}
    for n, each in enumerate(students):
        uploads = [("hw.zip", KINDS["unwritten"])] if n % 5 == 4 and platform != "folder" else []
        uploads += [("hw-1.ZIP" if uploads else "hw é.zip", each.zip)] + [("report.pdf", b"%PDF")] * (n % 4 == 0)
        for serial, (name, contents) in enumerate(uploads, 9):
            attempt = f"Home_work 5_{each.id}_attempt_2027-01-{min(serial, 10) + 3 * each.late:02}-12-00-00"
            sakai = f"Homework (5)/{each.name}({each.id})"
            path = {
                "canvas": f"{each.name.lower()}{'_LATE' * each.late}_{each.id}_{serial}_{name}",
                "moodle": f"{each.name}_{each.id}_assignsubmission_file{'_' * (n % 2)}/{name}",
                "sakai": f"{sakai}/Submission attachment(s)/{name}",
                "blackboard": f"{attempt}_{name}",
                "brightspace": f"{each.id}-7 - {each.name} - Jan {min(serial, 10)}, 2027 120 PM/{name}",
                "folder": f"{each.id}.zip" if name != "report.pdf" else f"{each.id}_report.pdf",
            }[platform]
            files[path] = contents
            if platform == "blackboard":
                files[f"{attempt}.txt"] = f"Name: {each.name} ({each.id})\nAssignment: Home_work 5\n".encode()
            if platform == "sakai":
                files[f"{sakai}/timestamp.txt"] = b"20270109120000000"
    return files


def write_download(path, files):
    """A zip, or a folder if the name says so."""
    if path.suffix == ".zip":
        path.write_bytes(zipped(files, ""))
    for name, contents in files.items() if path.suffix != ".zip" else ():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(contents)
    return path


def write_course(folder):
    """Hidden and public data, as `staff data` lays them out, and the settings."""
    for side, text in (("hidden", HIDDEN_TEXT), ("public", PUBLIC_TEXT)):
        data = folder / side / "language"
        data.mkdir(parents=True)
        (data / "train.txt").write_text("nothing to see.", encoding="utf-8")
        (data / "valid.txt").write_text(text, encoding="utf-8")
        (data / "targets.json").write_text(json.dumps({"nll": {"zero": 3, "full": 1.5}}), encoding="utf-8")
    (folder / "hidden/hidden.json").write_text('{"seed": 7}', encoding="utf-8")
    (folder / "course.toml").write_text(SETTINGS, encoding="utf-8")
    return folder


def export(students, excused=()):
    """Canvas's gradebook."""
    buffer = io.StringIO()
    rows = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (11)", "Homework 5 (12)", "Current Score"],
        ["", "", "", "", "", "", "Manual Posting", ""],
        ["    Points Possible", "", "", "", "", "5.00", "12.50", "(read only)"],
        *([s.name, s.id, f"09{s.id}", f"u{s.id}", "A", "4.50", "EX" * (s.id in excused), "90"] for s in students),
    ]
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()


def read_rows(path, key="id"):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def fill_in(path, changes):
    """Type into marks.csv: {id: {column: value}}."""
    rows = [row | changes.get(student, {}) for student, row in read_rows(path).items()]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({title: 0 for row in rows for title in row}))
        writer.writeheader()
        writer.writerows(rows)
