"""Checks of evaluate_model, on models that are told what to answer."""

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, expect_each, explaining, likely, once
from . import probes
from .oracles import Step, ranks
from .probes import Case
from .ranking import BY_BATCH, FROM_ZERO, ORDERS, SCORES, SORTED, STARTS, Way, ask, compare, random_case, way
from .rubric import evaluation

AXES = np.eye(4, dtype=np.float32)  # on these, every way to compute a cosine gives exactly 0 or exactly 1


@evaluation.check(points=5.5)
def ranks_from_one(student: Student) -> None:
    """The word with the highest cosine has rank 1, and the one with the lowest has rank V"""
    advice, case = "Count the words whose cosine is at least the head word's.", random_case(student, 7, 6)
    case.heads[:3] = 6, 3, 0
    case.queries[:3] = case.vectors[case.heads[:3]] * [[1], [-1], [1]]
    found, larger = way(student), random_case(student, 50, 60)
    row_0 = found.ranks(case._replace(heads=np.where(case.heads, case.heads, -1)))
    mistakes: Step = {Slip("The word in row 0 is treated as a missing word: 0 is false in Python.", 0.6): row_0}
    try:
        compare(student, case, advice, mistakes, charge="order start counting")
        compare(student, larger, advice, charge="order start counting")
    except Failure as failure:
        if not failure.cause and len(got := ask(student, larger)) == 60:
            ranks_somehow = abs(np.corrcoef(got, Way().ranks(larger))[0, 1]) > 0.6
            failure.keeps = 0.5 if found.known else 0.1 * bool(ranks_somehow)
        raise


RANKING = [ranks_from_one]


@evaluation.check(points=5, backed_by=RANKING)
def cosine_scores(student: Student) -> None:
    """Words are ranked by cosine, whatever the lengths of the vectors"""
    for size in (8, 60):
        case = random_case(student, size, min(size, 12), same_length=False)
        compare(student, case, "Neither the model's vector nor a word's has unit length.", charge="score")


@evaluation.check(points=4, backed_by=RANKING)
def every_example(student: Student) -> None:
    """Every example gets its rank, in order, whatever the batch size"""
    found = way(student)
    expect(not found.listing, f"{student.asked} is in rising order", cause=SORTED)
    for count, size in ((6, 3), (8, 3), (202, 0), (1100, 512)):
        case = random_case(student, 30, count)
        if count == 202:
            case.queries[5], case.heads[[5, 6]] = case.queries[0], case.heads[0]
        whole = found.ranks(case) if found.known and not found.counting else ask(student, case)
        options, size = {"batch_size": size} if size else {}, size or 128
        got, last = np.array(probes.ranks(student, case, **options)), (count - 1) // size * size
        mistakes = {
            "The last batch is dropped. It counts too, however short.": whole[:last],
            "Only the last batch's ranks are kept.": whole[last:],
            "Only the first batch is ranked.": whole[:size],
            "The last example of each batch is left out.": np.delete(whole, np.s_[size - 1 :: size]),
            "Every batch is ranked by the head words of the first.": found.ranks(
                case._replace(heads=np.resize(case.heads[:size], count))
            ),
            Slip("Examples that are equal are merged. Each has its own rank.", 0.4): np.delete(whole, 5),
            "Examples with the same head word are merged. Each has its own rank.": np.array(
                [*dict(zip(case.heads, whole, strict=True)).values()]
            ),
        }
        if found.score != BY_BATCH:  # those scores depend on the batch
            advice = "Each example has its own rank, even if it shares its head word or its description with another."
            expect_close(found.steadied(got, case), whole, student.asked, 0, advice, mistakes, cause=found.counting)


