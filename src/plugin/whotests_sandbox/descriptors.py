"""Files and connections that are already open. Neither layer sees what is written to those."""

from __future__ import annotations

import _socket
import contextlib
import os
import stat


def open_outlets() -> set[int]:
    """The descriptors of this process that lead to a writable file or to a server. Not for Windows."""
    import fcntl

    found = set()
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode) and status.st_nlink:
                if fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR):
                    found.add(descriptor)
            elif stat.S_ISSOCK(status.st_mode) and _peer_of(descriptor):
                found.add(descriptor)
    return found


def _peer_of(descriptor: int) -> object:
    # With a default timeout, making a socket object would turn the descriptor non-blocking.
    timeout = _socket.getdefaulttimeout()
    _socket.setdefaulttimeout(None)
    try:
        with contextlib.closing(_socket.socket(fileno=os.dup(descriptor))) as copy:
            return copy.getpeername()
    finally:
        _socket.setdefaulttimeout(timeout)
