"""Chains of methods that are written in C, as in `text.strip().lower()`. Only sys.monitoring reports those.

It does not say what such a method returns, but that is the `self` of the next one.
"""

from __future__ import annotations

from dis import opmap
from types import CodeType, FrameType, MethodDescriptorType
from typing import Any

from .snapshot import Snapshot
from .steps import Recorder

_CALLS = bytes(opmap[name] for name in ("CALL", "CALL_KW") if name in opmap)
_LOAD_ATTR = opmap["LOAD_ATTR"]


def has_chain(code: CodeType) -> bool:
    operations = code.co_code[::2].replace(b"\0", b"")  # Zeros are the instructions' caches.
    return any(bytes([call, _LOAD_ATTR]) in operations for call in _CALLS)


def _next_method(code: CodeType, offset: int) -> str | None:
    """The method that is looked up on the result of the call at `offset`."""
    instructions, at = code.co_code, offset + 2
    while not instructions[at]:
        at += 2
    is_method = instructions[at] == _LOAD_ATTR and instructions[at + 1] & 1
    return code.co_names[instructions[at + 1] >> 1] if is_method else None


class MethodChains:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        #: By frame: the offset, the name and the `self` of a call, and the method that follows it.
        self._open: dict[int, tuple[int, str, Snapshot, str]] = {}

    def call(self, frame: FrameType, offset: int, method: Any, receiver: Any) -> None:
        if type(method) is not MethodDescriptorType or not self._recorder.is_recording(frame):
            return
        name, following = method.__name__, _next_method(frame.f_code, offset)
        earlier = self._open.get(id(frame))
        continues = earlier is not None and earlier[3] == name and earlier[0] < offset
        value = self._recorder.snapshots.of(receiver) if continues or following else None
        if earlier and continues:
            del self._open[id(frame)]
            self._recorder.link(frame, earlier[1], earlier[2], value)
        if following:
            self._open[id(frame)] = (offset, name, value, following)

    def forget(self, frame: FrameType) -> None:
        self._open.pop(id(frame), None)
