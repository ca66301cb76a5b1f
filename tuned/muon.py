"""Muon (Jordan et al., 2024): momentum whose update of each weight matrix is orthogonalised."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from .cores import shares, side_by_side

# Each step maps a singular value s to a s + b s^3 + c s^5. Together they take [0.01, 1] near to 1.
NEWTON_SCHULZ = ((3.4445, -4.7750, 2.0315),) * 4


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of each matrix in a (count, rows, columns) stack towards 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for a, b, c in NEWTON_SCHULZ:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Muon for the hidden `matrices`, and Adam for the `rest` (embeddings, output, biases, gains).

    torch.optim.Muon works in bfloat16, which most CPUs only emulate, and on one matrix at a time.
    This one works in the run's precision, and on all matrices of one shape at once.
    """

    def __init__(
        self,
        matrices: Iterable[nn.Parameter],
        rest: Iterable[nn.Parameter],
        lr: float,
        adam_lr: float,
        momentum: float = 0.9,
        weight_decay: float = 0.0,
    ) -> None:
        groups = [
            {"params": list(matrices), "lr": lr, "weight_decay": weight_decay},
            {"params": list(rest), "lr": adam_lr},
        ]
        super().__init__(groups, {"momentum": momentum})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        side_by_side(self._update, *(shares(group["params"]) for group in self.param_groups))

    def _update(self, matrices: list[Tensor], rest: list[Tensor]) -> None:
        self._muon(matrices, self.param_groups[0])
        self._adam(rest, self.param_groups[1])

    def _muon(self, weights: list[Tensor], group: dict[str, Any]) -> None:
        by_shape = defaultdict(list)
        for weight in weights:
            if weight.grad is not None:
                state = self.state[weight]
                if not state:
                    state["velocity"] = torch.zeros_like(weight)
                velocity = state["velocity"].lerp_(weight.grad, 1 - group["momentum"])
                nesterov = weight.grad.lerp(velocity, group["momentum"]).flatten(1)
                by_shape[nesterov.shape].append((weight, nesterov))
        for (rows, columns), pairs in by_shape.items():
            updates = orthogonalise(torch.stack([direction for _, direction in pairs]))
            for (weight, _), update in zip(pairs, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape_as(weight), alpha=group["lr"] * max(1, rows / columns) ** 0.5)

    def _adam(self, weights: list[Tensor], group: dict[str, Any], beta1: float = 0.9, beta2: float = 0.99) -> None:
        for weight in weights:
            if weight.grad is not None:
                state = self.state[weight]
                if not state:
                    state.update(count=0, mean=torch.zeros_like(weight), square=torch.zeros_like(weight))
                state["count"] += 1
                state["mean"].lerp_(weight.grad, 1 - beta1)
                state["square"].mul_(beta2).addcmul_(weight.grad, weight.grad, value=1 - beta2)
                size = group["lr"] * (1 - beta2 ** state["count"]) ** 0.5 / (1 - beta1 ** state["count"])
                weight.addcdiv_(state["mean"], state["square"].sqrt().add_(1e-9), value=-size)


def split_parameters(model: nn.Module) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
    """The matrices and the rest. Muon suits maps between hidden layers, not tables indexed by a token or a class."""
    tables: list[nn.Module] = [module for module in model.modules() if isinstance(module, nn.Embedding)]
    for network in getattr(model, "members", [model]):
        tables += [module for name, module in network.named_children() if name in ("embedding", "output")]
    in_tables = {parameter for module in tables for parameter in module.parameters()}
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    matrices = {parameter: None for parameter in parameters if parameter.ndim > 1 and parameter not in in_tables}
    return list(matrices), [parameter for parameter in parameters if parameter not in matrices]
