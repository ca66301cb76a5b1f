"""The health check on right code, which it must never stop: python -m benchmarks.health [NAME]... [--seeds N]

It checks the reference, the tuned models and the solutions in tests/fresh, and takes no training step.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stdout, suppress
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

from seqlab import Health
from seqlab.command import assignments
from seqlab.health.flags import unusual

from .measure import ROOT


def checked(package: str, name: str, flags: list[str]) -> tuple[list[Any], float]:
    """The findings before one run, and the CPU seconds that they took."""
    check = Health.check
    result: tuple[list[Any], float] = [], 0.0

    def check_and_stop(*arguments: Any, **options: Any) -> None:
        nonlocal result
        started = time.process_time()
        result = [*unusual(settings), *check(*arguments, **options)], time.process_time() - started
        raise KeyboardInterrupt

    script = import_module(f"{package}.train" if name == "language" else f"{package}.{name}.__main__")
    settings = script.command.parse(flags)
    with (
        patch.object(Health, "check", check_and_stop),
        patch("seqlab.health.LEFT_TO_THE_LOOP", ()),
        patch("time.monotonic", time.process_time),  # so that a busy machine doesn't cut the check short
        suppress(KeyboardInterrupt),
        redirect_stdout(StringIO()),
    ):
        script.command.run(settings)
    return result


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.health", description=__doc__)
    parser.add_argument("names", nargs="*", default=assignments(), metavar="NAME")
    parser.add_argument("--seeds", type=int, default=10)
    options, more = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "homework", Path(folder, "fresh"))
        shutil.copytree(ROOT / "tests/fresh/solutions", Path(folder, "fresh"), dirs_exist_ok=True)
        sys.path.append(folder)
        for name in options.names:
            for package, best in (("homework", []), ("tuned", ["--best"]), ("fresh", [])):
                flags = [*best, *more, "--no_promote", f"--log_dir={folder}", "--steps=1"]
                runs = [checked(package, name, [*flags, f"--seed={seed}"]) for seed in range(options.seeds)]
                findings = Counter(finding for found, _ in runs for finding in found)
                stops = sum(count for finding, count in findings.items() if finding.certain)
                slowest = max(seconds for _, seconds in runs)
                print(f"{name}, {package}: {stops} stops, {findings.total() - stops} doubts, at most {slowest:.2f} s")
                print(*(f"  {count} × {finding}\n" for finding, count in findings.items()), sep="", end="", flush=True)


if __name__ == "__main__":
    main()
