"""An RNN that reads a sentence and gives the probability that it is grammatical."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .. import load_weights
from .data import PADDING, Vocabulary, encode

WEIGHTS = Path(__file__).with_name("weights.th")


class SentenceClassifier(nn.Module):
    """A model from tokens (B, L) to probabilities (B,), which carries its vocabulary."""

    def __init__(self, vocabulary: Vocabulary, **settings: Any) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.config: dict[str, Any] = {"vocabulary": dict(vocabulary), **settings}  # load_model() builds from this

    @torch.no_grad()
    def predict(self, sentences: Sequence[str], batch_size: int = 128) -> Tensor:
        """The probability that each sentence is grammatical: (len(sentences),), on the CPU."""
        device = next(self.parameters()).device
        probabilities = torch.empty(len(sentences))
        for start in range(0, len(sentences), batch_size):
            tokens = encode(sentences[start : start + batch_size], self.vocabulary)
            probabilities[start : start + batch_size] = self(tokens.to(device)).flatten().cpu()
        return probabilities


class RNNEncoder(SentenceClassifier):
    """Embeddings, a recurrent network, and one output for the whole sentence."""

    def __init__(
        self, vocabulary: Vocabulary, embedding_size: int = 100, hidden_size: int = 50, num_layers: int = 2
    ) -> None:
        """Build an nn.Embedding with a row for each entry of `vocabulary`, an nn.RNN, and the output layer.

        The RNN reads in one direction, with ReLU and batch_first=True. Default initialisations will do.
        """
        super().__init__(vocabulary, embedding_size=embedding_size, hidden_size=hidden_size, num_layers=num_layers)
        # BEGIN SOLUTION
        self.embedding = nn.Embedding(len(vocabulary), embedding_size)
        self.rnn = nn.RNN(embedding_size, hidden_size, num_layers, nonlinearity="relu", batch_first=True)
        self.output = nn.Linear(hidden_size, 1)
        # END SOLUTION

    def init_hidden(self, batch_size: int) -> Tensor:
        """The RNN's state before the first word: zeros, (num_layers, batch_size, hidden_size)."""
        return next(self.parameters()).new_zeros(self.config["num_layers"], batch_size, self.config["hidden_size"])

    def forward(self, tokens: Tensor, hidden: Tensor | None = None) -> Tensor:
        """Tokens (B, L) to the probability that each row is grammatical, (B,).

        A row is one or more words, and then any amount of PADDING, which must not change its result.
        The RNN reads the words' embeddings, starting from `hidden`, or from `init_hidden` if that is
        None. Map its top layer's summary of the whole sentence to one score, and apply a sigmoid.
        """
        # BEGIN SOLUTION
        if hidden is None:
            hidden = self.init_hidden(len(tokens))
        states, _ = self.rnn(self.embedding(tokens), hidden)  # (B, L, hidden_size): the top layer's, word by word
        lengths = (tokens != PADDING).sum(1)  # (B,)
        rows = torch.arange(len(tokens), device=tokens.device)
        sentence = states[rows, lengths - 1]  # (B, hidden_size): after the last word, before any padding
        return self.output(sentence).squeeze(1).sigmoid()
        # END SOLUTION


def load_model(path: Path = WEIGHTS) -> SentenceClassifier:
    """The graded weights, or those at `path`, on the CPU and in eval mode."""
    return load_weights(path, RNNEncoder)
