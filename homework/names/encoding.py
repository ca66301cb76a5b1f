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
    # BEGIN SOLUTION
    return "".join(character for character in unicodedata.normalize("NFD", name) if character in vocabulary)
    # END SOLUTION


def str_to_tensor(names: Sequence[str], input_length: int | None = None) -> Tensor:
    """One or more names as one-hot floats (length, len(names), len(vocabulary)).

    Each name is followed by END, and then by rows of zeros. The length is that of the longest name
    with its END, or else `input_length` if that is given: what doesn't fit is cut off.
    You may assume that the names have been through unicode_to_ascii. A name may be empty.
    """
    # BEGIN SOLUTION
    length = input_length or max(len(name) for name in names) + 1
    x = np.zeros((length, len(names), len(vocabulary)), dtype=np.float32)  # NumPy sets single items faster than torch
    for b, name in enumerate(names):
        for i, character in enumerate((name + END)[:length]):
            x[i, b, INDEX[character]] = 1
    return torch.from_numpy(x)
    # END SOLUTION
