"""Starts and ends children: by a fork server on Linux, and elsewhere by spawning each one."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

# Only the grader and seqlab are imported from their folder, and the working folder is never on the path: a
# student's random.py must not run in place of Python's. Importing torch is faster without the collector.
BOOTSTRAP = """
import gc, importlib.util as util, json, runpy, sys
gc.disable()
home, module, sys.path[:] = sys.argv.pop(), sys.argv.pop(), json.loads(sys.argv.pop())
for name in ("seqlab", "grader"):
    folder = f"{home}/{name}"
    spec = util.spec_from_file_location(name, folder + "/__init__.py", submodule_search_locations=[folder])
    sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
runpy.run_module(module, run_name="__main__")
"""
INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "OPENBLAS_CORETYPE")
ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
ENVIRONMENT = dict.fromkeys(ONE_THREAD, "1") | {
    "CUDA_VISIBLE_DEVICES": "-1",
    "MPLBACKEND": "agg",
    "MALLOC_ARENA_MAX": "2",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),  # glibc then reuses a freed tensor's pages
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "PYTHONBREAKPOINT": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "SEQLAB_CHILD": "1",
    "USER": "student",
    "USERNAME": "student",
    # On Windows, conda's DLLs are found through PATH.
    "PATH": os.pathsep.join([os.defpath, *[os.path.join(sys.prefix, "Library", "bin")] * (sys.platform == "win32")]),
}


class SandboxError(Exception):
    """The sandbox could not run. That is the grader's or the machine's fault, never the submission's."""


@dataclass
class Process:
    pid: int
    requests: IO[bytes]
    replies: IO[bytes]
    output: IO[bytes] | None  # None when the child has the terminal
    end: Callable[[], int]  # call it once: kills the child if it lives, and gives its exit code


class Launcher:
    """Make it early, since torch is imported in the background, and use it in a `with` block. Threads may share it."""

    def __init__(self, fork: bool = sys.platform == "linux") -> None:
        self._lock = threading.Lock()
        self._closed = False
        self._home = tempfile.TemporaryDirectory(prefix="seqlab-", ignore_cleanup_errors=True)
        # Linux kills a child when the thread that started it ends, so one lasting thread starts them all.
        self._starter = ThreadPoolExecutor(1)
        self._spawned: set[subprocess.Popen[bytes]] = set()
        self._server: subprocess.Popen[bytes] | None = None
        if fork:
            self._start_server()

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End every child at once. Calls that are waiting for one raise SandboxError."""
        self._closed = True
        if self._server:
            self._server.kill()
            self._server.wait()
        with self._lock:
            if self._server:
                self._socket.close()
            for process in list(self._spawned):
                process.kill()
                process.wait()
        self._starter.shutdown()
        self._home.cleanup()

    def start(self, modules: list[str], terminal: bool = False) -> Process:
        """A new child, not yet confined. With `terminal` it reads and writes our standard streams."""
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        output, sink = (None, os.dup(2)) if terminal else os.pipe()
        theirs = [their_requests, their_replies, os.dup(0) if terminal else os.open(os.devnull, os.O_RDONLY), sink]
        streams = os.fdopen(requests, "wb"), os.fdopen(replies, "rb"), os.fdopen(output, "rb", 0) if output else None
        try:
            with self._lock:
                if self._closed:
                    raise SandboxError("grading was stopped")
                pid, end = self._fork(modules, theirs) if self._server else self._spawn(theirs)
        except BaseException:
            for stream in filter(None, streams):
                stream.close()
            raise
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        return Process(pid, *streams, end)

    def _python(self, module: str, arguments: list[int], **options: Any) -> "subprocess.Popen[bytes]":
        home = Path(__file__).resolve().parents[2]
        path = [entry for entry in sys.path[1:] if os.path.isabs(entry) and entry != os.getcwd()]
        command = [sys.executable, "-c", BOOTSTRAP, *map(str, arguments), json.dumps(path), module, str(home)]
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | ENVIRONMENT
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TORCHINDUCTOR_CACHE_DIR"), self._home.name)
        try:
            return self._starter.submit(
                lambda: subprocess.Popen(command, env=environment, cwd=self._home.name, **options)
            ).result()
        except OSError as error:
            raise SandboxError(f"cannot start Python: {error}") from None

    def _start_server(self) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, open(Path(self._home.name, "server.log"), "wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._server = self._python(
                "grader.sandbox.server", [theirs.fileno()], pass_fds=[theirs.fileno()], **streams
            )

    def _fork(self, modules: list[str], descriptors: list[int]) -> tuple[int, Callable[[], int]]:
        if self._server and self._server.poll() is not None:  # the system killed it, for instance
            self._socket.close()
            self._start_server()
        server, pid = self._server, self._ask({"fork": modules}, descriptors)

        def end() -> int:
            with self._lock:
                if self._closed or server is not self._server:
                    raise SandboxError("the sandbox was stopped")
                return self._ask({"end": pid}, [])

        return pid, end

    def _ask(self, request: dict[str, Any], descriptors: list[int]) -> int:
        try:
            socket.send_fds(self._socket, [json.dumps(request).encode()], descriptors)
            return int(self._socket.recv(64))
        except (OSError, ValueError):
            log = Path(self._home.name, "server.log").read_text(encoding="utf-8", errors="replace").splitlines()
            raise SandboxError(f"the sandbox stopped: {log[-1] if log else 'it was killed'}") from None

    def _spawn(self, descriptors: list[int]) -> tuple[int, Callable[[], int]]:
        *pipes, source, sink = descriptors
        options: dict[str, Any] = {"pass_fds": pipes}
        if sys.platform == "win32":
            import msvcrt

            pipes = [msvcrt.get_osfhandle(pipe) for pipe in pipes]
            for handle in pipes:
                os.set_handle_inheritable(handle, True)
            options = {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": pipes})}
        process = self._python("grader.sandbox.child", pipes, stdin=source, stdout=sink, stderr=sink, **options)
        self._spawned.add(process)

        def end() -> int:
            process.kill()
            self._spawned.discard(process)
            if self._closed:
                raise SandboxError("the sandbox was stopped")
            return process.wait()

        return process.pid, end
