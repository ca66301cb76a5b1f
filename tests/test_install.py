"""Installing Seqlab, and running it where Unix's modules are missing."""

import ast
import json
import os
import shutil
import subprocess
import sys
import venv

import pytest

from tests.overlays import ROOT, delete, lay

UNIX_ONLY = {"resource", "fcntl", "pwd", "grp", "termios", "tty", "pty", "posix", "py_landlock", "pyseccomp"}


def test_no_file_imports_a_unix_module_whatever_the_system():
    imported = {}
    for path in [ROOT / "bundle.py", *ROOT.glob("grader/**/*.py"), *ROOT.glob("homework/**/*.py")]:
        for statement in ast.parse(path.read_bytes()).body:
            if isinstance(statement, ast.Import):
                imported |= {alias.name.partition(".")[0]: path for alias in statement.names}
            elif isinstance(statement, ast.ImportFrom) and not statement.level:
                imported[statement.module.partition(".")[0]] = path
    assert "torch" in imported
    assert not {name: imported[name] for name in UNIX_ONLY & imported.keys()}


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A new one, outside the checkout."""
    venv.create(folder := tmp_path_factory.mktemp("environment"), with_pip=True)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_grader_tells_the_reference_from_a_student(source, environment, tmp_path):
    """Both sources hold what is committed."""
    python, requirement = environment / "bin/python", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", requirement, cwd=tmp_path)
        [requirement] = tmp_path.glob("seqlab-*.whl")
    run(python, "-m", "pip", "uninstall", "--yes", "seqlab", cwd=tmp_path)
    run(python, "-m", "pip", "install", "--constraint", ROOT / "requirements.txt", requirement, cwd=tmp_path)
    shutil.copytree(ROOT / "data/dictionary", tmp_path / "data/dictionary")  # the one that takes minutes to make

    def grade(*arguments):
        run(python, "-m", "grader", *arguments, "--json=report.json", cwd=tmp_path)
        return json.loads((tmp_path / "report.json").read_bytes())

    [reference] = environment.glob("lib/*/site-packages/homework")
    assert grade(reference)["score"] == 600
    lay([delete("tcn.th")], tmp_path / "homework")
    assert grade("homework")["score"] == 60
