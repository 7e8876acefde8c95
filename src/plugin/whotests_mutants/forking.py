"""Lanes and jobs as forks of one warm process.

After a fork, each page that the parent writes must be copied. A lane compiles changes and watches jobs, which
writes many pages, so it leaves the forking to a copy of itself that does nothing else.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import json
import marshal
import os
import shutil
import signal
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

from whotests_core.channel import Channel, LineReader
from whotests_core.patterns import compile_patterns
from whotests_sandbox import fence
from whotests_sandbox.learned import Setting
from whotests_sandbox.processes import end_children

from .children import Children
from .lanes import Lane, announce_ready, kill_group
from .protocol import Event, Findings, Job, Prepare, Refused, Setup


class Stage(NamedTuple):
    """What a stage does for its jobs."""

    #: Called once in each lane's forking process, for all that its jobs have in common.
    prepare_lane: Callable[[Setting], None]
    #: Called in the lane. What it gives goes through `marshal` to the job's process.
    prepare: Callable[[Job], Any]
    #: Called in the lane, once the job has its turn. Like `prepare`, it may refuse the job.
    before: Callable[[Job], None] = lambda _: None
    start_plan: Callable[[Prepare, Setting, Children], None] = lambda *_: None


class _Forker:
    """How a lane starts and ends a job's process, through its forking process."""

    def __init__(self, job_file: int, orders: int, reports: int) -> None:
        self._job_file, self._orders, self._reports = job_file, os.fdopen(orders, "wb"), LineReader(reports)
        self._pid = 0

    def start(self, work: tuple[Any, Any], patterns: bytes) -> _Forker:
        data = marshal.dumps(work)
        if os.pwrite(self._job_file, data, 0) < len(data):
            raise OSError("The temporary folder is full.")
        self._orders.write(b"%d %s\n" % (len(data), patterns))
        self._orders.flush()
        self._pid = int(self._reports.get())
        return self

    def ended(self, seconds: float) -> bool:
        return not self._reports.empty(seconds)

    def finish(self) -> int:
        if self._reports.empty():
            with contextlib.suppress(OSError):
                os.kill(self._pid, signal.SIGKILL)
        return int(self._reports.get())


def _fork_jobs(job_file: int, orders: int, reports: int, fenced: bool) -> tuple[Job, Any]:
    """Reports each process's id, and then its exit status. It returns in that process, and only there."""
    for order in iter(LineReader(orders).get, b""):
        size, patterns = order.split(b" ", 1)
        if patterns != b"\n":
            compile_patterns(json.loads(patterns)[1])
        pid = os.fork()
        if pid == 0:
            os.setpgid(0, 0)
            if fenced:
                fence.end_with_parent()
            work: tuple[Job, Any] = marshal.loads(os.pread(job_file, int(size), 0))
            for fd in (job_file, orders, reports):
                os.close(fd)
            return work
        os.write(reports, b"%d\n" % pid)
        while (ended := os.wait())[0] != pid:
            pass  # An orphan of the job's.
        kill_group(pid)
        if fenced:
            end_children()
        os.write(reports, b"%d\n" % os.waitstatus_to_exitcode(ended[1]))
    os._exit(0)


def serve_by_forking(
    channel: Channel[Event], setup: Setup, findings: Findings, stage: Stage
) -> tuple[Job, Any]:
    """Serves until standard input closes, then exits. It returns in each job's process, and only there."""
    worker = announce_ready(channel, setup, findings)
    return serve_lanes(Children(channel, worker), worker, range(setup["lanes"]), channel.input, stage, True)


def serve_lanes(
    children: Children,
    worker: Setting,
    numbers: Iterable[int],
    orders: LineReader,
    stage: Stage,
    owns_scratch: bool = False,
) -> tuple[Job, Any]:
    """Serves until `orders` closes, then exits. It returns in each job's process, and only there."""
    # A garbage collection would write to every object, and so copy every page that the processes share.
    gc.freeze()
    for number in numbers:
        if inbox := children.fork([number]):
            try:
                return _run_lane(children, number, worker, inbox, stage)
            except BaseException:
                os._exit(1)

    def end(*_: object) -> NoReturn:
        children.end()
        if owns_scratch:
            shutil.rmtree(worker["scratch"], ignore_errors=True)
        os._exit(0)

    # A lane that died would leave its job unanswered for ever.
    signal.signal(signal.SIGCHLD, end)
    try:
        for line in iter(orders.get, b""):
            order = json.loads(line)
            if "prepare" in order:
                stage.start_plan(order, worker, children)
            else:
                children.send(order["lane"], line)
    finally:
        end()


def _run_lane(
    children: Children, number: int, worker: Setting, inbox: LineReader, stage: Stage
) -> tuple[Job, Any]:
    lane = Lane(number, worker, inbox, lambda line: children.tell(line.decode()))
    job_file = os.open(os.path.join(worker["scratch"], f"{number}.job"), os.O_RDWR | os.O_CREAT)
    (take_orders, give_orders), (take_reports, give_reports) = os.pipe(), os.pipe()
    supervisor = fence.Supervisor() if worker["fenced"] else None
    pid = os.fork()
    if pid == 0:
        os.close(give_orders)
        os.close(take_reports)
        stage.prepare_lane(lane.setting)
        if supervisor:
            # Every job of the lane inherits the fence, so it costs them nothing to set up.
            supervisor.close_in_child()
            fence.end_with_parent()
            fence.inherit_orphans()
            fence.enter(supervisor.entrance)
        return _fork_jobs(job_file, take_orders, give_reports, supervisor is not None)
    if supervisor:
        supervisor.start(lane.admits, spared=pid)
    os.close(take_orders)
    os.close(give_reports)
    forker, patterns = _Forker(job_file, give_orders, take_reports), b""

    def start(job: Job, prepared: Any) -> _Forker:
        stage.before(job)
        return forker.start((job, prepared), patterns)

    for job in lane.jobs():
        try:
            prepared = stage.prepare(job)
        except Exception as error:
            refusal = (
                error.args if isinstance(error, Refused) else ("invalid", f"{type(error).__name__}: {error}")
            )
            lane.reply("done", json.dumps(["refused", *refusal]).encode())
            continue
        events = lane.run(job, functools.partial(start, job, prepared))
        patterns = next((event for event in events[-2:] if event.startswith(b'["patterns"')), b"")
    os.close(give_orders)
    os.waitpid(pid, 0)
    os._exit(0)
