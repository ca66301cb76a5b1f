"""Checks of evaluate_model, on models that are told what to answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...checking import Student, expect, expect_close, hinting, keywords, likely
from .oracles import Floats, Ints, ranks, unit
from .rubric import evaluation

BATCH_SIZE, LISTED = 128, 5  # the docstring's defaults
AXES = np.eye(4, dtype=np.float32)


@dataclass
class Case:
    vectors: Floats  # (V, width)
    queries: Floats  # (n, width)
    heads: Ints  # (n,): -1 is a word outside the vocabulary

    @property
    def cosines(self) -> Floats:
        return unit(self.queries.astype(float)) @ unit(self.vectors.astype(float)).T

    @property
    def ranks(self) -> Ints:
        return ranks(self.cosines, self.heads)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Descriptions hold words of the vocabulary, and equal queries share one."""
        texts: dict[bytes, str] = {}
        for i, query in enumerate(self.queries):
            texts.setdefault(query.tobytes(), f"like word{i % len(self.vectors)} number {i}")
        heads = (f"word{head}" if head >= 0 else "absent" for head in self.heads)
        return [(head, texts[query.tobytes()]) for head, query in zip(heads, self.queries, strict=True)]

    def call(self, options: dict[str, int]) -> str:
        return f"evaluate_model(<{len(self.vectors)} words>, <{len(self.heads)} examples>{keywords(options)})"

    def arguments(self) -> dict[str, Any]:
        words = [f"word{row}" for row in range(len(self.vectors))]
        return {"words": words, "head_vectors": self.vectors, "pairs": self.pairs, "queries": self.queries}

    def ask(self, student: Student, field: str, returns: Any, **options: int) -> Any:
        what = f"{self.call(options)}.{field}"
        return student.call("evaluate", what, returns, field=field, options=options, **self.arguments())


def random_case(student: Student, size: int, count: int, same_length: bool = False) -> Case:
    """No score is so near the head word's that rounding could change a rank."""

    def draw(rows: int) -> Floats:
        lengths = 1 if same_length else np.exp(student.rng.uniform(-3, 3, (rows, 1)))
        return (unit(student.rng.normal(size=(rows, 4))) * lengths).astype(np.float32)

    case = Case(draw(size), draw(count), student.rng.integers(size, size=count))
    while True:
        cosines = case.cosines
        gaps = np.abs(cosines - cosines[np.arange(count), case.heads][:, None])
        near = np.count_nonzero(gaps < min(1e-3, 1 / size), axis=1) > 1
        if not near.any():
            return case
        case.queries[near] = draw(int(near.sum()))


def known_mistakes(case: Case, batch_size: int) -> dict[str, Ints]:
    cosines, heads, right = case.cosines, case.heads, case.ranks
    own = cosines[np.arange(len(heads)), heads][:, None]
    batches = [heads[i - i % batch_size :][:batch_size] for i in range(len(heads))]
    in_batch = [sum(row[batch] >= score) for row, batch, score in zip(cosines, batches, own, strict=True)]
    dot, order = case.queries @ case.vectors.T, np.argsort(-cosines)
    return {
        "The ranks are off by one: the best is 1, not 0.": right - 1,
        "The ranks are off by one: the best is 1, and the head word is counted once.": right + 1,
        "The order is reversed: the highest cosine has rank 1.": ranks(-cosines, heads),
        "The order is reversed, and counted from 0: the highest cosine has rank 1.": ranks(-cosines, heads) - 1,
        "Ties are counted in the model's favour. Count each word that scores as high.": (cosines > own).sum(1) + 1,
        "This is the dot product. The cosine divides by each word's length.": ranks(dot, heads),
        "Only the batch's own head words are ranked. Rank the whole vocabulary.": np.array(in_batch),
        "argsort gives the word at each rank, not the rank of each word.": order[np.arange(len(heads)), heads] + 1,
        "The ranks are sorted. Keep the order of the examples.": np.sort(right),
    }


