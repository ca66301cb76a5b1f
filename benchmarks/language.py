"""The tuned beam search and sampler, beside the textbook's: python -m benchmarks.language"""

import statistics
from collections.abc import Callable
from functools import partial

import torch

from homework import language as textbook
from tuned import language as cached
from tuned.models import load_model

from .measure import timed

ROUNDS, BEAM = 3, 10


def samples(draw: Callable[[], str], count: int = 10) -> list[str]:
    torch.manual_seed(0)
    return [draw() for _ in range(count)]


def compare(name: str, ours: Callable[[], list[str]], baseline: Callable[[], list[str]]) -> None:
    """Medians. The jobs take turns, so that a busy moment costs them both."""
    rounds = [(timed(ours), timed(baseline)) for _ in range(ROUNDS)]
    fast, slow = (statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
    same = rounds[0][0][1] == rounds[0][1][1]
    print(f"{name}: {fast:.3f} s. The textbook's: {slow:.2f} s, {slow / fast:.1f} times as long; same texts: {same}")


@torch.inference_mode()
def main() -> None:
    model = load_model()
    for average in (False, True):
        searches = (partial(each.beam_search, model, BEAM, 10, 100, average) for each in (cached, textbook))
        compare(f"beam_search(model, {BEAM}, average_log_likelihood={average})", *searches)
    compare("10 samples", *(partial(samples, partial(each.sample_random, model)) for each in (cached, textbook)))


if __name__ == "__main__":
    main()
