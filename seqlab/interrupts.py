"""Stopping a run between two steps, never in the middle of one."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .console import silence

# Ctrl-C, kill, a closed terminal, and Ctrl-Break on Windows
SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn a request to stop into an event. A second Ctrl-C stops at once."""
    interrupt = threading.Event()
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and interrupt.is_set():
            raise KeyboardInterrupt
        if signal.Signals(number).name == "SIGHUP":  # the terminal is gone, and writing to it would raise
            for descriptor in terminals:
                silence(descriptor)
        interrupt.set()

    heard = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]  # nohup ignores SIGHUP
    in_main_thread = threading.current_thread() is threading.main_thread()  # no other thread may set a handler
    previous = {number: signal.signal(number, note) for number in heard if in_main_thread}
    try:
        yield interrupt
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
