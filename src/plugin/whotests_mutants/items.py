"""The collected tests, and finding a job's among them."""

import contextlib
import sys
from typing import Any

import pytest
from whotests_core.modules import module_files
from whotests_plugin.project import Project
from whotests_plugin.test_ids import Names, prefixes_of, without_parameters

#: A test's index in the job's `tests`, its id, and its location, which pytest is slow to work out.
Choice = tuple[int, str, Any]

_PACKAGE_FIXTURES = ("setUpModule", "setup_module", "tearDownModule", "teardown_module")


class Tests:
    """By their ids relative to the workspace."""

    def __init__(self, items: list[pytest.Item], names: Names) -> None:
        self._items = {names.id_of(item): item for item in items}

    def choose(self, asked: list[str]) -> list[Choice]:
        chosen = [(index, name) for index, test in enumerate(asked) for name in self._named(test)]
        return [(index, name, self._items[name].location) for index, name in chosen]

    def ids_of(self, items: set[pytest.Item]) -> list[str]:
        return [name for name, item in self._items.items() if item in items]

    def item(self, choice: Choice) -> pytest.Item:
        item = self._items[choice[1]]
        vars(item)["location"] = choice[2]
        return item

    def sharing_fixtures(self, project: Project) -> list[list[str]]:
        """Groups of test functions that get the same value from one of the project's fixtures."""
        groups: dict[tuple[int, str], set[str]] = {}
        for name, item in self._items.items():
            definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
            for fixture in (each[-1] for each in definitions.values() if each[-1].scope != "function"):
                filename = getattr(getattr(fixture.func, "__code__", None), "co_filename", "")
                # pytest wraps setUpClass and its like in fixtures of its own.
                if project.source_of(filename) or "xunit" in fixture.argname or "unittest" in fixture.argname:
                    owner = name.partition("::")[0] if fixture.scope in ("module", "class") else ""
                    groups.setdefault((id(fixture), owner), set()).add(without_parameters(name))
        return [list(group) for group in {frozenset(each) for each in groups.values()}]

    def skip_needless_package_setup(self) -> None:
        """Skips a package's set-up, which is as slow as a test, unless it has module-level fixtures."""
        modules = {file: name for name, file in module_files().items()}
        parents = {item.parent for item in self._items.values() if item.parent}
        for node in {node for parent in parents for node in parent.listchain()}:
            name = modules.get(str(node.path / "__init__.py")) if type(node) is pytest.Package else None
            with contextlib.suppress(Exception):  # A module's own __getattr__ may raise anything.
                if name and not any(hasattr(sys.modules[name], each) for each in _PACKAGE_FIXTURES):
                    vars(node)["setup"] = lambda: None

    def _named(self, test: str) -> list[str]:
        if test in self._items:
            return [test]
        # Parameters can be made from the clock, so an id that is gone selects its whole function.
        stem = without_parameters(test).rstrip("/")
        return [name for name in self._items if stem == "." or (stem in name and stem in prefixes_of(name))]
