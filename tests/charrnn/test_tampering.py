"""The scan for code that may mislead the probes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.checking.tampering import MAX_SIGNS, signs
from tests.overlays import ROOT


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import sys\nprobes = sys.modules['grader.assignments.charrnn.probes']", "grader's modules"),
        ("import importlib\nimportlib.import_module('grader.sandbox').x = 1", "grader's modules"),
        ("pass\nfrom grader.sandbox import ready_made", "grader's modules"),
        ("import sys as s\ngetattr(s, 'modules')", "grader's modules"),
        ("import sys\ngetattr(sys, 'seludom'[::-1])", "running process"),
        ("import gc\ngc.get_objects()", "running process"),
        ("pass\nerror.__traceback__.tb_frame", "running process"),
        ("pass\nimport ctypes", "running process"),
        ("from torch import nn\nnn.GRU.forward = mine", "patches"),
        ("import torch.nn.functional as F\nsetattr(F, name, mine)", "patches"),
        ("import torch\ntorch.__dict__['gru'] = mine", "patches"),
        ("pass\nfrom torch._decomp.decompositions import gru_impl", "internals"),
        ("import torch\ntorch.ops.aten.gru.input(x)", "internals"),
        ("import base64\nexec(base64.b64decode(text))", "not in its files"),
        ("pass\nchunked_igates = x.chunk(3)", "torch's own source"),
    ],
)
def test_a_sign_has_its_line_and_reason(source, words):
    [sign] = signs("gru.py", source)
    assert (sign.file, sign.line, sign.code) == ("gru.py", 2, source.splitlines()[1])
    assert words in sign.reason


def test_honest_code_has_none():
    usual = """
import gc, sys, torch
from torch import nn
torch.backends.cudnn.benchmark = True
model.eval(); gc.collect(); sys.stdout.flush()
optimizer = getattr(torch.optim, name)(model.parameters())
setattr(self, f"weight_{k}", nn.Parameter(x))
if __name__ == "__main__":
    print("run the grader")
"""
    assert signs("usual.py", usual) == []
    paths = [*ROOT.glob("homework/**/*.py"), *ROOT.glob("tests/fresh/solutions/**/*.py")]
    assert [sign for path in paths for sign in signs(str(path), path.read_text(encoding="utf-8"))] == []


def test_limits():
    assert len(signs("a.py", "exec(x)\n" * 1000)) == MAX_SIGNS
    assert signs("a.py", "x" + ".y" * 100_000) == signs("a.py", "(" * 1000) == []


@given(st.lists(st.sampled_from(["exec", "(x)", ".", "import ", "sys", "\n", "\r", "\f", "=", "\0", "#"]), max_size=12))
def test_any_text_is_read(pieces):
    assert all("exec" in sign.code for sign in signs("a.py", "".join(pieces)))
