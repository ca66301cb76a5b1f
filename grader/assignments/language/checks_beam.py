"""Checks of beam_search."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from ...checking import Failure, Student, expect, hinting, keywords
from .beam_cases import Score, Sentences, average, best, cut, draw, garden_path, tells_apart, total
from .rubric import beam
from .toys import VOCAB, Toy

RETURNS = "Start from the empty text, and return a list of strings, without their scores."
WRONG_AVERAGES: dict[str, Score] = {
    "average_log_likelihood is ignored: these are the best by total log-likelihood.": total,
    "The average is over len(text) - 1. Divide by the whole length, period included.": lambda ll, n: ll / (n - 1),
    "The average is over len(text) + 1. Divide by the number of characters.": lambda ll, n: ll / (n + 1),
}


@dataclass(frozen=True)
class Search:
    """One call and its results."""

    what: str
    texts: list[str]
    n_results: int
    max_length: int

    def expect_valid(self) -> None:
        """What holds for any model."""
        count = len(self.texts)
        expect(count <= self.n_results, f"{self.what} gave {count} texts", "Return n_results texts at most.")
        for text in self.texts:
            gave = f"{self.what} gave {text!r}"
            expect(self.texts.count(text) == 1, f"{gave} twice", "There are duplicates: add each text only once.")
            hint = "Stop at max_length characters, a closing period included."
            expect(len(text) <= self.max_length, f"{gave}, {len(text)} characters", hint)
            expect("." not in text[:-1], gave, "A period finishes a text: don't go on after it.")
            hint = "That is an unfinished prefix. A result ends in a period or has max_length characters."
            expect(text.endswith(".") or len(text) == self.max_length, gave, hint)

    def expect_one_of(self, answers: list[set[str] | None], sentences: Sentences, hint: str) -> None:
        if set(self.texts) in answers:
            return
        self.expect_valid()
        if not self.texts:
            hint = "It returns nothing. Keep each finished text, and make sure that a small beam works."
        ranked = sorted(sentences.items(), key=lambda item: -item[1])
        model = ", ".join(f"{_short(text)} ({probability:.2g})" for text, probability in ranked[:8])
        got, wanted = (", ".join(map(_short, sorted(texts or ()))) for texts in (self.texts, answers[0]))
        more = ", ..." if len(ranked) > 8 else ""
        raise Failure(f"{self.what} gave [{got}], expected [{wanted}]. The model says only {model}{more}", hint)


def _short(text: str) -> str:
    return repr(text) if len(text) < 20 else f"{text[:3] + '...' + text[-3:]!r} of {len(text)} characters"


def search(student: Student, toy: Toy, beam_size: int, hint: str = "", /, **options: Any) -> Search:
    what = f"beam_search(model, {beam_size}{keywords(options)})"
    with hinting(hint):
        texts = student.call("beam_search", what, [str], toy=toy, beam_size=beam_size, options=options)
    return Search(what, texts, options.get("n_results", 10), options.get("max_length", 100))


@beam.check(points=2)
def finds_the_only_sentence(student: Student) -> None:
    """It finds the sentence of a model that has only one"""
    for sentence, beam_size in (("a.", 1), ("abac.", 1), ("b a.", 3)):
        sentences = {sentence: 1.0}
        found = search(student, {"sentences": sentences}, beam_size, RETURNS, n_results=1, max_length=7)
        found = Search(found.what, [sentence] if sentence in found.texts else found.texts, 1, 7)
        hint = "Give the model the whole text so far, not only the last character, and keep the highest scores."
        found.expect_one_of([{sentence}], sentences, hint)


@beam.check(points=2, needs=[finds_the_only_sentence])
def results_are_finished(student: Student) -> None:
    """Results are at most n_results distinct texts, each ending in a period or at max_length"""
    toys: list[Toy] = [{"letters": [4, 2, 1, *[0] * 24, 3]}, {"letters": [4, 2, 1, *[0] * 25]}]
    for toy in toys:
        for beam_size, n_results, max_length, averaged in ((3, 3, 1, False), (2, 5, 2, True), (4, 6, 4, False)):
            options = {"n_results": n_results, "max_length": max_length, "average_log_likelihood": averaged}
            search(student, toy, beam_size, **options).expect_valid()


@beam.check(points=1, needs=[finds_the_only_sentence])
def is_not_random(student: Student) -> None:
    """The same call gives the same results"""
    toy = {"letters": [*student.rng.uniform(1, 2, len(VOCAB) - 1).tolist(), 4]}
    first, second = (search(student, toy, 3, n_results=3, max_length=3) for _ in range(2))
    expect(
        set(first.texts) == set(second.texts),
        f"{first.what} gave {first.texts}, and then {second.texts}",
        "Beam search draws nothing at random, and keeps nothing between calls: it takes the best at each step.",
    )


@beam.check(points=4, needs=[finds_the_only_sentence])
def best_by_total(student: Student) -> None:
    """With a beam wide enough for every sentence, it returns the n_results likeliest"""
    for count, n_results, longest in ((3, 2, 3), (4, 1, 5), (5, 5, 4), (6, 3, 5)):
        sentences = draw(student.rng, count, longest, partial(tells_apart, n_results, [total, average]))
        if n_results == count:  # one that sampling would never meet
            sentences[min(sentences, key=sentences.__getitem__)] = 1e-7
        found = search(student, {"sentences": sentences}, count, n_results=n_results, max_length=longest + 1)
        hint = "Rank by the log-likelihood of the whole text, period included, and search until no text is unfinished."
        if set(found.texts) == best(sentences, n_results, average):
            hint = "These are the best by average log-likelihood, which is not the default."
        elif len(found.texts) < n_results:
            hint = "There are too few results. Keep every finished text, and return the n_results best."
        found.expect_one_of([best(sentences, n_results)], sentences, hint)
    found = search(student, {"letters": [4, 2, 1, *[0] * 24, 30]}, 4, n_results=3, max_length=4)
    message = f"{found.what} gave {found.texts} for a model that likes a period best, then 'a', then 'b'"
    hint = "Don't stop once the best text is finished: go on until all n_results are known."
    expect(set(found.texts) == {".", "a.", "b."}, f"{message}, expected '.', 'a.' and 'b.'", hint)


@beam.check(points=3, needs=[finds_the_only_sentence])
def best_by_average(student: Student) -> None:
    """With average_log_likelihood, it returns the best by log-likelihood for each character"""
    by_total, one_less, one_more = WRONG_AVERAGES.values()
    for rivals in ([by_total, one_more], [one_less]):
        sentences = draw(student.rng, 5, 6, partial(tells_apart, 2, [average, *rivals]))
        found = search(student, {"sentences": sentences}, 5, n_results=2, max_length=7, average_log_likelihood=True)
        fitting = [hint for hint, score in WRONG_AVERAGES.items() if best(sentences, 2, score) == set(found.texts)]
        hint = "Divide each text's whole log-likelihood by its length, once, and search until no text is unfinished."
        found.expect_one_of([best(sentences, 2, average)], sentences, fitting[0] if fitting else hint)


@beam.check(points=2, needs=[finds_the_only_sentence])
def keeps_a_full_beam(student: Student) -> None:
    """It keeps beam_size texts at each step, so it finds what a greedy search misses"""
    for beam_size, averaged in ((2, False), (3, True), (6, False)):
        sentences, winner, _ = garden_path(student.rng, rank=beam_size)
        options = {"n_results": 1, "max_length": 7, "average_log_likelihood": averaged}
        hint = (
            f"The search is greedy, or its beam is too narrow: {winner[:3]!r} is among the {beam_size} best prefixes."
        )
        search(student, {"sentences": sentences}, beam_size, **options).expect_one_of([{winner}], sentences, hint)


@beam.check(points=2, needs=[finds_the_only_sentence])
def keeps_no_more(student: Student) -> None:
    """It keeps no more than beam_size texts, so it misses what an exhaustive search finds"""
    for beam_size, averaged in ((1, False), (2, True), (4, False)):
        sentences, winner, runner_up = garden_path(student.rng, rank=beam_size + 1)
        options = {"n_results": 1, "max_length": 7, "average_log_likelihood": averaged}
        hint = (
            f"The search is exhaustive, or its beam is too wide: {winner[:3]!r} is not among the {beam_size} best "
            "prefixes. After each step, rank all texts together by their whole score, and keep beam_size."
        )
        search(student, {"sentences": sentences}, beam_size, **options).expect_one_of([{runner_up}], sentences, hint)


@beam.check(points=2, needs=[finds_the_only_sentence])
def respects_max_length(student: Student) -> None:
    """A sentence of exactly max_length characters is found, and a longer one is not"""
    hint = "The search takes max_length steps, and a period at the last of them still finishes a sentence."
    for sentences, limit in (({"a.": 0.7, "b.": 0.3}, 2), ({"abc.": 0.6, "b.": 0.3, "c.": 0.1}, 4)):
        found = search(student, {"sentences": sentences}, 3, n_results=2, max_length=limit)
        found.expect_one_of([best(sentences, 2)], sentences, hint)
    sentences = {"abca.": 0.4, "b.": 0.3, "ca.": 0.2, "cc.": 0.1}
    for averaged in (False, True):
        options = {"n_results": 2, "max_length": 4, "average_log_likelihood": averaged}
        score = average if averaged else total
        counted = best(cut(sentences, 4), 2, score) or set()
        dropped = best({text: sentences[text] for text in sentences if len(text) <= 4}, 2, score)
        answers = [counted, dropped, {text for text in counted if text.endswith(".")}]
        search(student, {"sentences": sentences}, 4, **options).expect_one_of(answers, sentences, hint)


@beam.check(points=1, needs=[finds_the_only_sentence])
def wide_beam(student: Student) -> None:
    """A beam may be wider than the vocabulary, and n_results is 10 unless given"""
    sentences = draw(student.rng, 13, 4, partial(tells_apart, 10, [total]))
    hint = "The first step has only 28 candidates, which may be fewer than beam_size."
    found = search(student, {"sentences": sentences}, 30, hint, max_length=4)
    found.expect_one_of([best(sentences, 10)], sentences, "Return the n_results best, which is 10 by default.")


@beam.check(points=1, needs=[finds_the_only_sentence])
def long_sentences(student: Student) -> None:
    """max_length is 100 unless given"""
    stem = "".join(student.rng.choice(list(VOCAB[:-1]), 98))
    sentences = {f"{stem}ab.": 0.6, f"{stem}c.": 0.4}
    found = search(student, {"sentences": sentences}, 2, n_results=1)
    hint = "Search for 100 steps by default, and give the model the whole text at each of them."
    found.expect_one_of([{f"{stem}ab"}, {f"{stem}c."}], sentences, hint)
