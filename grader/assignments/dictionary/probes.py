"""What the dictionary checks ask the child to run."""

import functools
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...sandbox.submitted import Unusable, lookup, trained_model

Array = NDArray[Any]


def _shaken(module: Any) -> Any:
    """With parameters large enough that no fault hides in the rounding, whatever they started as."""
    with torch.no_grad():
        for parameter in module.parameters():
            if parameter.requires_grad:
                parameter.normal_(std=0.5)
    return module.eval()


def _layers(module: nn.Module) -> dict[str, Any]:
    """The weights of its linear maps and LSTM layers, whatever they are called, and the other layers' types."""
    found: dict[str, Any] = {"linear": [], "lstm": [], "other": []}
    layer: Any
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            found["linear"].append(
                [layer.weight, torch.zeros(layer.out_features) if layer.bias is None else layer.bias]
            )
        elif isinstance(layer, nn.LSTM | nn.LSTMCell) and not (
            getattr(layer, "bidirectional", 0) or getattr(layer, "proj_size", 0)
        ):
            for from_input, from_state, *biases in getattr(layer, "all_weights", None) or [layer.parameters()]:
                found["lstm"].append([from_input, from_state, sum(biases, torch.zeros(len(from_input)))])
        elif isinstance(layer, nn.RNNBase | nn.RNNCellBase):
            found["other"].append(
                ("bidirectional " if getattr(layer, "bidirectional", 0) else "") + type(layer).__name__
            )
    return found


@functools.cache
def _encoder(name: str, *sizes: int) -> Any:
    return _shaken(lookup(f"dictionary.{name}")(*sizes))


def encoder_layers(name: str, sizes: list[int]) -> dict[str, Any]:
    return _layers(_encoder(name, *sizes))


def encoder_output(name: str, sizes: list[int], words: Array, lengths: Array) -> Any:
    return _encoder(name, *sizes)(torch.from_numpy(words), torch.from_numpy(lengths))


def encoder_gradients(name: str, sizes: list[int], words: Array, lengths: Array) -> tuple[Tensor, list[str]]:
    """In training mode: how much gradient each word gets, and the parameters that get none."""
    encoder = _shaken(lookup(f"dictionary.{name}")(*sizes)).train()
    inputs = torch.from_numpy(words).requires_grad_()
    for _ in range(2):  # a state that is kept between calls fails the second time
        output = encoder(inputs.clone(), torch.from_numpy(lengths).clone())
        if output.requires_grad:
            (output * torch.randn_like(output)).sum().backward()
    idle = [name for name, p in encoder.named_parameters() if p.grad is None or not p.grad.any()]
    return torch.zeros(words.shape[:2]) if inputs.grad is None else inputs.grad.abs().sum(2), idle


def _definition_model(vectors: Array, heads: int, options: dict[str, Any]) -> tuple[Any, Any]:
    words = [f"word{row}" for row in range(len(vectors))]
    table = lookup("dictionary.WordVectors")(words, torch.tensor(vectors), torch.ones(len(words)), heads)
    return lookup("dictionary.DefinitionModel")(table, **options), table


def model_output(vectors: Array, heads: int, options: dict[str, Any], tokens: Array, lengths: Array) -> dict[str, Any]:
    """Its output, with all that explains it: the layers, and each table that has a row for every input word."""
    model = _definition_model(vectors, heads, options)[0].eval()
    rows = len(options["input_words"] or [])
    learned = [p for p in model.parameters() if p.ndim == 2 and len(p) == rows]
    output = model(torch.from_numpy(tokens), torch.from_numpy(lengths))
    return {"output": output, "layers": _layers(model), "learned": learned, "head_vectors": model.head_vectors}


def model_after_training(
    vectors: Array, heads: int, options: dict[str, Any], tokens: Array, lengths: Array
) -> dict[str, Any]:
    """Train it as any optimizer would, and say what changed."""
    model, table = _definition_model(vectors, heads, options)
    before = [(parameter, parameter.detach().clone()) for parameter in model.parameters()]
    for _ in range(2):
        output = model(torch.tensor(tokens), torch.tensor(lengths))
        (output - model.head_vectors[: len(output)]).square().sum().backward()
        with torch.no_grad():
            for parameter in model.parameters():
                if parameter.grad is not None:
                    parameter -= 0.01 * parameter.grad
                    parameter.grad = None
    moved = [(now != then).reshape(len(now), -1).any(1) for now, then in before if now.ndim]
    return {"head_vectors": model.head_vectors, "table": table.vectors, "rows_moved": moved}


