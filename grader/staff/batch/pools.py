"""Where jobs run: what any pool offers, and the pool of this machine's cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Protocol, TypeVar

from ...sandbox.launcher import ONE_THREAD
from .. import StaffError
from .worker import Job, Outcome, Plan, Worker

Tag = TypeVar("Tag")


class Pool(Protocol):
    def width(self) -> int:
        """How many jobs can run at once."""

    def submit(self, job: Job) -> "Future[Outcome]": ...

    def close(self) -> None: ...


def run_jobs(pool: Pool, jobs: Iterable[tuple[Tag, Job]], alone: bool = False) -> Iterator[tuple[Tag, Outcome]]:
    """Outcomes as they come. Only a few jobs are drawn ahead, so only a few zips are in memory."""
    running: dict[Future[Outcome], Tag] = {}

    def finished() -> Iterator[tuple[Tag, Outcome]]:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            try:
                outcome = future.result()
            except StaffError:
                raise
            except (Exception, CancelledError) as error:
                outcome = Outcome(fault=f"the worker was lost ({type(error).__name__})")
            yield running.pop(future), outcome

    for tag, job in jobs:
        running[pool.submit(job)] = tag
        while len(running) >= (1 if alone else pool.width() + 1):
            yield from finished()
    while running:
        yield from finished()


class LocalPool:
    """A process for each core, started when first needed. One that dies loses its own job, and no other."""

    def __init__(self, plan: Plan, cores: int) -> None:
        os.environ.update(dict.fromkeys(ONE_THREAD, "1"))  # for the workers' numpy, whose idle threads would spin
        self._plan, self._cores = plan, cores
        self._threads = ThreadPoolExecutor(cores)
        self._lock = threading.Lock()
        self._closed = False
        self._processes: list[BaseProcess] = []
        self._idle: list[Connection] = []

    def width(self) -> int:
        return self._cores

    def submit(self, job: Job) -> "Future[Outcome]":
        return self._threads.submit(self._run, job)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            process.join(10)
            process.kill()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, job: Job) -> Outcome:
        with self._lock:
            if self._closed:
                raise CancelledError
            line = self._idle.pop() if self._idle else self._start()
        line.send(job)
        answer: Outcome | StaffError = line.recv()
        self._idle.append(line)
        if isinstance(answer, StaffError):
            raise answer
        return answer

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        with theirs:
            process = context.Process(target=_serve, args=[theirs], daemon=True)
            process.start()
        self._processes.append(process)
        ours.send(self._plan)
        return ours


def _serve(line: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the run's to handle
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_end_with_the_run, daemon=True).start()
    with suppress(KeyboardInterrupt, EOFError, ConnectionError), closing(Worker(line.recv())) as worker:
        while True:
            try:
                line.send(worker.run(line.recv()))
            except StaffError as error:
                line.send(error)


def _end_with_the_run() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
