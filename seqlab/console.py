"""How every command meets the terminal: UTF-8, one-line errors, and a line out for each line in."""

import gc
import io
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import UserError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit statuses


@contextmanager
def one_line_errors() -> Iterator[None]:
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
        silence(sys.stdout.fileno())
    except (UserError, NotImplementedError, OSError) as error:
        print(f"error: {describe(error)}", file=sys.stderr)
        raise SystemExit(BAD_INPUT) from None


def describe(error: BaseException) -> str:
    if isinstance(error, NotImplementedError):
        frames = traceback.extract_tb(error.__traceback__)
        frame = next(frame for frame in reversed(frames) if "torch" not in Path(frame.filename).parts)
        return f"{str(error) or f'{frame.name} is not written yet'} ({place(frame.filename, frame.lineno)})"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def place(file: str, line: int | None) -> str:
    """FILE:LINE, from the current folder if the file is in it."""
    path = Path(file)
    return f"{(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()}:{line}"


def silence(descriptor: int) -> None:
    """Let writes to an output that nobody reads any more succeed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def printable(text: str, keep: str = "") -> str:
    """`text` with its control characters, except those in `keep`, spelled out, so that none can steer a terminal."""
    return "".join(c if c.isprintable() or c in keep else repr(c)[1:-1] for c in text)


def format_metrics(metrics: Mapping[str, float]) -> str:
    return "  ".join(f"{name} {value:.4f}" for name, value in metrics.items())


def as_number(name: str, value: Any) -> float:
    """A number that the student's training step returned, perhaps as a 0-d tensor."""
    try:
        return float(value.detach() if hasattr(value, "detach") else value)
    except (TypeError, ValueError, RuntimeError):
        what = f"a tensor of shape {tuple(value.shape)}" if hasattr(value, "shape") else repr(value)
        raise UserError(f"the training step must return its {name} as one number, not {what}") from None


def answer_lines(answer: Callable[[list[str]], list[str]]) -> None:
    """Print `answer`'s line for each line of standard input.

    All the lines that have arrived go to `answer` together: thousands from a file, one from a person.
    """
    for lines in ([line.rstrip("\r\n")] for line in sys.stdin) if sys.stdin.isatty() else _piped_lines():
        print("\n".join(answer(lines)), flush=True)


def _piped_lines() -> Iterator[list[str]]:
    pending = bytearray()
    while True:
        chunk = sys.stdin.buffer.read1(1 << 16)  # type: ignore[union-attr]
        pending += chunk or (b"\n" if pending else b"")
        if end := pending.rfind(b"\n", max(0, len(pending) - len(chunk) - 1)) + 1:
            lines = pending[: end - 1].decode("utf-8-sig", errors="replace").split("\n")
            del pending[:end]
            yield [line.removesuffix("\r") for line in lines]
        if not chunk:
            return
