"""The language assignment beside its baselines: python -m benchmarks.language {decoding,recipe} [--data DIR]"""

import argparse
import heapq
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from homework.common.cli import parse_arguments
from homework.common.loop import Run
from homework.common.task import format_metrics
from homework.language import PERIOD, beam_search, sample_random
from homework.models import LanguageModel, load_model
from homework.train import LanguageTask
from homework.utils import one_hot, vocab

from .measure import timed

TARGET = 1.30
ROUNDS = 5


class Uncached(LanguageModel):
    """The same model, decoded by calling predict_next for each hypothesis."""

    def __init__(self, model: LanguageModel) -> None:
        self.model = model

    def predict_all(self, some_text: str) -> Tensor:
        return self.model.predict_all(some_text)


@torch.inference_mode()
def plain_search(model: LanguageModel, beam_size: int, average: bool, max_length: int = 100) -> list[str]:
    """The usual first version: predict_next for each text of a beam that stays full to the end."""
    beam, totals = [""], torch.zeros(1, dtype=torch.float64)
    finished: list[tuple[float, str]] = []
    for length in range(1, max_length + 1):
        candidates = totals[:, None] + torch.stack([model.predict_next(text) for text in beam])
        for end in range(len(vocab)) if length == max_length else [PERIOD]:
            scores = candidates[:, end] / (length if average else 1)
            finished += zip(scores.tolist(), [text + vocab[end] for text in beam], strict=True)
        candidates[:, PERIOD] = -torch.inf
        totals, places = candidates.flatten().topk(min(beam_size, len(beam) * (len(vocab) - 1)))
        beam = [beam[place // len(vocab)] + vocab[place % len(vocab)] for place in places.tolist()]
    return [text for _, text in heapq.nlargest(10, finished)]


def samples(model: LanguageModel, count: int = 30, max_length: int = 100) -> list[str]:
    torch.manual_seed(0)
    return [sample_random(model, max_length) for _ in range(count)]


def compare(name: str, ours: Callable[[], list[str]], baselines: dict[str, Callable[[], list[str]]]) -> None:
    """Medians. The jobs take turns, so that a busy moment costs them all."""
    rounds = [[timed(job) for job in (ours, *baselines.values())] for _ in range(ROUNDS)]
    fast, *slow = (statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
    result, *others = (texts for _, texts in rounds[0])
    print(f"{name}: {fast:.3f} s")
    for label, seconds, texts in zip(baselines, slow, others, strict=True):
        print(f"  {label}: {seconds:.2f} s, {seconds / fast:.1f} times as long; same texts: {texts == result}")


def decoding() -> None:
    model = load_model()
    for average in (False, True):
        search = partial(beam_search, beam_size=100, average_log_likelihood=average)
        baselines: dict[str, Callable[[], list[str]]] = {
            "a plain search": partial(plain_search, model, 100, average),
            "our search without the cache": partial(search, Uncached(model)),
        }
        compare(f"beam_search(model, 100, average_log_likelihood={average})", partial(search, model), baselines)
    compare("30 samples", partial(samples, model), {"without the cache": partial(samples, Uncached(model))})
    with torch.no_grad():
        model.first[-1] = model.get_parameter("output.1.bias")[-1] = -1e4  # never a period, so every step is taken
    for length in (100, 1000):
        beam, _ = timed(partial(beam_search, model, 100, 10, length), ROUNDS)
        sample, _ = timed(partial(samples, model, 1, length), ROUNDS)
        print(f"max_length {length}: a beam of 100 takes {beam:.2f} s, a sample {sample:.3f} s")


class PlainTCN(nn.Module, LanguageModel):
    """The handout's recipe: Conv1d, ReLU and residuals."""

    def __init__(self, channels: int = 96) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.zeros(1, 28, 1))
        self.input, self.output = nn.Conv1d(28, channels, 1), nn.Conv1d(channels, 28, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.ConstantPad1d((2 * d, 0), 0), nn.Conv1d(channels, channels, 3, dilation=d), nn.ReLU())
            for d in (1, 2, 4, 8, 1, 2, 4, 8)
        )

    def forward(self, x: Tensor) -> Tensor:
        first = self.first.expand(len(x), -1, -1)
        if not x.shape[2]:
            return first
        x = self.input(x)
        for block in self.blocks:
            x = x + block(x)
        return torch.cat([first, self.output(x)], 2)

    def predict_all(self, some_text: str) -> Tensor:
        return self(one_hot(some_text)[None])[0].log_softmax(0)


class PlainTask(LanguageTask):
    def new_model(self) -> Any:
        return PlainTCN()


def reaches_target(task_class: type[LanguageTask], seconds: float, flags: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as logs:
        args = parse_arguments(task_class, [*flags, f"--seconds={seconds}", "--no_promote", f"--log_dir={logs}"])
        run = Run(task_class(args), None)
        run.train()
        with torch.no_grad():
            metrics = run.task.evaluate(run.model)
    print(f"{task_class.__name__} in {seconds:g} s: {format_metrics(metrics)}")
    return metrics["nll"] <= TARGET


def recipe(data: Path, seconds: float, factor: float) -> None:
    """Each gets a budget that its schedule fits: ours `seconds`, and the plain recipe `factor` times as long."""
    torch.set_flush_denormal(True)
    flags = [f"--data={data}", "--device=cpu"]
    ours = reaches_target(LanguageTask, seconds, [*flags, "--best"])
    plain = reaches_target(PlainTask, seconds * factor, flags)
    print(f"nll {TARGET}: ours reached it in {seconds:g} s: {ours}; the plain recipe in {factor:g} times that: {plain}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["decoding", "recipe"])
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--factor", type=float, default=4)
    options = parser.parse_args()
    decoding() if options.what == "decoding" else recipe(options.data, options.seconds, options.factor)
