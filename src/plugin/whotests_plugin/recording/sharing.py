"""Observes the ways in which one test's work can reach a later test in the same process.

It reports the objects that outlive a test and that tests change, and which code reads each input.
"""

from __future__ import annotations

import gc
import sys
from _thread import get_ident
from collections.abc import Generator, Iterable
from contextlib import suppress
from types import FrameType, FunctionType
from typing import Any

import pytest
from whotests_core.channel import encode
from whotests_core.identity import identity

from ..project import Project
from .heap import FUNCTION, LRU_CACHE, VARIABLE, Heap, Name, Route, is_library
from .recorder import OUTSIDE, SHARING, TEARDOWN, Recorder

# A change may be undone before the session ends, so objects are also compared between tests. On average,
# this many references are compared for each test, which takes a few microseconds.
REFERENCES_PER_TEST = 300
# The parts of the standard library that keep the files they have read.
CACHING_MODULES = frozenset(["gettext", "linecache", "mimetypes", "zoneinfo", "filecmp"])
KINDS_OF_FIXTURE = {
    identity(dict): VARIABLE,
    identity(list): VARIABLE,
    identity(FunctionType): FUNCTION,
    identity(LRU_CACHE): FUNCTION,
}
TEST_RUNNERS = frozenset(["_pytest", "pluggy"])


class Sharing:
    def __init__(self, recorder: Recorder, project: Project) -> None:
        self._recorder = recorder
        self._project = project
        self._heap = Heap(project)
        self._is_dropped = False
        # In the order of their import, so that a new heap finds each object by the same names.
        self._modules: dict[str, None] = {}
        self._unlisted_modules: set[object] = set()
        self._thread = get_ident()
        self._reported: set[Route] = set()
        self._allowance = 0
        # The largest that the heap has been.
        self._size = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if session.items and not session.config.option.collectonly:
            self._recorder.after_import = self._add_modules
            self._recorder.on_input = self._note_reader
            self._add_modules()
            gc.callbacks.append(self._on_collection)

    def _on_collection(self, phase: str, info: dict[str, int]) -> None:
        """Holds nothing during a full collection, since a test may check that it frees something.

        Nothing is compared now: what the running test has patched is not shared.
        """
        if info["generation"] == 2 and phase == "start" and get_ident() == self._thread:
            # It may run even at the recursion limit, and an error here would fail the test.
            with suppress(Exception):
                self._heap, self._is_dropped = Heap(self._project, self._heap.baselines), True

    def _whole_heap(self) -> Heap:
        heap = self._heap
        if self._is_dropped:
            self._is_dropped = False
            for module in [*map(sys.modules.get, self._modules), *self._unlisted_modules]:
                heap.add_module(module)
        return heap

    def _add_modules(self) -> None:
        heap = self._heap
        for name, module in sys.modules.copy().items():
            if name not in self._modules:
                self._modules[name] = None
                heap.add_module(module)
        self._report(heap.caches)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        # With --import-mode=importlib, pytest 7 may leave a test module out of sys.modules.
        module = getattr(item.parent, "_obj", None)
        if self._heap.file_of(module) and getattr(module, "__name__", "") not in sys.modules:
            self._unlisted_modules.add(module)
            self._heap.add_module(module)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        outcome = yield
        if fixturedef.scope == "function" or outcome.excinfo or outcome.get_result() is None:
            return
        code = getattr(fixturedef.func, "__code__", None)
        path = code and self._project.source_of(code.co_filename)
        if not path:
            return
        value, heap = outcome.get_result(), Heap(self._project)
        # Any use changes a library's application or client, so such a fixture's own name is not reported.
        kind = KINDS_OF_FIXTURE.get(identity(type(value)))
        heap.add_value(value, (Name(kind, "", fixturedef.argname),) if kind else ())
        heaps = [heap]
        # The heap is dropped here, so that it keeps nothing of the fixture's alive.
        fixturedef.addfinalizer(lambda: self._report([*heaps[0].caches, *heaps.pop().changes()]))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> Generator[None, Any, None]:
        if nextitem is None:
            # The session's fixtures may be about to reset what the tests left.
            self._report(self._whole_heap().new_changes())
        yield
        self._allowance += REFERENCES_PER_TEST
        self._size = max(self._size, self._heap.size)
        if self._allowance >= self._size:
            self._allowance = 0
            self._report(self._whole_heap().new_changes())

    def pytest_sessionfinish(self) -> None:
        if self._on_collection in gc.callbacks:
            gc.callbacks.remove(self._on_collection)
        self._report(self._whole_heap().changes())
        self._report(self._heap.cached_classes())
        # Held any longer, the modules' objects would end in another order, and an open file lose its buffer.
        self._heap = Heap(self._project)
        self._unlisted_modules.clear()

    def _report(self, routes: Iterable[Route]) -> None:
        for route in routes:
            if route and route not in self._reported:
                self._reported.add(route)
                self._recorder.note(SHARING, encode(["state", route]))

    def _note_reader(self, path: str) -> None:
        """Notes the project's function that reads an input, and any library that it reads through."""
        if self._recorder.owner == OUTSIDE:
            return
        frame: FrameType | None = sys._getframe(2)
        reader = library = ""
        while frame and not reader:
            code, package = frame.f_code, str(frame.f_globals.get("__name__")).partition(".")[0]
            if package in TEST_RUNNERS:
                break
            is_ours = package.startswith("whotests_") or code.co_filename.startswith("<")
            if source := self._project.source_of(code.co_filename):
                reader = "" if code.co_name.startswith("<") else f"{source}::{code.co_name}"
            elif not is_ours and (package in CACHING_MODULES or is_library(code.co_filename)):
                library = package
            frame = frame.f_back
        if reader or library:
            by_fixture = self._recorder.owner > TEARDOWN
            self._recorder.note(SHARING, encode(["read", path, reader, library, by_fixture]))
