"""The judge's side of one child: calls, and the watch that holds it to its limits on every system."""

import re
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from . import protocol
from .launcher import Launcher, SandboxError
from .places import own_file
from .policy import ENDLESS_STATUS, MB, STACK_FILE, Limits, Policy
from .scratch import Scratch

POLL_SECONDS = 0.05
START_SECONDS = 600  # for importing torch, which no part is charged for
LEAST_PATIENCE = 30  # seconds of waiting for a core, before a part is given up as incomplete
KEPT_OUTPUT = 4000  # bytes, from the end


class ChildLost(Exception):
    """The child ended, or was ended, through the submission's own doing. The message says why."""

    def __init__(self, message: str, where: str) -> None:
        super().__init__(message)
        self.where = where  # the student's line that was running


@dataclass
class Budget:
    """What one part has used, over all of its children."""

    limits: Limits
    cpu_seconds: float = 0
    wall_seconds: float = 0  # not counting the next
    starved_seconds: float = 0  # ready to run, and waiting for a core
    output: int = 0
    prints: bytearray = field(default_factory=bytearray)
    endless: bool = False  # a loop would have used all the time that is left

    @property
    def out_of_time(self) -> str:
        """The cause to record if it is, and else ""."""
        over = self.cpu_seconds > self.limits.cpu_seconds or self.wall_seconds > self.limits.wall_seconds
        return "endless" if self.endless else "time" if over else ""

    def overdrawn(self) -> str | None:
        """The limit that the part has hit, if it has."""
        if self.endless:
            return "this loop never ends: it goes round without changing anything, which uses up the time limit"
        if self.cpu_seconds > self.limits.cpu_seconds:
            return f"it hit the time limit ({self.limits.cpu_seconds:g} s of CPU for this part): is a loop endless?"
        if self.wall_seconds > self.limits.wall_seconds:
            return f"it hit the time limit ({self.limits.wall_seconds:g} s for this part): does it sleep or wait?"
        if self.output > self.limits.output:
            return f"it hit the output limit ({self.limits.output // MB} MB of prints for this part)"
        return None


