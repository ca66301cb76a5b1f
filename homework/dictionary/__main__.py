"""Train, score or ask the reverse dictionary: python -m homework.dictionary [--evaluate | --infer]"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

import torch

import seqlab
from seqlab import flag
from seqlab.data.dictionary import Sources, reading_table
from seqlab.health.parts import of_dictionary
from seqlab.objectives import Vectors
from seqlab.word_search import Search, top_shares

from .. import dictionary as code
from .batching import Row, batches_of, common_first, shuffled, with_words_dropped
from .contrastive import softmax_step
from .evaluation import evaluate_model
from .examples import Example
from .model import WEIGHTS, DefinitionModel, load_model
from .training import cosine_loss, train_step
from .vectors import WordVectors, load_vectors


@dataclass
class Settings(seqlab.Settings):
    """Train, evaluate or ask a reverse dictionary: it finds the word that a description describes."""

    assignment = seqlab.Assignment("dictionary", WEIGHTS, metric="median_rank", higher_is_better=False)

    encoder_type: Literal["recurrent", "bow"] = flag("recurrent", "how words are composed")
    loss: Literal["cosine", "softmax"] = flag("cosine", "your train_step, or the given softmax_step")
    common_first: bool = flag(False, "train more often on common words and their first senses")
    word_dropout: float = flag(0.0, "the share of words left out of a training definition", at_least=0, below=1)
    batch_size: int = flag(128, "definitions in a training batch", above=0)
    max_seq_len: int = flag(20, "words read of each description", at_least=1, at_most=1000)
    embedding_size: int = flag(128, "of a learned input vector", above=0)
    hidden_size: int = flag(256, "of the LSTM", above=0)
    vocab_size: int = flag(12_000, "this many common words get a learned input vector", above=0)
    pretrained_input: bool = flag(False, "read the pretrained vectors in place of learned ones")
    embeddings_path: str | None = flag(None, "other vectors: GloVe or word2vec text, or a model folder", metavar="PATH")
    num_epochs: float = flag(10.0, "passes over the definitions", above=0)
    max_examples: int | None = flag(None, "train on only this many definitions, evenly spread", above=0)
    top: int = flag(10, "words that --infer prints; examples that --evaluate lists", above=0)

    @cached_property
    def sources(self) -> Sources:
        folders, cache = self.folders if self.data else [], Path(self.log_dir, "word_vectors")
        return Sources(folders, lambda: self.assignment.folder_in(Path("data")), self.embeddings_path, cache)

    @cached_property
    def table(self) -> WordVectors:
        with reading_table(path := self.sources.table):
            return load_vectors(path)

    @cached_property
    def examples(self) -> list[Example]:
        head_words = self.table.words[: self.table.heads]
        return self.sources.definitions(head_words, self.max_examples, Example)

    @cached_property
    def held_out(self) -> list[Example]:
        return [Example(*pair) for pair in self.sources.held_out()]

    def load(self, path: Path) -> DefinitionModel:
        return load_model(path, self.table)


def train(settings: Settings) -> None:
    model = seqlab.load(settings.load, settings) if settings.start else new_model(settings)
    fit(settings, model, tokenized(settings, model, drawn(settings)))


def fit(settings: Settings, model: DefinitionModel, rows: Iterator[Row]) -> None:
    optimizer = settings.make_optimizer(model.to(settings.device))
    step = softmax_step if settings.loss == "softmax" else train_step
    epoch = math.ceil(len(settings.examples) / settings.batch_size)  # in steps
    groups = batches_of(with_words_dropped(rows, settings.word_dropout), settings.batch_size)
    columns = (zip(*group, strict=True) for group in groups)  # from (tokens, head) pairs to all tokens, all heads
    # A batch is tokens (B, T), lengths (B,) and heads (B,).
    batches = ((*model.pad(tokens), torch.tensor(heads, device=settings.device)) for tokens, heads in columns)
    held_out = settings.held_out  # read now, so that a bad file is refused before the run begins
    parts = of_dictionary(code, settings, model)
    health = seqlab.Health(step, Vectors(model.head_vectors), unpack=True, same_loss=step is train_step, parts=parts)
    with seqlab.Run(
        settings,
        model,
        optimizer,
        evaluate=lambda model: validate(settings, model, held_out),
        steps=math.ceil(settings.num_epochs * epoch),
        load=settings.load,
        data=[settings.sources.training],
        sample=lambda model: Search(model).sample(),
    ) as run:
        # run.batches first checks the model and the step on a copy, and then keeps the model in train mode.
        for tokens, lengths, heads in run.batches(batches, health):
            run.log(loss=step(model, optimizer, tokens, lengths, heads))
            if run.every(epoch):
                run.say(f"Epoch {run.step // epoch}: mean loss {run.mean('loss'):.4f} after {run.elapsed:.0f} s")
                run.save()


def new_model(settings: Settings, build: Callable[..., DefinitionModel] = DefinitionModel) -> DefinitionModel:
    input_words = None if settings.pretrained_input else common_words(settings.examples, settings.vocab_size)
    sizes = settings.embedding_size, settings.hidden_size, settings.max_seq_len
    return build(settings.table, settings.encoder_type, input_words, *sizes)


def common_words(examples: list[Example], number: int) -> list[str]:
    counts = Counter(chain.from_iterable(description.split() for _, description in examples))
    return [word for word, _ in counts.most_common(number)]


def drawn(settings: Settings) -> Iterator[Example]:
    examples = settings.examples
    return common_first(examples, settings.table.count_of) if settings.common_first else shuffled(examples)


def tokenized(settings: Settings, model: DefinitionModel, examples: Iterator[Example]) -> Iterator[Row]:
    """The examples of which the model knows a word. Each is tokenized when it is first drawn."""
    tokenize, row_of = cache(model.tokenize), settings.table.rows
    if not any(tokenize(description) for _, description in settings.examples):
        raise seqlab.UserError(f"the model knows no word of the definitions in {settings.sources.training[0]}")
    return ((tokens, row_of[head]) for head, description in examples if (tokens := tokenize(description)))


def validate(settings: Settings, model: DefinitionModel, held_out: list[Example]) -> dict[str, float]:
    """The ranks of the held-out examples, and the cosine loss on those and on some training examples."""
    result = evaluate_model(model, held_out)
    metrics = {"median_rank": float(result.median_rank), **top_shares(result.ranks)}
    for name, examples in (("loss", held_out), ("training_loss", settings.examples)):
        known = [example for example in examples[:: 1 + len(examples) // 1500] if example.head in settings.table.rows]
        targets = settings.table.vectors[[settings.table.rows[head] for head, _ in known]].to(settings.device)
        metrics[name] = float(cosine_loss(model.encode([text for _, text in known]), targets)) if known else 1.0
    return metrics


def evaluate(settings: Settings) -> None:
    model = seqlab.load(settings.load, settings)
    Search(model).report(settings.held_out, evaluate_model(model, settings.held_out, listed=settings.top))


def infer(settings: Settings) -> None:
    Search(seqlab.load(settings.load, settings), settings.examples).answer(settings.top)


command = seqlab.Command(Settings, train, evaluate, infer)

if __name__ == "__main__":
    command()
