"""Language models over 28 characters: two baselines, and a temporal convolutional network."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .common import checkpoint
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

    def start(self) -> tuple[Tensor, Any]:
        """Begin decoding with one empty hypothesis: its next log-probabilities (1, 28), and a state for `step`."""
        return self.predict_next("")[None], [""]

    def step(self, state: Any, parents: list[int], characters: list[int]) -> tuple[Tensor, Any]:
        """Make hypothesis i by adding vocab[characters[i]] to the state's hypothesis parents[i].

        Returns the next log-probabilities (len(parents), 28), and the state of the new hypotheses.
        """
        texts = [state[parent] + vocab[character] for parent, character in zip(parents, characters, strict=True)]
        return torch.stack([self.predict_next(text) for text in texts]), texts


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
    """A temporal convolutional network: dilated causal blocks, then a window of 1 that scores each character."""

    class CausalConv1dBlock(nn.Module):
        """A causal convolution and a nonlinearity. A residual connection helps."""

        def __init__(self, in_channels: int, out_channels: int, kernel_size: int, dilation: int) -> None:
            """The output at time t sees `kernel_size` inputs: at t, t - dilation, t - 2 dilation, ..."""
            super().__init__()
            # BEGIN SOLUTION
            self.delays = [tap * dilation for tap in range(1, kernel_size)]
            # A convolution is a linear map of its taps laid side by side. On a CPU that beats nn.Conv1d.
            self.convolution = nn.Linear(kernel_size * in_channels, 4 * out_channels, bias=False)
            self.projection = nn.Linear(2 * out_channels, out_channels, bias=False)
            self.shortcut = None if in_channels == out_channels else nn.Linear(in_channels, out_channels, bias=False)
            with torch.no_grad():
                self.projection.weight *= 0.1  # each block starts close to the identity
            # END SOLUTION

        def forward(self, x: Tensor) -> Tensor:
            """(B, in_channels, L) to (B, out_channels, L). No output depends on a later input."""
            # BEGIN SOLUTION
            x = x.mT  # (B, L, in_channels)
            now = F.layer_norm(x, x.shape[-1:])
            before = [F.pad(now, (0, 0, delay, 0))[:, : x.shape[1]] for delay in self.delays]
            return self.mix(x, [*before, now]).mT
            # END SOLUTION

        # BEGIN STAFF
        dropout = 0.0  # a training run sets it

        def mix(self, x: Tensor, taps: list[Tensor]) -> Tensor:
            """The block's output (..., out_channels), from its input and the normalised input at each tap."""
            gate, value = F.linear(torch.cat(taps, -1), self.convolution.weight).chunk(2, -1)
            if self.training and self.dropout:  # one mask for the whole batch: drawing it is the slow part
                value = value * F.dropout(value.new_ones(value.shape[1:]), self.dropout)
            residual = x if self.shortcut is None else self.shortcut(x)
            return residual + F.linear(F.silu(gate) * value, self.projection.weight)

        # END STAFF

    def __init__(self, channels: int = 64, dilations: Sequence[int] = (1, 2, 4, 8)) -> None:
        """Build the blocks, the output layer, and an nn.Parameter for the first character's distribution.

        Change the arguments as you like, but give each a default: the grader calls TCN().
        """
        super().__init__()
        self.config: dict[str, Any] = {"channels": channels, "dilations": list(dilations)}  # for load_model()
        # BEGIN SOLUTION
        self.first = nn.Parameter(torch.zeros(len(vocab)))
        self.embedding = nn.Linear(len(vocab), channels, bias=False)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.blocks = nn.Sequential(*(self.CausalConv1dBlock(channels, channels, 2, d) for d in dilations))
        self.output = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, len(vocab)))
        # END SOLUTION

    def forward(self, x: Tensor) -> Tensor:
        """One-hot text (B, 28, L) to logits or log-probabilities (B, 28, L + 1). L may be 0.

        Column i is for character i, and depends on the characters before i only.
        """
        # BEGIN SOLUTION
        hidden = self.blocks(self.embedding(x.mT).mT)  # (B, channels, L)
        first = self.first.expand(len(x), 1, -1)
        return torch.cat([first, self.output(hidden.mT)], 1).mT
        # END SOLUTION

    def predict_all(self, some_text: str) -> Tensor:
        """Log-probabilities (28, len(some_text) + 1), not logits. The text may be empty."""
        # BEGIN SOLUTION
        return self(one_hot(some_text)[None].to(self.first))[0].log_softmax(0)
        # END SOLUTION

    # BEGIN STAFF
    # The cache holds, newest first, each earlier step's normalised block inputs. They are never
    # reordered: ancestors[k] says which row of history[k] belongs to each live hypothesis.
    def start(self) -> tuple[Tensor, Any]:
        reach = max(self.config["dilations"])
        padding = [self.first.new_zeros(1, self.config["channels"])] * len(self.blocks)
        ancestors = torch.zeros(reach, 1, dtype=torch.long, device=self.first.device)
        return self.first.log_softmax(0)[None], ([padding] * reach, ancestors)

    def step(self, state: Any, parents: list[int], characters: list[int]) -> tuple[Tensor, Any]:
        history, ancestors = state
        chosen = torch.tensor([parents, characters, range(len(parents))], device=ancestors.device)
        ancestors = ancestors.index_select(1, chosen[0])
        x = self.embedding.weight.T.index_select(0, chosen[1])  # (hypotheses, channels)
        branched = len(parents) > 1 or any(len(past[0]) > 1 for past in history)  # a sample has no rows to choose
        inputs = []
        block: Any
        for layer, block in enumerate(self.blocks):
            inputs.append(F.layer_norm(x, x.shape[-1:]))
            before = [history[delay - 1][layer] for delay in block.delays]
            if branched:
                before = [rows.index_select(0, ancestors[d - 1]) for rows, d in zip(before, block.delays, strict=True)]
            x = block.mix(x, [*before, inputs[-1]])
        return self.output(x).log_softmax(1), ([inputs, *history[:-1]], torch.cat([chosen[2:], ancestors[:-1]]))

    # END STAFF


def save_model(model: TCN) -> None:
    """Make `model` the graded weights."""
    checkpoint.save(model, WEIGHTS)


def load_model() -> TCN:
    """The graded weights, on the CPU and in eval mode."""
    return checkpoint.load(WEIGHTS, TCN)
