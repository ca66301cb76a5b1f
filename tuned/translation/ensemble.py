"""Several translators with one tokenizer, behind the interface of one."""

from itertools import repeat
from typing import Any

import torch
from torch import Tensor, nn

from homework.translation import Translator

from ..cores import both_ways, side_by_side
from ..ensemble import mixed_steps, mixture


class TranslatorEnsemble(Translator):
    members: Any

    def __init__(self, members: int, **config: Any) -> None:
        nn.Module.__init__(self)  # none of the textbook's layers
        self.members = nn.ModuleList(Translator(**config) for _ in range(members))
        one = self.members[0]
        self.tokenizer, self.config = one.tokenizer, one.config | {"members": members}
        self.register_buffer("positions", one.positions, persistent=False)  # `search` takes its device

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        if self.training:
            rows = (each.tensor_split(len(self.members)) for each in (source, target))
            return torch.cat(both_ways(Translator.__call__, self.members, *rows))
        return mixture([member(source, target) for member in self.members], 2)

    def start(self, source: Tensor) -> tuple[Tensor, Any]:
        return mixed_steps(side_by_side(Translator.start, self.members, repeat(source)))

    def step(self, state: Any, parents: list[int], tokens: list[int]) -> tuple[Tensor, Any]:
        return mixed_steps(side_by_side(Translator.step, self.members, state, repeat(parents), repeat(tokens)))
