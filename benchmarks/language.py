"""The language assignment beside its baselines: python -m benchmarks.language {decoding,recipe} [--data DIR]"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from homework import language as textbook
from homework.train import command
from tuned import language as cached
from tuned.models import load_model

from .measure import timed

TARGET = 1.30
ROUNDS = 5


def samples(draw: Callable[[], str], count: int = 30) -> list[str]:
    torch.manual_seed(0)
    return [draw() for _ in range(count)]


def compare(name: str, ours: Callable[[], list[str]], baseline: Callable[[], list[str]]) -> None:
    """Medians. The jobs take turns, so that a busy moment costs them both."""
    rounds = [(timed(ours), timed(baseline)) for _ in range(ROUNDS)]
    fast, slow = (statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
    same = rounds[0][0][1] == rounds[0][1][1]
    print(f"{name}: {fast:.3f} s. The textbook's: {slow:.2f} s, {slow / fast:.1f} times as long; same texts: {same}")


@torch.inference_mode()
def decoding() -> None:
    model = load_model()
    for average in (False, True):
        searches = (partial(each.beam_search, model, 100, 10, 100, average) for each in (cached, textbook))
        compare(f"beam_search(model, 100, average_log_likelihood={average})", *searches)
    compare("30 samples", *(partial(samples, partial(each.sample_random, model)) for each in (cached, textbook)))
    model.first[-1] = model.get_parameter("output.1.bias")[-1] = -1e4  # never a period, so every step is taken
    for length in (100, 1000):
        beam, _ = timed(partial(cached.beam_search, model, 100, 10, length), ROUNDS)
        sample, _ = timed(partial(cached.sample_random, model, length), ROUNDS)
        print(f"max_length {length}: a beam of 100 takes {beam:.2f} s, a sample {sample:.3f} s")


def reaches_target(seconds: float, flags: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as logs:
        command([*flags, f"--seconds={seconds}", "--no_promote", f"--log_dir={logs}", "--run_name=run"])
        return json.loads(Path(logs, "language/run/result.json").read_bytes())["metrics"]["nll"] <= TARGET


def recipe(data: Path, seconds: float, factor: float) -> None:
    """Each gets a budget that its schedule fits: --best `seconds`, and the textbook `factor` times as long."""
    flags = [f"--data={data}", "--device=cpu"]
    best, plain = reaches_target(seconds, [*flags, "--best"]), reaches_target(seconds * factor, flags)
    print(f"nll {TARGET}: --best reached it in {seconds:g} s: {best}; the textbook in {factor:g} times that: {plain}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["decoding", "recipe"])
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--factor", type=float, default=4)
    options = parser.parse_args()
    decoding() if options.what == "decoding" else recipe(options.data, options.seconds, options.factor)
