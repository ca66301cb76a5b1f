"""Train, score or ask the model: python -m homework.acceptability. Nothing here is left for you to write."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import seqlab
from seqlab import flag
from seqlab.data.acceptability import MAX_CHARACTERS, find_files, find_tables, read_files
from seqlab.health.parts import of_acceptability
from seqlab.objectives import Binary

from .. import acceptability as code
from .corpus import Example, tokenize
from .data import PADDING, Loader, build_vocabulary, make_loader
from .model import WEIGHTS, RNNEncoder, SentenceClassifier, load_model
from .training import accuracy, train_step, validation_loss

SAMPLES = ("The children are playing outside.", "The children is playing outside.", "Children the are outside playing.")

LoadModel = Callable[[Path], SentenceClassifier]


@dataclass
class Settings(seqlab.Settings):
    """Train an RNN to judge whether a sentence is grammatical."""

    assignment = seqlab.Assignment("acceptability", WEIGHTS, metric="mcc", higher_is_better=True)

    epochs: int = flag(5, "passes over the training sentences", above=0)
    batch_size: int = flag(32, "sentences in a batch", above=0)
    embedding_size: int = flag(100, "numbers for each word", above=0)
    hidden_size: int = flag(50, "nodes in each layer of the RNN", above=0)
    num_layers: int = flag(2, "layers of the RNN", above=0)
    min_count: int = flag(2, "a word that is rarer than this is <unk>", above=0)


def train(settings: Settings) -> None:
    training, validation = read_examples(settings, "train"), read_examples(settings, "dev")
    if settings.start:
        model = check_vocabulary(seqlab.load(load_model, settings), training)
    else:
        vocabulary = build_vocabulary([sentence for sentence, _ in training], settings.min_count)
        model = RNNEncoder(vocabulary, settings.embedding_size, settings.hidden_size, settings.num_layers)
    optimizer = settings.make_optimizer(model.to(settings.device))
    train_loader = make_loader(training, model.vocabulary, settings.batch_size, shuffle=True, device=settings.device)
    valid_loader = make_loader(validation, model.vocabulary, settings.batch_size, device=settings.device)

    with seqlab.Run(
        settings,
        model,
        optimizer,
        evaluate=partial(scores, examples=validation, training=training),
        steps=settings.epochs * len(train_loader),
        load=load_model,
        data=[find_files(folder, "train") for folder in settings.folders],
        sample=sample,
    ) as run:
        print(f"Initial Accuracy: {accuracy(model.eval(), valid_loader):.2%}")
        # run.batches first checks the model and the step on a copy, and then keeps the model in train mode.
        for tokens, labels in run.batches(train_loader, health(settings, model, training)):
            run.log(loss=loss_or_nan(train_step, model, optimizer, tokens, labels))
            if run.every(len(train_loader)):
                end_epoch(run, run.step // len(train_loader), valid_loader)
    print(f"Final Accuracy: {accuracy(model, valid_loader):.2%}")


def end_epoch(run: seqlab.Run[Any], epoch: int, valid_loader: Loader) -> None:
    with run.evaluating():
        loss = loss_or_nan(validation_loss, run.model, valid_loader)
    run.say(f"Epoch {epoch} Avg Train Loss: {run.mean('loss')} Valid Loss: {loss}")
    run.record(loss=loss)
    run.save()


def loss_or_nan(loss_of: Callable[..., float], model: SentenceClassifier, *arguments: Any) -> float:
    """`loss_of(model, *arguments)`, or NaN if the model has diverged.

    torch's loss accepts only probabilities, and anything else halts a GPU. So the model's output is checked first.
    """

    def check(_model: object, _tokens: object, output: Tensor) -> None:
        if output.isnan().any():
            raise FloatingPointError
        if ((output < 0) | (output > 1)).any():
            raise seqlab.UserError("the model's output must be probabilities, from 0 to 1: end forward with a sigmoid")

    device = next(model.parameters()).device
    with model.register_forward_hook(check), torch.autocast(device.type, enabled=False):  # bfloat16 rounds 0.999 to 1
        try:
            return float(loss_of(model, *arguments))
        except FloatingPointError:
            return math.nan


def health(settings: Settings, model: SentenceClassifier, training: Sequence[Example]) -> seqlab.Health:
    parts = of_acceptability(code, settings, model, training)
    return seqlab.Health(partial(loss_or_nan, train_step), Binary(PADDING), unpack=True, parts=parts)


def read_examples(settings: Settings, split: str) -> list[Example]:
    files = [path for folder in settings.folders for path in find_files(folder, split)]
    return [Example(*row) for row in read_files(files)]


def check_vocabulary(model: SentenceClassifier, examples: Sequence[Example]) -> SentenceClassifier:
    """Returns `model`, unless it was made for sentences with quite other words."""
    words = build_vocabulary([sentence for sentence, _ in examples], min_count=2)
    common = list(islice(filter(str.isalpha, words), 50))
    lacking = sum(word not in model.vocabulary for word in common)
    if 2 * lacking > len(common):
        raise seqlab.OtherData(
            f"the weights were made for another vocabulary: it lacks {lacking} of this data's {len(common)} most"
            " common words. Train a new model on this data"
        )
    return model


def scores(
    model: SentenceClassifier, examples: Sequence[Example], training: Sequence[Example] = ()
) -> dict[str, float]:
    """The accuracy, and mcc: the correlation of the answers with the labels, or 0 if all answers are the same."""
    sentences, labels = zip(*examples, strict=True)
    answers, truth = (model.predict(sentences) > 0.5).double(), torch.tensor(labels).double()
    mcc = torch.stack([answers, truth]).corrcoef()[0, 1].nan_to_num()
    found = {"accuracy": (answers == truth).double().mean().item(), "mcc": mcc.item()}
    return found | {"train_auc": train_auc(model, training)} if training else found


def train_auc(model: SentenceClassifier, training: Sequence[Example]) -> float:
    """How often a grammatical training sentence gets a higher probability than an ungrammatical one. A tie is half."""
    sentences, labels = zip(*random.Random(0).sample(training, min(len(training), 2000)), strict=True)
    probabilities, is_grammatical = model.predict(sentences), torch.tensor(labels).bool()
    gaps = probabilities[is_grammatical, None] - probabilities[~is_grammatical]
    return (gaps.sign().mean().item() + 1) / 2


def judge(model: SentenceClassifier, lines: Sequence[str]) -> list[str]:
    """A verdict and its probability for each line."""
    answers = {line: f"error: longer than {MAX_CHARACTERS} characters" for line in lines if len(line) > MAX_CHARACTERS}
    sentences = [line for line in lines if line not in answers and tokenize(line)]
    for sentence, probability in zip(sentences, model.predict(sentences).tolist(), strict=True):
        answers[sentence] = f"{'grammatical' if probability > 0.5 else 'ungrammatical'}\t{probability:.3f}"
    return [answers.get(line, "") for line in lines]


def sample(model: SentenceClassifier) -> str:
    return "\n".join(f"{answer}\t{sentence}" for answer, sentence in zip(judge(model, SAMPLES), SAMPLES, strict=True))


def evaluate(settings: Settings, load: LoadModel = load_model) -> None:
    model, validation = seqlab.load(load, settings), read_examples(settings, "dev")
    has_training = all(find_tables(folder, "train") for folder in settings.folders)
    training = read_examples(settings, "train") if has_training else []
    print(seqlab.format_metrics(scores(check_vocabulary(model, validation), validation, training)))


def infer(settings: Settings, load: LoadModel = load_model) -> None:
    seqlab.answer_lines(partial(judge, seqlab.load(load, settings)))


command = seqlab.Command(Settings, train, evaluate, infer)

if __name__ == "__main__":
    command()
