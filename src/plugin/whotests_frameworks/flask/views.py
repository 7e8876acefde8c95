"""Flask's views for test generation: which there are, and how a test requests one."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ..descriptions import Field, Member, Route

QUERY = "query_string"
LOCATION = "response.location"
TEXT = "response.text"
JSON = "response.get_json()"

_PARAMETER = re.compile(r"<(?:(\w+)(?:\(.*?\))?:)?(\w+)>")


def is_application(value: object) -> bool:
    from flask import Flask

    return isinstance(value, Flask)


def routes(application: Any, is_wanted: Callable[[Any, type | None, str], bool]) -> list[Route]:
    found = []
    for rule in application.url_map.iter_rules():
        view = application.view_functions.get(rule.endpoint)
        owner = getattr(view, "view_class", None)
        fields = [
            Field(name, kind if kind in ("int", "float", "uuid") else "text")
            for kind, name in _PARAMETER.findall(rule.rule)
        ]
        for method in sorted((rule.methods or set()) - {"HEAD", "OPTIONS"}):
            handler = getattr(owner, method.lower(), owner.dispatch_request) if owner else view
            if is_wanted(handler, owner, path := _PARAMETER.sub(r"{\2}", rule.rule)):
                found.append(Route(method, path, "", fields, handler, owner))
    return found


def url(*_: object) -> None:
    return None


def name_of(*_: object) -> None:
    return None


def body_arguments(payload: str, is_json: bool, _is_api_client: bool) -> list[str]:
    return [f"{'json' if is_json else 'data'}={payload}"]


def default_client(_route: Route, application: str, _member: Member) -> tuple[list[str], list[str], bool]:
    return [f"client = {application}.test_client()"], [], False


def log_in(client: str, user: str, _: bool, application: tuple[str, Any], member: Member) -> str | None:
    if not hasattr(application[1], "login_manager"):
        return None
    return f"{client} = {member('flask_login', 'FlaskLoginClient')}({application[0]}, user={user})"


def preparation(route: Route, application: tuple[str, Any]) -> tuple[list[str], list[str], str]:
    """The lines and the fixtures that a request needs first, and a `with` line for it."""
    from flask import has_app_context

    name, value = application
    # A request would share a fixture's context, where Flask-Login keeps the first user that it saw.
    block = f"with {name}.app_context():" if has_app_context() else ""
    if route.method != "GET" and "flask_wtf" in sys.modules and value.config.get("WTF_CSRF_ENABLED", True):
        return [f'monkeypatch.setitem({name}.config, "WTF_CSRF_ENABLED", False)'], ["monkeypatch"], block
    return [], [], block


def facts(_member: Member) -> list[tuple[str, str]]:
    """Expressions for what else a response tells, each with a name for it."""
    return [("flashed", "flashed_messages({client})")]


HELPERS = {
    "flashed_messages": """def flashed_messages(client):
    with client.session_transaction() as session:
        return session.get("_flashes", [])"""
}


def context(_response: Any, _keys: Sequence[str]) -> dict[str, Any]:
    return {}
