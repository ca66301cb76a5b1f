"""The vocabulary, the numbers and the batches. Each input is made from its answer, so no oracle solves anything."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from ...checking import Failure, Slip, Student, expect, explaining, once
from ...checking.allowances import expect_all, passes
from ...probing import Floats
from .gate import gated
from .probes import Seen, batch_count, build_vocabulary, encode, two_passes
from .rubric import data

check = gated(data)

WORDS = ["".join(letters) for letters in product("bdfgklmnpt", "aeiou", "bdfgklmnpt")]
NUMBERS = {word: number for number, word in enumerate(["<pad>", "<unk>", *WORDS])}
SMALL = {"<pad>": 0, "<unk>": 1, "the": 2, ".": 3, "cat": 4, "sat": 5, "did": 6, "n't": 7, "sit": 8}
SPLIT, CUT = "The text is not split by tokenize.", "Long sentences are cut short."


def expect_equal(student: Student, got: Any, wanted: Any, advice: str, mistakes: Mapping[str, Any]) -> None:
    cause = next((cause for cause, value in mistakes.items() if got == value), "")
    expect(got == wanted, f"{student.asked} gave {got!s:.80}, expected {wanted!s:.80}", advice, cause=cause)


def words_of(vocabulary: dict[str, int]) -> list[str]:
    """In the order of their numbers, wherever those start, and without the reserved entries."""
    words = [word for word in vocabulary if word.strip("<>[]_").lower() not in ("pad", "unk")]
    return sorted(words, key=vocabulary.__getitem__)


def rows_of(tokens: Seen, count: int) -> list[list[int]]:
    """`count` sentences without their padding, wherever that is, and whichever axis is the batch."""
    values = np.atleast_2d(tokens.values)
    return [row[row > 0].astype(int).tolist() for row in (values if len(values) == count else values.T)]


@check(points=0.25)
def numbers_the_words(student: Student) -> None:
    """The vocabulary holds the words of the sentences"""
    words = student.rng.choice(WORDS, 4, replace=False).tolist()
    got = words_of(build_vocabulary(student, 3 * [" ".join(words[:2]), " ".join(words[2:])]))
    cause = "It holds letters, not words." if got and max(map(len, got)) == 1 else ""
    expect(set(got) & set(words), f"{student.asked} gave {got[:6]}, expected the words {words}", cause=cause)
    cause = "Only one sentence's words are kept." if set(got) in ({*words[:2]}, {*words[2:]}) else ""
    expect(set(got) == set(words), f"{student.asked} gave {got[:6]}, expected {words}", cause=cause, keeps=0.1)


def expect_reserved(student: Student) -> None:
    got = build_vocabulary(student, 3 * ["b d"] + ["a c"], min_count=2)
    reserved, numbers = {name: got.get(name) for name in ("<pad>", "<unk>")}, [got[word] for word in words_of(got)]
    cause = "<pad> and <unk> are swapped." if reserved["<pad>"] == 1 else "The entry <pad> must be 0, and <unk> 1."
    expect(reserved == {"<pad>": 0, "<unk>": 1}, f"{student.asked} gave {got}", cause=cause)
    cause = "A word has the number of <pad> or <unk>." if min(numbers, default=2) < 2 else "The numbers skip or repeat."
    expect(numbers == [*range(2, 2 + len(numbers))], f"{student.asked} gave {got}, expected words from 2", cause=cause)


def expect_order(student: Student) -> None:
    mistakes = {
        "The rarest words come first, not the most frequent.": "cbda",
        "The words are sorted by their letters, not by how often they occur.": "abcd",
        "The words are in order of appearance, not of how often they occur.": "bcda",
        "A word is counted once for each sentence, however often it occurs there.": "dbca",
    }
    got = words_of(build_vocabulary(student, ["b c d", "b c d", "b d a a a a a a", "d b a", "d c"]))
    expect_equal(student, "".join(got), "adbc", "Sort by how often a word occurs in all the sentences.", mistakes)
    got = words_of(build_vocabulary(student, 100 * ["a " * 30 + "b " * 31]))
    expect(
        got == ["b", "a"], "'b' 3,100 times does not come before 'a' 3,000 times", cause="Large counts are not exact."
    )
    cause = "Ties are not broken by the words' sorted order."
    got = words_of(build_vocabulary(student, 2 * ["c e a f d b"]))
    expect(got == [*"abcdef"], f"{student.asked} gave the order {got}", cause=Slip(cause, 0.3))


@check(points=2.25, backed_by=[numbers_the_words])
def fixed_order(student: Student) -> None:
    """0 is <pad>, 1 is <unk>, and the words follow, the most frequent first and ties in sorted order"""
    expect_all(student, {expect_reserved: 0, expect_order: 0})


def expect_min_count(student: Student) -> None:
    sentences, kept = ["a b c d", "a b c", "a b", "a"], {0: "abcd", 1: "abcd", 2: "abc", 3: "ab", 4: "a", 5: ""}
    for least in (2, 3, 4, 1):
        mistakes = {"A word that occurs exactly min_count times is left out.": kept[least + 1]}
        mistakes |= {"min_count is ignored.": "abcd", "Words that occur min_count - 1 times are kept.": kept[least - 1]}
        got = words_of(build_vocabulary(student, sentences, min_count=least))
        expect_equal(student, "".join(sorted(got)), kept[least], "Count over all the sentences.", mistakes)
    got = words_of(build_vocabulary(student, sentences))
    expect("d" in got, f"{student.asked} lacks 'd'", cause=Slip("min_count is not 1 by default.", 0.5))


def expect_tokenized_words(student: Student) -> None:
    got = set(words_of(build_vocabulary(student, 2 * ["Don't do DO."])))
    cause = SPLIT if got & {"don't", "Don't", "don", "DO", "do."} else ""
    expect(got == {"do", "n't", "."}, f"{student.asked} holds {sorted(got)}, expected . and do and n't", cause=cause)


@check(points=0.25)
def encodes_sentences(student: Student) -> None:
    """encode gives a row of the words' numbers for each sentence"""
    rows = student.rng.choice(np.arange(2, len(NUMBERS)), (2, 3), replace=False).tolist()
    got = rows_of(encode(student, [" ".join(WORDS[n - 2] for n in row) for row in rows], NUMBERS)[0], 2)
    message = f"{student.asked} gave {got}, expected {rows}"
    expect(set(rows[0]) <= {number for row in got for number in row}, message, "Look each word up in the vocabulary.")
    expect(got == rows, message, "A row holds its sentence's numbers, in order, and nothing else.", keeps=0.1)


