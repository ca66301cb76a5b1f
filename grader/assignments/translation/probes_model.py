"""Probes of the model and its training. With `stand_ins`, attention and the masks are not the student's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...probing import IN_CHILD, Bools, Floats, Ints, plain, probe
from ...probing.shared import Layers, Step
from .wiring import NORMS, SYMBOLS, Wiring

if IN_CHILD:
    import torch
    from torch import Tensor, nn

    from ...probing.models import layers, shaken
    from ...probing.steps import record_steps
    from . import stand_ins as fakes
    from .access import on_gpu_too, own_ids, tensor, theirs, unwatched, with_modules


class Update(NamedTuple):
    steps: list[Step]
    inputs: list[Floats]  # of the model
    training: bool  # its mode
    losses: list[float]  # the student's own: as asked, with the default smoothing, and against target_in
    gradient: Floats  # of the first of those


@probe("positional_encoding({length}, {d_model})")
def positional_encoding(length: int, d_model: int) -> Floats:
    return theirs("transformer.positional_encoding")(length, d_model)


def _heads_give_a_tuple() -> bool:
    with suppress(Exception), unwatched():
        return isinstance(theirs("attention.MultiHeadAttention")(4, 2)(*torch.ones(2, 2, 3, 4)), tuple)
    return False


@contextmanager
def _transformer(
    stand_ins: bool, layers: int = 2, decoder_layers: int = 3, dropout: float = 0.3, words: int = 0
) -> Iterator[Any]:
    """The same weights each time, in eval mode."""
    torch.manual_seed(0)
    words = max(words, own_ids().size)
    build = partial(theirs("transformer.Transformer"), words, SYMBOLS, 4, 20, layers, decoder_layers, dropout)
    with unwatched():
        try:
            model = build()
        except Exception:  # the table of positions has a check of its own
            with fakes.replaced({theirs("transformer.positional_encoding"): torch.randn}):
                model = build()
        for layer in [*model.encoder, *model.decoder] * stand_ins:
            for name in {"self_attention", "cross_attention"} & {*dir(layer)}:
                setattr(layer, name, fakes.Mixer(_heads_give_a_tuple()))
        shaken(with_modules(model, "embedding", "encoder_norm", "decoder_norm"))
    masks = {
        theirs("attention.padding_mask"): lambda tokens, *_: tokens.unsqueeze(1).ne(own_ids().pad),
        theirs("attention.subsequent_mask"): lambda size, *_, **__: tensor(np.tri(size, dtype=bool)),
    }
    with fakes.replaced(masks if stand_ins else {}):
        yield model


@probe("embed(tokens {tokens.shape}, {start}), with dropout={dropout} and training={training},", grad=False)
def embed(tokens: Ints, start: int, dropout: float, training: bool) -> tuple[Floats, Floats, Floats]:
    """The answer, the tokens' embeddings, and the table of positions."""
    with _transformer(False, 1, 1, dropout, int(tokens.max()) + 1) as model:
        embedded = model.train(training).embed(tensor(tokens), *[start] * bool(start))
        return embedded, model.embedding.weight[tensor(tokens)], model.positions.squeeze()


@probe("{name!s}")
def layer(name: str, source_mask: Bools, target_mask: Bools | None, mode: str) -> Wiring:
    """`mode` is "training", "eval" or "no dropout"."""
    decoder, in_tuple = name == "DecoderLayer", _heads_give_a_tuple()
    names = [each for each in NORMS if decoder or each != "cross_attention"]
    module = with_modules(theirs(f"transformer.{name}")(SYMBOLS, 4, 20, 0.3), *names, *(NORMS[x] for x in names))
    tracer = fakes.Tracer(module.train(mode == "training"), dropout=mode != "no dropout")

    def attend(own: str, /, x: Tensor, context: Tensor, mask: Any = None, cache: Any = None, **_: Any) -> Any:
        output = tracer.call(own, [x, context], [mask, None], cache)
        return (output, None) if in_tuple else output

    for each in names[:-1]:
        setattr(module, each, fakes.Stub(partial(attend, each)))
    feed = fakes.Stub(lambda x: tracer.call("feed_forward", [x], [None]))
    module.feed_forward = nn.Sequential(feed, nn.Identity(), nn.Identity())
    x, memory = (tracer.symbol(index, 2, source_mask.shape[2]) for index in (0, 1))
    with tracer:
        masks = tensor(source_mask), tensor(target_mask)
        return tracer.wiring(module(x, memory, *masks, {}) if decoder else module(x, masks[0]))


