"""Guess a surname's nationality from its characters."""

from .encoding import str_to_tensor, unicode_to_ascii, vocabulary
from .inference import top_predictions
from .model import NameClassifier, load_model
from .training import sample_batch, train_step

__all__ = [
    "NameClassifier",
    "load_model",
    "sample_batch",
    "str_to_tensor",
    "top_predictions",
    "train_step",
    "unicode_to_ascii",
    "vocabulary",
]
