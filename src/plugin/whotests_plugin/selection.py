"""Collects only what was asked for, and puts it in order. Requests arrive as data, never as arguments."""

from __future__ import annotations

import os
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .prerequisites import add_prerequisites
from .project import Project
from .test_ids import Names, prefixes_of, without_parameters

if TYPE_CHECKING:
    from .protocol import Request


def paths_to_collect(tests: Sequence[str] | None, project: Project) -> list[str] | None:
    """pytest's arguments for these ids, relative to where it starts. None leaves it to the project."""
    if tests is None:
        return None
    paths = dict.fromkeys(test.partition("::")[0] for test in tests)
    here = project.prefix_of(os.getcwd()) or ""
    if any(path == "." or here.startswith(f"{path}/") for path in paths):
        return None
    absolute = (os.path.join(project.root, path) for path in paths)
    found = (os.path.relpath(path).replace(os.sep, "/") for path in absolute if os.path.exists(path))
    # pytest would take a bracket for the start of a parameter, so such a file is reached through its folder.
    usable = dict.fromkeys(os.path.dirname(p.partition("[")[0]) or "." if "[" in p else p for p in found)
    return [
        path
        for path in usable
        if not any(above in usable for above in prefixes_of(path)[1:] if above != path)
    ]


def as_arguments(tests: Sequence[str], project: Project) -> list[str]:
    """The ids as a user would give them to pytest."""
    parts = [test.partition("::") for test in tests]
    paths = {path: os.path.relpath(os.path.join(project.root, path)) for path in {part[0] for part in parts}}
    return [paths[path] + separator + name for path, separator, name in parts]


def in_suite_order(paths: list[str], starts: Sequence[str]) -> list[str]:
    """Sorts paths as pytest reaches them when it collects `starts`: its arguments, or the testpaths."""
    tops = [Path(os.path.abspath(start.partition("::")[0])) for start in starts]
    files_first = pytest.version_tuple[0] == 7

    def place(given: str) -> tuple[int, list[tuple[bool, str]]]:
        path = Path(os.path.abspath(given))
        top = next((i for i, top in enumerate(tops) if path.is_relative_to(top)), len(tops))
        *folders, name = path.parts
        is_later = path.is_dir() if files_first else name != "__init__.py"
        return top, [*((True, folder) for folder in folders), (is_later, name)]

    return sorted(paths, key=place)


def plain_expression(keyword: str) -> str:
    """pytest 7.0 and 7.1 give a leading `-` and a final `:` meanings of their own, but not in brackets."""
    return f"({keyword})" if keyword.lstrip().startswith("-") or keyword.endswith(":") else keyword


