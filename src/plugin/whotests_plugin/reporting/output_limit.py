"""Keeps a test that prints without end from filling memory: pytest reads all that it captured."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest
from whotests_core.unpatched import os

if TYPE_CHECKING:
    from ..protocol import Sender


FLOOD_BYTES, KEPT_BYTES = 32 << 20, 32 << 10


def limit_captured_output(config: pytest.Config, sender: Sender) -> None:
    capturing = getattr(config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None)
    for stream in (getattr(capturing, "out", None), getattr(capturing, "err", None)):
        if type(stream).__name__ == "FDCapture":
            limit(stream, sender)


def limit(capture: Any, sender: Sender) -> None:
    file, snap = capture.tmpfile, capture.snap
    descriptor = file.fileno()

    def bounded_snap() -> Any:
        size = os.lseek(descriptor, 0, os.SEEK_END)
        if size == 0:
            return ""
        if size > FLOOD_BYTES:
            sender.send({"event": "flood", "bytes": size})
            file.buffer.seek(size - KEPT_BYTES)
            end = file.buffer.read(KEPT_BYTES)
            file.buffer.seek(KEPT_BYTES)
            file.buffer.write(b"\n[...]\n" + end)
            file.buffer.truncate()
        return snap()

    capture.snap = bounded_snap
