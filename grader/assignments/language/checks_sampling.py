"""Checks of sample_random."""

from collections import Counter

from ...checking import Student, expect, hinting, implausible, keywords
from .rubric import sampling
from .toys import VOCAB, Toy

NEVER_ENDS = {"letters": [1] * 27 + [0]}


def sample(student: Student, toy: Toy, count: int = 1, **options: int) -> list[str]:
    what = f"sample_random(model{keywords(options)})"
    return list(student.call("sample_random", what, (str,) * count, toy=toy, count=count, options=options))


def recite(student: Student, sentence: str) -> str:
    return sample(student, {"sentences": {sentence: 1}})[0]


@sampling.check(points=2)
def follows_the_model(student: Student) -> None:
    """Each character is drawn given the whole text before it"""
    letters = "".join(student.rng.choice(list(VOCAB[:26]), 40))
    for sentence in ("a.", "abac.", " z a z b .", f"{letters}x{letters}y."):
        text = recite(student, sentence)
        hint = "Give the model all the text so far, not only its last character or last few."
        expect(
            text.partition(".")[0] == sentence[:-1],
            f"a model that can only say {sentence!r} gave {text!r}",
            hint if text[:1] == sentence[0] else "Draw from the log-probabilities of predict_next(''), then go on.",
        )


@sampling.check(points=2, needs=[follows_the_model])
def stops_at_a_period(student: Student) -> None:
    """A sample ends with its first period"""
    for sentence in ("ab.", "."):
        text = recite(student, sentence)
        hint = "Stop as soon as a period is drawn." if "." in text else "Keep the closing period in the sample."
        expect(text == sentence, f"a model that can only say {sentence!r} gave {text[:30]!r}", hint)


@sampling.check(points=2)
def stops_at_max_length(student: Student) -> None:
    """Without a period, a sample has exactly max_length characters"""
    for limit in (7, 1, 2, 0, None, 260):
        with hinting("Compare the length with max_length before you draw each character, the first included."):
            [text] = sample(student, NEVER_ENDS) if limit is None else sample(student, NEVER_ENDS, max_length=limit)
            asked = "the default max_length, 100," if limit is None else f"max_length={limit}"
            expect(
                len(text) == (100 if limit is None else limit) and "." not in text,
                f"{asked} with a model that never says a period gave {len(text)} characters: {text[:30]!r}",
            )


@sampling.check(points=3, needs=[follows_the_model])
def character_frequencies(student: Student) -> None:
    """Characters come up as often as the model says

    A correct sampler fails once in 10 million runs at most: 27 counts, each with a risk of 3e-9.
    """
    favourite = int(student.rng.integers(26))
    probabilities = [0.5 if row == favourite else 0.5 / 26 for row in range(27)]
    texts = sample(student, {"letters": [*probabilities, 0]}, count=125, max_length=40)
    counts, total = Counter("".join(text[:40] for text in texts)), sum(len(text[:40]) for text in texts)
    expect(total, "sample_random(model, max_length=40) gave only empty texts")
    if counts[VOCAB[favourite]] == total:
        hint = "This is greedy: it takes the likeliest character. Draw one at random from the distribution."
    elif len(set(texts)) == 1:
        hint = "Every sample is the same. Don't seed the generator inside sample_random."
    elif len(counts) < 27:
        hint = "Unlikely characters never come up. Draw from all 28, with no top-k or threshold."
    else:
        hint = "The distribution is tempered or skewed. The model gives log-probabilities: use them once, as they are."
    for row in (favourite, *range(27)):
        count, probability = counts[VOCAB[row]], probabilities[row]
        message = f"{VOCAB[row]!r} has probability {probability:.3f}, and came up {count} times in {total}"
        expect(not implausible(count, total, probability, risk=3e-9), f"{message} ({count / total:.3f})", hint)


@sampling.check(points=1, needs=[follows_the_model])
def sentence_frequencies(student: Student) -> None:
    """Whole samples come up as often as the model says

    A correct sampler fails once in 10 million runs at most: 5 counts, each with a risk of 2e-8.
    """
    sentences = {".": 0.2, "a.": 0.15, "aa.": 0.15, "ab.": 0.3, "ba.": 0.2}
    counts = Counter(text.partition(".")[0] + "." for text in sample(student, {"sentences": sentences}, count=400))
    for sentence, probability in sentences.items():
        expect(
            not implausible(counts[sentence], 400, probability, risk=2e-8),
            f"{sentence!r} has probability {probability}, and came up {counts[sentence]} times in 400",
            "Draw every character afresh from the model: the first one and the period too.",
        )