class Connection:
    """A confined child that runs the probes in `modules`. Close it when done."""

    def __init__(
        self, launcher: Launcher, modules: list[str], policy_for: Callable[[Path], Policy], budget: Budget, parent: Path
    ) -> None:
        self._budget = budget
        self._scratch = Scratch(parent, budget.limits)
        self._stack = (self._scratch.path / STACK_FILE).open("w+b", buffering=0)  # now, so that no link can replace it
        policy = policy_for(self._scratch.path)
        self._folder = Path(policy.folder)
        self._process = launcher.start(modules, terminal=policy.debug)
        self._lock = threading.Lock()
        self._exit_code: int | SandboxError | None = None
        self._ended = threading.Event()
        self._reason: str | SandboxError | None = None
        self._calls = 0
        self._waiting = False
        self._threads: list[threading.Thread] = []
        if self._process.output:
            self._in_background(self._drain)
        try:
            ready = self._greet({"modules": modules, "policy": vars(policy) | {"limits": vars(policy.limits)}})
        except BaseException:
            self.close()
            raise
        self.protections: list[str] = ready["protections"]
        self._usage = psutil.Process(ready["pid"])  # on Windows, the process that we started may be a stub
        self._cpu_seen = sum(self._usage.cpu_times()[:2])
        if not policy.debug:
            self._in_background(self._watch)

    def call(self, request: dict[str, Any]) -> dict[str, Any]:
        """The child's untrusted reply, which has a "value" or a "fault"."""
        self._calls += 1
        self._waiting = True
        message = protocol.encode({"id": self._calls, **request})
        try:
            self._process.requests.write(message)
            self._process.requests.flush()
            reply = protocol.receive(self._process.replies)
            if not (isinstance(reply, dict) and type(reply.get("id")) is int and reply["id"] == self._calls):
                raise protocol.ProtocolError("it answers no question")
            self._reason = self._reason or self._scratch.overdrawn()
            if not self._reason:
                return reply
        except protocol.ProtocolError as error:
            self._reason = self._reason or f"it broke the rules by writing to the grader's own channel: {error}"
        except (EOFError, OSError):
            self._ended.wait(POLL_SECONDS)  # let it finish dying, so that we learn of what
        finally:
            self._waiting = False
        self._end()
        if self._exit_code == ENDLESS_STATUS:
            self._budget.endless = True
            self._reason = self._budget.overdrawn()
        if isinstance(self._reason, SandboxError):
            raise self._reason
        if isinstance(self._exit_code, SandboxError):
            raise self._exit_code
        raise ChildLost(self._reason or _cause_of_death(self._exit_code or 0), self._last_line())

    def _last_line(self) -> str:
        self._stack.seek(0)
        frames = re.findall(r'File "(.*)", line (\d+) in', (self._stack.read(1 << 16) or b"").decode(errors="replace"))
        return next((f"{own}:{line}" for file, line in frames if (own := own_file(file, self._folder))), "")

    def _ask_for_the_stack(self) -> None:
        if sys.platform != "win32":
            with suppress(psutil.Error):
                self._usage.send_signal(signal.SIGUSR1)
            for _ in range(20):
                if self._ended.wait(POLL_SECONDS / 2) or self._last_line():
                    return

    def close(self) -> None:
        self._end()
        for thread in self._threads:
            thread.join(5)  # unconfined, a process that it started could hold the output open
        for stream in filter(None, (self._process.requests, self._process.replies, self._process.output, self._stack)):
            with suppress(OSError):
                stream.close()
        self._scratch.remove()

    def _greet(self, setup: dict[str, Any]) -> dict[str, Any]:
        timer = threading.Timer(START_SECONDS, self._end)
        timer.start()
        try:
            protocol.send(self._process.requests, setup)
            ready: dict[str, Any] = protocol.receive(self._process.replies)
        except (EOFError, OSError):
            self._ended.wait(POLL_SECONDS)
            last_words = self._budget.prints.decode(errors="replace").splitlines()[-1:]
            ready = {"failed": "".join(last_words) or "it was killed"}
        finally:
            timer.cancel()
        if "failed" in ready:
            raise SandboxError(f"the sandbox could not start: {ready['failed']}")
        return ready

    def _in_background(self, work: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=work, daemon=True))
        self._threads[-1].start()

    def _end(self) -> None:
        with self._lock:
            if self._exit_code is None:
                try:
                    self._exit_code = self._process.end()
                except SandboxError as error:
                    self._exit_code = error
                self._ended.set()

    def _drain(self) -> None:
        assert self._process.output
        with suppress(OSError, ValueError):
            while chunk := self._process.output.read(1 << 16):
                self._budget.output += len(chunk)
                self._budget.prints += chunk
                del self._budget.prints[:-KEPT_OUTPUT]

    def _watch(self) -> None:
        budget = self._budget
        last = time.monotonic()
        while not self._ended.wait(POLL_SECONDS):
            now = time.monotonic()
            # A longer gap means that we were not running either, as when a laptop sleeps.
            passed, last = min(now - last, 10 * POLL_SECONDS) * self._waiting, now
            try:
                cpu, memory = sum(self._usage.cpu_times()[:2]), self._usage.memory_info().rss
                threads, ready = self._usage.num_threads(), _is_ready_to_run(self._usage)
            except psutil.Error:
                cpu, memory, threads, ready = self._cpu_seen, 0, 0, False
            starved = max(0.0, passed - (cpu - self._cpu_seen)) * ready
            budget.starved_seconds += starved
            budget.wall_seconds += passed - starved
            budget.cpu_seconds += cpu - self._cpu_seen
            self._cpu_seen = cpu
            reason = budget.overdrawn() or self._scratch.overdrawn()
            if memory > budget.limits.memory:
                reason = f"it hit the memory limit ({budget.limits.memory // MB} MB)"
            if threads > budget.limits.threads:
                reason = f"it hit the limit of {budget.limits.threads} threads"
            if reason:
                self._reason = reason
                self._ask_for_the_stack()
                self._end()
            elif budget.starved_seconds > max(budget.limits.wall_seconds, LEAST_PATIENCE):
                self._reason = SandboxError("this machine is too busy to give the submission a core: grade it again")
                self._end()


def _is_ready_to_run(process: psutil.Process) -> bool:
    """Whether it wants a core or the disk, and is not asleep. Other systems don't say, so there the load decides."""
    if sys.platform != "linux":
        return psutil.cpu_percent() > 90
    threads = [process] if process.num_threads() == 1 else [psutil.Process(each.id) for each in process.threads()[:16]]
    return any(each.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for each in threads)


def _cause_of_death(code: int) -> str:
    if 0 <= code < 256:
        return "it ended the process, and the grader's rules forbid exit() and os._exit()"
    names = {number.value: number.name for number in signal.Signals}
    name = names.get(-code, f"status {code}")
    if name == "SIGXCPU":
        return "it hit the time limit: is a loop endless?"
    if name == "SIGKILL":
        return "it was killed: it hit the machine's memory limit, or closed its connection to the grader"
    return f"it crashed Python ({'a segmentation fault' if name == 'SIGSEGV' else name})"
