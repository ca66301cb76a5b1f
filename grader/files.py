"""Writing results so that a reader never meets half a file."""

import json
import os
from pathlib import Path
from typing import Any


def write_whole(path: Path, contents: bytes) -> None:
    if path.exists() and not path.is_file():  # /dev/stdout, or a pipe
        path.write_bytes(contents)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(contents)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_whole(path, json.dumps(value, indent=1, allow_nan=False).encode() + b"\n")
