"""The model: look up the words of a description, and compose them into a vector near its head word's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import load_weights
from .encoders import BagOfWords, RecurrentEncoder
from .examples import words_of
from .vectors import WordVectors, matching

WEIGHTS = Path(__file__).with_name("weights.th")
ENDINGS = (("'s", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"))


def make_encoder(encoder_type: str, input_size: int, hidden_size: int, output_size: int) -> nn.Module:
    """The encoder that --encoder_type names. An encoder of your own goes here, and in the flag's choices."""
    if encoder_type == "bow":
        return BagOfWords(input_size, output_size)
    return RecurrentEncoder(input_size, hidden_size, output_size)


class DefinitionModel(nn.Module):
    """Maps descriptions into the space of the head words' pretrained vectors."""

    head_vectors: Tensor  # (heads, width)

    def __init__(
        self,
        table: WordVectors,
        encoder_type: str = "recurrent",
        input_words: list[str] | None = None,
        embedding_size: int = 128,
        hidden_size: int = 256,
        max_seq_len: int = 20,
    ) -> None:
        """Set up the head vectors, the input vectors and the encoder (see make_encoder).

        self.head_vectors is the first table.heads rows of table.vectors. With `input_words`, the model learns
        a vector of `embedding_size` for each of them, and token i is input_words[i]. With None, which is
        --pretrained_input, token i is row i of table.vectors. No token is set aside for padding.

        Pretrained vectors follow the model to its device, but are never trained, and are left out of
        state_dict(), which they would make 100 MB large: see `persistent` in nn.Module.register_buffer.
        """
        super().__init__()
        self.config: dict[str, Any] = {  # for load_model()
            "landmarks": table.landmarks(),
            "encoder_type": encoder_type,
            "input_words": input_words,
            "embedding_size": embedding_size,
            "hidden_size": hidden_size,
            "max_seq_len": max_seq_len,
        }
        self.head_words = table.words[: table.heads]
        self.token_of = table.rows if input_words is None else {word: i for i, word in enumerate(input_words)}
        # BEGIN SOLUTION
        self.register_buffer("head_vectors", table.vectors[: table.heads], persistent=False)
        self.input_vectors: Tensor  # (tokens, input_size)
        if input_words is None:
            self.register_buffer("input_vectors", table.vectors, persistent=False)
        else:
            # Small first values, so that what training adds soon counts for more than the random start.
            self.input_vectors = nn.Parameter(0.1 * torch.randn(len(input_words), embedding_size))
        self.encoder = make_encoder(encoder_type, self.input_vectors.shape[1], hidden_size, table.width)
        # END SOLUTION

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """Tokens (B, T), of which row b has lengths[b] real ones and then padding, to vectors (B, width)."""
        # BEGIN SOLUTION
        words = F.embedding(tokens, self.input_vectors)  # (B, T, input_size)
        return self.encoder(words, lengths)
        # END SOLUTION

    def tokenize(self, description: str) -> list[int]:
        """The tokens of the first max_seq_len known words. An unknown word counts as its stem, if that is known."""
        token_of = self.token_of
        tokens = (token_of[word] if word in token_of else self._stem_token(word) for word in words_of(description))
        return [token for token in tokens if token is not None][: self.config["max_seq_len"]]

    def _stem_token(self, word: str) -> int | None:
        stems = (word.removesuffix(ending) + rest for ending, rest in ENDINGS if word.endswith(ending))
        return next((self.token_of[stem] for stem in stems if stem in self.token_of), None)

    def pad(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Lists of tokens as forward() takes them, on the model's device."""
        lengths = [len(row) for row in rows]
        longest, device = max(lengths), self.head_vectors.device
        tokens = [[*row] + [0] * (longest - len(row)) for row in rows]
        return torch.tensor(tokens, device=device), torch.tensor(lengths, device=device)

    @torch.no_grad()
    def encode(self, descriptions: Sequence[str]) -> Tensor:
        """A vector for each description, (n, width). One with no known word gets zeros. The grader calls this."""
        rows = [self.tokenize(description) for description in descriptions]
        vectors = self.head_vectors.new_zeros(len(rows), self.head_vectors.shape[1])
        if known := [i for i, row in enumerate(rows) if row]:
            vectors[known] = self(*self.pad([rows[i] for i in known])).to(vectors)
        return vectors


def load_model(path: Path = WEIGHTS, table: WordVectors | None = None) -> DefinitionModel:
    """The graded weights, on the CPU and in eval mode, with the word vectors in data/dictionary."""
    return load_weights(path, lambda landmarks, **config: DefinitionModel(matching(table, landmarks), **config))
