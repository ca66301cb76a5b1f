"""The character RNN beside its baselines: python -m benchmarks.charrnn {gru,loop,memory} [--data DIR]"""

import argparse
import statistics
import tempfile
import tracemalloc
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from homework.charrnn import Decoder
from homework.charrnn.task import CharRNNTask
from homework.common.cli import parse_arguments
from homework.common.precision import uses_bfloat16

from .measure import timed

ROUNDS = 7


class CharacterAtATime(CharRNNTask):
    """The handout's loop: one chunk, with a call of the decoder and of the criterion for each character."""

    def step(self, model: Decoder, optimizer: Optimizer, batch: Tensor) -> dict[str, float]:
        hidden, criterion, loss = model.init_hidden(), nn.CrossEntropyLoss(), torch.zeros(())
        optimizer.zero_grad()
        for character, following in pairwise(batch):
            output, hidden = model(character, hidden)
            loss += criterion(output, following.unsqueeze(0))
        loss.backward()
        optimizer.step()
        return {"loss": loss.item() / (len(batch) - 1)}


def new_task(data: Path, flags: str, kind: type[CharRNNTask] = CharRNNTask) -> CharRNNTask:
    return kind(parse_arguments(kind, [f"--data={data}", "--device=cpu", *flags.split()]))


def stepper(task: CharRNNTask) -> Callable[[], object]:
    """A whole training step: the batch, the forward and backward passes, and the update."""
    model = task.new_model()
    optimizer, batches = task.optimizer(model), task.batches(model)
    mixed = torch.autocast("cpu", enabled=uses_bfloat16(task.args.precision, task.device))
    return mixed(lambda: task.step(model, optimizer, next(batches)))


def seconds_per_step(tasks: list[CharRNNTask]) -> list[float]:
    """Medians. The tasks take turns, so that a busy moment costs them all."""
    steps = [stepper(task) for task in tasks]
    rounds = [[timed(step)[0] for step in steps] for _ in range(ROUNDS + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def gru(data: Path) -> None:
    for flags in ("", "--batch_size 32", "--batch_size 16 --hidden_size 256 --n_layers 2"):
        theirs, own, fused = seconds_per_step([new_task(data, f"{flags} --gru {k}") for k in ("torch", "own", "fused")])
        ratios = f"own {own / theirs:.2f} times that, fused {fused / theirs:.2f}"
        print(f"{flags or 'the defaults'}: torch {theirs * 1000:.0f} ms a step, {ratios}")


def loop(data: Path) -> None:
    tasks = {"the handout's loop": new_task(data, "--gru torch", CharacterAtATime)}
    for flags in ("", "--batch_size 32", "--batch_size 32 --gru fused", "--best --seconds 60", "--best"):
        tasks[flags or "the defaults"] = new_task(data, flags)
    times = seconds_per_step(list(tasks.values()))
    rates = [
        task.args.batch_size * task.args.chunk_len / each for task, each in zip(tasks.values(), times, strict=True)
    ]
    for name, rate in zip(tasks, rates, strict=True):
        print(f"{name}: {rate:,.0f} characters a second, {rate / rates[0]:.1f} times")


def memory(data: Path) -> None:
    """The peak of Python's and numpy's memory up to the first batch. Tensors add 48 bytes a chunk."""
    text = new_task(data, "").corpora[0].training
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            size = Path(folder, "text.txt").write_text(text * copies, encoding="utf-8")
            task = new_task(Path(folder), "")
            tracemalloc.start()
            next(task.batches(task.new_model()))
            print(f"{size:,} characters: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
            tracemalloc.stop()


if __name__ == "__main__":
    benchmarks = {"gru": gru, "loop": loop, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=benchmarks, nargs="+")
    parser.add_argument("--data", type=Path, default=Path("data"))
    options = parser.parse_args()
    torch.set_flush_denormal(True)
    for name in options.what:
        benchmarks[name](options.data)
