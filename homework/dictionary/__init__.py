"""A reverse dictionary: from a description such as "a young deer" to its head word, "fawn"."""

from .encoders import BagOfWords, RecurrentEncoder
from .evaluation import Evaluation, evaluate_model
from .examples import Example
from .model import DefinitionModel, load_model
from .training import cosine_loss, train_step
from .vectors import WordVectors

__all__ = [
    "BagOfWords",
    "DefinitionModel",
    "Evaluation",
    "Example",
    "RecurrentEncoder",
    "WordVectors",
    "cosine_loss",
    "evaluate_model",
    "load_model",
    "train_step",
]
