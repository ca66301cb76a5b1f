"""The textbook's translator, deeper, and trained with Muon and a sampled softmax."""

from pathlib import Path

from homework import translation

WEIGHTS = Path(__file__).with_name("weights.th")


def load_model(path: Path = WEIGHTS) -> translation.Translator:
    """The tuned weights, on the CPU and in eval mode."""
    return translation.load_model(path)
