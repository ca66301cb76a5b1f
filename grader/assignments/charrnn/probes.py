"""What the charrnn checks ask the child to run."""

from __future__ import annotations

import functools
import itertools
import string
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

from ...probing import IN_CHILD, Floats, Ints, plain, probe
from ...probing.shared import Layers, Step

if IN_CHILD:
    import torch
    from torch import Tensor, nn

    from ...probing.devices import GPU, PretendGPU, on_gpu
    from ...probing.models import layers, shaken
    from ...probing.steps import record_steps
    from ...sandbox import ready_made
    from ...sandbox.submitted import lookup, trained_model
    from . import stand_ins

Options = dict[str, Any]
LOADER = "charrnn.load_model"
TEXTS_PER_BATCH = 32


class Weight(NamedTuple):
    shape: tuple[int, ...]
    kind: str  # its type and its device
    role: str  # trained, frozen, buffer, or unregistered


class Sample(NamedTuple):
    text: str
    is_string: bool
    read: list[str]  # after each call of the decoder: all that had led to its state
    trainable: bool  # the decoder could be trained as before


def _gru(options: Options, positional: bool = False) -> Any:
    ready_made.remove(ready_made.RECURRENT)
    kind = lookup("charrnn.gru.GRU")
    options = options | ({"dtype": getattr(torch, options["dtype"])} if "dtype" in options else {})
    return kind(*options.values()) if positional else kind(**options)


def _set_weights(gru: nn.Module, values: dict[str, Floats]) -> None:
    for name, weight in _weights(gru).items():
        if name in values:
            weight.data.copy_(torch.tensor(values[name]))


def _weights(gru: nn.Module) -> dict[str, Tensor]:
    """Its state dict. If that has no matrix, also the tensors that its attributes hold."""

    def inside(name: str, value: Any) -> Iterator[tuple[str, Tensor]]:
        if isinstance(value, Tensor) and value.is_floating_point():
            yield name, value
        value = vars(value) if isinstance(value, nn.Module) else value
        if isinstance(value, list | tuple | dict) and name.count(".") < 9:
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from inside(f"{name}.{key}".lstrip("."), item)

    state = gru.state_dict(keep_vars=True)
    return state if any(weight.ndim > 1 for weight in state.values()) else dict(inside("", gru))


@probe("GRU({options:keywords})(input)", at="forward")
def gru_kernels(options: Options, variants: list[Options]) -> list[str]:
    """The ready-made kernels that the GRU calls, with any of these further options and in any mode."""
    for variant, (training, shape) in itertools.product(variants, [(True, [2, 3]), (False, [1])]):
        with suppress(Exception), torch.set_grad_enabled(training):  # its faults are for the other checks
            gru, x = _gru(options | variant).train(training), torch.randn(*shape, options["input_size"])
            gru(x, gru(x)[1])
    return ready_made.tried


@probe("GRU({options:keywords})", at="__init__")
def gru_weights(options: Options, positional: bool = False) -> dict[str, Weight]:
    gru = _gru(options, positional=positional)
    roles = dict.fromkeys(gru.state_dict(), "buffer")
    roles |= {name: "trained" if w.requires_grad else "frozen" for name, w in gru.named_parameters()}
    return {
        name: Weight(tuple(weight.shape), f"{weight.dtype} on {weight.device}", roles.get(name, "unregistered"))
        for name, weight in _weights(gru).items()
    }


@probe("GRU({options:keywords})", at="__init__")
def gru_first_values(options: Options) -> dict[str, Floats]:
    return plain(_weights(_gru(options)))


@probe("GRU({options:keywords}) in {mode!s} mode, on an input {x.shape} with hx={hx},", at="forward", grad=False)
def gru_run(
    options: Options, weights: dict[str, Floats], x: Floats, hx: Floats | None, mode: str, gpu: bool
) -> tuple[list[Floats], bool]:
    """What a second call returns, so that the first must leave nothing behind, and whether its arguments changed."""
    gru, arrays = _gru(options), [x] if hx is None else [x, hx]
    gru.train(mode == "training")
    with PretendGPU() if gpu else nullcontext():
        on_gpu(gru)
        if x.size < 100:
            gru(*(on_gpu(torch.tensor(-array)) for array in arrays))
        _set_weights(gru, weights)
        given = [on_gpu(torch.tensor(array)) for array in arrays]
        results = gru(*given)
    changed = not all(tensor.equal(torch.tensor(array)) for tensor, array in zip(given, arrays, strict=True))
    results = results if isinstance(results, tuple | list) else [results]
    return [each for each in results if each is not None], changed


