"""What only staff need of the translation assignment. The handout leaves it out."""

import functools
import re
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import numpy as np

from seqlab.data import DataError
from seqlab.data.translation import Pair, corpus_files, read_pairs, read_validation

from ...staff.assignment_setup import AssignmentSetup, Download, Split
from ...staff.data.splitting import Secret, deal

_TOKEN = re.compile(r"[\w']+|[.,!?]")


def split(folder: Path, secret: Secret) -> Split:
    """Pairs that share a sentence, in either language, stay together."""
    pairs = list(filter(all, chain(read_pairs(folder), read_pairs(folder, held_out=True))))
    if not pairs:
        raise DataError(f"the corpus in {folder} is empty")
    sides = deal(pairs, lambda pair: pair, secret, share=0.1, most=1500, least=10)
    public = {"train.tsv": _table(sides.training), "valid.tsv": _table(sides.validation)}
    return Split(public, {"valid.tsv": _table(sides.test)}, sides.summary("pairs"))


def _table(pairs: list[Pair]) -> str:
    return "".join(f"{english}\t{spanish}\n" for spanish, english in pairs)


def baseline(folder: Path) -> dict[str, float]:
    """The best of three: the Spanish as it is, the English of the nearest training pair, and word for word."""
    from sacrebleu.metrics.bleu import BLEU

    sources, references = zip(*read_validation(folder), strict=True)
    held_out = {*sources, *references}
    pairs = [pair for pair in read_pairs(folder) if all(pair) and held_out.isdisjoint(pair)]
    rows: dict[str, list[int]] = defaultdict(list)  # the pairs that a Spanish word is in
    for row, (spanish, _) in enumerate(pairs):
        for word in {*_TOKEN.findall(spanish.lower())}:
            rows[word].append(row)
    index = {word: (np.array(found), np.log(len(pairs) / len(found)) ** 2) for word, found in rows.items()}
    counts = Counter(word for _, english in pairs for word in {*_TOKEN.findall(english)})

    def overlap(words: list[str]) -> np.ndarray:
        total = np.zeros(len(pairs))
        for found, weight in (index[word] for word in dict.fromkeys(words) if word in index):
            total[found] += weight
        return total

    @functools.cache
    def gloss(word: str) -> str:
        """The English word that goes with it best, by Dice's coefficient."""
        some = rows[word][:: 1 + len(rows[word]) // 300]
        together = Counter(other for row in some for other in dict.fromkeys(_TOKEN.findall(pairs[row][1])))
        return max(together, key=lambda other: together[other] / (len(rows[word]) + counts[other]), default=word)

    answers = [list(sources)]
    if pairs:
        lengths, texts = np.sqrt(overlap(list(index))) + 1e-9, [_TOKEN.findall(text.lower()) for text in sources]
        answers.append([pairs[(overlap(words) / lengths).argmax()][1] for words in texts])
        answers.append([text[:1].upper() + text[1:] for text in (" ".join(map(gloss, words)) for words in texts)])
    scorer = BLEU(force=True, references=[references])
    return {"bleu": max(scorer.corpus_score(each, None).score for each in answers)}


setup = AssignmentSetup(
    files=lambda folder: {path.name: path for path in corpus_files(folder)},
    split=split,
    baseline=baseline,
    fills_the_time=False,  # the defaults are the recipe
    requirements=("sentencepiece", "sacrebleu"),
    download=Download(
        "https://storage.googleapis.com/download.tensorflow.org/data/spa-eng.zip", ("*/spa.txt", "*/_about.txt")
    ),
)
