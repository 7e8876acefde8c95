"""The tests that a test declares it needs, with pytest-dependency, pytest-depends or pytest-order."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

from .test_ids import without_parameters

PLUGINS = ("pytest_dependency", "pytest_depends", "pytest_order", "pytest_ordering")
# For each marker, the argument that names the tests to run first.
MARKERS = {"dependency": "depends", "depends": "on", "order": "after"}
DECLARES = re.compile(rb"mark\.(?:dependency|depends|order|run)\b|pytest_dependency")
NAMES_OTHER_FILES = re.compile(rb"""\.py\b|scope\s*=\s*["'](?:session|package)|mark\.depends\b""")
ASKS_WHILE_RUNNING = re.compile(rb"\bdepends\(\s*request")


def has_ordering_plugin(config: pytest.Config) -> bool:
    names = (getattr(plugin, "__name__", None) for plugin in config.pluginmanager.get_plugins())
    return any(isinstance(name, str) and name.partition(".")[0] in PLUGINS for name in names)


def may_need_other_files(paths: Iterable[str]) -> bool:
    files = (file for path in map(Path, paths) for file in (path.rglob("*.py") if path.is_dir() else [path]))
    return any(
        DECLARES.search(text) and NAMES_OTHER_FILES.search(text) for text in map(Path.read_bytes, files)
    )


def add_prerequisites(items: list[pytest.Item], ranks: dict[int, int], with_dependents: bool) -> None:
    """Adds to `ranks`, which holds each chosen item's place in the run by its `id`.

    `with_dependents` also adds the tests that need a chosen one, since its outcome decides whether they run.
    """
    needs: dict[int, list[int]] = {}
    needed_by: dict[int, list[int]] = {}
    for first, second in ordered_pairs(items):
        needs.setdefault(id(second), []).append(id(first))
        needed_by.setdefault(id(first), []).append(id(second))
    if with_dependents:
        spread(ranks, needed_by)
    spread(ranks, needs)


def spread(ranks: dict[int, int], links: dict[int, list[int]]) -> None:
    """Linked items get the same rank, so they keep the order of collection."""
    waiting = list(ranks)
    while waiting:
        item = waiting.pop()
        for other in links.get(item, ()):
            if other not in ranks or ranks[other] > ranks[item]:
                ranks[other] = ranks[item]
                waiting.append(other)


def ordered_pairs(items: list[pytest.Item]) -> Iterator[tuple[pytest.Item, pytest.Item]]:
    """Each pair is a test, and a test that needs it."""
    by_name: dict[str, list[pytest.Item]] = {}
    by_file: dict[Path, list[pytest.Item]] = {}
    for item in items:
        by_file.setdefault(item.path, []).append(item)
        for name in names_of(item):
            by_name.setdefault(name, []).append(item)

    def named(names: Any, item: pytest.Item) -> Iterator[pytest.Item]:
        for name in [names] if isinstance(names, str) else names or ():
            found = by_name.get(str(name).rpartition("/")[2] if ".py" in str(name) else str(name), [])
            yield from [other for other in found if other.path == item.path] or found

    for item in items:
        for mark in item.iter_markers():
            if mark.name in MARKERS:
                yield from ((first, item) for first in named(mark.kwargs.get(MARKERS[mark.name]), item))
            if mark.name == "order":
                yield from ((item, second) for second in named(mark.kwargs.get("before"), item))
    for path, in_file in by_file.items():
        numbered = sorted(
            (each for each in in_file if place_of(each) is not None), key=lambda x: place_of(x) or 0
        )
        yield from zip(numbered, numbered[1:])
        marked = [item for item in in_file if item.get_closest_marker("dependency")]
        if marked and ASKS_WHILE_RUNNING.search(path.read_bytes()):
            askers = (item for item in in_file if "request" in getattr(item, "fixturenames", ()))
            yield from ((first, second) for second in askers for first in marked)


def names_of(item: pytest.Item) -> set[str]:
    """The parts of its id from the file's name on, with and without parameters, and any declared name."""
    plain = without_parameters(item.nodeid)
    parts = plain.split("::")
    parts[0] = parts[0].rpartition("/")[2]
    names = {"::".join(parts[i:j]) for i in range(len(parts)) for j in range(i + 1, len(parts) + 1)}
    names |= {"::".join(parts[i:]) + item.nodeid[len(plain) :] for i in range(len(parts))}
    given = (mark.kwargs.get("name") for mark in item.iter_markers() if mark.name in MARKERS)
    return names | {name for name in given if isinstance(name, str)}


ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"]


def place_of(item: pytest.Item) -> float | None:
    """Sorts as `order(1)`, `order("second")` and `order(-1)` do."""
    mark = item.get_closest_marker("order") or item.get_closest_marker("run")
    index = mark and (mark.args[0] if mark.args else mark.kwargs.get("index", mark.kwargs.get("order")))
    if isinstance(index, str):
        word = index.removesuffix("_to_last").replace("last", "first")
        number = ORDINALS.index(word) if word in ORDINALS else 0
        index = -1 - number if index.endswith("last") else number
    if not isinstance(index, int):
        return None
    return index if index >= 0 else 1e9 + index
