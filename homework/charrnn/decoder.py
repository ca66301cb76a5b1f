"""The network that predicts each character from those before it."""

import string
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .gru import GRU

all_characters = string.printable

GRUS: dict[str, type[nn.Module]] = {"own": GRU, "torch": nn.GRU}  # the choices of --gru


def char_tensor(string: str, vocab: str = all_characters) -> Tensor:
    """Each character's index in `vocab`, as a long tensor (len(string),). The string may be empty.

    Raises ValueError for a character that is not in `vocab`.
    """
    # BEGIN SOLUTION
    if unknown := set(string) - set(vocab):
        raise ValueError(f"{min(unknown)!r} is not in the vocabulary")
    return torch.tensor([vocab.index(character) for character in string], dtype=torch.long)
    # END SOLUTION


class Decoder(nn.Module):
    """An embedding of each character, layers of GRU, and a linear layer that scores the next character."""

    first: Tensor  # (V,) log-probabilities for a character with nothing before it; the training run counts them

    def __init__(
        self, vocab: str = all_characters, hidden_size: int = 100, n_layers: int = 1, gru: str = "own"
    ) -> None:
        """Build the layers for the V characters of `vocab`. The recurrent one is of the class GRUS[gru].

        Add arguments as you like, but give each a default and put it in `config`.
        """
        super().__init__()
        self.vocab, self.hidden_size, self.n_layers = vocab, hidden_size, n_layers
        self.config: dict[str, Any] = {"vocab": vocab, "hidden_size": hidden_size, "n_layers": n_layers, "gru": gru}
        self.register_buffer("first", torch.zeros(len(vocab)).log_softmax(0))
        # BEGIN SOLUTION
        self.embedding = nn.Embedding(len(vocab), hidden_size)
        self.gru = GRUS[gru](hidden_size, hidden_size, n_layers)
        self.output = nn.Linear(hidden_size, len(vocab))
        # END SOLUTION

    def init_hidden(self, batch_size: int = 1) -> Any:
        """The state before any text: zeros (n_layers, batch_size, hidden_size), on the model's device."""
        # BEGIN SOLUTION
        return torch.zeros(self.n_layers, batch_size, self.hidden_size, device=self.first.device)
        # END SOLUTION

    def forward(self, inp: Tensor, hidden: Any) -> tuple[Tensor, Any]:
        """Read the next L characters of each of the B texts whose state is `hidden`.

        `inp` holds their indices, (L, B). An axis of size 1 may be left out, so one character of one
        text is a single number. Returns the logits for the character after each one, (L * B, V) in the
        order of inp.flatten(), and the new state.
        """
        # BEGIN SOLUTION
        batch_size = hidden.shape[1]
        embedded = self.embedding(inp.reshape(-1, batch_size))  # (L, B, hidden_size)
        states, hidden = self.gru(embedded, hidden)  # (L, B, hidden_size)
        logits = self.output(states)  # (L, B, V)
        return logits.flatten(0, 1), hidden
        # END SOLUTION

    def predict_all(self, text: str) -> Tensor:
        """Log-probabilities (V, len(text) + 1). Column i is for the character after text[:i]."""
        return self.predict_batch([text])[0]

    def predict_batch(self, texts: Sequence[str]) -> list[Tensor]:
        """predict_all of each text, computed side by side."""
        inp = pad_sequence([char_tensor(text, self.vocab) for text in texts]).to(self.first.device)  # (L, B)
        log_probs = self.first.expand(1, len(texts), -1)
        if len(inp):
            logits, _ = self(inp, self.init_hidden(len(texts)))
            log_probs = torch.cat([log_probs, logits.log_softmax(1).unflatten(0, inp.shape)])
        return [log_probs[: len(text) + 1, row].T for row, text in enumerate(texts)]
