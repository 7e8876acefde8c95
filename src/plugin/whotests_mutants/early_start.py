"""A worker imports the project while its tests are being recorded. The import must not disturb them."""

from __future__ import annotations

import tempfile
from types import FrameType

from whotests_core.channel import Channel
from whotests_core.unpatched import os
from whotests_plugin.project import Project
from whotests_sandbox.effects import FILE, Effect, is_within
from whotests_sandbox.hook import Hook
from whotests_sandbox.learned import is_cache

from .protocol import Event


class EarlyStart:
    """Ends the worker before its first effect outside its process, such as emptying a test database.

    It cannot wait and go on, since the tests may then have removed files that it has seen.
    """

    def __init__(self, channel: Channel[Event], project: Project) -> None:
        self._channel, self._project, self._temporary = channel, project, tempfile.gettempdir()
        # As if fenced, so that it wraps none of Python's functions.
        self._hook = Hook(fenced=True)
        self._hook.install()
        self._hook.check = self._check

    def _check(self, effect: Effect, _: FrameType) -> None:
        target = effect.target
        is_temporary = is_within(target, self._temporary) and not is_within(target, self._project.root)
        if not is_cache(effect) and not (effect.kind == FILE and is_temporary and effect.verb == "create"):
            self._channel.send({"event": "hello", "unfenced": "", "wasTooEarly": True})
            os._exit(0)

    def end(self) -> None:
        self._hook.check = None
