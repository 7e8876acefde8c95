"""Records arcs with sys.monitoring. An event costs one call, until it is re-armed.

Before Python 3.14 both ways of a branch are turned off together, so it stays on while a join needs either.
"""

from __future__ import annotations

import sys
from _weakref import ref
from collections import defaultdict
from itertools import chain

from whotests_core.identity import identity

from .control_flow import NOT_TAKEN, RAISED, TAKEN, ControlFlow
from .monitoring import MonitoringTracer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType
    from typing import Any

    from ..project import Project
    from .control_flow import Arc, Event

assert sys.version_info >= (3, 12)
monitoring = sys.monitoring
EVENTS, DISABLE = vars(monitoring.events), monitoring.DISABLE
HAS_BOTH_WAYS = "BRANCH_LEFT" in EVENTS
LOCAL_EVENTS = ["LINE", "PY_START", "PY_RESUME", "PY_RETURN", "JUMP"]
LOCAL_EVENTS += ["BRANCH_LEFT", "BRANCH_RIGHT"] if HAS_BOTH_WAYS else ["BRANCH"]
LOCAL_MASK: int = sum(EVENTS[name] for name in LOCAL_EVENTS)
# These come for all code, and cannot be turned off.
EXCEPTION_EVENTS = ["RAISE", "RERAISE", "EXCEPTION_HANDLED", "PY_UNWIND"]


class WatchedCode(ControlFlow):
    def __init__(self, code: CodeType, on_freed: Callable[[Any], object]) -> None:
        super().__init__(code)
        self._reference = ref(code, on_freed)
        #: The line that raised the exception which is looking for a handler.
        self.raising_line = self.outside
        #: Flattened arcs, by the events that they come from. Most functions have few ways through them.
        self.known: dict[tuple[Event, ...], tuple[int, ...]] = {}


class BranchTracer(MonitoringTracer):
    def __init__(self, project: Project, tool: int) -> None:
        super().__init__(project, tool)
        self._codes: dict[int, WatchedCode] = {}
        self._seen: defaultdict[WatchedCode, set[Event]] = defaultdict(set)

    def _events_for(self, code: CodeType) -> int:
        return LOCAL_MASK

    def start(self) -> None:
        monitoring.use_tool_id(self._tool, "whotests")
        self._register()
        monitoring.set_events(self._tool, sum(EVENTS[name] for name in EXCEPTION_EVENTS))

    def stop(self) -> None:
        super().stop()
        for name in [*LOCAL_EVENTS, *EXCEPTION_EVENTS]:
            monitoring.register_callback(self._tool, EVENTS[name], None)

    def _add(self, code: CodeType) -> WatchedCode:
        codes, key = self._codes, identity(code)
        codes[key] = watched = WatchedCode(code, lambda _: codes.pop(key, None))
        return watched

    def _register(self) -> None:
        find, add, seen, current_frame = self._codes.get, self._add, self._seen, sys._getframe

        def on_line(code: CodeType, line: int) -> object:
            watched = find(identity(code)) or add(code)
            event = watched.line_events.get(line) or 2 * current_frame(1).f_lasti
            seen[watched].add(event)
            return DISABLE

        def on_taken(code: CodeType, offset: int, _: object = None) -> object:
            seen[find(identity(code)) or add(code)].add(2 * offset + TAKEN)
            return DISABLE

        def on_not_taken(code: CodeType, offset: int, _: int) -> object:
            seen[find(identity(code)) or add(code)].add(2 * offset + NOT_TAKEN)
            return DISABLE

        def on_branch(code: CodeType, offset: int, target: int) -> object:
            watched = find(identity(code)) or add(code)
            if offset not in watched.branches:
                return DISABLE
            (following, needed), events = watched.branches[offset], seen[watched]
            events.add(2 * offset + (NOT_TAKEN if target == following else TAKEN))
            return DISABLE if needed[0] in events and needed[-1] in events else None

        def on_return(code: CodeType, offset: int, value: object) -> object:
            seen[find(identity(code)) or add(code)].add(2 * offset + TAKEN)
            if self._returns:
                self._on_return(code, offset, value)
            return DISABLE

        def on_raise(code: CodeType, offset: int, error: BaseException) -> None:
            if find(identity(code)):
                # From Python 3.13, `offset` may be that of the instruction before a call.
                on_reraise(code, current_frame(1).f_lasti, error)

        def on_reraise(code: CodeType, offset: int, _: BaseException) -> None:
            if watched := find(identity(code)):
                watched.raising_line = watched.line_at(offset) or watched.raising_line
                seen[watched].add(2 * watched.block_of(offset) + RAISED)

        def on_handled(code: CodeType, offset: int, _: BaseException) -> None:
            if watched := find(identity(code)):
                line, before = watched.line_of_handler(offset), watched.raising_line
                seen[watched].add(2 * offset)
                if line and line != before:
                    seen[watched].add((before, line))
                    watched.raising_line = line

        def on_unwind(code: CodeType, offset: int, _: BaseException) -> None:
            watched = find(identity(code))
            # As in coverage.py, a generator that is closed while it waits does not exit.
            if watched and watched.raising_line > 0 and not watched.waits_at(current_frame(1).f_lasti):
                seen[watched].add((watched.raising_line, watched.outside))

        callbacks: dict[str, Callable[..., object]] = {
            **dict.fromkeys(["PY_START", "PY_RESUME", "JUMP", "BRANCH_RIGHT"], on_taken),
            **{"LINE": on_line, "PY_RETURN": on_return, "BRANCH": on_branch, "BRANCH_LEFT": on_not_taken},
            **{
                "RAISE": on_raise,
                "RERAISE": on_reraise,
                "EXCEPTION_HANDLED": on_handled,
                "PY_UNWIND": on_unwind,
            },
        }
        for name in [*LOCAL_EVENTS, *EXCEPTION_EVENTS]:
            monitoring.register_callback(self._tool, EVENTS[name], callbacks[name])

    def stream(self, emit: Callable[[str, tuple[int, ...]], None]) -> None:
        self._seen = Streams(emit)
        self._register()
        monitoring.restart_events()

    def take(self) -> Iterable[tuple[str, list[int]]]:
        seen = self._seen
        if not seen:
            return ()
        # Other threads go on meanwhile. In this order, an event is at worst seen twice, and never missed.
        monitoring.restart_events()
        taken: defaultdict[str, list[int]] = defaultdict(list)
        for watched in list(seen):
            events = tuple(seen.pop(watched))
            arcs = watched.known.get(events)
            if arcs is None:
                arcs = watched.known[events] = tuple(chain.from_iterable(watched.arcs(events, set(events))))
            if arcs:
                taken[watched.filename] += arcs
        return taken.items()


class Stream(set["Event"]):
    """One code object's events, which hands over each new arc at once."""

    def __init__(self, watched: WatchedCode, emit: Callable[[str, tuple[int, ...]], None]) -> None:
        self._watched, self._emit = watched, emit
        self._emitted: set[Arc] = set()

    def add(self, event: Event) -> None:
        if event not in self:
            super().add(event)
            arcs = self._watched.arcs([event, *self.intersection(self._watched.joins)], self) - self._emitted
            self._emitted |= arcs
            for arc in arcs:
                self._emit(self._watched.filename, arc)


class Streams(defaultdict[WatchedCode, set["Event"]]):
    def __init__(self, emit: Callable[[str, tuple[int, ...]], None]) -> None:
        self._emit = emit

    def __missing__(self, watched: WatchedCode) -> Stream:
        self[watched] = stream = Stream(watched, self._emit)
        return stream
