"""The encoder of --best: it reads a sentence from both ends, and scores the worst that it finds anywhere."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from homework import load_weights
from homework.acceptability.data import PADDING, UNKNOWN, Vocabulary
from homework.acceptability.model import RNNEncoder, SentenceClassifier

WEIGHTS = Path(__file__).with_name("weights.th")


class BiLSTMEncoder(SentenceClassifier):
    """Layers of an LSTM in each direction, and then each feature's maximum over the words.

    `lenience` is added to the score in eval mode. A model is surer of itself on new sentences than it
    should be, and most sentences are grammatical, so the close calls are best given to that side.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        embedding_size: int = 48,
        hidden_size: int = 64,
        num_layers: int = 2,
        lenience: float = 0.0,
    ) -> None:
        sizes = {"embedding_size": embedding_size, "hidden_size": hidden_size, "num_layers": num_layers}
        super().__init__(vocabulary, encoder="bilstm", lenience=lenience, **sizes)
        self.embedding = nn.Embedding(len(vocabulary), embedding_size)
        self.dropout = nn.Dropout(0.2)
        # Two LSTMs on padded rows are several times faster on a CPU than one bidirectional LSTM on packed rows.
        widths = [embedding_size] + [2 * hidden_size] * (num_layers - 1)
        self.rightward = nn.ModuleList(nn.LSTM(width, hidden_size, batch_first=True) for width in widths)
        self.leftward = nn.ModuleList(nn.LSTM(width, hidden_size, batch_first=True) for width in widths)
        self.output = nn.Linear(2 * hidden_size, 1)

    def read(self, tokens: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """The first layer's states in each direction, (B, L, hidden_size), the top layer's, joined, and the logits."""
        is_word = tokens != PADDING
        if self.training:  # the rarer a word, the more often it stands in for the words that no training text holds
            rarity = tokens / len(self.vocabulary)
            tokens = tokens.masked_fill(torch.rand_like(rarity) < 0.02 + 0.2 * rarity, UNKNOWN)
        places = torch.arange(tokens.shape[1], device=tokens.device)
        mirrored = torch.where(is_word, is_word.sum(1, keepdim=True) - 1 - places, places)  # padding stays last
        x, layers = self.dropout(self.embedding(tokens)), []
        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            layers.append([rightward(x)[0], _reorder(leftward(_reorder(x, mirrored))[0], mirrored)])
            x = torch.cat(layers[-1], 2)
        sentence = x.masked_fill(~is_word[:, :, None], -1).amax(1)  # an LSTM's output is above -1
        return layers[0], x, self.output(self.dropout(sentence)).squeeze(1)

    def forward(self, tokens: Tensor) -> Tensor:
        """Tokens (B, L) to probabilities (B,). Padding changes nothing."""
        *_, logits = self.read(tokens)
        return (logits if self.training else logits + self.config["lenience"]).sigmoid()


def _reorder(x: Tensor, places: Tensor) -> Tensor:
    return x.gather(1, places[:, :, None].expand_as(x))


Encoder = RNNEncoder | BiLSTMEncoder


def build_encoder(vocabulary: Vocabulary, encoder: str = "rnn", lenience: float = 0.0, **sizes: Any) -> Encoder:
    if encoder == "bilstm":
        return BiLSTMEncoder(vocabulary, **sizes, lenience=lenience)
    return RNNEncoder(vocabulary, **sizes)


def load_model(path: Path = WEIGHTS) -> Encoder:
    """The tuned weights, or either encoder's at `path`, on the CPU and in eval mode."""
    return load_weights(path, build_encoder)
