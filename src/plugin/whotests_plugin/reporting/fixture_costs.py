"""Measures how long fixtures take to set up."""

from collections.abc import Generator
from time import perf_counter
from typing import Any

import pytest

from ..project import Project


class FixtureCosts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._costs: dict[Any, list[float]] = {}
        # Held here, where freezegun and its kind do not look for clocks to replace.
        self._clock = perf_counter

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        started = self._clock()
        yield
        cost = self._costs.get(fixturedef) or self._costs.setdefault(fixturedef, [0, 0.0])
        cost[0] += 1
        cost[1] += self._clock() - started

    def report(self) -> list[dict[str, Any]]:
        found = []
        for fixture, (setups, seconds) in self._costs.items():
            code = getattr(getattr(fixture.func, "__wrapped__", fixture.func), "__code__", None)
            # pytest makes a fixture of each parameter, and those are not reported.
            if code is None or code.co_name == "get_direct_param_fixture_func":
                continue
            cost = {"name": fixture.argname, "scope": fixture.scope, "setups": setups, "seconds": seconds}
            path = self._project.path_of(code.co_filename)
            found.append({**cost, "location": {"path": path, "line": code.co_firstlineno}} if path else cost)
        return found
