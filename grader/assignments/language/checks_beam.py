"""Checks of beam_search. `habits` finds the mistakes that would hide all else, and `search` allows for them."""

import itertools
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from ...checking import Failure, Slip, Student, expect, expect_each, once
from ...checking.allowances import keeping, passes
from .beam_cases import Score, average, best, cut, draw, garden_path, tells_apart, total
from .probes import beam_search
from .rubric import beam
from .toys import VOCAB, Sentences, Toy

MANY = 300  # results: room for the sentences, among whatever else a search returns
UNFINISHED = "Unfinished prefixes are among the results. A result ends in a period or has max_length characters."
AFTER_PERIOD = "It goes on after a period. A period finishes a text: don't extend it."
NO_PERIOD = Slip("The closing period is missing from the results. Keep it.", 0.3)
NARROW = "It finds nothing with a narrow beam, though it does with a wide one."
FORGETFUL = "Only the last character is given to the model. It needs the whole text so far."
EARLY = "It stops too early, as when n_results texts have finished. A longer text may still beat those: keep searching."
NARROW_BEAM = "The search is greedy, or its beam is too narrow, or it is not pruned by each text's whole score."
WIDE_BEAM = (
    "More than beam_size texts are kept, or the wrong ones. After each step, rank all texts together by their whole "
    "score, and keep beam_size."
)
WRONG_AVERAGES: dict[str, Score] = {
    "These are the best by total log-likelihood: the average is ignored, in the results or in when to stop.": total,
    Slip("The average is over len(text) - 1. Divide by the whole length, period included.", 0.5): lambda ll, n: (
        ll / (n - 1)
    ),
    Slip("The average is over len(text) + 1. Divide by the number of characters.", 0.5): lambda ll, n: ll / (n + 1),
}
USUAL = {"cab.": 0.4, "cd.": 0.3, "efg.": 0.2, "ch.": 0.1}


class Habits(NamedTuple):
    width: int = 6  # a beam_size that works
    forgetful: bool = False  # it gives the model the last character only
    crowded: bool = False  # prefixes or repeats push sentences out of its results
    cause: str = ""  # of the checks that these habits make it fail
    complete: bool = False  # with them, it finds all the sentences of a small model


def among(sentences: Sentences, texts: list[str]) -> set[str]:
    """The sentences in `texts`, where a text ends at its first period, and one without is given it."""
    return {text.partition(".")[0] + "." for text in texts} & sentences.keys()


@once
def habits(student: Student) -> Habits:
    for width in (6, 30):
        most, chosen = 0, Habits()
        for forgetful, crowded in itertools.product((False, True), repeat=2):
            with suppress(Failure):
                toy = Toy(USUAL, forgetful=forgetful)
                texts = beam_search(student, toy, width, n_results=MANY if crowded else 4, max_length=6)[0]
                if len(among(USUAL, texts)) > most:
                    cause = NARROW if width > 6 else ""
                    if any("." in text[:-1] for text in texts):
                        cause = AFTER_PERIOD
                    elif {"c", "ca", "e"} & {*texts}:
                        cause = UNFINISHED
                    most, chosen = len(among(USUAL, texts)), Habits(width, forgetful, crowded, cause)
            if most == len(USUAL):
                break
        if most:
            return chosen._replace(complete=most == len(USUAL))
    return Habits()


def search(student: Student, sentences: Sentences, n_results: int, beam_size: int = 0, **options: Any) -> list[str]:
    known = habits(student)
    toy = Toy(sentences, forgetful=known.forgetful and beam_size < 20)
    return beam_search(student, toy, beam_size or known.width, n_results=n_results, **options)[0]


def finds(student: Student, sentences: Sentences, count: int, beam_size: int = 0, **options: Any) -> set[str]:
    """The sentences that it returns when asked for `count`, or for enough where its results are crowded."""
    return among(
        sentences, search(student, sentences, MANY if habits(student).crowded else count, beam_size, **options)
    )


def expect_found(
    student: Student, found: set[str], wanted: set[str] | None, sentences: Sentences, cause: str = ""
) -> None:
    ranked = sorted(sentences.items(), key=lambda item: -item[1])
    model = ", ".join(f"{_short(text)} ({chance:.2g})" for text, chance in ranked[:7]) + ", ..." * (len(ranked) > 7)
    got, right = (", ".join(map(_short, sorted(texts or ()))) for texts in (found, wanted))
    message = f"{student.asked} found [{got}], expected [{right}]. The model says only {model}"
    expect(found == wanted, message, "Follow the search by hand on this small model.", cause=cause)


def _short(text: str) -> str:
    return repr(text) if len(text) < 20 else f"{text[:3] + '...' + text[-3:]!r} of {len(text)} characters"


