"""What the charrnn checks ask the child to run."""

import functools
import itertools
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...sandbox.submitted import Unusable, lookup, trained_model
from .toys import DECAY, FIRST_STATE, rehash

Array = NDArray[Any]

KERNELS = [f"{kind}{form}" for kind in ("gru", "lstm", "rnn_tanh", "rnn_relu") for form in (".input", ".data", "_cell")]
TEXTS_PER_BATCH = 32

_kernels_called: list[str] = []


@functools.cache
def _forbid_kernels() -> torch.library.Library:
    """Replace torch's recurrent kernels in the dispatcher, which every road to them goes through.

    The replacement lasts as long as the library object, which the cache keeps.
    """

    def refuse(name: str, *_: Any, **__: Any) -> None:
        _kernels_called.append(name.partition(".")[0])
        raise Unusable(f"your GRU runs torch's own {_kernels_called[-1]} kernel: write it from the equations")

    library = torch.library.Library("aten", "IMPL")
    for name, key in itertools.product(KERNELS, ("AutogradCPU", "CPU")):
        library.impl(name, functools.partial(refuse, name), key)
    return library


def _gru(options: dict[str, Any], oracle: bool = False, positional: bool = False) -> Any:
    kind = nn.GRU if oracle else lookup("charrnn.GRU")
    if not oracle:
        _forbid_kernels()
    if "dtype" in options:
        options = options | {"dtype": getattr(torch, options["dtype"])}
    return kind(*options.values()) if positional else kind(**options)


def gru_kernels(variants: list[dict[str, Any]]) -> list[str]:
    """The built-in kernels that the GRU calls, with any of these options and in any mode."""
    for options, training, (length, batch) in itertools.product(variants, (True, False), [(2, [3]), (1, [])]):
        with suppress(Exception), torch.set_grad_enabled(training):  # its faults are for the other checks
            gru = _gru(options).train(training)
            _, state = gru(x := torch.randn(length, *batch, options["input_size"]))
            gru(x, state)
    with suppress(Exception):
        _gru(variants[0])(torch.randn(300, 32, variants[0]["input_size"]))
    return _kernels_called


def gru_runs(options: dict[str, Any]) -> Any:
    return _gru(options)(torch.randn(2, 5, options["input_size"]), torch.zeros(1, 5, options["hidden_size"]))


def gru_parameters(options: dict[str, Any], oracle: bool = False, positional: bool = False) -> dict[str, Any]:
    """The shape, type and device of each entry of the state dict, and whether an optimizer would train it."""
    return {
        name: (list(tensor.shape), f"{tensor.dtype} on {tensor.device}", tensor.requires_grad)
        for name, tensor in _gru(options, oracle, positional).state_dict(keep_vars=True).items()
    }


def gru_first_values(options: dict[str, Any]) -> list[dict[str, Tensor]]:
    return [dict(_gru(options).state_dict()) for _ in range(2)]


def gru_run(
    options: dict[str, Any],
    weights: dict[str, Array],
    x: Array,
    hx: Array | None,
    training: bool,
    mixture: list[Array] | None,
    oracle: bool = False,
) -> dict[str, Any]:
    """The outputs of a second call, with the gradients of their sum, weighted by `mixture`, if that is given."""
    gru = _gru(options, oracle)
    gru.train(training)
    given = {name: array for name, array in (("input", x), ("hx", hx)) if array is not None}
    if not oracle:  # a first call must leave nothing behind
        gru(*(torch.tensor(array[..., ::-1].copy()) for array in given.values()))
    gru.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    leaves = {name: torch.tensor(array, requires_grad=bool(mixture)) for name, array in given.items()}
    outputs = gru(*leaves.values())
    if not (isinstance(outputs, tuple | list) and len(outputs) == 2):
        raise Unusable("GRU.forward must return two tensors, (output, h_n)")
    results = dict(zip(("output", "h_n"), outputs, strict=True))
    results |= {f"{name} after the call": leaf for name, leaf in leaves.items()}
    if mixture:
        sums = [(output * torch.tensor(part)).sum() for output, part in zip(outputs, mixture, strict=True)]
        torch.stack(sums).sum().backward()
        for name, leaf in (leaves | gru.state_dict(keep_vars=True)).items():
            results[f"the gradient of {name}"] = torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
    return results


def char_tensor(arguments: list[str]) -> tuple[Any, str]:
    result = lookup("charrnn.char_tensor")(*arguments)
    return result, str(result.dtype) if isinstance(result, Tensor) else type(result).__name__


def char_tensor_refuses(arguments: list[str]) -> bool:
    function = lookup("charrnn.char_tensor")
    try:
        function(*arguments)
    except ValueError:
        return True
    return False


def decoder_size(options: dict[str, Any]) -> int:
    return sum(parameter.numel() for parameter in lookup("charrnn.Decoder")(**options, gru="torch").parameters())


