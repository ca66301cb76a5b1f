"""The textbook's classifier of surnames, with weights that Muon and hard-example mining have trained."""

from pathlib import Path

from homework import names as textbook

WEIGHTS = Path(__file__).with_name("weights.th")


def load_model(path: Path = WEIGHTS) -> textbook.NameClassifier:
    return textbook.load_model(path)