@evaluation.check(points=4, backed_by=RANKING)
def median(student: Student) -> None:
    """median_rank is the median of the ranks"""
    angles = np.linspace(0, 3, 40)  # word i has rank i + 1
    vectors = np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)
    for wanted, size in (([40, 1, 2], 3), ([1, 2, 30, 4, 1, 40, 9, 12, 20], 3), ([9, 1, 30, 2], 4), ([3, 8], 2)):
        case = Case(vectors, np.array([[1 + i, 0] for i in range(len(wanted))], np.float32), np.array(wanted) - 1)
        own = ask(student, case, batch_size=size)
        got = probes.median_rank(student, case, batch_size=size)
        expect(own.size, f"{student.asked} has no ranks to go with it")
        in_order, batches = np.sort(own), [np.median(own[i : i + size]) for i in range(0, len(own), size)]
        mistakes = {
            "This is the mean. A few very bad ranks dominate it, so report the median.": own.mean(),
            Slip("Take the mean of the middle two. torch.median gives the lower one.", 0.45): in_order[
                (len(own) - 1) // 2
            ],
            Slip("This is the higher of the middle two. Take their mean.", 0.45): in_order[len(own) // 2],
            Slip("The median is rounded. It need not be a whole number.", 0.6): np.floor(np.median(own)),
            "This is the middle of the ranks as they come. Sort them first.": own[len(own) // 2],
            "This is the median of the last batch. Take one of all the ranks.": batches[-1],
            "This is the mean of the batches' medians. Take one of all the ranks.": np.mean(batches),
            "This is the median of the batches' medians. Take one of all the ranks.": np.median(batches),
        }
        what = f"{student.asked}, where the ranks are {own.astype(int).tolist()},"
        expect_close(got, np.median(own), what, mistakes=mistakes, keeps=0.4 * (size != 3))


def expect_ties_lost(student: Student) -> None:
    found, case = way(student), Case(AXES[[1, 0, 0, 2, 0, 1]], AXES[[0, 0, 0, 1, 2, 3]], np.array([1, 2, 4, 3, 3, 5]))
    scores = ORDERS[found.order] * SCORES[found.score](case.queries, case.vectors)
    won, got = 7 - ranks(-scores, case.heads) + STARTS[found.start], ask(student, case)
    if found.start == FROM_ZERO and close(got, won):
        return  # > in place of >= is one mistake, and has been charged
    mistakes = {"Ties are counted in the model's favour. Count each word that scores as high.": won}
    if len(set(got[:3])) == 3:
        mistakes["Tied words get different ranks, as from a sort. Each tie counts against the model."] = got.astype(int)
    compare(student, case, "A tie counts against the model, in whatever order the tied words come.", mistakes)


def expect_zeros_scored(student: Student) -> None:
    case = Case(np.stack([AXES[0] + AXES[1], 0 * AXES[0], -AXES[0], AXES[0]]), AXES[[0, 0, 0]], np.array([1, 3, 2]))
    cause = Slip("A vector of zeros is divided by its length, which gives NaN. Keep that length above 0.", 0.4)
    start, advice = STARTS[way(student).start], "A vector of zeros scores 0, and is ranked like any other."
    got = ask(student, case).astype(int)
    with_nan = ([0, 1, 3], [1, 1, 3], [4, 2, 4], [4, 1, 3], [1, 2, 4])  # by each way to count or to sort
    compare(student, case, advice, {cause: got} if (got - start).tolist() in with_nan else {})
    try:
        expect_ties_lost(student)
    except Failure:
        return  # all words tie for a description of zeros, and that has been charged
    if not start:
        compare(student, Case(AXES[:3], 0 * AXES[:2], np.array([1, 2])), advice, {cause: np.array([0, 0])})


@evaluation.check(points=3, backed_by=RANKING)
def ties(student: Student) -> None:
    """Ties count against the model, and a vector of zeros has a cosine of 0"""
    expect_each(lambda: expect_ties_lost(student), lambda: expect_zeros_scored(student))


@evaluation.check(points=2.25, backed_by=RANKING)
def missing_head_word(student: Student) -> None:
    """A head word outside the vocabulary takes the last rank"""
    found, case = way(student), random_case(student, 9, 5)
    case.heads[[0, 3, 4]], case.queries[[0, 3]] = (1, 2, 3), case.vectors[[1, 2]]
    case.queries[4] = -case.vectors[3]
    case.heads[[1, 2]], case.queries[1], case.queries[2] = -1, case.vectors[0], case.vectors[-1]
    cause = "A head word that is not in model.head_words is looked up there. It takes the last rank, V."
    with explaining(causes={r"(Key|Value)Error.*absent": cause}):
        got = ask(student, case)
    cause = "Examples whose head word is missing are left out. They take the last rank, V." * (len(got) == 3)
    expect(len(got) == 5, f"{student.asked} has {len(got)} ranks, expected 5", cause=cause)
    given = got[3:] if found.listing else got[1:3]
    as_rows = (found.ranks(case._replace(heads=np.where(case.heads < 0, row, case.heads)))[1:3] for row in (0, 8))
    mistakes: Step = {
        Slip("A missing head word takes rank V + 1. The last rank is V.", 0.4): [10, 10],
        Slip("A missing head word takes rank V - 1. The last rank is V.", 0.4): [8, 8],
        "A missing head word takes the number of examples as its rank. The last rank is V.": [5, 5],
        "A missing head word takes rank 0. It must take the last rank, V.": [0, 0],
        "A missing head word is ranked as if it were the word in row 0.": next(as_rows),
        "A missing head word is ranked as if it were the last word, in row -1.": next(as_rows),
    }
    if not found.listing and not close(np.median(got), np.median(got[[0, 3, 4]])):
        median_rank, cause = (
            probes.median_rank(student, case, batch_size=5),
            "The median leaves out missing head words.",
        )
        expect(not close(median_rank, np.median(got[[0, 3, 4]])), f"{student.asked} gave {median_rank:g}", cause=cause)
        ask(student, case)
    if not close(given, [9 + STARTS[found.start]] * 2):
        expect_close(given, [9, 9], f"for two missing head words, {student.asked}", mistakes=mistakes)


@evaluation.check(points=2.25, backed_by=RANKING)
def best_and_worst(student: Student) -> None:
    """best and worst list the examples with the lowest and the highest ranks"""
    found = way(student)
    for count, options in ((12, {}), (12, {"listed": 2}), (12, {"listed": 1}), (4, {}), (32, {"listed": 20})):
        case, listed = random_case(student, 15, count), options.get("listed", 5)
        own = ask(student, case, batch_size=4)
        rank_of = dict(zip(case.pairs, found._replace(listing="").ranks(case) if found.listing else own, strict=False))
        for field, sign, end in (("best", 1, "lowest"), ("worst", -1, "highest")):
            form = Slip("The entries of best and worst are not pairs (example, rank).", 0.3)
            with explaining(causes={r"expected (a list|2 values|a string|a number)$": form}):
                got = probes.extremes(student, field, case, batch_size=4, **options)
            in_order, its = np.sort(own)[::sign], [rank for _, rank in got]
            mistakes = {
                Slip(f"{field} is in the wrong order: it has the {end} rank first.", 0.4): in_order[:listed][::-1],
                f"{field} is taken from the wrong end. It has the {end} rank first.": in_order[::-1][:listed],
                Slip("The argument `listed` is ignored.", 0.4): in_order[:5],
                Slip("There is one example fewer than `listed`.", 0.4): in_order[: listed - 1],
                "The examples are not sorted by rank.": own[:listed] if sign > 0 else own[-listed:],
            }
            message = f"{student.asked} has the ranks {[int(x) for x in its[:30]]}, of {np.sort(own).astype(int)}"
            advice = f"{field} holds `listed` pairs (example, rank), or all there are, with the {end} rank first."
            expect(close(its, in_order[:listed]), message, advice, cause=likely(its, mistakes), keeps=0.5 * (count < 5))
            belong = len(dict(got)) == len(got) and all(rank_of.get(pair) == rank for pair, rank in got)
            cause = "An example is listed twice, or with the rank of another."
            expect(belong, f"{student.asked} does not agree with the ranks", cause=cause)


@once
def footprint(student: Student) -> probes.Footprint:
    return probes.footprint(student, random_case(student, 600, 300, same_length=False), batch_size=5)


@evaluation.check(points=2, backed_by=RANKING)
def flat_memory(student: Student) -> None:
    """It works a batch at a time, with no loop over the words, and leaves the model unchanged"""
    used, what = footprint(student), student.asked

    def batched() -> None:
        cause = "More than batch_size descriptions are encoded at once. Take one batch at a time."
        expect(used.batch <= 5, f"{what} encoded {used.batch} descriptions at once", cause=cause)
        cause = "The scores of all the examples are held at once. Keep only the ranks of each batch."
        expect(used.size < 4 * 600 * 300, f"{what} held {used.size:,} bytes at once", cause=cause)
        cause = "A Python loop goes over the words, which is too slow for a real vocabulary. Compare whole tensors."
        expect(used.calls < 600 * 300, f"{what} called torch {used.calls:,} times", cause=cause)

    cause = "The model's own table is changed. Normalise a copy."
    expect_each(batched, lambda: expect(used.unchanged, f"{what} changed head_vectors or head_words", cause=cause))


@evaluation.check(points=0)
def no_broadcast(student: Student) -> None:
    """It does not copy every word's vector for every example"""
    advice = "At the real sizes, a broadcast to (batch, words, width) takes 12 GB. A matrix product needs none."
    expect(footprint(student).broadcast < 4 * 5 * 600 * 4, f"{student.asked} broadcasts in cosine_similarity", advice)


def expect_smallest_inputs(student: Student) -> None:
    kind = probes.result_type(student, random_case(student, 9, 4), False, batch_size=4)
    expect(kind == "Evaluation", f"{student.asked} gave a {kind}", cause="The result is not an Evaluation.")
    for size, count in ((9, 1), (2, 2), (1, 2)):
        if not way(student).counting:
            compare(student, random_case(student, size, count), "An axis of size 1 is still an axis.")


def expect_large_vocabulary(student: Student) -> None:
    case = random_case(student, 70_000, 8)
    case.heads[0], case.queries[0], case.vectors[-1] = 69_999, AXES[0], -AXES[0]
    got, expected = ask(student, case).astype(int), way(student).ranks(case)
    top = got.max(initial=0)
    capped = close(got, np.where(expected > top, top, expected)) or (got == 70_000).all()
    mistakes = {"Ranks beyond a cut-off are not counted. Rank every word.": got} if capped else {}
    scores = SCORES[""](case.queries.astype(float), case.vectors.astype(float))
    for digits in (2, 3, 4):
        mistakes.setdefault(
            f"The cosines are rounded to {digits} decimals, which makes false ties.",
            ranks(scores.round(digits), case.heads),
        )
    compare(student, case, "Rank every word, with no cut-off, and in full precision.", mistakes)


@evaluation.check(points=2, backed_by=RANKING)
def whole_vocabulary(student: Student) -> None:
    """It gives an Evaluation for a vocabulary of one word or of very many, for one example, and on a GPU"""
    expect_each(
        lambda: expect_smallest_inputs(student),
        lambda: probes.result_type(student, random_case(student, 9, 4), True, batch_size=4),
        lambda: expect_large_vocabulary(student),
    )
