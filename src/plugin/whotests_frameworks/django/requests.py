"""Observes the requests of Django's handlers: those of the test clients, of WSGI and of ASGI."""

from __future__ import annotations

import sys
from functools import wraps
from types import ModuleType
from typing import Any

from ..adapters import guarded, patches
from ..requests import BODY_LIMIT, Publish, Request
from ..routes import find_route
from .routes import spelled


def observe(publish: Publish) -> None:
    # By the id of each request that is being answered, the exception that Django turned into its response.
    errors: dict[int, BaseException | None] = {}

    def finish(request: Any, response: Any, error: BaseException | None = None) -> None:
        with guarded("django"):
            publish(_describe(request, response, errors.pop(id(request), None) or error))

    @patches("django.core.handlers.exception")
    def _(module: Any) -> None:
        respond = module.response_for_exception

        @wraps(respond)
        def note_error(request: Any, exc: BaseException) -> Any:
            if errors.get(id(request), exc) is None:
                errors[id(request)] = exc
            return respond(request, exc)

        module.response_for_exception = note_error

    @patches("django.core.handlers.base")
    def _(module: ModuleType) -> None:
        handler = module.BaseHandler
        get_response, get_response_async = handler.get_response, handler.get_response_async

        @wraps(get_response)
        def observed(self: Any, request: Any) -> Any:
            errors[id(request)] = None
            try:
                response = get_response(self, request)
            except Exception as error:
                finish(request, None, error)
                raise
            finish(request, response)
            return response

        @wraps(get_response_async)
        async def observed_async(self: Any, request: Any) -> Any:
            errors[id(request)] = None
            try:
                response = await get_response_async(self, request)
            except Exception as error:
                finish(request, None, error)
                raise
            finish(request, response)
            return response

        handler.get_response, handler.get_response_async = observed, observed_async


def _describe(request: Any, response: Any, error: BaseException | None) -> Request:
    seen = Request(request.method, request.path, request.META.get("QUERY_STRING", ""))
    seen.content_type, seen.body = request.META.get("CONTENT_TYPE", ""), _body_of(request)[:BODY_LIMIT]
    seen.error, seen.response = error, response
    match = request.resolver_match
    resolver = sys.modules["django.urls"].get_resolver(getattr(request, "urlconf", None))
    seen.application, seen.view = resolver, match and match.func
    seen.route = find_route(
        "django", resolver, request.method, request.path_info, spelled(match.route) if match else ""
    )
    if response is not None:
        seen.status = response.status_code
        seen.response_headers = {name.lower(): value for name, value in response.items()}
        if not response.streaming and getattr(response, "is_rendered", True):
            seen.response_body = response.content[:BODY_LIMIT]
    return seen


def _body_of(request: Any) -> bytes:
    """The test client's payload keeps its content after it has been read."""
    payload = getattr(request.META.get("wsgi.input"), "_FakePayload__content", None)
    body: bytes = payload.getvalue() if payload and not payload.closed else vars(request).get("_body", b"")
    return body