@probe("backward() through GRU({options:keywords}) on an input {x.shape}", at="forward")
def gru_slopes(options: Options, weights: dict[str, Floats], x: Floats, hx: Floats | None) -> dict[str, Floats]:
    """For each result and each tensor: a slope in a random direction, by autograd and by a central difference."""
    gru, slopes = _gru(options), {}
    _set_weights(gru, weights)
    given = {name: torch.tensor(array) for name, array in (("input", x), ("hx", hx)) if array is not None}
    leaves = {name: leaf.requires_grad_() for name, leaf in (given | _weights(gru)).items() if leaf.is_leaf}

    def mixtures() -> Tensor:
        results = gru(*(leaf.clone() for leaf in given.values()))
        results = results[:2] if isinstance(results, tuple | list) else [results]
        return torch.stack([each.flatten().double() @ torch.arange(each.numel()).double().cos() for each in results])

    values = mixtures()
    gradients = [
        torch.autograd.grad(value + 0 * leaves["input"].sum(), [*leaves.values()], None, True, materialize_grads=True)
        for value in values
    ]
    with torch.no_grad():
        for index, (name, leaf) in enumerate(leaves.items()):
            if len(x) < 100 or name == "hx":
                direction, ends = torch.randn_like(leaf) / leaf.numel() ** 0.5, []
                for step in (0.02, -0.04):
                    leaf += step * direction
                    ends.append(mixtures())
                leaf += 0.02 * direction
                by_autograd = torch.stack([(each[index] * direction).sum() for each in gradients])
                slopes[name] = plain(torch.stack([by_autograd, (ends[0] - ends[1]) / 0.04]))
    return slopes


@probe("char_tensor({text}, vocab={vocab})")
def char_tensor(text: str, vocab: str | None) -> tuple[Floats | None, str]:
    """Its result and the type of that, or None and "ValueError"."""
    function = lookup("charrnn.decoder.char_tensor")
    try:
        result = function(text) if vocab is None else function(text, vocab)
    except ValueError:
        if set(text) <= set(vocab or string.printable):
            raise
        return None, "ValueError"
    return plain(torch.as_tensor(result)), str(getattr(result, "dtype", type(result).__name__))


def _decoder(options: Options) -> Any:
    """Its weights are the same in every call."""
    kind = lookup("charrnn.decoder.Decoder")
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return shaken(kind(**options, gru="torch"), lambda model: model(torch.zeros(2, 1).long(), model.init_hidden()))


@probe(
    "Decoder({options:keywords}) on inp of shape {shapes!s}, with a state for {batch_size},", at="forward", grad=False
)
def decoder_logits(options: Options, batch_size: int, inputs: list[Ints], shapes: str, way: str) -> list[Floats]:
    """The logits of each input, with the state handed on. The "calm" way has no dropout and starts from zeros."""
    decoder, answers = _decoder(options), []
    with PretendGPU() if way == "gpu" else stand_ins.NoDropout() if way == "calm" else nullcontext():
        hidden = on_gpu(decoder).init_hidden(*[batch_size] * (batch_size != 1))
        hidden = 0 * hidden if way == "calm" and isinstance(hidden, Tensor) else hidden
        for inp in inputs:
            logits, hidden = decoder(on_gpu(torch.tensor(inp)), hidden)
            answers.append(logits)
    return answers


@probe("Decoder({options:keywords}), on two characters one after the other,", at="forward")
def decoder_keeps_gradients(options: Options) -> bool:
    """Whether a gradient flows from the second call's logits to the state that the first call made."""
    decoder, inp = _decoder(options), torch.zeros(1, 1).long()
    hidden = decoder(inp, decoder.init_hidden())[1]
    if not isinstance(hidden, Tensor):
        return True
    logits = decoder(inp, hidden)[0]
    return hidden.requires_grad and torch.autograd.grad(logits.sum(), hidden, allow_unused=True)[0] is not None


