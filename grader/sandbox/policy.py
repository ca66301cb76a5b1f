"""What a child may read and use. The kernel's confinement and Python's both enforce this one statement."""

import functools
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

MB = 1 << 20
STACK_FILE = ".stack"  # in the scratch folder
ENDLESS_STATUS = 86  # a child exits with it once it has shown that a loop is endless
SEQLAB = Path(__file__).resolve().parents[2] / "seqlab"  # a training script imports it
SYSTEM_LIBRARIES = ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/usr/share/zoneinfo", "/sys/devices/system/cpu")
SYSTEM_FILES: tuple[str, ...] = ("/etc/ld.so.cache", "/etc/localtime", "/proc/cpuinfo", "/proc/meminfo", "/dev/urandom")
SYSTEM_FILES += ("/System/Library/CoreServices/SystemVersion.plist", str(SEQLAB))
FONTS = ("/usr/share/fonts", "/usr/local/share/fonts")  # matplotlib looks through them when it is imported


@dataclass(frozen=True)
class Limits:
    """For one part. All are far above what a real solution needs, so a busy machine changes no grade."""

    cpu_seconds: float = 30
    memory: int = 2048 * MB
    output: int = 32 * MB
    scratch: int = 32 * MB
    scratch_files: int = 200
    threads: int = 200
    open_files: int = 64

    @property
    def wall_seconds(self) -> float:
        return 6 * self.cpu_seconds


@dataclass(frozen=True)
class Policy:
    """Plain data, sent to the child before anything else. Paths are absolute and free of links."""

    folder: str  # the working folder: homework/ and data/
    scratch: str
    readable: list[str]  # files, and folders with all that is in them
    listable: list[str]  # folders whose names may be listed, as imports need
    import_path: list[str]
    limits: Limits
    kernel: list[str]  # which of landlock, seccomp and rlimits to apply, where the system has them
    user: str | None = None  # become this user first; only root can
    debug: bool = False


@functools.cache
def import_path() -> tuple[Path, ...]:
    """The entries of sys.path that hold Python and its libraries: no working folder, no project checkout."""
    homes = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    homes += [*site.getsitepackages(), site.getusersitepackages(), os.path.join(sys.base_prefix, "DLLs")]
    specs = (importlib.util.find_spec(name) for name in ("torch", "numpy"))  # a cluster may put them anywhere
    homes += [str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin]
    known = {Path(home).resolve() for home in homes}
    entries = dict.fromkeys(Path(entry).resolve() for entry in sys.path if entry and os.path.isdir(entry))
    return tuple(entry for entry in entries if entry in known or entry.name == "lib-dynload")


def library_access(hidden_packages: Iterable[str], hidden: Iterable[Path]) -> tuple[list[str], list[str]]:
    """The readable and the listable paths: Python and the libraries, except what is hidden among them."""
    roots = _library_roots()
    inside = {path for path in map(Path.resolve, hidden) if any(root in path.parents for root in roots)}
    return _library_access(frozenset({"homework", "tuned", "grader", *hidden_packages}), frozenset(inside))


@functools.cache
def _library_roots() -> frozenset[Path]:
    shared_objects = [os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)]
    system = [Path(path).resolve() for path in (*SYSTEM_LIBRARIES, *FONTS, *shared_objects) if os.path.isdir(path)]
    return frozenset({*import_path(), *system})


@functools.lru_cache(maxsize=16)
def _library_access(packages: frozenset[str], paths: frozenset[Path]) -> tuple[list[str], list[str]]:
    roots, hidden = _library_roots(), set(paths)
    for entry in import_path():
        hidden |= {entry / package for package in packages} | set(entry.glob("*.[zZ][iI][pP]"))
    for root in roots:  # another Python's packages may hold the data or the reference too
        hidden |= set(root.glob("python*/*-packages")) - roots
    hidden = {path.resolve() for path in hidden if path.exists()} - roots
    readable = {path for root in roots for path in _around(root, hidden)}
    readable |= {Path(path).resolve() for path in SYSTEM_FILES if os.path.exists(path)}
    return [str(path) for path in readable if readable.isdisjoint(path.parents)], [str(p) for p in import_path()]


def _around(path: Path, hidden: set[Path]) -> Iterator[Path]:
    """The fewest paths that cover all of `path` but the hidden ones. Rules can only allow, never deny."""
    inside = {secret for secret in hidden if secret.is_relative_to(path)}
    if not inside:
        yield path
    elif path not in inside:
        for child in path.iterdir():
            target = child.resolve() if child.is_symlink() else child
            if target.exists() and not path.is_relative_to(target) and hidden.isdisjoint(target.parents):
                yield from _around(target, hidden)
