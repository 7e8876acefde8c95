"""Carries what Python subprocesses ran back to the process that runs the tests.

Each subprocess appends every new line to a file of its own at once, so that nothing is lost when it is
killed or calls os._exit. The first one makes the folder: without subprocesses, polling is one stat call.
"""

from __future__ import annotations

import sys

from whotests_core.unpatched import os

from ..project import Project
from .observer import CHILD_VARIABLE, Observer
from .tracers import choose_tracer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .tracers import Tracer

STEP = "step"
BINARY = getattr(os, "O_BINARY", 0)


class SubprocessLog:
    """A subprocess's side. It holds its file locked for as long as it lives."""

    def __init__(self, folder: str, project: Project) -> None:
        self._folder = folder
        self._project = project
        self._file: int | None = None
        self._identity = 0
        self._notes: set[tuple[str, str]] = set()

    def step(self, filename: str, numbers: tuple[int, ...]) -> None:
        self._write(f"{STEP}\0{self._project.source_of(filename)}\0{' '.join(map(str, numbers))}\0\n")

    def note(self, kind: str, text: str) -> None:
        if (kind, text) not in self._notes:
            self._notes.add((kind, text))
            self._write(f"{kind}\0{text}\0\0\n")

    def _write(self, record: str) -> None:
        try:
            os.write(self._descriptor(), record.encode("utf-8", "surrogateescape"))
        except OSError:
            # A failure to record must not fail the subprocess.
            self._file = None

    def _descriptor(self) -> int:
        # A daemon closes all descriptors, and the number may then be one of its own files.
        try:
            if self._file is not None and os.fstat(self._file).st_ino == self._identity:
                return self._file
        except OSError:
            pass
        try:
            os.mkdir(self._folder, 0o700)
        except OSError:
            if not os.path.isdir(self._folder):
                raise
        path = os.path.join(self._folder, os.urandom(8).hex())
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | BINARY, 0o600)
        self._identity = os.fstat(self._file).st_ino
        if sys.platform != "win32":
            os.lockf(self._file, os.F_LOCK, 0)
        return self._file


def record_this_subprocess() -> None:
    """Called at start-up by our sitecustomize."""
    mode, folder, root = os.environ[CHILD_VARIABLE].split("\n", 2)
    project = Project(root)
    tracer = choose_tracer(project, mode == "branches", borrow=False)
    journals: list[SubprocessLog] = []

    def begin() -> None:
        journals[:] = [SubprocessLog(folder, project)]
        tracer.stream(journals[0].step)

    Observer(project, lambda code, _: tracer.watch(code), lambda *note: journals[0].note(*note)).start()
    tracer.start()
    begin()
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=begin)
    stop_at_exit(tracer)


def stop_at_exit(tracer: Tracer) -> None:
    """Callbacks must not fire while the interpreter takes modules apart."""
    import atexit

    from whotests_core.audit import stop_listening

    atexit.register(stop_listening)
    atexit.register(tracer.stop)


class Subprocess:
    """One subprocess, as the process that runs the tests sees it."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file = os.open(path, os.O_RDWR | BINARY)
        self._rest = b""
        self.ended = False
        # The recorder's owner for all that it has run, which the tests that it outlives share.
        self.owner: int | None = None

    def records(self) -> Iterator[list[str]]:
        """The new ones, each a kind, a text and numbers."""
        self.ended = self._has_ended()
        data = self._rest
        while chunk := os.read(self._file, 1 << 20):
            data += chunk
        *records, self._rest = data.split(b"\0\n")
        # An empty file may not be locked yet, so it does not show that the subprocess has ended.
        self.ended = self.ended and os.lseek(self._file, 0, os.SEEK_CUR) > 0
        if self.ended:
            os.close(self._file)
            os.remove(self._path)
        return (record.decode("utf-8", "surrogateescape").split("\0") for record in records)

    def _has_ended(self) -> bool:
        try:
            if sys.platform == "win32":
                # A file that another process has open cannot be renamed.
                position = os.lseek(self._file, 0, os.SEEK_CUR)
                os.close(self._file)
                try:
                    os.rename(self._path, self._path)
                finally:
                    self._file = os.open(self._path, os.O_RDWR | BINARY)
                    os.lseek(self._file, position, os.SEEK_SET)
            else:
                os.lockf(self._file, os.F_TEST, 0)
        except OSError:
            return False
        return True


class Subprocesses:
    """Has the Python processes that start from now on record themselves."""

    def __init__(self, project: Project, branches: bool) -> None:
        from tempfile import gettempdir

        from .child_environment import hand_down

        self.folder = os.path.join(gettempdir(), f"whotests-{os.urandom(12).hex()}")
        self.live: dict[str, Subprocess] = {}
        hand_down(CHILD_VARIABLE, "\n".join(["branches" if branches else "lines", self.folder, project.root]))

    def poll(self) -> list[tuple[Subprocess, Iterator[list[str]]]]:
        if not os.access(self.folder, os.F_OK):
            return []
        news = []
        for name in os.listdir(self.folder):
            try:
                child = self.live.get(name) or Subprocess(os.path.join(self.folder, name))
                news.append((child, child.records()))
            except OSError:
                continue
            self.live[name] = child
            if child.ended:
                del self.live[name]
        return news

    def close(self) -> None:
        from shutil import rmtree

        rmtree(self.folder, ignore_errors=True)
