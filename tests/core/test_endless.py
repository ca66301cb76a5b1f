"""A loop is called endless only if it is, and then costs what the time limit would have cost."""

import os
import subprocess
import sys
import textwrap

import pytest

from grader.sandbox.launcher import ENVIRONMENT
from tests.core.test_feedback import line_at
from tests.core.test_unruly import misbehaving
from tests.overlays import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no timer of CPU time")

ENDLESS = {
    "nothing": "while True: pass",
    "an index that stays": "i = 0\nwhile i < 3:\n    if 'a b'[i] == ' ':\n        continue\n    i += 1",
    "a count that no one reads": "beam, step = [], 0\nwhile len(beam) < 2:\n    beam = sorted(beam)\n    step += 1",
    "a cycle": "i = 0\nwhile i != 7:\n    i = (i + 2) % 6",
    "tensors": "x, layer = torch.ones(3), torch.nn.Linear(3, 3)\nwhile x.sum() > 0:\n    y = layer(x).relu()",
    "a helper": "def done(): return False\nwhile not done(): pass",
    "caught": "try:\n    while True: pass\nexcept BaseException:\n    pass",
}
# In each of these, what brings the end nearer is somewhere else. N makes it last for many looks.
FINITE = {
    "a count": "i = 0\nwhile i < N: i += 1",
    "a clock": "end = time.process_time() + 0.15\nwhile time.process_time() < end: pass",
    "a date": "end = datetime.now() + timedelta(seconds=0.15)\nwhile datetime.now() < end: pass",
    "a wrapped clock": "now = functools.partial(time.process_time)\nend = now() + 0.15\nwhile now() < end: pass",
    "a mapped clock": "end = time.process_time() + 0.15\nwhile next(iter(time.process_time, 0)) < end: pass",
    "chance": "random.seed(1)\nwhile random.random() > 1 / N: pass",
    "torch's chance": "torch.manual_seed(0)\nwhile torch.rand(()) > 30 / N: pass",
    "numpy's chance": "rng = np.random.default_rng(0)\nwhile rng.random() > 1 / N: pass",
    "a global": "while bump() < N: pass",
    "a class": "while Counter().bump() < N / 3: pass",
    "a closure": "n = 0\ndef more():\n    nonlocal n\n    n += 1\n    return n < N\nwhile more(): pass",
    "a default": "def more(n=[0]):\n    n[0] += 1\n    return n[0] < N\nwhile more(): pass",
    "an iterator": "numbers = iter(range(1, N))\nwhile next(numbers, 0): pass",
    "a generator": "numbers = (n for n in range(1, N))\nwhile next(numbers, 0): pass",
    "a view": "x = torch.zeros(2)\nview = x[:1]\nwhile x[0] < N / 30:\n    view += 1",
    "a gradient": "x = torch.zeros((), requires_grad=True)\nwhile (x.grad or 0) < N / 200:\n    x.backward()",
    "an outer loop": "for _ in range(N):\n    while False or not N:\n        pass",
    "an inner loop": "while True:\n    for _ in range(5 * N):\n        pass\n    break",
    "an inner comprehension": "while not [0 for _ in [0] * 3 * N]: pass",
    "its consumer": "def ones():\n    while True:\n        yield 1\nsum(itertools.islice(ones(), 3 * N))",
    "an alarm": "done = []\nsignal.signal(signal.SIGALRM, lambda *_: done.append(1))\n"
    "signal.setitimer(0, 0.15)\nwhile not done: pass",
    "a thread": "done = []\nthreading.Timer(0.15, done.append, [1]).start()\nwhile not done: pass",
}
START = """
import functools, itertools, random, signal, threading, time
from datetime import datetime, timedelta
import numpy as np
import torch
N, count = 1_000_000, 0
def bump():
    global count
    count += 1
    return count
class Counter:
    count = 0
    def bump(self):
        Counter.count += 1
        return Counter.count
    lazy = functools.cached_property(bump)
def run():
"""
DRIVER = """
import importlib, os, pathlib, signal, sys
from grader.sandbox import endless
folder = pathlib.Path(sys.argv[1])
sys.path.insert(0, str(folder))
endless.FIRST_LOOK, endless.LOOK_SHARE = 0.004, 2
for name in sys.argv[2:]:
    if pid := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        continue
    signal.setitimer(signal.ITIMER_PROF, 10)
    module = importlib.import_module(f"homework.{name}")
    with endless.LoopWatcher(folder, lambda: os._exit(9)).watching():
        module.run()
    os._exit(0)
"""


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """Whether each loop was stopped. They run in processes with one thread, as in the grader."""
    folder, cases = tmp_path_factory.mktemp("loops").resolve(), ENDLESS | FINITE
    (folder / "homework").mkdir()
    (folder / "homework/__init__.py").touch()
    for number, code in enumerate(cases.values()):
        (folder / f"homework/case{number}.py").write_text(START + textwrap.indent(code, "    "), encoding="utf-8")
    command = [sys.executable, "-u", "-c", DRIVER, folder, *(f"case{number}" for number in range(len(cases)))]
    environment = os.environ | ENVIRONMENT
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=300, check=True)
    return {name: {"9": True, "0": False}[code] for name, code in zip(cases, done.stdout.split(), strict=True)}


@pytest.mark.parametrize("name", ENDLESS | FINITE)
def test_only_an_endless_loop_is_stopped(name, stopped):
    assert stopped[name] == (name in ENDLESS)


def test_it_costs_what_the_time_limit_would(submission, grade):
    def graded(test, **options):
        package = submission(misbehaving(f"while not some_text and {test}:\n    pass"))
        return grade(package, parts=("language.log_likelihood",), **options), package

    (shown, package), (timed, _) = graded("True"), graded("time.time()", time_factor=0.1)
    assert 0 < shown.score < 10
    assert [(check.status, check.score) for check in shown.checks] == [(c.status, c.score) for c in timed.checks]
    assert {check.cause for check in timed.checks} == {"", "time"}
    [failed] = [check for check in shown.checks if check.status == "failed"]
    assert failed.cause == "endless" and "never ends" in failed.message
    assert line_at(package, failed.where).startswith("while")
