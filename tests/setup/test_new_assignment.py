import re

import pytest

from tests.setup.samples import contents, read, unzip

GUIDE = read("docs/new-assignment.md")
FILES = dict(re.findall(r"```(?:python|markdown)\n# (\S+)\n(.*?)```", GUIDE, re.S))
[COMMANDS] = [block.splitlines() for block in re.findall(r"```sh\n(.*?)\n```", GUIDE, re.S)]


def follow(commands, clone, python):
    for name, text in (FILES | {"grader/assignments/bytegram/__init__.py": ""}).items():
        (clone / name).parent.mkdir(exist_ok=True)
        (clone / name).write_text(f"# {name}\n{text}" if name.endswith(".md") else text, encoding="utf-8")
    for command in commands:
        done = python(*command.split()[1:], cwd=clone)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_guides_model_trains_and_earns_full_marks(clone, python):
    assert sum(len(text.splitlines()) for text in FILES.values()) < 100
    assert "--fail-under 100" in COMMANDS[1]
    follow(COMMANDS[:2], clone, python)


@pytest.mark.slow
def test_the_guides_assignment_is_calibrated_and_handed_out(clone, python):
    follow(COMMANDS, clone, python)
    handout = contents(unzip(clone / "bytegram.zip", clone / "student"))
    assert b"nll is not written yet" in handout["homework/bytegram/__init__.py"]
    assert b"| `loss` | 60 |" in handout["docs/assignments/bytegram.md"]
    assert b"%%writefile homework/bytegram/__init__.py" in handout["notebooks/bytegram.ipynb"]
    assert handout["data/bytegram/valid.txt"] != (clone / "course/hidden/bytegram/valid.txt").read_bytes()
    assert {"data/bytegram/targets.json", "data/bytegram/curve.json"} < handout.keys()
