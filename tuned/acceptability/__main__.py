"""--pretrain and --best: one run that first learns from plain text, and then follows the textbook's recipe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from typing import Any, Literal

import torch

import seqlab
from homework.acceptability import __main__ as textbook
from homework.acceptability import accuracy, build_vocabulary, make_loader, train_step
from homework.acceptability.corpus import Example
from homework.acceptability.data import PADDING, Loader
from seqlab import flag
from seqlab.data import read_text
from seqlab.data.acceptability import TEXT, find_files
from seqlab.objectives import Binary
from seqlab.settings import BUILT_IN

from ..settings import Tuned
from .bilstm import WEIGHTS, Encoder, build_encoder, load_model
from .pretraining import TOKENS_PER_BATCH, Pretrainer, TextBatch, neighbour_embeddings, number, text_batches

REPEATS = 3  # of the grammatical training sentences among the text, which they would otherwise drown in
COST_PER_WORD = 2.0  # of a labelled sentence, with its padding, in tokens of pre-training


@dataclass
class Settings(Tuned, textbook.Settings):
    assignment = replace(textbook.Settings.assignment, weights=WEIGHTS)

    encoder: Literal["rnn", "bilstm"] = flag("rnn", "the model")
    lenience: float = flag(0.0, "bilstm: added to the score outside training", at_least=0)
    pretrain: bool = flag(False, f"first learn from the training sentences and {TEXT}")
    pretrain_steps: int = flag(1500, "of pre-training; with --seconds, as many as the epochs leave time for", above=0)
    tuning_factor: float = flag(0.3, "of the learning rates, after pre-training", above=0)

    @property
    def has_one_loss(self) -> bool:
        return not self.pretrain

    @staticmethod
    def best_defaults(seconds: float | None) -> dict[str, Any]:
        lenience = 3.0 if seconds and seconds >= 240 else 1.75  # a longer run is surer of itself
        model = {"encoder": "bilstm", "embedding_size": 48, "hidden_size": 64, "num_layers": 2, "lenience": lenience}
        muon = {"optimizer": "muon", "learning_rate": 0.01, "adam_rate": 0.008, "weight_decay": 0.02}
        return model | muon | {"pretrain": True, "epochs": 4, "batch_size": 64, "min_count": 3}


class Stages:
    """When a run turns from plain text to labelled sentences, and the learning rate in each stage."""

    def __init__(self, settings: Settings, training: Sequence[Example]) -> None:
        self.settings = settings
        words = sum(len(sentence.split()) for sentence, _ in training)
        self.tuning_cost = COST_PER_WORD * settings.epochs * words / TOKENS_PER_BATCH  # in steps of pre-training
        self.is_pretraining = settings.pretrain
        self.turned_at, self.turned_progress = 0, 0.0  # the run's step and progress when pre-training ended

    def pretraining_progress(self, run: seqlab.Run[Any]) -> float:
        """From 0 to 1. With --seconds, it ends when the time left, at the pace so far, just pays for the epochs."""
        if not self.settings.seconds:
            return run.step / self.settings.pretrain_steps
        needed = self.tuning_cost * run.progress / max(1, run.step)
        return run.progress / max(0.5, 1 - needed)

    def lr_factor(self, run: seqlab.Run[Any]) -> float:
        """Each stage warms up, and then decays to nothing."""
        if self.is_pretraining:
            return min(1.0, (run.step + 1) / 20, max(0.0, 1.05 - self.pretraining_progress(run)) / 0.6)
        left = (1 - run.progress) / (1 - self.turned_progress)
        return self.settings.tuning_factor * min((run.step - self.turned_at + 1) / 10, left)

    def batches(self, run: seqlab.Run[Any], unlabelled: Iterator[TextBatch], labelled: Loader) -> Iterator[Any]:
        if self.is_pretraining:
            while self.pretraining_progress(run) < 1:
                yield next(unlabelled)
            self.is_pretraining = False
            self.turned_at = (
                run.step if self.settings.seconds else self.settings.pretrain_steps
            )  # --restore starts later
            self.turned_progress = run.progress * self.turned_at / run.step
        while True:
            yield from labelled


def read_plain_text(settings: Settings, training: Sequence[Example]) -> list[str]:
    """The data folders' unlabelled text, or else the built-in one, and the grammatical training sentences."""
    paths = [folder / TEXT for folder in settings.folders if (folder / TEXT).is_file()]
    paths = paths or [settings.assignment.folder_in(BUILT_IN) / TEXT]
    lines = dict.fromkeys(line for path in paths for line in read_text(path).splitlines() if line.strip())
    return [*lines, *REPEATS * [sentence for sentence, label in training if label and sentence not in lines]]