def model_storage(vectors: Array, heads: int, options: dict[str, Any], tokens: Array, lengths: Array) -> dict[str, Any]:
    """What it saves, what a copy that loads this answers, and whether its vectors follow Module.to."""
    model, copy = (_definition_model(vectors, heads, options)[0].eval() for _ in range(2))
    copy.load_state_dict(model.state_dict())
    outputs = [each(torch.tensor(tokens), torch.tensor(lengths)) for each in (model, copy)]
    saved = {name: list(value.shape) for name, value in model.state_dict().items()}
    model.to("meta")  # the only other device that every machine has
    held = [(name, value) for module in model.modules() for name, value in vars(module).items()]
    stay = [name for name, value in held if isinstance(value, Tensor) and value.ndim == 2 and not value.is_meta]
    return {"saved": saved, "outputs": outputs, "stay": stay}


def loss(predicted: Array, targets: Array) -> Any:
    return lookup("dictionary.cosine_loss")(torch.from_numpy(predicted), torch.from_numpy(targets))


def loss_gradient(predicted: Array, targets: Array) -> Tensor | None:
    inputs = torch.from_numpy(predicted).requires_grad_()
    value = lookup("dictionary.cosine_loss")(inputs.clone(), torch.from_numpy(targets))
    if isinstance(value, Tensor) and value.requires_grad:
        value.backward()
    return inputs.grad


class _LastWord(nn.Module):
    """A model whose vector for a description is that of its last word."""

    def __init__(self, inputs: Array, head_vectors: Array) -> None:
        super().__init__()
        self.inputs = nn.Parameter(torch.tensor(inputs))
        self.register_buffer("head_vectors", torch.tensor(head_vectors))

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        return self.inputs[tokens[torch.arange(len(tokens)), lengths - 1]]


def train_steps(inputs: Array, head_vectors: Array, batches: list[list[Array]], rate: float) -> dict[str, Any]:
    model, step = _LastWord(inputs, head_vectors), lookup("dictionary.train_step")
    optimizer = torch.optim.SGD(model.parameters(), rate)
    steps = [(step(model, optimizer, *map(torch.from_numpy, batch)), model.inputs.clone()) for batch in batches]
    return {"steps": steps, "head_vectors": model.head_vectors}


class _Given(nn.Module):
    """A model that is told the vector of each description."""

    def __init__(self, words: list[str], head_vectors: Array, answers: dict[str, Array]) -> None:
        super().__init__()
        self.head_words, self.head_vectors = list(words), torch.tensor(head_vectors)
        self._answers, self.largest_batch = answers, 0

    def encode(self, descriptions: Sequence[str]) -> Tensor:
        if isinstance(descriptions, str) or not all(isinstance(text, str) for text in descriptions):
            raise TypeError("model.encode takes a list of descriptions, each of them a string")
        if not all(text in self._answers for text in descriptions):
            raise Unusable("evaluate_model gave model.encode a text that is not the description of any example")
        self.largest_batch = max(self.largest_batch, len(descriptions))
        return torch.from_numpy(
            np.array([self._answers[text] for text in descriptions], dtype=np.float32).reshape(
                -1, self.head_vectors.shape[1]
            )
        )


def _evaluation(
    words: list[str], head_vectors: Array, pairs: list[list[str]], queries: Array
) -> tuple[_Given, list[Any]]:
    model = _Given(words, head_vectors, {text: query for (_, text), query in zip(pairs, queries, strict=True)})
    return model, [lookup("dictionary.Example")(*pair) for pair in pairs]


def evaluate(field: str, options: dict[str, int], **case: Any) -> Any:
    """One field of the result."""
    result = lookup("dictionary.evaluate_model")(*_evaluation(**case), **options)
    if not hasattr(result, field):
        raise Unusable(f"evaluate_model must return an Evaluation, not {type(result).__name__}")
    value = getattr(result, field)
    return value.tolist() if field == "ranks" and isinstance(value, Tensor | np.ndarray) else value


class _LargestTensor(TorchFunctionMode):
    size = 0

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, Tensor):
            self.size = max(self.size, result.untyped_storage().nbytes())
        return result


def evaluation_footprint(options: dict[str, int], **case: Any) -> dict[str, Any]:
    """The most that it encodes at once, its largest tensor or numpy memory in bytes, and what it left changed."""
    evaluate_model, (model, examples) = lookup("dictionary.evaluate_model"), _evaluation(**case)
    evaluate_model(_evaluation(**case)[0], examples[:2])  # whatever it imports when first called is not counted
    tracemalloc.start()
    try:
        with _LargestTensor() as largest:
            evaluate_model(model, examples, **options)
        size = max(largest.size, tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
    same = model.head_words == case["words"] and np.array_equal(model.head_vectors, case["head_vectors"])
    return {"batch": model.largest_batch, "bytes": size, "unchanged": same}


def trained_encode(descriptions: list[str]) -> Any:
    with torch.no_grad():
        return trained_model("dictionary.load_model").encode(descriptions)
