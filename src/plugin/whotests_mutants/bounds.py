"""Keeps a job within its time and memory, and out of the way of the jobs beside it."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import sys
import tempfile
import time
from typing import Any

from whotests_plugin import audit

from .protocol import Journal

if sys.platform == "win32":
    import msvcrt

    def limit_time(seconds: float) -> None:
        """Windows has no timer of processor time: the lane's clock is the only limit."""

    def limit_memory(megabytes: int) -> None:
        """The time limit is the only bound."""

    def _lock(fd: int) -> None:
        msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)

else:
    import fcntl
    import resource

    def limit_time(seconds: float) -> None:
        """Processor time does not depend on load, and SIGPROF ends a process even inside C code."""
        signal.setitimer(signal.ITIMER_PROF, seconds)

    def limit_memory(megabytes: int) -> None:
        """Allows this much on top of what the process has. Only Linux enforces it."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError, ValueError), open("/proc/self/statm", "rb", buffering=0) as statm:
            used = int(statm.read().split()[5]) * resource.getpagesize()
            hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
            resource.setrlimit(resource.RLIMIT_DATA, (used + (megabytes << 20), hard))

    def _lock(fd: int) -> None:
        fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)


def use_temporary_folder(folder: str) -> None:
    """The lane empties it after each job, which pytest and a killed test would not."""
    tempfile.tempdir = os.environ["TMPDIR"] = os.environ["PYTEST_DEBUG_TEMPROOT"] = folder


_ON_PATH = ("open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "shutil.rmtree", "sqlite3.connect")
_SOCKETS = ("socket.bind", "socket.connect")
_PROGRAMS = ("subprocess.Popen", "os.system", "os.posix_spawn")


def watch_outside(lock_path: str | None, private: str, journal: Journal) -> None:
    """Two jobs often run one test at the same moment. If it uses a fixed file or port, one would fail.

    So a job that touches anything outside its temporary folder first waits for a lock, and keeps it.
    """
    lock, sleep = None if lock_path is None else os.open(lock_path, os.O_RDWR), time.sleep

    def take_turn(*_: object) -> None:
        nonlocal lock
        fd, lock = lock, None
        while fd is not None:
            try:
                _lock(fd)
                return
            except (BlockingIOError, PermissionError):
                journal.note("waiting")
                sleep(0.005)

    def on_path(event: str, args: tuple[Any, ...], _: object) -> None:
        if lock is None or isinstance(args[0], int):
            return
        if event == "open" and not args[2] & (os.O_WRONLY | os.O_RDWR):
            return
        if event in ("os.remove", "os.rmdir") and args[1] not in (None, -1):
            return  # Relative to a folder that shutil.rmtree has already been judged on.
        path = os.fsdecode(args[0])
        is_harmless = path in (os.devnull, ":memory:", "") or "__pycache__" in path
        if not is_harmless and not os.path.abspath(path).startswith(private):
            take_turn()

    for event in _ON_PATH:
        audit.listen(event, functools.partial(on_path, event))
    for event in (*_SOCKETS, *_PROGRAMS):
        audit.listen(event, take_turn)
    for event in _PROGRAMS:
        audit.listen(event, lambda *_: journal.note("spawned"))
