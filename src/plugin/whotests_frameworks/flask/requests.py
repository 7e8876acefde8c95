"""Observes the requests of Flask applications, at the WSGI call."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from io import BytesIO
from types import ModuleType
from typing import Any

from ..adapters import guarded, patches
from ..requests import BODY_LIMIT, Publish, Request
from ..routes import find_route

# The request that is being answered, and the rule that Flask chose for it. That is gone when the call ends.
_current: ContextVar[tuple[Request, list[Any]] | None] = ContextVar("whotests_request", default=None)


def observe(publish: Publish) -> None:
    @patches("flask.app")
    def _(module: ModuleType) -> None:
        flask = module.Flask
        call, finalize = flask.wsgi_app, flask.finalize_request

        @wraps(call)
        def observed_call(self: Any, environ: Any, start_response: Any) -> Any:
            seen, rules = Request("", "", ""), [None]
            with guarded("flask"):
                _describe_request(seen, environ)
            before = _current.set((seen, rules))
            try:
                return call(self, environ, start_response)
            except Exception as error:
                seen.error = error
                raise
            finally:
                _current.reset(before)
                with guarded("flask"):
                    _describe_answer(seen, self, rules[0])
                    publish(seen)

        @wraps(finalize)
        def observed_finalize(*args: Any, **kwargs: Any) -> Any:
            response = finalize(*args, **kwargs)
            if seen := _note_rule():
                seen.response = response
            return response

        handlers = _noting_error(flask.handle_user_exception), _noting_error(flask.handle_exception)
        flask.wsgi_app, flask.finalize_request = observed_call, observed_finalize
        flask.handle_user_exception, flask.handle_exception = handlers


def _noting_error(handle: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(handle)
    def observed(*args: Any, **kwargs: Any) -> Any:
        if seen := _note_rule():
            seen.error = sys.exc_info()[1]
        return handle(*args, **kwargs)

    return observed


def _note_rule() -> Request | None:
    if not (current := _current.get()):
        return None
    with guarded("flask"):
        request = sys.modules["flask"].request
        current[1][0] = request.url_rule if request else None
    return current[0]


def _describe_request(seen: Request, environ: Any) -> None:
    seen.method, seen.query = environ.get("REQUEST_METHOD", "GET"), environ.get("QUERY_STRING", "")
    # WSGI passes the bytes of a path as Latin-1.
    seen.path = environ.get("PATH_INFO", "").encode("latin-1", "replace").decode(errors="replace") or "/"
    seen.content_type, stream = environ.get("CONTENT_TYPE", ""), environ.get("wsgi.input")
    if isinstance(stream, BytesIO) and not stream.closed:
        seen.body = stream.getvalue()[:BODY_LIMIT]


def _describe_answer(seen: Request, application: Any, rule: Any) -> None:
    seen.application, seen.view = application, rule and application.view_functions.get(rule.endpoint)
    seen.route = find_route("flask", application, seen.method, seen.path, rule.rule if rule else "")
    if (response := seen.response) is not None:
        seen.status = response.status_code
        seen.response_headers = {name.lower(): value for name, value in response.headers}
        if response.is_sequence:
            seen.response_body = b"".join(response.iter_encoded())[:BODY_LIMIT]
