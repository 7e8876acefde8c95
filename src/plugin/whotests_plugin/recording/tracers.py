"""Chooses how lines are recorded."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType
    from typing import Protocol

    from ..project import Project

    class Tracer(Protocol):
        uses_settrace: bool

        def start(self) -> None: ...

        def stop(self) -> None: ...

        def watch(self, code: CodeType) -> None:
            """Told of each of the project's code objects before it runs."""

        def after(self, code: CodeType, callback: Callable[[], None]) -> None:
            """Calls back when a module's code, which is about to run, has returned."""

        def take(self) -> Iterable[tuple[str, list[int]]]:
            """For each file, the lines or flattened arcs that ran since the last call."""

        def stream(self, emit: Callable[[str, tuple[int, ...]], None]) -> None:
            """From now on hands over each new line or arc at once, in place of `take`."""

        def interruption(self) -> str | None:
            """Why lines may have been lost since the last call. It completes "this test…"."""


# Arcs are worked out from bytecode, which changes with each version of Python.
NEWEST_KNOWN_BYTECODE = (3, 14)


def choose_tracer(project: Project, branches: bool, borrow: bool = True) -> Tracer:
    """`borrow` allows coverage.py's tracer, which takes longer to import than most subprocesses live."""
    if sys.version_info >= (3, 12):
        from .monitoring import MonitoringTracer, free_tool

        tool = free_tool()
        if tool is not None and not branches:
            return MonitoringTracer(project, tool)
        if tool is not None and sys.version_info[:2] <= NEWEST_KNOWN_BYTECODE:
            from .branch_monitoring import BranchTracer

            return BranchTracer(project, tool)
    if borrow:
        from contextlib import suppress

        from .coverage_tracing import CoverageTracer

        with suppress(Exception):
            return CoverageTracer(project, branches)
    from .tracing import PythonTracer

    return PythonTracer(project, branches)
