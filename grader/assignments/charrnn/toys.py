"""The tiny decoders that `train` and `evaluate` are tried on, as the judge computes them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

DECAY = 0.98  # the leaky decoder still feels a character hundreds of steps later
FIRST_STATE = 0.25
MODULUS = 1_000_003


def leaky_loss(
    weights: Floats, inp: NDArray[np.int64], target: NDArray[np.int64], forgets: bool = False
) -> NDArray[np.float64]:
    """The mean loss on (L, B) of a decoder whose state is a leaky sum of embeddings, with logits tanh(state) W.

    `weights` is (..., 2, V, H): the embeddings, and W transposed. Each leading index is another decoder.
    """
    embeddings, output = np.moveaxis(weights, -3, 0)
    state, states = np.float64(FIRST_STATE), []
    for characters in inp:
        state = DECAY * (FIRST_STATE if forgets else state) + (1 - DECAY) * FIRST_STATE + embeddings[..., characters, :]
        states.append(state)
    logits = np.tanh(np.concatenate(states, -2)) @ output.swapaxes(-1, -2)  # (..., L * B, V)
    return (np.log(np.exp(logits).sum(-1)) - logits[..., np.arange(target.size), target.flatten()]).mean(-1)


def leaky_gradient(weights: Floats, inp: NDArray[np.int64], target: NDArray[np.int64]) -> Floats:
    """By central differences."""
    nudges = 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
    change = leaky_loss(weights + nudges, inp, target) - leaky_loss(weights - nudges, inp, target)
    return change.reshape(weights.shape) / 2e-6


def rehash(state: int, index: int) -> int:
    """The reciting decoder's state is a hash of all that it has read. It is sure that vocab[state % V] is next."""
    return (state * 8191 + 131 * index + 7) % MODULUS


def recital(vocab: str, read: str, count: int) -> str:
    """The `count` characters that the reciting decoder says once it has read `read`."""
    state, said = 1, ""
    for character in read:
        state = rehash(state, vocab.index(character))
    for _ in range(count):
        said += vocab[state % len(vocab)]
        state = rehash(state, state % len(vocab))
    return said
