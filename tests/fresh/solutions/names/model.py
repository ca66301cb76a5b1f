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
        self.kind = model
        if model == "cnn":
            layers = []
            for i in range(num_layers):
                layers.append(nn.Conv1d(hidden_layer_size if i else len(vocabulary), hidden_layer_size, 3, padding=1))
                layers.append(nn.ReLU())
            self.cnn = nn.Sequential(*layers)
            self.output = nn.Linear(hidden_layer_size * self.input_length, len(self.classes))
        else:
            layer = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}[model]
            self.rnn = layer(len(vocabulary), hidden_layer_size, num_layers)
            self.output = nn.Linear(hidden_layer_size, len(self.classes))

    def forward(self, x: Tensor) -> Tensor:
        """What str_to_tensor(names, self.input_length) returns, (L, B, V), to logits (B, len(self.classes)).

        A name's scores depend on all of that name, and not on the others in the batch, however long
        they are. So read a recurrent layer where the name ends, before it has run over the padding.
        """
        if self.kind == "cnn":
            return self.output(self.cnn(x.permute(1, 2, 0)).flatten(1))
        states, _ = self.rnn(x)
        last = x.sum(dim=(0, 2)).long() - 1
        return self.output(states[last, torch.arange(x.size(1))])

    def predict(self, names: Sequence[str]) -> Tensor:
        """Log-probabilities (len(names), len(self.classes)) for one or more names, as people write them.

        A name may have accents, or no Latin letters at all. Names are cut or padded to self.input_length.
        """
        x = str_to_tensor([unicode_to_ascii(name) for name in names], self.input_length)
        return self(x.to(self.output.weight.device)).log_softmax(dim=1)


def load_model(path: Path = WEIGHTS) -> NameClassifier:
    """The graded weights, or those at `path`, on the CPU and in eval mode."""

    def rebuild(trained_on: str = vocabulary, **config: Any) -> NameClassifier:
        if trained_on != vocabulary:
            raise ValueError(f"the weights in {path} were made for another vocabulary: train the model again")
        return NameClassifier(**config)

    return load_weights(path, rebuild)