@torch.no_grad()
def decoder_logits(options: dict[str, Any], readings: list[tuple[int | None, list[Array]]]) -> list[list[Any]]:
    """For each (batch size, inputs): the logits of each input, with the state handed on from a fresh one."""
    decoder = lookup("charrnn.Decoder")(**options, gru="torch")
    decoder.eval()
    for parameter in decoder.parameters():  # so that no layer that starts at zero can hide a fault
        parameter += 0.1 * torch.randn_like(parameter)
    results: list[list[Any]] = []
    for batch_size, inputs in readings:
        hidden = decoder.init_hidden() if batch_size is None else decoder.init_hidden(batch_size)
        results.append([])
        for inp in inputs:
            logits, hidden = decoder(torch.tensor(inp), hidden)
            results[-1].append(logits)
    return results


class _Toy(nn.Module):
    """A decoder that keeps to the contract of Decoder, and offers nothing more."""

    def __init__(self, vocab: str, weights: Array, first_state: Tensor) -> None:
        super().__init__()
        self.vocab, self.weights, self._first_state = vocab, nn.Parameter(torch.tensor(weights).float()), first_state

    def init_hidden(self, batch_size: int = 1) -> Tensor:
        return self._first_state.repeat(1, batch_size, 1)

    def forward(self, inp: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        if not (isinstance(inp, Tensor) and inp.dtype in (torch.long, torch.int) and isinstance(hidden, Tensor)):
            raise TypeError("a decoder takes a tensor of indices, and a state from init_hidden or from its last call")
        batch_size = hidden.shape[1]
        if not inp.numel() or inp.numel() % batch_size or (inp.ndim > 1 and inp.shape[1:] != (batch_size,)):
            raise ValueError(f"the decoder got {tuple(inp.shape)}, and its state needs (L, {batch_size}) with L >= 1")
        return self.read(inp.reshape(-1, batch_size), hidden)

    def read(self, inp: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """This one ignores its input: its weights are its logits."""
        return self.weights.repeat(inp.numel(), 1), hidden


class _Leaky(_Toy):
    def read(self, inp: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        states = []
        for embedded in self.weights[0, inp] + (1 - DECAY) * FIRST_STATE:
            states.append(hidden := DECAY * hidden + embedded)
        return torch.cat(states).flatten(0, 1).tanh() @ self.weights[1].T, hidden


class _Reciting(_Toy):
    def read(self, inp: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        logits, state = self.weights.repeat(len(inp), 1), int(hidden)
        for row, index in enumerate(inp.flatten().tolist()):
            state = rehash(state, index)
            logits[row, state % len(self.vocab)] = 0
        return logits, torch.full_like(hidden, state)


def train(weights: Array, chunks: list[Array]) -> list[dict[str, Any]]:
    """Train one leaky decoder with plain SGD on each chunk in turn."""
    decoder = _Leaky("abcdefghij"[: weights.shape[1]], weights, torch.full([weights.shape[2]], FIRST_STATE))
    optimizer, steps = torch.optim.SGD(decoder.parameters(), lr=0.1), []
    optimizer.register_step_post_hook(lambda *_: steps.append(True))
    trainer, results = lookup("charrnn.CharRNN")(decoder, optimizer), []
    for chunk in chunks:
        steps.clear()
        loss = trainer.train(torch.tensor(chunk[:-1]), torch.tensor(chunk[1:]))
        results.append({"loss": loss, "steps": len(steps), "weights": decoder.weights.detach().clone()})
    return results


def evaluate(vocab: str, logits: Array | None, calls: list[dict[str, Any]]) -> list[Any]:
    """Sample with one decoder: one that always gives `logits`, or else the reciting one."""
    kind, weights = (_Reciting, np.full(len(vocab), -50.0)) if logits is None else (_Toy, logits)
    decoder = kind(vocab, weights, torch.ones(1))
    sampler, before = lookup("charrnn.CharRNN")(decoder), decoder.weights.detach().clone()
    texts = [sampler.evaluate(**arguments) for arguments in calls]
    if not (torch.is_grad_enabled() and decoder.weights.requires_grad and decoder.weights.equal(before)):
        raise Unusable("evaluate changed the weights or left gradients off, so training could not go on after it")
    return texts


def _trained() -> Any:
    return trained_model("charrnn.load_model")


def trained_vocab() -> list[Any]:
    return list(_trained().vocab)


@functools.cache
def _batches_agree() -> bool:
    """Whether the model's predict_batch is a faster road to what its predict_all says."""
    model = _trained()
    texts = ["".join(model.vocab[index % len(model.vocab)] for index in range(9, 9 + size)) for size in (30, 0, 7)]
    try:
        pairs = zip(model.predict_batch(texts), map(model.predict_all, texts), strict=True)
        return all(a.shape == b.shape and torch.allclose(a, b, atol=1e-3) for a, b in pairs)
    except Exception:  # it is optional
        return False


@torch.no_grad()
def trained_predict_all(texts: list[str]) -> list[Any]:
    if not _batches_agree():
        return [_trained().predict_all(text) for text in texts]
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    answers: dict[int, Any] = {}
    for start in range(0, len(order), TEXTS_PER_BATCH):
        batch = order[start : start + TEXTS_PER_BATCH]
        answers |= dict(zip(batch, _trained().predict_batch([texts[index] for index in batch]), strict=True))
    return [answers[index] for index in range(len(texts))]
