"""Events from sys.settrace, for Python 3.9 to 3.11. Every call costs something, in the project or not."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from dis import opname
from types import FrameType
from typing import Any

from .links import Links, may_link
from .steps import NOTHING, Recorder


def start(recorder: Recorder) -> Callable[[], bool]:
    """Gives a function that stops it, and says whether it saw everything."""
    links, active = Links(recorder), True

    def on_call(frame: FrameType, _event: str, _: Any) -> Any:
        try:
            if active and recorder.watches(frame.f_code):
                recorder.enter(frame, _resumes(frame))
                # Python refills the dict that `locals()` gave before each event, which the code would notice.
                frame.f_trace_lines = "locals" not in frame.f_code.co_names
                return tracer_for_one_call()
            if active and may_link(frame.f_code) and links.enter(frame):
                frame.f_trace_lines = False
                return in_link
        except RecursionError:
            pass  # Any error here would end the tracing. The test is about to meet the limit itself.
        return None

    def in_link(frame: FrameType, event: str, value: Any) -> None:
        if event == "return":
            links.leave(frame, value)

    def tracer_for_one_call() -> Callable[[FrameType, str, Any], None]:
        last_line, has_raised = 0, False

        def on_event(frame: FrameType, event: str, value: Any) -> None:
            nonlocal last_line, has_raised
            try:
                if not active:
                    return
                if event == "line":
                    # As with sys.monitoring, a loop within one line is one step.
                    if frame.f_lineno != last_line:
                        recorder.line(frame, frame.f_lineno)
                    last_line, has_raised = frame.f_lineno, False
                elif event == "exception":
                    has_raised = not issubclass(value[0], StopIteration)
                    recorder.raised(frame, value[1])
                else:
                    kind = _ending(frame, has_raised)
                    recorder.leave(frame, kind, NOTHING if kind == "unwind" else value)
            except RecursionError:
                pass

        return on_event

    threading.settrace(on_call)
    sys.settrace(on_call)

    def stop() -> bool:
        nonlocal active
        active, is_whole = False, sys.gettrace() is on_call
        sys.settrace(None)
        return is_whole

    return stop


def _resumes(frame: FrameType) -> bool:
    if sys.version_info < (3, 11):
        return frame.f_lasti >= 0
    code, at = frame.f_code.co_code, frame.f_lasti
    return not (opname[code[at]] == "RESUME" and code[at + 1] == 0)


def _ending(frame: FrameType, has_raised: bool) -> str:
    """settrace reports a return, a yield and an exception that leaves the frame all as `return`."""
    names = [opname[each] for each in frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 4 : 2]]
    if names[0] == "RETURN_VALUE":
        return "return"
    return "yield" if not has_raised and (names[0] == "YIELD_VALUE" or "YIELD_FROM" in names) else "unwind"