def expect_ranking(
    student: Student, sentences: Sentences, count: int, score: Score, mistakes: dict[str, Score], **options: Any
) -> None:
    """The `count` results are the best by `score`. Crowded ones need only be the best of all that it can return."""
    texts = search(student, sentences, count, **options)
    found, wanted = among(sentences, texts), best(sentences, count, score)
    if wanted in (among(sentences, texts[:count]), among(sentences, texts[-count:])) or found == sentences.keys():
        return  # too many results have a check of their own
    if habits(student).crowded and texts:
        asked, toy = student.asked, Toy(sentences, forgetful=habits(student).forgetful)
        pool = {text for text in (*texts, *search(student, sentences, MANY, **options)[:MANY]) if not text.strip(VOCAB)}
        scores = {text: score(toy.log_likelihood(text[:20]), len(text) or 1) for text in pool}
        lowest = min(scores.get(text, -1e9) for text in texts)
        if all(scores[text] < lowest + 1e-3 for text in pool - {*texts, ""}):
            return
        student.asked = asked
    fitting = [cause for cause, rival in mistakes.items() if best(sentences, count, rival) == found]
    if texts and not found and habits(student).crowded and not habits(student).cause:
        fitting = ["It finds the sentences, and then returns the texts with the lowest scores in their place."]
    expect_found(student, found, wanted, sentences, fitting[0] if fitting else "")


@beam.check(points=3)
def finds_the_only_sentence(student: Student) -> None:
    """It finds the sentence of a model that has only one"""
    sentences = draw(student.rng, 1, 5, bool)
    expect_found(student, finds(student, sentences, 1, max_length=7), set(sentences), sentences)


@beam.check(points=0.25)
def takes_the_likeliest(student: Student) -> None:
    """It takes the likeliest characters, and draws nothing at random"""
    steps = [[*(1 + student.rng.permutation(27) / 27).tolist(), 0] for _ in range(5)]
    toy, wanted = Toy(letters=[*steps, [0] * 27 + [1]]), "".join(VOCAB[row.index(max(row))] for row in steps) + "."
    options = {"n_results": MANY if habits(student).crowded else 1, "max_length": 7}
    texts, again = (beam_search(student, toy, habits(student).width, **options)[0] for _ in range(2))
    cause = "It draws at random. A beam search tries every character after each text, and keeps the best."
    expect(set(texts) == set(again), f"{student.asked} gave {texts[:3]}, and then {again[:3]}", cause=cause)
    message = f"{student.asked} gave {texts[:3]}, with a model whose likeliest text is {wanted!r}"
    expect(
        among({wanted: 1}, texts),
        message,
        cause=FORGETFUL * habits(student).forgetful,
        keeps=0.5 * habits(student).complete,
    )


@beam.check(points=0.25)
def finds_unlikely_texts(student: Student) -> None:
    """A beam with room for them finds sentences that sampling never would"""
    [text] = draw(student.rng, 1, 4, bool)
    sentences = {text: 1.0, f"{text[0]} .": 1e-7}
    found = finds(student, sentences, 2, max_length=5)
    with suppress(Failure):
        found |= among(sentences, search(student, sentences, MANY, max_length=5)) if len(found) < 2 else set()
    expect_found(student, found, set(sentences), sentences)


SEARCHES = [takes_the_likeliest, finds_unlikely_texts]


@beam.check(points=3.75, backed_by=SEARCHES)
def results_are_finished(student: Student) -> None:
    """Each result ends at its first period, or at max_length"""
    for text in (texts := search(student, USUAL, 4, max_length=6)):
        gave = f"{student.asked} gave {text!r}"
        expect("." not in text[:-1], gave, cause=AFTER_PERIOD)
        dropped = all(each + "." in USUAL for each in texts)
        expect(text.endswith(".") or len(text) >= 6, gave, cause=NO_PERIOD if dropped else UNFINISHED)


@beam.check(points=2.75, backed_by=SEARCHES)
def best_by_total(student: Student) -> None:
    """With a beam wide enough for every sentence, it returns the n_results likeliest"""
    mistakes: dict[str, Score] = {
        "These are the best by average log-likelihood, which is not the default.": average,
        "These are the least likely. The best texts have the highest log-likelihood.": lambda ll, n: -ll,
    }
    for count, n_results in ((4, 2), (5, 3)):
        sentences = draw(student.rng, count, 5, partial(tells_apart, n_results, [total, *mistakes.values()]))
        if among(sentences, search(student, sentences, n_results, max_length=6)) == _first(sentences, n_results):
            continue  # stopping early has a check of its own
        expect_ranking(student, sentences, n_results, total, mistakes, max_length=6)
    expect_ranking(student, {"abc.": 0.4, "ade.": 0.3, "abf.": 0.2, "ghi.": 0.1}, 3, total, {}, max_length=6)


