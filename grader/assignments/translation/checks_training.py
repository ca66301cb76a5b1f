"""The trained model, scored through translate(sentences) alone. The references never leave the judge."""

from seqlab.data.translation import read_validation

from ...checking import Student, expect, hinting
from .rubric import training

SENTENCES_PER_CALL = 500


@training.check(points=30)
def validation_bleu(student: Student) -> float:
    """The trained model translates the validation sentences"""
    from sacrebleu import BLEU, CHRF  # slow to import

    pairs = read_validation(student.data)
    pairs = sorted((pairs[index] for index in student.rng.permutation(len(pairs))), key=lambda pair: len(pair[0]) // 30)
    what, translations = "load_model().translate(sentences)", []
    for first in range(0, len(pairs), SENTENCES_PER_CALL):
        sentences = [spanish for spanish, _ in pairs[first : first + SENTENCES_PER_CALL]]
        hint = "translate takes a list of Spanish sentences, and returns a list with one English string for each."
        with hinting(hint):
            answers = student.call("translate", what, [str], sentences=sentences)
        expect(len(answers) == len(sentences), f"{what} gave {len(answers)} strings for {len(sentences)}", hint)
        # A flood of text is cut, so that it can't keep the judge busy.
        translations += [answer[: 500 + 10 * len(spanish)] for answer, spanish in zip(answers, sentences, strict=True)]
    references = [[english for _, english in pairs]]
    bleu = BLEU(force=True).corpus_score(translations, references).score  # force only silences a warning
    student.record(bleu=bleu, chrf=CHRF().corpus_score(translations, references).score)
    return student.ramp("bleu", bleu)
