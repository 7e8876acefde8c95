"""The worker's loop: one lane for each core, and in it one short-lived process for each job."""

from __future__ import annotations

import contextlib
import io
import json
import os
import select
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

from whotests_plugin.channel import Channel

from .protocol import Job, Setup

_POLL_SECONDS = 0.05
#: Emptying a file makes some file systems write to the disk, so a journal serves many jobs first.
_JOURNAL_BYTES = 1 << 20


class Place(NamedTuple):
    """The files of a job's process."""

    journal: str
    temporary: str
    lock: str


class Lines:
    """A pipe, line by line. An empty line is its end."""

    def __init__(self, fd: int) -> None:
        self._fd, self._buffer = fd, b""

    def get(self) -> bytes:
        while b"\n" not in self._buffer:
            chunk = os.read(self._fd, 1 << 16)
            if not chunk:
                return b""
            self._buffer += chunk
        line, _, self._buffer = self._buffer.partition(b"\n")
        return line + b"\n"

    def empty(self, seconds: float = 0) -> bool:
        return not self._buffer and not select.select([self._fd], [], [], seconds)[0]


def requests(channel: Channel) -> Iterator[tuple[int, bytes]]:
    """Each line is a lane's number and a job, or the number alone to cancel what the lane is doing."""
    for line in iter(Lines(channel.input).get, b""):
        lane, _, job = line.partition(b" ")
        yield int(lane), job


class Home(NamedTuple):
    folder: str
    lock: str


class _Inbox(Protocol):
    def get(self) -> bytes: ...
    def empty(self) -> bool: ...


class _Process(Protocol):
    def ended(self, seconds: float) -> bool: ...
    def finish(self) -> int:
        """Ends it and all that it started. Gives its exit status."""


class Lane:
    def __init__(self, number: int, home: Home, inbox: _Inbox, send: Callable[[bytes], None]) -> None:
        stem = os.path.join(home.folder, str(number))
        self.place = Place(stem + ".log", stem, home.lock)
        self._number, self._inbox, self._send = number, inbox, send
        os.mkdir(self.place.temporary)
        fd = os.open(self.place.journal, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0))
        # A file that owned its descriptor would warn when a job's process drops it, and so fail a test.
        self._journal = io.FileIO(fd, "r+", closefd=False)

    def jobs(self) -> Iterator[Job]:
        for line in iter(self._inbox.get, b""):
            if line.strip():
                yield json.loads(line)

    def reply(self, ending: str, events: bytes) -> None:
        self._send(b'{"lane":%d,"ending":"%s","events":[%s]}' % (self._number, ending.encode(), events))

    def watch(self, process: _Process, job: Job) -> list[bytes]:
        """Sees a job to its end, and answers. Gives its events."""
        ending, size, since = "", 0, time.monotonic()
        while not ending and not process.ended(_POLL_SECONDS):
            previous, size = size, os.fstat(self._journal.fileno()).st_size
            if size != previous:
                since = time.monotonic()
            if not self._inbox.empty():
                ending = "cancelled"
            elif time.monotonic() - since > job["stallLimit"]:
                ending = "stalled"
        overtime = -process.finish() == getattr(signal, "SIGPROF", None)
        events = self._journal.readall().split(b"\n")[:-1]
        if events[-1:] == [b'["done"]']:
            ending = "done"
        self.reply(ending or ("timeout" if overtime else "died"), b",".join(events))
        if self._journal.tell() > _JOURNAL_BYTES:
            self._journal.truncate(0)
            self._journal.seek(0)
        if not os.path.isdir(self.place.temporary) or os.listdir(self.place.temporary):
            shutil.rmtree(self.place.temporary, ignore_errors=True)
            os.makedirs(self.place.temporary, exist_ok=True)
        return events


def begin(channel: Channel, setup: Setup, hello: dict[str, Any]) -> Home:
    """Says that the worker is ready. What is printed from here on goes nowhere."""
    folder = os.path.realpath(tempfile.mkdtemp(prefix="whotests-"))
    lock = setup["lock"] or os.path.join(folder, "shared.lock")
    open(lock, "ab").close()
    sys.stdout.flush()
    sys.stderr.flush()
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), 1)
        os.dup2(nothing.fileno(), 2)
    channel.send({"hello": {**hello, "lock": lock}})
    return Home(folder, lock)


def kill_group(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
