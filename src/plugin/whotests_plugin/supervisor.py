"""Handles commands while tests run, and ends the tests when WhoTests has gone, even by `kill -9`.

Where forking is safe the supervisor is the tests' parent: it works whatever state they are in, and they see
no extra thread. Elsewhere it is a thread.
"""

from __future__ import annotations

import functools
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from whotests_core.channel import Channel
from whotests_core.unpatched import os

from .reporting.awaits import print_awaits

if TYPE_CHECKING:
    from .protocol import Command, Event, Inspect

CAN_FORK = sys.platform == "linux"
# A test's captured output is kept on disk. Beyond this much, the test is taken never to stop.
ENDLESS_OUTPUT_BYTES = 4 << 30
PR_SET_CHILD_SUBREAPER = 36


def fork(channel: Channel[Event]) -> int:
    """As os.fork. The new process leads a group of its own, and writes to the channel but does not read."""
    sys.stdout.flush()
    sys.stderr.flush()
    pid = os.fork()
    if pid == 0:
        os.setpgid(0, 0)
        os.close(channel.input.fd)
        channel.adopt()
    return pid


def supervise(pid: int, channel: Channel[Event]) -> None:
    """Returns when the process from `fork` has ended."""
    status = _serve_until_ended(pid, channel)
    channel.adopt()
    channel.send({"event": "exit", "status": os.waitstatus_to_exitcode(status)})


def _serve_until_ended(pid: int, channel: Channel[Event]) -> int:
    from select import select

    commands = channel.input.fd
    wakeup, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker)
    handlers = {number: signal.signal(number, lambda *_: None) for number in (signal.SIGCHLD, signal.SIGTERM)}
    try:
        while True:
            # Orphaned processes become children of this one too.
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == pid:
                    # Not one of pytest's statuses, so it crashed and may have left children.
                    if os.waitstatus_to_exitcode(ended[1]) not in range(6):
                        _kill_tree(pid)
                    return ended[1]
            ready = [commands] if channel.input.has_line() else select([commands, wakeup], [], [], 0.2)[0]
            terminated = wakeup in ready and signal.SIGTERM in os.read(wakeup, 512)
            message: Any = channel.receive() if commands in ready else {}
            if message is None or terminated:
                _kill_tree(pid)
                os._exit(1)
            if message.get("do") == "stop":
                _kill_tree(pid)
            elif message.get("do") == "stack":
                _ask_for_stack(message["pid"])
            elif message.get("do") == "measure":
                _measure_output(f"/proc/{message['pid']}/fd", message, channel)
            elif not ready:
                _adopt_orphans()
    finally:
        signal.set_wakeup_fd(-1)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        os.close(wakeup)
        os.close(waker)


@functools.cache
def _adopt_orphans() -> None:
    """So that a daemon, which leaves both its parent and its group, can still be found."""
    with suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _kill_tree(pid: int) -> None:
    tree = _descendants()
    with suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    for member in tree:
        with suppress(OSError):
            os.kill(member, signal.SIGKILL)


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for child, parent in _parents_in_proc() if sys.platform == "linux" else _parents_by_ps():
        children.setdefault(parent, []).append(child)
    tree = [os.getpid()]
    for parent in tree:
        tree += children.get(parent, ())
    return tree[1:]


def _parents_in_proc() -> Iterator[tuple[int, int]]:
    for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
        if name.isdigit():
            with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as status:
                yield int(name), int(status.read().rpartition(b")")[2].split()[1])


def _parents_by_ps() -> Iterator[tuple[int, int]]:
    # A test that is under way may have mocked subprocess. Our own group is ended all the same.
    with suppress(Exception):
        from subprocess import check_output

        for row in check_output(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="]).splitlines():
            child, parent = row.split()
            yield int(child), int(parent)


def answer_stack_requests(stack_file: int) -> None:
    """faulthandler prints the threads' stacks even from C code. Once Python runs again, the awaits follow."""
    import faulthandler

    if sys.platform != "win32":
        # A signal that nothing else uses, and that harms no process that lacks the handler.
        with suppress(ValueError):
            signal.signal(signal.SIGURG, lambda *_: print_awaits(stack_file))
        faulthandler.register(signal.SIGURG, stack_file, chain=True)
        # Or a thread that waits for a lock would go on waiting, and never run the handler.
        signal.siginterrupt(signal.SIGURG, True)


def _ask_for_stack(pid: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.kill(pid, signal.SIGURG)


def _measure_output(folder: str | None, message: Inspect, channel: Channel[Event]) -> None:
    with suppress(OSError):
        size = sum(os.stat(f"{folder}/{fd}" if folder else fd).st_size for fd in (1, 2))
        if size > ENDLESS_OUTPUT_BYTES:
            channel.send({"event": "endlessOutput", "worker": message["worker"], "bytes": size})


def supervise_by_thread(channel: Channel[Event], stack_file: int) -> None:
    import faulthandler
    from _thread import start_new_thread

    def serve() -> None:
        message: Command
        while (message := channel.receive()) and message["do"] != "stop":
            if message["do"] == "stack" and message["pid"] == os.getpid():
                faulthandler.dump_traceback(stack_file)
                print_awaits(stack_file)
            elif message["do"] == "stack":
                _ask_for_stack(message["pid"])
            elif message["do"] == "measure" and message["pid"] == os.getpid():
                _measure_output(None, message, channel)
        if sys.platform == "win32":
            os.kill(os.getpid(), signal.SIGTERM)  # Its job object ends its descendants.
        else:
            for member in _descendants():
                with suppress(OSError):
                    os.kill(member, signal.SIGKILL)
            os.killpg(0, signal.SIGKILL)

    if sys.platform != "win32" and os.getpgid(0) != os.getpid():
        # Under a custom command, the group may hold more than what we started.
        os.setpgid(0, 0)
    # Not a threading.Thread, which tests that count threads would see.
    start_new_thread(serve, ())
