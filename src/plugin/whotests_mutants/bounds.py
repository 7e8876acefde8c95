"""Keeps a job within its time and memory, and out of the way of the jobs beside it."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import tempfile
import time
from typing import Any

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


_ON_PATH = {"open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "shutil.rmtree", "sqlite3.connect"}
_ANYWHERE = {"socket.bind", "socket.connect", "subprocess.Popen", "os.system", "os.posix_spawn"}
_EVENTS = _ON_PATH | _ANYWHERE
_WRITING = os.O_WRONLY | os.O_RDWR


def take_turns(lock_path: str, private: str, journal: Journal) -> None:
    """Two jobs often run one test at the same moment. If it uses a fixed file or port, one would fail.

    So a job that touches anything outside its temporary folder first waits for a lock, and keeps it.
    """
    fd, sleep, held = os.open(lock_path, os.O_RDWR), time.sleep, False

    def is_shared(event: str, args: tuple[Any, ...]) -> bool:
        if event in _ANYWHERE:
            return True
        if isinstance(args[0], int) or (event == "open" and not args[2] & _WRITING):
            return False
        if event in ("os.remove", "os.rmdir") and args[1] not in (None, -1):
            return False  # Relative to a folder that shutil.rmtree has already been judged on.
        path = os.fsdecode(args[0])
        if path in (os.devnull, ":memory:", "") or "__pycache__" in path:
            return False
        return not os.path.abspath(path).startswith(private)

    def audit(event: str, args: tuple[Any, ...]) -> None:
        nonlocal held
        if event not in _EVENTS or held:
            return
        try:
            held = is_shared(event, args)
        except Exception:  # Arguments that the call itself is about to refuse.
            return
        while held:
            try:
                _lock(fd)
                return
            except (BlockingIOError, PermissionError):
                journal.note("waiting")
                sleep(0.005)
            except OSError:  # The test has closed our file.
                return

    sys.addaudithook(audit)