@probe("{name!s}(tokens {tokens.shape}), with 6 layers,")
def stack(name: str, tokens: Ints, source_mask: Bools, stand_ins: bool) -> Wiring:
    with _transformer(stand_ins, *((6, 1) if name == "encode" else (1, 6))) as model:
        tracer, ids = fakes.Tracer(model, dropout=False), tensor(tokens)

        def encoder(own: str, /, x: Tensor, source_mask: Any = None, **_: Any) -> Tensor:
            return tracer.call(own, [x], [source_mask])

        def decoder(
            own: str, /, x: Tensor, memory: Tensor, source_mask: Any, target_mask: Any, cache: Any = None
        ) -> Any:
            return tracer.call(own, [x, memory], [source_mask, target_mask])

        with suppress(Exception), unwatched():
            tracer.inline = model.embed(ids)
        model.embed = lambda tokens, start=0: tracer.symbol(0, *tokens.shape) * (start == 0)
        for stack, run in ((model.encoder, encoder), (model.decoder, decoder)):
            for number in range(len(stack)):
                stack[number] = fakes.Stub(partial(run, f"layer{number}"))
        with tracer:
            more = [tracer.symbol(1, 2, source_mask.shape[2]), tensor(source_mask)] * (name == "decode")
            return tracer.wiring(getattr(model, name)(ids, *more))


@probe("the Transformer, for source {source} and target {target}, with stepwise={stepwise},", grad=False)
def logits(source: Ints, target: Ints, stepwise: bool, stand_ins: bool) -> Floats:
    """What forward gives, or else start and step, for a target that begins with BOS."""
    with _transformer(stand_ins) as model:
        if not stepwise:
            return model(tensor(source), tensor(target))
        steps = [model.start(tensor(source))]
        for tokens in target.T[1:].tolist():
            steps.append(model.step(steps[-1][1], list(range(len(source))), tokens))
        return plain(torch.stack([log_probs for log_probs, _ in steps], 1))


@probe("backward() through the Transformer")
def trained_layers(source: Ints, target: Ints, stand_ins: bool) -> Layers:
    with _transformer(stand_ins) as model:
        return layers(model, lambda model: model(tensor(source), tensor(target)))


@probe("the Transformer and label_smoothing_loss, on a GPU", at="decode")
def model_on_gpu(source: Ints, target: Ints, stand_ins: bool) -> None:
    def forward(place: Any) -> None:
        with _transformer(stand_ins) as model:
            place(model)(*place([torch.tensor(source), torch.tensor(target)]))

    on_gpu_too(forward)
    loss = theirs("training.label_smoothing_loss")
    with suppress(NotImplementedError):
        on_gpu_too(lambda place: loss(*place([torch.ones(*target.shape, own_ids().size), torch.tensor(target)])))


@probe("label_smoothing_loss(logits {logits.shape}, {target}{options:keywords})", finite=False)
def loss(logits: Floats, target: Ints, options: dict[str, float]) -> tuple[float, bool]:
    """The loss, and whether it has a gradient."""
    given = torch.tensor(logits, requires_grad=True).clone()
    answer = theirs("training.label_smoothing_loss")(given, tensor(target), *options.values())
    return answer, getattr(answer, "requires_grad", False)


@probe("in millionths, warmup_rate(step, {d_model}, {warmup}), for the steps {steps!s},")
def warmup_rates(steps: list[int], d_model: int, warmup: int) -> list[float]:
    return [theirs("training.warmup_rate")(step, d_model, warmup) for step in steps]


@probe("train_step(model, optimizer, batch{options:keywords})")
def train_steps(logits: Floats, batch: list[Ints], options: dict[str, float]) -> Update:
    given, seen = theirs("data.Batch")(*map(tensor, batch)), [[], True]
    build, step = partial(fakes.Logits, tensor(logits), seen), theirs("training.train_step")
    own = loss = theirs("training.label_smoothing_loss")
    table, smoothing = build().table, options.get("smoothing", 0.1)
    try:
        with unwatched():
            own(table / 10, given[2], smoothing).backward()
    except Exception:  # the loss has a check of its own
        loss = fakes.loss
    with fakes.replaced({own: loss}):
        steps = record_steps(build, lambda *both: lambda batch: step(*both, batch, *options.values()), [given] * 2, 100)
    losses = [loss(table / 10, *each) for each in ((given[2], smoothing), (given[2], 0.1), (given[1], smoothing))]
    gradient = torch.autograd.grad(losses[0], table)[0].flatten()
    return Update(steps, plain(seen[0]), plain(seen[1]), losses, plain(gradient))