@probe("Decoder({options:keywords})", at="__init__")
def decoder_layers(options: Options) -> tuple[Layers, int, bool]:
    """How its layers train, how many parameters it has, and whether it has a layer of the class GRUS[gru]."""
    decoder, classes = _decoder(options), lookup("charrnn.decoder.GRUS")
    found = layers(decoder, lambda model: model(torch.randint(len(options["vocab"]), (9, 1)), model.init_hidden())[0])
    classes["other"] = other = type("GRU", (nn.GRU,), {})
    try:
        modules = list(type(decoder)(**options, gru="other").modules())
    except Exception:  # it tests the name, which is as good
        modules = [other(1, 1)]
    return found, sum(weight.numel() for weight in decoder.parameters()), other in map(type, modules)


def _char_rnn(decoder: nn.Module, optimizer: Any = None, gpu: bool = False) -> Any:
    """If the student's char_tensor is wrong, which has its own checks, another one stands in for it."""
    rnn = lookup("charrnn.char_rnn.CharRNN")(decoder, optimizer, **({"device": GPU} if gpu else {}))
    names, works = getattr(type(rnn).evaluate, "__globals__", {}), False
    with suppress(Exception):
        indices = names["char_tensor"]("ab", "b a")
        works = indices.dtype == torch.long and indices.tolist() == [2, 0]
    if not works and "char_tensor" in names:
        names["char_tensor"] = lambda text, vocab=string.printable: torch.tensor([*map(vocab.index, text)]).long()
    return rnn


@probe("train(inp, target) with {shapes!s}", finite=False)
def train(weights: Floats, chunks: list[Ints], shapes: str) -> list[Step]:
    def prepare(decoder: nn.Module, optimizer: torch.optim.Optimizer) -> Any:
        rnn = _char_rnn(decoder, optimizer)
        return lambda chunk: rnn.train(torch.tensor(chunk[:-1]), torch.tensor(chunk[1:]))

    vocab = "".join(chr(ord("a") + index) for index in range(weights.shape[1]))
    return record_steps(lambda: stand_ins.Leaky(vocab, weights), prepare, chunks, 0.1)


@probe("{method!s}() with another kind of decoder, on a GPU,", at="{method}")
def portable(method: str, weights: Floats, chunk: Ints) -> int:
    """How many states it took from init_hidden."""
    decoder = on_gpu(stand_ins.Leaky(string.printable, weights))
    rnn = _char_rnn(decoder, torch.optim.SGD(decoder.parameters(), 0.1) if method == "train" else None, gpu=True)
    with PretendGPU():
        text = on_gpu(torch.tensor(chunk))
        getattr(rnn, method)(*((text[:-1], text[1:]) if method == "train" else ("the", 5)))
    return decoder.fresh_states


@probe("evaluate({call:keywords})")
def evaluate(vocab: str, logits: Floats | None, call: Options, times: int) -> list[Sample]:
    """Samples from one decoder."""
    decoder, samples = stand_ins.Listener(vocab, logits), []
    rnn, before = _char_rnn(decoder), decoder.weights.detach().clone()
    for _ in range(times):
        decoder.listen(len(call.get("prime_str", "A")), call.get("predict_len", 100))
        text = rnn.evaluate(**call)
        trainable = torch.is_grad_enabled() and decoder.weights.requires_grad and decoder.weights.equal(before)
        joined = "".join(text) if isinstance(text, list) else text
        samples.append(Sample(joined, isinstance(text, str), decoder.read, trainable))
    return samples


@probe("load_model().vocab")
def trained_vocab() -> list[str]:
    return list(trained_model(LOADER).vocab)


@functools.cache
def _batches_agree() -> bool:
    """Whether the model's predict_batch is a faster road to what its predict_all says."""
    model = trained_model(LOADER)
    texts = ["".join(model.vocab[index % len(model.vocab)] for index in range(9, 9 + size)) for size in (30, 0, 7)]
    try:
        pairs = zip(model.predict_batch(texts), map(model.predict_all, texts), strict=True)
        return all(a.shape == b.shape and torch.allclose(a, b, atol=1e-3) for a, b in pairs)
    except Exception:  # it is optional
        return False


@probe("load_model().predict_all(text)", grad=False, finite=False)
def trained_predict_all(texts: list[str]) -> list[Floats]:
    model = trained_model(LOADER)
    if not _batches_agree():
        return [model.predict_all(text) for text in texts]
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    answers: dict[int, Floats] = {}
    for start in range(0, len(order), TEXTS_PER_BATCH):
        batch = order[start : start + TEXTS_PER_BATCH]
        answers |= dict(zip(batch, model.predict_batch([texts[index] for index in batch]), strict=True))
    return [answers[index] for index in range(len(texts))]
