"""The translation assignment, as the training scaffolding sees it."""

from argparse import ArgumentParser
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import nn
from torch.optim import Optimizer

from ..common import checkpoint
from ..common.errors import UserError
from ..common.flags import at_least, positive, probability
from ..common.optim import add_optimizer_arguments
from ..common.task import Task, format_metrics
from .corpus import corpus_files, read_corpus
from .data import Batch, Pair, clean_pairs, group_by_length, make_batch, without_overlap
from .tokenizer import Tokenizer
from .training import train_step, warmup_rate
from .transformer import MAX_POSITIONS
from .translator import WEIGHTS, Translator

# BEGIN STAFF
# isort: split
from .casual import with_casual_spanish
from .shortlist import shortlist_step

# END STAFF

if TYPE_CHECKING:
    from ..common.monitor import Monitor

SAMPLES = 5  # translations that a run shows


class TranslationTask(Task[Translator]):
    """Train a Transformer to translate Spanish into English."""

    name = "translation"
    command = "homework.translation"
    weights = WEIGHTS
    built = "translation"
    metric = "bleu"
    higher_is_better = True

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--layers", type=positive(int), default=2, help="in the encoder, and in the decoder")
        add("--decoder_layers", type=positive(int), help="if the decoder is to have another number")
        add("--d_model", type=positive(int), default=128, help="features at each position")
        add("--d_ff", type=positive(int), default=512, help="hidden units of the feed-forward networks")
        add("--heads", type=positive(int), default=4, help="in each attention")
        add("--vocab_size", type=positive(int), default=4000, help="subwords, for both languages together")
        add("--dropout", type=probability, default=0.1, help="after the embedding and each sublayer")
        add("--label_smoothing", type=probability, default=0.1, help="the share that is spread over all tokens")
        add("--steps", type=positive(int), default=3000, help="batches to train on")
        add("--batch_tokens", type=positive(int), default=1000, help="tokens on each side of a batch")
        add("--warmup", type=at_least(0), default=400, help="steps to the peak rate; 0 leaves it to --schedule")
        add("--beam_size", type=positive(int), help="1 is greedy; without it, as saved with the weights, or 1")
        add_optimizer_arguments(parser, "adam", learning_rate=0.003)
        # BEGIN STAFF
        add("--shortlist", type=at_least(0), default=0, help="score the batch's tokens and this many more; 0 is all")
        add("--lengths", type=positive(int), default=3, help="with --shortlist: sentence lengths in each update")
        add("--casual", type=probability, default=0.0, help="the share of Spanish that is typed carelessly")
        # END STAFF

    # BEGIN STAFF
    @classmethod
    def best(cls, seconds: float | None) -> dict[str, Any]:
        model = {"d_model": 160, "d_ff": 448, "layers": None, "vocab_size": 6000, "beam_size": 4}
        muon = {"optimizer": "muon", "learning_rate": 0.02, "adam_rate": 0.01, "weight_decay": 0.05, "warmup": 0}
        return model | muon | {"shortlist": 256, "batch_tokens": 2000, "dropout": 0.0, "momentum": 0.85}

    # END STAFF
    def training_files(self, folder: Path) -> list[Path]:
        return corpus_files(folder)

    @cached_property
    def corpora(self) -> list[tuple[list[Pair], list[Pair]]]:
        return [read_corpus(folder) for folder in self.folders]

    @cached_property
    def validation(self) -> list[Pair]:
        return [pair for _, validation in self.corpora for pair in validation]

    @cached_property
    def training(self) -> list[Pair]:
        """The clean pairs of every folder that share no side with the validation pairs of any folder."""
        clean, dropped = clean_pairs([pair for pairs, _ in self.corpora for pair in pairs])
        kept = without_overlap(clean, self.validation)
        dropped = {**dropped, "held out": len(clean) - len(kept)}
        counts = ", ".join(f"{number:,} {reason}" for reason, number in dropped.items() if number) or "none"
        if not kept:
            raise UserError(f"no pair is left to train on (dropped: {counts}): the corpus needs more sentences")
        print(f"{len(kept):,} training pairs and {len(self.validation):,} validation pairs. Dropped: {counts}.")
        return kept

    def new_model(self) -> Translator:
        args = self.args
        if args.d_model % args.heads or args.d_model % 2:
            raise UserError(f"--d_model {args.d_model} must be even and a multiple of --heads {args.heads}")
        sizes = {name: getattr(args, name) for name in ("d_model", "heads", "d_ff", "layers", "dropout")}
        sizes["decoder_layers"] = args.decoder_layers or args.layers
        # BEGIN STAFF
        if args.layers is None:  # --best without --layers: a layer is worth more in the encoder
            sizes |= {"layers": 4, "decoder_layers": args.decoder_layers or 2}
        # END STAFF
        return Translator(Tokenizer.learn(self.training, args.vocab_size), args.beam_size or 1, **sizes)

    def load(self, path: Path) -> Translator:
        model = checkpoint.load(path, Translator)
        if self.args.beam_size:
            model.config["beam_size"] = self.args.beam_size
        return model

    def optimizer(self, model: Translator) -> Optimizer:
        optimizer = super().optimizer(model)
        for group in optimizer.param_groups:
            if "betas" in group:
                group.update(betas=(0.9, 0.98), eps=1e-9)  # section 5.3
        return optimizer

    def learning_rate_factor(self) -> float:
        factor, warmup = super().learning_rate_factor(), self.args.warmup
        if warmup:  # the paper's curve, with --learning_rate as its peak
            d_model = self.args.d_model
            factor *= warmup_rate(self.clock.step + 1, d_model, warmup) / warmup_rate(warmup, d_model, warmup)
        return factor

    def total_steps(self) -> int:
        return int(self.args.steps)

    def batches(self, model: Translator) -> Iterator[list[Batch]]:
        pairs, tokenizer = self.training, model.tokenizer
        # BEGIN STAFF
        if self.args.casual:
            pairs = with_casual_spanish(pairs, self.args.casual)
        # END STAFF
        encoded = ((tokenizer.encode_source(spanish), tokenizer.encode_target(english)) for spanish, english in pairs)
        examples = [pair for pair in encoded if all(0 < len(side) < MAX_POSITIONS for side in pair)]
        if not examples:
            raise UserError(f"every training pair has a sentence of {MAX_POSITIONS} tokens or more: split them up")
        parts = 1
        # BEGIN STAFF
        parts = self.args.lengths if self.args.shortlist else 1
        # END STAFF
        groups = chain.from_iterable(group_by_length(examples, -(-self.args.batch_tokens // parts)) for _ in count())
        while True:
            yield [Batch(*(ids.to(self.device) for ids in make_batch(next(groups)))) for _ in range(parts)]

    def before_training(self, model: Translator, monitor: "Monitor") -> None:
        model.config["dropout"] = self.args.dropout  # a warm start keeps the model's sizes, but not this
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = self.args.dropout

    def step(self, model: Translator, optimizer: Optimizer, batch: list[Batch]) -> dict[str, float]:
        smoothing = self.args.label_smoothing
        # BEGIN STAFF
        if self.args.shortlist:
            return {"loss": shortlist_step(model, optimizer, batch, self.args.shortlist, smoothing)}
        # END STAFF
        return {"loss": float(train_step(model, optimizer, batch[0], smoothing))}

    def evaluate(self, model: Translator) -> dict[str, float]:
        return self._score(model)[0]

    def print_evaluation(self, model: Translator) -> None:
        metrics, signatures = self._score(model)
        print(f"{format_metrics(metrics)}  on {len(self.validation):,} sentences", *signatures, sep="\n")

    def _score(self, model: Translator) -> tuple[dict[str, float], list[str]]:
        from sacrebleu import BLEU, CHRF  # --infer does without it

        translations = model.translate([spanish for spanish, _ in self.validation])
        references = [[english for _, english in self.validation]]
        scorers = {"bleu": BLEU(force=True), "chrf": CHRF()}  # force only silences a warning
        metrics = {name: scorer.corpus_score(translations, references).score for name, scorer in scorers.items()}
        return metrics, [f"{name}: {scorer.get_signature()}" for name, scorer in scorers.items()]

    def sample(self, model: Translator) -> str:
        spread = self.validation[:: max(1, len(self.validation) // SAMPLES)]
        sentences = [spanish for spanish, _ in spread[-SAMPLES:]]
        return "\n".join(map(" → ".join, zip(sentences, model.translate(sentences), strict=True)))

    def after_training(self, model: Translator, metrics: dict[str, float], monitor: "Monitor") -> None:
        monitor.say(self.sample(model))

    def infer(self, model: Translator, lines: list[str]) -> list[str]:
        return model.translate(lines)
