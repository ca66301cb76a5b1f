"""Text to token ids and back, with one vocabulary of subwords for both languages. Change it as you like."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

PAD, BOS, EOS, UNK = 0, 1, 2, 3  # padding, beginning and end of a sentence, unknown character

_FIRST_LETTER = re.compile(r"[^\W\d_]")


class Tokenizer:
    """Byte-pair encoding (Sennrich et al., 2016).

    A sentence's capital is taken off, so that "Where" and "where" are one token, and `decode` puts it back.
    """

    def __init__(self, saved: bytes) -> None:
        """`saved` is what `learn` returned."""
        self._pieces = SentencePieceProcessor(model_proto=saved)

    @staticmethod
    def learn(pairs: Iterable[tuple[str, str]], vocab_size: int) -> bytes:
        """Learn about `vocab_size` subwords: fewer if the text runs out, more if its alphabet is larger."""
        words: Counter[str] = Counter()
        for spanish, english in pairs:
            words.update(f"{_recase(spanish, str.lower)} {_recase(english, str.swapcase)}".split())
        alphabet = set().union(*words)
        saved = io.BytesIO()
        SentencePieceTrainer.train(
            sentence_iterator=(f"{word[:200]}\t{count}" for word, count in words.items()), input_format="tsv",
            model_writer=saved, model_type="bpe", vocab_size=max(vocab_size, len(alphabet) + 5), hard_vocab_limit=False,
            character_coverage=1.0, normalization_rule_name="identity", unk_surface="", minloglevel=2, num_threads=1,
            pad_id=PAD, bos_id=BOS, eos_id=EOS, unk_id=UNK,
        )  # fmt: skip
        return saved.getvalue()

    def __len__(self) -> int:
        return int(self._pieces.vocab_size())

    def encode_source(self, spanish: str) -> list[int]:
        """Token ids, without BOS or EOS, and without the characters that the training text lacks."""
        tokens = self._encode(_recase(spanish, str.lower))
        return self._encode(self._pieces.decode(tokens)) if UNK in tokens else tokens

    def encode_target(self, english: str) -> list[int]:
        """Token ids, without BOS or EOS."""
        return self._encode(_recase(english, str.swapcase))

    def decode(self, tokens: list[int]) -> str:
        """The inverse of `encode_target`."""
        return _recase(self._pieces.decode(tokens), str.swapcase)

    def label(self, token: int) -> str:
        """A token as it is shown in a picture."""
        return str(self._pieces.id_to_piece(token)).replace("▁", "_")

    def _encode(self, text: str) -> list[int]:
        return [token for word in text.split() for token in _tokens_of(word, self._pieces)]


@lru_cache(maxsize=20_000)  # no subword spans two words, and most words come again and again
def _tokens_of(word: str, pieces: SentencePieceProcessor) -> tuple[int, ...]:
    return tuple(pieces.encode(word))


def _recase(text: str, change: Callable[[str], str]) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    letter = _FIRST_LETTER.search(text)
    return text.replace(letter[0], change(letter[0]), 1) if letter else text
