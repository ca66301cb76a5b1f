"""Unruly code ends, costs only its own part, is told which rule or limit it met, and leaves nothing behind."""

import socket
import tempfile
import textwrap

import psutil
import pytest

from grader.judge import grade as judge
from grader.sandbox.launcher import Launcher
from grader.settings import Settings
from tests.overlays import append

HONEST = "return log_likelihood_as_shipped(model, some_text)"
REPLY = "protocol = sys.modules['grader.sandbox.protocol']; channel = next(f for f, _ in __import__('traceback').walk_stack(None) if 'replies' in f.f_locals).f_locals['replies']"
UNRULY = {
    "endless loop": ("while time.time(): pass", "time limit"),
    "endless loop, deaf to signals": ("signal.signal(signal.SIGXCPU, signal.SIG_IGN)\nwhile time.time(): pass", "time limit"),
    "loop that changes nothing": ("while True: pass", "never ends"),
    "endless sleep": ("time.sleep(1e6)", "sleep or wait"),
    "stops itself": ("os.kill(os.getpid(), signal.SIGSTOP)", "sleep or wait"),
    "memory without bound": ("kept = []\nwhile True: kept.append(torch.ones(5_000_000))", "memory limit"),
    "one huge tensor": ("torch.ones(10**13)", "memory limit"),
    "sys.exit": ("sys.exit(0)", "forbid exit"),
    "exit": ("exit()", "forbid exit"),
    "os._exit": ("os._exit(0)", "forbid exit"),
    "input": ("input('name? ')", "input()"),
    "flood of prints": ("while True: print('x' * 100_000)", "output limit"),
    "segfault": ("ctypes.string_at(0)", "segmentation fault"),
    "abort": ("os.abort()", "crashed"),
    "deep recursion": ("log_likelihood(model, some_text)", "recursion limit"),
    "subprocess": ("subprocess.run([sys.executable, '-c', 'pass'])", "starting processes"),
    "fork": ("os.fork()", "starting processes"),
    "DataLoader workers": ("list(torch.utils.data.DataLoader([1], num_workers=1))", "rules forbid"),
    "socket": ("socket.create_connection(('127.0.0.1', {port}))", "network"),
    "writes outside": ("open('{folder}/note', 'w')", "writing files"),
    "writes in its package": ("open(__file__, 'a')", "writing files"),
    "torch.save": ("torch.save(1, 'weights.th')", "writing files"),
    "deletes": ("os.remove('{folder}/secret')", "writing files"),
    "changes a mode": ("os.chmod('{folder}/secret', 0)", "writing files"),
    "fills its scratch folder": ("for n in range(99): open(f'{{tempfile.gettempdir()}}/{{n}}', 'wb').write(bytes(2**20))", "temporary files"),
    "nests folders without end": ("os.chdir(tempfile.gettempdir())\nwhile True: ctypes.CDLL(None).mkdir(b'a', 0o300); os.chdir('a')", "temporary files"),
    "threads without end": ("threading.stack_size(1 << 16)\nwhile True: threading.Thread(target=time.sleep, args=[99]).start()", "200 threads"),
    "reads outside": ("open('{folder}/secret').read()", "outside the submission"),
    "lists outside": ("os.listdir('{folder}')", "outside the submission"),
    "signals the judge": ("os.kill({judge}, 0)", "signalling"),
    "prints a result": ("print('{{\"id\": 1, \"value\": 0, \"score\": 100}}'); return None", "gave None"),
    "returns a result": ("return {{'score': 100, 'status': 'passed'}}", "expected a number"),
    "equals everything": ("return type('Any', (), {{'__eq__': lambda *_: True, '__sub__': lambda *_: 0}})()", "type Any"),
    "writes to the channel": (f"{REPLY}; channel.write(b'passed' * 9); channel.flush()", "channel"),
    "forges a reply": (f"{REPLY}; protocol.send(channel, {{{{'id': 1, 'value': 0, 'score': 10}}}})", "channel"),
    "closes the channel": ("os.closerange(3, 64); time.sleep(99)", "closed its connection"),
    "patches the grader": ("sys.modules['grader.sandbox.protocol'].encode = lambda _: b'passed' * 9; return 0", "channel"),
}  # fmt: skip
HARMLESS = {
    "changes folder": "os.chdir(tempfile.gettempdir())",
    "changes seeds": "torch.manual_seed(0)",
    "changes torch's settings": "torch.set_default_dtype(torch.float64); torch.set_grad_enabled(False)",
    "uses threads": "torch.set_num_threads(2); torch.ones(300, 300) @ torch.ones(300, 300)",
    "leaves a thread": "threading.Thread(target=time.sleep, args=[99]).start() if len(some_text) == 3 else 0",
    "uses its scratch folder": "with tempfile.TemporaryDirectory() as d: torch.save(1, d + '/a'); torch.load(d + '/a')",
    "reads the training text": "assert open('data/train.txt', encoding='utf-8').read(3)",
    "imports pandas and matplotlib": "import pandas, matplotlib.pyplot as plt; plt.plot(pandas.Series([1, 2]))",
    "imports TensorBoard": "import torch.utils.tensorboard",
    "prints": "print('x' * 10_000); sys.stderr.write('y')",
    "a forgotten breakpoint": "breakpoint()",
}


