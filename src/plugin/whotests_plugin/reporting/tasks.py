"""The exceptions of asyncio tasks that nobody awaited."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from traceback import walk_tb
from typing import Any


def failed_tasks() -> list[Any]:
    """Those that asyncio has not yet logged, since something still refers to them. Empty from Python 3.14."""
    module = sys.modules.get("asyncio.tasks")
    known = getattr(module, "_scheduled_tasks", None) or getattr(module, "_all_tasks", None)
    return [task for task in list(known) if _is_unseen(task)] if known else []


def _is_unseen(task: Any) -> bool:
    return bool(getattr(task, "_log_traceback", False))


def unawaited(error: BaseException, earlier: set[int], records: list[Any]) -> Iterator[BaseException]:
    """`earlier` are the ids of `failed_tasks` when the test began, and `records` is what it logged."""
    for record in records:
        if record.name == "asyncio" and record.exc_info and record.exc_info[1]:
            yield record.exc_info[1]
    tasks = [task for task in failed_tasks() if id(task) not in earlier]
    if sys.version_info >= (3, 14):
        frames = (frame for frame, _ in walk_tb(error.__traceback__))
        loops = [each.f_locals.get("self") for each in frames if each.f_code.co_name == "run_until_complete"]
        kind = getattr(sys.modules.get("asyncio"), "Task", None)
        tasks = [each for each in gc.get_referrers(*loops) if type(each) is kind and _is_unseen(each)]
    for task in tasks:
        # `exception()` would count as seeing it, and asyncio would then log nothing.
        yield task._exception
