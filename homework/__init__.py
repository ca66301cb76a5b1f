"""Six assignments on sequence models.

Names are imported when first used, so an assignment that is absent or broken costs no other.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "LanguageModel": "models",
    "AdjacentLanguageModel": "models",
    "Bigram": "models",
    "TCN": "models",
    "load_model": "models",
    "save_model": "models",
    "log_likelihood": "language",
    "sample_random": "language",
    "beam_search": "language",
    "TopNHeap": "language",
    "SpeechDataset": "utils",
    "NameClassifier": "names",
    "RNNEncoder": "acceptability",
    "evaluate_model": "dictionary",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in _HOMES.values():  # the course's own grader reaches for homework.utils
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
