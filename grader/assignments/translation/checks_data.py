"""Checks of cleaning, holding out and batching, on cases whose answers are written down."""

from collections.abc import Mapping
from functools import partial

from ...checking import Failure, Slip, Student, expect, expect_each, explaining
from . import probes
from .rubric import data
from .toys import VOCABULARY

Pair = tuple[str, str]
CAT, DOG, BIRD = ("un gato", "a cat"), ("Un perro.", "A dog."), ("¿el pájaro?", "the bird?")

ALIKE = [("extraordinariamente " * 40 + end, "extraordinarily " * 40 + end) for end in ("1", "2")]  # but for their ends


def words(spanish: int, english: int) -> Pair:
    return " ".join(["sí"] * spanish), " ".join(["yes"] * english)


def brief(pairs: list[Pair]) -> str:
    shown = (", ".join(repr(x) if len(x) < 20 else f"<{len(x.split())} words>" for x in pair) for pair in pairs[:8])
    return f"[{', '.join(f'({pair})' for pair in shown)}]"


def expect_kept(
    student: Student, got: list[Pair], pairs: list[Pair], kept: str, mistakes: Mapping[str, str], advice: str
) -> None:
    """`kept` has a 1 for each pair that stays, and so has each mistake. The order and the spaces don't count here."""

    def fits(flags: str) -> bool:
        chosen = [pair for pair, flag in zip(pairs, flags, strict=True) if flag == "1"]
        return sorted([side.split() for side in pair] for pair in got) == sorted([[*map(str.split, p)] for p in chosen])

    cause = next((cause for cause, flags in mistakes.items() if fits(flags)), "")
    expect(fits(kept), f"{student.asked} kept {brief(got)}", advice * (not cause), cause=cause)


def expect_cleaned(
    student: Student, pairs: list[Pair], kept: str, mistakes: Mapping[str, str], advice: str, **options: float
) -> None:
    expect_kept(student, probes.clean_pairs(student, brief(pairs), pairs, options)[0], pairs, kept, mistakes, advice)


@data.check(points=0.6)
def drops_empty_pairs(student: Student) -> None:
    """clean_pairs drops a pair if either side has no words"""
    mistakes = {"Empty pairs are kept.": "111111", "A pair is dropped only if both sides are empty.": "111100"}
    pairs = [CAT, DOG, ("", "cat"), ("gato", " \t"), ("", ""), (" ", "\n")]
    expect_cleaned(student, pairs, "110000", mistakes | {"A side of spaces alone counts as words.": "110001"}, "")


@data.check(points=1)
def drops_repeated_pairs(student: Student) -> None:
    """clean_pairs drops a pair that it has kept already, and keeps other translations"""
    mistakes = {
        "Repeated pairs are kept.": "111111",
        "Pairs are compared by their Spanish alone. Another translation is not a repeat.": "100011",
        "Pairs are compared by their English alone. Another translation is not a repeat.": "100101",
        "Pairs that share one side are dropped. Another translation is not a repeat.": "100001",
        Slip("Pairs are compared before their spaces are tidied.", 0.55): "101111",
        Slip("Pairs that differ in letter case count as repeats.", 0.3): "100110",
    }
    pairs = [CAT, CAT, ("un  gato", "a cat "), ("un gato", "one cat"), ("una gata", "a cat"), ("Un gato", "A cat")]
    expect_cleaned(student, pairs, "100111", mistakes, "A repeat has both sides the same, with single spaces.")
    if probes.clean_pairs(student, brief(ALIKE[:1]), ALIKE[:1], {})[0]:
        cause = Slip("Long pairs that differ only at their ends count as repeats.", 0.2)
        expect_cleaned(student, ALIKE, "11", {cause: "10"}, "Compare whole sentences.")


@data.check(points=0.7)
def drops_overlong_pairs(student: Student) -> None:
    """clean_pairs drops a pair if either side has more than max_words words"""
    mistakes = {
        "Overlong pairs are kept.": "11111",
        Slip("A side of exactly max_words words is dropped. That is still fine.", 0.2): "10000",
        "Only the Spanish is checked for its length, not either side.": "11010",
        "Only the English is checked for its length, not either side.": "11100",
        "A pair is overlong only if both sides are, not either side.": "11110",
    }
    for n, options in ((50, {}), (3, {"max_words": 3}), (80, {"max_words": 80})):
        pairs = [words(n - 1, n - 1), words(n, n), words(n + 1, n), words(n, n + 1), words(n + 1, n + 1)]
        expect_cleaned(student, pairs, "11000", mistakes, "Count words, and compare with max_words.", **options)
        mistakes = {}


