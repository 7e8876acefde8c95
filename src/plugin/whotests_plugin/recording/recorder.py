"""Credits what runs to its owner: a phase of the current test, work that tests share, or neither.

What is credited is a *mark*: a way through one file, a file that was read, or a cause of opacity. Many tests
leave the same marks, so each is sent once, and from then on is known by its place in the order of sending.
"""

from __future__ import annotations

import sys
from _thread import RLock
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from struct import pack
from types import CodeType, FrameType
from typing import Any

from whotests_core.unpatched import os

from ..project import Project
from .application import APPLICATION, Application
from .models import Models
from .observer import INPUT, OPAQUE, Observer
from .subprocesses import STEP, Subprocesses, SubprocessLog, stop_at_exit
from .tracers import choose_tracer

OUTSIDE, SETUP, RUN, TEARDOWN = -1, 0, 1, 2
# The kind of the notes from sharing.py and isolation.py.
SHARING = "sharing"


class Recorder:
    """Starts recording when it is made. There can be one in a process."""

    def __init__(self, project: Project, branches: bool) -> None:
        self._project = project
        self._branches = branches
        self._lock = RLock()
        self._owner = OUTSIDE
        self._last_owner = TEARDOWN
        self._importing = False
        self._withheld: list[int] | None = None
        self._notes: set[tuple[str, str]] = set()
        self._known: dict[tuple[str, str | bytes], int] = {}
        self._new_marks: list[tuple[str, ...]] = []
        self._credits: list[tuple[int, list[int]]] = []
        self._subprocesses: Subprocesses | None = None
        self._journal: SubprocessLog | None = None
        self._isolating = False
        self._known_at_fork = 0
        #: Called after a test has imported a module, and when a phase first reads an input.
        self.after_import: Callable[[], None] = lambda: None
        self.on_input: Callable[[str], None] = lambda path: None
        self.tracer = choose_tracer(project, branches)
        self.application = Application(project, self.note, self._is_in_test)
        self._models = Models(branches)
        Observer(project, self._on_code, self._on_observation).start()
        self.application.start()
        self._models.start()
        self.tracer.start()
        stop_at_exit(self.tracer)

    def follow_subprocesses(self) -> None:
        """From now on, what forks and new Python processes run is credited to the running test."""
        self._subprocesses = Subprocesses(self._project, self._branches)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._become_subprocess)

    def _become_subprocess(self) -> None:
        if self._subprocesses and not self._isolating:
            self._journal = SubprocessLog(self._subprocesses.folder, self._project)
            self.tracer.stream(self._journal.step)
            self.application.templates.take()

    def fork(self) -> int:
        """A fork that goes on recording in this process's place, while this process waits for it."""
        self._settle()
        self._known_at_fork, self._isolating = len(self._known), True
        try:
            return os.fork()
        finally:
            self._isolating = False

    def fork_worker(self) -> int:
        """A fork that records beside this process, and follows its own subprocesses."""
        pid = self.fork()
        if pid == 0:
            self._subprocesses = Subprocesses(self._project, self._branches)
        return pid

    def work_since_fork(self) -> tuple[Any, ...]:
        """Called in the fork, for the parent to `adopt`."""
        self._settle()
        known = list(islice(self._known, self._known_at_fork, None))
        return known, self._new_marks, self._credits, self._last_owner

    def adopt(self, work: tuple[Any, ...]) -> None:
        known, self._new_marks, self._credits, self._last_owner = work
        for key in known:
            self._known[key] = len(self._known)

    def close(self) -> None:
        if self._subprocesses and not self._journal:
            self._subprocesses.close()

    def note(self, kind: str, text: str) -> None:
        if self._journal:
            self._journal.note(kind, text)
        elif (kind, text) not in self._notes:
            self._notes.add((kind, text))
            if kind == INPUT:
                self.on_input(text)

    def _is_in_test(self) -> bool:
        return self._owner != OUTSIDE and not self._importing and not self._journal

    def _on_observation(self, kind: str, text: str) -> None:
        is_content = kind == INPUT and "?" not in text and not text.endswith(".py")
        # What an import reads must be noted before the import ends.
        if not (is_content and self.application.templates.holds(text)) or self._importing:
            self.note(kind, text)

    def new_owner(self) -> int:
        """For work that several tests share."""
        self._last_owner += 1
        return self._last_owner

    def switch(self, owner: int) -> int:
        """Credits what ran so far to the present owner and returns it. What runs next is `owner`'s."""
        if self._journal:
            return owner
        if cause := self.tracer.interruption():
            self.note(OPAQUE, cause)
        if owner == TEARDOWN:
            self.application.read_new_tables()
        self._settle()
        previous, self._owner, self._importing = self._owner, owner, False
        return previous

    @contextmanager
    def withholding(self, marks: list[int]) -> Iterator[None]:
        """What runs meanwhile is credited to no one. Its marks are added to `marks`, for `credit`."""
        if self._journal or self._withheld is not None:
            yield
            return
        self._settle()
        self._withheld = marks
        try:
            yield
        finally:
            self._settle()
            self._withheld = None

    @property
    def owner(self) -> int:
        return self._owner

    def credit(self, owner: int, marks: list[int]) -> None:
        with self._lock:
            self._credits.append((owner, marks))

    def live_subprocesses(self) -> list[int]:
        """The owners of what subprocesses that are still running have run."""
        children = self._subprocesses.live.values() if self._subprocesses else ()
        return [child.owner for child in children if child.owner is not None]

    def drain(self) -> dict[str, Any]:
        """The marks and credits since the last call."""
        with self._lock:
            work = {"marks": self._new_marks, "credits": self._credits}
            self._new_marks, self._credits = [], []
        return work

    def _on_code(self, code: CodeType, executor: FrameType | None) -> None:
        self.tracer.watch(code)
        self._models.watch(code)
        if self._owner == OUTSIDE or self._importing or self._journal or executor is None:
            return
        if executor.f_code.co_name in ("_call_with_frames_removed", "exec_module"):
            # Later tests find the module loaded, so its lines also count as import-time code.
            self._settle()
            self._importing = True
            self.tracer.after(code, self._end_import)

    def _end_import(self) -> None:
        if not self._journal:
            self._settle()
            self.after_import()
        self._importing = False

    def _settle(self) -> None:
        with self._lock:
            marks = self._trace_marks([*self.tracer.take(), *self._models.take()])
            marks += [self._note_mark(APPLICATION, text) for text in self.application.take_lines()]
            while self._notes:
                marks.append(self._note_mark(*self._notes.pop()))
            for child, records in self._subprocesses.poll() if self._subprocesses else ():
                theirs = self._subprocess_marks(records)
                marks += theirs
                if child.owner is None and not child.ended:
                    child.owner = self.new_owner()
                if child.owner is not None and theirs:
                    self._credits.append((child.owner, theirs))
            if marks:
                if self._withheld is None:
                    self._credits.append((self._owner, marks))
                else:
                    self._withheld += marks
                if self._importing:
                    self._credits.append((OUTSIDE, marks))

    def _trace_marks(self, traces: Iterable[tuple[str, list[int]]]) -> list[int]:
        known, marks = self._known, []
        for filename, numbers in traces:
            packed = pack(f"<{len(numbers)}i", *numbers)
            mark = known.get((filename, packed))
            if mark is None:
                mark = known[filename, packed] = len(known)
                path = self._project.source_of(filename) or filename
                self._new_marks.append(("trace", path, b2a_base64(packed, newline=False).decode()))
            marks.append(mark)
        return marks

    def _note_mark(self, kind: str, text: str) -> int:
        if (kind, text) not in self._known:
            self._known[kind, text] = len(self._known)
            self._new_marks.append((kind, text))
        return self._known[kind, text]

    def _subprocess_marks(self, records: Iterable[list[str]]) -> list[int]:
        traces: dict[str, list[int]] = {}
        marks = []
        for kind, text, numbers in records:
            if kind == STEP:
                traces.setdefault(os.path.join(self._project.root, text), []).extend(
                    map(int, numbers.split())
                )
            else:
                marks.append(self._note_mark(kind, text))
        return marks + self._trace_marks(traces.items())
