"""Borrows coverage.py's C trace function, which is several times quicker than one in Python.

Only the tracer is used: coverage.py's configuration is not read, and no data file is written.
"""

from __future__ import annotations

import sys
import threading
from importlib import import_module
from types import FrameType
from typing import Any

from ..project import Project
from .tracing import PythonTracer

SAMPLE = "<whotests sample>"


class CoverageTracer(PythonTracer):
    def __init__(self, project: Project, branches: bool) -> None:
        """Raises if coverage.py is absent, or its tracer does not work as this class expects."""
        super().__init__(project, branches)
        self._module = import_module("coverage.tracer")
        self._decisions: dict[str, Any] = {}
        self._width = 0
        self._follows_greenlets = False
        self._greenlet_hooked = False
        self._greenlet_switched = False
        self._try_out()

    def _try_out(self) -> None:
        """The tracer is not a public interface, so it is trusted only once it has traced a sample rightly."""
        sample, before = compile("a = 1\nb = 2", SAMPLE, "exec"), sys.gettrace()
        self._install()
        try:
            exec(sample, {})
        finally:
            sys.settrace(before)
        steps = list(self._seen.pop(SAMPLE))
        if self._branches:
            # An arc is packed as two numbers and two sign bits. The smallest is the one from 1 to 2.
            self._width = min(steps).bit_length() - 2
            flat = self._flatten(steps)
            right = sorted(zip(flat[::2], flat[1::2])) == [(-1, 1), (1, 2), (2, -1)]
        else:
            right = sorted(steps) == [1, 2]
        if not right:
            raise ValueError("coverage.py's tracer gave an unknown format")

    def _install(self) -> Any:
        tracer = self._module.CTracer()
        tracer.data, tracer.trace_arcs = self._seen, self._branches
        tracer.should_trace, tracer.should_trace_cache = self._decide, self._decisions
        for name in ("lock_data", "unlock_data", "warn"):
            if hasattr(tracer, name):
                setattr(tracer, name, lambda *args: None)
        for name in ("concur_id_func", "should_start_context"):
            setattr(tracer, name, None)
        return tracer.start()

    def _decide(self, filename: str, frame: FrameType) -> Any:
        decision = self._module.CFileDisposition()
        decision.trace = filename == SAMPLE or self._project.source_of(filename) is not None
        decision.original_filename = decision.canonical_filename = decision.source_filename = filename
        decision.file_tracer, decision.has_dynamic_filename = None, False
        return decision

    def interruption(self) -> str | None:
        """The C tracer follows one stack, and loses lines when greenlets switch. Ours then takes over."""
        cause = super().interruption()
        if self._follows_greenlets or "greenlet" not in sys.modules:
            return cause
        greenlet = sys.modules["greenlet"]
        # Imported during the work that just ended, it may have switched already.
        may_have_switched = self._greenlet_switched or not self._greenlet_hooked
        if self._greenlet_switched or "gevent" in sys.modules or "eventlet" in sys.modules:
            self._follows_greenlets = True
            self._start_in_running_frames()
        elif not self._greenlet_hooked and hasattr(greenlet, "settrace"):
            # SQLAlchemy imports greenlet, and most of its users never switch.
            self._greenlet_hooked = True
            earlier = greenlet.gettrace()

            def on_switch(event: str, args: object) -> None:
                self._greenlet_switched = True
                if earlier:
                    earlier(event, args)

            greenlet.settrace(on_switch)
        return cause or ("uses greenlets, which hid some of its lines" if may_have_switched else None)

    def start(self) -> None:
        if self._follows_greenlets:
            super().start()
            return

        def on_new_thread(frame: FrameType, event: str, arg: object) -> Any:
            # Each tracer follows one stack.
            sys.settrace(None)
            return self._install()(frame, event, arg)

        threading.settrace(on_new_thread)
        self._installed = self._install()

    def _flatten(self, arcs: list[Any]) -> list[int]:
        width = self._width
        mask = (1 << width) - 1
        flat: list[int] = []
        for arc in arcs:
            if type(arc) is tuple:
                flat += arc
                continue
            signs = arc >> 2 * width
            flat.append(-(arc & mask) if signs & 1 else arc & mask)
            flat.append(-(arc >> width & mask) if signs & 2 else arc >> width & mask)
        return flat
