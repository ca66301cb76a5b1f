"""The trained model, scored through translate(sentences) alone. The references never leave the judge."""

from seqlab.data.translation import Pair, read_validation

from ...checking import Student, expect
from ...checking.properties import earned_by_training
from . import probes
from .rubric import training

SENTENCES_PER_CALL = 500
SAMPLE = 24  # sentences, to see that the score collapses without the trained weights


def translate(student: Student, pairs: list[Pair]) -> list[str]:
    translations = []
    for first in range(0, len(pairs), SENTENCES_PER_CALL):
        sentences = [spanish for spanish, _ in pairs[first : first + SENTENCES_PER_CALL]]
        answers = probes.translate(student, sentences)
        advice = "translate takes a list of Spanish sentences, and returns a list with one English string for each."
        expect(len(answers) == len(sentences), f"translate gave {len(answers)} strings for {len(sentences)}", advice)
        # A flood of text is cut, so that it can't keep the judge busy.
        translations += [answer[: 500 + 10 * len(spanish)] for answer, spanish in zip(answers, sentences, strict=True)]
    return translations


@training.check(points=30)
def validation_bleu(student: Student) -> float:
    """The trained model translates the validation sentences"""
    from sacrebleu import BLEU, CHRF  # slow to import

    def score(metric: BLEU | CHRF, translations: list[str], pairs: list[Pair]) -> float:
        return metric.corpus_score(translations, [[english for _, english in pairs]]).score

    pairs = read_validation(student.data)
    pairs = [pairs[index] for index in student.rng.permutation(len(pairs))]
    sample, pairs = pairs[:SAMPLE], sorted(pairs, key=lambda pair: len(pair[0]) // 30)
    translations, bleu = translate(student, pairs), BLEU(force=True)  # force only silences a warning
    value = score(bleu, translations, pairs)
    student.record(bleu=value, chrf=score(CHRF(), translations, pairs))
    others = probes.translate, [min((spanish for spanish, _ in pairs), key=len)]
    return earned_by_training(
        student, "bleu", value, probes.LOADER, lambda other: score(bleu, translate(other, sample), sample), others
    )
