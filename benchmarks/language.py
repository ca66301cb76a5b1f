"""The language assignment beside its baselines: python -m benchmarks.language {decoding,recipe} [--data DIR]"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from homework.common.cli import parse_arguments
from homework.common.loop import Run
from homework.common.task import format_metrics
from homework.language import beam_search, sample_random
from homework.models import LanguageModel, load_model
from homework.train import LanguageTask
from homework.utils import one_hot

from .measure import timed

TARGET = 1.30


class Uncached(LanguageModel):
    """The same model, decoded by calling predict_next for each hypothesis."""

    def __init__(self, model: LanguageModel) -> None:
        self.model = model

    def predict_all(self, some_text: str) -> Tensor:
        return self.model.predict_all(some_text)


def seeded(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The median seconds of five runs with one seed, and the result."""
    return timed(lambda: (torch.manual_seed(0), work(*arguments))[1], repeats=5)


def decoding() -> None:
    model = load_model()
    jobs: dict[str, Callable[[LanguageModel], Any]] = {
        "beam_search(model, 100)": lambda each: beam_search(each, 100),
        "the same, by average": lambda each: beam_search(each, 100, average_log_likelihood=True),
        "30 samples": lambda each: [sample_random(each) for _ in range(30)],
    }
    for name, job in jobs.items():
        ours, result = seeded(job, model)
        plain, expected = seeded(job, Uncached(model))
        print(f"{name}: {ours:.3f} s against {plain:.2f} s, {plain / ours:.1f} times; same: {result == expected}")
    with torch.no_grad():
        model.first[-1] = model.get_parameter("output.1.bias")[-1] = -1e4  # never a period, so every step is taken
    for length in (100, 1000):
        beam, _ = seeded(beam_search, model, 100, 10, length)
        sample, _ = seeded(sample_random, model, length)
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
