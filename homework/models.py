"""Language models over 28 characters: two baselines, and a temporal convolutional network."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import load_weights
from .utils import indices, one_hot, vocab

WEIGHTS = Path(__file__).with_name("tcn.th")


class LanguageModel:
    """A distribution over the next character, given those before it. Subclasses write `predict_all`."""

    @abstractmethod
    def predict_all(self, some_text: str) -> Tensor:
        """Log-probabilities (28, len(some_text) + 1). Column i is for the character after some_text[:i]."""
        raise NotImplementedError(f"{type(self).__name__}.predict_all is not written yet")

    def predict_next(self, some_text: str) -> Tensor:
        """Log-probabilities (28,) for the character after `some_text`, which may be empty."""
        return self.predict_all(some_text)[:, -1]


class Bigram(LanguageModel):
    """Looks at the previous character only. Its table is counted from the built-in training text."""

    first: Tensor  # (28,)
    transition: Tensor  # (28, 28), with a row for each previous character

    def __init__(self) -> None:
        self.first, self.transition = torch.load(Path(__file__).with_name("bigram.th"), weights_only=True)

    def predict_all(self, some_text: str) -> Tensor:
        return torch.cat([self.first[None], self.transition[indices(some_text)]]).T


class AdjacentLanguageModel(Bigram):
    """Favours the characters that lie near the previous one in the alphabet."""

    def __init__(self) -> None:
        place = torch.arange(len(vocab), dtype=torch.float32)
        self.first = torch.zeros(len(vocab)).log_softmax(0)
        self.transition = (-0.5 * (place[:, None] - place).abs()).log_softmax(1)


class TCN(nn.Module, LanguageModel):
    """A temporal convolutional network (Bai et al., 2018): dilated causal blocks, then a score for each character."""

    class CausalConv1dBlock(nn.Module):
        """A causal convolution and a nonlinearity. A residual connection helps."""

        def __init__(self, in_channels: int, out_channels: int, kernel_size: int, dilation: int) -> None:
            """The output at time t sees `kernel_size` inputs: at t, t - dilation, t - 2 dilation, ..."""
            super().__init__()
            # BEGIN SOLUTION
            # The window reaches this far back. With as many zeros on the left, it ends at t and never passes it.
            self.pad = nn.ConstantPad1d(((kernel_size - 1) * dilation, 0), 0.0)
            self.convolution = nn.Conv1d(in_channels, out_channels, kernel_size, dilation=dilation)
            # The input is added to the output, so it needs the same number of channels.
            self.shortcut = nn.Identity() if in_channels == out_channels else nn.Conv1d(in_channels, out_channels, 1)
            # END SOLUTION

        def forward(self, x: Tensor) -> Tensor:
            """(B, in_channels, L) to (B, out_channels, L). No output depends on a later input."""
            # BEGIN SOLUTION
            return self.shortcut(x) + F.relu(self.convolution(self.pad(x)))
            # END SOLUTION

    def __init__(self, channels: int = 128, dilations: Sequence[int] = (1, 2, 4, 1, 2)) -> None:
        """Build the blocks, the output layer, and an nn.Parameter for the first character's distribution.

        Change the arguments as you like, but give each a default: the grader calls TCN().
        """
        super().__init__()
        self.config = {"channels": channels, "dilations": list(dilations)}  # saved with the weights, for load_model()
        # BEGIN SOLUTION
        self.first = nn.Parameter(torch.zeros(len(vocab)))
        self.blocks = nn.Sequential()
        in_channels = len(vocab)
        for dilation in dilations:
            self.blocks.append(self.CausalConv1dBlock(in_channels, channels, kernel_size=3, dilation=dilation))
            in_channels = channels
        self.output = nn.Conv1d(channels, len(vocab), kernel_size=1)
        # END SOLUTION

    def forward(self, x: Tensor) -> Tensor:
        """One-hot text (B, 28, L) to logits or log-probabilities (B, 28, L + 1). L may be 0.

        Column i is for character i, and depends on the characters before i only.
        """
        # BEGIN SOLUTION
        batch_size, _, length = x.shape
        first = self.first[None, :, None].expand(batch_size, -1, -1)  # (B, 28, 1)
        if length == 0:  # a convolution can't take an empty input
            return first
        following = self.output(self.blocks(x))  # (B, 28, L): column t has read character t, and predicts t + 1
        return torch.cat([first, following], dim=2)
        # END SOLUTION

    def predict_all(self, some_text: str) -> Tensor:
        """Log-probabilities (28, len(some_text) + 1), not logits. The text may be empty."""
        # BEGIN SOLUTION
        x = one_hot(some_text)[None].to(self.first)  # (1, 28, L), with the device and dtype of self.first
        return self(x)[0].log_softmax(dim=0)
        # END SOLUTION


def save_model(model: TCN) -> None:
    """Make `model` the graded weights."""
    torch.save({"format": 1, "config": model.config, "state_dict": model.state_dict()}, WEIGHTS)


def load_model(path: Path = WEIGHTS) -> TCN:
    """The graded weights, or those at `path`, on the CPU and in eval mode."""
    return load_weights(path, TCN)