def expect_padding(student: Student) -> None:
    with explaining(causes={"expected sequence of length|stack expects each": "Shorter sentences are not padded."}):
        tokens, _ = encode(student, ["sit", "the cat sat ."], SMALL)
    mistakes = {
        "The padding is in front. It comes after the words.": [[0, 0, 0, 8], [2, 4, 5, 3]],
        "The padding is UNKNOWN, 1. It must be 0.": [[8, 1, 1, 1], [2, 4, 5, 3]],
        "Batch and length are swapped: a row is a sentence.": [[8, 2], [0, 4], [0, 5], [0, 3]],
        "The rows are sorted by length, so they no longer fit their labels.": [[2, 4, 5, 3], [8, 0, 0, 0]],
        "Longer sentences are cut to the length of the first or the shortest.": [[8], [2]],
    }
    if rows_of(tokens, 2) == [[8], [2, 4, 5, 3]] and tokens.values.size > 8:
        mistakes[Slip("The rows are padded beyond the longest sentence.", 0.2)] = tokens.values.tolist()
    expect_equal(student, tokens.values.astype(int).tolist(), [[8, 0, 0, 0], [2, 4, 5, 3]], "", mistakes)


@once
def encode_pads(student: Student) -> bool:
    return passes(encode, student, ["sit sit", "sit"], SMALL)


def expect_unknown(student: Student) -> None:
    with explaining(causes={"KeyError": "A word that the vocabulary lacks must become UNKNOWN, 1."}):
        tokens, size = encode(student, 2 * ["the dog sat"], SMALL)
    expect(size == len(SMALL), f"{student.asked} changed the vocabulary", cause="Unknown words are added to it.")
    cause = "An unknown word becomes PADDING, or is dropped. It must be UNKNOWN, 1."
    expect_equal(student, rows_of(tokens, 2), 2 * [[2, 1, 5]], "", {cause: 2 * [[2, 5]]})


def expect_no_words(student: Student) -> None:
    for sentences in ([""], ["  "], ["sit sit sit" if encode_pads(student) else "sit", ""]):
        got = [n for n in encode(student, sentences, SMALL)[0].values.astype(int).ravel().tolist() if n not in (0, 8)]
        expect_equal(
            student,
            got[:1],
            [1],
            "",
            {"A sentence with no words gives nothing, or only PADDING. It must be UNKNOWN, 1.": []},
        )


def expect_tokenized_rows(student: Student) -> None:
    got = rows_of(encode(student, 2 * ["The cat didn't sit."], SMALL)[0], 2)[0]
    expect_equal(student, got[:6], [2, 4, 6, 7, 8, 3], "", {SPLIT: got[:6]} if 4 in got else {})


