"""A gated TCN that learns faster than the textbook's, and keeps a cache while it decodes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from homework import load_weights
from homework import models as textbook
from homework.utils import vocab

from .cores import both_ways
from .dropout import SharedDropout
from .ensemble import TEMPERATURE, mixed_steps, mixture
from .matches import LONGEST_MATCH, MEMORY, longest_matches, trusting

WEIGHTS = Path(__file__).with_name("tcn.th")


class GatedBlock(nn.Module):
    """Layer norm, a causal convolution with a SwiGLU gate, and a residual connection."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, dilation: int) -> None:
        super().__init__()
        self.delays = [tap * dilation for tap in range(1, kernel_size)]
        # A convolution is a linear map of its taps laid side by side. On a CPU that beats nn.Conv1d.
        self.convolution = nn.Linear(kernel_size * in_channels, 4 * out_channels, bias=False)
        self.projection = nn.Linear(2 * out_channels, out_channels, bias=False)
        self.dropout = SharedDropout(0.0, axis=0)  # a training run sets its rate
        self.shortcut = None if in_channels == out_channels else nn.Linear(in_channels, out_channels, bias=False)
        with torch.no_grad():
            self.projection.weight *= 0.1  # each block starts close to the identity

    def forward(self, x: Tensor) -> Tensor:
        """(B, in_channels, L) to (B, out_channels, L)"""
        x = x.mT  # (B, L, in_channels)
        now = F.layer_norm(x, x.shape[-1:])
        before = [F.pad(now, (0, 0, delay, 0))[:, : x.shape[1]] for delay in self.delays]
        return self.mix(x, [*before, now]).mT

    def mix(self, x: Tensor, taps: list[Tensor]) -> Tensor:
        """The block's output (..., out_channels), from its input and the normalised input at each tap."""
        window = torch.cat(taps, -1)
        gate, value = (F.linear(window, half) for half in self.convolution.weight.chunk(2))  # contiguous is faster
        if self.training:
            value = self.dropout(value)
        residual = x if self.shortcut is None else self.shortcut(x)
        return residual + F.linear(F.silu(gate) * value, self.projection.weight)


class TCN(textbook.TCN):
    CausalConv1dBlock: Any = GatedBlock
    output: Any

    def __init__(self, channels: int = 64, dilations: Sequence[int] = (1, 2, 4, 8), copying: bool = False) -> None:
        """With `copying`, it also reads the guess of a match model."""
        nn.Module.__init__(self)  # none of the textbook's layers
        self.config: dict[str, Any] = {"channels": channels, "dilations": list(dilations), "copying": copying}
        self.first = nn.Parameter(torch.zeros(len(vocab)))
        self.embedding = nn.Linear(len(vocab), channels, bias=False)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.blocks = nn.Sequential(*(GatedBlock(channels, channels, 2, dilation) for dilation in dilations))
        lengths = LONGEST_MATCH + 1 if copying else 0
        self.output = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, len(vocab) + lengths))
        self.guess_embedding = nn.Embedding(lengths * len(vocab), channels) if copying else None
        if self.guess_embedding:
            nn.init.zeros_(self.guess_embedding.weight)

    def forward(self, x: Tensor) -> Tensor:
        match = [each.T for each in longest_matches(x.argmax(1).T)] if self.guess_embedding and x.numel() else []
        hidden = self.blocks(self._with_guess(self.embedding(x.mT), match).mT)  # (B, channels, L)
        first = self.first.expand(len(x), 1, -1)
        return torch.cat([first, self._logits(hidden.mT, match)], 1).mT

    def _with_guess(self, embedded: Tensor, match: list[Tensor]) -> Tensor:
        if not (match and self.guess_embedding):
            return embedded
        guess, length = match
        return embedded + self.guess_embedding(length * len(vocab) + guess * (length > 0)).to(embedded.dtype)

    def _logits(self, hidden: Tensor, match: list[Tensor]) -> Tensor:
        return trusting(self.output(hidden), *match) if match else self.output(hidden)[..., : len(vocab)]

    # The cache holds, newest first, each earlier step's normalised block inputs. They are never
    # reordered: ancestors[k] says which row of history[k] belongs to each live hypothesis.
    # For the match model it also holds each hypothesis's latest characters, in a column.
    def start(self) -> tuple[Tensor, Any]:
        """Begin with one empty hypothesis: its next log-probabilities (1, 28), and a state for `step`."""
        reach = max(self.config["dilations"])
        padding = [self.first.new_zeros(1, self.config["channels"])] * len(self.blocks)
        ancestors = torch.zeros(reach, 1, dtype=torch.long, device=self.first.device)
        return self.first.log_softmax(0)[None], ([padding] * reach, ancestors, ancestors[:0])

    def step(self, state: Any, parents: list[int], characters: list[int]) -> tuple[Tensor, Any]:
        """Make hypothesis i by adding vocab[characters[i]] to the state's hypothesis parents[i].

        Returns the next log-probabilities (len(parents), 28), and the state of the new hypotheses.
        """
        history, ancestors, text = state
        chosen = torch.tensor([parents, characters, range(len(parents))], device=ancestors.device)
        ancestors = ancestors.index_select(1, chosen[0])
        match = []
        if self.guess_embedding:
            text = torch.cat([text[-MEMORY:, chosen[0]], chosen[1:2]])
            match = [each[-1] for each in longest_matches(text)]
        x = self._with_guess(self.embedding.weight.T.index_select(0, chosen[1]), match)  # (hypotheses, channels)
        branched = len(parents) > 1 or any(len(past[0]) > 1 for past in history)  # a sample has no rows to choose
        inputs = []
        block: Any
        for layer, block in enumerate(self.blocks):
            inputs.append(F.layer_norm(x, x.shape[-1:]))
            before = [history[delay - 1][layer] for delay in block.delays]
            if branched:
                before = [rows.index_select(0, ancestors[d - 1]) for rows, d in zip(before, block.delays, strict=True)]
            x = block.mix(x, [*before, inputs[-1]])
        state = [inputs, *history[:-1]], torch.cat([chosen[2:], ancestors[:-1]]), text
        return self._logits(x, match).log_softmax(1), state


class TCNEnsemble(TCN):
    members: Any

    def __init__(self, members: int, **sizes: Any) -> None:
        nn.Module.__init__(self)
        self.members = nn.ModuleList(TCN(**sizes) for _ in range(members))
        self.config = self.members[0].config | {"members": members}

    @property
    def first(self) -> Tensor:  # type: ignore[override]
        return mixture([member.first for member in self.members], 0, TEMPERATURE)

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            return torch.cat(both_ways(TCN.__call__, self.members, x.tensor_split(len(self.members))))
        return mixture([member(x) for member in self.members], 1, TEMPERATURE)

    def start(self) -> tuple[Tensor, Any]:
        return mixed_steps([member.start() for member in self.members], TEMPERATURE)

    def step(self, state: Any, parents: list[int], characters: list[int]) -> tuple[Tensor, Any]:
        pairs = zip(self.members, state, strict=True)
        return mixed_steps([member.step(own, parents, characters) for member, own in pairs], TEMPERATURE)


def new_model(members: int = 1, **sizes: Any) -> TCN:
    return TCN(**sizes) if members == 1 else TCNEnsemble(members, **sizes)


def load_model(path: Path = WEIGHTS) -> textbook.TCN:
    """The gated TCN saved at `path`, or the textbook's if that is what the file holds."""
    try:
        return load_weights(path, new_model)
    except RuntimeError:
        return textbook.load_model(path)
