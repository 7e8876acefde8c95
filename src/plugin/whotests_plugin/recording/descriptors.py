"""The open files and connections that a fork would share with its parent."""

from __future__ import annotations

import socket
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from os import stat_result

from whotests_core.unpatched import os


def open_descriptors() -> Iterator[tuple[int, stat_result]]:
    for descriptor in map(int, os.listdir("/dev/fd") if sys.platform != "win32" else ()):
        with suppress(OSError):
            yield descriptor, os.fstat(descriptor)


class Descriptors:
    """Make it before the project's code is imported: what is open by then is pytest's or ours."""

    def __init__(self) -> None:
        self._ours = {(status.st_dev, status.st_ino) for _, status in open_descriptors()}

    def _theirs(self) -> Iterator[tuple[int, stat_result]]:
        return (each for each in open_descriptors() if (each[1].st_dev, each[1].st_ino) not in self._ours)

    def obstacle(self) -> str | None:
        """Two processes that use one connection or database file each have half of its state."""
        import fcntl

        for descriptor, status in self._theirs():
            if stat.S_ISFIFO(status.st_mode) or (stat.S_ISSOCK(status.st_mode) and is_connected(descriptor)):
                return "shares an open connection"
            # pytest captures output in files without a name. Appending to a log does no harm.
            if stat.S_ISREG(status.st_mode) and status.st_nlink:
                flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
                if flags & (os.O_WRONLY | os.O_RDWR) and not flags & os.O_APPEND:
                    return "shares a database or file that is open for writing"
        return None

    def positions(self) -> dict[int, int]:
        """A fork that reads a file moves the parent's position in it too."""
        files = (fd for fd, status in self._theirs() if stat.S_ISREG(status.st_mode) and status.st_nlink)
        return {descriptor: os.lseek(descriptor, 0, os.SEEK_CUR) for descriptor in files}

    def restore(self, positions: dict[int, int]) -> None:
        for descriptor, position in positions.items():
            os.lseek(descriptor, position, os.SEEK_SET)


def is_connected(descriptor: int) -> bool:
    """False for a listening socket, and for the pair of sockets with which an event loop wakes itself."""
    # With a default timeout, making a socket object would turn the descriptor non-blocking.
    timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(None)
    try:
        with socket.socket(fileno=os.dup(descriptor)) as copy:
            return bool(copy.getpeername() or copy.getsockname())
    except OSError:
        return False
    finally:
        socket.setdefaulttimeout(timeout)
