"""The check of the trained weights."""

import itertools

from seqlab.data import charrnn as data

from ...checking import Student, expect
from ...checking.next_character import Corpus, earned_nll
from .probes import LOADER, trained_predict_all, trained_vocab
from .rubric import training


@training.check(points=30)
def validation_nll(student: Student) -> float:
    """The trained model predicts the validation text"""
    pieces, vocab = data.Corpus(student.data).pieces, trained_vocab(student)
    count = len({entry for entry in vocab if len(entry) == 1})
    cause = f"vocab must hold single characters, each once, and at most {data.MAX_VOCAB:,} of them."
    message = f"load_model().vocab has {len(vocab)} entries, of which {count} are different characters"
    expect(count == len(vocab) <= data.MAX_VOCAB, message, cause=cause)

    texts = [text for piece in pieces if (text := data.known(piece, vocab))]
    expect(texts, "the model's vocab holds no character of the text", "Train the model on this data.")
    lengths = [len(text) for text in texts]
    corpus = Corpus("".join(texts), [0, *itertools.accumulate(lengths[:-1])], lengths)
    if unknown := 1 - sum(lengths) / sum(map(len, pieces)):
        student.record(unknown_share=unknown)
    return earned_nll(student, trained_predict_all, LOADER, corpus, vocab, (unknown, data.UNKNOWN_NLL))
