"""What a job asks to have traced. src/trace/protocol.ts declares this, and the answer."""

from __future__ import annotations

from typing import TypedDict


class Focus(TypedDict):
    """Only the steps on these lines of one file are recorded, and the step after each."""

    path: str
    firstLine: int
    lastLine: int
    #: The lines are a whole function, so an expression is evaluated as each call of it ends.
    isFunction: bool


class Request(TypedDict):
    focus: Focus | None
    expression: str | None
    #: The first `head` steps are recorded, and `tail` more from step number `tailFrom` on.
    head: int
    tailFrom: int
    tail: int
    #: On the clock. The test is then stopped.
    seconds: float
    #: How many items of a container, or rows of a table, are kept.
    items: int
