"""Deals items into training, validation and test data by a secret, keeping near-copies together."""

import hashlib
import hmac
import re
import unicodedata
import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from seqlab.data.charrnn import read_book, text_files

from .. import StaffError

Item = TypeVar("Item")
Words = tuple[str, ...]
Spelled = list[Words]  # an item: the words of each of its texts
Fingerprints = NDArray[np.uint64]
Unevenness = Callable[[NDArray[np.bool_]], NDArray[np.floating[Any]]]  # for each row, which marks the test items
Contents = Mapping[str, str | Path]  # by file name: its text, or the file to copy

NEAR = 5  # two texts are near-copies if leaving at most one word out of each makes them the same this many words,
RUN = 12  # or if they share this many words in a row
LARGEST_GROUP = 0.1  # of the test data. A larger group of near-copies would skew it, and is trained on
PASSAGE = 1000  # letters, on average
HALVINGS = 2000  # that are compared


@dataclass(frozen=True)
class Secret:
    """What decides a split: the course's key, and what its students have had before, in any term."""

    key: bytes
    handed_out: Fingerprints = field(default_factory=lambda: fingerprints([]))

    def may_hide(self, items: list[Spelled]) -> list[bool]:
        """For each item, whether it is new: no near-copy of it has been handed out."""
        known = set(self.handed_out.tolist())
        return [not known or known.isdisjoint(fingerprints(item).tolist()) for item in items]


@dataclass(frozen=True)
class Split:
    """The students' data folder, and the files that the hidden one has in their place."""

    public: Contents
    hidden: Contents
    summary: str


@dataclass(frozen=True)
class Sides(Generic[Item]):
    """Each in the order of the source."""

    training: list[Item]
    validation: list[Item]
    test: list[Item]

    def summary(self, unit: str) -> str:
        return f"{len(self.training):,} training, {len(self.validation):,} validation, {len(self.test):,} hidden {unit}"


def deal(
    items: Sequence[Item],
    texts: Callable[[Item], Iterable[str]],
    secret: Secret,
    share: float,
    most: int,
    least: int,
    unevenness: Unevenness | None = None,
) -> Sides[Item]:
    """About `share` of the items for the test, or about `most` if that is fewer, and as many for validation.

    Items go together if any of their `texts` are near-copies. Where a group goes depends on the secret and
    its own words alone, so a passage that two assignments share is hidden in both. What was once handed out
    is never in the test. Items that are halved, and have a measure of `unevenness`, are halved as evenly as can be.
    """
    spelled = [[words(text) for text in texts(item)] for item in items]
    is_new = secret.may_hide(spelled)
    groups = _groups(spelled)
    largest = max(2.0, LARGEST_GROUP * min(share * len(items), most))
    free = [group for group in groups if len(group) <= largest]
    share = min(share, most / max(1, sum(map(len, free))))
    side = [0] * len(items)
    if unevenness and share == 0.5:
        new = [group for group in free if all(is_new[member] for member in group)]
        side = [1 + is_hidden for is_hidden in _evenest_half(len(items), new, secret, unevenness)]
    else:
        for group in free:
            name = " ".join(min(spelled[member][0] for member in group))
            draw = int.from_bytes(hmac.digest(secret.key, name.encode(), "sha256")[:6], "big") / 2**48
            is_hidden = draw < share and all(is_new[member] for member in group)
            for member in group:
                side[member] = 2 if is_hidden else 1 if draw >= 1 - share else 0
    sides = Sides(*([item for item, own in zip(items, side, strict=True) if own == each] for each in range(3)))
    if len(sides.test) < least <= len(sides.validation) and not all(is_new):
        raise StaffError(
            f"only {sum(is_new):,} of these {len(items):,} items have never been handed out, which is too few to hide "
            "a test in: bring new data. If no student ever got the earlier data, delete the course's history folder"
        )
    if min(len(sides.validation), len(sides.test)) < least:
        raise StaffError(
            f"there is too little to split: {sides.summary('items')}, and each needs {least}. "
            f"Bring about {4 * least / share:,.0f} that are not near-copies of each other. An item is a line of a "
            f"table, or about {PASSAGE:,} letters of running text"
        )
    return sides


