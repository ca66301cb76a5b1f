"""Train, score or ask the translator: python -m homework.translation [--evaluate | --infer]"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from torch import nn
from torch.optim import Optimizer

import seqlab
from seqlab import UserError, flag
from seqlab.data.translation import Examples, corpus_files, drain, packed, read_pairs, read_validation
from seqlab.health.parts import of_translation
from seqlab.objectives import Translations

from .. import translation as code
from .data import Batch, Pair, clean_pairs, group_by_length, make_batch, without_overlap
from .tokenizer import BOS, PAD, Tokenizer
from .training import train_step, warmup_rate
from .transformer import MAX_POSITIONS
from .translator import WEIGHTS, Translator, load_model

# A corpus of more than LARGE_BYTES needs a larger model and a longer run, so it has other defaults.
LARGE_BYTES = 2_000_000
LARGE = {"d_model": 128, "vocab_size": 3000, "batch_tokens": 1000, "steps": 3000}
LARGE_RATES = {"learning_rate": 0.005, "weight_decay": 0.0}


@dataclass
class Settings(seqlab.Settings):
    """Train a Transformer to translate Spanish into English. Over 2 MB of --data has other defaults: see the sheet."""

    assignment = seqlab.Assignment("translation", WEIGHTS, metric="bleu", higher_is_better=True)

    layers: int = flag(2, "layers in the encoder, and in the decoder", above=0)
    decoder_layers: int | None = flag(None, "layers in the decoder, if different from --layers", above=0)
    d_model: int = flag(64, "features at each position", above=0)
    d_ff: int = flag(256, "hidden units of the feed-forward networks", above=0)
    heads: int = flag(4, "in each attention", above=0)
    vocab_size: int = flag(1000, "subwords, for both languages together", above=0)
    dropout: float = flag(0.0, "after the embedding and each sublayer", at_least=0, below=1)
    label_smoothing: float = flag(0.1, "the share that is spread over all tokens", at_least=0, below=1)
    steps: int = flag(1000, "batches to train on", at_least=0)
    batch_tokens: int = flag(600, "tokens on each side of a batch", above=0)
    warmup: int = flag(400, "steps to the peak rate; 0 leaves it to --schedule", at_least=0)
    beam_size: int | None = flag(None, "1 is greedy; without it, as saved with the weights, or 1", above=0)
    repeat_first: int = flag(1, "times that the first --data comes in an epoch, if it is small", above=0, at_most=100)
    schedule: Literal["constant", "decay"] | None = "decay"
    optimizer: str = "adamw"
    learning_rate: float = 0.007
    weight_decay: float = flag(0.3, "the pull towards zero; 0 unless the optimizer is adamw", at_least=0)

    @classmethod
    def defaults_for(cls, typed: dict[str, Any]) -> dict[str, Any]:
        folders = [cls.assignment.folder_in(Path(root)) for root in typed.get("data", ())]
        if sum(file.stat().st_size for folder in folders for file in corpus_files(folder)) > LARGE_BYTES:
            return LARGE | LARGE_RATES
        # The other optimizers add the decay to the gradient, where so much of it would outweigh the loss.
        return {} if typed.get("optimizer", "adamw") == "adamw" else {"weight_decay": 0.0}

    @cached_property
    def validation(self) -> list[Pair]:
        return [pair for folder in self.folders for pair in read_validation(folder)]

    def new_model(self, **config: Any) -> Translator:
        return Translator(**config)

    def load_model(self, path: Path) -> Translator:
        return load_model(path)


def train(settings: Settings) -> None:
    pairs = training_pairs(settings)
    model = starting_model(settings, pairs)
    examples = encode(pairs, model.tokenizer)
    optimizer = make_optimizer(settings, model)
    with make_run(settings, model, optimizer) as run:
        # run.batches first checks the model and the step on a copy, and then keeps the model in train mode.
        for batch in run.batches(batches(examples, settings.batch_tokens, settings.device), health(settings, model)):
            run.log(loss=train_step(model, optimizer, batch, settings.label_smoothing))
    print(run.sample())


def training_pairs(settings: Settings) -> list[Pair]:
    """The clean pairs of every folder that share no side with the validation pairs of any folder."""
    pairs: list[Pair] = []
    dropped: Counter[str] = Counter()
    for folder in settings.folders:
        clean, counts = clean_pairs(read_pairs(folder))
        before = len(clean)
        kept = [pair for some in drain(clean) for pair in without_overlap(some, settings.validation)]
        dropped.update({**counts, "held out": before - len(kept)})
        pairs += kept * (settings.repeat_first if folder == settings.folders[0] else 1)
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in dropped.items() if number) or "none"
    if not pairs:
        raise UserError(f"no pair is left to train on (dropped: {reasons}): the corpus needs more sentences")
    print(f"{len(pairs):,} training pairs and {len(settings.validation):,} validation pairs. Dropped: {reasons}.")
    return pairs


def starting_model(settings: Settings, pairs: list[Pair]) -> Translator:
    """A new model, with subwords that are learned from the pairs, or else that of --warm_start or --restore."""
    if settings.start:
        model = seqlab.load(partial(load, settings), settings)
        model.config["dropout"] = settings.dropout  # it keeps its sizes, but not this
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = settings.dropout
        return model
    if settings.d_model % settings.heads or settings.d_model % 2:
        raise UserError(f"--d_model {settings.d_model} must be even and a multiple of --heads {settings.heads}")
    sizes = {name: getattr(settings, name) for name in ("d_model", "heads", "d_ff", "layers", "dropout")}
    sizes["decoder_layers"] = settings.decoder_layers or settings.layers
    tokenizer = Tokenizer.learn(pairs, settings.vocab_size)
    return settings.new_model(tokenizer=tokenizer, beam_size=settings.beam_size or 1, **sizes).to(settings.device)


def encode(pairs: list[Pair], tokenizer: Tokenizer) -> Examples:
    """This empties `pairs`: the text takes several times the memory of its tokens."""
    before, texts = len(pairs), packed(pairs)
    encoded = ((tokenizer.encode_source(spanish), tokenizer.encode_target(english)) for spanish, english in texts)
    examples = Examples((es, en) for es, en in encoded if 0 < len(es) < MAX_POSITIONS and 0 < len(en) < MAX_POSITIONS)
    if not examples:
        raise UserError(f"every training pair has a sentence of {MAX_POSITIONS} tokens or more: split them up")
    if len(examples) < before:
        print(f"Dropped {before - len(examples):,} more, with no known token or {MAX_POSITIONS} or more.")
    return examples


def batches(examples: Examples, batch_tokens: int, device: str) -> Iterator[Batch]:
    while True:
        for group in group_by_length(examples, batch_tokens):
            yield Batch(*(ids.to(device) for ids in make_batch(group)))


def make_optimizer(settings: Settings, model: Translator) -> Optimizer:
    optimizer = settings.make_optimizer(model)
    for group in optimizer.param_groups:
        if "betas" in group:
            group.update(betas=(0.9, 0.98), eps=1e-9)  # section 5.3
    return optimizer


def health(settings: Settings, model: Translator) -> seqlab.Health:
    smoothing, parts = settings.label_smoothing, of_translation(code, settings, model)
    return seqlab.Health(partial(train_step, smoothing=smoothing), Translations(PAD, BOS, smoothing), parts=parts)


def make_run(settings: Settings, model: Translator, optimizer: Optimizer) -> seqlab.Run[Translator]:
    def warmed_up(step: int) -> float:  # the paper's curve, as a share of its peak, which is --learning_rate
        d_model, warmup = settings.d_model, settings.warmup
        return warmup_rate(step, d_model, warmup) / warmup_rate(warmup, d_model, warmup) if warmup else 1

    def sample(model: Translator) -> str:
        sentences = [spanish for spanish, _ in settings.validation[:: max(1, len(settings.validation) // 5)][-5:]]
        return "\n".join(map(" → ".join, zip(sentences, model.translate(sentences), strict=True)))

    return seqlab.Run(
        settings, model, optimizer, evaluate=lambda model: scores(model, settings.validation)[0], sample=sample,
        steps=settings.steps, lr_factor=lambda run: run.scheduled * warmed_up(run.step + 1),
        load=partial(load, settings), data=[corpus_files(folder) for folder in settings.folders],
    )  # fmt: skip


def load(settings: Settings, path: Path) -> Translator:
    model = settings.load_model(path)
    model.config["beam_size"] = settings.beam_size or model.config["beam_size"]
    return model


def scores(model: Translator, pairs: list[Pair]) -> tuple[dict[str, float], list[str]]:
    """BLEU and chrF, and the signatures that say how sacrebleu computed them."""
    from sacrebleu import BLEU, CHRF  # slow to import, and --infer does without it

    translations, references = model.translate([spanish for spanish, _ in pairs]), [[english for _, english in pairs]]
    scorers = {"bleu": BLEU(force=True), "chrf": CHRF()}  # force only silences a warning
    metrics = {name: scorer.corpus_score(translations, references).score for name, scorer in scorers.items()}
    return metrics, [f"{name}: {scorer.get_signature()}" for name, scorer in scorers.items()]


def evaluate(settings: Settings) -> None:
    metrics, signatures = scores(seqlab.load(partial(load, settings), settings), settings.validation)
    print(f"{seqlab.format_metrics(metrics)}  on {len(settings.validation):,} sentences", *signatures, sep="\n")


def infer(settings: Settings) -> None:
    seqlab.answer_lines(seqlab.load(partial(load, settings), settings).translate)


command = seqlab.Command(Settings, train, evaluate, infer)

if __name__ == "__main__":
    command()