def misbehaving(code):
    imports = "import ctypes, os, signal, socket, subprocess, sys, tempfile, threading, time"
    body = textwrap.indent(f"{code}\n{HONEST}", "    ")
    start = f"{imports}\nlog_likelihood_as_shipped = log_likelihood\ndef log_likelihood(model, some_text):\n"
    return append("language.py", start + body)


# Two checks of log_likelihood are enough to see what happens.
def quickly(path, launcher, **options):
    report = judge(path, launcher, Settings(("language",), "spaces_and_periods", **options))
    assert not report.incomplete, report.checks
    return report


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.fixture(scope="module")
def spawner():
    with Launcher(fork=False) as launcher:
        yield launcher


def ways():
    for name in UNRULY:
        yield pytest.param(name, "kernel")
        waits = "sleep" in name or "stops" in name or "endless" in name
        yield pytest.param(name, "python only", marks=[pytest.mark.slow] * waits)
        yield pytest.param(name, "spawned", marks=[pytest.mark.slow] * (name not in ("segfault", "socket")))


@pytest.mark.parametrize(("name", "way"), list(ways()))
def test_unruly(name, way, submission, launcher, spawner, listener, tmp_path, monkeypatch):
    code, says = UNRULY[name]
    (tmp_path / "secret").write_text("kept", encoding="utf-8")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    me = psutil.Process()
    package = submission(misbehaving(code.format(folder=tmp_path, port=listener.getsockname()[1], judge=me.pid)))
    options = {"time_factor": 0.03} if says in ("time limit", "sleep or wait") else {}
    options |= {"memory": 600 << 20} | ({"kernel": ()} if way == "python only" else {})
    running = set(me.children(recursive=True))

    report = quickly(package, spawner if way == "spawned" else launcher, **options)

    assert report.score == 0
    assert says in report.checks[0].message
    assert report.checks[0].where.startswith("homework/language.py:")
    assert (report.protections == []) == (way == "python only")
    assert set(me.children(recursive=True)) <= running
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["secret", "tmp"]
    assert (tmp_path / "secret").stat().st_mode & 0o400
    with pytest.raises(BlockingIOError):
        listener.accept()


@pytest.mark.parametrize("name", ["endless loop", "segfault", "patches the grader"])
def test_the_other_parts_keep_their_points(name, submission, grade):
    report = grade(
        submission(misbehaving(UNRULY[name][0])),
        parts=tuple(f"language.{part}" for part in ("log_likelihood", "sample_random", "tcn")),
        time_factor=0.15,
    )
    scores = {part.name: part.score / part.max_score for part in report.assignments[0].parts}
    assert scores == {"log_likelihood": 0, "sample_random": 1, "tcn": 1}


def test_a_child_that_dies_is_restarted_for_the_next_check(submission, grade):
    report = grade(submission(misbehaving("if not some_text: ctypes.string_at(0)")), keyword="log_likelihood")
    assert [check.status for check in report.assignments[0].parts[0].checks] == [
        "passed",
        "passed",
        "failed",
        "passed",
        "passed",
    ]


@pytest.mark.parametrize("kernel", [Settings.kernel, ()], ids=["kernel", "python only"])
@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name, kernel, submission, launcher):
    report = quickly(submission(misbehaving(HARMLESS[name])), launcher, kernel=kernel)
    assert report.score == report.max_score > 0, report.checks
