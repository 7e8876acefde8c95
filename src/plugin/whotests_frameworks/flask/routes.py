"""Reads a Flask application's URL map."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import wraps
from types import ModuleType
from typing import Any

from ..adapters import patches
from ..routes import Route, make_routes

VARIABLE = re.compile(r"<(?:[^>]*:)?(\w+)>")


def watch(found: Callable[[Any], None]) -> None:
    @patches("flask.app")
    def _(module: ModuleType) -> None:
        initialize = module.Flask.__init__

        @wraps(initialize)
        def report(self: Any, *args: Any, **kwargs: Any) -> None:
            initialize(self, *args, **kwargs)
            found(self)

        module.Flask.__init__ = report


def routes_of(application: Any) -> Iterator[Route]:
    # Werkzeug prefers fixed text to a variable, and a narrow converter to a wide one.
    for rule in sorted(application.url_map.iter_rules(), key=_weights):
        if view := application.view_functions.get(rule.endpoint):
            view = getattr(view, "view_class", view)
            yield from make_routes(rule.methods or (), rule.rule, _regex_of(rule), str(rule.endpoint), view)


def _weights(rule: Any) -> list[int]:
    found = map(VARIABLE.search, rule.rule.split("/"))
    return [rule._converters[variable[1]].weight if variable else 0 for variable in found]


def _regex_of(rule: Any) -> str:
    parts = VARIABLE.split(rule.rule)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = [f"({rule._converters[name].regex})" for name in parts[1::2]]
    return "".join(parts) + "$"
