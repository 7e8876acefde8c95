"""Keeps stale bytecode from running.

A .pyc is trusted by its source's size and its time in whole seconds, so a quick edit that keeps the length
runs the old code. Such a .pyc is made unreadable, and the importer compiles the source and replaces it.
"""

from __future__ import annotations

from whotests_core import audit
from whotests_core.unpatched import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from .project import Project

# After this long, a later edit of the source would get a different time in whole seconds.
SETTLED_SECONDS = 2


def distrust_racy_bytecode(project: Project) -> None:
    def on_open(args: tuple[Any, ...], frame: FrameType) -> None:
        reader = frame.f_code.co_name
        if reader != "get_data" and reader != "_read_pyc":
            return
        cached = str(args[0])
        source = source_being_loaded(frame) if cached.endswith(".pyc") else None
        if source and project.source_of(source) and is_racy(source, cached):
            raise audit.Refusal(f"{cached} may be older than its source")

    audit.listen("open", on_open)


def source_being_loaded(frame: FrameType) -> str | None:
    """From the frame of importlib's or pytest's function that reads cached bytecode."""
    module = frame.f_globals.get("__name__")
    if module == "_pytest.assertion.rewrite":
        return str(frame.f_locals["source"])
    if module in ("importlib._bootstrap_external", "_frozen_importlib_external"):
        source: str = frame.f_locals["self"].path
        return source
    return None


def is_racy(source: str, cached: str) -> bool:
    status = os.stat(source)
    # The change time also catches a file that was put back with its old modification time.
    return os.stat(cached).st_mtime < int(max(status.st_mtime, status.st_ctime)) + SETTLED_SECONDS
