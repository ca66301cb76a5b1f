"""For each assignment, the checks of the code around its model, for `Health(parts=...)`.

`code` is the assignment's package. Only the functions that the run itself calls are tried.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import data, measures, transformer
from .data import Code, spread
from .findings import Finding
from .flags import planned_steps

Parts = Sequence[Callable[[], Iterable[Finding]]]


def of_names(code: Any, settings: Any, names_by_class: list[list[str]]) -> Parts:
    return (
        lambda: data.name_sampler(code.sample_batch, names_by_class),
        lambda: data.name_encoding(code.unicode_to_ascii, code.str_to_tensor, code.vocabulary),
        lambda: measures.name_step(code.train_step, settings.gradient_clipping),
    )


def of_acceptability(code: Any, settings: Any, model: Any, examples: Sequence[Any]) -> Parts:
    vocabulary, some = model.vocabulary, spread(examples, 100)
    tokenize: Code = code.corpus.tokenize
    words = [word for sentence, _ in some for word in tokenize(sentence)]
    return (
        lambda: data.sentence_vocabulary(code.build_vocabulary, words, vocabulary, settings.min_count),
        lambda: data.sentence_encoding(code.encode, tokenize, [sentence for sentence, _ in some], vocabulary),
        lambda: data.sentence_loader(code.make_loader, code.encode, some, vocabulary),
        lambda: measures.sentence_metrics(code.accuracy, code.validation_loss),
    )


def of_charrnn(code: Any, model: Any) -> Parts:
    return (
        lambda: data.characters(code.char_tensor, model.vocab),
        lambda: measures.gru(code.GRU) if model.config["gru"] == "own" else (),
    )


def of_translation(code: Any, settings: Any, model: Any) -> Parts:
    search = code.beam_search if model.config["beam_size"] > 1 else code.greedy_decode
    return (
        lambda: measures.schedule(code.warmup_rate, settings.d_model, settings.warmup, planned_steps(settings)),
        lambda: data.pair_filters(code.clean_pairs, code.without_overlap),
        lambda: data.translation_batches(code.make_batch, code.PAD, code.BOS, code.EOS),
        lambda: transformer.masks(code),
        lambda: transformer.attention(code.attention),
        lambda: transformer.layers(model, code.BOS),
        lambda: measures.search(search, code.PAD, code.EOS),
    )


def of_dictionary(code: Any, settings: Any, model: Any) -> Parts:
    return (
        lambda: data.head_vectors(model, settings.table.vectors),
        lambda: measures.ranks(code.evaluate_model, code.Example),
        lambda: measures.cosine_distance(code.training.cosine_loss) if settings.loss == "softmax" else (),
    )
