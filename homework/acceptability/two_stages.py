# BEGIN STAFF
"""--pretrain and --best: one run that first learns from plain text, and then follows the recipe."""

from argparse import ArgumentParser
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from torch.optim import Optimizer

from ..common.data import BUILT_IN, data_folder
from ..common.files import read_text
from ..common.flags import at_least, positive
from ..common.optim import make_optimizer
from ..common.task import format_metrics
from .bilstm import BiLSTMEncoder
from .data import build_vocabulary
from .model import RNNEncoder, SentenceClassifier
from .pretraining import TOKENS_PER_BATCH, Encoder, Pretrainer, TextBatch, neighbour_embeddings, number, text_batches
from .recipe import Recipe

if TYPE_CHECKING:
    from ..common.monitor import Monitor

TEXT = "text.txt"  # a sentence to a line, with no labels
REPEATS = 3  # of the grammatical training sentences among the text, which they would otherwise drown in
COST_PER_WORD = 2.0  # of a labelled sentence, with its padding, in tokens of pre-training


class TwoStages(Recipe):
    switched: tuple[int, float] | None = None  # the clock's step and progress when pre-training ended

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--encoder", choices=["rnn", "bilstm"], default="rnn", help="the model")
        add("--lenience", type=at_least(0.0), default=0.0, help="bilstm: added to the score outside training")
        add("--pretrain", action="store_true", help=f"first learn from the training sentences and {TEXT}")
        add("--pretrain_steps", type=positive(int), default=1500, help="with --seconds: what --epochs leave time for")
        add("--tuning_factor", type=positive(float), default=0.3, help="of the learning rates, after pre-training")

    @classmethod
    def best(cls, seconds: float | None) -> dict[str, Any]:
        lenience = 3.0 if seconds and seconds >= 240 else 1.75  # a longer run is surer of itself
        model = {"encoder": "bilstm", "embedding_size": 48, "hidden_size": 64, "num_layers": 2, "lenience": lenience}
        muon = {"optimizer": "muon", "learning_rate": 0.01, "adam_rate": 0.008, "weight_decay": 0.02}
        return model | muon | {"pretrain": True, "epochs": 4, "batch_size": 64, "min_count": 3}

    @cached_property
    def text(self) -> list[str]:
        """The data folders' unlabelled text, or else the built-in one, and the grammatical training sentences."""
        paths = [folder / TEXT for folder in self.folders if (folder / TEXT).is_file()]
        paths = paths or [data_folder(BUILT_IN, self.name, self.built) / TEXT]
        lines = dict.fromkeys(line for path in paths for line in read_text(path).splitlines() if line.strip())
        return [*lines, *REPEATS * [sentence for sentence, label in self.training if label and sentence not in lines]]

    @property
    def is_pretraining(self) -> bool:
        return bool(self.args.pretrain) and self.switched is None

    @property
    def pretraining_progress(self) -> float:
        """From 0 to 1. With --seconds, it ends when the time left, at the pace so far, just pays for the epochs."""
        clock = self.clock
        if not clock.seconds:
            return float(clock.step / self.args.pretrain_steps)
        if not clock.step:
            return 0.0
        needed = self.tuning_cost * clock.progress / clock.step
        return clock.progress / max(0.5, 1 - needed)

    @cached_property
    def tuning_cost(self) -> float:
        """Of all the epochs, in steps of pre-training."""
        words = sum(len(sentence.split()) for sentence, _ in self.training)
        return float(COST_PER_WORD * self.args.epochs * words / TOKENS_PER_BATCH)

    @property
    def labelled_steps(self) -> int:
        return self.clock.step - (self.switched[0] if self.switched else 0)

    def new_model(self) -> SentenceClassifier:
        sentences = [sentence for sentence, _ in self.training] + (self.text if self.args.pretrain else [])
        vocabulary = build_vocabulary(sentences, self.args.min_count)
        model: Encoder = (
            BiLSTMEncoder(vocabulary, **self.sizes, lenience=self.args.lenience)
            if self.args.encoder == "bilstm"
            else RNNEncoder(vocabulary, **self.sizes)
        )
        if self.args.pretrain:
            table = neighbour_embeddings(number(self.text, vocabulary), vocabulary, self.args.embedding_size)
            model.embedding.weight.data.copy_(table)
        return model

    def optimizer(self, model: SentenceClassifier) -> Optimizer:
        if not self.args.pretrain:
            return super().optimizer(model)
        self.pretrainer = Pretrainer(cast(Encoder, model)).to(self.device)
        return make_optimizer(self.pretrainer, self.args)

    def total_steps(self) -> int:
        return super().total_steps() + (int(self.args.pretrain_steps) if self.args.pretrain else 0)

    def learning_rate_factor(self) -> float:
        """Each stage warms up, and then decays to nothing."""
        if self.is_pretraining:
            return min(1.0, (self.clock.step + 1) / 20, (1.05 - self.pretraining_progress) / 0.6)
        if self.switched is None:
            return super().learning_rate_factor()
        left = (1 - self.clock.progress) / (1 - self.switched[1])
        return float(self.args.tuning_factor) * min((self.labelled_steps + 1) / 10, left)

    def batches(self, model: SentenceClassifier) -> Iterator[Any]:
        if self.args.pretrain:
            unlabelled = text_batches(number(self.text, model.vocabulary), model.vocabulary, self.device)
            while self.pretraining_progress < 1:
                yield next(unlabelled)
            step = self.clock.step if self.clock.seconds else self.args.pretrain_steps  # --restore can start later
            self.switched = step, self.clock.progress * step / self.clock.step
        yield from super().batches(model)

    def step(self, model: SentenceClassifier, optimizer: Optimizer, batch: Any) -> dict[str, float]:
        if isinstance(batch, TextBatch):
            return self.pretrainer.step(optimizer, batch)
        return super().step(model, optimizer, batch)

    def after_step(self, model: SentenceClassifier, stats: dict[str, float], monitor: "Monitor") -> bool:
        if not self.is_pretraining:
            return super().after_step(model, stats, monitor)
        if self.pretraining_progress >= 1:
            monitor.say(f"Pre-trained for {self.clock.step} steps: {format_metrics(self.evaluate(model.eval()))}")
        return False


# END STAFF
