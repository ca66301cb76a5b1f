"""Checks of the student's metrics, searches and schedule, on stand-in models whose right answers are known."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from .data import Code
from .findings import Finding, line_of


class _StandIn(nn.Module):
    def __init__(self, forward: Callable[[Tensor], Tensor], weight: Tensor) -> None:
        super().__init__()
        self.compute, self.weight = forward, nn.Parameter(weight)

    def forward(self, inputs: Tensor, *_: Any) -> Tensor:
        return self.compute(inputs)


def _lies(code: Code, what: str, given: Any, true: float, *patterns: str) -> Iterator[Finding]:
    if not math.isclose(float(given), true, rel_tol=0.01):
        cause = f"{code.__name__} reports a wrong {what}: {float(given):.4g} on a test where it is {true:.4g}"
        yield Finding(f"{cause}. Don't trust that number", line_of(code, *patterns, "return"))


def name_step(train_step: Code, clips: bool) -> Iterator[Finding]:
    """The step's accuracy, its gradient's norm and its clipping. Its loss has other checks."""
    start = torch.eye(3)[[0, 1, 2, 0, 1]] / 20
    model: _StandIn = _StandIn(lambda _: 20 * model.weight, start.clone())
    labels, optimizer = torch.tensor([0, 1, 2, 1, 0]), torch.optim.SGD(model.parameters(), lr=1)
    loss, accuracy, norm = train_step(model, optimizer, torch.ones(2, 5, 3), labels, clips)
    moved, true_loss, true_norm = float((model.weight.detach() - start).norm()), 0.9514, 6.6984
    if not math.isclose(float(loss), true_loss, rel_tol=0.01) or not moved:
        return
    yield from _lies(train_step, "accuracy", accuracy, 0.6, "argmax|==")
    if clips and not 0.9 < moved < 1.1:
        cause = f"a gradient of norm {true_norm:.2g} is clipped to {moved:.2g}, not to 1: clip its norm after backward"
        yield Finding(f"{cause} and before step", line_of(train_step, "clip_|clamp", r"\.step\("))
    elif clips or math.isclose(moved, true_norm, rel_tol=0.01):
        yield from _lies(train_step, "gradient norm", norm, true_norm, "norm")


def sentence_metrics(accuracy: Code, validation_loss: Code) -> Iterator[Finding]:
    model = _StandIn(lambda tokens: tokens[:, 0] / 100, torch.zeros(1)).eval()
    percent, labels = torch.tensor([90, 60, 20, 45, 70, 80, 10]), torch.tensor([1.0, 1, 0, 0, 1, 0, 1])
    loader = DataLoader(TensorDataset(percent[:, None].repeat(1, 3), labels), batch_size=4)
    yield from _lies(accuracy, "accuracy", accuracy(model, loader), 5 / 7, "==")
    yield from _lies(validation_loss, "loss", validation_loss(model, loader), 0.8151, r"\+=")


def cosine_distance(cosine_loss: Code) -> Iterator[Finding]:
    """For a run that trains on another loss, and only reports this one."""
    predicted, targets = torch.tensor([[3.0, 4], [0, 2], [4, 3]]), torch.tensor([[2.0, 0], [0, 5], [3, 0]])
    yield from _lies(cosine_loss, "cosine distance, 1 - cos", cosine_loss(predicted, targets), 0.2, "cos")


class _Dial(nn.Module):
    """Words at growing angles from every description, so that word i has rank i + 1. Their lengths differ."""

    def __init__(self, order: list[int]) -> None:
        super().__init__()
        angles = (torch.tensor(order) + 1) / 5
        self.head_words = [f"word{'s' * place}" for place in order]
        self.head_vectors = torch.stack([angles.cos(), angles.sin()], 1) * (1 + 9 * angles[:, None] ** 2)

    def encode(self, descriptions: Sequence[str]) -> Tensor:
        return torch.tensor([[2.0, 0.0]] * len(descriptions))


def ranks(evaluate_model: Code, example: Code) -> Iterator[Finding]:
    model, wanted = _Dial([7, 2, 9, 0, 5, 11, 3, 8, 1, 10, 4, 6]), [8, 1, 12, 3, 4]
    examples = [example(f"word{'s' * (rank - 1)}", "a thing") for rank in wanted]
    result = evaluate_model(model, examples, batch_size=2)
    if (given := [int(rank) for rank in result.ranks]) != wanted:
        cause = f"evaluate_model reports wrong ranks: {given} on a test where they are {wanted}, so median_rank is not"
        where = line_of(evaluate_model, r"count_nonzero|\.sum\(|argsort", r"ranks\.", "rank")
        yield Finding(f"{cause} to be trusted. Rank every head word, by its cosine", where)
        return
    yield from _lies(evaluate_model, "median rank", result.median_rank, 4, "median|mean")
    if int(evaluate_model(model, [example("other", "a thing"), examples[0]]).ranks[0]) != 12:
        cause = "evaluate_model must give the last rank to a head word that it lacks, or median_rank is too good"
        yield Finding(cause, line_of(evaluate_model, r"\bin rows|not in|\.get\("))


class _Echo(nn.Module):
    """Translates each source into itself. A state is the tokens that each hypothesis has yet to say."""

    def __init__(self, padding: int, end: int) -> None:
        super().__init__()
        self.padding, self.end = padding, end

    def start(self, source: Tensor) -> tuple[Tensor, list[list[int]]]:
        return self._next([[token for token in row if token != self.padding] for row in source.tolist()])

    def step(self, state: list[list[int]], parents: Any, tokens: Any) -> tuple[Tensor, list[list[int]]]:
        rests = (state[int(parent)] for parent in parents)
        return self._next([rest[rest[:1] == [int(token)] :] for rest, token in zip(rests, tokens, strict=True)])

    def _next(self, state: list[list[int]]) -> tuple[Tensor, list[list[int]]]:
        likely = torch.tensor([[*rest, self.end][0] for rest in state], dtype=torch.long)
        return (20.0 * torch.eye(16)[likely] - torch.arange(16) / 16).log_softmax(1), state


def search(decode: Code, padding: int, end: int) -> Iterator[Finding]:
    source, wanted = (
        [[5, 6, padding, padding], [7, 8, 9, 10], [11, 12, 13, padding]],
        [[5, 6], [7, 8, 9, 10], [11, 12, 13]],
    )
    given = [[*map(int, row)] for row in decode(_Echo(padding, end), torch.tensor(source), 6)]
    if given != wanted:
        cause = f"{decode.__name__} gives {given} where the model's best translations are {wanted}, so BLEU will be low"
        yield Finding(f"{cause} however well it learns", line_of(decode, "argm|topk", "return"))


def schedule(warmup_rate: Code, d_model: int, warmup: int, steps: int) -> Iterator[Finding]:
    if not warmup:
        return
    if warmup > 0.55 * steps:
        cause = f"--warmup {warmup} is too long for a run of {steps:,} steps: for most of it the learning rate is low"
        yield Finding(f"{cause}, and halfway it is {steps / 2 / warmup:.2g} of its peak. Try {steps // 10}")
    elif warmup < steps / 300:
        yield Finding(f"--warmup {warmup} is so short that the learning rate soon falls to near 0: try {steps // 10}")
    peak = warmup_rate(warmup, d_model, warmup)
    for step, share in ((max(1, warmup // 4), max(1, warmup // 4) / warmup), (4 * warmup, 0.5)):
        given = warmup_rate(step, d_model, warmup) / peak if peak else 0.0
        if not 0.7 * share < given < 1.4 * share:
            cause = f"the schedule is wrong: at step {step}, warmup_rate gives {given:.2g} of the peak, not {share:.2g}"
            yield Finding(cause, line_of(warmup_rate, "return"))
            return


@torch.no_grad()
def gru(own: Code) -> Iterator[Finding]:
    theirs, mine, inputs = nn.GRU(4, 4, 2), own(4, 4, 2), (torch.randn(5, 3, 4), torch.randn(2, 3, 4))
    mine.load_state_dict(theirs.state_dict())
    if not all(torch.allclose(*pair, atol=1e-3) for pair in zip(mine(*inputs), theirs(*inputs), strict=True)):
        yield Finding(
            "your GRU does not compute what torch's does with the same weights: check its gates", line_of(own)
        )
