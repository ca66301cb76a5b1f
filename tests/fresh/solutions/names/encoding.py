"""From names as people write them to the tensors that a model reads."""

import string
import unicodedata
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

END = "$"
vocabulary = string.ascii_letters + " .,;'" + END
INDEX = {character: index for index, character in enumerate(vocabulary)}


def unicode_to_ascii(name: str) -> str:
    """`name` without its accents, and then without every character that is not in `vocabulary`.

    Letters keep their case: "Ízbìçkï" gives "Izbicki", and "이즈비키" gives "". Unicode's form NFD
    (see unicodedata.normalize) writes an accented letter as the plain letter and then its accent.
    """
    return "".join(c for c in unicodedata.normalize("NFD", name) if c in vocabulary)


def str_to_tensor(names: Sequence[str], input_length: int | None = None) -> Tensor:
    """One or more names as one-hot floats (length, len(names), len(vocabulary)).

    Each name is followed by END, and then by rows of zeros. The length is that of the longest name
    with its END, or else `input_length` if that is given: what doesn't fit is cut off.
    You may assume that the names have been through unicode_to_ascii. A name may be empty.
    """
    length = input_length if input_length is not None else max(len(name) for name in names) + 1
    out = np.zeros((length, len(names), len(vocabulary)), dtype=np.float32)
    for b, name in enumerate(names):
        for t, c in enumerate((name + END)[:length]):
            out[t, b, INDEX[c]] = 1
    return torch.from_numpy(out)
