"""Keeps a job within its time, its memory and its temporary folder."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import tempfile

if sys.platform == "win32":

    def limit_time(seconds: float) -> None:
        """Windows has no timer of processor time: the lane's clock is the only limit."""

    def limit_memory(megabytes: int) -> None:
        """The time limit is the only bound."""

else:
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


def use_temporary_folder(folder: str) -> None:
    """The lane empties it after each job, which pytest and a killed test would not."""
    tempfile.tempdir = os.environ["TMPDIR"] = os.environ["PYTEST_DEBUG_TEMPROOT"] = folder
