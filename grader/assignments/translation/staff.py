"""What only staff need of the translation assignment. The handout leaves it out."""

from pathlib import Path

from seqlab.data import DataError

from ...staff.assignment_setup import AssignmentSetup, Download, Split
from ...staff.data.splitting import deal
from .data import Pair, corpus_files, read_pairs, read_validation


def files(folder: Path) -> dict[str, Path]:
    return {path.name: path for both in corpus_files(folder).items() for path in both if path}


def split(folder: Path, secret: bytes) -> Split:
    """Pairs that share a sentence, in either language, stay together."""
    pairs = [pair for path, partner in corpus_files(folder).items() for pair in read_pairs(path, partner)]
    if not pairs:
        raise DataError(f"{folder} has no corpus: add English<TAB>Spanish lines as NAME.txt, or NAME.es and NAME.en")
    sides = deal(pairs, lambda pair: pair, secret, share=0.1, most=1500, least=10)
    public = {"train.tsv": _table(sides.training), "valid.tsv": _table(sides.validation)}
    return Split(public, {"valid.tsv": _table(sides.test)}, sides.summary("pairs"))


def _table(pairs: list[Pair]) -> str:
    return "".join(f"{english}\t{spanish}\n" for spanish, english in pairs)


def baseline(folder: Path) -> dict[str, float]:
    """The Spanish, left as it is."""
    from sacrebleu.metrics.bleu import BLEU

    spanish, english = zip(*read_validation(folder), strict=True)
    return {"bleu": BLEU(force=True).corpus_score(spanish, [english]).score}


setup = AssignmentSetup(
    files=files,
    split=split,
    baseline=baseline,
    code={
        "attention": ("attention.py:*",),
        "model": ("transformer.py:*", "training.py:*"),
        "data": ("data.py:*",),
        "decoding": ("decoding.py:*",),
        "training": (),
    },
    requirements=("sentencepiece", "sacrebleu"),
    download=Download(
        "https://storage.googleapis.com/download.tensorflow.org/data/spa-eng.zip", ("*/spa.txt", "*/_about.txt")
    ),
)
