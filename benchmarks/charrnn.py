"""The character RNN beside its baselines: python -m benchmarks.charrnn {gru,loop,memory} [--data DIR]"""

import argparse
import statistics
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from homework.charrnn import CharRNN
from homework.charrnn.__main__ import batches, first_model
from tuned.charrnn.__main__ import Settings, command

from .measure import timed

ROUNDS = 7


class CharacterAtATime(CharRNN):
    """The source course's loop: one chunk, with a call of the decoder and of the criterion for each character."""

    def train(self, inp: Tensor, target: Tensor) -> float:
        assert self.decoder_optimizer is not None
        hidden, loss = self.decoder.init_hidden(), torch.zeros(())
        self.decoder_optimizer.zero_grad()
        for character, following in zip(inp, target, strict=True):
            logits, hidden = self.decoder(character, hidden)
            loss += self.criterion(logits, following.unsqueeze(0))
        loss.backward()
        self.decoder_optimizer.step()
        return loss.item() / len(inp)


def settings_for(data: Path, flags: str) -> Settings:
    return command.parse([f"--data={data}", "--device=cpu", *flags.split()])


def stepper(settings: Settings, kind: type[CharRNN] = CharRNN) -> Callable[[], object]:
    """A whole training step in float32: the batch, the forward and backward passes, and the update."""
    decoder = first_model(settings)
    rnn, texts = kind(decoder, settings.make_optimizer(decoder)), batches(decoder.vocab, settings)
    return lambda: rnn.train((text := next(texts))[:-1], text[1:])


def seconds_per_step(steps: list[Callable[[], object]]) -> list[float]:
    """Medians. The steps take turns, so that a busy moment costs them all."""
    rounds = [[timed(step)[0] for step in steps] for _ in range(ROUNDS + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def gru(data: Path) -> None:
    for flags in ("", "--batch_size 32", "--batch_size 16 --hidden_size 256 --n_layers 2"):
        steps = [stepper(settings_for(data, f"{flags} --gru {kind}")) for kind in ("torch", "own", "fused")]
        theirs, own, fused = seconds_per_step(steps)
        ratios = f"own {own / theirs:.2f} times that, fused {fused / theirs:.2f}"
        print(f"{flags or 'the defaults'}: torch {theirs * 1000:.0f} ms a step, {ratios}")


def loop(data: Path) -> None:
    cases: dict[str, tuple[Settings, type[CharRNN]]] = {
        "a character at a time": (settings_for(data, "--gru torch"), CharacterAtATime)
    }
    for flags in ("", "--batch_size 32", "--batch_size 32 --gru fused", "--best --seconds 60", "--best"):
        cases[flags or "the defaults"] = settings_for(data, flags), CharRNN
    times = seconds_per_step([stepper(*case) for case in cases.values()])
    rates = [each.batch_size * each.chunk_len / time for (each, _), time in zip(cases.values(), times, strict=True)]
    for name, rate in zip(cases, rates, strict=True):
        print(f"{name}: {rate:,.0f} characters a second, {rate / rates[0]:.1f} times")


def memory(data: Path) -> None:
    """The peak of Python's and numpy's memory up to the first batch."""
    text = settings_for(data, "").corpora[0].training
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            size = Path(folder, "text.txt").write_text(text * copies, encoding="utf-8")
            settings = settings_for(Path(folder), "")
            tracemalloc.start()
            next(batches(first_model(settings).vocab, settings))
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
