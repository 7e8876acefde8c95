"""Messages to and from WhoTests: one JSON object a line, on the process's original stdin and stdout."""

from __future__ import annotations

import json
import sys
from _thread import allocate_lock
from io import TextIOWrapper
from typing import Any

from .unpatched import os

Message = dict[str, Any]

# Bound now, since tests may patch json. The output is ASCII, so no encoding on the way can harm it.
encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
decode = json.JSONDecoder().decode


class Channel:
    """Takes stdin and stdout for itself. From then on stdin is empty, and what is printed goes to stderr."""

    def __init__(self) -> None:
        sys.stdout.flush()
        self.input, self._output = os.dup(0), os.dup(1)
        if sys.platform == "win32":
            import msvcrt

            msvcrt.setmode(self.input, os.O_BINARY)
            msvcrt.setmode(self._output, os.O_BINARY)
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(2, 1)
        for stream in (sys.stdout, sys.stderr):
            # On Windows a pipe gets the ANSI code page, in which a print fails that works on a console.
            if isinstance(stream, TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        self._received = bytearray()
        self._held: list[str] = []
        self._lock = allocate_lock()
        self.adopt()

    def adopt(self) -> None:
        """Makes this process the writer. Any other fork, such as a test's, stays silent."""
        self._owner = os.getpid()
        # Ends any line that a start-up script or a killed process left open.
        self._held = [""]

    def hold(self, message: Message) -> None:
        """Sends the message with the next one, which saves a write."""
        self._held.append(encode(message))

    def send(self, message: Message) -> None:
        self.send_text(encode(message))

    def send_text(self, line: str) -> None:
        if os.getpid() != self._owner:
            return
        with self._lock:
            lines, self._held = self._held, []
            data = "\n".join([*lines, line, ""]).encode()
            while data:
                data = data[os.write(self._output, data) :]

    def pending(self) -> bool:
        """Whether a whole message has been read already, so that waiting on `input` would miss it."""
        return b"\n" in self._received

    def receive(self) -> Message | None:
        """Waits for a message. None means that WhoTests has gone."""
        while not self.pending():
            try:
                chunk = os.read(self.input, 1 << 20)
            except OSError:
                return None
            if not chunk:
                return None
            self._received += chunk
        line, _, self._received = self._received.partition(b"\n")
        message: Message = decode(line.decode())
        return message