def expect_long_rows(student: Student) -> None:
    tokens, _ = encode(student, ["the cat " * 600], SMALL)
    cause = "nn.Embedding takes a tensor of the type torch.long, and this is not one."
    expect(tokens.kind.startswith(("torch.int64", "torch.int32")), f"{student.asked} gave {tokens.kind}", cause=cause)
    expect(tokens.values.size >= 1200, f"{student.asked} gave {tokens.values.size} numbers for 1200 words", cause=CUT)
    expect(tokens.values.ndim == 2, f"{student.asked} gave one axis", cause="A batch of one loses its axis.")


@check(points=2.5, backed_by=[encodes_sentences])
def pads_with_zeros(student: Student) -> None:
    """A row is a whole sentence, as integers, followed by 0s up to the length of the longest"""
    expect_all(student, {expect_long_rows: 0.4, expect_padding: 0})


@check(points=2.25, backed_by=[encodes_sentences])
def unknown_words(student: Student) -> None:
    """Each word that tokenize finds gets its number. An unknown word is 1, and so is a sentence with no words"""
    expect_all(student, {expect_no_words: 0.45, expect_tokenized_rows: 0.1, expect_unknown: 0})


@once
def can_pad(student: Student) -> bool:
    return passes(two_passes, student, [("bab", 1), ("bad bad", 0)], NUMBERS, batch_size=2)


def examples_of(student: Student, count: int) -> list[tuple[str, int]]:
    """Sentence i is word i, from one to three times, or twice if sentences of unequal length can't be batched."""
    labels, lengths = [1, 0, *student.rng.integers(0, 2, count).tolist()], (2, 3, 1) if can_pad(student) else (2, 2, 2)
    return [(" ".join([WORDS[i]] * lengths[i % 3]), labels[i]) for i in range(count)]


def dealt(student: Student, count: int, **options: Any) -> list[list[list[int]]]:
    """Which examples are in each batch of two passes."""
    both, _ = two_passes(student, examples_of(student, count), NUMBERS, **options)
    return [[members(*batch) for batch in batches] for batches in both]


def members(tokens: Seen, labels: Seen) -> list[int]:
    """Each sentence is one word over and over, which also shows the batch's axis where both are equally long."""
    rows = rows_of(tokens, labels.values.size)
    if any(len(set(row) - {1}) > 1 for row in rows):
        rows = rows_of(tokens._replace(values=tokens.values.T), labels.values.size)
    return [max(row, default=0) - 2 for row in rows]


@check(points=0.25)
def batches_in_order(student: Student) -> None:
    """The loader is a DataLoader of (tokens, labels), batch_size sentences at a time"""
    with explaining(causes={r"gave \['b.*expected a tensor": "A batch holds text. Encode it in a collate_fn."}):
        [batches, *_], is_loader = two_passes(student, examples_of(student, 8), NUMBERS, batch_size=4)
    got = [members(*batch) for batch in batches]
    message = f"{student.asked} gave batches of the examples {got}, expected 0 to 3 and 4 to 7"
    expect(len({n for batch in got for n in batch} & {*range(8)}) > 2, message, "A batch is (tokens, labels).")
    expect([*map(len, got)] == [4, 4], message, cause=Slip("A batch does not hold batch_size sentences.", 0.1))
    expect(is_loader, f"{student.asked} gave another kind of object", cause=Slip("It is not a DataLoader.", 0.1))


def expect_every_example(student: Student) -> None:
    for count, batch_size, shuffle in ((10, 4, False), (454, 32, True), (3, 8, False)):
        first, second = dealt(student, count, batch_size=batch_size, shuffle=shuffle)
        expect(second or not first, f"a second pass of {student.asked} is empty", cause="It can be used only once.")
        got, full = sorted(n for batch in first for n in batch), count - count % batch_size
        cause = "The last, smaller batch is dropped." if len(got) == full else ""
        cause = "Some examples come more than once." if len(set(got)) < len(got) else cause
        expect(got == [*range(count)], f"{student.asked} yields {len(set(got))} of {count} examples", cause=cause)
        sizes, cause = [*map(len, first)], "A batch does not hold batch_size sentences."
        expect(set(sizes[:-1]) <= {batch_size}, f"{student.asked} gave batches of {sizes[:5]}", cause=cause)


def expect_many_examples(student: Student) -> None:
    count, cause = batch_count(student, 18_500, NUMBERS), "The number of examples is capped."
    message = f"{student.asked} has {count} batches, expected 37"
    expect(count >= 37 or not passes(expect_every_example, student), message, cause=cause)


