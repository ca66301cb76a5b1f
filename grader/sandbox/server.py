"""The fork server (Linux): it imports torch once, and forks children. It never sees a submission.

A request is one JSON packet: {"fork": modules to import first} with the child's four descriptors
(requests, replies, input, output), or {"end": pid}. It must never run a parallel torch operation,
which would hang the children.
"""

import importlib
import json
import os
import signal
import socket
import sys
from contextlib import suppress

from . import child, kernel


def serve(judge: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    kernel.preload()
    while True:
        packet, descriptors, _, _ = socket.recv_fds(judge, 1 << 16, 4)
        if not packet:  # the judge has gone, and the children die with us
            return
        request = json.loads(packet)
        if "end" in request:  # only we reap, so the pid can't have passed to another process
            os.kill(request["end"], signal.SIGKILL)
            answer = os.waitstatus_to_exitcode(os.waitpid(request["end"], 0)[1])
        else:
            answer = _fork(judge, request["fork"], descriptors)
        judge.send(str(answer).encode())


def _fork(judge: socket.socket, modules: list[str], descriptors: list[int]) -> int:
    for name in modules:
        with suppress(Exception):  # the child meets the same error, and reports it
            importlib.import_module(name)
    pid = os.fork()
    if pid == 0:
        judge.close()
        requests, replies, source, sink = descriptors
        for descriptor, standard in ((source, 0), (sink, 1), (sink, 2)):
            os.dup2(descriptor, standard)
        os.close(source)
        os.close(sink)
        child.run(os.fdopen(requests, "rb"), os.fdopen(replies, "wb"))
    for descriptor in descriptors:
        os.close(descriptor)
    return pid


if __name__ == "__main__":
    with suppress(ConnectionError):
        serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