def _first(sentences: Sentences, count: int, score: Score = total) -> set[str] | None:
    """The results of a search that stops once `count` texts have finished."""
    longest = sorted(map(len, sentences))[count - 1]
    return best({text: chance for text, chance in sentences.items() if len(text) <= longest}, count, score)


@beam.check(points=2.75, backed_by=SEARCHES)
def searches_to_the_end(student: Student) -> None:
    """It goes on until no unfinished text could be among the results"""
    for sentences, count in (
        ({"a.": 0.1, "b.": 0.05, "cdef.": 0.5, "ghi.": 0.35}, 2),
        ({".": 0.8, "a.": 0.15, "bc.": 0.05}, 3),
    ):
        texts = search(student, sentences, count, 4 if habits(student).width == 6 else 0, max_length=7)
        found, wanted = among(sentences, texts), best(sentences, count) or set()
        early = found and not found >= wanted and max(map(len, found)) < max(map(len, wanted))
        if not wanted <= found:
            expect_found(student, found, wanted, sentences, habits(student).cause or (EARLY if early else ""))
    # Every text can end at once here, so n_results texts have finished after two steps.
    sentences = {"abcd.": 0.9, ".": 0.04, "a.": 0.03, "ab.": 0.02, "e.": 0.01}
    found = finds(student, sentences, 2, max_length=7)
    expect_found(student, found & {"abcd."} or found, {"abcd."}, sentences, EARLY if "." in found else "")


@beam.check(points=3.5, backed_by=SEARCHES)
def best_by_average(student: Student) -> None:
    """With average_log_likelihood, it returns the best by log-likelihood for each character"""
    by_total, one_less, one_more = WRONG_AVERAGES.values()
    for rivals in ([by_total, one_more], [one_less]):
        sentences = draw(student.rng, 5, 6, partial(tells_apart, 2, [average, *rivals]))
        options: dict[str, Any] = {"max_length": 7, "average_log_likelihood": True}
        found = among(sentences, search(student, sentences, 2, **options))
        if found != best(sentences, 2, average) and found == _first(sentences, 2, average) != best(sentences, 2):
            expect_found(student, found, best(sentences, 2, average), sentences, Slip(EARLY, 0.5))
        expect_ranking(student, sentences, 2, average, WRONG_AVERAGES, **options)


def expect_winner(student: Student, beam_size: int, averaged: bool) -> None:
    sentences, winner = garden_path(student.rng, rank=beam_size, alone=beam_size < 6)
    found = finds(student, sentences, 1, beam_size, max_length=5, average_log_likelihood=averaged)
    cause = NARROW_BEAM if found else habits(student).cause
    expect_found(student, found & {winner} or found, {winner}, sentences, cause)


@beam.check(points=2.75, backed_by=SEARCHES)
def keeps_a_full_beam(student: Student) -> None:
    """It keeps beam_size texts at each step, so it finds what a greedy search misses"""
    for beam_size, averaged in ((2, False), (6, False), (3, True)):
        expect_winner(student, beam_size, averaged)


@beam.check(points=1.5, backed_by=SEARCHES)
def keeps_no_more(student: Student) -> None:
    """It keeps no more than beam_size texts, so it misses what an exhaustive search finds"""
    for beam_size, averaged in ((2, False), (4, True)):
        sentences, winner = garden_path(student.rng, rank=beam_size + 1)
        found = finds(student, sentences, 1, beam_size, max_length=5, average_log_likelihood=averaged)
        message = f"{student.asked} found {winner!r}, though {winner[:2]!r} is not among the {beam_size} best prefixes"
        expect(winner not in found, message, cause=WIDE_BEAM)
        expect(found, f"{student.asked} found none of the model's sentences", cause=habits(student).cause)


@beam.check(points=1.5, backed_by=SEARCHES)
def narrow_beam(student: Student) -> None:
    """A beam may be as narrow as 1, and narrower than n_results"""
    for beam_size, n_results, keeps in ((3, 1, 0), (2, 5, 0.3), (1, 1, 0.3)):
        sentences = draw(student.rng, 1, 4, bool)
        with keeping(keeps):
            found = finds(student, sentences, n_results, beam_size, max_length=5)
            expect_found(student, found, set(sentences), sentences, NARROW * (habits(student).width > 6))


def expect_wide_beam(student: Student) -> None:
    sentences, winner = garden_path(student.rng, rank=90)
    if winner not in finds(student, sentences, 1, 100, max_length=5):
        message = f"{student.asked} missed the best sentence, {winner!r}, whose first two characters are the 90th best"
        sentences, winner = garden_path(student.rng, rank=20)
        capped = winner in finds(student, sentences, 1, 100, max_length=5)
        cause = "The beam is cut to fewer than beam_size texts, such as the 28 candidates of the first step."
        expect(False, message, cause=cause if capped else FORGETFUL * habits(student).forgetful)


