"""Checks of greedy decoding and beam search, on toy models whose every translation can be scored."""

import itertools
from typing import Any

from ...checking import Student, expect, hinting, keywords
from .inputs import Tokens, sentences, special_ids
from .rubric import decoding
from .toys import Ids, Toy, next_log_probs

WIDE = 40  # holds every hypothesis of the toys that it is used on
END_HINT = (
    "Decoding runs past the end token, or keeps it. Each row ends before its own first EOS, and holds no BOS or PAD."
)


def toy(student: Student, ids: Ids, words: int = 3, shortest: int = 0, longest: int = 99, script: Any = None) -> Toy:
    seed = int(student.rng.integers(2**31))
    return Toy(ids=list(ids), words=words, seed=seed, shortest=shortest, longest=longest, script=script or {})


def search(
    student: Student, name: str, model: Toy, source: Tokens, max_length: int, **options: float
) -> tuple[str, list[list[int]], int]:
    """The call in words, its well-formed translations, and the longest prefix that it asked about."""
    ids, given = Ids(*model["ids"]), keywords(options)
    what = f"{name}(a toy model, {len(source)} source{'s' * (len(source) > 1)}, max_length={max_length}{given})"
    arguments = {"name": name, "toy": model, "source": source, "max_length": max_length, "options": options}
    with hinting("Use the model through start and step alone, and return a list of token ids for each source."):
        found, deepest = student.call("search", what, (([int],) * len(source), int), **arguments)
    for tokens in found:
        shown = f"{what} gave {str(tokens)[:80]}"
        expect(not {*tokens} & {*ids}, f"{shown}, where PAD, BOS and EOS are {(*ids,)}", END_HINT)
        expect(len(tokens) <= max_length, f"{shown}, {len(tokens)} tokens", "Stop at max_length tokens.")
        expect(all(0 <= token < ids.size for token in tokens), f"{shown}, which are not all token ids")
    return what, list(found), deepest


def with_ending(model: Toy, tokens: list[int], max_length: int) -> list[int]:
    return tokens if len(tokens) == max_length else [*tokens, Ids(*model["ids"]).eos]


def expect_greedy(student: Student, name: str, model: Toy, source: Tokens, max_length: int, **options: float) -> None:
    what, found, _ = search(student, name, model, source, max_length, **options)
    eos = Ids(*model["ids"]).eos
    for row, (words, tokens) in enumerate(zip(source.tolist(), found, strict=True)):
        for place, token in enumerate(with_ending(model, tokens, max_length)):
            log_probs = next_log_probs(model, words, tokens[:place])
            best = int(log_probs.argmax())
            hint = "Take each row's most probable token, and keep the rows in step with the state as some of them end."
            if eos in (best, token):
                hint = END_HINT if best == eos else "It stops too soon: a row goes on until its own EOS or max_length."
            message = f"{what} gave {tokens} for row {row}, but the most probable token after {tokens[:place]} is "
            expect(log_probs[token] > log_probs[best] - 1e-5, message + ("EOS" if best == eos else str(best)), hint)


@decoding.check(points=3)
def greedy(student: Student) -> None:
    """greedy_decode takes the most probable token until each row's own EOS"""
    ids = special_ids(student)
    expect_greedy(student, "greedy_decode", toy(student, ids, shortest=2, longest=2), sentences(student, ids, [2]), 9)
    for lengths in ([3, 1], [4, 1, 2, 3] * 6):
        expect_greedy(student, "greedy_decode", toy(student, ids), sentences(student, ids, lengths), 30)
    expect_greedy(student, "greedy_decode", toy(student, ids, longest=0), sentences(student, ids, [1, 2]), 5)


@decoding.check(points=1, needs=[greedy])
def greedy_limits(student: Student) -> None:
    """greedy_decode stops at max_length, and as soon as every row has ended"""
    ids = special_ids(student)
    source = sentences(student, ids, [2, 3])
    for max_length in (1, 2, 7, 130):
        expect_greedy(student, "greedy_decode", toy(student, ids, shortest=999, longest=999), source, max_length)
    what, _, deepest = search(student, "greedy_decode", toy(student, ids, longest=3), source, 50)
    message = f"{what} took {deepest} steps, though every row ends within 3 tokens"
    expect(deepest <= 5, message, "Decoding runs past the end token: leave the loop once every row has ended.")


