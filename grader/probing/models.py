"""Inside the child: what probes of every assignment do with a model."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from .shared import Layers

Model = TypeVar("Model", bound=nn.Module)


@torch.no_grad()
def shaken(model: Model, run: Callable[[Any], object] | None = None, spread: float = 0.5) -> Model:
    """`model` in eval mode, with noise on its parameters, so that no layer that starts at zero can hide a fault.

    `run(model)` is called first if it has lazy layers.
    """
    if run and any(map(nn.parameter.is_lazy, model.parameters())):
        run(model.eval())
    for weight in model.parameters():
        if weight.requires_grad and not nn.parameter.is_lazy(weight):
            scale = spread * max(1, weight.shape[1:].numel()) ** -0.5 if weight.ndim > 1 else spread / 5
            weight.add_(scale * torch.randn_like(weight))
    for _, module in _unregistered(model):  # that mistake is charged once, so their dropout is turned off here
        if isinstance(module, nn.Module):
            module.eval()
    model.eval()
    return model


def layers(model: nn.Module, run: Callable[[Any], Tensor]) -> Layers:
    """Which of the layers that `run(model)` uses an optimizer would miss, or share. Build the model for this alone."""
    with torch.enable_grad():
        for _ in range(3):  # a ReLU may be dead on one input
            output = run(model)
            if output.requires_grad:
                (output * torch.randn_like(output)).sum().backward()
    hidden = [
        name
        for name, held in _unregistered(model)
        if any(weight.grad is not None for weight in (held.parameters() if isinstance(held, nn.Module) else [held]))
    ]
    repeated = [
        name or type(model).__name__
        for name, module in model.named_modules()
        if isinstance(module, nn.ModuleList | nn.Sequential)
        and any(count > 1 and [*layer.parameters()] for layer, count in Counter(module).items())
    ]
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    unused = [name for name, weight in trained.items() if weight.grad is None]
    # A bias may correctly have no effect, as before a norm or a softmax.
    unreached = [name for name, w in trained.items() if w.grad is not None and w.ndim > 1 and not w.grad.any()]
    return Layers(list(dict.fromkeys(hidden)), repeated, unreached, unused)


def _unregistered(model: nn.Module) -> Iterator[tuple[str, nn.Module | Tensor]]:
    """The layers and learnable tensors that its attributes hold, and that it does not know of."""
    known = {id(each) for each in (*model.modules(), *model.parameters())}

    def inside(value: Any, depth: int = 0) -> Iterator[nn.Module | Tensor]:
        if isinstance(value, nn.Module) or (isinstance(value, Tensor) and value.requires_grad and value.is_leaf):
            yield value
        elif isinstance(value, list | tuple | dict) and depth < 3 and len(value) < 1000:
            for item in value.values() if isinstance(value, dict) else value:
                yield from inside(item, depth + 1)

    for prefix, module in model.named_modules():
        for name, value in vars(module).items():
            yield from ((f"{prefix}.{name}".lstrip("."), held) for held in inside(value) if id(held) not in known)