def _evenest_half(count: int, groups: list[list[int]], secret: Secret, unevenness: Unevenness) -> list[bool]:
    """For each item, whether it is hidden: the best of many secret choices of `groups` that make up half the items."""
    rng = np.random.default_rng(list(hmac.digest(secret.key, b"halves", "sha256")))
    sizes, members = np.array([len(group) for group in groups], int), [each for group in groups for each in group]
    hidden = np.zeros((HALVINGS, count), bool)
    for row in hidden:
        order = rng.permutation(len(groups))
        row[members] = np.repeat((sizes[order].cumsum() <= count / 2)[order.argsort()], sizes)
    return hidden[unevenness(hidden).argmin() if hidden.any(1).all() else 0].tolist()


def split_text(folder: Path, secret: Secret) -> Split:
    """The folder's .txt files as one running text, dealt by the passage into train.txt and valid.txt."""
    if not (paths := text_files(folder)):
        raise StaffError(f"there is no .txt file in {folder}")
    text = "".join(map(read_book, paths))
    sides = deal(passages(text), lambda passage: [passage], secret, 0.05, most=200, least=2)
    training = "".join(sides.training)
    # No student's vocabulary could hold these. One that parts two words leaves a space.
    unseen = {ord(each): " " * (each.isspace() or each in "\u200b–—") for each in set(text) - set(training)}
    validation, test = ("".join(side).translate(unseen) for side in (sides.validation, sides.test))
    return Split({"train.txt": training, "valid.txt": validation}, {"valid.txt": test}, sides.summary("passages"))


def passages(text: str) -> list[str]:
    """`text` in pieces of whole lines, or of sentences where a line is long. A line's own words decide on a cut."""
    pieces, start = [], 0
    for line in re.finditer(r"[^\n]{0,2000}\n+|[^\n]{1,2000}[.?!] |[^\n]{1,2000} |[^\n]{1,2000}", text):
        letters = "".join(words(line[0]))
        if zlib.crc32(letters.encode()) % PASSAGE < len(letters) or line.end() == len(text):
            pieces.append(text[start : line.end()])
            start = line.end()
    return pieces


def words(text: str) -> Words:
    """Without case, accents or punctuation."""
    return tuple(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))))


def fingerprints(texts: Iterable[Words]) -> Fingerprints:
    """Numbers that near-copies have in common. They are the same on every machine, and don't give the text away."""
    keys = (" ".join(key).encode() for text in texts for key in _keys(text))
    return np.frombuffer(b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys), "<u8")


def _keys(text: Words) -> Iterator[Words]:
    """Two texts are near-copies if they have a key in common."""
    yield text
    if NEAR < len(text) <= 2 * RUN:  # a longer one has a whole run on one side of any word
        yield from (text[:gap] + text[gap + 1 :] for gap in range(len(text)))
    yield from (text[start : start + RUN] for start in range(len(text) - RUN + 1))


def _groups(spelled: list[Spelled]) -> list[list[int]]:
    """The items that near-copies connect. Keys are sorted as numbers, which need far less memory than a dict."""
    hashes, owners = array("q"), array("i")
    for index, texts in enumerate(spelled):
        hashes.extend(hash(key) for text in texts for key in _keys(text))
        owners.extend([index] * (len(hashes) - len(owners)))
    order = np.argsort(hashes)
    keys, items = np.asarray(hashes)[order], np.asarray(owners)[order]
    links = np.flatnonzero((keys[1:] == keys[:-1]) & (items[1:] != items[:-1]))
    leaders = list(range(len(spelled)))

    def leader(item: int) -> int:
        while leaders[item] != item:
            leaders[item] = leaders[leaders[item]]
            item = leaders[item]
        return item

    for one, other in zip(items[links], items[links + 1], strict=True):
        leaders[leader(int(one))] = leader(int(other))
    groups = defaultdict(list)
    for item in range(len(spelled)):
        groups[leader(item)].append(item)
    return list(groups.values())