@decoding.check(points=1)
def beam_of_one(student: Student) -> None:
    """A beam of 1 follows the most probable token"""
    ids = special_ids(student)
    # All of a toy's translations have one length, so it doesn't matter whether a finished one takes up the place.
    for lengths, max_length, length in (([2], 9, 2), ([4, 1, 2, 3] * 2, 12, 5), ([1, 2], 1, 5), ([3], 70, 90)):
        model, source = toy(student, ids, shortest=length, longest=length), sentences(student, ids, lengths)
        expect_greedy(student, "beam_search", model, source, max_length, beam_size=1)


@decoding.check(points=3)
def wide_beam(student: Student) -> None:
    """A beam that holds everything finds the best log-probability / length^alpha"""
    ids = special_ids(student)
    plain = "Sum each hypothesis's log-probabilities, keep it with its row of the state, and compare all that finish."
    penalty = "Rank finished hypotheses by log-probability / length^alpha, with EOS in both. A later one may still win."
    cases: list[tuple[int, int, dict[str, float]]] = [
        (3, 1, {"alpha": 0}), (3, 3, {"alpha": 0}), (3, 3, {}), (2, 4, {"alpha": 0.5}), (2, 4, {"alpha": 1}),
        (3, 2, {"alpha": 2}),
    ]  # fmt: skip
    for words, max_length, options in cases:
        model, source = toy(student, ids, words), sentences(student, ids, [4, 2, 3, 4] * 3)
        what, found, _ = search(student, "beam_search", model, source, max_length, beam_size=WIDE, **options)
        alpha = options.get("alpha", 1)
        for row, tokens in enumerate(found):
            totals: dict[tuple[int, ...], float] = {(): 0.0}
            scores = {}
            for length in range(max_length):
                for prefix in itertools.product(ids.words(words), repeat=length):
                    after = totals[prefix] + next_log_probs(model, source[row].tolist(), prefix)
                    totals |= {(*prefix, word): after[word] for word in ids.words(words)}
                    scores[prefix] = after[ids.eos] / (length + 1) ** alpha
            scores |= {cut: total / max_length**alpha for cut, total in totals.items() if len(cut) == max_length}
            best, score = max(scores, key=scores.__getitem__), scores.get(tuple(tokens), -float("inf"))
            message = (
                f"{what} gave {tokens} for row {row}, which scores {score:.4f}; {list(best)} scores {scores[best]:.4f}"
            )
            expect(score > scores[best] - 1e-4, message, penalty if alpha else plain)


@decoding.check(points=2)
def narrow_beam(student: Student) -> None:
    """The beam holds exactly the beam_size most probable hypotheses of each sentence"""
    ids = special_ids(student)
    a, b, c, d, e = words = ids.words(5)
    flat, sure = [0.2] * 5, [0.96, 0.01, 0.01, 0.01, 0.01]
    first = {"[]": [0.26, 0.22, 0.2, 0.17, 0.15]}
    second = {"[]": [0.55, 0.45, 0, 0, 0], str([a]): [0.52, 0.48, 0, 0, 0], str([b]): [0.55, 0.45, 0, 0, 0]}
    may_end = second | {"[]": [0.44, 0.36, 0, 0, 0, 0.2]}
    # The best translation starts with `path`, which is only the rank-th most probable so far.
    cases = [
        (first, [b], 2, [2, 1]),
        (first, [c], 3, [3, 2]),
        (first, [d], 4, [4, 3]),
        (first, [e], 5, [5, 4]),
        (second, [a, b], 2, [2, 1]),
        (second, [b, a], 3, [3, 2]),
        (may_end, [b, a], 3, [4]),  # wide enough, even if the finished hypothesis takes up a place
        (may_end, [b, b], 4, [3]),
    ]
    source = sentences(student, ids, [2, 1])
    for opening, path, rank, beam_sizes in cases:
        script = {str(list(prefix)): flat for prefix in itertools.product(words, repeat=len(path))}
        model = toy(student, ids, 5, len(path) + 1, len(path) + 1, script | opening | {str(path): sure})
        for beam_size in beam_sizes:
            options = {} if beam_size == 4 else {"beam_size": beam_size}  # the default
            what, found, _ = search(student, "beam_search", model, source, 6, **options)
            story = (
                f"The best translation is {[*path, a]}, and its start {path} is number {rank} among those of its length"
            )
            for tokens in found:
                hint = "At each step, keep the beam_size best extensions among all of one sentence's hypotheses. "
                hint += "This beam is too narrow." if beam_size >= rank else "This beam is too wide."
                expect((tokens == [*path, a]) == (beam_size >= rank), f"{what} gave {tokens}. {story}", hint)
