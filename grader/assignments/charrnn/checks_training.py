"""The check of the trained weights."""

import itertools

from seqlab.data import charrnn as data
from seqlab.data.charrnn import MAX_VOCAB, UNKNOWN_NLL

from ...checking import Student, expect
from ...checking.next_character import Corpus, mean_nll
from .rubric import training


@training.check(points=30)
def validation_nll(student: Student) -> float:
    """The trained model predicts the validation text"""
    pieces = data.Corpus(student.data).pieces
    vocab = student.call("trained_vocab", "load_model().vocab", [str])
    known = {entry for entry in vocab if len(entry) == 1}
    hint = f"vocab must hold single characters, each once, and at most {MAX_VOCAB:,} of them."
    message = f"load_model().vocab has {len(vocab)} entries, of which {len(known)} are different characters"
    expect(len(known) == len(vocab) <= MAX_VOCAB, message, hint)

    texts = [text for piece in pieces if (text := "".join(filter(known.__contains__, piece)))]
    expect(texts, "the model's vocab holds no character of the text", "Train the model on this data.")
    lengths = [len(text) for text in texts]
    corpus = Corpus("".join(texts), [0, *itertools.accumulate(lengths[:-1])], lengths)
    nll = mean_nll(student, "trained_predict_all", "load_model().predict_all(text)", corpus, vocab)
    unknown = 1 - sum(lengths) / sum(map(len, pieces))
    if unknown:
        student.record(unknown_share=unknown)
    return student.ramp("nll", (1 - unknown) * nll + unknown * UNKNOWN_NLL)
