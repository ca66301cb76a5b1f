"""Checks of evaluate, which samples from a decoder."""

import string
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ...checking import Failure, Slip, Student, expect, explaining, log_softmax, once
from ...checking.allowances import expect_all, keeping, passes
from ...checking.properties import expect_frequencies, fitting_distribution
from ...probing import Floats
from . import probes
from .checks_decoder import WIDE
from .checks_train import expect_portable
from .probes import Sample
from .rubric import evaluate
from .toys import NEXT

VOCAB, PRIME = string.printable, "QZx"
LIKELY = {"e": 3.0, "t": 2.2, "a": 1.5, "o": 1.0}
RARE = [character for character in VOCAB if character not in LIKELY]
LOGITS = np.array([(LIKELY | dict(zip(RARE, np.linspace(-1, -2, 96), strict=True)))[c] for c in VOCAB])
# These favour the characters that might end a sample. A sampler that takes logits for weights can draw from them.
POSITIVE = np.array([1.0 + 5 * (character in " \n.!?") for character in VOCAB])
GROUPS = dict.fromkeys(RARE, "any other") | dict.fromkeys(RARE[-12:], "any of the 12 rarest") | {c: c for c in LIKELY}
GREEDY = "This is greedy: it takes the likeliest character. Draw one at random from the distribution."

# What the decoder has read of a prime when the first character is drawn.
PRIMES: dict[str, Callable[[str], str]] = {
    "": lambda prime: prime,
    "The prime is ignored, except for its last character. Pass the state through all of it.": lambda prime: prime[-1],
    Slip("The prime's last character is read twice.", 0.2): lambda prime: prime + prime[-1],
    Slip("The prime's last character is never read.", 0.2): lambda prime: prime[:-1],
    Slip("The prime's first character is never read.", 0.3): lambda prime: prime[1:],
    Slip("The prime's second-to-last character is never read.", 0.3): lambda prime: prime[:-2] + prime[-1],
    "Only the prime's first character is read.": lambda prime: prime[0],
    "After the prime, its first character is read in place of its last.": lambda prime: prime[:-1] + prime[0],
    "The prime is read twice.": lambda prime: prime[:-1] + prime,
    "The whole prime is read twice.": lambda prime: 2 * prime,
}
# What it has read once more characters were drawn, from what it read of the prime.
LOOPS: dict[str, Callable[[str, str], str]] = {
    "": lambda read, drawn: read + drawn,
    "The state stays that of the prime: the new one is not kept.": lambda read, drawn: read + drawn[-1],
    "Each character is read from a fresh state, so the text before it is lost.": lambda read, drawn: drawn[-1],
    "The state that the decoder returns is not passed to its next call.": lambda read, drawn: read[:-1] + drawn[-1],
    "The character that was drawn is never fed back in.": lambda read, drawn: read + read[-1] * len(drawn),
    "The prime is read again in place of the character that was drawn.": lambda read, drawn: read * (len(drawn) + 1),
    "The whole text is read again at each step, from a state that holds it already.": lambda read, drawn: "".join(
        read + drawn[:end] for end in range(len(drawn) + 1)
    ),
}


def whole(student: Student, logits: Floats | None, times: int = 1, vocab: str = VOCAB, **call: Any) -> list[Sample]:
    samples = probes.evaluate(student, vocab, logits, call, times)
    expect(len(samples) == times, f"{student.asked} gave {len(samples)} samples")
    return samples


def sample(student: Student, logits: Floats | None, prime: str, count: int, **more: Any) -> list[Sample]:
    """Samples without their prime, which may have been left out."""
    samples = whole(student, logits, prime_str=prime, predict_len=count, **more)
    return [each._replace(text=each.text.removeprefix(prime).removeprefix(prime[-1])) for each in samples]


