"""The pytest plugin that traces a job's first test, and notes the trace among the job's events."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Generator
from traceback import walk_tb
from types import FrameType
from typing import Any

import pytest
from _pytest.assertion import util as assertion_state
from whotests_core.unpatched import os
from whotests_plugin.project import Project

from .classes import name_of
from .deadline import call_when_late
from .encoding import Encoder
from .expression import Stopped, compile_expression
from .masking import Masker
from .protocol import Request
from .snapshot import Snapshot
from .steps import Recorder
from .values import Snapshots

if sys.version_info >= (3, 12):
    from .monitoring import start
else:
    from .settrace import start

#: A test that is out of time gets this many more steps recorded, to show the loop that it is in.
_LAST_STEPS = 300
#: How often it is interrupted before its process is ended.
_MOST_INTERRUPTIONS = 8
#: The two sides of a failed comparison are kept at length, to find where they differ.
_OPERANDS = {"items": 2000, "depth": 8, "text": 100_000}


class Tracing:
    def __init__(self, request: Request, project: Project, note: Callable[..., None]) -> None:
        self._request, self._project, self._note = request, project, note
        self._pid, self._thread = os.getpid(), threading.get_ident()
        self._environment = dict(os.environ)
        self._operands = Snapshots(project.source_of, **_OPERANDS)
        self._compared: tuple[str, Snapshot, Snapshot] | None = None
        self._failure: dict[str, Any] | None = None
        self._status = "passed"
        self._has_begun = self._has_ended = False
        self._interruptions = 0

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        if self._has_begun or not self._is_valid():
            yield
            return
        self._has_begun = True
        self._test_name = getattr(item, "originalname", item.name)
        self._recorder = Recorder(self._request, self._project, self._test_name)
        self._cancel = call_when_late(self._request["seconds"], self._on_late)
        self._stop = start(self._recorder)
        yield
        self._cancel()
        self._end()

    def _is_valid(self) -> bool:
        try:
            compile_expression(self._request["expression"] or "0")
        except (SyntaxError, ValueError) as error:
            self._note("trace", {"badExpression": getattr(error, "msg", str(error))})
            return False
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        if self._has_begun:
            self._recorder.phase = "call"
            assertion_state._reprcompare = self._on_comparison
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, None]:
        if self._has_begun:
            self._recorder.phase = "teardown"
        yield

    def _on_comparison(self, operator: str, left: object, right: object) -> None:
        # pytest also asks about the comparisons that held, as in `assert a == b and c`.
        results = sys._getframe(1).f_locals.get("results", ())
        if not any(name_of(type(each)) in ("bool", "bool_") and not each for each in results):
            return
        self._compared = (operator, self._operands.of(left), self._operands.of(right))
        self._compared_in = sys._getframe(2).f_code, sys._getframe(2).f_lineno

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        if not self._has_begun or self._has_ended:
            yield
            return
        # Wording the failure calls the project's `__str__` and `__repr__`.
        with self._recorder.paused():
            outcome = yield
            report = None if outcome.excinfo else outcome.get_result()
            if report and report.failed and self._status != "failed":
                self._status = "failed"
                self._failure = self._describe(call.excinfo.value, call.when) if call.excinfo else None
            elif report and report.skipped and self._status == "passed":
                self._status = "skipped"

    def _describe(self, error: BaseException, phase: str) -> dict[str, Any]:
        stack = list(walk_tb(error.__traceback__))
        own = [at for at, (frame, _) in enumerate(stack) if self._project.source_of(frame.f_code.co_filename)]
        try:
            message = str(error)[:4000]
        except Exception:
            message = ""
        failure = {
            "type": type(error).__name__,
            "message": message,
            "phase": phase,
            "at": self._recorder.count,
        }
        if own:
            frame, line = stack[own[-1]]
            failure["place"] = {"path": self._project.source_of(frame.f_code.co_filename), "line": line}
            if own[-1] + 1 < len(stack):
                helpers = [frame for frame, _ in stack[own[-1] + 1 :] if frame.f_code.co_name != "wrapper"]
                failure["compared"] = self._arguments_of(helpers[0]) if helpers else None
            elif self._compared and self._compared_in == (frame.f_code, line):
                failure["compared"] = self._compared
        return failure

    def _arguments_of(self, frame: FrameType) -> tuple[str, Snapshot, Snapshot] | None:
        """What a library's helper compared, such as `assertEqual` or `assert_frame_equal`."""
        code, name = frame.f_code, frame.f_code.co_name.lower()
        names = [each for each in code.co_varnames[: code.co_argcount] if each != "self"][:2]
        is_equality = name.startswith("assert") and name.endswith(("equal", "close")) and "not" not in name
        if not is_equality or len(names) < 2 or any(each not in frame.f_locals for each in names):
            return None
        return "==", self._operands.of(frame.f_locals[names[0]]), self._operands.of(frame.f_locals[names[1]])

    def _on_late(self, frame: FrameType | None) -> None:
        self._interruptions += 1
        if self._interruptions == 1:
            self._recorder.record_more(_LAST_STEPS)
            return
        if not self._has_ended:
            self._status = "stopped"
            self._end(frame)
        if self._interruptions > _MOST_INTERRUPTIONS or threading.get_ident() != self._thread:
            os._exit(0)
        raise Stopped  # Unlike an exit, it lets the test's fixtures clean up.

    def _end(self, stopped_in: FrameType | None = None) -> None:
        if self._has_ended or os.getpid() != self._pid:
            return
        self._has_ended = True
        self._cancel()
        is_whole, recorder = self._stop(), self._recorder
        recorder.stopped_in(stopped_in)
        masker = Masker({**self._environment, **os.environ})
        encoder = Encoder(self._project, masker, self._test_name, self._request["expression"] or "")
        failure = self._failure
        if failure and (compared := failure.pop("compared", None)):
            failure["compared"] = [compared[0], encoder.place_of(compared[1]), encoder.place_of(compared[2])]
        trace = encoder.steps(list(recorder.steps), self._thread)
        if failure:
            failure["message"] = masker.mask_message(failure["message"])
        facts = {"status": self._status, "count": recorder.count, "passes": recorder.passes}
        self._note(
            "trace", {**trace, **facts, "failure": failure, "isWhole": is_whole, "tooDeep": recorder.too_deep}
        )
        if stopped_in:
            self._cancel = call_when_late(0.25, self._on_late)
