"""Files and connections that are already open. Neither layer sees what is written to those."""

import _socket
import contextlib
import gc
import os
import stat
import sys


def open_descriptors() -> dict[int, os.stat_result]:
    """Not for Windows."""
    found = {}
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):  # The one that listed the folder.
            found[descriptor] = os.fstat(descriptor)
    return found


def open_outlets() -> set[int]:
    """The descriptors of this process that lead to a writable file or to a server. Not for Windows."""
    import fcntl

    found = set()
    for descriptor, status in open_descriptors().items():
        with contextlib.suppress(OSError):
            if stat.S_ISREG(status.st_mode) and status.st_nlink:
                if fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR):
                    found.add(descriptor)
            elif stat.S_ISSOCK(status.st_mode) and peer_of(descriptor):
                found.add(descriptor)
    return found


def close_connections() -> None:
    """Closes every SQLite connection. Their locks would get in the way of other processes."""
    if sqlite := sys.modules.get("sqlite3"):
        # Only this removes a database's side files. Python 3.9 does not list connections among its objects.
        for each in gc.get_referents(*gc.get_objects()):
            if issubclass(type(each), sqlite.Connection):
                with contextlib.suppress(sqlite.Error):
                    each.close()


def close_outlets(descriptors: set[int]) -> None:
    """What is written to them from now on goes nowhere. Objects still refer to them, so they stay open."""
    with open(os.devnull, "r+b") as nothing:
        for descriptor in descriptors & open_outlets():
            os.dup2(nothing.fileno(), descriptor)


def peer_of(descriptor: int) -> object:
    # With a default timeout, making a socket object would turn the descriptor non-blocking.
    timeout = _socket.getdefaulttimeout()
    _socket.setdefaulttimeout(None)
    try:
        with contextlib.closing(_socket.socket(fileno=os.dup(descriptor))) as copy:
            return copy.getpeername()
    finally:
        _socket.setdefaulttimeout(timeout)
