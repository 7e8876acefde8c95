"""Records lines with sys.monitoring (Python 3.12+). A line costs one call, until it is re-armed."""

from __future__ import annotations

import sys
from collections import defaultdict
from types import CodeType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

    from ..project import Project

assert sys.version_info >= (3, 12)
monitoring = sys.monitoring
LINE, PY_START, PY_RETURN = monitoring.events.LINE, monitoring.events.PY_START, monitoring.events.PY_RETURN
# Ids 3 and 4 come first: Python reserves the others for debuggers, coverage tools and the like.
TOOL_IDS = (4, 3, 5, 2, 1)


def free_tool() -> int | None:
    return next((tool for tool in TOOL_IDS if monitoring.get_tool(tool) is None), None)


def begins_on_first_line(code: CodeType) -> bool:
    """As a lambda does. From Python 3.13 such a line is reported only while PY_START is on too."""
    if sys.version_info < (3, 13):
        return False
    size = 0
    for start, end, line in code.co_lines():
        if line is not None and line != code.co_firstlineno:
            break
        size += 0 if line is None else end - start
    # Two bytes are the instruction that starts every code object.
    return size > 2


class MonitoringTracer:
    """Only the project's code objects are instrumented, so all other code runs at full speed."""

    uses_settrace = False

    def __init__(self, project: Project, tool: int) -> None:
        self._project = project
        self._tool = tool
        self._hits: defaultdict[str, list[int]] = defaultdict(list)
        self._returns: dict[int, tuple[CodeType, Callable[[], None]]] = {}
        self._stopped = False

    def start(self) -> None:
        hits, disable = self._hits, monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            hits[code.co_filename].append(line)
            return disable

        monitoring.use_tool_id(self._tool, "whotests")
        monitoring.register_callback(self._tool, LINE, on_line)
        monitoring.register_callback(self._tool, PY_RETURN, self._on_return)

    def stream(self, emit: Callable[[str, tuple[int, ...]], None]) -> None:
        disable = monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            emit(code.co_filename, (line,))
            return disable

        monitoring.register_callback(self._tool, LINE, on_line)
        monitoring.restart_events()

    def stop(self) -> None:
        self._stopped = True
        monitoring.register_callback(self._tool, LINE, None)
        monitoring.register_callback(self._tool, PY_RETURN, None)

    def watch(self, code: CodeType) -> None:
        if self._stopped:
            return
        monitoring.set_local_events(self._tool, code, self._events_for(code))
        for constant in code.co_consts:
            if type(constant) is CodeType:
                self.watch(constant)

    def _events_for(self, code: CodeType) -> int:
        return LINE | PY_START if begins_on_first_line(code) else LINE

    def after(self, code: CodeType, callback: Callable[[], None]) -> None:
        self._returns[id(code)] = (code, callback)
        monitoring.set_local_events(self._tool, code, self._events_for(code) | PY_RETURN)

    def _on_return(self, code: CodeType, offset: int, value: object) -> None:
        waiting = self._returns.pop(id(code), None)
        if waiting:
            waiting[1]()

    def take(self) -> Iterable[tuple[str, list[int]]]:
        hits = self._hits
        if not hits:
            return ()
        # Other threads go on meanwhile. In this order, a line is at worst seen twice, and never missed.
        monitoring.restart_events()
        taken: Mapping[str, list[int]] = {filename: hits.pop(filename, []) for filename in list(hits)}
        return taken.items()

    def interruption(self) -> str | None:
        # Code that ran before has lost its instrumentation for good, so every later test is incomplete too.
        return (
            None
            if monitoring.get_tool(self._tool) == "whotests"
            else "ran after a tool stopped the recording"
        )
