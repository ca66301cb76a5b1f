"""How every command meets the terminal: UTF-8, one-line errors, and a line out for each line in."""

import gc
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .errors import UserError

INTERRUPTED = 130


@contextmanager
def command() -> Iterator[None]:
    """Wrap the whole of a command. Bad input ends it with one line and status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    gc.freeze()  # torch's objects last as long as we do, and the collector would go through them again and again
    try:
        yield
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, NotImplementedError, OSError) as error:
        print(f"error: {error or 'a function is not written yet'}", file=sys.stderr)
        raise SystemExit(2) from None


@contextmanager
def starting_up() -> Iterator[None]:
    """Keep the garbage collector off what is made here. The first optimizer imports a second's worth of torch."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def answer_lines(answer: Callable[[list[str]], list[str]]) -> None:
    """Print `answer`'s line for each line of standard input.

    All the lines that have arrived go to `answer` together: thousands from a file, one from a person.
    """
    pending = bytearray()
    while True:
        chunk = os.read(sys.stdin.fileno(), 1 << 16)
        pending += chunk
        if not chunk and pending:
            pending += b"\n"
        end = pending.rfind(b"\n", max(0, len(pending) - len(chunk) - 1)) + 1
        if end:
            lines = pending[: end - 1].decode("utf-8-sig", errors="replace").split("\n")
            del pending[:end]
            print("\n".join(answer([line.removesuffix("\r") for line in lines])), flush=True)
        if not chunk:
            return
