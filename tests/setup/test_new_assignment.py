import re

from tests.setup.samples import contents, read, unzip


def test_the_guide_adds_a_seventh_assignment(clone, python):
    guide = read("docs/new-assignment.md")
    assert len(guide.splitlines()) < 100
    for text, name in re.findall(r"```(?:python|markdown)\n(# (\S+)\n.*?)```", guide, re.S):
        (clone / name).parent.mkdir(exist_ok=True)
        (clone / name).write_text(text, encoding="utf-8")
    (clone / "grader/assignments/unigram/__init__.py").touch()
    [commands] = re.findall(r"```sh\n(.*?)\n```", guide, re.S)
    for command in commands.splitlines():
        done = python(*command.split()[1:], cwd=clone)
        assert done.returncode == 0, done.stdout + done.stderr

    handout = contents(unzip(clone / "unigram.zip", clone / "student"))
    assert b"fit is not written yet" in handout["homework/unigram/__init__.py"]
    assert b"| `counting` | 60 |" in handout["docs/assignments/unigram.md"]
    assert handout["data/unigram/valid.txt"] != (clone / "course/hidden/unigram/valid.txt").read_bytes()
