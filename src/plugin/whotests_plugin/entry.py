"""What a process that WhoTests starts does: it reads the set-up, forks, and runs pytest."""

from __future__ import annotations

import atexit
import os
import runpy
import sys
from typing import TYPE_CHECKING

from whotests_core.channel import Channel

from .supervisor import CAN_FORK, fork, supervise, supervise_by_thread

if TYPE_CHECKING:
    from .protocol import Done, Event, Setup

OLDEST_PYTEST = 7
NO_STATUS = -1


def main() -> None:
    channel: Channel[Event] = Channel()
    setup: Setup | None = channel.receive()
    if setup is None:
        return
    forks = CAN_FORK and setup["fork"]
    request = None if setup["warm"] else channel.receive()
    if not setup["warm"]:
        if request is None:
            return
        if forks and (pid := fork(channel)):
            supervise(pid, channel)
            os._exit(0)

    done: Done = {"event": "done", "status": NO_STATUS, "patterns": []}
    # Registered first, so that it runs after the handlers of the project and of other plugins.
    atexit.register(announce_end, channel, done)
    from .launch import Launch, waiting

    launch = Launch(setup["root"], setup["record"], channel)
    waiting.append(launch)
    if request is None:
        from .warm import WarmStart

        launch.warm_start = WarmStart(launch, channel, forks, done)
    else:
        launch.request = request
        if not forks:
            supervise_by_thread(channel, launch.stack_file)
    if not has_pytest(channel):
        sys.exit(2)

    sys.argv[1:] = ["-p", "whotests_plugin.plugin", *setup["args"]]
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        done["status"] = int(end.code) if isinstance(end.code, int) else 1
        channel.send({"event": "exiting"})
        raise


def has_pytest(channel: Channel[Event]) -> bool:
    try:
        import pytest
    except ModuleNotFoundError as error:
        if error.name != "pytest":
            raise
        channel.send({"event": "unfit", "pytest": None, "executable": sys.executable})
        return False
    major = getattr(pytest, "__version__", "").partition(".")[0]
    if major.isdigit() and 0 < int(major) < OLDEST_PYTEST:
        channel.send({"event": "unfit", "pytest": pytest.__version__, "executable": sys.executable})
        return False
    return True


def announce_end(channel: Channel[Event], done: Done) -> None:
    """Lets WhoTests use the results without waiting for the interpreter to shut down."""
    if done["status"] != NO_STATUS:
        for stream in (sys.stdout, sys.stderr):
            if stream and not getattr(stream, "closed", False):
                stream.flush()
        if sys.platform == "win32":
            from whotests_core.windows_job import let_descendants_live

            let_descendants_live()
        channel.send(done)
