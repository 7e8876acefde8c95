"""FastAPI's endpoints for test generation: which there are, and how a test requests one."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from ..descriptions import Field, Member, Route, field_of_schema

QUERY = "params"
LOCATION = 'response.headers["location"]'
TEXT = "response.text"
JSON = "response.json()"


def is_application(value: object) -> bool:
    from fastapi import FastAPI

    return isinstance(value, FastAPI)


def routes(application: Any, is_wanted: Callable[[Any, type | None, str], bool]) -> list[Route]:
    from fastapi import routing

    # Newer versions keep an included router whole, and list its routes on request.
    every = getattr(routing, "iter_route_contexts", iter)(application.routes)
    return [
        _route_of(each, method)
        for each in every
        if getattr(each, "dependant", None) and is_wanted(each.endpoint, None, each.path_format)
        for method in sorted(set(getattr(each, "methods", None) or ()) - {"HEAD", "OPTIONS"})
    ]


def _route_of(source: Any, method: str) -> Route:
    from fastapi.openapi.utils import get_openapi

    path = source.path_format
    document = get_openapi(title="", version="1", routes=[source]) if source.include_in_schema else {}
    operation = document.get("paths", {}).get(path, {}).get(method.lower(), {})
    declared: dict[str, dict[str, Field]] = {"path": {}, "query": {}}
    for each in operation.get("parameters", ()):
        made = field_of_schema(each["name"], each["schema"], document, each.get("required", False))
        declared.get(each["in"], {})[made.name] = made
    parameters = [declared["path"].get(name, Field(name)) for name in re.findall(r"{(\w+)}", path)]
    route = Route(method, path, "", parameters, source.endpoint, query=[*declared["query"].values()])
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        route.body, route.is_json = field_of_schema("", content["schema"], document), "json" in media_type
    return route


def url(*_: object) -> None:
    return None


def name_of(*_: object) -> None:
    return None


def body_arguments(payload: str, is_json: bool, _is_api_client: bool) -> list[str]:
    return [f"{'json' if is_json else 'data'}={payload}"]


def default_client(_route: Route, application: str, member: Member) -> tuple[list[str], list[str], bool]:
    return [f"client = {member('fastapi.testclient', 'TestClient')}({application})"], [], False


def log_in(*_: object) -> None:
    return None


def preparation(*_: object) -> tuple[list[str], list[str], str]:
    return [], [], ""


def facts(_member: Member) -> list[tuple[str, str]]:
    return []


def context(_response: Any, _keys: Sequence[str]) -> dict[str, Any]:
    return {}
