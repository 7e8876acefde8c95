"""Django's views for test generation: which there are, and how a test requests one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..descriptions import Field, Member, Route

#: The keyword for a query's values in a GET, the header of a redirect, and the text of a response.
QUERY = "data"
LOCATION = 'response["Location"]'
TEXT = "response.content.decode()"
JSON = "response.json()"

_METHODS = ("get", "post", "put", "patch", "delete")
_CONVERTERS = {"IntConverter": "int", "UUIDConverter": "uuid", "SlugConverter": "slug"}


def is_application(_value: object) -> bool:
    return False


def routes(_application: object, is_wanted: Callable[[Any, type | None, str], bool]) -> list[Route]:
    from django.conf import settings
    from django.urls import get_resolver

    if not getattr(settings, "ROOT_URLCONF", None):
        return []
    return [
        each for each in _walk(get_resolver(), "", "", {}) if is_wanted(each.handler, each.owner, each.path)
    ]


def _walk(resolver: Any, prefix: str, namespace: str, converters: dict[str, Any]) -> Iterator[Route]:
    from django.utils.regex_helper import normalize

    for entry in resolver.url_patterns:
        pattern = prefix + entry.pattern.regex.pattern.removeprefix("^")
        known = {**converters, **entry.pattern.converters}
        if hasattr(entry, "url_patterns"):
            yield from _walk(entry, pattern, namespace + f"{entry.namespace}:" * bool(entry.namespace), known)
            continue
        form, names = normalize(pattern)[0]
        # The REST framework repeats each route with a suffix such as `.json`.
        if "format" not in names:
            path = "/" + form % {name: f"{{{name}}}" for name in names}
            fields = [Field(name, _CONVERTERS.get(type(known.get(name)).__name__, "text")) for name in names]
            yield from _routes_of(entry.callback, path, namespace + entry.name if entry.name else "", fields)


def _routes_of(view: Any, path: str, name: str, parameters: list[Field]) -> Iterator[Route]:
    owner = getattr(view, "cls", None) or getattr(view, "view_class", None)
    if owner is None:
        cls = None if hasattr(view, "__code__") else type(view)
        for method in ("GET", "POST"):
            yield Route(method, path, name, parameters, view, cls, takes_any_method=True)
        return
    actions = getattr(view, "actions", None) or {each: each for each in _METHODS if hasattr(owner, each)}
    is_api = hasattr(view, "cls")
    if not is_api and "post" in actions:
        # The editing views answer these as they do a POST.
        actions = {key: each for key, each in actions.items() if key in ("get", "post") or key in vars(owner)}
    if (
        is_api
        and "put" in actions
        and getattr(owner, actions.get("patch", ""), owner).__module__.startswith("rest_framework.")
    ):
        # The framework's PATCH runs nothing of the project's that PUT does not.
        actions = {key: each for key, each in actions.items() if key != "patch"}
    form = getattr(owner, "serializer_class", None) or getattr(owner, "form_class", None)
    holders = (owner, getattr(owner, "queryset", None), getattr(form, "Meta", None))
    model = next(filter(None, (getattr(each, "model", None) for each in holders)), None)
    for method, action in actions.items():
        if method in _METHODS and method in owner.http_method_names:
            handler = getattr(owner, action)
            yield Route(method.upper(), path, name, parameters, handler, owner, model, is_json=is_api)


def url(route: Route, arguments: Sequence[str], member: Member) -> str | None:
    """None when a test must write the path out."""
    listed = f", args=[{', '.join(arguments)}]" if arguments else ""
    return f'{member("django.urls", "reverse")}("{route.name}"{listed})' if route.name else None


def name_of(path: str, member: Member) -> str | None:
    """How a test writes a path that has no parameters."""
    from django.urls import Resolver404, resolve

    try:
        match = resolve(path)
    except Resolver404:
        return None
    is_plain = match.url_name and not match.args and not match.kwargs
    return f'{member("django.urls", "reverse")}("{match.view_name}")' if is_plain else None


def body_arguments(payload: str, is_json: bool, is_api_client: bool) -> list[str]:
    if not is_json:
        return [payload]
    return [payload, 'format="json"' if is_api_client else 'content_type="application/json"']


def default_client(route: Route, _application: str, member: Member) -> tuple[list[str], list[str], bool]:
    """The lines and the fixtures that give a test its `client`, and whether that is the REST framework's."""
    if route.is_json:
        return [f"client = {member('rest_framework.test', 'APIClient')}()"], [], True
    return [], ["client"], False


def log_in(client: str, user: str, is_api_client: bool, *_: object) -> str | None:
    return f"{client}.{'force_authenticate' if is_api_client else 'force_login'}({user})"


def test_case(is_api: bool) -> type:
    from django.test import TestCase

    if is_api:
        __import__("rest_framework.test")
    return sys.modules["rest_framework.test"].APITestCase if is_api else TestCase  # type: ignore[no-any-return]


def preparation(*_: object) -> tuple[list[str], list[str], str]:
    """The lines and the fixtures that a request needs first, and a `with` line for it."""
    return [], [], ""


def facts(member: Member) -> list[tuple[str, str]]:
    """Expressions for what else a response tells, each with a name for it."""
    messages = member("django.contrib.messages", "get_messages")
    return [
        ("messages", f"[str(each) for each in {messages}(response.wsgi_request)]"),
        ("", "response.templates[0].name"),
    ]


def context(response: Any, keys: Sequence[str]) -> dict[str, Any]:
    """The values that the view gave its template, by the expressions that read them."""
    given = response.context
    return {f'response.context["{key}"]': given[key] for key in keys if given is not None and key in given}
