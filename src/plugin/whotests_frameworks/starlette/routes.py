"""Reads the routes of Starlette applications, which FastAPI's are too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from types import ModuleType
from typing import Any

from ..adapters import patches
from ..routes import Route, make_routes

WEBSOCKET = "WEBSOCKET"
METHODS = ("get", "post", "put", "patch", "delete")


def watch(found: Callable[[Any], None]) -> None:
    def patch(application: Any) -> None:
        initialize = application.__init__

        @wraps(initialize)
        def report(self: Any, *args: Any, **kwargs: Any) -> None:
            initialize(self, *args, **kwargs)
            found(self)

        application.__init__ = report

    @patches("starlette.applications")
    def _(module: ModuleType) -> None:
        patch(module.Starlette)

    # FastAPI does not call Starlette's constructor.
    @patches("fastapi.applications")
    def _(module: ModuleType) -> None:
        patch(module.FastAPI)


def routes_of(application: Any) -> Iterator[Route]:
    return _routes_in(application.routes, "")


def _routes_in(entries: Iterable[Any], prefix: str) -> Iterator[Route]:
    for entry in entries:
        if hasattr(entry, "original_router"):
            # Newer versions of FastAPI keep an included router, where older ones copy its routes.
            yield from _routes_in(entry.original_router.routes, prefix + entry.include_context.prefix)
        elif hasattr(entry, "endpoint"):
            before = "[^/]+".join(map(re.escape, re.split(r"{[^}]*}", prefix)))
            regex = before + entry.path_regex.pattern.removeprefix("^")
            yield from make_routes(_methods_of(entry), prefix + entry.path, regex, entry.name, entry.endpoint)
        else:
            yield from _routes_in(getattr(entry, "routes", ()), prefix + getattr(entry, "path", ""))


def _methods_of(entry: Any) -> list[str]:
    if not hasattr(entry, "methods"):
        return [WEBSOCKET]
    return list(entry.methods or (method for method in METHODS if hasattr(entry.endpoint, method)))