@once
def lengths(student: Student) -> None:
    prime, extras = " the\n", set()
    causes = {
        -len(prime): "The prime counts towards predict_len. Only new characters count.",
        -1: Slip("One character too few is drawn.", 0.45),
        1: Slip("One character too many is in the result.", 0.45),
    }
    for count in (7, 40, 1100):
        [(text, is_string, *_)] = whole(student, POSITIVE, prime_str=prime, predict_len=count)
        expect(is_string, f"{student.asked} gave a list", cause=Slip("The characters are not joined to a string.", 0.3))
        cause = "The prime is left out. Begin the result with the whole prime." * (len(text) == count)
        cause = "White space is stripped from the text." if text.startswith(prime.strip()) else cause
        expect(
            text.startswith(prime), f"{student.asked} gave {text[:20]!r}", "Begin with the whole prime.", cause=cause
        )
        extras.add(extra := len(text) - len(prime) - count)
        if count > 7 and extras != {0}:
            early = "It stops early, or cuts the text. No character ends a sample." * (max(extras) <= 0)
            message = f"{student.asked} gave {extra + count} characters after the prime, expected {count}"
            raise Failure(message, cause=causes.get(extra, "") if len(extras) == 1 else early, keeps=0.3 * (count > 40))


def expect_prime_read(student: Student, prime: str, times: int) -> list[Sample]:
    samples = sample(student, None, prime, 1 if passes(lengths, student) else len(prime) + 2, times=times)
    read = samples[0].read
    expect(read, f"{student.asked} never ran the decoder", cause="The decoder is never run.")
    # The longest reading is the one that it went on from.
    fitting = [cause for cause, part in PRIMES.items() if part(prime) in read]
    cause = max(fitting, key=lambda cause: len(PRIMES[cause](prime)), default=None)
    message = f"{student.asked} had the decoder read {max(read, key=len)[-40:]!r}, expected {prime[-40:]!r}"
    expect(cause == "", message, "Start from init_hidden(), and read the whole prime in order.", cause=cause or "")
    return samples


@evaluate.check(points=2.75)
def reads_the_prime(student: Student) -> None:
    """The decoder reads each character of the prime once, from a fresh state"""
    samples = expect_prime_read(student, "Quiz Bot", 6)
    cause: str = Slip("The state is kept from the call before. Start each call from init_hidden().", 0.3)
    expect("Quiz Bot" in samples[-1].read, f"a second call of {student.asked} goes on from the first", cause=cause)
    cause = "The first draw is from the logits of the prime's first character. Take the last row."
    early = all(VOCAB.find(each.text[:1]) - VOCAB.find("Q") in NEXT for each in samples)
    expect(not early, f"{student.asked} drew {samples[0].text[:1]!r}, which can only follow 'Q'", cause=cause)
    with keeping(0.35):
        expect_prime_read(student, f" {''.join(student.rng.choice(list(VOCAB), 998))}\n", 1)


@evaluate.check(points=3)
def feeds_each_character_back(student: Student) -> None:
    """Each character is drawn given all that came before it"""
    for count, keeps in ((24, 0), (1100, 0.35)):
        with keeping(keeps):
            [(drawn, _, read, _)] = sample(student, None, PRIME, count)
        expect(len(drawn) > 2 and read, f"{student.asked} drew {drawn!r}, and ran the decoder {len(read)} times")
        ends, heard = range(1, len(drawn) - 1), set(read)
        fitting = (
            cause
            for cause, loop in LOOPS.items()
            for part in PRIMES.values()
            if all(loop(part(PRIME), drawn[:end])[: 3 * count + 210] in heard for end in ends)
        )
        cause = next(fitting, None)
        if cause is None and heard <= {PRIME[:end] for end in range(4)}:
            cause = "The character that was drawn is never fed back in."
        elif cause is None and read[-1].startswith(PRIME) and 0 <= len(PRIME + drawn) - len(read[-1]) <= 1:
            cause = "The character that is fed back is not the one that is added to the text."
        message = f"{student.asked} drew {drawn[:12]!r}..., and the decoder's last state was of {read[-1][:15]!r}..."
        advice = "Give the decoder the character that was drawn, with the hidden state that its last call returned."
        expect(cause == "", f"{message}, {len(read[-1])} characters", advice, cause=cause or "", keeps=keeps)
        cause = "Every draw is from the same logits. Use those of the character that was just read."
        expect(len(set(drawn[1:])) > 2, f"{student.asked} drew {drawn[:12]!r}...", cause=cause)


