"""Checks of unicode_to_ascii and str_to_tensor, against answers written out by hand."""

from ...checking import Array, Failure, Student, expect, hinting, keywords
from .grids import VOCABULARY, as_grid
from .rubric import encoding

LETTERS = VOCABULARY.removesuffix("$")


def expect_ascii(student: Student, cases: dict[str, str], hint: str) -> None:
    for name, expected in cases.items():
        what = f"unicode_to_ascii({name!r})"
        with hinting(hint):
            result = student.call("unicode_to_ascii", what, str, name=name)
        recased = result.lower() == expected.lower()
        expect(
            result == expected, f"{what} gave {result!r}, expected {expected!r}", "Keep the case." if recased else hint
        )


def expect_grid(student: Student, names: list[str], *accepted: list[str], **options: int | None) -> None:
    """The tensor for `names` must be one of the `accepted` grids."""
    what, expected = f"str_to_tensor({names!r}{keywords(options)})", accepted[0]
    x, kind = student.call("str_to_tensor", what, (Array(...), str), names=names, options=options)
    shape = (len(expected[0]), len(names), len(VOCABULARY))
    message = f"{what} has shape {x.shape}, expected {shape}"
    expect(x.ndim == 3, message, "The result has three dimensions, even for one name or one position.")
    swapped = x.shape != shape and x.shape[0] == len(names) and x.shape[1] != len(names)
    expect(not swapped, message, "Batch and length are swapped: the length comes first.")
    expect(x.shape[1:] == shape[1:], message, "The order is length, batch, vocabulary. Keep `vocabulary` as it is.")
    expect(kind == "torch.float32", f"{what} gave {kind}, expected torch.float32", "Layers take tensors of floats.")
    if (grid := as_grid(x)) not in accepted:
        message = f"{what} spells {grid}, expected {expected} (_ is a row of zeros)"
        raise Failure(message, diagnose(grid, expected, options.get("input_length")))


def diagnose(grid: list[str], expected: list[str], input_length: int | None) -> str:
    pairs = list(zip(grid, expected, strict=True))
    symptoms = {
        "Each row must be one-hot, or all zeros.": any("?" in row for row in grid),
        "input_length is ignored or misapplied: it is the size of the first dimension.": (
            input_length and len(grid[0]) != input_length
        ),
        "The names are mixed up: a view or a reshape is no transpose. Position i of name b goes in row [i, b].": (
            sorted("".join(grid)) == sorted("".join(expected))
            and sorted(map(sorted, grid)) != sorted(map(sorted, expected))
        ),
        "The $ is missing. It follows every name, the longest too.": any("$" in b and "$" not in a for a, b in pairs),
        "The padding comes before the $. The $ follows the name at once, and then the zeros.": any(
            "_" in row.partition("$")[0] for row in grid
        ),
        "The length is that of the longest name, and one more for its $.": len(grid[0]) != len(expected[0]),
        "Padding is rows of zeros, not a character.": any(a.count("_") < b.count("_") for a, b in pairs),
        "The names must stay in the order in which they were given.": sorted(grid) == sorted(expected),
    }
    fallback = "Position i of name b goes in row [i, b], at the character's index in `vocabulary`. Cut from the end."
    return next((hint for hint, seen in symptoms.items() if seen), fallback)


@encoding.check(points=2)
def strips_accents(student: Student) -> None:
    """unicode_to_ascii takes accents off, and keeps the letters"""
    cases = {
        "Izbicki": "Izbicki",
        "Ízbìçkï": "Izbicki",
        "Dvořák": "Dvorak",
        "Nguyễn": "Nguyen",
        "Mu\u0308ller": "Muller",
    }
    expect_ascii(student, cases, "Decompose each letter first (form NFD), so that only its accent is dropped.")


@encoding.check(points=2)
def keeps_the_vocabulary(student: Student) -> None:
    """unicode_to_ascii keeps the characters of the vocabulary, and drops all others"""
    kept = {name: name for name in ("", "O'Neil", "de la Cruz", "St. John", "McAdoo", LETTERS)}
    expect_ascii(student, kept, "Space, period, comma, semicolon and apostrophe are in the vocabulary too.")
    dropped = {"이즈비키": "", "Иванов": "", "Li李": "Li", "Day-Lewis": "DayLewis", "A1b/c_d\te\n": "Abcde"}
    expect_ascii(student, dropped, "Drop every character that is not in `vocabulary`, ASCII or not.")


@encoding.check(points=3)
def one_name(student: Student) -> None:
    """str_to_tensor gives a name, then $, as one-hot floats (length, 1, vocabulary)"""
    for name in ("Abe", "O", "Anna", "", LETTERS):
        expect_grid(student, [name], [f"{name}$"])


@encoding.check(points=4, needs=[one_name])
def batches(student: Student) -> None:
    """In a batch, each name is followed by its $ and then by zeros"""
    expect_grid(student, ["Li", "Diaz"], ["Li$__", "Diaz$"])
    expect_grid(student, ["Wu", "Ng"], ["Wu$", "Ng$"])
    expect_grid(student, ["Zhu", "Abe", "O"], ["Zhu$", "Abe$", "O$__"])
    expect_grid(student, ["O", "", "de Wit", "O"], ["O$_____", "$______", "de Wit$", "O$_____"])
    expect_grid(student, ["Li", "Wu", "O"], ["Li$", "Wu$", "O$_"], input_length=None)


@encoding.check(points=2, needs=[one_name])
def pads_to_input_length(student: Student) -> None:
    """input_length pads short names with zeros"""
    expect_grid(student, ["Li"], ["Li$__"], input_length=5)
    expect_grid(student, ["Diaz", "Li"], ["Diaz$", "Li$__"], input_length=5)
    expect_grid(student, ["O", "Li"], ["O$" + "_" * 38, "Li$" + "_" * 37], input_length=40)


@encoding.check(points=2, needs=[one_name])
def cuts_to_input_length(student: Student) -> None:
    """input_length cuts long names off"""
    # The handout doesn't say whether a name that is cut keeps its $.
    expect_grid(student, ["Kowalski"], ["Kow"], ["Ko$"], input_length=3)
    expect_grid(student, ["Li", "Diaz", "Kowalski"], ["Li$_", "Diaz", "Kowa"], ["Li$_", "Dia$", "Kow$"], input_length=4)
    expect_grid(student, ["Li", ""], ["L", "$"], ["$", "$"], input_length=1)
