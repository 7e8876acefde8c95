"""`python -m whotests_mutants`: reads its set-up from standard input, then serves jobs."""

import io
import os
import sys
from typing import Any

from whotests_core.channel import Channel
from whotests_sandbox import fence

from .protocol import Event, Refused
from .spawning import serve_by_spawning


def main() -> int:
    channel = Channel[Event]()
    setup: Any = channel.receive()
    if setup is None:
        return 0
    # A conftest.py may change the working folder.
    setup["root"] = os.path.abspath(setup["root"])
    setup["sandbox"]["folder"] = os.path.abspath(setup["sandbox"]["folder"])
    if "job" not in setup and (setup["stage"] == "spawn" or not hasattr(os, "fork")):
        serve_by_spawning(channel, {**setup, "stage": "spawn"})  # type: ignore[typeddict-item]
        return 0

    import pytest

    from .plugin import Worker

    # As under pytest's capture, which is off: printing can fail on no character.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    worker = Worker(setup, channel)
    if "job" in setup:
        worker.prepare_lane(setup["setting"])
        if setup["entrance"] is not None:
            fence.enter(setup["entrance"])
        trial = worker.take(setup["job"])
        try:
            worker.import_with(trial, worker.patches(trial.job))
        except Refused as refusal:
            trial.refuse(*refusal.args)
    try:
        return pytest.main([*setup["args"], "--capture=no"], plugins=[worker])
    finally:
        if worker.trial:
            # A job that got as far as its tests does not come back here.
            worker.trial.give_up(sys.exc_info()[1] or RuntimeError("pytest stopped before it ran a test"))


sys.exit(main())
