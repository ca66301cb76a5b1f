"""The commands: python -m homework.dictionary [--train | --evaluate | --infer]"""

import math
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch.optim import Optimizer

from ..common.errors import UserError
from ..common.flags import positive, within
from ..common.optim import add_optimizer_arguments
from ..common.task import Task, format_metrics

# BEGIN STAFF
from . import contrastive, retrieval, sentences

# END STAFF
from .batching import Row, epochs
from .evaluation import Evaluation, evaluate_model
from .examples import Example, read_examples
from .model import WEIGHTS, DefinitionModel, load_model
from .ranking import Ranker
from .sources import Sources
from .training import cosine_loss, train_step
from .vectors import WordVectors, load_vectors

if TYPE_CHECKING:
    from ..common.monitor import Monitor

AT_ONCE = 128  # descriptions that are scored together
SAMPLES = ("a young deer", "something you wear on your head", "to move through the air")


class DictionaryTask(Task[DefinitionModel]):
    """Train, evaluate or ask a reverse dictionary: it finds the word that a description describes."""

    name = "dictionary"
    command = "homework.dictionary"
    weights = WEIGHTS
    built = "dictionary"
    metric = "median_rank"
    higher_is_better = False

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        add = parser.add_argument
        encoders = ["recurrent", "bow"]
        # BEGIN STAFF
        encoders.append("gated")
        add("--loss", choices=["cosine", "softmax"], default="cosine", help="softmax also rewords the definitions")
        add(
            "--ranking",
            choices=["cosine", "index"],
            help="index, the default of --infer, also searches the definitions",
        )
        add("--sentence_encoder", nargs="?", const=sentences.DEFAULT, metavar="MODEL",
            help="add a pretrained encoder to the index: %(const)s, or the model or folder named")  # fmt: skip
        # END STAFF
        add("--encoder_type", type=str.lower, choices=encoders, default="recurrent", help="how words are composed")
        add("--batch_size", type=positive(int), default=128, help="definitions in a training batch")
        length = within(int, lambda value: 1 <= value <= 1000, "from 1 to 1000")
        add("--max_seq_len", type=length, default=20, help="words read of each description")
        add("--embedding_size", type=positive(int), default=128, help="of a learned input vector")
        add("--hidden_size", type=positive(int), default=256, help="of the LSTM")
        add("--vocab_size", type=positive(int), default=12_000, help="so many common words get a learned input vector")
        add("--pretrained_input", action="store_true", help="read the pretrained vectors in place of learned ones")
        add(
            "--embeddings_path",
            metavar="PATH",
            help="other pretrained vectors: GloVe or word2vec text, or a model folder",
        )
        add("--num_epochs", type=positive(float), default=10, help="passes over the definitions")
        add("--max_examples", type=positive(int), help="train on only so many definitions, evenly spread")
        add("--top", type=positive(int), default=10, help="words that --infer prints; examples that --evaluate lists")
        add_optimizer_arguments(parser, "adam", learning_rate=1e-3)

    # BEGIN STAFF
    @classmethod
    def best(cls, seconds: float | None) -> dict[str, Any]:
        model = {"encoder_type": "gated", "pretrained_input": True, "hidden_size": 128, "max_seq_len": 32}
        training = {"loss": "softmax", "optimizer": "adamw", "learning_rate": 2e-3, "weight_decay": 0.05}
        return model | training | {"batch_size": 256, "num_epochs": 6, "ranking": "index"}

    # END STAFF
    @cached_property
    def folders(self) -> list[Path]:
        """With --embeddings_path, the built-in vectors are never needed, so they are not built."""
        if self.args.embeddings_path and not self.args.data:
            return [self.sources.table.parent]
        return super().folders

    @cached_property
    def sources(self) -> Sources:
        cache = Path(self.args.log_dir, "word_vectors")
        return Sources(self.folders if self.args.data else [], self.args.embeddings_path, cache)

    @cached_property
    def table(self) -> WordVectors:
        return load_vectors(self.sources.table)

    @cached_property
    def definitions(self) -> list[Example]:
        """The training examples whose head word has a vector."""
        rows, heads = self.table.rows, self.table.heads
        examples = [example for path in self.sources.training for example in read_examples(path)]
        usable = [example for example in examples if rows.get(example.head, heads) < heads]
        if not usable:
            raise UserError(f"no head word of {self.sources.training[0]} has a vector in {self.sources.table}")
        return usable

    @cached_property
    def examples(self) -> list[Example]:
        """The definitions that this run learns from."""
        count = min(len(self.definitions), self.args.max_examples or len(self.definitions))
        return [self.definitions[i * len(self.definitions) // count] for i in range(count)]

    @cached_property
    def held_out(self) -> list[Example]:
        return [example for path in self.sources.evaluation for example in read_examples(path)]

    def training_files(self, folder: Path) -> list[Path]:
        return self.sources.training

    def new_model(self) -> DefinitionModel:
        args, input_words = self.args, None
        if not args.pretrained_input:
            counts = Counter(word for example in self.examples for word in example.description.split())
            input_words = [word for word, _ in counts.most_common(args.vocab_size)]
        model = DefinitionModel(
            self.table, args.encoder_type, input_words, args.embedding_size, args.hidden_size, args.max_seq_len
        )
        # BEGIN STAFF
        contrastive.favour_common_words(model, self.table)
        # END STAFF
        return model

    def load(self, path: Path) -> DefinitionModel:
        return load_model(path, self.table)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.examples) / self.args.batch_size)

    def total_steps(self) -> int:
        return math.ceil(self.args.num_epochs * self.steps_per_epoch)

    def batches(self, model: DefinitionModel) -> Iterator[list[Row]]:
        rows = [(model.tokenize(description), self.table.rows[head]) for head, description in self.examples]
        if not (rows := [row for row in rows if row[0]]):
            raise UserError(f"the model knows no word of the definitions in {self.sources.training[0]}")
        # BEGIN STAFF
        if self.args.loss == "softmax":
            return contrastive.everyday_batches(model, self.table, rows, self.args.batch_size)
        # END STAFF
        return epochs(rows, self.args.batch_size)

    def step(self, model: DefinitionModel, optimizer: Optimizer, batch: list[Row]) -> dict[str, float]:
        tokens, lengths = model.pad([tokens for tokens, _ in batch])
        heads = torch.tensor([head for _, head in batch], device=self.device)
        # BEGIN STAFF
        if self.args.loss == "softmax":
            return {"loss": contrastive.softmax_step(model, optimizer, tokens, lengths, heads)}
        # END STAFF
        return {"loss": float(train_step(model, optimizer, tokens, lengths, heads))}

    def before_training(self, model: DefinitionModel, monitor: "Monitor") -> None:
        self.losses: list[float] = []
        monitor.say(f"{len(self.examples):,} definitions have a head word among the {self.table.heads:,} with a vector")

    def after_step(self, model: DefinitionModel, stats: dict[str, float], monitor: "Monitor") -> bool:
        self.losses.append(stats["loss"])
        epoch, rest = divmod(self.clock.step, self.steps_per_epoch)
        if not rest:
            monitor.say(f"Epoch {epoch}: mean loss {np.mean(self.losses):.4f} after {self.clock.elapsed:.0f} s")
            self.losses.clear()
        return not rest

    def evaluate(self, model: DefinitionModel) -> dict[str, float]:
        metrics = metrics_of(evaluate_model(model, self.held_out))
        seen = self.examples[:: math.ceil(len(self.examples) / 1000)]
        return metrics | {"loss": self.loss(model, self.held_out), "training_loss": self.loss(model, seen)}

    def loss(self, model: DefinitionModel, examples: Sequence[Example]) -> float:
        """The cosine loss over those examples whose head word has a vector."""
        known, total = [example for example in examples if example.head in self.table.rows], 0.0
        for start in range(0, len(known), AT_ONCE):
            heads, descriptions = zip(*known[start : start + AT_ONCE], strict=True)
            targets = self.table.vectors[[self.table.rows[head] for head in heads]].to(self.device)
            total += len(heads) * float(cosine_loss(model.encode(descriptions), targets))
        return total / len(known) if known else 1.0

    def print_evaluation(self, model: DefinitionModel) -> None:
        result, ranker = self.evaluation(model), self.ranker(model)
        metrics = metrics_of(result)
        print(f"{len(self.held_out):,} descriptions, each ranked among {len(model.head_words):,} words")
        if missing := sum(example.head not in ranker.rows for example in self.held_out):
            print(f"{missing:,} of their head words are not among those, and take the last rank")
        print(f"Median rank: {metrics.pop('median_rank'):.10g}\n{format_metrics(metrics)}")
        for title, listed in (("Best", result.best), ("Worst", result.worst)):
            print(f"{title} (rank, head word: description -> the first other words)")
            guesses = self.top_words(model, [description for (_, description), _ in listed], 3)
            for ((head, description), rank), words in zip(listed, guesses, strict=True):
                print(f"{int(rank):7}  {head}: {description} -> {' '.join(words)}")

    def evaluation(self, model: DefinitionModel) -> Evaluation:
        # BEGIN STAFF
        if isinstance(ranker := self.ranker(model), retrieval.IndexRanker):
            return ranker.evaluate(self.held_out, AT_ONCE, self.args.top)
        # END STAFF
        return evaluate_model(model, self.held_out, listed=self.args.top)

    def infer(self, model: DefinitionModel, lines: list[str]) -> list[str]:
        answers = self.top_words(model, lines, self.args.top)
        nothing = "(no known word: try other words)"
        return [
            " ".join(words) or (nothing if line.strip() else "") for line, words in zip(lines, answers, strict=True)
        ]

    def sample(self, model: DefinitionModel) -> str:
        answers = Ranker(model).top_words(SAMPLES, 5)
        return "\n".join(f"{text}: {' '.join(words)}" for text, words in zip(SAMPLES, answers, strict=True))

    def top_words(self, model: DefinitionModel, descriptions: list[str], count: int) -> list[list[str]]:
        batches = (descriptions[start : start + AT_ONCE] for start in range(0, len(descriptions), AT_ONCE))
        return [words for batch in batches for words in self.ranker(model).top_words(batch, count)]

    _ranker: Ranker | None = None

    def ranker(self, model: DefinitionModel) -> Ranker:
        """Made once: --evaluate and --infer have only one model."""
        # BEGIN STAFF
        args = self.args
        ranking = args.ranking or ("index" if args.mode == "infer" else "cosine")
        if not self._ranker and (ranking == "index" or args.sentence_encoder):
            self._ranker = retrieval.IndexRanker(
                model, self.table, self.sources, lambda: self.definitions, args.sentence_encoder
            )
        # END STAFF
        self._ranker = self._ranker or Ranker(model)
        return self._ranker


def metrics_of(result: Evaluation) -> dict[str, float]:
    ranks = np.array([int(rank) for rank in result.ranks])
    return {"median_rank": float(result.median_rank)} | {f"top{k}": float(np.mean(ranks <= k)) for k in (1, 10, 100)}