def expect_long_text(student: Student) -> None:
    steps = [[*(1 + student.rng.permutation(27) / 27).tolist(), 0] for _ in range(60)]
    wanted = "".join(VOCAB[row.index(max(row))] for row in steps) + "."
    count = MANY if habits(student).crowded else 1
    texts = beam_search(student, Toy(letters=steps, ends_at=60), 2, n_results=count, max_length=62)[0]
    message = f"{student.asked} gave {texts[:1]}, with a model whose likeliest text is {wanted!r}"
    fits = texts and texts[0][:25] == wanted[:25] and len(texts[0]) > 55
    cause = "The search goes wrong once a text's probability rounds to 0. Add log-probabilities." * bool(fits)
    expect(among({wanted: 1}, texts) or habits(student) != Habits(complete=True), message, cause=cause)


@beam.check(points=3, backed_by=SEARCHES)
def real_sizes(student: Student) -> None:
    """A beam may hold 100 texts, more than the vocabulary, and a text may be as unlikely as a real sentence"""
    with keeping(0 if passes(searches_to_the_end.run, student) else 0.8):
        expect_each(lambda: expect_wide_beam(student), lambda: expect_long_text(student))


@beam.check(points=3, backed_by=SEARCHES)
def whole_text(student: Student) -> None:
    """The model is given the whole text so far, which may have 100 characters by default"""
    for length, options in ((6, {"max_length": 8}), (98, {})):
        text = "".join(student.rng.choice(list("abc"), length)) + "."
        width, count = 2 if habits(student).width == 6 else 30, MANY if habits(student).crowded else 1
        if length == 6 or width == 2:
            texts = beam_search(student, Toy({text: 1}), width, n_results=count, **options)[0]
            cause = FORGETFUL if habits(student).forgetful else ""
            expect_found(student, among({text: 1}, texts), {text}, {text: 1}, cause)


@beam.check(points=1, backed_by=SEARCHES)
def respects_max_length(student: Student) -> None:
    """A sentence of exactly max_length characters is found, and no result is longer"""
    sentences = {"abcd.": 0.4, "e.": 0.3, "fgh.": 0.2, "fi.": 0.1}
    texts = search(student, sentences, 3, 4, max_length=4)
    longest = max(texts, key=len, default="")
    cause = "It takes too many steps. Stop at max_length characters, a closing period included."
    expect(len(longest) <= 4, f"{student.asked} gave {longest!r}, {len(longest)} characters", cause=cause)
    found = {text if len(text) == 4 else text.rstrip(".") + "." for text in texts} & cut(sentences, 4).keys()
    cause = habits(student).cause
    if not cause and len(longest) == 3 and "fi." in found and "fgh." in finds(student, sentences, 4, 4, max_length=5):
        cause = "It takes one step too few. A period at step max_length still finishes a sentence."
    if "fgh." not in found and not (
        len(texts) == 3 and all(text + "." in sentences for text in texts if len(text) < 4)
    ):
        expect_found(student, found, {"e.", "fgh."} | (found & {"abcd", "fi."}), sentences, cause)
    toy = Toy(letters=[[4, 2, 1, *[0] * 25]])
    texts = beam_search(student, toy, habits(student).width, n_results=3, max_length=1)[0]
    expect(all(len(text) <= 1 for text in texts), f"{student.asked} gave {texts[:3]}")


@beam.check(points=2, backed_by=SEARCHES)
def distinct_results(student: Student) -> None:
    """It returns n_results distinct texts, 10 unless given"""
    toy = Toy(letters=[[4, 2, 1, 1.5, *[0] * 23, 3]])
    for beam_size, wanted, options in ((habits(student).width, 3, {"n_results": 3}), (12, 10, {})):
        texts = beam_search(student, toy, max(beam_size, habits(student).width), max_length=4, **options)[0]
        message = f"{student.asked} gave {len(texts)} texts, expected {wanted}"
        expect(len(texts) <= wanted, message, cause="It returns more than n_results texts.")
        twice = [text for text in texts if texts.count(text) > 1]
        expect(not twice, f"{student.asked} gave {twice[:1]} twice", cause="There are duplicates: add each text once.")
        if "." in texts and all(text.endswith(".") for text in texts):
            continue  # it drops the texts that were cut off, as it may
        expect(len(texts) == wanted, message, "Keep every finished text, and return the n_results best.")


@beam.check(points=1.75, backed_by=SEARCHES)
def returns_strings(student: Student) -> None:
    """It returns a list of strings"""
    plain = beam_search(student, Toy(USUAL), habits(student).width, n_results=2, max_length=5)[1]
    cause = "The texts are wrapped in something else. Return a list of strings, without their scores."
    expect(plain, f"{student.asked} did not give a list of strings", cause=cause)
