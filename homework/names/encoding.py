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
    return "".join([character for character in unicodedata.normalize("NFD", name) if character in INDEX])
    # END SOLUTION


def str_to_tensor(names: Sequence[str], input_length: int | None = None) -> Tensor:
    """One or more names as one-hot floats (length, len(names), len(vocabulary)).

    Each name is followed by END, and then by rows of zeros. The length is that of the longest name
    with its END, or else `input_length` if that is given: what doesn't fit is cut off.
    You may assume that the names have been through unicode_to_ascii. A name may be empty.
    """
    # BEGIN SOLUTION
    rows = [[INDEX[character] for character in unicode_to_ascii(name) + END] for name in names]
    length = input_length or max(map(len, rows))
    padding = len(vocabulary)
    indices = np.array([row[:length] + [padding] * (length - len(row)) for row in rows])  # (batch, length)
    one_hot = torch.eye(len(vocabulary) + 1, len(vocabulary))  # the extra row, for padding, is all zeros
    return torch.embedding(one_hot, torch.from_numpy(indices.T).long())
    # END SOLUTION
