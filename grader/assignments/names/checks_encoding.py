"""Checks of unicode_to_ascii and str_to_tensor, against answers written out by hand."""

from collections.abc import Callable

from ...checking import Slip, Student, expect, expect_each, expect_shape, once
from ...checking.allowances import keeping
from ...probing import Floats
from . import probes
from .grids import VOCABULARY, as_grid
from .rubric import encoding

LETTERS = VOCABULARY.removesuffix("$")
NAMES = ["Li", "Novak", "Abe"]
RIGHT = ["Li$___", "Novak$", "Abe$__"]
LATE_END = "The padding comes before the $. The $ follows the name at once."
LENGTH = "The length is not that of the longest name, plus one for its $."
# Each mistake in the order of the axes, with the way back to (length, batch, vocabulary) for a batch of b.
LAYOUTS: dict[str, Callable[[Floats, int], Floats]] = {
    "": lambda x, b: x,
    "Batch and length are swapped: the length comes first.": lambda x, b: x.swapaxes(0, 1),
    "The axes are (batch, vocabulary, length). The length comes first.": lambda x, b: x.transpose(2, 0, 1),
    "The names are mixed up: a view or a reshape is not a transpose. Position i of name b goes in row [i, b].": (
        lambda x, b: x.reshape(b, len(x), -1).swapaxes(0, 1) if x.shape[1] == b else x
    ),
}


def expect_cleaned(student: Student, cases: dict[str, str], causes: Callable[[str, str], dict[str, object]]) -> None:
    """Compares the letters, whatever their case. `causes(name, result)` maps each cause to its evidence."""
    for name, wanted in cases.items():
        got = probes.unicode_to_ascii(student, name)
        cause = next((cause for cause, seen in causes(name, got).items() if seen), "")
        expect(got.lower() == wanted.lower(), f"{student.asked} gave {got!r}, expected {wanted!r}", cause=cause)


@encoding.check(points=2)
def strips_accents(student: Student) -> None:
    """unicode_to_ascii takes accents off, and keeps the letters"""
    cases = {"Ízbìçkï": "Izbicki", "Dvořák": "Dvorak", "Nguyễn": "Nguyen", "Mu\u0308ller": "Muller"}
    cases["ÅçčďėğģĩķľňőșţůŵŷżạếờữỳŠŽ"] = "AccdeggiklnostuwyzaeouySZ"
    expect_cleaned(student, cases, lambda name, got: {
        "An accented letter is dropped whole. Decompose it first (form NFD), so that only its accent goes.": (
            got and got.lower() == "".join(filter(str.isascii, name)).lower()
        ),
        "The accents are still there. Decompose each letter (form NFD), and keep what is in `vocabulary`.": (
            not got.isascii()
        ),
    })  # fmt: skip


def expect_others_dropped(student: Student) -> None:
    cases = {"Li李": "Li", "이즈비키": "", "Иванов": "", "Day-Lewis": "DayLewis", "A1b/c_d\te\n": "Abcde"}
    expect_cleaned(student, cases, lambda name, got: {
        "Characters outside `vocabulary` are kept. Drop them all, ASCII or not.": set(got) - set(VOCABULARY),
        "A character outside `vocabulary` is replaced. Drop it.": len(got) == len(name),
    })  # fmt: skip


def expect_vocabulary_kept(student: Student) -> None:
    for name in ("McAdoo", "O'Neil", "de la Cruz", "St. John", "", " Li  Wu ", 2 * LETTERS):
        got = probes.unicode_to_ascii(student, name)
        cause = "Some of space, period, comma, semicolon and apostrophe are dropped. They are in the vocabulary too."
        cause *= [*filter(str.isalpha, got)] == [*filter(str.isalpha, name)] and len(got) < len(name)
        cause = "The case of the letters changes. Keep the case." if got.lower() == name.lower() else cause
        expect(got == name, f"{student.asked} gave {got!r}, expected it unchanged", cause=cause)