def compare_ranks(student: Student, case: Case, hint: str, **options: int) -> None:
    with hinting(hint):
        got = np.array(case.ask(student, "ranks", [float], **options))
    what, expected, batch_size = f"{case.call(options)}.ranks", case.ranks, options.get("batch_size", BATCH_SIZE)
    if len(got) != len(expected):
        dropped = len(got) == len(expected) - (len(expected) % batch_size or batch_size)
        hint = "The last batch is dropped. It counts too, however short." if dropped else hint
        expect(False, f"{what} has {len(got)} ranks, expected {len(expected)}", hint)
    if (wrong := np.flatnonzero(got != expected)).size:
        hint, first = likely(got, dict(known_mistakes(case, batch_size)), 0) or hint, wrong[0]
        scores = f", whose cosines are {case.cosines[first].round(2).tolist()}" if len(case.vectors) < 10 else ""
        message = f"{what}[{first}] is {got[first]:g}, expected {expected[first]} for {case.pairs[first][0]!r}{scores}"
        expect(False, message, hint)


@evaluation.check(points=5)
def ranks_from_one(student: Student) -> None:
    """The word with the highest cosine has rank 1, and the one with the lowest has rank V"""
    hint = "Count the words whose cosine is at least the head word's, among the whole vocabulary."
    case = random_case(student, 7, 6, same_length=True)
    case.queries[0], case.queries[1] = case.vectors[case.heads[0]], -case.vectors[case.heads[1]]
    case.heads[2] = 0
    compare_ranks(student, case, hint, batch_size=6)
    compare_ranks(student, random_case(student, 40, 8, same_length=True), hint, batch_size=8)


@evaluation.check(points=4, needs=[ranks_from_one])
def cosine_scores(student: Student) -> None:
    """Words are ranked by cosine, whatever the lengths of the vectors"""
    for size in (8, 60):
        compare_ranks(student, random_case(student, size, 12), "Neither vector has unit length.", batch_size=12)


@evaluation.check(points=3, needs=[ranks_from_one])
def whole_vocabulary(student: Student) -> None:
    """All of a large vocabulary is ranked, and of a tiny one"""
    hint = "Rank every word, with no cut-off, and in full precision."
    for size in (70_000, 2, 1):
        case = random_case(student, size, 4, same_length=True)
        case.heads[0], case.queries[0] = size - 1, AXES[0]
        case.vectors[-1] = -AXES[0]
        if size <= 2:  # the other queries were chosen for the vector that has gone
            case.queries[1:] = np.outer([2, 3, 4], AXES[0])
        compare_ranks(student, case, hint, batch_size=4)


@evaluation.check(points=4, needs=[ranks_from_one])
def every_example(student: Student) -> None:
    """Every example gets a rank, in order, whatever the batch size"""
    hint = "Each example has its own rank, even if it shares its head word or its description with another."
    for count, options in ((7, {"batch_size": 3}), (6, {"batch_size": 3}), (3, {"batch_size": 1}), (1, {}), (200, {})):
        compare_ranks(student, random_case(student, 30, count, same_length=True), hint, **options)
    case = random_case(student, 12, 1100, same_length=True)
    case.queries[5], case.heads[5] = case.queries[0], case.heads[0]
    compare_ranks(student, case, hint)


