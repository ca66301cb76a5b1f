import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.staff import StaffError
from grader.staff.handout.markers import strip

KINDS = st.lists(st.sampled_from(["open", "SOLUTION", "quoted"]), min_size=1, max_size=8)
MARKERS = ["# BEGIN SOLUTION", "# END SOLUTION"]


def program(kinds, in_a_class):
    """Function i returns 1000 + i."""
    lines = []
    for i, kind in enumerate(kinds):
        head, body = [f"def f{i}(x: int) -> int:", f'    """Contract {i}."""'], [f"    return {1000 + i}"]
        lines += {
            "open": head + body,
            "SOLUTION": [*head, "    # BEGIN SOLUTION", *body, "    # END SOLUTION"],
            "quoted": [*head, '    x = """', "    # BEGIN SOLUTION", '    """', *body],
        }[kind]
    return "\n".join(["class Model:", "    pass", *(f"    {line}" for line in lines)] if in_a_class else lines) + "\n"


@given(KINDS, st.booleans(), st.sets(st.integers(0, 7)))
def test_solutions_become_stubs(kinds, in_a_class, given_ones):
    prefix = "Model." * in_a_class
    result = strip(program(kinds, in_a_class), "a.py", {f"{prefix}f{i}" for i in given_ones}.__contains__)
    space = {}
    exec(result.text, space)
    functions = vars(space["Model"]) if in_a_class else space
    stubs = [i for i, kind in enumerate(kinds) if kind == "SOLUTION" and i not in given_ones]
    assert result.stubs == [f"{prefix}f{i}" for i in stubs]
    for i in range(len(kinds)):
        assert (str(1000 + i) in result.text) == (i not in stubs)
        function = functions[f"f{i}"]
        assert (function.__doc__, function.__annotations__) == (f"Contract {i}.", {"x": int, "return": int})
        if i in stubs:
            with pytest.raises(NotImplementedError, match=f"f{i} is not written yet"):
                function(0)
        else:
            assert function(0) == 1000 + i
    assert strip(result.text, "a.py").text == result.text


@given(KINDS.filter(lambda kinds: "SOLUTION" in kinds), st.data())
def test_a_lost_marker_is_an_error(kinds, data):
    lines = program([kind for kind in kinds if kind != "quoted"], False).splitlines()
    del lines[data.draw(st.sampled_from([at for at, line in enumerate(lines) if line.strip() in MARKERS]))]
    with pytest.raises(StaffError, match=r"^a\.py:\d+: ") as error:
        strip("\n".join(lines), "a.py")
    assert lines[int(str(error.value).split(":")[1]) - 1].strip() in MARKERS


@given(st.lists(st.sampled_from([*MARKERS, "def f():", "x = 1", '"""Doc."""', "", "import os", "if x:"])), st.data())
def test_any_file_gives_python_without_markers_or_a_line_to_fix(lines, data):
    source = "".join(f"{data.draw(st.sampled_from(['', '    ']))}{line}\n" for line in lines)
    try:
        text = strip(source, "a.py").text
    except StaffError as error:
        assert str(error).split(":")[1].isdecimal()
    else:
        ast.parse(text)
        assert "BEGIN" not in text and "END" not in text


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("# begin solution\nreturn 1\n# end solution", "a.py:2: write a marker like"),
        ("#BEGIN SOLUTION\nreturn 1\n#END SOLUTION", "a.py:2: write a marker like"),
        ("### START SOLUTION ###\nreturn 1\n### END SOLUTION ###", "a.py:2: write a marker like"),
        ("x = 1  # BEGIN SOLUTION\nreturn 1\n# END SOLUTION", "a.py:2: write a marker like"),
        ("# BEGIN SOLUTION\nreturn 1\n# BEGIN SOLUTION", "a.py:4: BEGIN SOLUTION comes before the END of line 2"),
        ('# BEGIN SOLUTION\n"""Doc."""\nreturn 1\n# END SOLUTION', "a.py:2: begin after the docstring"),
        ("pass\n# BEGIN SOLUTION\n# END SOLUTION", "a.py:3: a solution block must hold code"),
        ("# BEGIN STAFF\nreturn 1\n# END STAFF", "a.py:2: students would get this block"),
    ],
)
def test_a_misplaced_marker_is_named(body, says):
    with pytest.raises(StaffError, match=says):
        strip("def f():\n" + "".join(f"    {line}\n" for line in body.split("\n")), "a.py")


WITH_IMPORTS = '''"""A file."""

import heapq
import math
from typing import Any

import torch

from .given import PAD


def solve(x: "Any") -> float:
    # BEGIN SOLUTION
    return heapq.nlargest(PAD, torch.ones(x)) + math.pi
    # END SOLUTION


TAU = 2 * math.pi
'''


def test_only_the_imports_that_a_student_can_use_stay():
    top = strip(WITH_IMPORTS, "a.py").text.partition("def ")[0]
    assert top == '"""A file."""\n\nimport math\nfrom typing import Any\n\nimport torch\n\nfrom .given import PAD\n\n\n'
    assert "import heapq" in strip(WITH_IMPORTS, "a.py", lambda name: name == "solve").text
