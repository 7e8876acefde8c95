"""Closes what an import or a set-up left open, where jobs can do without it or open it anew."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterable
from typing import NamedTuple

from whotests_frameworks import adapters
from whotests_sandbox.descriptors import close_outlets, open_descriptors
from whotests_sandbox.hook import path_of_descriptor


class Closed(NamedTuple):
    #: SQLite files.
    databases: list[str]
    #: Files that were open for appending. What jobs write to them goes nowhere.
    logs: list[str]


def is_sqlite(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(16) == b"SQLite format 3\0"
    return False


def close_for_forking(descriptors: Iterable[int]) -> Closed | None:
    """None when jobs would have to share one of them."""
    import fcntl

    before = {each: status for each, status in open_descriptors().items() if each in descriptors}
    paths = {
        each: path_of_descriptor(each) for each, status in before.items() if stat.S_ISREG(status.st_mode)
    }
    for framework, part in adapters.parts("database").items():
        with adapters.guarded(framework):
            part.close_connections()
    left = {each for each in open_descriptors() if each in before and not stat.S_ISCHR(before[each].st_mode)}
    if not all(each in paths and fcntl.fcntl(each, fcntl.F_GETFL) & os.O_APPEND for each in left):
        return None
    if not all(os.path.isfile(paths[each]) for each in left):
        return None
    close_outlets(left)
    return Closed(sorted(set(filter(is_sqlite, paths.values()))), [paths[each] for each in left])
