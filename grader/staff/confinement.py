"""Finds out whether this machine can confine a stranger's code, before any is run."""

import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from ..sandbox.connection import Budget, Connection
from ..sandbox.launcher import Launcher
from ..sandbox.policy import Limits, library_access
from ..settings import Settings
from ..working_folder import WorkingFolder

SHARED_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")


def protections(launcher: Launcher, settings: Settings) -> list[str]:
    """Those that a child really gets here. Raises SandboxError if none can start."""
    with tempfile.TemporaryDirectory(prefix="seqlab-") as temporary:
        folder = Path(temporary).resolve()
        folder.chmod(0o711)  # a child that runs as another user passes through it
        working = WorkingFolder(folder, folder, *library_access((), ()), settings)
        policy = partial(working.policy, limits=Limits())
        with closing(Connection(launcher, ["grader.sandbox.submitted"], policy, Budget(Limits()), folder)) as child:
            return child.protections


def weakness(launcher: Launcher, settings: Settings, secrets: Iterable[Path], root: Path = Path("/")) -> str:
    """Why a submission could reach `secrets` or harm this machine, or "" if it could not.

    Without Landlock, a user of its own will do, if file modes keep it from the secrets and from the
    folders where one child could leave what it has seen for the next.
    """
    in_force = protections(launcher, settings)
    if "seccomp" not in in_force:
        return "this system has no seccomp"
    if "landlock" in in_force:
        return ""
    if not settings.user:
        return "this system has no Landlock"
    shared = [root / folder.lstrip("/") for folder in SHARED_FOLDERS]
    for verb, test, paths in (("read", "-r", secrets), ("write to", "-w", shared)):
        for path in paths:
            if _may(settings.user, test, path) or (test == "-r" and path.is_dir() and _may(settings.user, "-x", path)):
                return f"this system has no Landlock, and the user {settings.user} can {verb} {path}"
    return ""


def _may(user: str, test: str, path: Path) -> bool:
    import pwd

    command = ["test", test, str(path.resolve())]
    return subprocess.run(command, user=user, group=pwd.getpwnam(user).pw_gid, extra_groups=[]).returncode == 0
