"""The command: train the decoder on a text, score it, or let it go on from each line of input."""

import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from ..common import checkpoint
from ..common.errors import UserError
from ..common.flags import at_least, positive, probability
from ..common.optim import add_optimizer_arguments
from ..common.task import Task
from . import WEIGHTS, build_decoder
from .char_rnn import CharRNN
from .corpus import Corpus, chunks, count_characters, make_vocab, training_files
from .decoder import GRUS, Decoder, char_tensor

if TYPE_CHECKING:
    from ..common.monitor import Monitor

UNKNOWN_NLL = 10.0  # the cost of a validation character that is not in the model's vocabulary
PIECES_PER_BATCH = 32
MAX_PRIME = 1000  # a longer prime is read from this many characters before its end


class CharRNNTask(Task[Decoder]):
    """Train a character RNN on any text, and write more of it."""

    name = "charrnn"
    command = "homework.charrnn"
    weights = WEIGHTS
    built = "charrnn"
    metric = "nll"
    higher_is_better = False

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--gru", type=str.lower, choices=GRUS, help="whose GRU; without it, yours, or that of the saved model")
        add("--hidden_size", type=positive(int), default=100, help="units in a layer")
        add("--n_layers", type=positive(int), default=1, help="layers of GRU")
        add("--chunk_len", type=positive(int), default=200, help="characters in a training chunk")
        add("--batch_size", type=positive(int), default=1, help="chunks side by side")
        add("--n_epochs", type=positive(int), default=2000, help="steps to train for, on one batch each")
        add("--print_every", type=positive(int), default=100, help="steps between samples")
        add("--prime_str", default="Wh", help="how the samples begin")
        add("--predict_len", type=at_least(0), default=100, help="characters to draw")
        add("--temperature", type=positive(float), default=0.8, help="below 1 is cautious, above 1 is wild")
        add_optimizer_arguments(parser, "adam", learning_rate=0.005)
        # BEGIN STAFF
        add("--copying", action="store_true", help="the tuned decoder, which can repeat what it has read")
        add("--dropout", type=probability, default=0.0, help="with --copying: between the layers")
        # END STAFF

    # BEGIN STAFF
    @classmethod
    def best(cls, seconds: float | None) -> dict[str, Any]:
        tuned = {"copying": True, "gru": "fused", "optimizer": "muon", "batch_size": 16, "print_every": 500}
        if seconds is not None and seconds < 200:  # a small model learns more in a short time
            rates = {"learning_rate": 0.025, "adam_rate": 0.02, "momentum": 0.8, "weight_decay": 0.05}
            return tuned | rates | {"hidden_size": 128, "n_layers": 2, "chunk_len": 128}
        # A long run passes over a megabyte of text ten times, so it must be kept from learning it by heart.
        rates = {"learning_rate": 0.015, "adam_rate": 0.01, "momentum": 0.85, "weight_decay": 0.15}
        return tuned | rates | {"hidden_size": 256, "n_layers": 2, "chunk_len": 192, "dropout": 0.1, "n_epochs": 2500}

    # END STAFF
    @cached_property
    def corpora(self) -> list[Corpus]:
        return [Corpus(folder) for folder in self.folders]

    @cached_property
    def counts(self) -> Counter[str]:
        return count_characters(self.corpora)

    def training_files(self, folder: Path) -> list[Path]:
        return training_files(folder)

    def new_model(self) -> Decoder:
        args, vocab = self.args, make_vocab(self.counts)
        config = {"vocab": vocab, "hidden_size": args.hidden_size, "n_layers": args.n_layers, "gru": args.gru or "own"}
        # BEGIN STAFF
        if args.copying:
            config |= {"copying": True, "dropout": args.dropout}
        elif args.dropout:
            raise UserError("--dropout needs --copying: the plain decoder has no dropout")
        # END STAFF
        return build_decoder(**config)

    def load(self, path: Path) -> Decoder:
        chosen = {"gru": self.args.gru} if self.args.gru else {}  # every GRU reads every other's weights
        return checkpoint.load(path, lambda **config: build_decoder(**config | chosen))

    def total_steps(self) -> int:
        return int(self.args.n_epochs)

    def batches(self, model: Decoder) -> Iterator[Tensor]:
        """(chunk_len + 1, batch_size), or (chunk_len + 1,) for a batch of one."""
        if unknown := _unknown("".join(self.counts), model):
            raise UserError(f"the text has characters that the saved model lacks ({unknown}): train a new model")
        self._check_prime(model)
        source, size = chunks(self.corpora, self.args.chunk_len), self.args.batch_size
        while True:
            batch = char_tensor("".join(islice(source, size)), model.vocab).reshape(size, -1)
            yield batch.T.contiguous().squeeze(1).to(self.device)

    def before_training(self, model: Decoder, monitor: "Monitor") -> None:
        counts = torch.tensor([self.counts[character] + 1 for character in model.vocab])
        model.first.copy_((counts / counts.sum()).log())

    def step(self, model: Decoder, optimizer: Optimizer, batch: Tensor) -> dict[str, float]:
        return {"loss": float(CharRNN(model, optimizer, device=self.device).train(batch[:-1], batch[1:]))}

    def after_step(self, model: Decoder, stats: dict[str, float], monitor: "Monitor") -> bool:
        clock = self.clock
        if clock.step % self.args.print_every == 0:
            minutes, seconds = divmod(int(clock.elapsed), 60)
            monitor.say(f"[{minutes}m {seconds}s ({clock.step} {clock.progress:.0%}) {stats['loss']:.4f}]")
            monitor.say(f"{self.sample_or_fault(model.eval())}\n")
        return False

    def evaluate(self, model: Decoder) -> dict[str, float]:
        pieces = [piece for corpus in self.corpora for piece in corpus.pieces]
        known = [_known(piece, model) for piece in pieces]
        length = sum(map(len, pieces))
        total = UNKNOWN_NLL * (length - sum(map(len, known)))
        for start in range(0, len(known), PIECES_PER_BATCH):
            texts = known[start : start + PIECES_PER_BATCH]
            for text, log_probs in zip(texts, model.predict_batch(texts), strict=True):
                total -= log_probs.cpu()[char_tensor(text, model.vocab), torch.arange(len(text))].sum().item()
        return {"nll": total / length}

    def sample(self, model: Decoder) -> str:
        return _printable(self._continue(model, self.args.prime_str), keep="\n\t")

    def print_evaluation(self, model: Decoder) -> None:
        self._check_prime(model)
        super().print_evaluation(model)
        torch.manual_seed(self.args.seed)
        print(self.sample_or_fault(model))

    def infer(self, model: Decoder, lines: list[str]) -> list[str]:
        """Each line and what the model adds to it, with a line break shown as \\n."""
        if unknown := _unknown("".join(lines), model):
            print(f"warning: the model skips characters that it has not learnt: {unknown}", file=sys.stderr)
        return [_printable(self._continue(model, line), keep="\t") for line in lines]

    def _continue(self, model: Decoder, prime: str) -> str:
        read = _known(prime, model)[-MAX_PRIME:] or "\n"  # with nothing to go on, begin a new line
        text = CharRNN(model, device=self.device).evaluate(read, self.args.predict_len, self.args.temperature)
        return prime + text[len(read) :]

    def _check_prime(self, model: Decoder) -> None:
        if unknown := _unknown(self.args.prime_str, model):
            raise UserError(f"--prime_str has characters that are not in the model's vocabulary: {unknown}")


def _known(text: str, model: Decoder) -> str:
    """`text` without the characters that are not in the model's vocabulary."""
    return text.translate(dict.fromkeys(map(ord, set(text) - set(model.vocab))))


def _unknown(text: str, model: Decoder) -> str:
    """A short list of the characters of `text` that are not in the model's vocabulary."""
    characters = sorted(set(text) - set(model.vocab))
    return ", ".join(map(repr, characters[:5])) + (", ..." if len(characters) > 5 else "")


def _printable(text: str, keep: str) -> str:
    """`text` with its control characters, except those in `keep`, spelled out, so none can steer a terminal."""
    return "".join(c if c.isprintable() or c in keep else repr(c)[1:-1] for c in text)
