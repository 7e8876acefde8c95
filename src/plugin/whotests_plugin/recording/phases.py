"""Tells the recorder which test phase or shared fixture is running."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from ..project import Project
from .observer import INPUT
from .recorder import OUTSIDE, RUN, SETUP, TEARDOWN, Recorder


class Phases:
    def __init__(self, recorder: Recorder, project: Project) -> None:
        self._recorder = recorder
        self._project = project
        # For each shared fixture that is set up: the owner of its work, and those of the fixtures it used.
        self._shared: dict[Any, set[int]] = {}
        self._used: set[int] = set()

    def begin_test(self, item: pytest.Item | None) -> None:
        self._recorder.switch(SETUP)
        self._used = set(self._recorder.live_subprocesses())
        if item is not None and not isinstance(item, pytest.Function):
            # A doctest, or a test that a plugin made from a data file: its text is read at collection.
            path = self._project.path_of(str(item.path))
            if path and not path.endswith(".py"):
                self._recorder.note(INPUT, path)

    def end_test(self) -> dict[str, Any]:
        """All that was recorded since the last test, and the shared work that this one used."""
        work = self.rest()
        if self._used:
            work["uses"] = list(self._used)
        return work

    def rest(self) -> dict[str, Any]:
        self._recorder.switch(OUTSIDE)
        return self._recorder.drain()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self._recorder.switch(RUN)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        self._recorder.switch(TEARDOWN)
        if not self._shared:
            return
        self._used |= self._owners(active_fixtures(getattr(item, "_request", None)).values())
        # A fixture whose setup failed is not among the active ones, yet its failure is this test's too.
        declared = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        for fixture, owners in self._shared.items():
            if (
                fixture.cached_result
                and fixture.cached_result[2]
                and fixture in declared.get(fixture.argname, ())
            ):
                self._used |= owners

    def pytest_sessionfinish(self) -> None:
        self._recorder.application.finish()

    def _owners(self, fixtures: Any) -> set[int]:
        return {owner for fixture in fixtures for owner in self._shared.get(fixture, ())}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            if fixturedef.argname in fixturedef.argnames:
                # It extends a fixture of the same name, and is about to hide it.
                self._used |= self._owners([active_fixtures(request).get(fixturedef.argname)])
            yield
            return

        recorder, active = self._recorder, active_fixtures(request)
        owner, resumed = recorder.new_owner(), [TEARDOWN]
        owners = {owner} | self._owners(active.get(name) for name in fixturedef.argnames)
        before = set(active)

        def begin_teardown() -> None:
            resumed[0] = recorder.switch(owner)

        def end_teardown() -> None:
            recorder.switch(resumed[0])
            self._shared.pop(fixturedef, None)

        # Finalizers run last in, first out, so these two enclose the fixture's own.
        fixturedef.addfinalizer(end_teardown)
        previous = recorder.switch(owner)
        yield
        recorder.switch(previous)
        fixturedef.addfinalizer(begin_teardown)
        owners |= self._owners(fixture for name, fixture in active.items() if name not in before)
        self._shared[fixturedef] = owners
        self._used |= owners


def active_fixtures(request: Any) -> dict[str, Any]:
    """Those set up for a test so far, by name: also the ones asked for with getfixturevalue."""
    return getattr(request, "_fixture_defs", {})