@data.check(points=0.8)
def drops_mismatched_pairs(student: Student) -> None:
    """clean_pairs drops a pair if either side has more than max_ratio times the other's words"""
    mistakes = {
        "Mismatched pairs are kept.": "111111",
        "The ratio is taken of letters, not of words.": "101010",
        Slip("A ratio of exactly max_ratio is dropped. That is still fine.", 0.3): "110000",
        "The ratio is checked one way only. Either side may be the longer.": "111101",
        "The ratio is checked one way only: either side may be the longer.": "111110",
    }
    for sizes, options in (((6, 7), {}), ((3, 4), {"max_ratio": 1.5})):
        pairs = [CAT, ("y", "notwithstanding"), *(pair for n in sizes for pair in (words(n, 2), words(2, n)))]
        advice = "Compare numbers of words, not of letters, with max_ratio. // rounds a ratio down."
        expect_cleaned(student, pairs, "111100", mistakes, advice, **options)


DROPS = [drops_empty_pairs, drops_repeated_pairs, drops_overlong_pairs, drops_mismatched_pairs]


@data.check(points=0.8, backed_by=DROPS)
def keeps_good_pairs(student: Student) -> None:
    """clean_pairs keeps good pairs in order, with single spaces"""

    def expect_same(pairs: list[Pair], kept: list[Pair], cause: str) -> None:
        got = probes.clean_pairs(student, brief(pairs), pairs, {})[0]
        fits = sorted(got) == sorted(kept) if pairs == kept else len(got) == 1
        expect(got == kept, f"{student.asked} kept {brief(got)}", cause=Slip(cause, 0.1) if fits else "")

    good = [CAT, DOG, BIRD, words(1, 1), words(3, 2), ("¡Ay!", "Ouch!"), words(2, 2), words(4, 4)]
    expect_each(
        partial(expect_same, good, good, "The order of the pairs is lost, as it is in a set."),
        partial(expect_same, [], [], ""),
        partial(expect_same, [(" un \t gato\n", "a\u00a0 cat ")], [CAT], "The words are not joined by single spaces."),
    )


@data.check(points=0.7, backed_by=DROPS)
def counts_the_reasons(student: Student) -> None:
    """clean_pairs counts each dropped pair once, under the first reason that applies"""
    groups = [
        ([("", "cat"), ("gato", " "), words(0, 60)], "empty"), ([words(60, 60)] * 2 + [words(1, 60)], "overlong"),
        ([words(9, 1), words(1, 9), words(1, 9)], "mismatched"), ([CAT, DOG, CAT, CAT], "repeated"),
        ([CAT, DOG] * 1100, "repeated"),
    ]  # fmt: skip
    for pairs, reason in groups:
        kept, counts = probes.clean_pairs(student, brief(pairs), pairs, {})
        counts, dropped = {name: count for name, count in counts.items() if count}, len(pairs) - len(kept)
        if len(kept) == 2 * (reason == "repeated"):  # else another check has charged for it
            cause = "A pair is counted under another reason than the first that applies."
            cause = cause if sum(counts.values()) == dropped else "The counts don't add up to the dropped pairs."
            message = f"{student.asked} counted {str(counts)[:200]}, expected { ({reason: dropped}) }"
            expect(counts == {reason: dropped}, message, cause=cause)


@data.check(points=1.5)
def validation_stays_out(student: Student) -> None:
    """without_overlap drops each pair that shares a side with a validation pair"""
    mistakes = {
        "Nothing is dropped, so every validation pair leaks.": "111111",
        "Only whole pairs are compared, so a pair that shares one side leaks.": "101111",
        "A pair is dropped only if both sides are in the validation set, so one side alone leaks.": "101101",
        Slip("Only the Spanish is compared, so the English leaks.", 0.1): "100101",
        Slip("Only the English is compared, so the Spanish leaks.", 0.1): "101001",
        "The pairs that overlap are kept, and the others are dropped.": "011110",
    }
    pairs = [DOG, CAT, ("un gato", "one cat"), ("una gata", "a cat"), (BIRD[0], "a cat"), ("gato", "cat")]
    advice = "A pair leaks if its Spanish or its English is in any validation pair. Keep all others, in order."
    got = probes.without_overlap(student, brief(pairs), pairs, [BIRD, CAT])
    expect_kept(student, got, pairs, "100001", mistakes, advice)
    others = [("un gato negro", "a black cat"), DOG, ("a cat", "un gato"), DOG, BIRD, words(1, 1), words(2, 2)]
    for pairs, validation in ((others, [CAT]), (others, []), ([], [CAT]), (ALIKE[:1], ALIKE[1:])):
        got = probes.without_overlap(student, brief(pairs), pairs, validation)
        cause = "The order of the pairs, or a repeated one, is lost, as in a set." * ({*got} == {*pairs})
        expect(got == pairs, f"{student.asked} kept {brief(got)}", advice, cause=cause, keeps=0.5)


