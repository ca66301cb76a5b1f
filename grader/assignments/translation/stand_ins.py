"""Inside the child: what takes the place of the student's other functions, so that a check is about one of them."""

import ast
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...sandbox.submitted import PACKAGE, Runaway, Unusable
from .formulas import mixture
from .toys import Toy
from .wiring import SYMBOLS, Call, Wiring, X

MAX_HYPOTHESES = 5000


@contextmanager
def replaced(stand_ins: dict[Any, Any]) -> Iterator[None]:
    """Within the block, the student's files find each stand-in under any name that the original had."""
    spaces = [vars(module) for name, module in sys.modules.items() if name.startswith(f"{PACKAGE}.")]
    places = [(space, name, own) for space in spaces for name, own in space.items() if any(own is x for x in stand_ins)]
    try:
        for space, name, own in places:
            space[name] = stand_ins[own]
        yield
    finally:
        for space, name, own in places:
            space[name] = own


def attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, **_: Any) -> Tensor:
    """The judge's answer, with a gradient that is wrong but not 0."""
    q, k, v = (each.detach().numpy() for each in (query, key, value))
    link = sum((each**2).sum() for each in (query, key, value)) + torch.zeros(())
    try:
        answer = mixture(q, k, v, None if mask is None else mask.numpy() != 0)
    except ValueError:
        shapes = ", ".join(str(tuple(each.shape)) for each in (query, key, value, mask) if each is not None)
        raise ValueError(f"attention was given shapes that don't fit each other: {shapes}") from None
    return torch.from_numpy(answer).float().contiguous() + (link - link.detach())


def loss(logits: Tensor, target: Tensor, smoothing: float = 0.1) -> Tensor:
    """Not the loss, but it depends on all three."""
    return (smoothing - 1) * logits.gather(2, target[..., None]).mean()


class Forgiving(TorchFunctionMode):
    """Notes two slips that would hide everything else, and goes on as if they were fixed."""

    dropped = cannot_view = False

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is F.dropout:
            self.dropped |= bool(kwargs["training"] and kwargs["p"])
            return args[0]
        try:
            return func(*args, **(kwargs or {}))
        except RuntimeError as error:
            if "view size is not compatible" not in str(error):
                raise
            self.cannot_view = True
            return Tensor.reshape(*args)


class Mixer(nn.Module):
    """Not attention, but like it: a position gets the mean of the context that its mask and the cache show it."""

    def __init__(self, in_tuple: bool) -> None:
        super().__init__()
        self.in_tuple = in_tuple

    def forward(self, x: Tensor, context: Tensor, mask: Tensor | None = None, cache: Any = None, **_: Any) -> Any:
        if cache is not None:
            context = torch.cat([cache[self][0], context], 1) if self in cache else context
            cache[self] = context, context
        if mask is not None and mask.ndim != 3:
            raise ValueError(f"the mask for an attention has shape {tuple(mask.shape)}, not (B or 1, n or 1, m)")
        shown = (x[..., :1] * 0 + context[:, None, :, 0] * 0 + 1) * (1 if mask is None else mask)
        output = x.tanh() + shown @ context / shown.sum(2, keepdim=True)
        return (output, None) if self.in_tuple else output


class Tracer(TorchFunctionMode):
    """Runs a module on symbols: see wiring.py. Dropout, where it is on, doubles its input."""

    def __init__(self, module: nn.Module, dropout: bool) -> None:
        super().__init__()
        self.norms = {id(weight): name.split(".")[0] for name, weight in module.named_parameters()}
        self.dropout, self.detached = dropout, False
        self.symbols = torch.eye(SYMBOLS, requires_grad=True)
        self.calls: list[Call] = []
        self.inline: Tensor | None = None  # what also counts as symbol 0

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is F.dropout:
            return args[0] * (2 if self.dropout and kwargs["training"] and kwargs["p"] else 1)
        if func is F.layer_norm:
            return self.call(self.norms.get(id(kwargs["weight"]), "a new norm"), [args[0]], [None])
        return func(*args, **(kwargs or {}))

    def symbol(self, index: int, *shape: int) -> Tensor:
        return self.symbols[index].repeat(*shape, 1)

    def read(self, value: Any) -> Any:
        if not isinstance(value, Tensor) or value.ndim != 3:
            raise TypeError(f"a tensor (B, length, d_model) is wanted here, not {getattr(value, 'shape', type(value))}")
        if self.inline is not None and value.shape == self.inline.shape and torch.allclose(value, self.inline):
            return X
        row, slopes = value[0, 0].float(), None
        if row.requires_grad:
            slopes = torch.autograd.grad(row[0], self.symbols, retain_graph=True, allow_unused=True)[0]
        whole = row.shape == (SYMBOLS,) and bool(row.any()) and torch.equal(row, row.round())
        self.detached |= whole and (slopes is None or not torch.equal(slopes[:, 0], row))
        return row.detach().numpy().copy()

    def call(self, name: str, inputs: list[Tensor], masks: list[Any], cache: Any = None) -> Tensor:
        if len(self.calls) == SYMBOLS - 2:
            raise Unusable(f"it runs more than {len(self.calls)} sublayers or layers")
        call = Call(name, [*map(self.read, inputs)], masks, cache is not None)
        same = (name == old.name and np.array_equal(call.inputs, old.inputs) for old in self.calls)
        index = [*same, True].index(True)  # the same call again gives the same symbol
        self.calls[index : index + 1] = [call]
        return self.symbol(2 + index, *inputs[0].shape[:2])

    def wiring(self, output: Any) -> Wiring:
        return Wiring(self.calls, self.read(output), self.detached)


