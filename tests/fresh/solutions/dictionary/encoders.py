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
        self.linear = nn.Linear(input_size, output_size)

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        """(B, T, input_size) and (B,) to (B, output_size). Only a row's first lengths[b] words count."""
        real = torch.arange(words.size(1), device=words.device) < lengths[:, None]
        return self.linear((words * real[:, :, None]).sum(dim=1) / lengths[:, None])


class RecurrentEncoder(nn.Module):
    """An LSTM reads the words from first to last. Its final hidden state is mapped to the space of the head words."""

    def __init__(self, input_size: int, hidden_size: int, output_size: int) -> None:
        """Make one nn.LSTM, which reads in one direction and starts from zeros, and one nn.Linear."""
        super().__init__()
        self.lstm = nn.LSTM(input_size, hidden_size, batch_first=True)
        self.linear = nn.Linear(hidden_size, output_size)

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        """(B, T, input_size) and (B,) to (B, output_size), from the hidden state after each row's last real word."""
        states, _ = self.lstm(words)
        return self.linear(states[torch.arange(len(words)), lengths - 1])
