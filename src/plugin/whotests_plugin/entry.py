"""The course of a process that WhoTests starts."""

from __future__ import annotations

import atexit
import os
import runpy
import sys

from whotests_core.channel import Channel, Message

from .supervisor import CAN_FORK, fork, supervise, supervise_by_thread

OLDEST_PYTEST = 7


def main() -> None:
    channel = Channel()
    setup = channel.receive()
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

    ending: Message = {}
    # Registered first, so that it runs after the handlers of the project and of other plugins.
    atexit.register(announce_end, channel, ending)
    from .launch import Launch, waiting

    launch = Launch(setup, channel)
    waiting.append(launch)
    if request is None:
        from .warm import Standby

        launch.standby = Standby(launch, channel, forks, ending)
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
        ending["status"] = int(end.code) if isinstance(end.code, int) else 1
        channel.send({"event": "exiting"})
        raise


def has_pytest(channel: Channel) -> bool:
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


def announce_end(channel: Channel, ending: Message) -> None:
    """WhoTests can get on with the results while the interpreter takes itself apart."""
    if "status" in ending:
        for stream in (sys.stdout, sys.stderr):
            if stream and not getattr(stream, "closed", False):
                stream.flush()
        channel.send({"event": "done", **ending})
