"""Records which databases we made, so that no other is ever dropped, and none outlives `kill -9`.

A journal is a file named after a random prefix, which starts the name of each of its databases. It lists its
own path and then its servers, each before a database is made there. Whoever uses the databases locks it.
"""

from __future__ import annotations

import contextlib
import re
import sys
import time
from collections.abc import Iterable, Iterator

from whotests_core.unpatched import os

from . import adapters
from .postgresql import Server

_PREFIX = re.compile(r"whotests_[0-9a-f]{16}_")
_WAIT_SECONDS = 5


class Journal:
    def __init__(self, path: str) -> None:
        self.path, self.prefix = path, os.path.basename(path)
        self._descriptor = os.open(path, os.O_RDONLY)

    @classmethod
    def begin(cls, sandbox_folder: str) -> Journal:
        os.makedirs(_folder(sandbox_folder), exist_ok=True)
        path = os.path.join(_folder(sandbox_folder), f"whotests_{os.urandom(8).hex()}_")
        # Locked before it gets its name, or another process could take it for abandoned.
        with open(path + "new", "wb") as file:
            file.write(os.fsencode(path) + b"\0")
        journal = cls(path + "new")
        journal.hold()
        os.rename(path + "new", path)
        journal.path, journal.prefix = path, os.path.basename(path)
        return journal

    def hold(self) -> None:
        """Keeps the databases from being dropped while this process lives."""
        import fcntl

        fcntl.flock(self._descriptor, fcntl.LOCK_SH)

    def add(self, server: Server) -> None:
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND)
        os.write(descriptor, server.key.encode() + b"\0")
        os.close(descriptor)

    def end(self, servers: Iterable[Server], seconds: float = _WAIT_SECONDS) -> None:
        """Drops the databases once nobody uses them. The journal stays while any may be left."""
        try:
            if not self._take(seconds):
                return
            path, *keys = os.fsdecode(os.pread(self._descriptor, 1 << 16, 0)).split("\0")[:-1]
            # A journal that was copied along with its workspace is about the original's databases.
            left = set(keys) if path == self.path else set()
            for server in servers if left else ():
                if server.key in left:
                    with contextlib.suppress(Exception), server.open() as session:
                        session.drop_all(self.prefix)
                        left.remove(server.key)
            if not left:
                os.remove(self.path)
        finally:
            os.close(self._descriptor)

    def _take(self, seconds: float) -> bool:
        import fcntl

        for _ in range(1 + int(seconds * 100)):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            time.sleep(0.01 if seconds else 0)
        return False


def _journals_in(sandbox_folder: str) -> list[str]:
    folder = _folder(sandbox_folder)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if _PREFIX.fullmatch(name)]


def drop_abandoned(sandbox_folder: str, servers: list[Server] | None = None) -> None:
    """Drops the databases that killed processes left on these servers, or on those that the project names."""
    for path in _journals_in(sandbox_folder) if sys.platform != "win32" else ():
        with contextlib.suppress(OSError):  # Another process was quicker.
            Journal(path).end(servers or _servers_of_project(), seconds=0)


def _servers_of_project() -> Iterator[Server]:
    for framework, part in adapters.parts("database").items():
        with adapters.guarded(framework):
            yield from part.servers()


def _folder(sandbox_folder: str) -> str:
    return os.path.join(sandbox_folder, "databases")
