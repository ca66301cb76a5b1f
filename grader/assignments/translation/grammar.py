"""A small grammar that writes a sentence in Spanish and in English at once.

It has what makes translation more than a look-up: agreement, adjectives that change sides, dropped subjects,
clitics, the personal "a", do-support in negations and questions, and "gustar", which swaps subject and object.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from . import lexicon as words
from .lexicon import HE, THEY, WE, YOU, I, Noun

Item = TypeVar("Item")


class Phrase(NamedTuple):
    spanish: str
    english: str
    person: int = HE
    feminine: bool = False


NOTHING = Phrase("", "")
PRONOUNS = [
    Phrase("yo", "I", I), Phrase("tú", "you", YOU), Phrase("él", "he"), Phrase("ella", "she", HE, True),
    Phrase("nosotros", "we", WE), Phrase("ellos", "they", THEY), Phrase("ellas", "they", THEY, True),
]  # fmt: skip
PERSONAL_CLITICS = [
    Phrase("me", "me", I), Phrase("te", "you", YOU), Phrase("lo", "him"), Phrase("la", "her"),
    Phrase("nos", "us", WE), Phrase("los", "them", THEY),
]  # fmt: skip
THING_CLITICS = [Phrase("lo", "it"), Phrase("la", "it"), Phrase("los", "them"), Phrase("las", "them")]
DETERMINERS = [  # masculine, feminine, and their plurals; then the English singular and plural
    *["el la los las the the"] * 3, "un una unos unas a some", "este esta estos estas this these",
    "ese esa esos esas that those", "mi mi mis mis my my", "tu tu tus tus your your",
    "nuestro nuestra nuestros nuestras our our",
]  # fmt: skip
PAST_TIMES = [Phrase("ayer", "yesterday"), Phrase("anoche", "last night"), Phrase("el lunes", "on Monday")]
PRESENT_TIMES = [Phrase("todos los días", "every day"), Phrase("los domingos", "on Sundays")]
QUESTION_WORDS = [Phrase("dónde", "where"), Phrase("cuándo", "when"), Phrase("por qué", "why")]
CONJUNCTIONS = [Phrase("porque", "because"), Phrase("pero", "but"), Phrase("y", "and")]


class Grammar:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed).random  # the one method whose sequence Python promises to keep

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._random() * len(items))]

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def pair(self) -> tuple[str, str]:
        """(Spanish, English)"""
        clauses = [self.action] * 6 + [self.description] * 2 + [self.liking]
        if self.chance(0.3):
            clause = self.pick(clauses)(True)
            return f"¿{_tidy_spanish(clause.spanish)}?", f"{_tidy_english(clause.english)}?"
        parts = [self.pick(clauses)(False)]
        if self.chance(0.15):
            parts += [self.pick(CONJUNCTIONS), self.pick(clauses)(False)]
        spanish, english = " ".join(part.spanish for part in parts), " ".join(part.english for part in parts)
        return f"{_tidy_spanish(spanish)}.", f"{_tidy_english(english)}."

    def noun_phrase(self, nouns: Sequence[Noun], adjective: float = 0.4, definite: bool = False) -> Phrase:
        noun, plural = self.pick(nouns), self.chance(0.3)
        forms = self.pick([row for row in DETERMINERS if not (definite and row.startswith("un "))]).split()
        spanish = [forms[2 * plural + noun.feminine], words.spanish_plural(noun.spanish) if plural else noun.spanish]
        english = [forms[4 + plural], noun.english_plural if plural else noun.english]
        if self.chance(adjective):
            quality = self.pick(words.QUALITIES[noun])
            spanish.append(quality.agreeing(noun.feminine, plural))
            english.insert(1, quality.english)
        if english[0] == "a" and english[1][0] in "aeiou":
            english[0] = "an"
        return Phrase(" ".join(spanish), " ".join(english), THEY if plural else HE, noun.feminine)

    def subject(self) -> Phrase:
        """Spanish drops a pronoun that the verb's ending makes plain."""
        if self.chance(0.45):
            return self.noun_phrase(words.PEOPLE, adjective=0.2, definite=True)
        pronoun = self.pick(PRONOUNS)
        return pronoun._replace(spanish="") if pronoun.person != HE and self.chance(0.75) else pronoun

    def place(self) -> Phrase:
        noun = self.pick(words.PLACES)
        return Phrase(f"en {'la' if noun.feminine else 'el'} {noun.spanish}", f"in the {noun.english}")

    def action(self, question: bool) -> Phrase:
        """Such as "no la compré ayer", or "dónde quiere leerlo tu hermana"."""
        subject, verb, negative = self.subject(), self.pick(words.VERBS), self.chance(0.25)
        finite = words.WANT if verb is not words.WANT and self.chance(0.15) else verb
        present, past = finite.present[subject.person], finite.past[subject.person]
        in_past = self.chance(0.55) or present == past  # "compramos" is both: one reading keeps the task exact
        clitic, thing = self.object(verb, subject)
        if finite is verb:
            group, rest = f"{clitic} {past if in_past else present}", thing.english
        else:
            group, rest = f"{past if in_past else present} {verb.infinitive}{clitic}", f"to {verb.base} {thing.english}"
        group = f"no {group}" if negative else group
        asks = self.pick(QUESTION_WORDS) if question and self.chance(0.5) else NOTHING
        ending = NOTHING
        if asks is NOTHING and self.chance(0.3):
            timed = finite is not words.WANT and self.chance(0.6)
            ending = self.pick(PAST_TIMES if in_past else PRESENT_TIMES) if timed else self.place()
        front = f"{subject.spanish} {group}" if asks is NOTHING else f"{asks.spanish} {group} {subject.spanish}"
        forms = (finite.base, finite.third, finite.english_past)
        english = _english_clause(subject, forms, in_past, negative, question)
        return Phrase(f"{front} {thing.spanish} {ending.spanish}", f"{asks.english} {english} {rest} {ending.english}")

    def object(self, verb: words.Verb, subject: Phrase) -> tuple[str, Phrase]:
        """The Spanish clitic, if there is one, and what follows the verb."""
        personal = verb.objects is words.PEOPLE
        if self.chance(0.25):
            reflexive = {I: (I, WE), WE: (I, WE), YOU: (YOU,)}.get(subject.person, ())
            others = [clitic for clitic in PERSONAL_CLITICS if clitic.person not in reflexive]
            clitic = self.pick(others if personal else THING_CLITICS)
            return clitic.spanish, Phrase("", clitic.english)
        thing = self.noun_phrase(verb.objects)
        return "", thing._replace(spanish=f"a {thing.spanish}") if personal else thing

    def description(self, question: bool) -> Phrase:
        """Such as "las sillas son muy caras", or "no estoy en la cocina"."""
        if self.chance(0.5):
            subject, copula, qualities = self.subject(), words.ESTAR, words.MOODS
        else:
            noun = self.pick(list(words.QUALITIES))
            subject, copula, qualities = self.noun_phrase([noun], 0, definite=True), words.SER, words.QUALITIES[noun]
        if self.chance(0.3):
            copula, complement = words.ESTAR, self.place()
        else:
            quality, very = self.pick(qualities), Phrase("muy", "very") if self.chance(0.3) else NOTHING
            agreeing = quality.agreeing(subject.feminine, plural=subject.person in (WE, THEY))
            complement = Phrase(f"{very.spanish} {agreeing}", f"{very.english} {quality.english}")
        be, no = words.BE[subject.person], ""
        if not question and self.chance(0.3):
            be, no = "am not" if be == "am" else f"{be}n't", "no"
        english = f"{be} {subject.english}" if question else f"{subject.english} {be}"
        spanish = f"{subject.spanish} {no} {copula[subject.person]} {complement.spanish}"
        return Phrase(spanish, f"{english} {complement.english}")

    def liking(self, question: bool) -> Phrase:
        """Such as "a mi tía le gustan esos gatos", where the verb agrees with what is liked."""
        subject, negative = self.subject(), self.chance(0.3)
        thing = self.noun_phrase(words.THINGS + words.ANIMALS + words.TEXTS, definite=True)
        who = f"a {subject.spanish}" if subject.spanish and subject.person in (HE, THEY) else ""
        clitic, verb = ("me", "te", "le", "nos", "les")[subject.person], "gustan" if thing.person == THEY else "gusta"
        english = _english_clause(subject, ("like", "likes", "liked"), False, negative, question)
        return Phrase(f"{who} {'no' * negative} {clitic} {verb} {thing.spanish}", f"{english} {thing.english}")


def _english_clause(subject: Phrase, forms: tuple[str, str, str], past: bool, negative: bool, question: bool) -> str:
    """The subject and its verb, with "do" where English needs it."""
    tense = 2 if past else int(subject.person == HE)
    do = ("do", "does", "did")[tense] + "n't" * negative
    if question:
        return f"{do} {subject.english} {forms[0]}"
    return f"{subject.english} {do} {forms[0]}" if negative else f"{subject.english} {forms[tense]}"


def _tidy_english(text: str) -> str:
    text = " ".join(text.split())
    return text[0].upper() + text[1:]


def _tidy_spanish(text: str) -> str:
    return _tidy_english(f" {' '.join(text.split())}".replace(" a el ", " al "))
