"""Two ways to compose the vectors of a description's words into one vector.

Both take `words` (B, T, input_size) and `lengths` (B,), which are from 1 to T and in any order. Row b has
lengths[b] real words, then padding. The padding may hold any finite numbers, and must not change the result.
"""

import torch
from torch import Tensor, nn


class BagOfWords(nn.Module):
    """The mean of the word vectors, then a linear map to the space of the head words."""

    def __init__(self, input_size: int, output_size: int) -> None:
        """Make one nn.Linear."""
        super().__init__()
        # BEGIN SOLUTION
        self.output = nn.Linear(input_size, output_size)
        # END SOLUTION

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        """(B, T, input_size) and (B,) to (B, output_size). Only a row's first lengths[b] words count."""
        # BEGIN SOLUTION
        real = torch.arange(words.shape[1], device=words.device) < lengths[:, None]  # (B, T)
        mean = (words * real[:, :, None]).sum(1) / lengths[:, None]  # (B, input_size)
        return self.output(mean)
        # END SOLUTION


class RecurrentEncoder(nn.Module):
    """An LSTM reads the words from first to last. Its final hidden state is mapped to the space of the head words."""

    def __init__(self, input_size: int, hidden_size: int, output_size: int) -> None:
        """Make one nn.LSTM, which reads in one direction and starts from zeros, and one nn.Linear."""
        super().__init__()
        # BEGIN SOLUTION
        self.lstm = nn.LSTM(input_size, hidden_size, batch_first=True)
        self.output = nn.Linear(hidden_size, output_size)
        # END SOLUTION

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        """(B, T, input_size) and (B,) to (B, output_size), from the hidden state after each row's last real word."""
        # BEGIN SOLUTION
        states, _ = self.lstm(words)  # (B, T, hidden_size); padding reaches only the states after it
        # Row b at position lengths[b] - 1. Indices on the CPU work with a tensor on any device.
        last = states[torch.arange(len(words)), lengths - 1]  # (B, hidden_size)
        return self.output(last)
        # END SOLUTION
