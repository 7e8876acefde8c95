"""Notices what may make a test's values differ in a later run: the clock, and the order of sets."""

from __future__ import annotations

import dis
from collections.abc import Callable
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any

_CLOCKS = frozenset(["time", "time_ns", "now", "utcnow", "today", "localtime", "gmtime", "monotonic"])
_MAKES_SET = frozenset(dis.opmap[name] for name in ("BUILD_SET", "SET_ADD"))


class Influences:
    """`on_event` is for `sys.setprofile`."""

    def __init__(self, source_of: Callable[[str], str | None], test_file: str) -> None:
        self._source_of, self._test_file = source_of, test_file
        self._seen: set[CodeType] = set()
        self.read_clock: set[str] = set()
        self.used_sets = False

    def on_event(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ in _CLOCKS:
            # A library may read the clock for the project, as Django's `timezone.now` does.
            self._on_clock(frame.f_back if frame.f_code.co_name in _CLOCKS and frame.f_back else frame)
        elif event == "call" and not self.used_sets and frame.f_code not in self._seen:
            self._seen.add(frame.f_code)
            self.used_sets = bool(self._source_of(frame.f_code.co_filename)) and _uses_sets(frame)

    def _on_clock(self, reader: FrameType) -> None:
        if own := self._source_of(reader.f_code.co_filename):
            callers = (self._source_of(each.f_code.co_filename) for each, _ in walk_stack(reader))
            self.read_clock |= {own, *(each for each in callers if each and each != self._test_file)}


def _uses_sets(frame: FrameType) -> bool:
    code = frame.f_code
    return not _MAKES_SET.isdisjoint(code.co_code[::2]) or any(
        name in ("set", "frozenset") or type(frame.f_globals.get(name)) in (set, frozenset)
        for name in code.co_names
    )
