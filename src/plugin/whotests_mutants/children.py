"""The forks of a process that serves orders, and the pipes that take each its orders."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Iterable

from whotests_core.channel import Channel, LineReader
from whotests_sandbox import fence
from whotests_sandbox.learned import Setting

from .protocol import Event


class Children:
    def __init__(self, channel: Channel[Event], worker: Setting) -> None:
        self.channel = channel
        self.pids: list[int] = []
        self._pipes: dict[int, int] = {}
        self._turn = os.open(os.path.join(worker["scratch"], "output.lock"), os.O_RDWR | os.O_CREAT)

    def fork(self, lanes: Iterable[int]) -> LineReader | None:
        """In the child, gives the orders for these lanes."""
        reading, writing = os.pipe()
        self._pipes.update(dict.fromkeys(lanes, writing))
        if pid := fence.fork():
            self.pids.append(pid)
            os.close(reading)
            return None
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._close_pipes()
        self.channel.adopt()
        # Out of the group that is killed with WhoTests, so that it can finish putting files back.
        os.setpgid(0, 0)
        return LineReader(reading)

    def send(self, lane: int, line: bytes) -> None:
        while line:
            line = line[os.write(self._pipes[lane], line) :]

    def tell(self, message: str) -> None:
        """Sends WhoTests a message. All of the worker's processes share that pipe."""
        import fcntl

        fcntl.lockf(self._turn, fcntl.LOCK_EX)
        with contextlib.suppress(OSError):
            self.channel.send_text(message)
        fcntl.lockf(self._turn, fcntl.LOCK_UN)

    def end(self) -> None:
        """Has them finish, and waits for that."""
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._close_pipes()
        while self.pids:
            with contextlib.suppress(OSError):
                os.waitpid(self.pids.pop(), 0)

    def _close_pipes(self) -> None:
        pipes, self._pipes = set(self._pipes.values()), {}
        for pipe in pipes:
            os.close(pipe)