def expect_shuffling(student: Student) -> None:
    for options in ({}, {"shuffle": False}):
        order = [n for batch in dealt(student, 16, batch_size=8, **options)[0] for n in batch]
        cause = "The examples are shuffled or sorted although shuffle is false."
        expect(order == sorted(order), f"{student.asked} gave the order {order}", cause=cause)
    # Two random deals of 40 examples into these batches are alike less than once in 10^20.
    first, second = ({*map(frozenset, each)} for each in dealt(student, 40, batch_size=8, shuffle=True))
    cause = "The examples are not shuffled: shuffle is ignored, or moves only whole batches."
    expect(
        any(max(batch) - min(batch) > 7 for batch in first if batch), f"{student.asked} keeps the order", cause=cause
    )
    cause = Slip("The examples are shuffled once, not again in each pass.", 0.3)
    expect(first != second, f"{student.asked} gave the same batches twice", cause=cause)


@check(points=2.5, backed_by=[batches_in_order])
def shuffles(student: Student) -> None:
    """Each pass yields every example once: in order, or with shuffle in a new one"""
    expect_all(student, {expect_many_examples: 0.25, expect_every_example: 0.1, expect_shuffling: 0.1})


def expect_own_padding(student: Student) -> None:
    examples = [("bab", 1), ("bad bad", 0), ("baf " * 5, 1), ("bag " * 300, 0), ("bak", 1)]
    if not (can_pad(student) or encode_pads(student)):  # that is charged with encode
        return
    batches, asked = two_passes(student, examples, NUMBERS, batch_size=2)[0][0], student.asked
    for tokens, labels in batches:
        sentences = [examples[n % 5][0] for n in members(tokens, labels)]
        wanted: Floats = np.zeros((len(sentences), max((len(each.split()) for each in sentences), default=0)))
        for row, sentence in zip(wanted, sentences, strict=True):
            row[: len(sentence.split())] = NUMBERS[sentence[:3]]
        with suppress(Failure):  # a mistake of encode's is charged there
            if not np.array_equal(tokens.values, wanted):
                wanted = encode(student, sentences, NUMBERS)[0].values
        cause = "The rows are padded beyond their own batch's longest sentence." * (tokens.values.size > wanted.size)
        message = f"{asked} gave tokens of shape {tokens.values.shape}, expected those of encode, {wanted.shape}"
        expect(np.array_equal(tokens.values, wanted), message, "Call encode in a collate_fn.", cause=cause)


def expect_labels(student: Student) -> None:
    examples = examples_of(student, 33)
    for tokens, labels in two_passes(student, examples, NUMBERS, batch_size=8, shuffle=True)[0][0]:
        wanted = [examples[n % 33][1] for n in members(tokens, labels)]
        message = f"{student.asked} gave labels {labels.values.tolist()} of {labels.kind}, expected {wanted} of float32"
        expect(labels.values.ravel().tolist() == wanted, message, cause="The labels don't stay with their sentences.")
        expect(labels.kind.startswith("torch.float32"), message, cause=Slip("The labels are not float32.", 0.3))
        expect(labels.values.ndim == 1, message, cause=Slip("The labels' shape is not (B,).", 0.3))


def expect_device(student: Student) -> None:
    for batch in two_passes(student, examples_of(student, 2), NUMBERS, batch_size=2, device="mps")[0][0]:
        for name, seen in zip(("tokens", "labels"), batch, strict=True):
            cause = f"The {name} are not moved to the device."
            expect(seen.kind.endswith("mps"), f"{student.asked} gave {name} of {seen.kind}", cause=cause)


@check(points=2.25, backed_by=[batches_in_order])
def types_and_device(student: Student) -> None:
    """A batch is padded to its own longest sentence, has its labels as float32, and is on the device"""
    expect_all(student, {expect_device: 0.4, expect_own_padding: 0.1, expect_labels: 0})


def expect_any_size(student: Student) -> None:
    cause = "Words are kept from an earlier call."
    expect(not words_of(build_vocabulary(student, [])), f"{student.asked} holds words", cause=cause)
    sentences = 2 * [" ".join(first + second for second in WORDS[:34]) for first in WORDS]
    count = len(words_of(build_vocabulary(student, sentences, lazily=True)))
    cause = "The number of words is capped." if 100 <= count < 17_000 else ""
    advice = "The sentences may be a generator, which can be read only once."
    expect(count == 17_000, f"{student.asked} holds {count:,} of 17,000 words", advice, cause=cause)


@check(points=2.5, backed_by=[numbers_the_words])
def leaves_out_rare_words(student: Student) -> None:
    """The vocabulary has all the words that tokenize finds at least min_count times"""
    # This check is the last, since a slow way to count 17,000 words can use up the part's time.
    expect_all(student, {expect_any_size: 0.25, expect_min_count: 0.15, expect_tokenized_words: 0.15})