@encoding.check(points=1.75)
def keeps_the_vocabulary(student: Student) -> None:
    """unicode_to_ascii keeps the characters of the vocabulary as they are, and drops all others"""
    expect_each(lambda: expect_others_dropped(student), lambda: expect_vocabulary_kept(student))


def spelled(student: Student, names: list[str], layout: str | None = None, **options: int | None) -> list[str]:
    """The student's tensor as a grid, read in the student's own order of the axes."""
    layout = own_layout(student) if layout is None else layout
    x, _ = probes.str_to_tensor(student, names, **options)
    x = x[:, None] if x.ndim == 2 and x.shape[1] == len(VOCABULARY) and len(names) == 1 else x
    cause = "These are not one-hot rows: each character needs a row as long as the vocabulary." * (x.ndim == 2)
    expect(x.ndim == 3 and x.size, f"{student.asked} gave shape {x.shape}, expected three axes", cause=cause)
    return as_grid(LAYOUTS[layout](x, len(names)))


@once
def own_layout(student: Student) -> str:
    return max(LAYOUTS, key=lambda layout: sum(map(str.__contains__, spelled(student, NAMES, layout), NAMES)))


def told(student: Student, grid: list[str], wanted: list[str]) -> str:
    return f"{student.asked} spells {grid[:4]}, expected {wanted[:4]} (_ is a row of zeros)"


def expect_grid(student: Student, names: list[str], input_length: int | None, advice: str = "") -> None:
    """A name that is cut may keep its $ or lose it. Once another check has found a fault, only the length counts."""
    sound, grid = spelled(student, NAMES) == RIGHT, spelled(student, names, input_length=input_length)
    length = input_length or max(map(len, names)) + 1
    wanted = [f"{name}$".ljust(length, "_")[:length] for name in names]
    ended = [f"{name[: length - 1]}$".ljust(length, "_") for name in names]
    message, cause = told(student, grid, wanted), "input_length is ignored or misapplied: it is the first axis's size."
    expect(not input_length or len(grid[0]) == length, message, cause=cause)
    ends = [f"{name}$"[-length:].ljust(length, "_") for name in names]
    cause = "The start of a long name is cut off. Cut from the end." * (grid == ends)
    if len(grid[0]) != length:
        message = f"{student.asked} has length {len(grid[0])}, expected {length}"
        cause = LENGTH
    if len(grid) == len(names) and len(grid[0]) == length:
        place = next((b for b, row in enumerate(grid) if row not in (wanted[b], ended[b])), 0)
        message = f"{message}. Column {place} is {grid[place]!r}" if place > 3 else message
        if grid != wanted and grid == [f"{name[: length - 1]:_<{length - 1}}$" for name in names]:
            cause = LATE_END
    expect(not sound or grid in (wanted, ended), message, advice, cause=cause)


@encoding.check(points=1.25)
def one_name(student: Student) -> None:
    """str_to_tensor gives each character a one-hot row, with the 1 at its index in the vocabulary"""
    for name in ("Hannah", *(LETTERS[start : start + 10] for start in range(0, len(LETTERS), 10))):
        row = spelled(student, [name])[0]
        message, letters = told(student, [row], [f"{name}$"]), row.strip("_")[:6]
        expect("?" not in row, message, cause="A row is neither one-hot nor all zeros.")
        pattern = [letters.index(letter) for letter in letters[1:5]] == [1, 2, 2, 1] or name != "Hannah"
        shifted = letters == "".join(VOCABULARY[VOCABULARY.index(letter) + 1] for letter in name[:6])
        cause = "Each 1 is one place too far: indices count from 0." * shifted
        advice = "Position i has its 1 at the character's index in `vocabulary`, which must stay as it is."
        expect(name in row, message, advice, cause=cause, keeps=0.3 * pattern)