class Stub(nn.Module):
    def __init__(self, forward: Callable[..., Any]) -> None:
        super().__init__()
        self.forward = forward


class Logits(nn.Module):
    """A model whose logits are its parameters over 10, so that clipping its gradient changes nothing."""

    def __init__(self, logits: Tensor, seen: list[Any]) -> None:
        super().__init__()
        self.table, self.seen = nn.Parameter(10 * logits), seen

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        self.seen[:] = [source, target], self.training
        return self.table / 10

    def encode(self, source: Tensor) -> Tensor:
        return source

    def decode(self, target: Tensor, memory: Tensor, source_mask: Tensor) -> Tensor:
        return self(memory, target)

    def logits(self, decoded: Tensor) -> Tensor:
        return decoded


class ToyModel(nn.Module):
    """A toy behind Transformer's start and step."""

    def __init__(self, toy: Toy, max_length: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.zeros(1))  # for code that asks where the model is
        self.toy, self.max_length = toy, max_length
        self.row, self.asked = functools.cache(lambda *key: torch.tensor(toy.log_probs(*key)).float()), set[Any]()

    def start(self, source: Tensor) -> tuple[Tensor, Any]:
        if source.ndim != 2:
            raise ValueError(f"start takes a source of shape (B, S), not {tuple(source.shape)}")
        return self._answer([(tuple(row), ()) for row in source.tolist()])

    def step(self, state: Any, parents: list[int], tokens: list[int]) -> tuple[Tensor, Any]:
        if self.toy.strict and not len(parents):
            raise Unusable("step got no hypothesis", "step is called when nothing is left. Leave the loop before that.")
        if self.toy.strict and max(parents) >= len(state):
            cause = "The parents given to step are not rows of the state that it gets. Renumber them in each step."
            raise Unusable(f"step was asked for row {int(max(parents))} of a state that has {len(state)}", cause)
        if len(parents) > MAX_HYPOTHESES:
            raise Runaway(f"it kept {len(parents):,} hypotheses", "The beam is too wide: it is never cut to beam_size.")
        if state and len(state[0][1]) > self.max_length + 20:
            raise Runaway(f"it asked for {len(state[0][1])} tokens", "Nothing stops the search at max_length.")
        chosen = zip((state[min(int(parent), len(state) - 1)] for parent in parents), tokens, strict=True)
        return self._answer([(source, (*prefix, int(token))) for (source, prefix), token in chosen])

    def _answer(self, state: list[Any]) -> tuple[Tensor, Any]:
        self.asked.update(state)
        rows = [self.row(*hypothesis) for hypothesis in state]
        return (torch.stack(rows) if rows else torch.zeros(0, self.toy.ids.size)).to(self.positions.device), state


def counting_work(function: Callable[..., Any], limit: int) -> Callable[..., Any]:
    """The function, from a copy of its file that counts the items which loops and searches of lists go through."""
    work = 0

    def scan(items: Any, whole: bool) -> Any:
        nonlocal work
        work += len(items) if isinstance(items, list | tuple) or (whole and isinstance(items, Sized)) else 0
        if work > limit:
            cause = "A list is searched or built again for each pair, which takes minutes on a real corpus. Use a set."
            raise Runaway(f"it went through over {limit:,} items", cause)
        return items

    def scanned(node: ast.expr, whole: bool) -> ast.expr:
        return ast.copy_location(ast.Call(ast.Name("_scan", ast.Load()), [node, ast.Constant(whole)], []), node)

    with suppress(TypeError, OSError, KeyError):
        file = inspect.getfile(function)
        tree = ast.parse(Path(file).read_bytes())
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.For | ast.comprehension):
                node.iter = scanned(node.iter, True)
            elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
                rebuilt = isinstance(right := node.comparators[0], ast.Call) and isinstance(right.func, ast.Name)
                node.comparators[0] = scanned(right, rebuilt)
            elif isinstance(node, ast.Attribute) and node.attr in ("count", "index", "remove"):
                node.value = scanned(node.value, False)
        space = function.__globals__ | {"_scan": scan}
        exec(compile(ast.fix_missing_locations(tree), file, "exec"), space)
        return space[function.__name__]
    return function
