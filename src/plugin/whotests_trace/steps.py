"""Turns the interpreter's events into a flat list of steps. It keeps no frame, and no live object."""

from __future__ import annotations

import sys
from _thread import get_ident
from collections.abc import Iterator
from contextlib import contextmanager
from dis import findlinestarts
from gc import get_referents
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_OPTIMIZED
from types import CodeType, FrameType, ModuleType
from typing import Any

from whotests_plugin.project import Project

from .expression import Expression
from .protocol import Request
from .snapshot import Snapshot
from .values import Snapshots

DEEPEST = 200
#: Where steps are only counted, this many of the test function's and its calls' are still recorded.
OWN_STEPS = 1000
NEVER = 1 << 62
#: Put before the name of a module's variable, among a step's changes.
GLOBAL = "."
NOTHING: Any = object()
#: pytest calls `__repr__` and `__eq__` from these to word a failure, which is not the test's doing.
_WORDING = ("saferepr.py", "pprint.py")
_ENDS_A_LOOP = (StopIteration, StopAsyncIteration)
_READS_LOCALS = frozenset(["locals", "vars", "eval", "exec"])
#: In 3.12 `f_locals` fills the dict that `locals()` gives. Earlier versions do that for any tracer.
_RESTORES_LOCALS = sys.version_info[:2] == (3, 12)


class Call:
    """One call of a function. A generator or a coroutine is one call, however often it resumes."""

    __slots__ = (
        "called_at",
        "code",
        "depth",
        "last",
        "line",
        "locals",
        "parent",
        "phase",
        "thread",
        "variables",
    )

    def __init__(self, code: CodeType, parent: Call | None, depth: int, phase: str) -> None:
        self.code, self.parent, self.depth, self.phase = code, parent, depth, phase
        self.thread = get_ident()
        self.called_at: tuple[str, int] | None = None
        self.last: Step | None = None
        self.line = 0
        self.variables: dict[str, Snapshot] = {}
        self.locals: dict[str, Any] | None = None


class Step:
    __slots__ = ("begins_pass", "call", "caller", "changes", "kind", "line", "more", "number", "value")

    def __init__(self, kind: str, call: Call, line: int, number: int, value: Snapshot) -> None:
        self.kind, self.call, self.line, self.number, self.value = kind, call, line, number, value
        #: `NOTHING` for a variable that was deleted.
        self.changes: dict[str, Snapshot] = {}
        self.caller: Step | None = None
        self.begins_pass = 0
        self.more: dict[str, Snapshot] | None = None


