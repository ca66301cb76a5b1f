"""The child process: it confines itself, and then runs probes until the judge hangs up."""

import faulthandler
import gc
import importlib
import os
import signal
import sys
import tempfile
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import torch

from seqlab.eager import defer_compiler

from ..probing.probe import PROBES
from . import faults, kernel, protocol, submitted
from .endless import LoopWatcher
from .libraries import restrict_imports
from .places import Finder, own_file
from .policy import ENDLESS_STATUS, STACK_FILE, Limits, Policy
from .rules import Rules
from .weights import adjust_torch

defer_compiler()


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the judge's to handle
    setup = protocol.receive(requests)
    try:
        policy = Policy(**setup["policy"] | {"limits": Limits(**setup["policy"]["limits"])})
        for name in setup["modules"]:
            importlib.import_module(name)
        stack = os.open(Path(policy.scratch, STACK_FILE), os.O_WRONLY | os.O_APPEND)
        protections = _confine(policy, stack)
    except Exception as error:
        protocol.send(replies, {"failed": f"{type(error).__name__}: {error}"})
        return
    gc.freeze()
    gc.enable()  # it was off while torch was imported
    protocol.send(replies, {"protections": protections, "pid": os.getpid()})  # the last message that the judge believes
    loops = LoopWatcher(Path(policy.folder), partial(_give_up, stack))
    while True:
        request = protocol.receive(requests)
        with nullcontext() if policy.debug else loops.watching():
            reply = answer(request, Path(policy.folder), policy.debug)
        _flush_prints()
        replies.write(reply)
        replies.flush()


def _flush_prints() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()


def _give_up(stack: int) -> None:
    """Leave an endless loop in a way that no `except` can catch."""
    _flush_prints()
    faulthandler.dump_traceback(stack, all_threads=False)
    os._exit(ENDLESS_STATUS)


def answer(request: dict[str, Any], folder: Path, debug: bool) -> bytes:
    """Run one probe. The reply has its value or its fault, and the student's function that it came from."""
    probe, arguments = PROBES[request["probe"]], request["arguments"]
    finder = Finder(folder, probe.functions(arguments))
    try:
        submitted.reset(request["seed"])
        torch.set_grad_enabled(probe.grad)
        with finder:
            value = probe.run(arguments)
        return protocol.encode(
            {"id": request["id"], "value": value, "where": finder.where, "uses": submitted.looked_up()}
        )
    except BaseException as error:
        fault = faults.describe(error, folder)
        if debug and fault.kind in ("exception", "import") and not _Debugger.used:
            _Debugger.post_mortem(error, folder, fault)
        return protocol.encode(
            {"id": request["id"], "fault": fault, "where": finder.where, "uses": submitted.looked_up()}
        )


def _confine(policy: Policy, stack: int) -> list[str]:
    for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR", "TORCHINDUCTOR_CACHE_DIR"):
        os.environ[name] = policy.scratch
    tempfile.tempdir = policy.scratch
    sys.path[:] = policy.import_path
    sys.argv[:] = ["grader"]
    if policy.debug:
        sys.breakpointhook = _Debugger.here
    os.chdir(policy.folder)
    rules = Rules(policy)
    submitted.install(Path(policy.folder), variant=Path(policy.folder, submitted.VARIANT).is_dir())
    adjust_torch(rules.check_write)
    restrict_imports()
    faulthandler.enable(stack, all_threads=False)  # the judge reads there which line was running at the end
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, stack, all_threads=False)
    protections = kernel.confine(policy)
    rules.enforce()
    return protections


class _Debugger:
    used = False  # one mistake raises in many checks

    @staticmethod
    def here(*_: Any, **__: Any) -> None:
        import pdb

        pdb.Pdb(nosigint=True, readrc=False).set_trace(sys._getframe(1))

    @staticmethod
    def post_mortem(error: BaseException, folder: Path, fault: protocol.Fault) -> None:
        """Open the debugger in the last of the student's frames."""
        import pdb

        last, trace = None, error.__traceback__
        while trace:
            last, trace = trace if own_file(trace.tb_frame.f_code.co_filename, folder) else last, trace.tb_next
        if last:
            _Debugger.used, last.tb_next = True, None
            print(f"{fault.where}: {fault.message}\nThe debugger is open there. Type c to go on.", file=sys.stderr)
            debugger = pdb.Pdb(nosigint=True, readrc=False)
            debugger.reset()
            with suppress(Exception):
                debugger.interaction(None, error.__traceback__)


def run(requests: IO[bytes], replies: IO[bytes]) -> None:
    """Serve, and leave without running a submission's exit handlers or waiting for its threads."""
    try:
        serve(requests, replies)
    finally:
        os._exit(0)


if __name__ == "__main__":  # spawned: the arguments are the two pipes
    pipes = [int(argument) for argument in sys.argv[1:3]]
    if sys.platform == "win32":
        import msvcrt

        pipes = [msvcrt.open_osfhandle(handle, os.O_BINARY) for handle in pipes]
    run(os.fdopen(pipes[0], "rb"), os.fdopen(pipes[1], "wb"))
