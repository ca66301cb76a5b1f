# BEGIN STAFF
"""The encoder of --best: it reads a sentence from both ends, and scores the worst that it finds anywhere."""

import torch
from torch import Tensor, nn

from .data import PADDING, UNKNOWN, Vocabulary
from .model import SentenceClassifier


class BiLSTMEncoder(SentenceClassifier):
    """An LSTM in each direction, a layer that joins them at each word, and a maximum over the words.

    `lenience` is added to the score in eval mode. A model is surer of itself on new sentences than it
    should be, and most sentences are grammatical, so the close calls are best given to that side.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        embedding_size: int = 56,
        hidden_size: int = 128,
        num_layers: int = 1,
        lenience: float = 0.0,
    ) -> None:
        sizes = {"embedding_size": embedding_size, "hidden_size": hidden_size, "num_layers": num_layers}
        super().__init__(vocabulary, encoder="bilstm", lenience=lenience, **sizes)
        self.embedding = nn.Embedding(len(vocabulary), embedding_size)
        self.dropout = nn.Dropout(0.2)
        # Two LSTMs on padded rows are several times faster on a CPU than one bidirectional LSTM on packed rows.
        self.rightward = nn.LSTM(embedding_size, hidden_size, num_layers, batch_first=True)
        self.leftward = nn.LSTM(embedding_size, hidden_size, num_layers, batch_first=True)
        self.join = nn.Linear(2 * hidden_size, 2 * hidden_size)
        self.output = nn.Linear(2 * hidden_size, 1)

    def read(self, tokens: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """Each direction's states (B, L, hidden_size), the features of each word (B, L, any), and the logits (B,)."""
        is_word = tokens != PADDING
        if self.training:  # the rarer a word, the more often it stands in for the words that no training text holds
            rarity = tokens / len(self.vocabulary)
            tokens = tokens.masked_fill(torch.rand_like(rarity) < 0.02 + 0.2 * rarity, UNKNOWN)
        places = torch.arange(tokens.shape[1], device=tokens.device)
        mirrored = torch.where(is_word, is_word.sum(1, keepdim=True) - 1 - places, places)  # padding stays last
        words = self.dropout(self.embedding(tokens))
        states = [self.rightward(words)[0], _reorder(self.leftward(_reorder(words, mirrored))[0], mirrored)]
        features = self.join(torch.cat(states, 2)).relu() * is_word[:, :, None]
        return states, features, self.output(self.dropout(features.amax(1))).squeeze(1)

    def forward(self, tokens: Tensor) -> Tensor:
        """Tokens (B, L) to probabilities (B,). Padding changes nothing."""
        *_, logits = self.read(tokens)
        return (logits if self.training else logits + self.config["lenience"]).sigmoid()


def _reorder(x: Tensor, places: Tensor) -> Tensor:
    return x.gather(1, places[:, :, None].expand_as(x))


# END STAFF
