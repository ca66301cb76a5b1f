"""Checks of cleaning, holding out and batching, on cases whose answers are written down."""

from typing import Any

from ...checking import Array, Student, expect, hinting, keywords
from .inputs import special_ids
from .rubric import data

Pair = tuple[str, str]
PAIRS = [(str, str)]
CAT, DOG, BIRD = ("un gato", "a cat"), ("Un perro.", "A dog."), ("¿el pájaro?", "the bird?")


def words(spanish: int, english: int) -> Pair:
    return " ".join(["sí"] * spanish), " ".join(["yes"] * english)


def brief(pairs: list[Pair]) -> str:
    shown = (
        ", ".join(repr(side) if len(side) < 30 else f"<{len(side.split())} words>" for side in pair)
        for pair in pairs[:8]
    )
    return f"[{', '.join(f'({pair})' for pair in shown)}]"


def expect_cleaned(
    student: Student, hint: str, pairs: list[Pair], kept: list[Pair], options: Any = None, **dropped: int
) -> None:
    options = options or {}
    what = f"clean_pairs({brief(pairs)}{keywords(options)})"
    with hinting("Return the kept pairs and a dict of counts. The pairs are any iterable, and a side may be empty."):
        got, counts = student.call("clean_pairs", what, (PAIRS, {str: int}), pairs=pairs, options=options)
    expect(got == kept, f"{what} kept {brief(got)}, expected {brief(kept)}", hint)
    counts = {reason: count for reason, count in counts.items() if count}
    hint = "Count each dropped pair once, under the first reason that applies: empty, overlong, mismatched, repeated."
    expect(counts == dropped, f"{what} counted {str(counts)[:200]}, expected {dropped}", hint)


@data.check(points=2)
def keeps_good_pairs(student: Student) -> None:
    """clean_pairs keeps good pairs in order, with single spaces, and drops empty and repeated ones"""
    good = [CAT, DOG, BIRD, words(1, 1), words(3, 2), ("¡Ay!", "Ouch!")]
    for pairs in ([], [CAT], good, good[::-1]):
        expect_cleaned(student, "Good pairs stay as they are, in their order, which a set would lose.", pairs, pairs)
    expect_cleaned(student, "Join each side's words with single spaces.", [(" un \t gato\n", "a\u00a0 cat ")], [CAT])
    empty = [("", "a cat"), CAT, ("un gato", " \t"), ("", ""), ("", "")]
    expect_cleaned(student, "A pair is empty if either side has no words.", empty, [CAT], empty=4)
    hint = "Keep the first of each repeated pair, and compare after tidying the spaces."
    expect_cleaned(student, hint, [CAT, DOG, CAT, ("un  gato", "a cat "), BIRD], [CAT, DOG, BIRD], repeated=2)
    others = [CAT, ("un gato", "one cat"), ("una gata", "a cat"), ("Un gato", "A cat")]
    expect_cleaned(student, "Another translation is no repeat: both sides must be the same.", others, others)


@data.check(points=2)
def drops_bad_pairs(student: Student) -> None:
    """clean_pairs drops overlong and mismatched pairs, exactly at the limits"""
    hint = "A pair is overlong if either side has more than max_words words. Exactly max_words is fine."
    expect_cleaned(student, hint, [words(50, 50), words(51, 50), words(50, 51)], [words(50, 50)], overlong=2)
    expect_cleaned(student, hint, [words(2, 3), words(2, 2)], [words(2, 2)], {"max_words": 2}, overlong=1)
    expect_cleaned(student, hint, [words(70, 80)], [words(70, 80)], {"max_words": 80})
    hint = "A pair is mismatched if either side has more than max_ratio times the other's words. Exactly that is fine."
    pairs = [words(1, 3), words(6, 2), ("y", "notwithstanding"), words(1, 4), words(7, 2)]
    expect_cleaned(student, hint, pairs, pairs[:3], mismatched=2)
    expect_cleaned(student, hint, [words(3, 2), words(3, 5)], [words(3, 2)], {"max_ratio": 1.5}, mismatched=1)
    pairs = [words(0, 60), words(1, 60), words(1, 60), words(1, 9), words(1, 9)]
    expect_cleaned(student, "", pairs, [], empty=1, overlong=2, mismatched=2)


@data.check(points=2)
def validation_stays_out(student: Student) -> None:
    """without_overlap drops each pair that shares a side with a validation pair"""
    hint = "A pair leaks if its Spanish or its English is in any validation pair. Keep all others, in order."
    near = [("un gato negro", "a black cat"), ("gato", "cat"), DOG, ("a cat", "un gato"), DOG]
    cases: list[tuple[list[Pair], list[Pair], list[Pair]]] = [
        ([DOG, CAT], [CAT], [DOG]),
        ([("un gato", "one cat"), DOG], [CAT], [DOG]),
        ([DOG, ("una gata", "a cat")], [CAT], [DOG]),
        ([CAT, CAT, BIRD, DOG, ("Un perro.", "a cat")], [DOG, words(1, 1), CAT], [BIRD]),
        (near, [CAT], near),
        ([DOG, BIRD, CAT], [], [DOG, BIRD, CAT]),
        ([], [CAT], []),
    ]
    for pairs, validation, kept in cases:
        what = f"without_overlap({brief(pairs)}, {brief(validation)})"
        got = student.call("without_overlap", what, PAIRS, pairs=pairs, validation=validation)
        expect(got == kept, f"{what} gave {brief(got)}, expected {brief(kept)}", hint)


@data.check(points=4)
def batches(student: Student) -> None:
    """make_batch pads, and shifts the target by one between BOS and EOS"""
    ids = special_ids(student)
    code = dict(zip("_<>abcde", [*ids, *ids.words(5)], strict=True))
    cases = [  # sources, targets, and the rows of the three tensors
        ("ab", "cd", "ab", "<cd", "cd>"),
        ("a", "b", "a", "<b", "b>"),
        ("a bcd ea", "cde a bb", "a__ bcd ea_", "<cde <a__ <bb_", "cde> a>__ bb>_"),
        ("ab" * 150, "c" * 300, "ab" * 150, "<" + "c" * 300, "c" * 300 + ">"),
    ]
    hints = {
        "source": "The source is its own tokens alone, in the order given, with PAD at the end.",
        "target_in": "The decoder reads BOS, then the target's tokens, then PAD.",
        "target_out": "The decoder predicts the target's tokens, then EOS, and only then comes PAD.",
    }
    for case in cases:
        sources, targets, *expected = ([[code[letter] for letter in row] for row in rows.split()] for rows in case)
        examples = list(zip(sources, targets, strict=True))
        what = f"make_batch({examples if len(sources[0]) < 9 else 'one example of 300 tokens a side'})"
        returns = (Array(None, None),) * 3, [str], bool
        tensors, types, untouched = student.call("make_batch", what, returns, examples=examples)
        for (name, hint), got, rows in zip(hints.items(), tensors, expected, strict=True):
            if name == "target_in" and got.shape == (len(rows), len(rows[0])):
                got[got == ids.eos] = (
                    ids.pad
                )  # cutting the last column off "BOS ... EOS" leaves EOS where no loss counts
            shown = f"{str(got.tolist())[:120]}, expected {str(rows)[:120]}"
            expect(got.tolist() == rows, f"{what}.{name} is {shown}", hint)
        expect(set(types) == {"torch.int64"}, f"{what} has the wrong dtype", "Token ids are tensors of torch.long.")
        expect(untouched, f"{what} changed its examples", "Build new lists: the next epoch uses the same examples.")
