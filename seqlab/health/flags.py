"""Flags whose values ruin a run. Each is only a doubt: an experiment may be after just that."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..settings import Settings
from .findings import Finding

TRY_OUT = 10  # a run of fewer --steps only shows that the code runs, so its length is not judged
BUDGETS = ("steps", "samples", "n_epochs", "num_epochs", "epochs")


class Usual(NamedTuple):
    names: str
    low: float = 0
    below: str = ""
    high: float = math.inf
    above: str = ""


NARROW, SLOW = "makes the model too small to learn the task", "makes the model so large that it trains very slowly"
USUAL = (
    Usual("hidden_size hidden_layer_size channels d_model d_ff", 16, NARROW),
    Usual("hidden_size hidden_layer_size channels d_model", high=1024, above=SLOW),
    Usual("embedding_size", 8, NARROW, 2048, SLOW),
    Usual("layers decoder_layers num_layers n_layers", high=6, above="makes the model so deep that it learns slowly"),
    Usual("length chunk_len", 16, "is too short to learn from the context", 2000, "makes each step very slow"),
    Usual("input_length", 7, "cuts off most names", 100, "makes each name mostly padding"),
    Usual("max_seq_len", 6, "cuts off most of each definition"),
    Usual("vocab_size", 500, "is too small a vocabulary: most words are unknown, or are split into letters"),
    Usual("max_examples", 10_000, "trains on very little of the data, which the model can only memorize"),
    Usual("dropout word_dropout", high=0.45, above="drops that share, and keeps too little to learn from"),
    Usual("label_smoothing", high=0.35, above="is the share that is taken from the right token: 0.1 is usual"),
    Usual("batch_tokens", 150, "counts tokens, so a batch holds very few sentences", 16_000, "makes steps very slow"),
    Usual("batch_size", 4, "makes the gradient noisy, and each step sees little", 1000, "leaves few or slow steps"),
    Usual(
        "epochs",
        2,
        "is too short a run to learn much",
        25,
        "is so many passes that the model memorizes the training set",
    ),
    Usual("temperature", 0.1, "makes the samples repeat themselves", 2, "makes the samples noise, whatever is learned"),
)


def planned_steps(settings: Settings) -> int:
    """How long a run is meant to be, for an assignment whose budget is --steps."""
    steps = 0 if settings.seconds and "steps" in settings.typed else settings.steps or 0
    return steps if steps >= TRY_OUT else type(settings)().steps or 0


def unusual(settings: Settings) -> Iterator[Finding]:
    """Only what was typed is judged."""
    defaults = type(settings)().flags
    typed = {name: value for name, value in settings.flags.items() if name in settings.typed and value is not None}
    for names, low, below, high, above in USUAL:
        for name in (name for name in names.split() if name in typed):
            if typed[name] < min(low, defaults[name] or low) or typed[name] > high:
                default = "" if defaults[name] is None else f" (the default is {defaults[name]:g})"
                yield Finding(f"--{name} {typed[name]:g} {above if typed[name] > high else below}{default}")
    if dilations := typed.get("dilations"):
        given = " ".join(map(str, dilations))
        if sum(dilations) < 3 or min(dilations) > 1:
            yield Finding(f"--dilations {given} hides much of the recent text from the model: try 1 2 4 8")
    if "heads" in typed and settings.flags["d_model"] < 4 * typed["heads"]:
        yield Finding(f"--heads {typed['heads']} leaves each head fewer than 4 of the --d_model features")
    for name in (name for name in BUDGETS if name in typed and defaults[name] and not settings.start):
        if typed[name] <= defaults[name] / 10 and not (name == "steps" and typed[name] < TRY_OUT):
            cause = f"--{name} {typed[name]:g} is too short a run to learn much"
            yield Finding(f"{cause} (the default is {defaults[name]:g})")
