"""The vocabulary, the numbers and the batches. Each input is made from its answer, so no oracle solves anything."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...checking import Array, Student, expect, hinting, keywords
from .gate import import_gate
from .rubric import data

allowed = import_gate(data)

VOCABULARY = {"<pad>": 0, "<unk>": 1, "the": 2, ".": 3, "cat": 4, "sat": 5, "did": 6, "n't": 7, "sit": 8}
WORDS = ["".join(letters) for letters in product("bdfgklmnpt", "aeiou", "bdfgklmnpt")]
NUMBERS = {word: number for number, word in enumerate(["<pad>", "<unk>", *WORDS])}

Batch = tuple[NDArray[Any], NDArray[Any]]


def expect_vocabulary(
    student: Student, sentences: list[str], words: list[str] | set[str], hint: str, **options: int
) -> None:
    """A set of `words` may be numbered in any order."""
    shown = repr(sentences) if len(repr(sentences)) < 80 else f"{len(sentences)} sentences"
    what = f"build_vocabulary({shown}{keywords(options)})"
    got = student.call("build_vocabulary", what, {str: int}, sentences=sentences, options=options)
    if isinstance(words, set):
        expect(words <= got.keys(), f"{what} lacks {sorted(words - got.keys())}", hint)
        words = sorted(sorted(words), key=got.__getitem__)
    wanted = ["<pad>", "<unk>", *words]
    for number, word in enumerate(wanted):
        has = f"gives {word!r} the number {got[word]}" if word in got else f"lacks {word!r}"
        reserved = "0 is for '<pad>' and 1 for '<unk>'. The words start at 2."
        expect(got.get(word) == number, f"{what} {has}, expected {number}", hint if number > 1 else reserved)
    extra = sorted(got.keys() - set(wanted))
    expect(not extra, f"{what} holds {extra[:3]}, expected only {len(wanted)} entries", hint)


def expect_encoding(student: Student, sentences: list[str], rows: list[list[int]], hint: str) -> None:
    what = f"encode({sentences if len(repr(sentences)) < 80 else 'long sentences'}, vocabulary)"
    returns = {"tokens": Array(...), "kind": str, "words": int}
    with hinting(hint):
        got = student.call("encode", what, returns, sentences=sentences, vocabulary=VOCABULARY)
    tokens, wanted = got["tokens"], np.array(rows)
    if tokens.shape != wanted.shape:
        swapped = "Batch and length are swapped: a row is a sentence." if tokens.T.shape == wanted.shape else hint
        expect(False, f"{what} has shape {tokens.shape}, expected {wanted.shape}", swapped)
    expect((tokens == wanted).all(), f"{what} gave {tokens[:, :8].tolist()}, expected {wanted[:, :8].tolist()}", hint)
    expect(got["words"] == len(VOCABULARY), f"{what} changed the vocabulary", "Don't add unknown words to it.")
    message = f"{what} gave {got['kind']}, expected torch.int64"
    expect(got["kind"] in ("torch.int64 on cpu", "torch.int32 on cpu"), message, "nn.Embedding takes integer tensors.")


def examples_of(student: Student, count: int) -> list[tuple[str, int]]:
    """Sentence i is word i, from one to five times."""
    lengths, labels = student.rng.integers(1, 6, count), student.rng.permutation(count) % 2
    return [(" ".join([WORDS[i]] * lengths[i]), int(labels[i])) for i in range(count)]


def passes(student: Student, examples: list[tuple[str, int]], **options: int) -> list[list[list[int]]]:
    """Which examples are in each batch of two passes, once the batches have been found sound."""
    what = f"make_loader({len(examples)} examples, vocabulary{keywords(options)})"
    returns = [[(Array(None, None), Array(None))]]
    with hinting("A batch is (tokens, labels), with the shapes (B, L) and (B,)."):
        both = student.call("two_passes", what, returns, examples=examples, vocabulary=NUMBERS, options=options)
    full, rest = divmod(len(examples), options["batch_size"])
    wanted = [options["batch_size"]] * full + [rest] * bool(rest)
    expect(len(both) == 2, f"{what} can't be gone through twice")
    for batches in both:
        sizes = [len(labels) for _, labels in batches]
        hint = "Every pass yields every example, batch_size at a time. Keep the last, smaller batch."
        expect(sizes == wanted, f"{what} gave batches of {sizes[:12]}, expected {wanted[:12]}", hint)
    found = [[members(batch, examples, what) for batch in batches] for batches in both]
    for batches in found:
        distinct = len({index for batch in batches for index in batch})
        expect(distinct == len(examples), f"a pass of {what} holds {distinct} of them", "Draw without replacement.")
    return found


def members(batch: Batch, examples: list[tuple[str, int]], what: str) -> list[int]:
    tokens, labels = batch
    message = f"{what} gave tokens of shape {tokens.shape} with {len(labels)} labels"
    expect(len(tokens) == len(labels) and tokens.size, message, "A row of tokens is a sentence: (B, L).")
    indices = [int(row.max()) - 2 for row in tokens]
    expect(all(0 <= index < len(examples) for index in indices), f"{what} gave numbers that no sentence has")
    lengths = [len(examples[index][0].split()) for index in indices]
    for row, label, index, length in zip(tokens.tolist(), labels, indices, lengths, strict=True):
        wanted = [index + 2] * length + [0] * (max(lengths) - length)
        hint = "Use encode on each batch: 0s follow a sentence, up to the length of the longest in its batch."
        expect(row == wanted, f"{what} gave the row {row[:12]}, expected {wanted}", hint)
        message = f"{what} gave example {index} the label {label:g}, expected {examples[index][1]}"
        expect(label == examples[index][1], message, "A label must stay with its sentence.")
    return indices


@data.check(points=2, needs=[allowed])
def numbers_the_words(student: Student) -> None:
    """The vocabulary keeps 0 for padding and 1 for unknown words, and then numbers each word once"""
    expect_vocabulary(student, ["cat"], ["cat"], "The first word has the number 2, and min_count is 1 by default.")
    expect_vocabulary(student, ["a a a b", "b c"], {"a", "b", "c"}, "Each word has one number, with no gaps.")
    expect_vocabulary(student, [], [], "Each call starts afresh.")
    expect_vocabulary(student, ["Don't do DO."], {"do", ".", "n't"}, "Split each sentence with tokenize.")


@data.check(points=2, needs=[numbers_the_words])
def fixed_order(student: Student) -> None:
    """The most frequent words come first, and ties are in sorted order"""
    hint = "Sort by how often a word occurs in all the sentences, the most frequent first, and then by the word."
    expect_vocabulary(student, ["a b b"], ["b", "a"], hint)
    expect_vocabulary(student, ["c a b"], ["a", "b", "c"], hint)
    text = student.rng.permutation([word for rank, word in enumerate(WORDS) for _ in range(1 + rank // 100)])
    words = [word for start in (400, 300, 200, 100, 0) for word in WORDS[start : start + 100]]
    expect_vocabulary(student, [" ".join(sentence) for sentence in text.reshape(-1, 10)], words, hint)


@data.check(points=1, needs=[numbers_the_words])
def leaves_out_rare_words(student: Student) -> None:
    """Words that occur fewer than min_count times are left out"""
    hint = "Keep a word that occurs at least min_count times, in one sentence or over several."
    for min_count, kept in ((2, "abc"), (1, "abcd"), (3, "ab"), (4, "a"), (50, "")):
        expect_vocabulary(student, ["a a b c", "a b c d", "a b"], set(kept), hint, min_count=min_count)
    expect_vocabulary(student, ["a a"], ["a"], hint, min_count=2)


@data.check(points=2, needs=[allowed])
def encodes_sentences(student: Student) -> None:
    """encode gives a row of numbers for each sentence"""
    hint = "A row holds the number of each of the sentence's words, in order, and nothing else."
    expect_encoding(student, ["the cat sat"], [[2, 4, 5]], hint)
    expect_encoding(student, ["cat"], [[4]], hint)
    expect_encoding(student, ["sat cat the", "the cat sat"], [[5, 4, 2], [2, 4, 5]], hint)
    expect_encoding(student, ["The cat didn't sit."], [[2, 4, 6, 7, 8, 3]], "Split each sentence with tokenize.")
    expect_encoding(student, ["the cat " * 300], [[2, 4] * 300], "Don't cut long sentences short.")


@data.check(points=2, needs=[encodes_sentences])
def pads_with_zeros(student: Student) -> None:
    """Shorter sentences are followed by 0s"""
    hint = "Padding is 0 and comes after the words, up to the longest sentence. The rows keep their order."
    expect_encoding(student, ["the cat sat", "sit"], [[2, 4, 5], [8, 0, 0]], hint)
    expect_encoding(student, ["sit", "the cat sat.", "cat sat"], [[8, 0, 0, 0], [2, 4, 5, 3], [4, 5, 0, 0]], hint)


@data.check(points=1, needs=[encodes_sentences])
def unknown_words(student: Student) -> None:
    """An unknown word is 1, and so is a sentence with no words"""
    expect_encoding(student, ["the dog sat down"], [[2, 1, 5, 1]], "A word that the vocabulary lacks is UNKNOWN, 1.")
    for empty in ("", "  "):
        expect_encoding(student, [empty], [[1]], "A sentence with no words is one UNKNOWN, 1.")


@data.check(points=3, needs=[allowed])
def batches_in_order(student: Student) -> None:
    """Without shuffle, the loader yields every example in order, batch_size at a time"""
    for count, batch_size in ((4, 2), (1, 1), (5, 2), (3, 1), (3, 8), (150, 64)):
        for options in ({}, {"shuffle": False}):
            for batches in passes(student, examples_of(student, count), batch_size=batch_size, **options):
                order = [index for batch in batches for index in batch]
                message = f"with {options or 'no shuffle argument'}, the examples came in the order {order[:10]}"
                expect(order == sorted(order), message, "Shuffle only when shuffle is true.")


@data.check(points=1, needs=[batches_in_order])
def shuffles(student: Student) -> None:
    """With shuffle, each pass deals the examples out anew"""
    # Two random deals of 42 examples into these batches are alike less than once in 10^20.
    found = passes(student, examples_of(student, 42), batch_size=8, shuffle=True)
    in_order = [list(range(start, min(start + 8, 42))) for start in range(0, 42, 8)]
    first, second, unshuffled = ({frozenset(batch) for batch in batches} for batches in [*found, in_order])
    expect(first != unshuffled, "shuffle=True gave the batches of shuffle=False", "The shuffle argument is ignored.")
    expect(first != second, "shuffle=True gave the same batches twice", "Shuffle anew in each pass, as DataLoader can.")


@data.check(points=1, needs=[batches_in_order])
def types_and_device(student: Student) -> None:
    """Tokens are integers and labels are float32, on the device that was asked for"""
    for device in ("cpu", "meta"):  # meta stands in for a GPU
        what, options = f"a batch of make_loader(..., device={device!r})", {"batch_size": 2, "device": device}
        arguments = {"examples": examples_of(student, 2), "vocabulary": NUMBERS, "options": options}
        tokens, labels = student.call("batch_kinds", what, (str, str), **arguments)
        expect(
            tokens in (f"torch.int64 on {device}", f"torch.int32 on {device}")
            and labels == f"torch.float32 on {device}",
            f"{what} has tokens of {tokens} and labels of {labels}, expected torch.int64 and torch.float32 on {device}",
            "The loss needs float32 labels." if device == "cpu" else "Move both tensors to the device.",
        )
