"""Which of the session's fixtures are set up ahead, and for which tests."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pytest
from _pytest.runner import call_and_report
from whotests_frameworks import adapters

#: Each plan costs a set-up and a set of lanes.
_MOST_PLANS = 4
#: A fixture that fewer of the tests use is left to their jobs, so that most tests have the same plan.
_LEAST_SHARE = 0.1

#: Each fixture's name and definition, in the order of their set-up. A framework's has no definition.
_Fixtures = tuple[tuple[str, Any], ...]


class Plan:
    def __init__(self, fixtures: _Fixtures, first_uses: Sequence[int]) -> None:
        self.fixtures = fixtures
        self.items: set[pytest.Item] = set()
        #: From this position in the suite on, pytest has all of the fixtures set up.
        self._start = max(first_uses, default=0)
        #: The session or the package that the fixtures belong to, once they are set up.
        self.holder: Any = None

    def set_up(self, item: Any) -> bool:
        """Runs a test's set-up as far as the fixtures, so that its marks and the plugins have their say."""
        stack = item.session._setupstate.stack
        own = {
            "setup": lambda: [item._request.getfixturevalue(name) for name, _ in self.fixtures],
            "teardown": lambda: None,
        }
        vars(item).update(own)
        if not call_and_report(item, "setup", log=False).passed:
            return False
        # Each node's first finalizer is its own.
        held = [node for node, (finalizers, _) in stack.items() if node is not item and len(finalizers) > 1]
        self.holder = held[-1] if held else item.session
        report = call_and_report(item, "teardown", log=False, nextitem=self.holder)
        for name in own:
            del vars(item)[name]
        item._initrequest()
        return report.passed

    def suits(self, items: Sequence[pytest.Item], positions: dict[pytest.Item, int]) -> bool:
        """Whether the tests that come before the first user of the fixtures also have them under pytest."""
        for item in items:
            if self.holder not in item.listchain():
                return False
            if item in self.items:
                return True
            if positions[item] < self._start:
                return False
        return False


def make_plans(items: Sequence[pytest.Item], for_all: bool) -> list[Plan]:
    """With `for_all`, the tests that need no fixture have a plan too."""
    used: dict[pytest.Item, tuple[tuple[str, Any], ...]] = {
        item: _shared_fixtures(item) for item in items if isinstance(item, pytest.Function)
    }
    counts: Counter[tuple[str, Any]] = Counter()
    first_uses: dict[tuple[str, Any], int] = {}
    for position, item in enumerate(items):
        for fixture in used.get(item, ()):
            counts[fixture] += 1
            first_uses.setdefault(fixture, position)
    common = {each for each, count in counts.items() if each[1] is None or count >= _LEAST_SHARE * len(items)}
    wanted = {item: tuple(each for each in fixtures if each in common) for item, fixtures in used.items()}
    sets = Counter(fixtures for fixtures in wanted.values() if fixtures or for_all)
    plans = [Plan(each, [first_uses[one] for one in each]) for each, _ in sets.most_common(_MOST_PLANS)]
    fitting = {each: [plan for plan in plans if set(plan.fixtures) <= set(each)] for each in sets}
    for item, fixtures in wanted.items():
        if fitting.get(fixtures):
            max(fitting[fixtures], key=lambda plan: len(plan.fixtures)).items.add(item)
    return plans


def _shared_fixtures(item: Any) -> _Fixtures:
    """Those of the session or a package that have no parameter and depend on none."""
    definitions = item._fixtureinfo.name2fixturedefs
    wide = {name: each[-1] for name, each in definitions.items() if each[-1].scope in ("session", "package")}
    if not wide:
        return ()
    varying = set(getattr(getattr(item, "callspec", None), "params", ()))
    while more := {name for name, each in wide.items() if varying & set(each.argnames)} - varying:
        varying |= more
    late = []
    for framework, part in adapters.parts("database").items():
        with adapters.guarded(framework):
            late += part.fixtures_of(item)
    shared = {
        name: None if name in late else wide[name]
        for name in item.fixturenames
        if name in wide and not getattr(wide[name].func, "__module__", "").startswith("_pytest.")
    }
    shared.update(dict.fromkeys(late))
    return tuple((name, each) for name, each in shared.items() if name not in varying)
