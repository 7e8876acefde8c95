"""Shortens the interpreter's end, most of which goes into freeing a test suite's objects one by one."""

from __future__ import annotations

import gc
import io
from contextlib import suppress
from types import GeneratorType
from typing import Any

from .project import Project

# Their finalizers warn, and close descriptors that the system is about to close anyway.
IDLE_FINALIZERS = ("asyncio", "_asyncio", "socket", "ssl", "subprocess")


def leave_garbage(project: Project) -> None:
    """Spares the last collections, unless one might run a finalizer that does something, such as a flush."""
    # A metaclass of the user's can raise from anywhere. The interpreter then ends as usual.
    with suppress(Exception):
        objects = gc.get_objects()
        kinds = {
            kind
            for kind in set(map(type, objects))
            if hasattr(kind, "__del__") and kind.__module__.partition(".")[0] not in IDLE_FINALIZERS
        }
        if not any(has_last_words(each, project) for each in objects if type(each) in kinds):
            gc.freeze()


def has_last_words(thing: Any, project: Project) -> bool:
    if type(thing) is GeneratorType:
        return thing.gi_frame is not None and project.source_of(thing.gi_code.co_filename) is not None
    if isinstance(thing, io.IOBase):
        return type(thing) not in (io.StringIO, io.BytesIO) and not thing.closed
    return True
