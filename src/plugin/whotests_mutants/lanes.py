"""A lane runs one job at a time, each in a short-lived process. A worker has a lane for each core."""

import contextlib
import io
import json
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Protocol

from whotests_core.channel import Channel, discard_output
from whotests_sandbox import fence
from whotests_sandbox.allowance import resolve_entries
from whotests_sandbox.effects import Effect
from whotests_sandbox.learned import LearnedPolicy, Setting
from whotests_sandbox.turns import take_turn
from whotests_sandbox.undo import UndoLog, remove_tree

from .protocol import Event, Findings, Job, JobEventLog, Order, Refused, Setup

_POLL_SECONDS = 0.05
_SIGNALS = {
    "SIGPROF": "timeout",
    **dict.fromkeys(["SIGABRT", "SIGSEGV", "SIGBUS", "SIGILL", "SIGTRAP"], "crashed"),
}
#: What it means for a job to be ended by each of these signals.
_ENDINGS = {getattr(signal, name): ending for name, ending in _SIGNALS.items() if hasattr(signal, name)}
#: Emptying a file makes some file systems write to the disk, so an event log serves many jobs first.
_EVENT_LOG_BYTES = 1 << 20


def read_orders(channel: Channel[Event]) -> Iterator[tuple[int, bytes]]:
    """Each order's lane and its line, which is passed on to that lane."""
    for line in iter(channel.input.get, b""):
        yield json.loads(line)["lane"], line


class _Inbox(Protocol):
    def get(self) -> bytes: ...
    def empty(self) -> bool: ...


class _Process(Protocol):
    def ended(self, seconds: float) -> bool: ...
    def finish(self) -> int:
        """Ends it and all that it started. Gives its exit status."""


class Lane:
    def __init__(self, number: int, worker: Setting, inbox: _Inbox, send: Callable[[bytes], None]) -> None:
        """The lane's scratch folder lies in that of the `worker`."""
        stem = os.path.join(worker["scratch"], str(number))
        self.setting: Setting = {**worker, "scratch": stem}
        self._number, self._inbox, self._send = number, inbox, send
        os.mkdir(stem)
        fd = os.open(stem + ".log", os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0))
        # A file that owned its descriptor would warn when a job's process drops it, and so fail a test.
        self._event_log = io.FileIO(fd, "r+", closefd=False)
        self._note = JobEventLog(stem + ".log").note
        self._undo = UndoLog(worker["folder"])
        self._policy: LearnedPolicy | None = None

    def admits(self, effect: Effect) -> bool:
        """For the fence's supervisor."""
        policy = self._policy
        return policy is not None and policy.admits(effect)

    def jobs(self) -> Iterator[Job]:
        for line in iter(self._inbox.get, b""):
            order: Order = json.loads(line)
            if order["job"]:
                yield order["job"]

    def reply(self, ending: str, events: bytes) -> None:
        """Sends an `Answer`. The events are JSON already, and are not decoded on the way."""
        answer = b'{"event":"answer","lane":%d,"ending":"%s","events":[%s]}'
        self._send(answer % (self._number, ending.encode(), events))

    def run(self, job: Job, start: Callable[[], _Process]) -> list[bytes]:
        """Takes the sandbox's lock, runs a job, restores files, and answers. Gives the job's events."""
        setting, alone = self.setting, job["terms"]["alone"]
        ending = "cancelled"
        with take_turn(setting["folder"], alone, lambda: not self._inbox.empty()) as has_turn:
            if has_turn and (not alone or self._restore_files(self._undo.recover)):
                self._policy = LearnedPolicy(setting, job["terms"], self._note, saves=True)
                try:
                    ending = self._watch(start(), job)
                except Refused as refusal:
                    self._note("refused", *refusal.args)
                    ending = "done"
                finally:
                    self._policy = None
                    if alone:
                        self._restore_files(self._undo.restore)
        events = self._event_log.readall().split(b"\n")[:-1]
        self.reply("done" if b'["done"]' in events[-2:] else ending, b",".join(events))
        if self._event_log.tell() > _EVENT_LOG_BYTES:
            self._event_log.truncate(0)
            self._event_log.seek(0)
        self._empty_scratch(setting["scratch"])
        return events

    def _restore_files(self, restore: Callable[[], None]) -> bool:
        try:
            restore()
        except OSError as error:
            self._note("unrestored", str(error))
            return False
        return True

    def _empty_scratch(self, folder: str) -> None:
        with contextlib.suppress(OSError):
            if os.path.islink(folder) or os.listdir(folder):
                remove_tree(folder)
        os.makedirs(folder, exist_ok=True)

    def _watch(self, process: _Process, job: Job) -> str:
        """Waits for a job to end, and says how it ended."""
        ending, size, since = "", 0, time.monotonic()
        while not ending and not process.ended(_POLL_SECONDS):
            if job["terms"]["alone"]:
                self._undo.mark_in_use()
            previous, size = size, os.fstat(self._event_log.fileno()).st_size
            if size != previous:
                since = time.monotonic()
            if not self._inbox.empty():
                ending = "cancelled"
            elif time.monotonic() - since > job["stallLimit"]:
                ending = "stalled"
        ended_by = -process.finish()
        return ending or _ENDINGS.get(ended_by, "died")


def announce_ready(channel: Channel[Event], setup: Setup, findings: Findings) -> Setting:
    """Says that the worker is ready. What is printed from here on goes nowhere."""
    root, asked = os.path.realpath(setup["root"]), setup["sandbox"]
    unfenced = fence.why_absent(asked["fence"])
    sandbox: Setting = {
        "root": root,
        "folder": os.path.realpath(asked["folder"]),
        "scratch": os.path.realpath(tempfile.mkdtemp(prefix="whotests-")),
        "allowed": resolve_entries(asked["allow"], root),
        "fenced": not unfenced,
    }
    discard_output()
    channel.send({"event": "hello", "unfenced": unfenced, **findings})
    return sandbox


def kill_group(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
