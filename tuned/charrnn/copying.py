"""The tuned decoder: residual GRU layers, helped by a guess that the text will repeat itself."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from homework.charrnn.decoder import GRUS, Decoder, all_characters

from ..dropout import SharedDropout
from ..matches import LONGEST_MATCH, MEMORY, longest_matches, trusting

EMBEDDING_SIZE = 64

State = tuple[Tensor, Tensor]  # the GRUs' states (n_layers, B, hidden_size), and the latest characters (up to M, B)


class CopyingDecoder(Decoder):
    def __init__(
        self,
        vocab: str = all_characters,
        hidden_size: int = 128,
        n_layers: int = 1,
        gru: str = "fused",
        dropout: float = 0.0,
    ) -> None:
        super().__init__(vocab, hidden_size, n_layers, gru)
        self.config |= {"copying": True, "dropout": dropout}
        del self.gru
        self.embedding = nn.Embedding(len(vocab), EMBEDDING_SIZE)
        self.guess_embedding = nn.Embedding(len(vocab), EMBEDDING_SIZE)
        self.length_embedding = nn.Embedding(LONGEST_MATCH + 1, 2 * EMBEDDING_SIZE)  # a scale and a shift
        nn.init.zeros_(self.length_embedding.weight)
        widths = [EMBEDDING_SIZE] + [hidden_size] * (n_layers - 1)
        self.grus = nn.ModuleList(GRUS[gru](width, hidden_size) for width in widths)
        self.expand = nn.Linear(hidden_size, 2 * hidden_size, bias=False)
        self.contract = nn.Linear(hidden_size, hidden_size, bias=False)
        with torch.no_grad():
            self.contract.weight *= 0.1  # the block starts close to the identity
        self.norm = nn.Sequential(nn.LayerNorm(hidden_size, elementwise_affine=False), SharedDropout(dropout, axis=1))
        self.output = nn.Linear(hidden_size, len(vocab) + LONGEST_MATCH + 1)

    def init_hidden(self, batch_size: int = 1) -> State:
        return super().init_hidden(batch_size), self.first.new_zeros(0, batch_size, dtype=torch.long)

    def forward(self, inp: Tensor, hidden: State) -> tuple[Tensor, State]:
        starts, remembered = hidden
        inp = inp.reshape(-1, starts.shape[1])  # (L, B)
        text = torch.cat([remembered, inp])
        guess, length = (each[len(remembered) :] for each in longest_matches(text))
        scale, shift = self.length_embedding(length).chunk(2, 2)
        x = self.embedding(inp) + self.guess_embedding(guess * (length > 0)) * scale + shift

        x, end = self.grus[0](x, starts[:1])  # (L, B, hidden_size)
        ends = [end]
        for layer in range(1, self.n_layers):
            states, end = self.grus[layer](self.norm(x), starts[layer : layer + 1])
            x = x + states
            ends.append(end)
        gate, value = self.expand(self.norm(x)).chunk(2, 2)
        x = x + self.contract(F.silu(gate) * value)

        logits = trusting(self.output(self.norm(x)), guess, length)
        return logits.flatten(0, 1), (torch.cat(ends), text[-MEMORY:])