def chances(logits: Floats) -> dict[str, float]:
    totals: dict[str, float] = dict.fromkeys(GROUPS.values(), 0)
    for character, probability in zip(VOCAB, np.exp(log_softmax(logits)), strict=True):
        totals[GROUPS[character]] += probability
    return totals


def draws(student: Student, times: int, length: int, logits: Floats = LOGITS, **options: float) -> Counter[str]:
    samples = sample(student, logits, PRIME, length, times=times, **options)
    counts = Counter(GROUPS.get(character, "") for each in samples for character in each.text)
    expect(counts, f"{student.asked} drew no characters")
    if length > 1 and times > 1 and len(counts) > 1:
        cause = Slip("Every sample is the same. Don't seed the generator in evaluate.", 0.4)
        expect(samples[0].text != samples[1].text, f"{student.asked} gave the same text twice", cause=cause)
    return counts


def expect_draws(student: Student, counts: Counter[str], temperature: float) -> None:
    logits, scaled = LOGITS, LOGITS / temperature
    mistakes = {
        GREEDY: 1e4 * logits,
        "The temperature is ignored. Divide the logits by it, before the softmax.": logits,
        "The logits are multiplied by the temperature. Divide them by it.": logits * temperature,
        "The logits are divided by the temperature twice.": scaled / temperature,
        "The logits have the wrong sign.": -scaled,
        "The character is looked up one place after the index that was drawn.": np.roll(scaled, 1),
        "The character is looked up one place before the index that was drawn.": np.roll(scaled, -1),
        "The draws are nearly uniform, as when probabilities go through a second softmax or exp.": np.exp(
            log_softmax(scaled)
        ),
    }
    cut = temperature >= 1 and len(counts) > 1 and not counts[GROUPS[RARE[-1]]]
    cause = (
        Slip("Rare characters are never drawn. Use the whole vocabulary, with no top-k or threshold.", 0.2)
        if cut
        else ""
    )
    known = {cause: chances(other) for cause, other in mistakes.items()}
    advice = "Divide the logits by the temperature, once, and draw from their softmax."
    expect_frequencies(counts, chances(scaled), student.asked, advice, fitting_distribution(counts, known) or cause)


@once
def untempered(student: Student) -> None:
    expect_draws(student, draws(student, 2, 500, temperature=1.0), 1)


@once
def tempered(student: Student) -> None:
    if passes(untempered, student):
        for times, length, value in ((1, 300, 0.5), (1, 500, 1.5), (1, 300, 3.0), (100, 1, 0.2)):
            if length > 1 or passes(lengths, student):
                with keeping(0.3 * (value != 0.5)):
                    expect_draws(student, draws(student, times, length, temperature=value), value)
        return
    # The draws are wrong already, so only ask that a colder one is more cautious.
    hot, cold = (draws(student, 1, 300, temperature=value) for value in (3.0, 0.2))
    tops = [max(counts[character] for character in LIKELY) / counts.total() for counts in (hot, cold)]
    message = f"the likeliest character is {tops[0]:.0%} of the draws at temperature 3, and {tops[1]:.0%} at 0.2"
    expect(
        tops[1] > tops[0] + 0.15, message, "Divide the logits by the temperature.", cause=GREEDY * (set(hot) == {"e"})
    )


def draws_are_right(student: Student) -> bool:
    return passes(untempered, student) and passes(tempered, student)


@evaluate.check(points=2.75)
def character_frequencies(student: Student) -> None:
    """Characters come up as often as the decoder says"""
    untempered(student)


@evaluate.check(points=2.5)
def temperature(student: Student) -> None:
    """The logits are divided by the temperature"""
    tempered(student)


