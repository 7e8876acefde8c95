"""Lanes and jobs as forks of one warm process."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import select
import shutil
import signal
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from whotests_plugin.channel import Channel

from .lanes import Home, Lane, Lines, Place, begin, kill_group, requests
from .protocol import Job, Refused, Setup


class _Forked:
    def __init__(self, pid: int, pipe: int) -> None:
        self._pid, self._pipe = pid, pipe
        self._status: int | None = None

    def ended(self, seconds: float) -> bool:
        if select.select([self._pipe], [], [], seconds)[0]:
            return True
        # A process that it started may still hold the pipe.
        pid, status = os.waitpid(self._pid, os.WNOHANG)
        self._status = status if pid else None
        return pid != 0

    def finish(self) -> int:
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)  # It may not have made its group yet.
        kill_group(self._pid)
        os.close(self._pipe)
        return os.waitstatus_to_exitcode(
            os.waitpid(self._pid, 0)[1] if self._status is None else self._status
        )


class Forked(NamedTuple):
    """What a job's own process starts with."""

    job: Job
    place: Place
    prepared: Any
    #: Written to when the job is done.
    pipe: int


def serve_by_forking(
    channel: Channel, setup: Setup, hello: dict[str, Any], prepare: Callable[[Job], Any]
) -> Forked:
    """Serves until standard input closes, then exits. It returns in each job's process, and only there."""
    home = begin(channel, setup, hello)
    # A collection would write to every object, and so copy every page that the processes share.
    gc.freeze()
    pipes, pids = [], []
    for number in range(setup["lanes"]):
        reading, writing = os.pipe()
        pipes.append(os.fdopen(writing, "wb"))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About the threads of plugins, which no job needs.
            pids.append(os.fork())
        if pids[-1] == 0:
            for pipe in pipes:
                pipe.close()
            channel.adopt()
            try:
                return _fork_jobs(channel, number, home, reading, prepare)
            except BaseException:
                os._exit(1)
        os.close(reading)

    def end(*_: object) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with contextlib.suppress(OSError):
            for pipe in pipes:
                os.close(pipe.fileno())
            for pid in pids:
                os.waitpid(pid, 0)
        shutil.rmtree(home.folder, ignore_errors=True)
        os._exit(0)

    # A lane that died would leave its job unanswered for ever.
    signal.signal(signal.SIGCHLD, end)
    try:
        for number, job in requests(channel):
            pipes[number].write(job)
            pipes[number].flush()
    finally:
        end()
    raise AssertionError


def _fork_jobs(
    channel: Channel, number: int, home: Home, inbox: int, prepare: Callable[[Job], Any]
) -> Forked:
    import fcntl

    turn = os.open(os.path.join(home.folder, "output.lock"), os.O_RDWR | os.O_CREAT)

    def send(line: bytes) -> None:
        fcntl.lockf(turn, fcntl.LOCK_EX)
        with contextlib.suppress(OSError):
            channel.send_text(line.decode())
        fcntl.lockf(turn, fcntl.LOCK_UN)

    lane = Lane(number, home, Lines(inbox), send)
    for job in lane.jobs():
        try:
            prepared = prepare(job)
        except Exception as error:
            refusal = (
                error.args if isinstance(error, Refused) else ("invalid", f"{type(error).__name__}: {error}")
            )
            lane.reply("done", json.dumps(["refused", *refusal]).encode())
            continue
        reading, writing = os.pipe()
        pid = os.fork()
        if pid == 0:
            os.setpgid(0, 0)
            return Forked(job, lane.place, prepared, writing)
        os.close(writing)
        lane.watch(_Forked(pid, reading), job)
    os._exit(0)
