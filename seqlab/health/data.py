"""Checks of the student's code that makes batches: what comes out is read back, and compared with what went in."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .findings import Finding, line_of

Code = Callable[..., Any]
MOST_UNKNOWN = 0.3  # of the words of the training text


def spread(items: Sequence[Any], count: int) -> list[Any]:
    return list(items[:: max(1, len(items) // count)][:count])


def _mispaired(code: Code, what: str, wrong: int, total: int) -> Iterator[Finding]:
    if wrong:
        cause = f"{code.__name__} pairs {what} with the wrong labels ({wrong} of {total}): draw, shuffle and sort"
        where = line_of(code, r"shuffle\(|sort|randperm", r"label\w* = ", "label")
        yield Finding(f"{cause} each input together with its label", where, certain=wrong > total / 10)


def name_sampler(sample_batch: Code, names_by_class: list[list[str]]) -> Iterator[Finding]:
    classes, where = [set(names) for names in names_by_class], line_of(sample_batch, "random|choice|rand")
    draws = [sample_batch([*map(list, names_by_class)], 20 * len(classes)) for _ in range(5)]
    drawn = [(name, int(label)) for names, labels in draws for name, label in zip(names, labels, strict=False)]
    wrong = sum(not 0 <= label < len(classes) or name not in classes[label] for name, label in drawn)
    yield from _mispaired(sample_batch, "names", wrong, len(drawn))
    counts, share = Counter(label for _, label in drawn), len(drawn) / len(classes)
    if missing := sorted(set(range(len(classes))) - set(counts)):
        yield Finding(f"sample_batch never draws class {missing[0]}, or too rarely: draw the classes uniformly", where)
    elif min(counts.values()) < 0.4 * share or max(counts.values()) > 2 * share:
        yield Finding("sample_batch draws some classes far more often than others: draw the class first", where)
    elif len(set(drawn)) < 0.2 * sum(min(len(names), share) for names in classes):
        yield Finding("sample_batch draws the same few names again and again, so most are never trained on", where)


def name_encoding(to_ascii: Code, to_tensor: Code, vocabulary: str) -> Iterator[Finding]:
    for name, plain in (("McKay", "McKay"), ("Núñez", "Nunez")):
        if (given := to_ascii(name)) != plain:
            cause = f"unicode_to_ascii turns {name!r} into {given!r}, so the model trains on damaged names"
            yield Finding(cause, line_of(to_ascii, "return"))
            break
    names = ["Abbot", "Li", "Zimmermann", "Costa"]
    for name, rows in zip(names, to_tensor(names).transpose(0, 1), strict=False):
        read = "".join(vocabulary[index] for index in rows.nonzero()[:, 1].tolist())
        if read[:-1] != name or read[-1].isalpha():
            cause = f"str_to_tensor encodes {name!r} as {read[:30]!r}: each name needs its own column, with its letters"
            yield Finding(f"{cause} and then END", line_of(to_tensor, r"\] = 1", "return"))
            return


def sentence_vocabulary(build: Code, words: list[str], vocabulary: dict[str, int], min_count: int) -> Iterator[Finding]:
    """`words` is some of the training text."""
    unknown, counts = sum(word not in vocabulary for word in words) / max(1, len(words)), Counter(words)
    lost = [word for word, count in counts.most_common() if count >= min_count and word not in vocabulary]
    if unknown > (MOST_UNKNOWN if min_count < 10 else MOST_UNKNOWN / 2):  # on little data, many words are rare
        cause = f"{unknown:.0%} of the training words are <unk>, as the vocabulary has only {len(vocabulary):,} entries"
        if lost:
            yield Finding(f"{cause}: build_vocabulary drops {lost[0]!r} and other common words", line_of(build, "min_"))
        else:
            yield Finding(f"{cause}: --min_count {min_count} is how often a word must occur to be kept. Lower it")
    if len(set(vocabulary.values())) < len(vocabulary):
        cause = "build_vocabulary gives two entries the same number: the words start at 2, after <pad> and <unk>"
        yield Finding(cause, line_of(build, "enumerate", "return"))


def sentence_encoding(
    encode: Code, tokenize: Code, sentences: list[str], vocabulary: dict[str, int]
) -> Iterator[Finding]:
    word_of = {number: word for word, number in vocabulary.items()}
    if len(word_of) < len(vocabulary):
        return
    for sentence, row in zip(sentences, encode(sentences, dict(vocabulary)).tolist(), strict=False):
        read = " ".join(word_of.get(number, "?") for number in row)
        wanted = " ".join(word if word in vocabulary else "<unk>" for word in tokenize(sentence)) or "<unk>"
        if read.replace(" <pad>", "") != wanted or not read.startswith(wanted):
            cause = f"encode loses, moves or changes words: {wanted[:60]!r} reads back as {read[:60]!r}"
            yield Finding(cause, line_of(encode, r"split\(", r"\.get\(|vocabulary\[", "return"))
            return


def sentence_loader(
    make_loader: Code, encode: Code, examples: list[Any], vocabulary: dict[str, int]
) -> Iterator[Finding]:
    def rows(tokens: Tensor) -> list[tuple[int, ...]]:
        return [tuple(filter(None, row)) for row in tokens.tolist()]

    labels_of = defaultdict(set)
    for sentence, label in examples:
        labels_of[rows(encode([sentence], vocabulary))[0]].add(label)
    for shuffle in (True, False):
        loader = make_loader(list(examples), vocabulary, 16, shuffle=shuffle)
        first, second = (
            [pair for tokens, labels in loader for pair in zip(rows(tokens), labels.flatten().tolist(), strict=False)]
            for _ in range(2)
        )
        known = [(row, label) for row, label in first + second if row in labels_of]
        if wrong := sum(label not in labels_of[row] for row, label in known):
            yield from _mispaired(make_loader, "sentences", wrong, len(known))
        elif (seen := len({row for row, _ in second} & labels_of.keys())) < 0.8 * len(labels_of):
            cause = f"make_loader loses or changes sentences: a pass holds {seen} of {len(labels_of)}"
            yield Finding(cause, line_of(make_loader, r"DataLoader\("))
        elif shuffle and first == second and len(labels_of) > 16:
            cause = "make_loader does not shuffle: each pass has the same order"
            yield Finding(cause, line_of(make_loader, r"DataLoader\("))
        else:
            continue
        return


def characters(char_tensor: Code, vocab: str) -> Iterator[Finding]:
    text = vocab[::-1] + vocab[:2]
    if "".join(vocab[number : number + 1] for number in char_tensor(text, vocab).tolist()) != text:
        cause = "char_tensor does not give each character its index in vocab, so the model learns another text"
        yield Finding(f"{cause}, and nll can't be trusted", line_of(char_tensor, "index|find|ord", "return"))


def head_vectors(model: Any, table: Tensor) -> Iterator[Finding]:
    some = model.head_vectors[:200].detach().cpu().float()
    wanted = table[: len(some)].detach().cpu().float()
    if some.shape != wanted.shape or not torch.allclose(F.normalize(some), F.normalize(wanted), atol=0.01):
        cause = "head_vectors are not the first rows of the table, so each definition is paired with another's vector"
        yield Finding(cause, line_of(type(model), "head_vectors['\"]|head_vectors ="))


def pair_filters(clean_pairs: Code, without_overlap: Code) -> Iterator[Finding]:
    pairs = [(f"{'muy ' * n}bien {n}", f"{'very ' * (n + n % 2)}well {n}") for n in (3, 0, 7, 1, 12, 2, 5, 20)]
    held_out = [pairs[0], (pairs[1][0], "other"), ("otro", pairs[2][1])]
    for code, kept, wanted in (
        (clean_pairs, clean_pairs(list(pairs))[0], pairs),
        (without_overlap, without_overlap(list(pairs), held_out), pairs[3:]),
    ):
        kept = set(map(tuple, kept))
        if kept - set(pairs):
            cause = "changes the pairs: each must stay (Spanish, English), with its own translation"
        elif set(wanted) - kept:
            cause = f"drops good pairs ({len(set(wanted) - kept)} of {len(wanted)}), so the run has less to learn from"
        elif kept - set(wanted):
            cause = "leaves validation sentences among the training pairs, so BLEU is too good to be true"
        else:
            continue
        yield Finding(f"{code.__name__} {cause}", line_of(code, "return"))


def translation_batches(make_batch: Code, padding: int, start: int, end: int) -> Iterator[Finding]:
    examples = [([10, 11], [20, 21, 22]), ([12, 13, 14, 15], [23]), ([16], [24, 25, 26, 27]), ([17, 18, 19], [28, 29])]
    given = copy.deepcopy(examples)
    sources, read, asked = (each.tolist() for each in make_batch(given))
    found = [
        tuple([token for token in row if token not in (padding, start, end)] for row in rows)
        for rows in zip(sources, asked, strict=False)
    ]
    if given != examples:
        cause, at, certain = "changes the examples, so they grow with each epoch", r"append|insert|\+=|extend", False
    elif sorted(found) == sorted(example[::-1] for example in examples):
        cause, at, certain = "swaps the source and the target", "source", True
    elif sorted(found) != sorted(examples):
        cause, at = "loses tokens, or pairs a source with another's target", "sort|shuffle"
        certain = sorted(target for _, target in found) == sorted(target for _, target in examples)
        certain &= sorted(source for source, _ in found) == sorted(source for source, _ in examples)
    elif not all(end in row for row in asked):
        cause, at, certain = "leaves EOS out of target_out, so the model never learns to stop", "EOS|target_out", True
    elif any(row[0] != start for row in read):
        cause, at, certain = "must start each row of target_in with BOS, as decoding does", "BOS|target_in", True
    elif any(
        [*row[row.index(end) + 1 :], padding][0] != padding or row[row.index(end) - 1] == padding for row in asked
    ):
        cause, at, certain = "must put EOS right after the last token, and then only PAD", "EOS", False
    else:
        return
    yield Finding(f"make_batch {cause}", line_of(make_batch, at, "return"), certain)