@data.check(points=1.3, backed_by=[*DROPS, validation_stays_out])
def whole_corpus(student: Student) -> None:
    """Both functions take 110,000 pairs, in linear time"""

    def run(name: str) -> None:
        once_only = "The pairs come one at a time, so they have no length and no index. Go through them once."
        with explaining(causes={"list_iterator": once_only}):
            near, far, last_is_kept, lost = probes.large_corpus(student, name, 110_000)
        cause = "It stops early, or looks at only some of the pairs."
        expect(last_is_kept and far == near, f"{student.asked} treats the last pairs unlike the first", cause=cause)
        advice = "Compare the sentences themselves: among so many, short hashes collide."
        expect(not lost or near != (name == "clean_pairs"), f"{student.asked} dropped {lost:,} good pairs", advice)

    expect_each(partial(run, "clean_pairs"), partial(run, "without_overlap"))


def expect_batch(student: Student, field: int, right: str, mistakes: Mapping[str, str]) -> None:
    """Rows are spelled with _ for PAD, < for BOS, > for EOS and letters for words."""
    ids = probes.special_ids(student)
    code = dict(zip("_<>abcde", [*ids, *ids.words(5)], strict=True))

    def spelled(rows: str) -> list[list[int]]:
        return [[code[letter] for letter in row] for row in rows.split()]

    examples = list(zip(spelled("a bcd ea"), spelled("cde a bb"), strict=True))
    got = probes.make_batch(student, examples).tensors[field].tolist()
    name, known = ("source", "target_in", "target_out")[field], {cause: spelled(x) for cause, x in mistakes.items()}
    cause = next((cause for cause, rows in known.items() if rows == got), "")
    if isinstance(got, list) and sorted(map(str, got)) == sorted(map(str, spelled(right))):
        cause = Slip("The examples are not in the order given.", 0.7)
    # Cutting the last column off "BOS ... EOS" leaves EOS where no loss counts.
    fine = got == spelled(right) or (field == 1 and got == spelled("<cde <a>_ <bb>"))
    expect(fine, f"{student.asked}.{name} is {str(got)[:120]}, expected {spelled(right)}", cause=cause)


@data.check(points=1.9)
def batches(student: Student) -> None:
    """make_batch pads, and shifts the target by one between BOS and EOS"""
    left = Slip("The padding comes first. It goes at the end.", 0.75)
    source: dict[str, str] = {left: "__a bcd _ea", Slip("The source has EOS added.", 0.65): "a>__ bcd> ea>_"}
    source |= {Slip("The source has BOS and EOS added.", 0.65): "<a>__ <bcd> <ea>_"}
    target_in = {
        "target_in is not shifted: the decoder reads BOS first.": "cde> a>__ bb>_",
        Slip("target_in has no BOS: the decoder reads BOS first.", 0.3): "cde a__ bb_",
        Slip("target_in ends with EOS, which only target_out has.", 0.6): "<cde> <a>__ <bb>_",
        Slip("target_in lacks the last token.", 0.6): "<cd <__ <b_",
        left: "<cde __<a _<bb",
    }
    target_out = {
        Slip("target_out has no EOS, so the model never learns to stop.", 0.3): "cde a__ bb_",
        Slip("target_out has PAD where EOS belongs, so the model never learns to stop.", 0.3): "cde_ a___ bb__",
        Slip("EOS comes after the padding. It follows the last token.", 0.3): "cde> a__> bb_>",
        "target_out is not shifted: it has no BOS, and ends with EOS.": "<cde <a__ <bb_",
        "target_out is not shifted: it must not begin with BOS.": "<cde> <a>__ <bb>_",
        left: "cde> __a> _bb>",
    }
    fields = [("a__ bcd ea_", source), ("<cde <a__ <bb_", target_in), ("cde> a>__ bb>_", target_out)]
    expect_each(*(partial(expect_batch, student, field, *each) for field, each in enumerate(fields)))


@data.check(points=0.7)
def batches_of_any_size(student: Student) -> None:
    """make_batch gives torch.long, takes one example or long ones, and leaves them as they are"""
    a, b = probes.special_ids(student).words(VOCABULARY)[-3::2]
    for examples in ([([a], [b])], [([a] * 1024, [b] * 1023)] * 3, [([a, a], [b])] * 300):
        batch = probes.make_batch(student, examples)
        cause = "The examples' own lists are changed. Build new lists: the next epoch uses them again."
        expect(batch.untouched, f"{student.asked} changed its examples", cause=cause)
        expect(batch.are_long, f"{student.asked} has the wrong dtype", cause="The token ids are not torch.long.")
        counts = [
            (each.ndim, len(each), (each == word).sum())
            for each, word in zip(batch.tensors[::2], (a, b), strict=True)
            if each.ndim
        ]
        if counts != [(2, len(examples), len(examples) * len(side)) for side in examples[0]]:
            raise Failure(f"{student.asked} does not hold every token, in a row for each example")
