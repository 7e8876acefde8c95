"""Events from sys.monitoring (Python 3.12+). Code outside the project runs at nearly full speed."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from whotests_plugin.recording.monitoring import free_tool

from .links import Links, may_link
from .method_chains import MethodChains, has_chain
from .steps import Recorder

assert sys.version_info >= (3, 12)


def start(recorder: Recorder) -> Callable[[], bool]:
    """Gives a function that stops it, and says whether it saw everything."""
    monitoring, frame_at = sys.monitoring, sys._getframe
    events, disable, tool = monitoring.events, monitoring.DISABLE, free_tool()
    assert tool is not None, "Every tool id of sys.monitoring is in use."
    links, chains, watches = Links(recorder), MethodChains(recorder), recorder.watches
    own_events = events.LINE | events.PY_RETURN | events.PY_YIELD | events.PY_RESUME
    prepared: set[int] = set()

    def on_start(code: CodeType, _: int) -> object:
        if watches(code):
            if id(code) not in prepared:
                prepared.add(id(code))
                monitoring.set_local_events(tool, code, own_events | (events.CALL if has_chain(code) else 0))
            chains.forget(frame_at(1))
            recorder.enter(frame_at(1), False)
        elif not may_link(code):
            return disable
        elif links.enter(frame_at(1)):
            monitoring.set_local_events(tool, code, events.PY_RETURN)
        return None

    def on_return(code: CodeType, _: int, value: Any) -> None:
        if id(code) in prepared:
            recorder.leave(frame_at(1), "return", value)
        else:
            links.leave(frame_at(1), value)

    def on_resume(code: CodeType, *_: Any) -> None:
        if id(code) in prepared:
            recorder.enter(frame_at(1), True)

    def on_raise(code: CodeType, _: int, error: BaseException) -> None:
        if id(code) in prepared:
            recorder.raised(frame_at(1), error)

    def on_unwind(code: CodeType, _: int, error: BaseException) -> None:
        if id(code) in prepared:
            recorder.leave(frame_at(1), "unwind", error)

    callbacks: dict[int, Callable[..., object]] = {
        events.PY_START: on_start,
        events.LINE: lambda _, line: recorder.line(frame_at(1), line),
        events.CALL: lambda _, offset, method, first: chains.call(frame_at(1), offset, method, first),
        events.PY_RETURN: on_return,
        events.PY_YIELD: lambda _, __, value: recorder.leave(frame_at(1), "yield", value),
        events.PY_RESUME: on_resume,
        events.PY_THROW: on_resume,
        events.RAISE: on_raise,
        events.PY_UNWIND: on_unwind,
    }
    monitoring.use_tool_id(tool, "whotests trace")
    for event, callback in callbacks.items():
        monitoring.register_callback(tool, event, callback)
    monitoring.set_events(tool, events.PY_START | events.PY_THROW | events.RAISE | events.PY_UNWIND)

    def stop() -> bool:
        for event in callbacks:
            monitoring.register_callback(tool, event, None)
        return monitoring.get_tool(tool) == "whotests trace"

    return stop
