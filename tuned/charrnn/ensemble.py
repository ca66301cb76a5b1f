"""Several copying decoders behind the interface of one."""

from typing import Any

import torch
from torch import Tensor, nn

from homework.charrnn import Decoder

from ..cores import both_ways
from ..ensemble import TEMPERATURE, mixture
from .copying import CopyingDecoder, State


class DecoderEnsemble(Decoder):
    members: Any

    def __init__(self, members: int, **sizes: Any) -> None:
        nn.Module.__init__(self)  # none of the textbook's layers
        self.members = nn.ModuleList(CopyingDecoder(**sizes) for _ in range(members))
        one = self.members[0]
        self.vocab, self.hidden_size, self.n_layers = one.vocab, one.hidden_size, one.n_layers
        self.config = one.config | {"members": members}
        self.register_buffer("first", one.first.clone())

    def init_hidden(self, batch_size: int = 1) -> list[State]:
        return [member.init_hidden(batch_size) for member in self.members]

    def forward(self, inp: Tensor, hidden: list[State]) -> tuple[Tensor, list[State]]:
        """In train mode each text is read by one member, from a fresh state, as a training step needs it."""
        if self.training:
            return self._apart(inp.reshape(-1, hidden[0][0].shape[1])), hidden
        logits, states = zip(*(member(inp, own) for member, own in zip(self.members, hidden, strict=True)), strict=True)
        return mixture(logits, 1, TEMPERATURE), list(states)

    def _apart(self, inp: Tensor) -> Tensor:
        def read(member: CopyingDecoder, texts: Tensor) -> Tensor:
            return member(texts, member.init_hidden(texts.shape[1]))[0].unflatten(0, texts.shape)

        return torch.cat(both_ways(read, self.members, inp.tensor_split(len(self.members), 1)), 1).flatten(0, 1)
