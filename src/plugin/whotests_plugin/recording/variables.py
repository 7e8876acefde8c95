"""Reports the names of the environment variables that the project's code reads. It never looks at a value."""

from __future__ import annotations

import sys

from whotests_core.unpatched import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    from ..project import Project

# os.environ and os.getenv are written in these.
MAPPING_MODULES = frozenset(["os", "collections.abc", "_collections_abc"])
# How many frames of a library, such as django-environ, may lie between the project's code and os.environ.
LIBRARY_DEPTH = 8


class Variables:
    def __init__(self, project: Project, on_read: Callable[[str], None]) -> None:
        self._project = project
        self._on_read = on_read

    def start(self) -> None:
        for name in ("environ", "environb"):
            if hasattr(getattr(os, name, None), "encodekey"):
                self._observe(getattr(os, name))

    def _observe(self, environ: Any) -> None:
        """Wraps the two functions that convert names, so that os.environ keeps its identity and its class."""
        encode, decode, read, current_frame = environ.encodekey, environ.decodekey, self._read, sys._getframe
        # Going through os.environ gives out these very objects, which tells them from names in the code.
        listed: dict[Any, Any] = {}

        def decodekey(key: Any) -> Any:
            if key not in listed:
                listed[key] = decode(key)
            return listed[key]

        def encodekey(name: Any) -> Any:
            key, frame = encode(name), current_frame(1)
            if frame.f_code.co_name == "__getitem__":
                try:  # noqa: SIM105 (importing contextlib would slow the start of every subprocess)
                    read(name, listed.get(key) is name, frame)
                except Exception:
                    pass
            return key

        environ.encodekey, environ.decodekey = encodekey, decodekey

    def _read(self, given: str | bytes, is_listed: bool, frame: FrameType) -> None:
        """A read by a library, or as part of a copy of all variables, counts only if the project names it."""
        above: FrameType | None = caller_frame(frame)
        for depth in range(LIBRARY_DEPTH):
            if above is None or above.f_globals.get("__name__", "").startswith(("_pytest.", "whotests_")):
                return
            code = above.f_code
            if self._project.source_of(code.co_filename):
                name = os.fsdecode(given)
                if (depth == 0 and not is_listed) or is_named_in(code, name):
                    self._on_read(name)
                return
            above = above.f_back


def caller_frame(frame: FrameType) -> FrameType:
    while frame.f_back and frame.f_globals.get("__name__") in MAPPING_MODULES:
        frame = frame.f_back
    return frame


def is_named_in(code: CodeType, name: str) -> bool:
    """Whether the code holds the name, or a prefix of it such as `APP_`, as a string."""
    return any(
        type(text) is str and (text == name or (len(text) > 1 and text[-1] == "_" and name.startswith(text)))
        for text in code.co_consts
    )