def expect_own_vocabulary(student: Student) -> None:
    """Characters and indices are those of the decoder's own vocabulary."""
    vocab, usual = VOCAB[::-1], sample(student, None, PRIME, 9)[0]
    [(drawn, _, read, _)] = sample(student, None, PRIME, 9, vocab=vocab)
    cause = "Characters are looked up in all_characters, as by char_tensor with no vocab. Use self.decoder.vocab."
    if set("".join(usual.read)) <= set(PRIME + usual.text):
        message = f"{student.asked}, with another vocab, drew {drawn!r}, and the decoder read {''.join(read[-1:])!r}"
        expect(set("".join(read)) <= set(PRIME + drawn), message, cause=cause)
    with explaining(causes={"is not in|not found|not those of": cause}), keeping(0.3):
        drawn = sample(student, np.linspace(1.5, 1, len(WIDE)), WIDE[-2:], 200, vocab=WIDE, temperature=1.0)[0].text
        message = f"{student.asked} drew {drawn[:12]!r}..., from a vocab of {len(WIDE)} other letters"
        expect(set(drawn) <= set(WIDE), message, "Take each character from self.decoder.vocab.")
    with keeping(0.3):
        if passes(untempered, student) and passes(lengths, student):  # a right one misses them once in 10 ** 18
            cause = "Part of a large vocabulary is never drawn. Use all of it."
            expect(set(drawn) & set(WIDE[-100:]), f"{message}, and none of the last 100", cause=cause)
        if set("".join(usual.read)) <= set(PRIME + usual.text):
            [(drawn, _, read, _)] = sample(student, None, WIDE[300:303], 9, vocab=WIDE)
            message = f"{student.asked}, with a vocab of {len(WIDE)}, fed in characters that are not in the text"
            expect(set("".join(read)) <= set(WIDE[300:303] + drawn), message, "Keep the indices in a long tensor.")


def expect_edges(student: Student) -> None:
    """The defaults, a prime of one character, and a predict_len of 0 or 1 work too."""
    exact = passes(lengths, student)
    calls: list[dict[str, Any]] = [{"prime_str": "ab", "predict_len": 0}, {"prime_str": "a", "predict_len": 1}, {}]
    for call in calls:
        [(text, _, _, trainable)] = whole(student, POSITIVE, **call)
        prime, count = call.get("prime_str", "A"), call.get("predict_len", 100)
        message = f"{student.asked} gave {text[:12]!r}..., expected {prime!r} and {count} more characters"
        expect(not exact or (text.startswith(prime) and len(text) == len(prime) + count), message)
        cause = (
            "It changes the weights or leaves gradients off, so training could not go on. Use `with torch.no_grad()`."
        )
        expect(trainable, f"after {student.asked}, the decoder can't be trained as before", cause=cause)
    if draws_are_right(student):
        counts, cause = draws(student, 1, 700), "The default temperature is not 0.8."
        expect_frequencies(counts, chances(LOGITS / 0.8), student.asked, cause=cause)


def expect_cold(student: Student) -> None:
    """A low temperature works with the large logits of a trained model."""
    sample(student, POSITIVE, PRIME, 5, temperature=1.0)  # any failure here is not of the temperature
    overflow = "exp(logits / temperature) overflows. torch.softmax does not."
    for value in (0.2, 0.01):
        with explaining(causes={"inf|[Nn]a[Nn]|[Oo]verflow|finite": overflow}):
            counts = draws(student, 1, 200, 25 + value * LOGITS, temperature=value)
        if draws_are_right(student):
            cause = "A usual temperature works and a low one does not: it has a floor, or the logits overflow."
            expect_frequencies(counts, chances(LOGITS), student.asked, cause=cause)


SUBSTANCE = [reads_the_prime, feeds_each_character_back, character_frequencies]


@evaluate.check(points=2.5, backed_by=SUBSTANCE)
def prime_and_length(student: Student) -> None:
    """The result is the prime and exactly predict_len more characters, of the decoder's own vocabulary"""
    expect_all(student, {lengths: 0.2, expect_own_vocabulary: 0})


@evaluate.check(points=1.5, backed_by=SUBSTANCE)
def edges(student: Student) -> None:
    """It works with the defaults, short texts, a low temperature, and any decoder on any device"""
    expect_all(student, {expect_edges: 0.35, expect_cold: 0, lambda student: expect_portable(student, "evaluate"): 0.2})
