"""Confinement by the operating system. Whatever a system lacks is left out, and reported as left out."""

import ctypes
import errno
import math
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .policy import Policy

if sys.platform != "win32":
    import fcntl
    import pwd
    import resource
    import termios

PROTECTIONS = ("landlock", "seccomp", "rlimits")

# Landlock decides which paths the file calls may touch. Anything not named here fails with EPERM.
SYSCALLS = """
    read write readv writev pread64 pwrite64 lseek close close_range dup dup2 dup3 fsync fdatasync ftruncate
    stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents
    getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 umask
    mmap munmap mremap mprotect madvise brk msync membarrier get_mempolicy mbind
    futex set_robust_list rseq set_tid_address sched_yield sched_getaffinity sched_getparam sched_getscheduler
    sched_get_priority_max sched_get_priority_min getcpu exit exit_group restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait rt_sigsuspend sigaltstack pause alarm setitimer getitimer
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times getrusage getrlimit sysinfo uname
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 pipe pipe2
    getpid gettid getppid getuid geteuid getgid getegid getgroups getpgrp getrandom arch_prctl
""".split()  # noqa: SIM905
CLONE_THREAD = 0x10000
PR_SET_PDEATHSIG, PR_SET_NAME, PR_GET_NAME = 1, 15, 16


def preload() -> tuple[Any, Any]:
    """The bindings to Landlock and seccomp, with None for each that this system lacks."""
    landlock = seccomp = None
    if sys.platform == "linux":
        with suppress(ImportError):
            import py_landlock

            landlock = py_landlock
        with suppress(ImportError, RuntimeError):  # it raises the second where libseccomp is missing
            import pyseccomp

            seccomp = pyseccomp
    return landlock, seccomp


def confine(policy: Policy) -> list[str]:
    """Confine this process for good, and return the protections that are really in force."""
    in_force = []
    landlock, seccomp = preload()
    if sys.platform == "linux":
        if len(os.listdir("/proc/self/task")) > 1:  # Landlock binds this thread and later ones only
            raise RuntimeError("a library started a thread before the sandbox was closed")
        with suppress(OSError), open("/proc/self/oom_score_adj", "w", encoding="ascii") as file:
            file.write("1000")  # where memory runs out, the child goes before the judge
    if sys.platform != "win32" and "rlimits" in policy.kernel:
        _limit_resources(policy)
        in_force.append("rlimits")
    if sys.platform == "linux":
        if policy.user:
            _become(policy.user)
            if closed := [path for path in policy.import_path if not os.access(path, os.R_OK | os.X_OK)]:
                raise RuntimeError(f"the user {policy.user} can't read {closed[0]}: install Python where it can")
            in_force.append("unprivileged user")
        _die_with_parent()  # after the change of user, which would undo it
        if landlock and "landlock" in policy.kernel and _restrict_files(landlock, policy):
            in_force.append("landlock")
        if seccomp and "seccomp" in policy.kernel and _restrict_calls(seccomp):
            in_force.append("seccomp")
    return sorted(in_force, key=lambda name: (*PROTECTIONS, name).index(name))


if sys.platform != "win32":

    def _limit_resources(policy: Policy) -> None:
        """A backstop: the judge watches the same limits on every system, and meets them first."""
        limits = policy.limits
        values = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_FSIZE: limits.scratch + 1,
            resource.RLIMIT_NOFILE: limits.open_files,
        }
        if not policy.debug:
            values[resource.RLIMIT_CPU] = math.ceil(sum(os.times()[:2]) + limits.cpu_seconds) + 2
        if sys.platform == "linux":  # a build of torch maps anything from 0.5 to several GB before it does anything
            with open("/proc/self/statm", encoding="ascii") as file:
                mapped = int(file.read().split()[0]) * resource.getpagesize()
            values[resource.RLIMIT_AS] = mapped + 2 * limits.memory
        for kind, value in values.items():
            ceiling = resource.getrlimit(kind)[1]
            value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
            resource.setrlimit(kind, (value, value))

    def _become(user: str) -> None:
        account = pwd.getpwnam(user)
        os.setgroups([])
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(9))


def _restrict_files(landlock: Any, policy: Policy) -> bool:
    """By the library's low-level calls: its builder resolves each of the hundreds of paths again, for every child."""
    try:
        version = landlock.get_abi_version()
    except (landlock.LandlockError, OSError):
        return False
    access, abi = landlock.AccessFs, landlock.abi
    known = abi.get_supported_fs(version)  # an older kernel has fewer kinds of access to refuse
    read, write = access.READ_FILE | access.READ_DIR, (access.WRITE_FILE | access.TRUNCATE) & known
    manage = access.MAKE_REG | access.MAKE_DIR | access.REMOVE_FILE | access.REMOVE_DIR
    rules = landlock.create_ruleset(
        landlock.RulesetAttr(known, abi.get_supported_net(version), abi.get_supported_scope(version))
    )

    def allow(paths: Iterable[str], to_a_file: int, to_a_folder: int) -> None:
        for path in paths:
            with suppress(FileNotFoundError, PermissionError):
                descriptor = os.open(path, os.O_PATH)
                allowed = to_a_folder if stat.S_ISDIR(os.fstat(descriptor).st_mode) else to_a_file
                landlock.add_rule(rules, landlock.PathBeneathAttr(allowed, descriptor))
                os.close(descriptor)

    allow([policy.folder, *policy.readable], access.READ_FILE, read)
    allow(policy.listable, 0, access.READ_DIR)
    allow([os.devnull, policy.scratch], access.READ_FILE | write, read | write | manage)
    landlock.prctl.set_no_new_privs()
    landlock.restrict_self(rules, None)
    os.close(rules)
    return True


def _restrict_calls(seccomp: Any) -> bool:
    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: Any) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # Arm has no open or stat, for instance
            calls.add_rule(seccomp.ALLOW, name, *conditions)

    def equal(position: int, value: int) -> Any:
        return seccomp.Arg(position, seccomp.EQ, value)

    def masked(position: int, mask: int, value: int) -> Any:
        return seccomp.Arg(position, seccomp.MASKED_EQ, mask, value)

    for name in SYSCALLS:
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):  # before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC through
        allow(name, masked(flags, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            allow(name, masked(flags, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode))
    allow("clone", masked(0, CLONE_THREAD, CLONE_THREAD))  # threads, and no processes
    calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # its flags can't be seen; libc then falls back on clone
    calls.add_rule(seccomp.ERRNO(0), "sched_setaffinity")  # does nothing: conda's OpenMP aborts if it fails
    for name in ("kill", "tgkill"):
        allow(name, equal(0, os.getpid()))
    allow("prlimit64", equal(0, 0), equal(2, 0))  # reading its own limits
    for option in (PR_SET_NAME, PR_GET_NAME):
        allow("prctl", equal(0, option))
    # Not F_SETOWN, which would send signals, nor TIOCSTI, which would type into the terminal under --debug.
    for action in ("F_GETFD", "F_SETFD", "F_GETFL", "F_SETFL", "F_DUPFD", "F_DUPFD_CLOEXEC"):
        allow("fcntl", equal(1, getattr(fcntl, action)))
    for action in ("TCGETS", "TIOCGWINSZ", "FIONBIO", "FIONREAD", "FIOCLEX", "FIONCLEX"):
        allow("ioctl", equal(1, getattr(termios, action)))
    try:
        calls.load()
    except OSError:  # a kernel built without seccomp
        return False
    return True