@encoding.check(points=1.75)
def batches(student: Student) -> None:
    """In a batch, column b spells name b"""
    grid = spelled(student, NAMES)
    letters = [row.replace("_", "").replace("$", "") for row in grid]
    cause = "The names are not in the order in which they were given." * (sorted(letters) == sorted(NAMES))
    expect(len(grid) == 3 and all(map(str.startswith, letters, NAMES)), told(student, grid, RIGHT), cause=cause)


SPELLING = [one_name, batches]


@encoding.check(points=2.25, backed_by=SPELLING)
def axes_and_type(student: Student) -> None:
    """The result is a tensor of floats (length, batch, vocabulary)"""
    layout, (x, kind) = own_layout(student), probes.str_to_tensor(student, NAMES)
    message = f"{student.asked} gave shape {x.shape}, expected (6, 3, {len(VOCABULARY)})"
    expect(not layout, message if x.shape[1] != 3 else told(student, as_grid(x), RIGHT), cause=layout)
    expect(x.shape[1:] == (3, len(VOCABULARY)), message, "The last axis is as long as `vocabulary`.")
    slip = Slip("The result is not a tensor of 32-bit floats, which is what layers take.", 0.4)
    expect(kind == "torch.float32", f"{student.asked} gave {kind}, expected torch.float32", cause=slip)


def expect_end_marker(student: Student) -> None:
    grid = spelled(student, ["Diaz", "Li"])
    for name, row in zip(["Diaz", "Li"], sorted(grid, key=lambda row: "Li" in row), strict=False):
        message = told(student, grid, ["Diaz$", "Li$__"])
        expect("$" in row, message, cause="The $ is missing. It follows every name, the longest too.")
        cause = LATE_END * (row == "Li__$")
        cause = cause or "The $ takes the place of the last letter." * row.startswith(f"{name[:-1]}$")
        expect(row.lstrip("_").find("$") == len(name), message, cause=cause)


def expect_zeros(student: Student) -> None:
    grid = spelled(student, ["Kowalski", "Li"])
    message, row = told(student, grid, ["Kowalski$", "Li$______"]), max(grid, key=lambda row: "Li" in row)
    expect(row[0] != "_" or "Li" not in row, message, cause="The padding comes before the name. It goes after the $.")
    cause = "Padding is a character here. It must be rows of zeros." * ("_" not in row and len(row) > 3)
    expect(row.count("_") >= len(row) - 3, message, cause=cause)
    expect(len(row) == 9 or (len(row) == 8 and "Kowalski$" not in grid), message, cause=LENGTH, keeps=0.3)


@encoding.check(points=2.5, backed_by=SPELLING)
def end_and_padding(student: Student) -> None:
    """Each name is followed at once by $, and then by rows of zeros, up to the length of the longest"""
    expect_each(lambda: expect_end_marker(student), lambda: expect_zeros(student))


@encoding.check(points=2, backed_by=SPELLING)
def cuts_to_input_length(student: Student) -> None:
    """input_length pads short names with zeros, and cuts long names off"""
    for length in (12, 5, 20, 101):
        expect_grid(student, ["Diaz", "Li"], length)
    with keeping(0.25):
        for names, length in (["Li", "Diaz", "Kowalski"], 4), ([LETTERS[:n] for n in (19, 20, 21, 30)], 20), (NAMES, 1):
            expect_grid(student, names, length, "Cut from the end, and only what doesn't fit.")


@encoding.check(points=1.5, backed_by=SPELLING)
def any_batch(student: Student) -> None:
    """str_to_tensor takes one name, empty names, and many long ones"""
    long = [(2 * LETTERS)[n % 9 :][: n % 101] for n in range(260)]
    for names in (["Li"], ["Li", "Abe", "Diaz"], ["Abe", "Diaz"], long, 370 * NAMES, [5 * LETTERS]):
        expect_grid(student, names, None)
    with keeping(0.35):
        for names in ([""], ["O", "", "de Wit", "O"]):
            expect_grid(student, names, None)
        x, _ = probes.str_to_tensor(student, ["Li"])
        expect_shape(x, x.shape if x.ndim == 3 else (3, 1, len(VOCABULARY)), student.asked)
