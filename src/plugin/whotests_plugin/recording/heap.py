"""Finds the mutable objects that the project's names lead to, and tells which of them have changed.

It never runs the code of an object that it looks at: proxies and lazy objects act on any attribute access.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from gc import get_referents
from types import CellType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

from whotests_core.identity import identity
from whotests_core.unpatched import os

from ..project import Project

VARIABLE, ATTRIBUTE, FUNCTION, INSTANCE, LIBRARY = "variable", "attribute", "function", "instance", "library"

LRU_CACHE = type(lru_cache(len))
STANDARD_LIBRARY = os.path.dirname(os.__file__)
# Their objects change during tests, but hold no result of the project's code.
IGNORED_PACKAGES = {
    *("_pytest", "pytest", "pluggy", "hypothesis", "coverage", "unittest"),
    *("logging", "typing", "typing_extensions", "re", "_abc", "_io"),
}
# By identity, since a metaclass can make its classes unhashable.
IMMUTABLE = frozenset(
    map(identity, [str, bytes, int, float, bool, complex, type(None), type(len), range, frozenset])
)
CONTAINERS = frozenset(map(identity, [dict, list, set, CellType]))
METHOD_WRAPPERS = frozenset(map(identity, [classmethod, staticmethod, property]))
METHODS = METHOD_WRAPPERS | {identity(FunctionType), identity(LRU_CACHE)}
IGNORED_NAMES = frozenset(["_abc_impl", "pytestmark", "@py_builtins", "@pytest_ar"])
# Bounds for the objects under one name of the project's. They keep the search to a few milliseconds.
MOST_DEPTH, MOST_ITEMS, MOST_OBJECTS = 5, 100, 500
# This many objects are compared in one step, and one by one only if that finds a difference.
GROUP_SIZE = 64

class_members = type.__dict__["__dict__"].__get__
class_bases = type.__dict__["__mro__"].__get__
module_members = vars(ModuleType)["__dict__"].__get__


class Name(NamedTuple):
    kind: str
    #: The file that binds it. Empty for a library.
    path: str
    text: str


#: The names through which code reaches an object, outermost first.
Route = tuple[Name, ...]


class WeakTarget(weakref.ref):  # type: ignore[type-arg]
    """Stands for a watched object, so that watching does not keep it alive."""


def target_of(held: Any) -> Any:
    return held() if type(held) is WeakTarget else held


class Watched(NamedTuple):
    held: Any
    route: Route
    #: For a module's, class's or object's own dictionary: what kind of name each key is, and its file.
    keys: tuple[str, str] | None
    before: Any


#: What each object held when it was first seen, by its identity and by whether it is a namespace.
Baselines = dict[tuple[int, bool], Any]


def contents(*targets: Any) -> list[int]:
    """Identities alone, since holding the values would keep them alive."""
    return [*map(identity, get_referents(*targets))]


def is_library(filename: object) -> bool:
    """Whether a file outside the project is outside the standard library too."""
    return isinstance(filename, str) and (
        "-packages" in filename or not filename.startswith(STANDARD_LIBRARY)
    )


class Heap:
    def __init__(self, project: Project, baselines: Baselines | None = None) -> None:
        """An object in `baselines`, which are an earlier heap's, is compared with what it held then."""
        self._project = project
        self.baselines = baselines or {}
        self._watched: list[Watched] = []
        self._seen: set[int] = set()
        self._types: dict[int, tuple[type, str | None, Any]] = {}
        # The classes that are still to be searched. Recursing from one to the next could go too deep.
        self._classes: list[tuple[type, str]] = []
        self._budget = 0
        self._last_contents: dict[int, list[int]] = {}
        #: Functions under functools.lru_cache. They count as changed, since a test may clear them.
        self.caches: list[Route] = []
        self._cache_objects: list[object] = []
        #: How many references `changes` compares.
        self.size = 0

    def file_of(self, module: object) -> str | None:
        filename = module_members(module).get("__file__") if issubclass(type(module), ModuleType) else None
        return self._project.source_of(filename) if type(filename) is str else None

    def add_module(self, module: object) -> None:
        path = self.file_of(module)
        if path and identity(module) not in self._seen:
            self._seen.add(identity(module))
            self._add_namespace(module_members(module), (), (VARIABLE, path), 0)
        while self._classes:
            kind, path = self._classes.pop()
            self._add_namespace(get_referents(class_members(kind))[0], (), (ATTRIBUTE, path), 0)

    def add_value(self, value: object, route: Route) -> None:
        self._budget = MOST_OBJECTS
        self._add(value, route, 1)

    def changes(self) -> Iterator[Route]:
        """All that differs from the start."""
        return self._changes_in(self._watched)

    def new_changes(self) -> Iterator[Route]:
        """As `changes`, but quicker: it may leave out what it gave before."""
        for start in range(0, len(self._watched), GROUP_SIZE):
            group = self._watched[start : start + GROUP_SIZE]
            now = contents(*[held() if type(held) is WeakTarget else held for held, _, _, _ in group])
            if now != self._last_contents.get(start):
                self._last_contents[start] = now
                yield from self._changes_in(group)

    def _changes_in(self, watched: list[Watched]) -> Iterator[Route]:
        for held, route, keys, before in watched:
            target = target_of(held)
            if keys is None:
                if contents(target) != before:
                    yield route
                    yield from self._classes_in(target, route, before)
                continue
            for key, value in dict.copy(target).items():
                # Importing a submodule binds it in its package.
                if before.get(key) != identity(value) and is_plain(key) and type(value) is not ModuleType:
                    yield (*route, Name(*keys, key))
                    yield from self._classes_in([value], (*route, Name(*keys, key)))

    def cached_classes(self) -> Iterator[Route]:
        for cache, route in zip(self._cache_objects, self.caches):
            yield from self._classes_in(cache, route)

    def _classes_in(self, holder: object, route: Route, known: Iterable[int] = ()) -> Iterator[Route]:
        """The project's classes of which tests have left an object in `holder`, after its route."""
        old, holders = set(known), [holder]
        for _ in range(3):
            found = [each for each in get_referents(*holders) if identity(each) not in old][:MOST_OBJECTS]
            holders = []
            for value in found:
                kind = type(value)
                if (
                    identity(kind) in IMMUTABLE
                    or identity(value) in self._seen
                    or issubclass(kind, (type, ModuleType, FunctionType))
                ):
                    continue
                holders.append(value)
                for base in class_bases(kind):
                    if path := self._describe(base)[1]:
                        yield (*route, Name(INSTANCE, path, base.__name__))

    def _watch(self, target: Any, route: Route) -> list[Any]:
        items = get_referents(target)
        before = self.baselines.setdefault((identity(target), False), [*map(identity, items)])
        with suppress(TypeError):  # Dictionaries and lists have no weak references.
            target = WeakTarget(target)
        self._watched.append(Watched(target, route, None, before))
        self.size += len(items)
        return items

    def _add_namespace(
        self, members: dict[Any, Any], route: Route, keys: tuple[str, str], depth: int
    ) -> None:
        self._seen.add(identity(members))
        copy = dict.copy(members)
        before = self.baselines.setdefault(
            (identity(members), True), dict(zip(copy, map(identity, copy.values())))
        )
        self._watched.append(Watched(members, route, keys, before))
        self.size += len(copy)
        for key, value in copy.items():
            if (
                identity(type(value)) not in IMMUTABLE
                and identity(value) not in self._seen
                and is_plain(key, value)
            ):
                if depth == 0:
                    self._budget = MOST_OBJECTS
                self._add(value, (*route, Name(*keys, key)), depth + 1)

    def _add_all(self, values: Iterable[Any], route: Route, depth: int) -> None:
        for value in values:
            if identity(type(value)) not in IMMUTABLE:
                self._add(value, route, depth + 1)

    def _add(self, value: Any, route: Route, depth: int) -> None:
        kind = type(value)
        if identity(value) in self._seen or depth > MOST_DEPTH or self._budget <= 0:
            return
        if issubclass(kind, ModuleType):
            if depth == 1:
                self._add_library(module_members(value))
            return
        self._seen.add(identity(value))
        self._budget -= 1
        if kind is FunctionType:
            self._add_function(value, route, depth)
        elif kind is LRU_CACHE:
            self.caches.append(as_function(route))
            self._cache_objects.append(value)
        elif identity(kind) in METHOD_WRAPPERS:
            self._add_all(get_referents(value), as_function(route), depth - 1)
        elif kind is tuple:
            self._add_all(value[:MOST_ITEMS], route, depth)
        elif issubclass(kind, type):
            module = sys.modules.get(module_name_of(value))
            if path := self.file_of(module):
                self._classes.append((value, path))
            elif depth == 1 and type(module) is ModuleType:
                self._add_library(module_members(module))
        else:
            self._add_object(value, route, depth)

    def _add_function(self, function: FunctionType, route: Route, depth: int) -> None:
        if depth == 1 and not self._project.source_of(function.__code__.co_filename):
            self._add_library(function.__globals__)
        route = as_function(route)
        if function.__defaults__ or function.__kwdefaults__:
            self._add_all([*(function.__defaults__ or ()), function.__kwdefaults__], route, depth)
        if function.__closure__:
            self._add_all(function.__closure__, route, depth - 1)
        # A function may keep a result in its own attributes.
        if function.__closure__ or function.__name__ in function.__code__.co_names:
            self._add(function.__dict__, route, depth + 1)

    def _add_object(self, value: Any, route: Route, depth: int) -> None:
        kind = type(value)
        if identity(kind) in CONTAINERS:
            self._add_all(self._watch(value, route)[:MOST_ITEMS], route, depth)
            return
        _, path, descriptor = self._describe(kind)
        if path is None:
            return
        members = descriptor.__get__(value) if descriptor else None
        if type(members) is dict and "__wrapped__" in members:
            route = as_function(route)
        if path and type(members) is dict:
            self._add_namespace(members, route, (ATTRIBUTE, path), depth)
        for name, slot in slots_of(kind) if path else ():
            self._watch(value, (*route, Name(ATTRIBUTE, path, name)))
            with suppress(AttributeError):
                self._add_all([slot.__get__(value)], (*route, Name(ATTRIBUTE, path, name)), depth)
        items = self._watch(value, route)[:MOST_ITEMS]
        # An object's dictionary is no deeper than the object.
        self._add_all([members], route, depth - 1)
        self._add_all((item for item in items if item is not kind), route, depth)

    def _describe(self, kind: type) -> tuple[type, str | None, Any]:
        """A class, its file (empty for a library's, None if it is ignored), and its `__dict__` descriptor."""
        if identity(kind) not in self._types:
            module = module_name_of(kind)
            ignored = module.partition(".")[0] in IGNORED_PACKAGES
            path = self.file_of(sys.modules.get(module)) or (None if ignored else "")
            found = (class_members(base).get("__dict__") for base in class_bases(kind))
            safe = filter(is_plain_descriptor, found)
            self._types[identity(kind)] = (kind, path, next(safe, None))
        return self._types[identity(kind)]

    def _add_library(self, members: dict[str, Any]) -> None:
        """Watches the containers at the top of a library's module that the project uses."""
        filename, package = members.get("__file__"), str(members.get("__name__")).partition(".")[0]
        if identity(members) in self._seen or package in IGNORED_PACKAGES or not is_library(filename):
            return
        if self._project.source_of(str(filename)):
            return
        self._seen.add(identity(members))
        for key, value in members.copy().items():
            if issubclass(type(value), (dict, list)) and is_plain(key):
                self._watch(value, (Name(LIBRARY, "", package),))


def is_plain(key: object, value: object = None) -> bool:
    """False for the names that Python and pytest keep for themselves, but true for special methods."""
    if type(key) is not str or key in IGNORED_NAMES:
        return False
    is_special = key.startswith("__") and key.endswith("__")
    return not is_special or identity(type(value)) in METHODS


def is_plain_descriptor(descriptor: object) -> bool:
    """False for the `__dict__` of a proxy, in Python or in C, which would load the object behind it."""
    if type(descriptor) is GetSetDescriptorType:
        return bool(descriptor.__doc__ == vars(Heap)["__dict__"].__doc__)
    return type(descriptor) is MemberDescriptorType


def as_function(route: Route) -> Route:
    return (*route[:-1], route[-1]._replace(kind=FUNCTION)) if route else route


def module_name_of(kind: type) -> str:
    name = class_members(kind).get("__module__")
    return name if type(name) is str else str(type.__dict__["__module__"].__get__(kind))


def slots_of(kind: type) -> list[tuple[str, Any]]:
    members = (item for base in class_bases(kind) for item in class_members(base).items())
    return [(key, value) for key, value in members if type(value) is MemberDescriptorType and is_plain(key)]
