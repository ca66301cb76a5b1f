"""Four ways to read a name, behind one interface."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .. import load_weights
from .encoding import str_to_tensor, unicode_to_ascii, vocabulary

WEIGHTS = Path(__file__).with_name("weights.th")
MODELS = ("rnn", "gru", "lstm", "cnn")
CNN_LENGTH = 20  # a CNN's input_length if none is given: its linear layer needs one


class NameClassifier(nn.Module):
    """Scores each of `classes` for a name."""

    def __init__(
        self,
        classes: Sequence[str],
        model: str = "rnn",
        hidden_layer_size: int = 128,
        num_layers: int = 1,
        input_length: int | None = None,
    ) -> None:
        """Build `num_layers` layers of the kind that `model` names, and a linear layer on top.

        "rnn", "gru" and "lstm" are nn.RNN, nn.GRU and nn.LSTM, with `hidden_layer_size` units. "cnn" is
        nn.Conv1d with `hidden_layer_size` channels and a width of 3, each followed by a nonlinearity;
        it must work for every `self.input_length` from 1 up, so pad the convolutions.
        """
        super().__init__()
        if model not in MODELS:
            raise ValueError(f"model must be one of {', '.join(MODELS)}, not {model!r}")
        self.classes = list(classes)
        self.input_length = input_length or (CNN_LENGTH if model == "cnn" else None)
        self.config: dict[str, Any] = {  # for load_model()
            "classes": self.classes,
            "model": model,
            "hidden_layer_size": hidden_layer_size,
            "num_layers": num_layers,
            "input_length": self.input_length,
            "trained_on": vocabulary,
        }
        # BEGIN SOLUTION
        self.layers: nn.Module
        if model == "cnn":
            self.layers = nn.Sequential()
            for depth in range(num_layers):
                channels = hidden_layer_size if depth > 0 else len(vocabulary)
                self.layers.append(nn.Conv1d(channels, hidden_layer_size, kernel_size=3, padding=1))
                self.layers.append(nn.ReLU())
            features = hidden_layer_size * self.config["input_length"]  # every channel at every position
        else:
            recurrent = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}[model]
            self.layers = recurrent(len(vocabulary), hidden_layer_size, num_layers)
            features = hidden_layer_size
        self.output = nn.Linear(features, len(self.classes))
        # END SOLUTION

    def forward(self, x: Tensor) -> Tensor:
        """What str_to_tensor(names, self.input_length) returns, (L, B, V), to logits (B, len(self.classes)).

        A name's scores depend on all of that name, and not on the others in the batch, however long
        they are. So read a recurrent layer where the name ends, before it has run over the padding.
        A name that was cut off has no END, and ends at position L - 1.
        """
        # BEGIN SOLUTION
        if self.config["model"] == "cnn":
            channels = self.layers(x.permute(1, 2, 0))  # (B, V, L) to (B, hidden, L)
            return self.output(channels.flatten(1))
        states, _ = self.layers(x)  # (L, B, hidden): the last layer's state after each position
        lengths = x.sum(dim=(0, 2)).long()  # (B,): a character adds 1 to the sum, and padding adds 0
        batch = torch.arange(len(lengths), device=x.device)
        return self.output(states[lengths - 1, batch])  # for name b, the state at position lengths[b] - 1
        # END SOLUTION

    def predict(self, names: Sequence[str]) -> Tensor:
        """Log-probabilities (len(names), len(self.classes)) for one or more names, as people write them.

        A name may have accents, or no Latin letters at all. Names are cut or padded to self.input_length.
        The model may be on any device, and the result is on the same one.
        """
        # BEGIN SOLUTION
        x = str_to_tensor([unicode_to_ascii(name) for name in names], self.input_length)
        return self(x.to(self.output.weight.device)).log_softmax(dim=1)
        # END SOLUTION


def load_model(path: Path = WEIGHTS) -> NameClassifier:
    """The graded weights, or those at `path`, on the CPU and in eval mode."""

    def rebuild(trained_on: str = vocabulary, **config: Any) -> NameClassifier:
        if trained_on != vocabulary:
            raise ValueError(f"the weights in {path} were made for another vocabulary: train the model again")
        return NameClassifier(**config)

    return load_weights(path, rebuild)