class Selection:
    def __init__(
        self, request: Request, project: Project, names: Names, paths: list[str] | None, ordered: bool
    ) -> None:
        """`paths` are those that pytest was told to collect, if we chose them.

        `ordered` means that a plugin lets tests declare prerequisites.
        """
        self._ordered = ordered
        self._request = request
        self._names = names
        self._excluded = {os.path.join(project.root, *path.split("/")) for path in request.get("exclude", ())}
        self._targets = {Path(os.path.abspath(path)) for path in paths or ()}
        self._on_the_way = {parent for target in self._targets for parent in target.parents}
        tests = request.get("tests")
        self._ranks: dict[str, int] | None = None
        if tests is not None:
            self._ranks = {test: rank for rank, test in enumerate(dict.fromkeys(tests))}
        # For each file and class, the names in it that were asked for.
        self._wanted: dict[str, set[str]] = {}
        for test in tests or ():
            parts = without_parameters(test).split("::")
            for depth in range(1, len(parts)):
                self._wanted.setdefault("::".join(parts[:depth]), set()).add(parts[depth])
        self._narrowed: dict[pytest.Collector, tuple[str, set[str]] | None] = {}
        self._found: list[pytest.Item] = []
        self.passed_over: list[str] = []
        self.unmatched: list[str] = []
        self.widened: list[str] = []
        self.deselected = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        path = collection_path
        if self._excluded and str(path) in self._excluded:
            return True
        # To reach a file, pytest first considers every entry of every folder above it.
        beside = self._targets and path.parent in self._on_the_way and path.name != "__init__.py"
        return True if beside and path not in self._on_the_way and path not in self._targets else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> list[Any] | None:
        """Making a test, with its fixtures and parameters, costs about as much as running a quick one."""
        if not self._wanted or self._ordered:
            return None
        if collector not in self._narrowed:
            self._narrowed[collector] = self._narrow(collector)
        narrowed = self._narrowed[collector]
        if narrowed is None or name in narrowed[1]:
            return None
        self.passed_over.append(f"{narrowed[0]}::{name}")
        return []

    def _narrow(self, collector: Any) -> tuple[str, set[str]] | None:
        parent = self._names.id_of(collector)
        wanted = self._wanted.get(parent)
        if not wanted or any(prefix in (self._ranks or ()) for prefix in prefixes_of(parent)):
            return None
        # Plugins may give tests names that the module does not have.
        return (parent, wanted) if all(hasattr(collector.obj, name) for name in wanted) else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, None]:
        self._found = list(items)
        ranks = None if self._ranks is None else self._match(items, self._ranks)
        sequence = self._request.get("sequence", "given")
        if ranks is not None:
            if self._ordered and sequence != "exact":
                add_prerequisites(items, ranks, with_dependents=sequence != "given")
            items[:] = [item for item in items if id(item) in ranks]
        if ranks is not None and sequence == "given":
            items.sort(key=lambda item: ranks[id(item)])
        elif ranks is not None and sequence == "files":
            files: dict[Path, int] = {}
            for item in items:
                files[item.path] = min(ranks[id(item)], files.get(item.path, len(self._ranks or ())))
            items.sort(key=lambda item: files[item.path])
        matched = len(items)
        yield
        if ranks is not None and sequence == "exact":
            items.sort(key=lambda item: ranks.get(id(item), len(ranks)))
        part, seed = self._request.get("shard"), self._request.get("shuffleSeed")
        if part or seed is not None:
            before = list(items)
            self._arrange(items, part, seed)
            if len(items) < len(before):
                kept = set(map(id, items))
                config.hook.pytest_deselected(items=[item for item in before if id(item) not in kept])
        self.deselected = max(matched - len(items), 0)

    def _match(self, items: list[pytest.Item], requested: dict[str, int]) -> dict[int, int]:
        """Each wanted item's place in the request."""
        prefixes = [prefixes_of(self._names.id_of(item)) for item in items]
        present = {prefix for each in prefixes for prefix in each}
        ranks = dict(requested)
        for test, rank in requested.items():
            if test in present:
                continue
            # Parameters made from the clock or from chance differ from run to run.
            function = without_parameters(test)
            if function in present:
                ranks[function] = min(rank, ranks.get(function, rank))
            (self.widened if function in present else self.unmatched).append(test)
        matches = ((item, [ranks[p] for p in each if p in ranks]) for item, each in zip(items, prefixes))
        return {id(item): min(places) for item, places in matches if places}

    def _arrange(self, items: list[pytest.Item], part: dict[str, Any] | None, seed: int | None) -> None:
        from .ordering import shard, shuffle

        if part:
            tests = [self._names.id_of(item) for item in items]
            items[:] = [
                items[i] for i in shard(tests, part["index"], part["count"], part.get("durations", {}))
            ]
        if seed is not None:
            items[:] = [items[i] for i in shuffle([self._names.id_of(item) for item in items], seed)]

    def left_out(self, items: list[pytest.Item]) -> list[str] | None:
        """The tests that exist and will not run. None when the project itself leaves out too many to list."""
        found, self._found = self._found, []
        if self._ranks is None and len(found) - len(items) > 5_000:
            return None
        chosen = set(map(id, items)) if len(found) != len(items) else None
        return (
            [self._names.id_of(item) for item in found if id(item) not in chosen]
            if chosen is not None
            else []
        )
