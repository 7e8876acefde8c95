"""Keeps the last requests of the running test, in case it fails."""

from __future__ import annotations

import weakref
from collections import deque
from copy import copy
from traceback import walk_tb
from types import CodeType

from whotests_frameworks.requests import Request, subscribe

MOST_REQUESTS = 20


class Logged:
    """A request, without what would keep a view's session or connection alive."""

    def __init__(self, request: Request) -> None:
        error = request.error
        self.request = copy(request)
        self.response = weakref.ref(request.response) if request.response is not None else lambda: None
        self.request.response = None
        self.is_from_setup = False
        #: For an exception that stands for a status: its class, its message and its stack.
        self.refusal: tuple[str, str, list[tuple[CodeType, int]]] | None = None
        # One that was raised during another, such as a failed query, is kept for the sake of that one.
        if error is not None and request.status < 500 and error.__context__ is None:
            # `str` might run the project's code. Werkzeug's errors have a description.
            texts = (*error.args[:1], vars(error).get("description"))
            message = next((text for text in texts if type(text) is str), "")
            places = [
                (frame.f_code, line) for frame, line in walk_tb(request.traceback or error.__traceback__)
            ]
            self.refusal = type(error).__name__, message, places
            self.request.error = self.request.traceback = None


requests: deque[Logged] = deque(maxlen=MOST_REQUESTS)


def keep_requests() -> None:
    subscribe(lambda request: requests.append(Logged(request)))


def end_phase(phase: str) -> None:
    if phase != "setup":
        requests.clear()
    for logged in requests:
        logged.is_from_setup = True
