"""A Transformer with its tokenizer: Spanish text in, English text out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from .. import load_weights
from .data import pad
from .decoding import beam_search, greedy_decode
from .tokenizer import Tokenizer
from .transformer import Transformer

WEIGHTS = Path(__file__).with_name("weights.th")
MAX_SOURCE = 128  # tokens that are translated at once
HYPOTHESIS_TOKENS = 4096  # source tokens times the beam size in one batch, which bounds the cache's memory

_SENTENCE_BREAK = re.compile(r"(?<=\w{3}[.!?])(?<!Sra\.)(?<!Dra\.)(?<!Srta\.)(?<!Uds\.)\s+(?=[¿¡A-ZÁÉÍÓÚÑ])")


class Translator(Transformer):
    """The graded model. Change it as you like: the grader scores it through `translate` alone."""

    def __init__(self, tokenizer: bytes, beam_size: int = 1, **sizes: Any) -> None:
        """`tokenizer` comes from Tokenizer.learn, and `sizes` are the other arguments of Transformer."""
        self.tokenizer = Tokenizer(tokenizer)
        super().__init__(len(self.tokenizer), **sizes)
        self.config: dict[str, Any] = {"tokenizer": tokenizer, "beam_size": beam_size, **sizes}  # for load_model()

    def translate(self, sentences: Sequence[str]) -> list[str]:
        """One line of English for each Spanish text, whatever the others are. A blank text gives ""."""
        sources = [self._sources(text) for text in sentences]
        targets = iter(self.search([source for parts in sources for source in parts]))
        return [" ".join(self.tokenizer.decode(next(targets)) for _ in parts) for parts in sources]

    @torch.no_grad()
    def search(self, sources: Sequence[list[int]]) -> list[list[int]]:
        """The tokens of each source's translation. Sources of about one length are decoded together."""
        by_limit = defaultdict(list)
        for index in sorted(range(len(sources)), key=lambda index: len(sources[index])):
            by_limit[length_limit(sources[index])].append(index)
        beam_size = self.config["beam_size"]
        targets: dict[int, list[int]] = {}
        for limit, indices in by_limit.items():
            size = max(1, HYPOTHESIS_TOKENS // (beam_size * len(sources[indices[-1]])))
            for first in range(0, len(indices), size):
                batch = indices[first : first + size]
                source = pad([sources[index] for index in batch]).to(self.positions.device)
                if beam_size == 1:
                    found = greedy_decode(self, source, limit)
                else:
                    found = beam_search(self, source, limit, beam_size)
                targets.update(zip(batch, found, strict=True))
        return [targets[index] for index in range(len(sources))]

    def _sources(self, text: str) -> list[list[int]]:
        """The model learns from single sentences, so a longer text is translated piece by piece."""
        sentences = [self.tokenizer.encode_source(sentence) for sentence in _SENTENCE_BREAK.split(text)]
        return [tokens[at : at + MAX_SOURCE] for tokens in sentences for at in range(0, len(tokens), MAX_SOURCE)]


def length_limit(source: list[int]) -> int:
    """Twice the source's length and some more, rounded so that many sources share a limit."""
    return 16 * (len(source) // 8) + 24


def load_model(path: Path = WEIGHTS) -> Translator:
    """The graded weights, on the CPU and in eval mode."""
    return load_weights(path, Translator)
