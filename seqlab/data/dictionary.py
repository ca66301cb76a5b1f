"""The reverse dictionary's data: files of head words with their descriptions, and the table of word vectors."""

import csv
import hashlib
import re
import subprocess
import sys
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import DataError, read_text

TRAINING = "train.tok"
EVALUATION = ("concept_descriptions.tok", "valid.tok")  # the first of them that a folder has
TABLE = "vectors.npz"
BUILT_IN = Path("data/dictionary")
HUB_MODEL = "sentence-transformers/all-MiniLM-L6-v2"  # makes the built-in vectors

HEAD_NAMES = {"word", "words", "head", "head word", "headword", "term", "lemma", "target"}
TEXT_NAMES = {"definition", "definitions", "description", "descriptions", "gloss", "meaning", "text"}
TOP_LINES = 10  # a header is among the first so many lines
SAMPLE = 1000  # lines, from which a file's layout is worked out

_LETTER = re.compile(r"\w")
_BETWEEN_WORDS = re.compile(r"[^a-z \w](?:(?<!\w')|(?!\w))")  # any mark but an apostrophe in a word; a-z is for speed
_HEAD = re.compile(r"\w+(?:['’-]\w+)*")
_ENTRY = re.compile(rf"({_HEAD.pattern})[ \t,;:|]*(.*)")
_FILLED = re.compile(r"(?!\s*#)\W*\w")  # a line that has a word and is no comment
# A table's line has a tab, or a mark that sets off its first word or its last.
_MARKS = (re.compile("(\t)"), re.compile(r"""^\W*[\w'’-]+["”]? *([,;:|])"""), re.compile(r'([,;|])"?[\w-]+"?$'))
_ID = re.compile(r"\W*[a-z]{0,3}[-_]?\d+\W*", re.IGNORECASE)

Row = tuple[int, list[str]]  # a line's number, and its cells


class Pair(NamedTuple):
    head: str
    description: str  # words in lower case with single spaces between, and never the head word


def words_in(text: str) -> list[str]:
    return _BETWEEN_WORDS.sub(" ", _folded(unicodedata.normalize("NFC", text))).split()


def pair_of(head: str, text: str) -> Pair:
    return Pair(head, _without(head, text))


def _without(head: str, text: str) -> str:
    """The head word is removed from its own description, where it would give the answer away."""
    words = words_in(text)
    return " ".join([word for word in words if word != head] if head in words else words)


def read_pairs(path: Path) -> list[Pair]:
    return [pair_of(head, text) for head, text in _entries(path)]


def read_entries(path: Path) -> list[tuple[str, str]]:
    """Each head word, with its description as it was written."""
    return [(head, " ".join(text.split())) for head, text in _entries(path)]


def _entries(path: Path) -> Iterator[tuple[str, str]]:
    """A line is a head word and then its description, or a row of a table with those two columns.

    These are passed over: lines that begin with #, a header and what is above it, ids, and a word alone.
    """
    lines = read_text(path).split("\n")
    marks = Counter(_mark_of(line.strip(" ")) for line in islice(filter(_FILLED.match, lines), SAMPLE))
    mark = max(marks, key=lambda mark: (marks[mark], not mark), default="")
    if mark:
        numbered = ((number, line.strip(" ")) for number, line in enumerate(lines, 1) if _FILLED.match(line))
        entries = _columns(path, [(number, _cells(path, number, line, mark)) for number, line in numbered])
    else:
        entries = _first_words(list(filter(_FILLED.match, lines)))
    described = (entry for entry in entries if _LETTER.search(entry[1]))
    if not (first := next(described, None)):
        raise DataError(f"{path} has no line with a head word and a description, such as: fawn a young deer")
    return chain([first], described)


def _mark_of(line: str) -> str:
    return next((match[1] for mark in _MARKS if (match := mark.search(line))), "")


