"""Calls from the project into pandas, so that a chain of them shows what each did to the rows."""

from __future__ import annotations

from inspect import CO_VARARGS
from types import CodeType, FrameType, FunctionType
from typing import Any

from .snapshot import Snapshot
from .steps import Recorder

_NAMES = {"__getitem__": "[…]"}


def may_link(code: CodeType) -> bool:
    name = code.co_name
    is_public = name[0] not in "_<" or name in _NAMES
    return is_public and "/pandas/" in code.co_filename.replace("\\", "/")


class Links:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._open: dict[int, tuple[str, Snapshot]] = {}

    def enter(self, frame: FrameType) -> bool:
        """Whether the call is a link, whose result `leave` must be given."""
        self._open.pop(id(frame), None)
        if not self._recorder.is_recording(frame.f_back):
            return False
        code, variables = frame.f_code, frame.f_locals
        first: Any = variables.get(code.co_varnames[0]) if code.co_varnames else None
        if not code.co_argcount and code.co_flags & CO_VARARGS and type(first) is tuple:
            first = first[0] if first else None
        if code.co_name == "__getitem__" and type(first).__name__.endswith("LocIndexer"):
            first = first.obj
        before = self._recorder.snapshots.of(first)
        if not _is_table(before):
            return False
        # pandas' decorators call the function that they wrap `func`.
        wrapped = variables.get("func") if code.co_name == "wrapper" else None
        name = wrapped.__name__ if type(wrapped) is FunctionType else code.co_name
        self._open[id(frame)] = (_NAMES.get(name, name), before)
        return True

    def leave(self, frame: FrameType, value: Any) -> None:
        link = self._open.pop(id(frame), None)
        if link and frame.f_back and _is_table(after := self._recorder.snapshots.of(value)):
            self._recorder.link(frame.f_back, *link, after)


def _is_table(snapshot: Snapshot) -> bool:
    return type(snapshot) is tuple and snapshot[0] == "table"
