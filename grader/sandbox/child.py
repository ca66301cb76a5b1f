"""The child process: it confines itself, and then runs probes until the judge hangs up."""

import gc
import importlib
import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from . import faults, kernel, protocol, submitted
from .policy import Limits, Policy
from .rules import Rules


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the judge's to handle
    setup = protocol.receive(requests)
    try:
        policy = Policy(**setup["policy"] | {"limits": Limits(**setup["policy"]["limits"])})
        probes, *_ = [importlib.import_module(name) for name in setup["modules"]]
        protections = _confine(policy)
    except Exception as error:
        protocol.send(replies, {"failed": f"{type(error).__name__}: {error}"})
        return
    gc.freeze()
    gc.enable()  # it was off while torch was imported
    protocol.send(replies, {"protections": protections, "pid": os.getpid()})  # the last message that the judge believes
    while True:
        request = protocol.receive(requests)
        try:
            submitted.reset(request["seed"])
            value = getattr(probes, request["probe"])(**request["arguments"])
            reply = protocol.encode({"id": request["id"], "value": value})
        except BaseException as error:
            reply = protocol.encode({"id": request["id"], "fault": faults.describe(error, Path(policy.folder))})
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        replies.write(reply)
        replies.flush()


def _confine(policy: Policy) -> list[str]:
    for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR", "TORCHINDUCTOR_CACHE_DIR"):
        os.environ[name] = policy.scratch
    tempfile.tempdir = policy.scratch
    sys.path[:] = policy.import_path
    sys.argv[:] = ["grader"]
    if policy.debug:
        sys.breakpointhook = _break
    os.chdir(policy.folder)
    rules = Rules(policy)
    submitted.install(Path(policy.folder), rules)
    protections = kernel.confine(policy)
    rules.enforce()
    return protections


def _break(*_: Any, **__: Any) -> None:
    import pdb

    pdb.Pdb(nosigint=True, readrc=False).set_trace(sys._getframe(1))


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