def _first_words(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Of plain lines."""
    headers = {f"{number}{head} {text}" for number in ("", "id ") for head in HEAD_NAMES for text in TEXT_NAMES}
    start = next((i + 1 for i, line in enumerate(lines[:TOP_LINES]) if _name(line) in headers), 0)
    has_ids = _are_ids([line.split()[0] for line in lines[start : start + SAMPLE]])
    for line in lines[start:]:
        text = line.split(None, 1)[-1] if has_ids and _ID.fullmatch(line.split()[0]) else line
        if entry := _ENTRY.search(text):
            yield _folded(entry[1]), entry[2]


def _cells(path: Path, number: int, line: str, mark: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
    except csv.Error as error:
        raise DataError(f"{path}, line {number}: {error}") from None
    return [cell if _LETTER.search(cell) else "" for cell in cells]


def _columns(path: Path, rows: list[Row]) -> Iterator[tuple[str, str]]:
    """Of a table. A head word of several words is joined by underscores, as in WordNet."""
    rows = _without_header(rows)
    while rows and len(rows[0][1]) < 2:  # a title
        del rows[0]
    if _are_ids([cells[0] for _, cells in rows]):
        rows = [(number, cells[1:]) for number, cells in rows if cells[1:]]
    advice = "name the two columns to read in a header: word, definition"
    if len(rows) > 1 and len(widths := {len(cells) for _, cells in rows}) == 1 and max(widths) > 2:
        raise DataError(f"{path} has {max(widths)} columns of text: {advice}")
    if 2 * sum(len(_HEAD.findall(cells[0])) > 2 for _, cells in rows) > len(rows):
        raise DataError(f"{path} has phrases in its first column, where the head words belong: {advice}")
    for number, (head, *text) in rows:
        if not (words := _HEAD.findall(_folded(head))) or (len(words) > 1 and not text):
            raise DataError(f"{path}, line {number}: expected a head word and a description, each in its own column")
        yield "_".join(words), " ".join(text)


def _without_header(rows: list[Row]) -> list[Row]:
    """The two columns that a header names. With no header, the cells that are not empty."""
    for i, (_, header) in enumerate(rows[:TOP_LINES]):
        names = [_name(cell) for cell in header]
        heads, texts = ([at for at, name in enumerate(names) if name in kind] for kind in (HEAD_NAMES, TEXT_NAMES))
        if heads and texts:
            head, text = heads[0], texts[0]
            end = None if text == len(names) - 1 else text + 1  # the last column may hold the mark, unquoted
            body = (row for row in rows[i + 1 :] if row[1] != header)
            return [(number, ["".join(cells[head : head + 1]), " ".join(cells[text:end])]) for number, cells in body]
    return [(number, [cell for cell in cells if cell]) for number, cells in rows]


def _are_ids(cells: list[str]) -> bool:
    return 2 * sum(_ID.fullmatch(cell) is not None for cell in cells[:SAMPLE]) > len(cells[:SAMPLE])


def _name(text: str) -> str:
    return " ".join(words_in(text.replace("_", " ")))


def _folded(text: str) -> str:
    return text.lower().replace("’", "'")


@dataclass(frozen=True)
class Table:
    """vectors.npz: the pretrained vector of every word. The head words, which are the ones to rank, come first."""

    words: list[str]
    vectors: NDArray[np.float16]  # (words, width)
    counts: NDArray[np.int32]  # (words,): how common each word is
    heads: int

    def save(self, path: Path) -> None:
        words = np.frombuffer("\n".join(self.words).encode(), dtype=np.uint8)
        np.savez(path, words=words, vectors=self.vectors, counts=self.counts, heads=self.heads)

    @classmethod
    def load(cls, path: Path) -> "Table":
        with reading_table(path), np.load(path) as arrays:
            words = arrays["words"].tobytes().decode().split("\n")
            return cls(words, arrays["vectors"], arrays["counts"], int(arrays["heads"]))


@contextmanager
def reading_table(path: Path) -> Iterator[None]:
    """Gives one line for each way in which numpy can fail to read the table at `path`."""
    try:
        yield
    except OSError as error:
        raise DataError(f"cannot read the word vectors at {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise DataError(f"{path} is damaged, or is not a table of word vectors: delete it and make it again") from None


def read_sentence_model(name: str, offline: str) -> tuple[Any, Any]:
    """The tokenizer and the model of a Hugging Face folder, or of a name on the hub. `offline` is the cure for no hub.

    This takes seconds, and imports torch: only what makes or searches word vectors calls it.
    """
    try:
        import transformers
        from huggingface_hub import snapshot_download
    except ImportError as error:
        missing = f"the model {name} needs transformers ({error})"
        raise DataError(f'{missing}: pip install -e ".[data]", or in a handout, pip install transformers') from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    try:
        folder = name if Path(name).is_dir() else snapshot_download(name, allow_patterns=files)
    except Exception as error:  # the client passes on the errors of its HTTP library
        cause = f"cannot download {name} from huggingface.co ({type(error).__name__})"
        raise DataError(f"{cause}: try again when online, or {offline}") from None
    if not Path(folder, "config.json").is_file():
        raise DataError(f"{name} is not a whole Hugging Face model: it needs its config, tokenizer and weights")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        return tokenizer, transformers.AutoModel.from_pretrained(folder).float().eval()
    except Exception as error:  # each missing or damaged file has an error of its own, and so has a broken install
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        raise DataError(f"transformers {transformers.__version__} cannot load {name} ({cause})") from None


def first_of(folder: Path, *names: str) -> Path | None:
    """The first of these files that the folder has."""
    return next((folder / name for name in names if (folder / name).is_file()), None)


@dataclass
class Sources:
    """Which files a training command reads. What its data folders lack is taken from the built-in data."""

    folders: list[Path]
    built_in: Callable[[], Path]  # gives that folder, and builds it if it is missing
    embeddings_path: str | None  # other word vectors
    cache: Path  # for tables that are made from those

    def __post_init__(self) -> None:
        for folder in self.folders:
            if not first_of(folder, TRAINING, *EVALUATION, TABLE):
                raise DataError(f"{folder} is not a folder with {TRAINING}, {', '.join(EVALUATION)} or {TABLE}")

    @property
    def training(self) -> list[Path]:
        return self._own(TRAINING) or [self._borrowed(TRAINING)]

    @property
    def evaluation(self) -> list[Path]:
        own = self._own(*EVALUATION)
        if not own and (training := self._own(TRAINING)):
            raise DataError(f"{training[0].parent} has no valid.tok: move some lines of {TRAINING} into one")
        return own or [self._borrowed("valid.tok")]

    @property
    def table(self) -> Path:
        if self.embeddings_path:
            return self._prepared / TABLE
        return (self._own(TABLE) or [self.built_in() / TABLE])[0]

    def definitions(
        self, head_words: Collection[str], at_most: int | None = None, make: Callable[[str, str], Any] = Pair
    ) -> list[Any]:
        """The training pairs of these head words, or so many of them, evenly spread, as make(head, description)."""
        known, entries = set(head_words), chain.from_iterable(map(_entries, self.training))
        if not (pairs := [make(head, _without(head, text)) for head, text in entries if head in known]):
            raise DataError(f"no head word of {self.training[0]} has a vector in {self.table}")
        count = min(len(pairs), at_most or len(pairs))
        return pairs if count == len(pairs) else [pairs[i * len(pairs) // count] for i in range(count)]

    def held_out(self) -> list[Pair]:
        return [pair for path in self.evaluation for pair in read_pairs(path)]

    def _own(self, *names: str) -> list[Path]:
        return [path for folder in self.folders if (path := first_of(folder, *names))]

    def _borrowed(self, name: str) -> Path:
        """A built-in file. With vectors of the user's own, nothing is downloaded for the sake of it."""
        return (self._prepared if self.embeddings_path and not BUILT_IN.is_dir() else self.built_in()) / name

    @cached_property
    def _prepared(self) -> Path:
        """A folder with the table for `embeddings_path`, and with WordNet's definitions if there are no others."""
        source = Path(str(self.embeddings_path))
        if not source.exists():
            raise DataError(f"--embeddings_path {source}: there is no such file or folder")
        pairs = [*self.training, *self.evaluation] if self._own(TRAINING) else sorted(BUILT_IN.glob("*.tok"))
        files = [*pairs, *(sorted(filter(Path.is_file, source.iterdir())) if source.is_dir() else [source])]
        versions = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        folder = self.cache / hashlib.sha256(ascii(versions).encode()).hexdigest()[:16]
        if not (folder / TABLE).exists():  # the grader owns the making of data, and says why it failed
            command = [sys.executable, "-m", "grader.assignments.dictionary.prepare", str(folder)]
            command += [f"--embeddings_path={source}", *(["--pairs", *map(str, pairs)] if pairs else [])]
            if subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
                raise SystemExit(2)
        return folder
