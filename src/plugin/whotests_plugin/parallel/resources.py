"""Sees the files that code changes and the addresses that it uses, which two workers must not use at once."""

from __future__ import annotations

from whotests_core import audit
from whotests_core.unpatched import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    from ..project import Project

#: The kind of the notes. A note is a path, relative where it is in the workspace, or `port N`.
RESOURCE = "resource"

_WRITES = os.O_WRONLY | os.O_RDWR
#: Parts of paths that are each process's own, or that are safe to share.
_HARMLESS = (
    "pytest-of-",
    "whotests-",
    "__pycache__",
    ".pytest_cache",
    ".hypothesis",
    ".coverage",
    "/dev/",
    "/proc/",
)


class Resources:
    def __init__(self, project: Project, on_note: Callable[[str, str], None]) -> None:
        self._project, self._on_note = project, on_note
        #: The names that `tempfile` has made up.
        self._temporary: set[str] = set()

    def start(self) -> None:
        audit.listen("open", lambda args, _: self._change(args[0]) if args[2] & _WRITES else None)
        audit.listen("os.rename", lambda args, _: self._change(args[1], args[3]))
        audit.listen("os.mkdir", lambda args, _: self._change(args[0], args[2]))
        audit.listen("shutil.rmtree", lambda args, _: self._change(args[0]))
        for event in ("os.remove", "os.rmdir"):
            audit.listen(event, lambda args, _: self._change(*args))
        for event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
            audit.listen(event, lambda args, _: self._temporary.add(os.path.basename(os.fsdecode(args[0]))))
        for event in ("socket.bind", "socket.connect"):
            audit.listen(event, self._use_address)

    def use_database(self, path: str) -> None:
        self._change(path)

    def _change(self, name: Any, folder_descriptor: int = -1) -> None:
        if isinstance(name, int) or folder_descriptor != -1:
            return
        path = os.path.abspath(os.fsdecode(name))
        own = self._project.path_of(path)
        if not any(part in (own or path) for part in _HARMLESS) and self._temporary.isdisjoint(
            path.split(os.sep)
        ):
            self._on_note(RESOURCE, own or path)

    def _use_address(self, args: tuple[Any, ...], _: FrameType) -> None:
        address = args[1]
        if not isinstance(address, tuple):
            self._change(address)
        elif address[1]:
            self._on_note(RESOURCE, f"port {address[1]}")