def starting_model(settings: Settings, training: Sequence[Example], text: list[str]) -> Encoder:
    if settings.start:
        model = seqlab.load(load_model, settings)
        textbook.check_vocabulary(model, training)
        return model
    vocabulary = build_vocabulary([sentence for sentence, _ in training] + text, settings.min_count)
    sizes = {name: getattr(settings, name) for name in ("embedding_size", "hidden_size", "num_layers")}
    model = build_encoder(vocabulary, settings.encoder, settings.lenience, **sizes)
    if settings.pretrain:
        table = neighbour_embeddings(number(text, vocabulary), vocabulary, settings.embedding_size)
        model.embedding.weight.data.copy_(table)
    return model.to(settings.device)


def train(settings: Settings) -> None:
    training, validation = textbook.read_examples(settings, "train"), textbook.read_examples(settings, "dev")
    text = read_plain_text(settings, training) if settings.pretrain else []
    model, stages = starting_model(settings, training, text), Stages(settings, training)
    pretrainer = Pretrainer(model).to(settings.device)
    optimizer = settings.make_optimizer(pretrainer if settings.pretrain else model)
    loader = partial(make_loader, vocabulary=model.vocabulary, batch_size=settings.batch_size, device=settings.device)
    labelled, valid_loader = loader(training, shuffle=True), loader(validation)
    unlabelled = text_batches(number(text, model.vocabulary), model.vocabulary, settings.device)
    with seqlab.Run(
        settings,
        model,
        optimizer,
        evaluate=partial(textbook.scores, examples=validation),
        steps=settings.epochs * len(labelled) + (settings.pretrain_steps if settings.pretrain else 0),
        load=load_model,
        data=[find_files(folder, "train") for folder in settings.folders],
        sample=textbook.sample,
        lr_factor=stages.lr_factor if settings.pretrain else None,
    ) as run:
        print(f"Initial Accuracy: {accuracy(model.eval(), valid_loader):.2%}")
        health = textbook.health(settings, model, training)
        health.objective = Binary(PADDING, lean=model.config.get("lenience", 0.0))
        if settings.pretrain:  # the second stage is checked before the first is paid for
            with torch.random.fork_rng([]):
                run.check(health, list(islice(cycle(labelled), 2)))
        for batch in run.batches(stages.batches(run, unlabelled, labelled), None if settings.pretrain else health):
            if isinstance(batch, TextBatch):
                run.log(**pretrainer.step(optimizer, batch))
                run.mean("loss")  # so that the first epoch's mean holds no step of this stage
                if stages.pretraining_progress(run) >= 1:
                    with run.evaluating():
                        metrics = seqlab.format_metrics(textbook.scores(model, validation))
                    run.say(f"Pre-trained for {run.step} steps: {metrics}")
                continue
            run.log(loss=textbook.loss_or_nan(train_step, model, optimizer, *batch))
            epoch, rest = divmod(run.step - stages.turned_at, len(labelled))
            if not rest:
                textbook.end_epoch(run, epoch, valid_loader)
    print(f"Final Accuracy: {accuracy(model, valid_loader):.2%}")


command = seqlab.Command(
    Settings, train, partial(textbook.evaluate, load=load_model), partial(textbook.infer, load=load_model)
)

if __name__ == "__main__":
    command()
