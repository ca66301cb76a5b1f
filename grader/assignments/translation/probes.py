"""Probes of the data, the searches and the trained model."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ...checking import Student, expect, once
from ...probing import IN_CHILD, Floats, Ints, probe
from .toys import Ids, Toy

if IN_CHILD:
    import torch
    from torch import Tensor

    from ...sandbox.submitted import trained_model
    from . import probes_attention, probes_model  # noqa: F401  # a child imports only this file
    from . import stand_ins as fakes
    from .access import on_gpu_too, own_ids, tensor, theirs

LOADER = "translation.load_model"
MAX_ID = 2**16
Pair = tuple[str, str]
Options = dict[str, int | float]


class Batch(NamedTuple):
    tensors: tuple[Floats, Floats, Floats]
    are_long: bool
    untouched: bool  # the examples are as they were


@probe("reading PAD, BOS and EOS")
def _read_ids() -> Ids:
    return own_ids()


@once
def special_ids(student: Student) -> Ids:
    ids = _read_ids(student)
    fit = len(set(ids)) == 3 and all(0 <= token <= MAX_ID for token in ids)
    expect(fit, f"PAD, BOS and EOS are {tuple(ids)}, expected three different ids from 0 to {MAX_ID}")
    return ids


@probe("clean_pairs({shown!s}{options:keywords})")
def clean_pairs(shown: str, pairs: list[Pair], options: Options) -> tuple[list[Pair], dict[str, int]]:
    clean = theirs("data.clean_pairs")
    try:
        return _kept_and_counts(clean(iter(pairs), **options))
    except TypeError:  # it may need a list, which the check at full size charges for
        return _kept_and_counts(clean(pairs, **options))


def _kept_and_counts(answer: Any) -> tuple[Any, dict[str, int]]:
    """Counts that are missing, or are no dict, cost only the check of the counts."""
    both = isinstance(answer, tuple | list) and len(answer) == 2 and not isinstance(answer[1], tuple)
    kept, counts = answer if both else (answer, None)
    return [*kept] if isinstance(kept, set) else kept, dict(counts) if isinstance(counts, Mapping) else {}


@probe("without_overlap({shown!s}, {validation})")
def without_overlap(shown: str, pairs: list[Pair], validation: list[Pair]) -> list[Pair]:
    return theirs("data.without_overlap")(pairs, validation)


@probe("{name!s}({count:,} pairs)")
def large_corpus(name: str, count: int) -> tuple[int, int, bool, int]:
    """How often a pair that must go is kept if it comes early, and if it comes late; whether the last pair is kept;
    and, if it is, how many good pairs are lost."""
    pairs = [(f"a{number}", f"b{number}") for number in range(count)]
    function = fakes.counting_work(theirs(f"data.{name}"), 40 * count)
    if name == "clean_pairs":
        kept = [*map(tuple, _kept_and_counts(function(iter([pairs[0], *pairs, pairs[1]])))[0])]
        return kept.count(pairs[0]), kept.count(pairs[1]), pairs[-1] in kept, count - len({*kept})
    kept = [*map(tuple, function(pairs, [*pairs[:4999], pairs[-2]]))]
    lost = max(0, count - 5000 - len(kept)) * (pairs[-1] in kept)
    return kept.count(pairs[0]), kept.count(pairs[-2]), pairs[-1] in kept or pairs[5000] not in kept, lost


@probe("make_batch({examples})")
def make_batch(examples: list[tuple[list[int], list[int]]]) -> Batch:
    given = [(source[:], target[:]) for source, target in examples]
    source, target_in, target_out = theirs("data.make_batch")(given)
    are_long = all(getattr(ids, "dtype", None) == torch.long for ids in (source, target_in, target_out))
    return Batch((source, target_in, target_out), are_long, given == examples)


@probe("{name!s}(a toy model, source, {max_length}{options:keywords})", grad=False)
def search(
    name: str, toy: Toy, source: Ints, max_length: int, alone: bool, options: Options
) -> tuple[list[list[int]], bool, int, int]:
    """The translations, whether the model was asked about them, how many prefixes it got, and the longest."""
    model, function, found = fakes.ToyModel(toy, max_length), theirs(f"decoding.{name}"), []
    for rows in tensor(source).split(1 if alone else len(source)):
        answer = function(model, rows, max_length, **options)
        if not isinstance(answer, list | tuple | Tensor):
            return answer, True, 0, 0
        found += [row.tolist() if isinstance(row, Tensor) else row for row in answer]
    followed = True
    with suppress(TypeError, ValueError):
        starts = (
            tuple(int(token) for token in tokens if token not in toy.ids)[: toy.shortest][:-1] for tokens in found
        )
        followed = {*zip(map(tuple, source.tolist()), starts, strict=True)} <= model.asked
    return found, followed, len(model.asked), max((len(prefix) for _, prefix in model.asked), default=0)


@probe("greedy_decode(a toy model, ...) and beam_search, on a GPU", grad=False)
def search_on_gpu(toy: Toy, source: Ints) -> None:
    for function in map(theirs, ("decoding.greedy_decode", "decoding.beam_search")):
        with suppress(NotImplementedError):
            on_gpu_too(lambda place: function(place(fakes.ToyModel(toy, 5)), place(torch.tensor(source)), 5))  # noqa: B023


@probe("load_model().translate(sentences)", grad=False)
def translate(sentences: list[str]) -> list[str]:
    return trained_model(LOADER).translate(sentences)
