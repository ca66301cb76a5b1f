"""Checks of evaluate, which samples from a decoder."""

from collections import Counter
from typing import Any

import numpy as np

from ...checking import Student, expect, hinting, implausible, log_softmax
from .rubric import evaluate
from .toys import Floats, recital

VOCAB = "the A.\nÑqUicK,b0?rown"  # not all_characters: the decoder's own vocabulary counts
LOGITS = np.array([2.0, *np.linspace(-0.7, -1.3, len(VOCAB) - 1)])
RISK = 1e-9


def sample(student: Student, *calls: dict[str, Any], logits: Floats | None = None, vocab: str = VOCAB) -> list[str]:
    returns = (str,) * len(calls)
    return list(student.call("evaluate", spelled(calls[-1]), returns, vocab=vocab, logits=logits, calls=calls))


def spelled(call: dict[str, Any]) -> str:
    return f"evaluate({', '.join(f'{name}={brief(value)}' for name, value in call.items())})"


def brief(value: object) -> str:
    return repr(f"{value[:12]}...{value[-12:]}" if isinstance(value, str) and len(value) > 30 else value)


@evaluate.check(points=3)
def prime_and_length(student: Student) -> None:
    """The result is the prime and exactly predict_len more characters"""
    calls: list[dict[str, Any]] = [{"prime_str": " the\n", "predict_len": count} for count in (7, 1, 2, 0, 300)]
    for call in [*calls, {}]:
        [text], prime, count = (
            sample(student, call, logits=0 * LOGITS),
            call.get("prime_str", "A"),
            call.get("predict_len", 100),
        )
        expect(text.startswith(prime), f"{spelled(call)} gave {brief(text)}", "Begin the result with the whole prime.")
        message = f"{spelled(call)} gave {len(text) - len(prime)} characters after the prime, expected {count}"
        expect(len(text) == len(prime) + count, message, "The prime doesn't count, and no character ends a sample.")


@evaluate.check(points=3)
def reads_the_prime(student: Student) -> None:
    """The decoder reads each character of the prime once, from a fresh state"""
    for length in (5, 1, 2, 300):
        # One character can be right by chance, so each length has several primes.
        primes = ["".join(student.rng.choice(list(VOCAB), length)) for _ in range(6)]
        calls = [{"prime_str": prime, "predict_len": 1} for prime in primes]
        firsts = [text[-1:] for text in sample(student, *calls)]
        readings = {
            "The prime is ignored, but for its last character. Hand the state on through it.": [p[-1] for p in primes],
            "The prime's last character is read twice.": [prime + prime[-1] for prime in primes],
            "The prime's last character is never read.": [prime[:-1] for prime in primes],
            "Only the prime's first character counts.": [prime[0] for prime in primes],
        }
        fitting = (hint for hint, texts in readings.items() if firsts == [recital(VOCAB, text, 1) for text in texts])
        hint = next(fitting, "Start from init_hidden(), read the prime in order, and draw from the last logits.")
        for call, prime, first in zip(calls, primes, firsts, strict=True):
            expected = recital(VOCAB, prime, 1)
            message = f"{spelled(call)} ended in {first!r}, with a decoder that can only say {expected!r} next"
            expect(first == expected, message, hint)


@evaluate.check(points=3, needs=[prime_and_length, reads_the_prime])
def feeds_each_character_back(student: Student) -> None:
    """Each character is drawn given all that came before it"""
    for call in ({"prime_str": "the", "predict_len": 8}, {"prime_str": "A", "predict_len": 300}):
        prime, count = str(call["prime_str"]), int(str(call["predict_len"]))
        expected = prime + recital(VOCAB, prime, count)
        for text in sample(student, call, call):
            place = next((i for i, (a, b) in enumerate(zip(text, expected, strict=False)) if a != b), len(text))
            expect(
                text == expected,
                f"{spelled(call)} has {text[place : place + 8]!r} from character {place}, "
                f"with a decoder that can only say {expected[place : place + 8]!r}",
                "Give the decoder the character that was drawn, with the hidden state that its last call returned.",
            )


def softmax(logits: Floats) -> Floats:
    return np.exp(log_softmax(logits))


def expect_frequencies(what: str, drawn: str, temperature: float) -> None:
    counts, total = Counter(drawn), len(drawn)
    expect(total, f"{what} drew no characters")

    def fits(other: float) -> bool:
        return not implausible(counts[VOCAB[0]], total, softmax(LOGITS / other)[0], risk=1e-3)

    if counts[VOCAB[0]] == total:
        hint = "This is greedy: it takes the likeliest character. Draw one at random from the distribution."
    elif temperature != 1 and fits(1):
        hint = "The temperature is ignored. Divide the logits by it."
    elif temperature != 1 and fits(1 / temperature):
        hint = "The logits are multiplied by the temperature. Divide them by it."
    else:
        hint = "Divide the logits by the temperature, once, and draw from their softmax, with no top-k or threshold."
    for character, probability in zip(VOCAB, softmax(LOGITS / temperature), strict=True):
        count = counts[character]
        message = f"{what}: {character!r} has probability {probability:.3f}, and came up {count} times in {total}"
        expect(not implausible(count, total, probability, RISK), f"{message} ({count / total:.3f})", hint)


def draw(student: Student, calls: int, length: int, **options: float) -> tuple[str, list[str]]:
    call = {"prime_str": "A", "predict_len": length, **options}
    return spelled(call), [text[1:] for text in sample(student, *[call] * calls, logits=LOGITS)]


@evaluate.check(points=3, needs=[prime_and_length])
def character_frequencies(student: Student) -> None:
    """Characters come up as often as the decoder says

    A correct sampler fails once in 10 million runs at most: 23 counts, each with a risk of 1e-9.
    """
    what, texts = draw(student, 10, 100, temperature=1.0)
    hint = "Every sample is the same. Draw at random, where argmax is greedy, and don't seed the generator in evaluate."
    expect(len(set(texts)) > 1, f"{what} gave {brief(texts[0])} 10 times", hint)
    expect_frequencies(what, "".join(texts), 1.0)

    vocab, logits = "A" + "".join(map(chr, range(0x100, 0x1C7))), np.linspace(0.5, -0.5, 200)
    call = {"prime_str": "A", "predict_len": 250, "temperature": 1.0}
    drawn = "".join(text[1:] for text in sample(student, *[call] * 4, logits=logits, vocab=vocab))
    count, probability = sum(character in vocab[-12:] for character in drawn), softmax(logits)[-12:].sum()
    message = f"the 12 least likely of 200 characters have probability {probability:.3f}, and came up {count} times"
    hint = "Draw from the whole vocabulary, with no top-k or threshold."
    expect(drawn and not implausible(count, len(drawn), probability, RISK), f"{message} in {len(drawn)}", hint)


@evaluate.check(points=3, needs=[character_frequencies])
def temperature(student: Student) -> None:
    """The logits are divided by the temperature, which is 0.8 unless it is given

    A correct sampler fails once in 5 million runs at most: 110 counts, each with a risk of 1e-9.
    """
    with hinting("Divide the logits by the temperature before every draw."):
        for value, calls, length in ((2.0, 300, 1), (0.5, 5, 100), (3.0, 5, 100), (0.1, 4, 100)):
            what, texts = draw(student, calls, length, temperature=value)
            expect_frequencies(what, "".join(texts), value)
        what, texts = draw(student, 20, 100)
        expect_frequencies(what, "".join(texts), 0.8)
