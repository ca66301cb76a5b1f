"""How the grader's commands meet the terminal: UTF-8, one-line errors, and strangers' text as plain text."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

NOTHING_DONE = 2
INTERRUPTED = 130


def plain(text: str, limit: int = 1000) -> str:
    """At most `limit` characters of `text`, with all that is not printable, but for newlines, spelled out."""
    text = text if len(text) <= limit else f"{text[:limit]}..."
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def command(main: Callable[[], int], *expected: type[Exception]) -> NoReturn:
    """Run `main` and exit with its status. An `expected` error, or one of the system's, is one line and status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    explained: tuple[type[Exception], ...] = (OSError, *expected)
    try:
        status = main()
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = INTERRUPTED
    except explained as error:
        print("error:", plain(str(error)).replace("\n", "\\n"), file=sys.stderr)
        status = NOTHING_DONE
    gc.freeze()  # or Python goes through every library's objects on its way out
    sys.exit(status)
