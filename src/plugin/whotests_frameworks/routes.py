"""A web application's routes, read from the framework's own table.

The `routes` part of an adapter has `routes_of(application)`, which yields them in the order of matching, and
`watch(found)`, which calls `found` with each application that is made. For Django that is a URL resolver, and
its module's name comes with it.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from functools import cache, partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from . import adapters

# The method of a route whose view takes them all.
ANY = "ANY"
TAKES_ANY_ARGUMENTS = 0x04 | 0x08
MOST_DECORATORS = 30


class Route(NamedTuple):
    """One method of one pattern. It holds none of the project's objects."""

    method: str
    #: In the framework's spelling, from the first slash.
    pattern: str
    #: Matches the start of a path that belongs to the pattern.
    regex: str
    #: The name for `reverse` or `url_for`, if it has one.
    name: str
    #: The view's file, and its qualified name. That is a class's, if the class inherits the method.
    file: str
    view: str


_tables: WeakKeyDictionary[Any, list[Route]] = WeakKeyDictionary()


def routes_of(framework: str, application: Any) -> list[Route]:
    """Empty if the adapter is off. A FastAPI application is one of `starlette`."""
    if part := adapters.part(framework, "routes"):
        with adapters.guarded(framework):
            table = _tables[application] = list(part.routes_of(application))
            return table
    return []


def find_route(framework: str, application: Any, method: str, path: str, pattern: str = "") -> Route | None:
    """`pattern` is the one that the framework chose. Middleware may have answered before it did."""
    known = _first_match(_tables.get(application, ()), method, path, pattern)
    # The application may have gained routes since its table was read.
    return known or _first_match(routes_of(framework, application), method, path, pattern)


def _first_match(table: Iterable[Route], method: str, path: str, pattern: str) -> Route | None:
    methods = (method, ANY, "GET" if method == "HEAD" else method)
    for route in table:
        if route.method in methods and (route.pattern == pattern if pattern else _matches(route.regex, path)):
            return route
    return None


def _matches(regex: str, path: str) -> bool:
    # Most routes are ruled out by their first letters, and are then never compiled.
    return path.startswith(_fixed_start(regex)) and _compiled(regex).match(path) is not None


@cache
def _fixed_start(regex: str) -> str:
    # The last letter may be followed by a `?`.
    return "" if "|" in regex.partition("(")[0] else re.split(r"[^\w/]", regex, maxsplit=1)[0][:-1]


@cache
def _compiled(regex: str) -> re.Pattern[str]:
    return re.compile(regex)


def make_routes(methods: Iterable[str], pattern: str, regex: str, name: str, view: Any) -> list[Route]:
    """If `view` is a class, each route names the class's own function for its method, if there is one."""
    chosen = sorted({method.upper() for method in methods})
    # Frameworks answer these two by themselves.
    chosen = [method for method in chosen if method not in ("HEAD", "OPTIONS")] or chosen or [ANY]
    # Joined patterns may repeat a group's name.
    regex = re.sub(r"\(\?P<\w+>", "(", regex)
    own = vars(view) if isinstance(view, type) else {}
    return [Route(each, pattern, regex, name, *place_of(own.get(each.lower(), view))) for each in chosen]


def place_of(view: Any) -> tuple[str, str]:
    """The file and qualified name of a view, under its decorators."""
    for _ in range(MOST_DECORATORS):
        if (inner := _wrapped_by(view)) is None:
            break
        view = inner
    if isinstance(view, FunctionType):
        return view.__code__.co_filename, view.__qualname__
    kind = view if isinstance(view, type) else type(view)
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or "", kind.__qualname__


def _wrapped_by(view: Any) -> Any:
    if isinstance(view, MethodType):
        return view.__func__
    if isinstance(view, partial):
        return view.func
    if isinstance(view, type):
        return None
    if hasattr(view, "__wrapped__") or not isinstance(view, FunctionType):
        return getattr(view, "__wrapped__", None)
    # A decorator without functools.wraps: its wrapper passes any arguments on to the one function it holds.
    held = [value for value in closure_of(view).values() if isinstance(value, FunctionType)]
    return held[0] if len(held) == 1 and view.__code__.co_flags & TAKES_ANY_ARGUMENTS else None


def closure_of(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        try:
            values[name] = cell.cell_contents
        except ValueError:
            continue
    return values
