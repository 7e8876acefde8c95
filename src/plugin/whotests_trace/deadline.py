"""Interrupts a test that does not end, whether it computes or waits."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType

from whotests_core.limits import HAS_ALARMS

_REPEAT_SECONDS = 0.25


def call_when_late(seconds: float, on_late: Callable[[FrameType | None], None]) -> Callable[[], object]:
    """Calls `on_late` again and again, with the main thread's frame. Gives a function that cancels it."""
    if HAS_ALARMS:
        signal.signal(signal.SIGALRM, lambda _, frame: on_late(frame))
        signal.setitimer(signal.ITIMER_REAL, seconds, _REPEAT_SECONDS)
        return lambda: signal.setitimer(signal.ITIMER_REAL, 0)

    cancelled, main = threading.Event(), threading.get_ident()

    def watch() -> None:
        wait = seconds
        while not cancelled.wait(wait):
            wait = _REPEAT_SECONDS
            on_late(sys._current_frames().get(main))

    threading.Thread(target=watch, daemon=True).start()
    return cancelled.set
