"""Messages to and from WhoTests: one JSON object a line, on the process's original stdin and stdout.

The other end is src/runner/channel.ts. Each message that is sent starts with its `event`.
"""

import json
import sys
from _thread import allocate_lock
from io import TextIOWrapper
from typing import Any, Generic, TypeVar

from .unpatched import os

Sent = TypeVar("Sent")

# Bound now, since tests may patch json. The output is ASCII, so no encoding on the way can harm it.
encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
decode = json.JSONDecoder().decode


class LineReader:
    """Reads a pipe line by line."""

    def __init__(self, fd: int) -> None:
        self.fd, self._buffer = fd, bytearray()

    def has_line(self) -> bool:
        """Whether a whole line has been read already, so that waiting on `fd` would miss it."""
        return b"\n" in self._buffer

    def get(self) -> bytes:
        """Waits for a line. It is empty when the pipe has closed."""
        while not self.has_line():
            try:
                chunk = os.read(self.fd, 1 << 16)
            except OSError:
                return b""
            if not chunk:
                return b""
            self._buffer += chunk
        line, _, self._buffer = self._buffer.partition(b"\n")
        return bytes(line) + b"\n"

    def empty(self, seconds: float = 0) -> bool:
        """Whether nothing arrives in that time."""
        from select import select

        return not self._buffer and not select([self.fd], [], [], seconds)[0]


class Channel(Generic[Sent]):
    """Takes stdin and stdout for itself. From then on stdin is empty, and what is printed goes to stderr."""

    def __init__(self) -> None:
        sys.stdout.flush()
        self.input, self._output = LineReader(os.dup(0)), os.dup(1)
        if sys.platform == "win32":
            import msvcrt

            from .windows_job import end_descendants_with_us

            end_descendants_with_us()
            msvcrt.setmode(self.input.fd, os.O_BINARY)
            msvcrt.setmode(self._output, os.O_BINARY)
        _open_null_as(0)
        os.dup2(2, 1)
        for stream in (sys.stdout, sys.stderr):
            # On Windows a pipe gets the ANSI code page, in which a print fails that works on a console.
            if isinstance(stream, TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        self._held: list[str] = []
        self._lock = allocate_lock()
        self.adopt()

    def adopt(self) -> None:
        """Makes this process the writer. Any other fork, such as a test's, stays silent."""
        self._owner = os.getpid()
        # Ends any line that a start-up script or a killed process left open.
        self._held = [""]

    def redirect(self, descriptor: int) -> None:
        """Makes this fork write its messages there, for its parent to pass on."""
        os.close(self._output)
        self._output = descriptor
        self.adopt()

    def hold(self, message: Sent) -> None:
        """Sends the message with the next one, which saves a write."""
        self._held.append(encode(message))

    def send(self, message: Sent) -> None:
        self.send_text(encode(message))

    def send_text(self, line: str) -> None:
        if os.getpid() != self._owner:
            return
        with self._lock:
            lines, self._held = self._held, []
            data = "\n".join([*lines, line, ""]).encode()
            while data:
                data = data[os.write(self._output, data) :]

    def receive(self) -> Any:
        """Waits for a message. None means that WhoTests has gone."""
        line = self.input.get()
        return decode(line.decode()) if line else None


def discard_output() -> None:
    """From now on, what is printed goes nowhere."""
    sys.stdout.flush()
    sys.stderr.flush()
    _open_null_as(1, 2)


def _open_null_as(*descriptors: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(null, descriptor)
    os.close(null)
