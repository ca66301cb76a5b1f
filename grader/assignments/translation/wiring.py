"""Reading what a layer or a stack computes, from a run on symbols.

Each input and each output of a sublayer, a norm or a layer is a symbol: a row of the identity matrix. So a tensor
in between shows which of them it is the sum of. Symbol 0 is x, symbol 1 is the memory, and each call makes the next.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...checking.failures import Slip, close
from ...probing import Floats

SYMBOLS = 32
X, MEMORY, *OUTPUTS = np.eye(SYMBOLS)
NORMS = {"self_attention": "self_norm", "cross_attention": "cross_norm", "feed_forward": "feed_norm"}


class Call(NamedTuple):
    name: str
    inputs: list[Floats]
    masks: list[Floats | None]
    cached: bool  # it was handed the cache


class Wiring(NamedTuple):
    calls: list[Call]
    output: Floats
    detached: bool

    @property
    def sums(self) -> Floats:
        """Every input of a call, and the output."""
        return np.array([*(each for call in self.calls for each in call.inputs), self.output])

    def find(self, name: str) -> tuple[Call, Floats] | None:
        """The first call of this module whose result is used, and its symbol."""
        calls = zip(self.calls, OUTPUTS, strict=False)
        return next(((call, own) for call, own in calls if call.name == name and (self.sums @ own).any()), None)

    def bare(self, value: Floats) -> Floats:
        """The value as it would be without any norm, when pre-norm and post-norm are the same."""
        for call, own in reversed(list(zip(self.calls, OUTPUTS, strict=False))):
            if call.name.endswith("norm"):
                value = value + (value @ own) * (call.inputs[0] - own)
        return value

    def words(self, value: Floats) -> str:
        names = ["x", "memory", *(f"{call.name}(...)" for call in self.calls)]
        terms = (
            f"{f'{share:g} ' if share != 1 else ''}{name}" for name, share in zip(names, value, strict=False) if share
        )
        return " + ".join(terms) or "0" if close(value, value.round()) else "another tensor"

    def __str__(self) -> str:
        calls = (f"{call.name}({', '.join(map(self.words, call.inputs))})" for call in self.calls)
        return f"ran {', then '.join(calls) or 'no layer'}, and returned {self.words(self.output)}"

    def is_post_norm(self, sublayer: str) -> bool:
        found, norm = self.find(sublayer), self.find(NORMS[sublayer])
        return bool(found and norm and norm[0].inputs[0] @ found[1])


def sublayer_faults(wiring: Wiring, names: Sequence[str]) -> Iterator[str]:
    """What is wrong with the order, the residual connections and the contexts, whatever the norms."""
    found = {name: run for name in names if (run := wiring.find(name))}
    yield from (f"{name} is not run, or its result is not used." for name in names if name not in found)
    order = sorted(found, key=lambda name: int(found[name][1].argmax()))
    if order != list(found):
        yield Slip("The sublayers run in the wrong order.", 0.35)
    streams = [*(wiring.bare(found[name][0].inputs[0]) for name in order), wiring.bare(wiring.output)]
    for name, before, after in zip(order, streams, streams[1:], strict=False):
        call, own = found[name]
        if close(before, MEMORY):
            yield f"{name} takes its queries from the memory. They come from x."
            return
        if close(after, own):
            yield f"{name} has no residual connection: its result replaces x."
        elif not close(after, before + own):
            yield Slip(f"What follows {name} is not the sum of that sublayer's input and its result.", 0.2)
        if name == "cross_attention" and not close(call.inputs[1], MEMORY):
            again = Slip("The memory is normalised again. cross_attention takes it as it is.", 0.7)
            yield again if close(wiring.bare(call.inputs[1]), MEMORY) else "cross_attention does not read the memory."
        if name == "self_attention" and not close(call.inputs[0], call.inputs[1]):
            half = Slip("self_attention has only one of x and context normalised. Both are one tensor.", 0.5)
            yield half if close(wiring.bare(call.inputs[1]), before) else "self_attention's context is not its x."


def norm_faults(wiring: Wiring, names: Sequence[str]) -> Iterator[str]:
    arrangements = set()
    for name in names:
        found, norm = wiring.find(name), wiring.find(NORMS[name])
        if found and not norm:
            yield Slip(f"{NORMS[name]} is not used. Each sublayer has its own norm.", 0.5)
        elif found and norm and wiring.is_post_norm(name):
            arrangements.add("post")
            if close(norm[0].inputs[0], found[1]) and wiring.bare(wiring.output) @ X:
                yield Slip("A norm is applied to a sublayer's result alone, before the residual is added.", 0.4)
            elif not close(norm[0].inputs[0], found[0].inputs[0] + found[1]) and norm[0].inputs[0].sum() > 1:
                yield Slip(f"The residual connection around {name} does not start at that sublayer's input.", 0.4)
        elif found and norm and any(close(each, norm[1]) for each in found[0].inputs):
            arrangements.add("pre")
            if ((wiring.sums @ norm[1]) * (wiring.sums @ found[1])).any():
                yield Slip("A residual connection starts at the normalised tensor, and not at x itself.", 0.35)
        elif found:
            yield Slip(f"{NORMS[name]} is neither just before nor just after its own sublayer.", 0.6)
    if len(arrangements) > 1:
        yield Slip("Pre-norm and post-norm are mixed. Choose one for all sublayers.", 0.5)
    elif sum(call.name.endswith("norm") and not close(call.inputs[0], MEMORY) for call in wiring.calls) > len(names):
        yield Slip("There are more norms than sublayers: one is applied twice.", 0.6)


def dropout_faults(wiring: Wiring, in_eval: Wiring, in_training: Wiring) -> Iterator[str]:
    """In those two runs, dropout doubles what it is applied to."""
    results = sum((own for call, own in zip(wiring.calls, OUTPUTS, strict=False) if call.name in NORMS), 0 * X)
    if not close(in_eval.sums, wiring.sums):
        yield Slip("Dropout is on in eval mode. Use self.dropout: F.dropout needs training=self.training.", 0.45)
    if not close(in_training.sums, wiring.sums * (1 + results)):
        if close(in_training.sums * (1 - results), wiring.sums * (1 - results)):
            yield Slip("A sublayer's result does not go through dropout exactly once.", 0.6)
        else:
            yield Slip("Dropout is applied to more than a sublayer's result, such as the residual sum.", 0.5)
