"""The handout's rules, checked inside Python on every system, so that nothing passes at home and fails in class.

These checks explain; they do not protect, since code can go round them. `kernel` protects.
"""

import builtins
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from .policy import Policy

PROCESS_EVENTS = {"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.exec", "os.posix_spawn", "os.spawn"}
PROCESS_EVENTS |= {"os.startfile", "_winapi.CreateProcess"}
NETWORK_EVENTS = {"socket.__new__", "socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
# For each event that changes files: the positions of a path and of the folder that it is relative to.
CHANGE_EVENTS = {"os.mkdir": [(0, 2)], "os.remove": [(0, 1)], "os.rmdir": [(0, 1)], "os.rename": [(0, 2), (1, 3)]}
NEVER_EVENTS = {"os.chmod", "os.chown", "os.utime", "os.link", "os.symlink", "os.setxattr", "os.removexattr"}
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


class RuleBroken(PermissionError):
    """A PermissionError, so that a library that merely tries something goes on as it would under the kernel's."""


def refuse(rule: str) -> NoReturn:
    raise RuleBroken(f"the grader's rules forbid {rule}")


def refuse_process(*_: Any, **__: Any) -> NoReturn:
    refuse("starting processes (a DataLoader needs num_workers=0)")


class Rules:
    def __init__(self, policy: Policy) -> None:
        self.scratch = Path(policy.scratch)
        self.folder = Path(policy.folder)
        self.readable = set(map(os.path.normcase, (policy.folder, policy.scratch, *policy.readable)))
        self.listable = set(map(os.path.normcase, policy.listable))
        self.debug = policy.debug

    def enforce(self) -> None:
        sys.addaudithook(self._audit)
        if sys.platform != "win32":
            import _posixsubprocess

            _posixsubprocess.fork_exec = refuse_process  # multiprocessing's way, which raises no event
        builtins.exit = builtins.quit = sys.exit  # type: ignore[assignment]  # the originals close stdin first

    def check_read(self, path: Any, listing: bool = False) -> None:
        real = _real(path)
        if real is None or not real.exists():  # what is missing is missing, as it is for the kernel
            return
        allowed = self.readable | self.listable if listing else self.readable
        if allowed.isdisjoint(map(os.path.normcase, (real, *real.parents))):
            refuse(f"reading files outside the submission ({os.fsdecode(path)})")

    def check_write(self, path: Any) -> None:
        real = _real(path)
        if real is not None and not real.is_relative_to(self.scratch):
            refuse(f"writing files ({os.fsdecode(path).removeprefix(f'{self.folder}{os.sep}')})")

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            if args[2] & WRITE_FLAGS:
                self.check_write(args[0])
            else:
                self.check_read(args[0])
        elif event in ("os.listdir", "os.scandir"):
            self.check_read("." if args[0] is None else args[0], listing=True)
        elif event in CHANGE_EVENTS:
            for path, folder in CHANGE_EVENTS[event]:
                exists = event == "os.mkdir" and os.path.isdir(args[0])  # as for makedirs(exist_ok=True)
                if args[folder] in (None, -1) and not exists:
                    self.check_write(args[path])
        elif event == "os.truncate":
            self.check_write(args[0])
        elif event in NEVER_EVENTS:
            refuse(f"writing files or changing them ({event})")
        elif event in PROCESS_EVENTS:
            refuse_process()
        elif event in NETWORK_EVENTS:
            refuse("using the network")
        elif event == "os.killpg" or (event == "os.kill" and args[0] != os.getpid()):
            refuse("signalling other processes")
        elif event == "builtins.input" and not self.debug:
            refuse("input(): no one is there to type")


def _real(path: Any) -> Path | None:
    """Where `path` really leads, or None for what is always allowed: an open descriptor and the null device."""
    if isinstance(path, int) or os.fsdecode(path) == os.devnull:
        return None
    return Path(os.path.realpath(os.fsdecode(path)))
