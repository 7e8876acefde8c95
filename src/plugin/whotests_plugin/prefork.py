"""A fork made before there is a request, so that a run waits neither for it nor for its page faults."""

from __future__ import annotations

import marshal
import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from whotests_core.channel import Channel

from .supervisor import fork, supervise

if TYPE_CHECKING:
    from .protocol import Event, Request

MADV_POPULATE_READ, MADV_POPULATE_WRITE = 22, 23
# Copying a large heap would cost more memory than the time is worth.
MOST_COPIED_KB = 100_000
MAPPING = r"(?m)^([\da-f]+)-([\da-f]+) r([w-])[x-]p .*\nSize: +(\d+) kB\n(?:.*\n)*?Rss: +(\d+) kB"


class Prefork:
    def __init__(self, channel: Channel[Event]) -> None:
        """Returns in both processes: in the new one only with a `request`, once it has been given one."""
        self._channel = channel
        self.request: Request | None = None
        reader, self._writer = os.pipe()
        self._pid = fork(channel)
        if self._pid:
            os.close(reader)
            return
        os.close(self._writer)
        with suppress(ImportError, OSError):
            copy_pages_now()
        with open(reader, "rb") as pipe:
            data = pipe.read()
        if not data:
            os._exit(0)
        self.request = marshal.loads(data)

    def run(self, request: Request) -> None:
        """Returns when the run has ended."""
        with suppress(BrokenPipeError), open(self._writer, "wb") as pipe:
            pipe.write(marshal.dumps(dict[str, Any](request)))
        supervise(self._pid, self._channel)

    def cancel(self) -> None:
        os.close(self._writer)
        os.waitpid(self._pid, 0)


def copy_pages_now() -> None:
    """A fork copies each page when it first writes to it, and in Python even reading an object writes."""
    import ctypes

    advise = ctypes.CDLL(None).madvise
    advise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    with open(f"/proc/{os.getppid()}/smaps", encoding="latin-1") as file:
        mappings = re.findall(MAPPING, file.read())
    budget = MOST_COPIED_KB
    for start, end, writable, size, resident in mappings:
        if int(size) <= min(2 * int(resident), budget):
            budget -= int(size)
            # A kernel before 5.14 refuses, which does no harm.
            advice = MADV_POPULATE_WRITE if writable == "w" else MADV_POPULATE_READ
            advise(int(start, 16), int(end, 16) - int(start, 16), advice)
