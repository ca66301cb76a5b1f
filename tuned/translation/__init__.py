"""The textbook's translator, deeper, and trained with Muon and a sampled softmax."""

from pathlib import Path
from typing import Any

from homework import load_weights
from homework.translation import Translator

from .ensemble import TranslatorEnsemble

__all__ = ["load_model"]

WEIGHTS = Path(__file__).with_name("weights.th")


def new_model(members: int = 1, **config: Any) -> Translator:
    return Translator(**config) if members == 1 else TranslatorEnsemble(members, **config)


def load_model(path: Path = WEIGHTS) -> Translator:
    """The saved translator or ensemble, on the CPU and in eval mode."""
    return load_weights(path, new_model)
