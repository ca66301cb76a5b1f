"""The tuned decoder: residual GRU layers, helped by a guess that the text will repeat itself.

A small GRU learns names from its training text, but can hardly repeat a new one that it has just read.
So each step also gets the character that followed the longest earlier match of the latest characters,
as the match model of a text compressor does, and the network learns how far to trust it.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from homework.charrnn.decoder import GRUS, Decoder, all_characters

EMBEDDING_SIZE = 64
LONGEST_MATCH = 7
WINDOW = 256  # a match ends at most this many characters back

State = tuple[Tensor, Tensor]  # the GRUs' states (n_layers, B, hidden_size), and the latest characters (up to M, B)
MEMORY = WINDOW + LONGEST_MATCH


def longest_matches(text: Tensor) -> tuple[Tensor, Tensor]:
    """For each position of `text` (L, B): a guess at the next character, and the length of the match behind it.

    Of equally long matches the latest counts. Where there is none, the length is 0 and the guess means nothing.
    """
    reach = min(WINDOW, len(text))
    # Column c of each position looks back `reach - c` characters, so the last column is the nearest.
    earlier = F.pad(text.T.short(), (reach, 0), value=-1).unfold(1, reach, 1)[:, :-1]  # (B, L, reach)
    lengths = (earlier == text.T.short()[..., None]).to(torch.uint8)
    matches = lengths.clone()
    for _ in range(LONGEST_MATCH - 1):  # a match is one longer than that of the position before
        lengths[:, 1:] = (lengths[:, :-1] + 1).mul_(matches[:, 1:])
    columns = torch.arange(reach, dtype=torch.short, device=text.device)
    best = lengths.short().mul_(reach).add_(columns).amax(2).T.long()  # several times faster than argmax
    after = torch.arange(len(text), device=text.device)[:, None] - (reach - best % reach) + 1
    return text.gather(0, after.clamp(min=0)), best // reach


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
        self.norm = nn.Sequential(nn.LayerNorm(hidden_size, elementwise_affine=False), nn.Dropout(dropout))
        # A logit for each character, then what to add to the guess's logit for each length of match.
        self.output = nn.Linear(hidden_size, len(vocab) + LONGEST_MATCH + 1)

    def init_hidden(self, batch_size: int = 1) -> State:
        return super().init_hidden(batch_size), self.first.new_zeros(0, batch_size, dtype=torch.long)

    def forward(self, inp: Tensor, hidden: State) -> tuple[Tensor, State]:
        starts, remembered = hidden
        inp = inp.reshape(-1, starts.shape[1])  # (L, B)
        text = torch.cat([remembered, inp])
        guess, length = (each[len(remembered) :] for each in longest_matches(text))
        has_match = (length > 0)[..., None]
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

        logits, trust = self.output(self.norm(x)).split([len(self.vocab), LONGEST_MATCH + 1], 2)
        logits = logits.scatter_add(2, guess[..., None], trust.gather(2, length[..., None]) * has_match)
        return logits.flatten(0, 1), (torch.cat(ends), text[-MEMORY:])
