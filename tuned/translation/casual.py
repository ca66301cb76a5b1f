"""Spanish as people type it. A model that has seen only proofread sentences stumbles over a missing period."""

import random

_WITHOUT_ACCENTS = str.maketrans("áéíóúüÁÉÍÓÚ", "aeiouuAEIOU")


def casually(spanish: str) -> str:
    """Without the opening marks, often without the closing one, and sometimes without accents or capitals."""
    text = spanish.replace("¿", "").replace("¡", "").rstrip(".!?" if random.random() < 0.5 else ".")
    if random.random() < 0.5:
        text = text.translate(_WITHOUT_ACCENTS)
    return text.lower() if random.random() < 0.5 else text


def with_casual_spanish(pairs: list[tuple[str, str]], share: float) -> list[tuple[str, str]]:
    """The pairs, with the Spanish of a random `share` of them typed casually."""
    return [(casually(pair[0]), pair[1]) if random.random() < share else pair for pair in pairs]
