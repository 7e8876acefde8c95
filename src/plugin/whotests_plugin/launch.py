"""What a process sets up before pytest starts, for the plugin to find."""

from __future__ import annotations

import faulthandler
import os
from typing import TYPE_CHECKING

from whotests_core.channel import Channel, decode
from whotests_frameworks import adapters

from .bytecode import distrust_racy_bytecode
from .project import Project
from .recording.recorder import Recorder
from .reporting.request_log import keep_requests
from .supervisor import answer_stack_requests

if TYPE_CHECKING:
    from .protocol import Event, Request
    from .warm import WarmStart

# Tells pytest-xdist's workers how to record.
WORKER_VARIABLE = "WHOTESTS_WORKER"


class Launch:
    def __init__(self, root: str, record: str | bool, channel: Channel[Event] | None) -> None:
        """A pytest-xdist worker has no channel."""
        self.channel = channel
        self.project = Project(root)
        adapters.project_checks.append(self.project.path_of)
        self.record = record
        self.request: Request = {}
        self.warm_start: WarmStart | None = None
        self.stack_file = os.dup(2)
        faulthandler.enable(self.stack_file)
        answer_stack_requests(self.stack_file)
        keep_requests()
        distrust_racy_bytecode(self.project)
        self.recorder = Recorder(self.project, self.record == "branches") if self.record else None


# Left here for the plugin, which pytest imports by name and so cannot be given arguments.
waiting: list[Launch] = []


def prepare_worker() -> None:
    setup = os.environ.pop(WORKER_VARIABLE, None)
    if setup and not waiting:
        waiting.append(Launch(**decode(setup), channel=None))
