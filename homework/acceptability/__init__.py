"""Is this sentence grammatical? An RNN encoder, trained to judge."""

from .data import build_vocabulary, encode, make_loader
from .model import RNNEncoder, load_model
from .training import accuracy, train_step, validation_loss

__all__ = [
    "RNNEncoder",
    "accuracy",
    "build_vocabulary",
    "encode",
    "load_model",
    "make_loader",
    "train_step",
    "validation_loss",
]
