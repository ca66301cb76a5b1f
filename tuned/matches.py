"""The match model of a text compressor: a guess that the text will repeat itself.

A small network learns names from its training text, but can hardly repeat a new one that it has just read.
So each step also gets the character that followed the longest earlier match of the latest characters,
and the network learns how far to trust it.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

LONGEST_MATCH = 7
WINDOW = 256  # a match ends at most this many characters back
MEMORY = WINDOW + LONGEST_MATCH  # characters that a guess can depend on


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


def trusting(outputs: Tensor, guess: Tensor, length: Tensor) -> Tensor:
    """Logits (..., V) from `outputs`: V logits, then what to add to the guess's logit for each length of match."""
    logits, trust = outputs.tensor_split([-(LONGEST_MATCH + 1)], -1)
    return logits.scatter_add(-1, guess[..., None], trust.gather(-1, length[..., None]) * (length > 0)[..., None])
