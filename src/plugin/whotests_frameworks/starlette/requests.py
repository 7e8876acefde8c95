"""Observes the requests of Starlette and FastAPI applications, at the ASGI call."""

from __future__ import annotations

from contextvars import ContextVar
from functools import wraps
from types import ModuleType
from typing import Any

from ..adapters import guarded, patches
from ..requests import BODY_LIMIT, Publish, Request
from ..routes import find_route
from .routes import WEBSOCKET

# The statuses with which a server answers a WebSocket's handshake.
HANDSHAKES = {"websocket.accept": 101, "websocket.close": 403}

_current: ContextVar[Request | None] = ContextVar("whotests_request", default=None)


def observe(publish: Publish) -> None:
    @patches("starlette._exception_handler")
    def _(module: Any) -> None:
        find_handler = module._lookup_exception_handler

        @wraps(find_handler)
        def note_error(handlers: Any, error: Exception) -> Any:
            """A handler or a middleware may turn the error into a response."""
            if seen := _current.get():
                seen.error, seen.traceback = error, error.__traceback__
            return find_handler(handlers, error)

        module._lookup_exception_handler = note_error

    @patches("starlette.applications")
    def _(module: ModuleType) -> None:
        call = module.Starlette.__call__

        @wraps(call)
        async def observed(self: Any, scope: Any, receive: Any, send: Any) -> None:
            # An application that is mounted in another finds that one in the scope.
            if scope.get("type") not in ("http", "websocket") or scope.get("app", self) is not self:
                await call(self, scope, receive, send)
                return
            query = scope.get("query_string", b"").decode("latin-1")
            seen = Request(scope.get("method", WEBSOCKET), scope.get("path", ""), query)
            path, has_status = seen.path.removeprefix(scope.get("root_path", "")), False

            async def observed_receive() -> Any:
                message = await receive()
                with guarded("starlette"):
                    seen.body += (message.get("body") or b"")[: BODY_LIMIT - len(seen.body)]
                return message

            async def observed_send(message: Any) -> None:
                nonlocal has_status
                with guarded("starlette"):
                    status = message.get("status") or HANDSHAKES.get(message["type"])
                    if status and not has_status:
                        seen.status, has_status = int(status), True
                        seen.response_headers = _headers_of(message)
                    room = BODY_LIMIT - len(seen.response_body)
                    seen.response_body += (message.get("body") or b"")[:room]
                await send(message)

            _current.set(seen)
            try:
                await call(self, scope, observed_receive, observed_send)
            except Exception as error:
                seen.error, seen.traceback = error, None
                raise
            finally:
                _current.set(None)
                with guarded("starlette"):
                    seen.content_type = _headers_of(scope).get("content-type", "")
                    seen.application, seen.view = self, scope.get("endpoint")
                    seen.route = find_route("starlette", self, seen.method, path)
                    publish(seen)

        module.Starlette.__call__ = observed


def _headers_of(message: Any) -> dict[str, str]:
    pairs = message.get("headers")
    # Any other iterable may be one that can be read only once.
    pairs = pairs if isinstance(pairs, (list, tuple)) else ()
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in pairs}
