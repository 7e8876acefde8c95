"""Where each coroutine is waiting. The stack of a hung async test shows only its event loop.

Coroutines are found among the garbage collector's objects, so any loop in any thread will do.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import Any

from whotests_core.unpatched import os

MOST_CHAINS = 50
# Each kind's frame, and what it waits for.
LINKS: dict[type, tuple[str, str]] = {
    CoroutineType: ("cr_frame", "cr_await"),
    GeneratorType: ("gi_frame", "gi_yieldfrom"),
    AsyncGeneratorType: ("ag_frame", "ag_await"),
}
WRAPPERS = ("async_generator_asend", "async_generator_athrow", "coroutine_wrapper", "anext_awaitable")


def print_awaits(fd: int) -> None:
    """In faulthandler's form, for src/runner/stack.ts."""
    blocks = {
        "Awaiting (most recent call first):\n" + "".join(map(_line, reversed(chain))): None
        for chain in pending_awaits()
    }
    os.write(fd, "".join(["\n", *list(blocks)[:MOST_CHAINS], "End of awaits\n"]).encode())


def _line(frame: FrameType) -> str:
    return f'  File "{frame.f_code.co_filename}", line {frame.f_lineno} in {frame.f_code.co_name}\n'


def pending_awaits() -> list[list[FrameType]]:
    """One chain for each task, outermost frame first. Those that a thread runs to their end come first."""
    waiting = [each for each in gc.get_objects() if type(each) is CoroutineType and each.cr_await is not None]
    chains = [list(_links(each)) for each in waiting]
    awaited = {id(link) for chain in chains for link in chain[1:]}
    held = {id(value) for frame in _thread_frames() for value in frame.f_locals.values()}
    roots = sorted((c for c in chains if id(c[0]) not in awaited), key=lambda chain: id(chain[0]) not in held)
    return [[frame for link in chain if (frame := getattr(link, LINKS[type(link)][0]))] for chain in roots]


def _links(link: Any) -> Iterator[Any]:
    while link is not None:
        if type(link) in LINKS:
            yield link
            link = getattr(link, LINKS[type(link)][1])
        elif type(link).__name__ in WRAPPERS:
            link = next(iter(gc.get_referents(link)), None)
        else:
            return


def _thread_frames() -> Iterator[FrameType]:
    frame: FrameType | None
    for frame in sys._current_frames().values():
        while frame is not None:
            if frame.f_code.co_name == "run":
                yield frame
            frame = frame.f_back
