"""Limits on the time and the memory of code that may never stop."""

from __future__ import annotations

import _thread
import faulthandler
import signal
import sys
import threading
import time
from contextlib import suppress
from types import FrameType

if sys.platform != "win32":
    import resource

MEGABYTE = 1 << 20
HAS_ALARMS = hasattr(signal, "setitimer")
# Waiting is allowed this much longer than computing, so that a busy machine does not look like a loop.
WAIT_SECONDS = 0.6
STUCK_CPU_SECONDS = 0.7
STUCK_SECONDS = 6.0


def limit(name: str, value: int) -> None:
    """Sets one of the `RLIMIT_` limits, where the system has it."""
    if sys.platform != "win32":
        with suppress(ValueError, OSError):
            kind = getattr(resource, name)
            resource.setrlimit(kind, (value, resource.getrlimit(kind)[1]))


def limit_memory(megabytes: int, count_mappings: bool = False) -> None:
    """Allows that much more than is in use. Only Linux enforces it; elsewhere time limits bound memory."""
    name, column = ("RLIMIT_AS", 0) if count_mappings else ("RLIMIT_DATA", 5)
    if sys.platform != "win32":
        with suppress(OSError), open("/proc/self/statm", "rb", buffering=0) as statm:
            limit(name, int(statm.read().split()[column]) * resource.getpagesize() + megabytes * MEGABYTE)


def limit_time(cpu_seconds: float) -> None:
    """Ends the process after that much processor time, even inside C code. Windows has no such timer."""
    if HAS_ALARMS:
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


class TooSlow(BaseException):
    pass


class Timer:
    """Ends a call that takes too long: by raising `TooSlow` where Python can, else by ending the process."""

    def __init__(self) -> None:
        self.expired = False
        self._running = False
        self._waits_for_imports = True
        self._deadline = 0.0
        self._exit_time = 0.0
        if HAS_ALARMS:
            signal.signal(signal.SIGVTALRM, self._interrupt)
            signal.signal(signal.SIGALRM, self._interrupt)
        else:
            signal.signal(signal.SIGINT, self._interrupt)
            threading.Thread(target=self._watch, daemon=True).start()

    def start(self, cpu_seconds: float, waits_for_imports: bool = True) -> None:
        self.expired = False
        self._waits_for_imports = waits_for_imports
        self._deadline = time.monotonic() + 2 * cpu_seconds + 0.1
        self._exit_if_stuck(cpu_seconds)
        if HAS_ALARMS:
            # The alarms repeat, because a bare `except` swallows the first.
            signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds, 0.02)
            signal.setitimer(signal.ITIMER_REAL, cpu_seconds * 2 + WAIT_SECONDS, 0.02)
        self._running = True

    def stop(self) -> None:
        self._running = False
        if HAS_ALARMS:
            for kind in (signal.ITIMER_VIRTUAL, signal.ITIMER_REAL, signal.ITIMER_PROF):
                signal.setitimer(kind, 0)

    def close(self) -> None:
        faulthandler.cancel_dump_traceback_later()

    def _exit_if_stuck(self, cpu_seconds: float) -> None:
        """A loop inside C code runs no signal handler. Both of these end the process without one."""
        limit_time(cpu_seconds + STUCK_CPU_SECONDS)
        end = time.monotonic() + 3 * cpu_seconds + STUCK_SECONDS
        if end > self._exit_time:
            self._exit_time = end + 1
            faulthandler.dump_traceback_later(self._exit_time - time.monotonic(), exit=True, file=2)

    def _interrupt(self, _signal: int, frame: FrameType | None) -> None:
        if not self._running or (frame and frame.f_code.co_filename == __file__):
            return
        while frame and self._waits_for_imports:
            # Half an import would break every later call. Node's own limit ends one that never returns.
            if frame.f_code.co_name == "_find_and_load":
                self.start(0.2)
                return
            frame = frame.f_back
        self.expired = True
        raise TooSlow

    def _watch(self) -> None:
        sys.setswitchinterval(0.002)
        # Not `time.sleep`, which is counted against the call that is running.
        while not threading.Event().wait(0.02):
            if self._running and time.monotonic() > self._deadline:
                _thread.interrupt_main()
