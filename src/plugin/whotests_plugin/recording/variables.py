"""Reports the names of the environment variables that the project's code reads. It never looks at a value."""

from __future__ import annotations

import sys

from whotests_core.unpatched import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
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
        # Code that goes through all variables, as `dict(os.environ)` does, depends on those that it names.
        self._listing: set[CodeType] = set()

    def start(self) -> None:
        """Replaces the dictionary behind os.environ, so that os.environ keeps its identity and its class."""
        read, listed, current_frame = self._read, self._listed, sys._getframe

        class Data(dict):  # type: ignore[type-arg]
            def __getitem__(self, key: Any) -> Any:
                try:  # noqa: SIM105 (importing contextlib would slow the start of every subprocess)
                    read(key, current_frame(1))
                except Exception:
                    pass
                return dict.__getitem__(self, key)

            def __iter__(self) -> Iterator[Any]:
                listed(current_frame(1))
                return dict.__iter__(self)

            def __reduce__(self) -> tuple[Any, ...]:
                return dict, (dict(self.items()),)

        if type(getattr(os.environ, "_data", None)) is dict:
            data = Data(os.environ._data)  # type: ignore[attr-defined]
            for mapping in (os.environ, getattr(os, "environb", os.environ)):
                mapping._data = data  # type: ignore[union-attr]

    def _listed(self, frame: FrameType) -> None:
        self._listing.add(caller_frame(frame).f_code)

    def _read(self, key: str | bytes, frame: FrameType) -> None:
        above: FrameType | None = caller_frame(frame)
        for depth in range(LIBRARY_DEPTH):
            if above is None or above.f_globals.get("__name__", "").startswith(("_pytest.", "whotests_")):
                return
            code = above.f_code
            if self._project.source_of(code.co_filename):
                name = os.fsdecode(key)
                if (depth == 0 and code not in self._listing) or is_named_in(code, name):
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