class Recorder:
    def __init__(self, request: Request, project: Project, test_name: str) -> None:
        self.steps: list[Step] = []
        self.count = 0
        #: How often the focus was entered: its function called, or its lines reached.
        self.passes = 0
        self.phase = "setup"
        self.too_deep = False
        self.snapshots = Snapshots(project.source_of, request["items"])
        self._paused_thread = 0
        self._project, self._test_name, self._focus = project, test_name, request["focus"]
        self._expression = (
            Expression(request["expression"], self.snapshots) if request["expression"] else None
        )
        self._calls: dict[int, Call] = {}
        self._globals: dict[int, list[str]] = {}
        self._watched: dict[int, tuple[bool, CodeType]] = {}
        self._room, self._own_room = request["head"], 0 if self._focus else OWN_STEPS
        self._tail = (request["tailFrom"], request["tail"])
        #: Steps up to this number are only counted.
        self._quiet_until = 0

    def watches(self, code: CodeType) -> bool:
        """Whether it is one of the project's functions, and in the focus if there is one."""
        known = self._watched.get(id(code))
        if known is None:
            path, focus = self._project.source_of(code.co_filename), self._focus
            wanted = bool(path and code.co_flags & CO_OPTIMIZED)
            if wanted and focus:
                lines = (line or 0 for _, line in findlinestarts(code))
                wanted = path == focus["path"] and any(map(self._is_in_focus, lines))
            known = self._watched[id(code)] = (wanted, code)
        return known[0]

    def record_more(self, steps: int) -> None:
        self._quiet_until, self._room, self._tail = 0, steps, (0, 0)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Calls that this thread begins meanwhile are left out."""
        self._paused_thread = get_ident()
        try:
            yield
        finally:
            self._paused_thread = 0

    def enter(self, frame: FrameType, resumes: bool) -> None:
        if not resumes:
            self._calls.pop(id(frame), None)
        if self._focus and not self._is_in_focus(frame.f_lineno if resumes else frame.f_code.co_firstlineno):
            return
        is_pass = (
            bool(self._focus and self._focus["isFunction"])
            and not resumes
            and "<" not in frame.f_code.co_name
        )
        self.passes += is_pass
        if step := self._add("resume" if resumes else "call", frame, frame.f_lineno):
            step.begins_pass = self.passes if is_pass else 0
            caller = self._caller_of(frame)[0] if resumes else step.call.parent
            step.caller = caller.last if caller else None

    def line(self, frame: FrameType, line: int) -> None:
        if self._focus:
            self._line_in_focus(frame, line)
        elif self.count < self._quiet_until and not (
            self._own_room and frame.f_code.co_name == self._test_name
        ):
            self.count += 1
        else:
            self._add("line", frame, line)

    def leave(self, frame: FrameType, kind: str, value: Any) -> None:
        """`kind` is `return`, `yield`, or `unwind` for an exception."""
        flags, focus = frame.f_code.co_flags, self._focus
        if kind == "yield" and flags & (CO_COROUTINE | CO_ASYNC_GENERATOR):
            is_item = type(value).__name__ == "async_generator_wrapped_value"
            kind, value = ("yield", get_referents(value)[0]) if is_item else ("await", NOTHING)
        if not focus or self._is_in_focus(frame.f_lineno) or self._was_in_focus(frame):
            step = self._add(kind, frame, frame.f_lineno, value)
            is_outermost = step and not (step.call.parent and "<" in frame.f_code.co_name)
            if step and focus and focus["isFunction"] and kind != "await" and is_outermost:
                self._evaluate(step, frame)
        if kind in ("return", "unwind") and (call := self._calls.pop(id(frame), None)):
            call.variables, call.locals = {}, None

    def raised(self, frame: FrameType, error: BaseException) -> None:
        if not issubclass(type(error), _ENDS_A_LOOP) and (
            not self._focus or self._is_in_focus(frame.f_lineno)
        ):
            self._add("exception", frame, frame.f_lineno, error)

    def is_recording(self, frame: FrameType | None) -> bool:
        """Whether the line that a frame is running has been recorded."""
        if frame is None or id(frame) not in self._calls or self.count < self._quiet_until:
            return False
        return self.watches(frame.f_code) and (not self._focus or self._is_in_focus(frame.f_lineno))

    def link(self, frame: FrameType, name: str, before: Snapshot, after: Snapshot) -> None:
        """A call into a library, from the line that `frame` is running."""
        call = self._calls[id(frame)]
        if call.last and self._room > 0:
            self._room -= 1
            self.count += 1
            step = Step("link", call, frame.f_lineno, self.count, after)
            step.more = {"name": name, "before": before}
            self.steps.append(step)

    def stopped_in(self, frame: FrameType | None) -> None:
        """Records where a thread is as the test is stopped, from the outermost call in."""
        stack = []
        while frame:
            stack.append(frame)
            frame = frame.f_back
        self.record_more(NEVER)
        for each in reversed(stack):
            if self.watches(each.f_code):
                self._add("stopped", each, each.f_lineno)

    def _is_in_focus(self, line: int | None) -> bool:
        return self._focus is not None and self._focus["firstLine"] <= (line or 0) <= self._focus["lastLine"]

    def _was_in_focus(self, frame: FrameType) -> bool:
        call = self._calls.get(id(frame))
        return call is not None and self._is_in_focus(call.line)

    def _line_in_focus(self, frame: FrameType, line: int) -> None:
        is_in, was_in = self._is_in_focus(line), self._was_in_focus(frame)
        if is_in or was_in:
            call = self._call_of(frame)
            step = self._add("line", frame, line)
            call.line = line
            # A comprehension or a lambda on the line is part of the same pass.
            is_inner = call.parent and "<" in frame.f_code.co_name and self._is_in_focus(call.parent.line)
            if not was_in and not is_inner and self._focus and not self._focus["isFunction"]:
                self.passes += 1
                if step:
                    step.begins_pass = self.passes
                    self._evaluate(step, frame)

    def _evaluate(self, step: Step, frame: FrameType) -> None:
        if self._expression:
            step.more = {"expression": self._expression.value_in(frame, self._locals_of(frame, step.call))}

    def _add(self, kind: str, frame: FrameType, line: int | None, value: Any = NOTHING) -> Step | None:
        self.count += 1
        is_extra = self.count <= self._quiet_until
        if is_extra and not (self._own_room and self._is_outline(frame, kind)):
            return None
        call = self._call_of(frame)
        if call.depth > DEEPEST:
            self.count -= 1
            self.too_deep = self.too_deep or call.depth < NEVER
            return None
        snapshot = value if value is NOTHING else self.snapshots.of(value)
        step = Step(kind, call, line or call.line, self.count, snapshot)
        # Nothing runs between a call and its first line.
        if not (
            kind == "line" and call.last and call.last.kind == "call" and call.last.number == self.count - 1
        ):
            self._note_changes(step, frame, self._locals_of(frame, call))
        call.last, call.line = step, step.line if kind != "call" else 0
        self.steps.append(step)
        if is_extra:
            self._own_room -= 1
        else:
            self._room -= 1
            if self._room <= 0:
                self._run_out()
        return step

    def _is_outline(self, frame: FrameType, kind: str) -> bool:
        """A step of the test function, or the start or end of a call that it makes."""
        above = frame.f_back if kind in ("call", "return", "unwind") else None
        return self._test_name in (frame.f_code.co_name, above and above.f_code.co_name)

    def _run_out(self) -> None:
        (start, self._room), self._tail = self._tail, (0, 0)
        self._quiet_until = start if self._room else NEVER

    def _locals_of(self, frame: FrameType, call: Call) -> dict[str, Any]:
        if not _RESTORES_LOCALS:
            return dict(frame.f_locals)
        earlier = dict(call.locals) if call.locals else {}
        shared = frame.f_locals
        found = shared.copy()
        # Left as it is, the dict would keep objects alive, and change under code that has called `locals()`.
        shared.clear()
        shared.update(earlier)
        if not _READS_LOCALS.isdisjoint(call.code.co_names):
            call.locals = shared
        return found

    def _note_changes(self, step: Step, frame: FrameType, found: dict[str, Any]) -> None:
        # pytest's rewritten assertions and comprehensions have variables that no source names.
        names = [name for name in found if name[0] not in "@." and name != "__class__"]
        values = [found[name] for name in names]
        shared = frame.f_globals
        for name in self._globals_of(frame):
            if name in shared:
                names.append(GLOBAL + name)
                values.append(shared[name])
        now = dict(zip(names, self.snapshots.of_all(values)))
        known, changes = step.call.variables, step.changes
        for name, snapshot in now.items():
            old = known.get(name, NOTHING)
            if old is not snapshot and (type(old) is not type(snapshot) or old != snapshot):
                changes[name] = known[name] = snapshot
        if len(known) > len(now):
            for name in known.keys() - now.keys():
                del known[name]
                changes[name] = NOTHING

    def _globals_of(self, frame: FrameType) -> list[str]:
        """The module's variables that a function names, less the functions, classes and modules."""
        code, shared = frame.f_code, frame.f_globals
        if id(code) not in self._globals:
            named = (name for name in code.co_names if name in shared and name not in code.co_varnames)
            data = (
                name for name in named if not callable(shared[name]) and type(shared[name]) is not ModuleType
            )
            self._globals[id(code)] = [name for name in data if name[0] != "@" and name[:2] != "__"]
        return self._globals[id(code)]

    def _call_of(self, frame: FrameType) -> Call:
        call = self._calls.get(id(frame))
        if call is not None and call.code is frame.f_code:
            return call
        # Calls that began while steps were only counted are not known yet.
        unknown = [frame]
        while (found := self._caller_of(unknown[-1]))[1] is not None:
            unknown.append(found[1])
        parent, _, is_wording = found
        is_wording = is_wording or self._paused_thread == get_ident()
        for each in reversed(unknown):
            depth = NEVER if is_wording else parent.depth + 1 if parent else 0
            parent = self._calls[id(each)] = Call(each.f_code, parent, depth, self.phase)
            parent.called_at = self._place_above(each)
        assert parent
        return parent

    def _caller_of(self, frame: FrameType) -> tuple[Call | None, FrameType | None, bool]:
        """The nearest watched caller, as a call if it is known and else as a frame."""
        above = frame.f_back
        while above:
            code = above.f_code
            if self.watches(code):
                call = self._calls.get(id(above))
                return (call, None, False) if call and call.code is code else (None, above, False)
            if code.co_filename.endswith(_WORDING) and "_pytest" in code.co_filename:
                return None, None, True
            if code.co_name == "pytest_runtest_protocol":
                break
            above = above.f_back
        return None, None, False

    def _place_above(self, frame: FrameType) -> tuple[str, int] | None:
        above = frame.f_back
        while above and above.f_code.co_name != "pytest_runtest_protocol":
            if path := self._project.source_of(above.f_code.co_filename):
                return path, above.f_lineno
            above = above.f_back
        return None