@evaluation.check(points=4, needs=[ranks_from_one])
def median(student: Student) -> None:
    """median_rank is the median of the ranks"""
    angles = np.linspace(0, 3, 40)  # word i has rank i + 1
    vectors = np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)
    for wanted, batch_size in (
        ([40, 1, 2], 3),
        ([7], 1),
        ([9, 1, 30, 2], 4),
        ([3, 8], 2),
        ([1, 2, 30, 1, 4, 40, 9, 12, 20], 3),
    ):
        queries = np.array([[1 + i, 0] for i in range(len(wanted))], dtype=np.float32)
        case, in_order = Case(vectors, queries, np.array(wanted) - 1), sorted(wanted)
        mistakes = {
            "This is the mean. A few very bad ranks swamp it, so report the median.": sum(wanted) / len(wanted),
            "Take the mean of the middle two. torch.median gives the lower one.": in_order[(len(wanted) - 1) // 2],
            "Of an even number, the median is the mean of the middle two.": in_order[len(wanted) // 2],
            "The median need not be a whole number.": int(np.median(wanted)),
        }
        value = case.ask(student, "median_rank", float, batch_size=batch_size)
        what = f"{case.call({'batch_size': batch_size})}.median_rank, where the ranks are {wanted},"
        expect_close(value, np.median(wanted), what, hint="Take one median, of all the ranks.", mistakes=mistakes)


@evaluation.check(points=4, needs=[ranks_from_one])
def ties(student: Student) -> None:
    """Ties count against the model"""
    # On the axes, every way to compute a cosine gives exactly 0 or exactly 1.
    hint = "A tie counts against the model, wherever the tied words stand in the vocabulary."
    vectors = AXES[[0, 1, 0, 2, 0, 1]]
    compare_ranks(student, Case(vectors, AXES[[0, 0, 0, 1, 2, 3]], np.array([0, 2, 4, 3, 3, 1])), hint, batch_size=6)
    hint = "A vector of zeros has a cosine of 0 with everything: keep the length that you divide by above 0."
    zeros = np.zeros((2, 4), dtype=np.float32)
    compare_ranks(student, Case(vectors, zeros, np.array([0, 5])), hint, batch_size=2)
    vectors = np.stack([AXES[0], zeros[0], -AXES[0], AXES[1]])
    compare_ranks(student, Case(vectors, AXES[[0, 0, 0]], np.array([1, 0, 2])), hint, batch_size=3)


@evaluation.check(points=2, needs=[ranks_from_one])
def missing_head_word(student: Student) -> None:
    """A head word outside the vocabulary takes the last rank"""
    hint = "A head word that is not in model.head_words is not left out: it takes the last rank, V."
    case = random_case(student, 9, 4, same_length=True)
    case.heads[[1, 2]], case.queries[1], case.queries[2] = -1, case.vectors[0], case.vectors[-1]
    compare_ranks(student, case, hint, batch_size=4)
    value = case.ask(student, "median_rank", float, batch_size=4)
    expect_close(value, np.median(case.ranks), f"median_rank, where the ranks are {case.ranks.tolist()},", hint=hint)


@evaluation.check(points=2, needs=[every_example])
def best_and_worst(student: Student) -> None:
    """best and worst list the examples with the lowest and the highest ranks"""
    for count, options in (
        (12, {}),
        (9, {"listed": 1, "batch_size": 4}),
        (3, {}),
        (4, {"listed": 0}),
        (30, {"listed": 20}),
    ):
        case = random_case(student, 15, count, same_length=True)
        rank_of = dict(zip(case.pairs, case.ranks.tolist(), strict=True))
        for field, order in (("best", "lowest"), ("worst", "highest")):
            hint = f"{field} holds `listed` pairs (example, rank), each example once, with the {order} rank first."
            with hinting(hint):
                listed = case.ask(student, field, [((str, str), float)], **options)
            expected = sorted(rank_of.values(), reverse=field == "worst")[: options.get("listed", LISTED)]
            what, got = f"{case.call(options)}.{field}", [int(rank) for _, rank in listed]
            expect(got == expected, f"{what} has the ranks {got[:30]}, expected {expected}", hint)
            belong = len(dict(listed)) == len(listed) and all(rank_of.get(pair) == rank for pair, rank in listed)
            expect(belong, f"{what} repeats an example, or gives it another's rank", hint)


@evaluation.check(points=2, needs=[ranks_from_one])
def flat_memory(student: Student) -> None:
    """It works a batch at a time, and leaves the model unchanged"""
    size, options = 600, {"batch_size": 5}
    case = random_case(student, size, size)
    what, returns = case.call(options), {"batch": int, "bytes": int, "unchanged": bool}
    used = student.call("evaluation_footprint", what, returns, options=options, **case.arguments())
    hint = "Encode and score one batch at a time, and keep only its ranks."
    expect(used["batch"] <= options["batch_size"], f"{what} encoded {used['batch']} descriptions at once", hint)
    message = f"{what} held {used['bytes']:,} bytes at once, enough for a score of every word for every example"
    expect(used["bytes"] < 4 * size * size, message, hint)
    expect(
        used["unchanged"], f"{what} changed head_vectors or head_words", "Normalise a copy, not the model's own table."
    )
