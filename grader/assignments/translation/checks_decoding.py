"""Checks of greedy decoding and beam search, on toy models whose every translation can be scored.

Ordinary checks give a search one sentence at a time, and set aside any special tokens in its answers.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...checking import Failure, Slip, Student, expect, expect_each, once
from ...checking.allowances import keeping
from ...probing import Ints
from . import probes
from .marking import Fit, Mistakes, fit, joined
from .rubric import decoding
from .toys import VOCABULARY, Toy

GREEDY, BEAM = "greedy_decode", "beam_search"
LOST = "The model was never asked about this translation: the state, or the parents given to step, don't follow it."
Scored = dict[tuple[int, ...], list[float]]  # a finished hypothesis, and the log-probability of each of its tokens
SEARCH: Mistakes = {
    "total": {
        "A hypothesis is scored by its last token alone: the log-probabilities are not summed.": lambda x: x[-1],
        "Probabilities are added, where log-probabilities should be.": lambda x: sum(np.exp(x)),
        Slip("The log-probability of EOS is left out of the total.", 0.5): lambda x: sum(x[:-1]),
    },
    "among": {
        Slip("Only the first step branches. After it, each hypothesis takes its best token alone.", 0.1): (
            lambda found, best: {best(tokens[:1]) for tokens in found}
        ),
    },
}
RANKING: Mistakes = {
    "divisor": {
        Slip("alpha is ignored: the totals are not divided by length^alpha.", 0.05): lambda n, alpha: 1,
        Slip("The total is divided by the length, whatever alpha is.", 0.35): lambda n, alpha: n,
        Slip("The length leaves out EOS. It counts in both the total and the length.", 0.4): lambda n, a: (n - 1) ** a,
        Slip("The length is one too large, as if BOS counted.", 0.4): lambda n, alpha: (n + 1) ** alpha,
        "The total is multiplied by alpha, which should be the length's exponent.": lambda n, a: n / a if a else np.inf,
        "The total is multiplied by length^alpha, not divided.": lambda n, alpha: n**-alpha,
        Slip("The length penalty is ((5 + length) / 6)^alpha, not length^alpha.", 0.4): lambda n, a: (5 + n) ** a,
    },
    "total": {cause: value for cause, value in SEARCH["total"].items() if isinstance(cause, Slip)},
    "among": {
        "The first hypothesis to finish wins. A later one may still be better.": lambda found, _: [min(found, key=len)],
        "The last hypothesis to finish wins. An earlier one may be better.": lambda found, _: [max(found, key=len)],
        "It stops once the best hypothesis ends. A later one may still be better.": (
            lambda found, best: [tokens for tokens in found if len(tokens) <= len(best(()))]
        ),
    },
}


class Search(NamedTuple):
    raw: list[list[int]]
    found: list[list[int]]  # without BOS, PAD, or EOS and what follows it
    followed: bool  # the model was asked about each start of each translation
    asked: int  # how many prefixes it was asked about
    deepest: int  # the longest of them


def make_toy(student: Student, shortest: int, longest: int, words: int = 3, **script: list[float]) -> Toy:
    return Toy(probes.special_ids(student), int(student.rng.integers(2**31)), words, shortest, longest, script)


def sources(student: Student, count: int) -> Ints:
    return probes.special_ids(student).sentences(student.rng, [4, 2, 3, 4] * (count // 4) or [3, 2][:count])


def search(
    student: Student, name: str, toy: Toy, source: Ints, max_length: int, alone: bool | None = None, **options: Any
) -> Search:
    if alone is None:
        try:
            return search(student, name, toy, source, max_length, True, **options)
        except Failure as failure:  # perhaps only on a batch of one, which has a check of its own
            if failure.fault and failure.fault.kind != "exception":
                raise
            twice = search(student, name, toy, source.repeat(2, 0), max_length, False, **options)
            return twice._replace(raw=twice.raw[::2], found=twice.found[::2])
    raw, followed, asked, deepest = probes.search(student, name, toy, source, max_length, alone, options)
    expect(len(raw) == len(source), f"{student.asked} gave {len(raw)} translations for {len(source)} sources")
    ended = (tokens[: [*tokens, toy.ids.eos].index(toy.ids.eos)] for tokens in raw)
    found = [[token for token in tokens if token not in toy.ids] for tokens in ended]
    return Search(raw, found, followed, asked, deepest)


def likeliest(toy: Toy, source: Sequence[int], max_length: int, start: Sequence[int] = ()) -> list[int]:
    tokens = list(start)
    while len(tokens) < max_length and (best := int(toy.log_probs(source, tokens).argmax())) != toy.ids.eos:
        tokens.append(best)
    return tokens


@decoding.check(points=1.4)
def greedy(student: Student) -> None:
    """greedy_decode takes the most probable token until EOS"""
    toy, source = make_toy(student, 4, 4), sources(student, 8)
    result = search(student, GREEDY, toy, source, 12)
    best = [likeliest(toy, row, 12) for row in source.tolist()]
    mistakes = {Slip("The first token is lost.", 0.3): [tokens[1:] for tokens in best]}
    mistakes |= {Slip("The last token before EOS is lost.", 0.3): [tokens[:-1] for tokens in best]}
    mistakes |= {Slip("The last token is added twice.", 0.3): [tokens + tokens[-1:] for tokens in best]}
    cause = next((cause for cause, rows in mistakes.items() if rows == result.found), LOST * (not result.followed))
    if all(tokens[:4] == wanted for tokens, wanted in zip(result.found, best, strict=True)):
        cause = cause or "Decoding runs past the end token."
    keeps = 0.1 * (result.asked > len(source))  # it does step the model, so its other checks count
    for got, wanted in zip(result.found, best, strict=True):
        expect(got == wanted, f"{student.asked} gave {got[:20]}, expected {wanted}", cause=cause, keeps=keeps)


def expect_batched(student: Student, name: str, **options: Any) -> None:
    toy, source = make_toy(student, 1, 6)._replace(strict=True), sources(student, 68 if name == BEAM else 260)
    with keeping(0.4 * (name == GREEDY)):  # it fails only for a batch of one
        alone = search(student, name, toy, source, 9, True, **options).found
    together = search(student, name, toy, source, 9, False, **options)
    rows, first = list(zip(together.found, alone, strict=True)), min(map(len, alone))
    cause = "A sentence's translation depends on the others in its batch."
    if any(together.raw) and all(tokens == together.raw[0] for tokens in together.raw):
        cause = "All rows get the same translation, as when they share one list: [[]] * B makes only one."
    elif all(got in (own[:first], own[: first + 1]) for got, own in rows):
        cause = "It stops too soon: all rows end when the first one does."
    elif all(got[: len(own)] == own for got, own in rows):
        cause = "A row runs past the end token while others go on. It ends at its own first EOS."
    for row, (got, own) in enumerate(rows):
        expect(got == own, f"{student.asked} gave {got[:20]} for row {row}, and {own[:20]} for it alone", cause=cause)


def expect_plain_tokens(student: Student, name: str) -> None:
    for toy in (make_toy(student, 1, 3), make_toy(student, 0, 0)):
        result = search(student, name, toy, sources(student, 4), 5)
        tokens = {*itertools.chain(*result.raw)}
        held = [each for each, token in zip(("PAD", "BOS", "EOS"), toy.ids, strict=True) if token in tokens]
        message = f"{student.asked} gave {str(result.raw)[:80]}, where PAD, BOS and EOS are {(*toy.ids,)}"
        expect(not held, message, cause=f"The translations keep {' and '.join(held)}. They hold ordinary tokens alone.")


def expect_cut(student: Student, name: str, lengths: Sequence[int], **options: Any) -> None:
    for limit in lengths:
        toy, source = make_toy(student, 9999, 9999), sources(student, 1 if limit > 99 else 2)
        result = search(student, name, toy, source, limit, **options)
        causes = {limit + 1: "It takes one token too many.", limit - 1: "It stops one token too soon."}
        causes = causes | {0: "A hypothesis that reaches max_length is dropped. It is finished."} if limit == 7 else {}
        for tokens in result.found:
            message = f"{student.asked} gave {len(tokens)} tokens, for a model that never ends"
            expect(len(tokens) == limit, message, "Stop at max_length tokens.", cause=causes.get(len(tokens), ""))
        if limit > 99 and name == BEAM and result.found[0] != likeliest(toy, source[0].tolist(), limit):
            short = search(student, name, toy, source, 9, **options).found[0] == likeliest(toy, source[0].tolist(), 9)
            expect(
                not short, f"a beam of 1 is not greedy over {limit} tokens", "A product of probabilities underflows."
            )


def expect_real_sizes(student: Student, name: str) -> None:
    """A long source, and then a whole vocabulary, change nothing in a search that has only one good answer."""
    toy, source = make_toy(student, 3, 3, 1), sources(student, 1)
    small = search(student, name, toy, source, 4)
    if small.followed and small.found == [likeliest(toy, source[0].tolist(), 4)]:
        result = search(student, name, toy, toy.ids.sentences(student.rng, [1024]), 4)
        expect(result.followed, f"{student.asked} did not give the model all of a source of 1,024 tokens")
        toy = toy._replace(vocabulary=VOCABULARY)
        (got,), wanted = search(student, name, toy, source, 4).found, likeliest(toy, source[0].tolist(), 4)
        cause = "It is right for a small vocabulary, but not for one of 4,000 tokens."
        expect(got == wanted, f"{student.asked} gave {got[:20]}, expected {wanted}", cause=cause)


@decoding.check(points=1.4, backed_by=[greedy])
def greedy_batches(student: Student) -> None:
    """greedy_decode ends each row of a batch at its own EOS"""
    expect_batched(student, GREEDY)


@decoding.check(points=0.5, backed_by=[greedy])
def greedy_tokens(student: Student) -> None:
    """greedy_decode returns no BOS, EOS or PAD"""
    expect_plain_tokens(student, GREEDY)


@decoding.check(points=0.8, backed_by=[greedy])
def greedy_limits(student: Student) -> None:
    """greedy_decode stops at max_length, and as soon as every row has ended"""

    def stops_early() -> None:
        toy = make_toy(student, 0, 3)
        deepest = search(student, GREEDY, toy, sources(student, 2), 50).deepest
        with suppress(Failure):  # batches have a check of their own
            deepest = max(deepest, search(student, GREEDY, toy, sources(student, 24), 50, False).deepest)
        cause = Slip("The loop goes on after every row has ended.", 0.15)
        expect(deepest <= 5, f"{student.asked} took {deepest} steps, though each row ends within 3", cause=cause)

    expect_each(partial(expect_cut, student, GREEDY, (7, 1, 2, 1024)), stops_early)
    expect_real_sizes(student, GREEDY)


def best_of_all(
    student: Student, toy: Toy, max_length: int, cases: list[dict[str, Any]], mistakes: Mistakes, known: Fit | None
) -> Fit:
    """Search with a beam that holds everything, and find by which rule the answers are the best."""
    source, eos = sources(student, 32 // toy.words), toy.ids.eos
    log_probs = functools.cache(lambda row, prefix: toy.log_probs(source[row].tolist(), prefix))
    tables: list[Scored] = [{} for _ in source]
    for (row, table), length in itertools.product(enumerate(tables), range(toy.shortest, toy.longest + 1)):
        for tokens in itertools.product(toy.ids.words(toy.words), repeat=min(length, max_length)):
            table[tokens] = [log_probs(row, tokens[:at])[token] for at, token in enumerate((*tokens, eos)[:max_length])]
    results = [(search(student, BEAM, toy, source, max_length, **each), student.asked, each) for each in cases]
    best = functools.cache(lambda row, start: tuple(likeliest(toy, source[row].tolist(), max_length, start)))

    def regrets(
        total: Callable[..., Any] = sum, among: Callable[..., Any] = lambda found, best: found,
        divisor: Callable[..., float] = pow,
    ) -> list[float]:  # fmt: skip
        """How far each answer falls short of the best."""
        gaps = []
        for (result, _, options), (row, table) in itertools.product(results, enumerate(tables)):
            allowed, alpha = among(table, partial(best, row)) or table, options.get("alpha", 1)
            scores = {each: total(table[each]) / divisor(len(table[each]), alpha) for each in allowed}
            other = -np.inf if any(scores.values()) else 0  # if all scores are 0, any answer is the best
            gaps.append(max(scores.values()) - scores.get(tuple(result.found[row]), other))
        return gaps

    found = fit(student, np.zeros(len(cases) * len(source)), regrets, mistakes, known)
    case, row = divmod(int(np.argmax(found.expected)), len(source))
    (result, asked, options), table = results[case], tables[row]
    winner = max(table, key=lambda tokens: sum(table[tokens]) / len(table[tokens]) ** options.get("alpha", 1))
    message = f"{asked} gave {result.found[row][:20]} for row {row}, but {list(winner)} scores higher"
    lost = found.causes != {} and not result.followed
    return found._replace(asked=message, causes={"state": LOST} if lost else found.causes)


def expect_best(found: Fit, advice: str) -> None:
    expect(found.causes == {}, found.asked, advice * (not found.causes), cause=joined((found.causes or {}).values()))


@once
def totals(student: Student) -> Fit:
    """All translations have one length, so neither alpha nor the order of finishing matters."""
    return best_of_all(student, make_toy(student, 3, 3, 2), 6, [{"beam_size": 9}], SEARCH, None)


@once
def ranking(student: Student) -> Fit:
    """The toy has one word, so the only choice is where to end."""
    cases: list[dict[str, Any]] = [{"beam_size": 5}, *({"beam_size": 5, "alpha": alpha} for alpha in (0, 0.6, 2))]
    known = None
    with suppress(Failure):
        known = totals(student) if "total" in totals(student).arguments else None
    return best_of_all(student, make_toy(student, 1, 3, 1), 5, cases, RANKING, known)


@decoding.check(points=0.3)
def several_hypotheses(student: Student) -> None:
    """beam_search follows several hypotheses, and draws nothing at random"""
    toy, source = make_toy(student, 6, 6, 5), sources(student, 4)
    first, second = (search(student, BEAM, toy, source, 7, beam_size=3) for _ in range(2))
    cause = "It draws tokens at random. A beam search keeps the most probable ones."
    expect(first.found == second.found, f"{student.asked} gave other translations the next time", cause=cause)
    expect(first.asked, f"{student.asked} did not ask the model")
    cause = Slip("It is a greedy search: only one hypothesis is ever followed.", 0.35)
    expect(first.asked > 7 * len({*map(str, source)}), f"{student.asked} asked about one prefix a step", cause=cause)


@decoding.check(points=1.3)
def wide_beam(student: Student) -> None:
    """A beam that holds everything finds the most probable translation of a length"""
    several_hypotheses.run(student)  # sampling would find the best of so few
    advice = "Sum each hypothesis's log-probabilities, keep it with its row of the state, and compare all that finish."
    expect_best(totals(student), advice)


@decoding.check(points=1.5)
def length_penalty(student: Student) -> None:
    """The winner has the highest log-probability / length^alpha, whenever it finishes"""
    several_hypotheses.run(student)  # else there is nothing to rank
    expect_best(ranking(student), "Rank all finished hypotheses by total / length^alpha, with EOS in both.")
    # Ending at once scores -0.025. The only other translation is unlikely at first, but scores -0.018 in the end.
    best = probes.special_ids(student).words(1) * 200
    script = {str(best[:length]): [1.0] for length in range(200)} | {"[]": [0.025, 0.975], str(best): [0.0, 1.0]}
    with keeping(0.45):
        result = search(student, BEAM, make_toy(student, 200, 200, 1, **script), sources(student, 1), 210)
        message = f"{student.asked} gave {len(result.found[0])} tokens, but a translation of 200 scores higher"
        cause = "It gives up while a hypothesis that can still win is in the beam." * (result.deepest < 200)
        expect(result.found[0] == best, message, "Dividing by the length lets a long hypothesis catch up.", cause=cause)


@decoding.check(points=0.8)
def narrow_beam(student: Student) -> None:
    """The beam holds exactly the beam_size most probable hypotheses of each sentence"""
    a, b, *_ = words = probes.special_ids(student).words(12)
    rest, sound = [0.0] * 10, True
    first = {"[]": [(24 - rank) / 222 for rank in range(12)]}
    second = {"[]": [0.55, 0.45, *rest], str([a]): [0.52, 0.48, *rest], str([b]): [0.55, 0.45, *rest]}
    # The best translation starts with `path`, which is only the rank-th most probable so far.
    cases = [(first, [words[rank - 1]], rank, [rank, rank - 1]) for rank in (2, 4, 5, 12)]
    cases += [(second, [a, b], 2, [2, 1]), (second, [b, a], 3, [3, 2])]
    with suppress(Failure):
        sound = totals(student).causes == {}
        if sound and ranking(student).causes == {}:  # these are wide enough, even if a finished one takes up a place
            may_end = second | {"[]": [0.495, 0.405, *rest, 0.1]}
            cases += [(may_end, [b, a], 3, [4]), (may_end, [b, b], 4, [3])]
    for number, (opening, path, rank, beam_sizes) in enumerate(cases):
        script = {str([*prefix]): [1 / 12] * 12 for prefix in itertools.product(words, repeat=len(path))}
        toy = make_toy(student, len(path) + 1, len(path) + 1, 12, **script | opening | {str(path): [1, 0, *rest]})
        for size in beam_sizes:
            options: dict[str, Any] = {} if size == 4 else {"beam_size": size}  # the default
            tokens = search(student, BEAM, toy, sources(student, 2), len(path) + 3, **options).found[0]
            story = f"The best translation is {[*path, a]}, and its start {path} is number {rank} of its length"
            cause = f"The beam is too {'narrow' if size >= rank else 'wide'}: it does not hold the beam_size best."
            expect(
                (tokens == [*path, a]) == (size >= rank), f"{student.asked} gave {tokens[:20]}. {story}",
                "At each step, keep the beam_size best extensions among all of one sentence's hypotheses.",
                cause=cause * sound, keeps=0.2 * (number > 1),
            )  # fmt: skip


@decoding.check(points=0.6, backed_by=[several_hypotheses])
def beam_batches(student: Student) -> None:
    """beam_search gives each sentence of a batch a beam of its own"""
    expect_batched(student, BEAM, beam_size=2)


@decoding.check(points=0.5, backed_by=[several_hypotheses])
def beam_tokens(student: Student) -> None:
    """beam_search returns no BOS, EOS or PAD"""
    expect_plain_tokens(student, BEAM)


@decoding.check(points=0.6, backed_by=[several_hypotheses])
def beam_limits(student: Student) -> None:
    """A hypothesis of max_length tokens is finished, and competes with the others"""
    expect_cut(student, BEAM, (7, 1), beam_size=2)
    expect_cut(student, BEAM, (280,), beam_size=1)
    expect_real_sizes(student, BEAM)
    if totals(student).causes == {} == ranking(student).causes:
        cause = "A hypothesis that reaches max_length does not compete with those that ended in EOS."
        mistakes = {"among": {cause: lambda found, best: [tokens for tokens in found if len(tokens) < 3]}}
        found = best_of_all(student, make_toy(student, 1, 3, 1), 3, [{}, {"alpha": 2}], mistakes, None)
        expect_best(found, "One that is cut has no EOS, so its length is max_length.")


@decoding.check(points=0.3, backed_by=[greedy, several_hypotheses])
def follows_the_device(student: Student) -> None:
    """Both searches run on the device of the model"""
    probes.search_on_gpu(student, make_toy(student, 1, 3), sources(student, 4))
