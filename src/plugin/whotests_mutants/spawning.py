"""Lanes as threads, and jobs as new interpreters."""

import contextlib
import functools
import json
import os
import queue
import shutil
import subprocess
import sys
import threading
import traceback

from whotests_core.channel import Channel
from whotests_sandbox.fence import Supervisor

from .lanes import Lane, announce_ready, kill_group, read_orders
from .protocol import Event, Job, Setup


class _Spawned:
    def __init__(self, setup: Setup, job: Job, lane: Lane) -> None:
        supervisor = Supervisor() if lane.setting["fenced"] else None
        self._process = subprocess.Popen(
            [sys.executable, "-m", __package__],
            stdin=subprocess.PIPE,
            start_new_session=True,
            pass_fds=[supervisor.entrance] if supervisor else [],
        )
        if supervisor:
            supervisor.start(lane.admits)
        own = {"job": job, "setting": lane.setting, "entrance": supervisor and supervisor.entrance}
        assert self._process.stdin
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            pipe.write(json.dumps({**setup, **own}).encode() + b"\n")

    def ended(self, seconds: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def finish(self) -> int:
        if sys.platform != "win32":
            kill_group(self._process.pid)
        else:
            self._process.kill()  # Its job object ends its descendants.
        return self._process.wait()


def serve_by_spawning(channel: Channel[Event], setup: Setup) -> None:
    """The slow way, for systems without fork: a new interpreter for each job."""
    worker = announce_ready(channel, setup, {"spawns": True})

    def send(line: bytes) -> None:
        with contextlib.suppress(OSError):
            channel.send_text(line.decode())

    def work(lane: Lane) -> None:
        try:
            for job in lane.jobs():
                lane.run(job, functools.partial(_Spawned, setup, job, lane))
        except Exception:
            # Without its lane, a job would be waited for forever.
            try:
                channel.send({"event": "broken", "cause": traceback.format_exc()})
            finally:
                os._exit(1)

    inboxes: list[queue.Queue[bytes]] = [queue.Queue() for _ in range(setup["lanes"])]
    lanes = [Lane(number, worker, inbox, send) for number, inbox in enumerate(inboxes)]
    threads = [threading.Thread(target=work, args=[lane]) for lane in lanes]
    for thread in threads:
        thread.start()
    for number, line in read_orders(channel):
        inboxes[number].put(line)
    for inbox in inboxes:
        inbox.put(b"")
    for thread in threads:
        thread.join()
    shutil.rmtree(worker["scratch"], ignore_errors=True)
