"""Train, score or ask the classifier: python -m homework.names [--train | --evaluate | --infer]"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor

import seqlab
from seqlab import flag
from seqlab.confusion import draw_confusion
from seqlab.data.names import MAX_LENGTH, Lists, class_files, fault_in, read_lists, tidy
from seqlab.health.parts import of_names
from seqlab.objectives import OneHotNames

from .. import names as code
from .encoding import str_to_tensor, unicode_to_ascii
from .evaluation import chunks, confusion, metrics
from .inference import top_predictions
from .model import WEIGHTS, NameClassifier, load_model
from .training import sample_batch, train_step

Batches = Iterator[tuple[Tensor, Tensor]]


@dataclass
class Settings(seqlab.Settings):
    """Train a model to guess a surname's nationality, score it, or ask it about names on standard input."""

    assignment = seqlab.Assignment("names", WEIGHTS, metric="accuracy", higher_is_better=True)

    model: Literal["rnn", "gru", "lstm", "cnn"] = flag("rnn", "the kind of layer")
    hidden_layer_size: int = flag(128, "units or channels in a layer", above=0)
    num_layers: int = flag(1, "layers below the linear one", above=0)
    input_length: int | None = flag(None, "cut or pad names to this (a CNN: 20)", above=0, at_most=MAX_LENGTH + 1)
    batch_size: int = flag(128, "names in a batch", above=0)
    samples: int = flag(10000, "batches to train on", above=0)
    gradient_clipping: bool = flag(False, "keep the gradient's norm at 1 or less")
    print_delay: int = flag(100, "steps between printed lines", above=0)
    save_every: int = flag(1000, "steps between checkpoints", above=0)
    optimizer: str = "sgd"
    learning_rate: float = 0.1
    weight_decay: float = 1e-4


def random_batches(model: NameClassifier, names_by_class: list[list[str]], columns: Tensor, batch_size: int) -> Batches:
    """Inputs and labels without end. The model scores class i in its column `columns[i]`."""
    while True:
        names, labels = sample_batch(names_by_class, batch_size)
        yield str_to_tensor(names, model.input_length), columns[torch.as_tensor(labels)]


def train(settings: Settings, batches: Callable[..., Batches] = random_batches) -> None:
    lists = read_lists(*settings.folders)
    model = starting_model(settings, lists).to(settings.device)
    optimizer = settings.make_optimizer(model)
    names_by_class = [[unicode_to_ascii(name) for name in names] for names in lists.values()]
    # A saved model may have its classes in another order than the data does.
    columns = torch.tensor([model.classes.index(label) for label in lists])
    examples = [random.Random(0).choice(names) for names in lists.values()][:20]  # to watch the guesses change
    source = batches(model, names_by_class, columns, settings.batch_size)
    on_device = ((inputs.to(settings.device), labels.to(settings.device)) for inputs, labels in source)
    step = partial(train_step, gradient_clipping=settings.gradient_clipping)
    health = seqlab.Health(step, OneHotNames(), unpack=True, parts=of_names(code, settings, names_by_class))

    with seqlab.Run(
        settings,
        model,
        optimizer,
        steps=settings.samples,
        evaluate=lambda model: metrics(*confusion(made_for(lists, model), lists)),
        sample=lambda model: "\n".join(answers(model, examples)),
        load=load_model,
        data=[class_files(folder) for folder in settings.folders],
    ) as run:
        # run.batches first checks the model and the step on a copy, and then keeps the model in train mode.
        for inputs, labels in run.batches(on_device, health):
            loss, accuracy, grad_norm = train_step(model, optimizer, inputs, labels, settings.gradient_clipping)
            run.log(loss=loss, accuracy=accuracy, grad_norm=grad_norm)
            if run.every(settings.print_delay):
                means = {name: run.mean(name) for name in ("loss", "accuracy", "grad_norm")}
                run.say(f"step {run.step:6} {run.elapsed:5.0f} s  {seqlab.format_metrics(means)}")
            if run.every(settings.save_every):
                run.save()

    draw_confusion(confusion(model, lists)[0], list(lists), run.folder / "confusion.png")
    print(f"The confusion matrix is in {run.folder / 'confusion.png'}")


def starting_model(settings: Settings, lists: Lists) -> NameClassifier:
    """A new model, or the one that --warm_start or --restore names."""
    if settings.start:
        return made_for(lists, seqlab.load(load_model, settings))
    size = settings.hidden_layer_size, settings.num_layers, settings.input_length
    return NameClassifier(list(lists), settings.model, *size)


def made_for(lists: Lists, model: NameClassifier) -> NameClassifier:
    """`model`, if it knows every class of `lists`."""
    if unknown := [label for label in lists if label not in model.classes]:
        listed = ", ".join(unknown[:3]) + (f" and {len(unknown) - 3} more" if len(unknown) > 3 else "")
        raise seqlab.OtherData(f"these weights were made for other classes, without {listed}: train on this data")
    return model


def evaluate(settings: Settings) -> None:
    lists = read_lists(*settings.folders)
    model = made_for(lists, seqlab.load(load_model, settings))
    first, top3 = confusion(model, lists)
    for (label, names), accuracy in zip(lists.items(), first.diagonal().tolist(), strict=True):
        print(f"{label:{max(map(len, lists))}}  {accuracy:.4f} of {len(names)}")
    if len(model.classes) > len(lists):
        print(f"The model chose among these {len(lists)} of its {len(model.classes)} classes.")
    print(seqlab.format_metrics(metrics(first, top3)))


def infer(settings: Settings) -> None:
    model = seqlab.load(load_model, settings)
    seqlab.answer_lines(lambda lines: answers(model, lines))


def answers(model: NameClassifier, lines: list[str]) -> list[str]:
    """For each line, the best guesses for its name, or why there are none."""
    names = [tidy(line) for line in lines]
    replies = {name: fault_in(name) for name in names}
    for chunk in chunks([name for name, fault in replies.items() if not fault]):
        for name, guesses in zip(chunk, top_predictions(model, chunk), strict=True):
            replies[name] = ", ".join(f"{label} {probability:.3f}" for label, probability in guesses)
    return [f"{seqlab.printable(name[:MAX_LENGTH])}: {replies[name]}" if name else "" for name in names]


command = seqlab.Command(Settings, train, evaluate, infer)

if __name__ == "__main__":
    command()
