"""The process that outlives a set-up: it puts the files back, and in the end drops the databases."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import time
from collections.abc import Callable
from typing import Any, NoReturn

from whotests_core.channel import LineReader, encode
from whotests_frameworks.database_journal import Journal
from whotests_frameworks.postgresql import Server
from whotests_sandbox.learned import Setting
from whotests_sandbox.turns import take_turn
from whotests_sandbox.undo import UndoLog

from ..children import Children
from ..lanes import kill_group
from ..protocol import Prepared
from .files import save_and_undo
from .open_files import Closed

_POLL_SECONDS = 0.05
_LONGEST_SECONDS = 1800

#: Takes the journal, a function that reports to the keeper, and the keeper's lines: an empty one to start,
#: then the `Saved` files, then orders.
Work = Callable[[Journal, Callable[..., None], LineReader], NoReturn]


def keep(children: Children, setting: Setting, plan: int, inbox: LineReader, work: Work) -> NoReturn:
    journal, servers = Journal.begin(setting["folder"]), list[Server]()
    reading, writing = os.pipe()
    # Forked before the turn is taken, since it would inherit the lock.
    if orders := children.fork([plan]):
        os.close(reading)
        work(journal, lambda *message: _report(writing, message), orders)
    os.close(writing)
    try:
        event = _supervise(children, setting, plan, inbox, LineReader(reading), servers)
        children.tell(encode(event))
        if event["ready"]:
            signal.signal(signal.SIGCHLD, _interrupt)
        for line in iter(inbox.get, b""):
            children.send(plan, line)
    finally:
        children.end()
        journal.end(servers)
        os._exit(0)


def _interrupt(*_: object) -> NoReturn:
    raise ChildProcessError


def _report(descriptor: int, message: tuple[Any, ...]) -> None:
    data = encode(message).encode() + b"\n"
    while data:
        data = data[os.write(descriptor, data) :]


def _supervise(
    children: Children,
    setting: Setting,
    plan: int,
    inbox: LineReader,
    reports: LineReader,
    servers: list[Server],
) -> Prepared:
    undo = UndoLog(setting["folder"])
    event = Prepared(
        event="prepared", plan=plan, ready=False, why="it did not end", alone=False, catalog=None, seconds=0
    )
    with take_turn(setting["folder"], True, lambda: not inbox.empty()) as has_turn:
        try:
            if has_turn:
                undo.recover()
                children.send(plan, b"\n")
                kind, *details = _await_end(undo, inbox, reports, servers)
                if kind:
                    event["catalog"], event["seconds"] = details[1:]
                    event["why"] = details[0] if kind == "failed" else ""
                if kind == "ready":
                    saved = save_and_undo(undo, setting["scratch"], Closed(*details[0]))
                    children.send(plan, encode(saved).encode() + b"\n")
                    event["ready"], event["alone"] = True, saved["alone"]
        except OSError as error:
            event["why"] = f"its files could not be saved: {error.strerror}"
        if not event["ready"]:
            kill_group(children.pids[0])
            children.end()
            # If this fails, the next job that runs alone tries again and says so.
            with contextlib.suppress(OSError):
                if has_turn:
                    undo.restore()
    return event


def _await_end(undo: UndoLog, inbox: LineReader, reports: LineReader, servers: list[Server]) -> list[Any]:
    """The set-up's last message. Its kind is empty if the set-up died, hung or is no longer wanted."""
    deadline = time.monotonic() + _LONGEST_SECONDS
    while not reports.empty(_POLL_SECONDS) or (inbox.empty() and time.monotonic() < deadline):
        undo.mark_in_use()
        if not reports.empty():
            message: list[Any] = json.loads(reports.get() or '[""]')
            if message[0] != "server":
                return message
            servers.append(Server(*message[1]))
    return [""]
