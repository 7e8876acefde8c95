"""Tells subscribers of each request that an application has answered in this process.

The `requests` part of an adapter has `observe(publish)`, which makes the framework publish its requests.
"""

from __future__ import annotations

from collections.abc import Callable
from types import TracebackType
from typing import Any

from . import adapters
from .routes import Route

# Bodies are cut to this many bytes.
BODY_LIMIT = 256 * 1024


class Request:
    """A request and its response."""

    def __init__(self, method: str, path: str, query: str) -> None:
        #: As routes.py means it.
        self.application: Any = None
        self.method = method
        self.path = path
        self.query = query
        self.content_type = ""
        #: Like `response_body`, empty if getting it would use up a stream that the application reads.
        self.body = b""
        #: None if no route takes this method and path.
        self.route: Route | None = None
        #: What the framework called, if it came that far.
        self.view: Any = None
        #: 500 if an exception left the application before it answered.
        self.status = 500
        #: By their names in lower case.
        self.response_headers: dict[str, str] = {}
        self.response_body = b""
        #: Django's or Flask's own object.
        self.response: Any = None
        #: What the server raised. That may be what stands for a status, such as Http404.
        self.error: BaseException | None = None
        #: Where that was raised, if the framework takes the traceback from an error that it has handled.
        self.traceback: TracebackType | None = None


Publish = Callable[[Request], None]
_subscribers: list[Publish] = []


def subscribe(subscriber: Publish) -> None:
    """
    `subscriber` is called on the server's thread, before the client gets its answer. Subscribe before the
    project is imported: an application that exists by then may hold on to the framework's unobserved methods.
    """
    _subscribers.append(subscriber)
    if len(_subscribers) == 1:
        adapters.when_imported("requests", lambda part: part.observe(_publish))


def _publish(request: Request) -> None:
    for subscriber in _subscribers:
        subscriber(request)
