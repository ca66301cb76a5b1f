"""Gives each member of an ensemble its own cores while it trains.

These networks are too small for torch to spread over cores: a second thread makes a step 1.1 to 1.5 times as fast.
Two networks in two Python threads do nearly twice the work, because torch releases the GIL while it computes.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Thread(threading.local):
    pool: ThreadPoolExecutor | None = None  # of the thread that hands out the jobs
    workers = 1  # in that pool
    generator: torch.Generator | None = None  # of a thread that does one


_thread = _Thread()


@contextmanager
def sharing_cores(members: int, device: str) -> Iterator[None]:
    """Within this block, `side_by_side` uses threads. On one core or on a GPU there is nothing to share."""
    threads = torch.get_num_threads()
    workers = min(members, threads) if torch.device(device).type == "cpu" else 1
    if workers == 1:
        yield
        return
    torch.set_num_threads(threads // workers)  # here too: idle OpenMP threads spin, and would take a member's core
    _thread.workers = workers
    try:
        with ThreadPoolExecutor(workers, initializer=torch.set_flush_denormal, initargs=(True,)) as _thread.pool:
            yield
    finally:
        _thread.pool = None
        torch.set_num_threads(threads)


def generator() -> torch.Generator | None:
    """For a job's random numbers. Threads would take turns at torch's own generator in an order that no seed fixes."""
    return _thread.generator


def side_by_side(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """list(map(function, *arguments)). Each job has the caller's grad mode and precision, which are per thread."""
    if _thread.pool is None:
        return list(map(function, *arguments))
    grad, mixed = torch.is_grad_enabled(), torch.is_autocast_enabled("cpu")

    def job(seed: int, row: tuple[Any, ...]) -> Result:
        _thread.generator = torch.Generator().manual_seed(seed)
        with torch.set_grad_enabled(grad), torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            return function(*row)

    rows = list(zip(*arguments, strict=False))
    return list(_thread.pool.map(job, torch.randint(2**31, (len(rows),)).tolist(), rows))


def shares(items: list[Item]) -> list[list[Item]]:
    """`items` cut into a run of neighbours for each thread of `side_by_side`."""
    count = _thread.workers if _thread.pool else 1
    return [items[len(items) * share // count : len(items) * (share + 1) // count] for share in range(count)]


def both_ways(function: Callable[..., Tensor], *arguments: Iterable[Any]) -> list[Tensor]:
    """As `side_by_side`, and the backward passes run side by side too. The jobs must share no parameters."""
    outputs = side_by_side(function, *arguments)
    if _thread.pool is None or not torch.is_grad_enabled():
        return outputs
    return list(_Fork.apply(outputs, torch.empty(0, requires_grad=True)))


class _Fork(torch.autograd.Function):
    """Hides the outputs' graphs from autograd, which would go back through them one after the other."""

    @staticmethod
    def forward(ctx: Any, outputs: list[Tensor], _: Tensor) -> tuple[Tensor, ...]:
        ctx.outputs = outputs
        return tuple(output.detach() for output in outputs)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None]:
        side_by_side(Tensor.backward, ctx.outputs, gradients)
        return None, None
