"""Records with sys.settrace: where sys.monitoring is absent or has no room."""

from __future__ import annotations

import sys
import threading
from _thread import get_ident
from opcode import opmap

from whotests_core import audit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType, FrameType
    from typing import Any

    from ..project import Project

RESUME, YIELD_VALUE, YIELD_FROM = (opmap.get(name) for name in ("RESUME", "YIELD_VALUE", "YIELD_FROM"))
# Generators, coroutines and asynchronous generators.
RESUMABLE = 0x20 | 0x80 | 0x200


class PythonTracer:
    """What is seen is a line, or with branches an arc: a pair in which negative numbers enter and leave."""

    uses_settrace = True

    def __init__(self, project: Project, branches: bool) -> None:
        self._project = project
        self._branches = branches
        self._seen: dict[str, set[Any]] = {}
        self._adders: dict[str, Callable[[Any], None] | None] = {}
        self._emit: Callable[[str, tuple[int, ...]], None] | None = None
        self._installed: object = None
        self._thread = get_ident()
        self._was_replaced = False
        audit.listen("sys.settrace", self._before_settrace)

    def _before_settrace(self, args: tuple[Any, ...], frame: FrameType) -> None:
        """Notices a debugger or tracer that puts our trace function back when it is done."""
        if self._installed and get_ident() == self._thread and sys.gettrace() is not self._installed:
            self._was_replaced = True

    def start(self) -> None:
        adders, follow = self._adders, follow_arcs if self._branches else follow_lines

        def on_call(frame: FrameType, event: str, arg: object) -> Any:
            filename = frame.f_code.co_filename
            add = adders[filename] if filename in adders else self._adder(filename)
            return add and follow(frame, add)

        threading.settrace(on_call)
        sys.settrace(on_call)
        self._installed = on_call

    def _adder(self, filename: str) -> Callable[[Any], None] | None:
        add: Callable[[Any], None] | None = None
        if self._project.source_of(filename):
            seen, emit = self._seen.setdefault(filename, set()), self._emit

            def add_and_emit(step: Any) -> None:
                if emit and step not in seen:
                    seen.add(step)
                    emit(filename, step if self._branches else (step,))

            add = add_and_emit if emit else seen.add
        self._adders[filename] = add
        return add

    def stream(self, emit: Callable[[str, tuple[int, ...]], None]) -> None:
        self._emit = emit
        self._adders.clear()
        self._seen.clear()
        self._start_in_running_frames()

    def _start_in_running_frames(self) -> None:
        PythonTracer.start(self)
        frame: FrameType | None = sys._getframe()
        while frame:
            add = self._adder(frame.f_code.co_filename)
            if add and self._branches:
                frame.f_trace = follow_arcs(frame, add, frame.f_lineno)
            else:
                frame.f_trace = follow_lines(frame, add) if add else None
            frame = frame.f_back

    def stop(self) -> None:
        threading.settrace(None)
        sys.settrace(None)

    def watch(self, code: CodeType) -> None:
        """A trace function sees all code without being told."""

    def after(self, code: CodeType, callback: Callable[[], None]) -> None:
        def on_event(frame: FrameType, event: str, arg: object) -> None:
            if event == "return" and frame.f_code is code:
                sys.setprofile(None)
                callback()

        if sys.getprofile() is None:
            sys.setprofile(on_event)

    def take(self) -> Iterable[tuple[str, list[int]]]:
        taken = []
        for filename, seen in list(self._seen.items()):
            if seen:
                steps = list(seen)
                # Running frames hold on to the set, and other threads may be adding to it.
                seen.difference_update(steps)
                taken.append((filename, self._flatten(steps) if self._branches else steps))
        return taken

    def _flatten(self, arcs: list[Any]) -> list[int]:
        return [line for arc in arcs for line in arc]

    def interruption(self) -> str | None:
        """Also puts the trace function back, if a debugger or a test replaced it."""
        was_replaced = self._was_replaced or sys.gettrace() is not self._installed
        if sys.gettrace() is not self._installed:
            self.start()
        self._was_replaced = False
        return "replaces the trace function" if was_replaced else None


def follow_lines(frame: FrameType, add: Callable[[Any], None]) -> Any:
    def on_event(frame: FrameType, event: str, arg: object) -> Any:
        if event == "line":
            add(frame.f_lineno)
        # Not `on_event` itself: a closure that names itself is a cycle, one for every call.
        return frame.f_trace

    return on_event


def follow_arcs(frame: FrameType, add: Callable[[Any], None], at: int | None = None) -> Any:
    code = frame.f_code
    outside = -code.co_firstlineno
    resumable = code.co_flags & RESUMABLE
    last = at or (frame.f_lineno if resumable and has_begun(frame) else outside)

    def on_event(frame: FrameType, event: str, arg: object) -> Any:
        nonlocal last
        if event == "line":
            line = frame.f_lineno
            add((last, line))
            last = line
        elif event == "return" and not (resumable and is_yielding(frame)):
            add((last, outside))
        return frame.f_trace

    return on_event


def has_begun(frame: FrameType) -> bool:
    if RESUME is None:
        return frame.f_lasti >= 0
    # A first entry stands at a RESUME whose two lowest bits are clear.
    operation, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return operation != RESUME or argument & 3 != 0


def is_yielding(frame: FrameType) -> bool:
    instructions, at = frame.f_code.co_code, frame.f_lasti
    if instructions[at] in (YIELD_VALUE, RESUME):
        return True
    # Up to Python 3.10, a frame that waits in `yield from` stands one instruction before it.
    return at + 2 < len(instructions) and instructions[at + 2] == YIELD_FROM
