"""Ends a call that takes too long: by an exception where Python can raise one, else by ending the process."""

from __future__ import annotations

import _thread
import faulthandler
import signal
import sys
import threading
import time
from types import FrameType

HAS_ALARMS = hasattr(signal, "setitimer")
# Waiting is allowed this much longer than computing, so that a busy machine does not look like a loop.
WAIT_SECONDS = 0.6
STUCK_CPU_SECONDS = 0.7
STUCK_SECONDS = 6.0


class TooSlow(BaseException):
    pass


class Timer:
    def __init__(self) -> None:
        self.expired = False
        self._running = False
        self._patient = True
        self._deadline = 0.0
        self._backstop = 0.0
        if HAS_ALARMS:
            signal.signal(signal.SIGVTALRM, self._interrupt)
            signal.signal(signal.SIGALRM, self._interrupt)
        else:
            signal.signal(signal.SIGINT, self._interrupt)
            threading.Thread(target=self._watch, daemon=True).start()

    def start(self, cpu_seconds: float, patient: bool = True) -> None:
        """A patient timer lets an import finish."""
        self.expired = False
        self._patient = patient
        self._deadline = time.monotonic() + 2 * cpu_seconds + 0.1
        self._arm_backstops(cpu_seconds)
        if HAS_ALARMS:
            # They repeat, because a bare `except` swallows the first.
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

    def _arm_backstops(self, cpu_seconds: float) -> None:
        """A loop inside C code runs no signal handler. Both of these end the process without one."""
        if HAS_ALARMS:
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds + STUCK_CPU_SECONDS)
        end = time.monotonic() + 3 * cpu_seconds + STUCK_SECONDS
        if end > self._backstop:
            self._backstop = end + 1
            faulthandler.dump_traceback_later(self._backstop - time.monotonic(), exit=True, file=2)

    def _interrupt(self, _signal: int, frame: FrameType | None) -> None:
        if not self._running or (frame and frame.f_code.co_filename == __file__):
            return
        while frame and self._patient:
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
