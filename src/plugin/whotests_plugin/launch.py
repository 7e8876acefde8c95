"""What a process sets up before pytest starts, for the plugin to find."""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
from typing import TYPE_CHECKING, Protocol

from whotests_core.channel import Channel, Message, decode

from .bytecode import distrust_racy_bytecode
from .project import Project
from .recording.recorder import Recorder

if TYPE_CHECKING:
    from .warm import Standby

# Tells pytest-xdist's workers how to record.
WORKER_VARIABLE = "WHOTESTS_WORKER"


class Outlet(Protocol):
    def send(self, message: Message) -> None: ...

    def hold(self, message: Message) -> None: ...


class Launch:
    def __init__(self, setup: Message, channel: Channel | None) -> None:
        """A worker has no channel."""
        self.channel = channel
        self.project = Project(setup["root"])
        self.record: str | bool = setup["record"]
        self.request: Message = {}
        self.standby: Standby | None = None
        self.stack_file = os.dup(2)
        faulthandler.enable(self.stack_file)
        if sys.platform != "win32":
            # A signal that nothing else uses, and that harms no process that lacks the handler.
            faulthandler.register(signal.SIGURG, self.stack_file)
        distrust_racy_bytecode(self.project)
        self.recorder = Recorder(self.project, self.record == "branches") if self.record else None


waiting: list[Launch] = []


def prepare_worker() -> None:
    setup = os.environ.pop(WORKER_VARIABLE, None)
    if setup and not waiting:
        waiting.append(Launch(decode(setup), None))
