"""Reads Django's URL patterns."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import wraps
from types import FunctionType, ModuleType
from typing import Any

from ..adapters import patches
from ..routes import Route, closure_of, make_routes, place_of

# Django's handlers that only call another method's. They would be routes that no test needs to request.
ALIASES = (
    "ProcessFormView.put",
    *(f"RedirectView.{method}" for method in ("post", "put", "patch", "delete")),
)


def watch(found: Callable[[Any, str], None]) -> None:
    @patches("django.urls.resolvers")
    def _(resolvers: ModuleType) -> None:
        initialize = resolvers.URLResolver.__init__

        @wraps(initialize)
        def report(self: Any, *args: Any, **kwargs: Any) -> None:
            initialize(self, *args, **kwargs)
            if sys._getframe(1).f_code.co_name == "_get_cached_resolver":
                name = self.urlconf_name
                found(self, name if isinstance(name, str) else "")

        resolvers.URLResolver.__init__ = report


def routes_of(resolver: Any) -> Iterator[Route]:
    """Yields nothing until the project has imported its URL configuration."""
    name = resolver.urlconf_name
    if not isinstance(name, str) or hasattr(sys.modules.get(name), "urlpatterns"):
        yield from _routes_under(resolver, "", "/", "")


def spelled(route: str) -> str:
    """`route` is as Django joins it: without the first slash, and with a regular expression's anchors."""
    return "/" + route.removeprefix("^").removesuffix("$").removesuffix(r"\Z")


def _routes_under(resolver: Any, above: str, regex_above: str, namespace: str) -> Iterator[Route]:
    for entry in resolver.url_patterns:
        route = above + str(entry.pattern).removeprefix("^")
        regex = regex_above + entry.pattern.regex.pattern.removeprefix("^")
        if entry.callback:
            name = namespace + entry.name if entry.name else ""
            for methods, view in _views_of(entry.callback):
                yield from make_routes(methods, spelled(route), regex, name, view)
        else:
            inner = f"{namespace}{entry.namespace}:" if entry.namespace else namespace
            yield from _routes_under(entry, route, regex, inner)


def _views_of(callback: Any) -> list[tuple[list[str], Any]]:
    """The methods that a pattern's callback takes, with the function or class that answers them."""
    view = getattr(callback, "view_class", None) or getattr(callback, "cls", None)
    if view is None:
        return [(_required_methods(callback), callback)]
    allowed = [method for method in view.http_method_names if method not in ("head", "options")]
    # A view set of Django REST framework maps methods to actions.
    if actions := getattr(callback, "actions", None):
        return [([method], vars(view).get(actions[method], view)) for method in allowed if method in actions]
    handlers = {method: place_of(getattr(view, method))[1] for method in allowed if hasattr(view, method)}
    return [([method for method, handler in handlers.items() if handler not in ALIASES], view)]


def _required_methods(view: Any) -> list[str]:
    """Those of a `require_http_methods` among the view's decorators."""
    while isinstance(view, FunctionType):
        if methods := closure_of(view).get("request_method_list"):
            return list(methods)
        view = getattr(view, "__wrapped__", None)
    return []
