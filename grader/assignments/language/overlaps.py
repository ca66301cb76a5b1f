"""Inside the child: a TCN's predictions for overlapping windows, with the text that they share read only once.

A convolutional network looks back a fixed distance, its reach. Further into a window than that, its predictions are
those that it makes in the running text. So the model reads the running text, and the start of each window.
"""

import functools
import random
from contextlib import suppress
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .toys import VOCAB

POSITIONS_PER_PASS = 2500  # so that a layer's output stays in the processor's cache
LONGEST_REACH = 250
ROWS = bytes.maketrans(VOCAB.encode(), bytes(range(len(VOCAB))))


@functools.cache
def reach_of(model: Any) -> int | None:
    """How many characters a column depends on. None unless `predict_windows` then gives what predict_all gives."""
    text = "".join(random.Random(0).choices(VOCAB, k=400))
    windows = [text[start : start + 250] for start in (0, 30, 70, 150)]
    with suppress(Exception):
        x = _one_hot([text[: LONGEST_REACH + 1]])
        x[:, :, 0] = torch.nan
        reach = int(model(x).isnan().any(1)[0].nonzero().max())
        pairs = zip(predict_windows(model, windows, reach), map(model.predict_all, windows), strict=True)
        if all(ours.shape == own.shape and torch.allclose(ours, own, rtol=2e-5, atol=1e-4) for ours, own in pairs):
            return reach
    return None


def predict_windows(model: Any, windows: list[str], reach: int) -> list[Tensor]:
    """Log-probabilities (28, length + 1) for each of `windows`, which have one length."""
    text, starts = _joined(windows)
    length = len(windows[0])
    if reach > LONGEST_REACH or len(text) + len(windows) * reach >= len(windows) * length:
        return _predict(model, windows)
    # Column `reach` of a piece is the first that has all it needs, so each piece starts that much early.
    pieces = [text[max(0, at - reach) : at + POSITIONS_PER_PASS] for at in range(0, len(text), POSITIONS_PER_PASS)]
    first, *later = (_predict(model, [piece])[0] for piece in pieces)
    running = torch.cat([first, *(columns[:, reach + 1 :] for columns in later)], 1)
    heads = _predict(model, [window[:reach] for window in windows])
    tails = [running[:, start + reach + 1 : start + length + 1] for start in starts]
    return [torch.cat(pair, 1) for pair in zip(heads, tails, strict=True)]


def _joined(windows: list[str]) -> tuple[str, list[int]]:
    """A short text that holds all of `windows`, and where each of them starts in it."""
    text, starts = "", [0]
    for window in windows:
        start = text.find(window[:8], starts[-1])
        while start >= 0 and not window.startswith(text[start:]):
            start = text.find(window[:8], start + 1)
        starts.append(len(text) if start < 0 else start)
        text = text[: starts[-1]] + window
    return text, starts[1:]


def _predict(model: Any, texts: list[str]) -> list[Tensor]:
    batches = _one_hot(texts).split(max(1, POSITIONS_PER_PASS // len(texts[0])))
    return [columns for batch in batches for columns in model(batch).log_softmax(1)]


def _one_hot(texts: list[str]) -> Tensor:
    rows = torch.frombuffer(bytearray("".join(texts).encode().translate(ROWS)), dtype=torch.uint8)
    return F.one_hot(rows.long().view(len(texts), -1), len(VOCAB)).mT.float().contiguous()
