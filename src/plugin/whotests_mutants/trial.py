"""One job, in its own process: runs the tests in order and notes what becomes of each."""

from __future__ import annotations

import builtins
import contextlib
import functools
import linecache
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from traceback import walk_tb
from types import FrameType
from typing import Any, NoReturn

import pytest
from whotests_core import audit
from whotests_core.limits import limit, limit_memory, limit_time
from whotests_core.patterns import compiled_patterns, pattern_count
from whotests_plugin.project import Project
from whotests_sandbox.effects import Effect
from whotests_sandbox.hook import Hook
from whotests_sandbox.learned import LearnedPolicy, Setting
from whotests_trace.assertions.plugin import Assertions
from whotests_trace.plugin import Tracing

from .items import Choice, Tests
from .protocol import IMPORTING, PROBE, Job, JobEventLog
from .subprocesses import CHILD_VARIABLE, prepare_subprocesses, share_job

#: A test is run again this often at most, and after the first time only while it has taken this little.
_STEADY_RUNS, _STEADY_SECONDS = 6, 0.005
_REACH_TESTS = 4
#: In a tuple, where libraries that freeze time do not look for them.
_CLOCKS = (time.perf_counter, time.process_time)
#: The attribute of a report that says what its test raised.
FAILURE = "whotests_failure"


class Trial:
    """Made before the fork, with all that jobs have in common."""

    job: Job
    _policy: LearnedPolicy

    def __init__(self, setting: Setting, project: Project) -> None:
        log_path = setting["scratch"] + ".log"
        self.event_log = JobEventLog(log_path)
        self._setting, self._project = setting, project
        self.scratch = setting["scratch"]
        self._holder: Any = None
        self._assertions: Assertions | None = None
        self._pid = self._patterns = 0
        self._reached = False
        self._outcome = "passed"
        self._failure: dict[str, Any] | None = None
        self._started = [0.0, 0.0]
        limit("RLIMIT_CORE", 0)
        # The lane empties this folder after each job, which pytest and a killed test would not.
        tempfile.tempdir = setting["scratch"]
        os.environ["TMPDIR"] = os.environ["PYTEST_DEBUG_TEMPROOT"] = tempfile.tempdir
        self._job_file = prepare_subprocesses(log_path)
        for event in ("subprocess.Popen", "os.system", "os.posix_spawn"):
            audit.listen(event, lambda *_: self.event_log.note("spawned"))
        self._hook = Hook(setting["fenced"], CHILD_VARIABLE, setting["scratch"])
        self._hook.install()
        builtins.__dict__[PROBE] = self._reach

    def take(self, job: Job) -> None:
        self.job, self._pid, self._patterns = job, os.getpid(), pattern_count()
        limit_memory(job["megabytes"])
        setting = self._setting
        share_job(self._job_file, job, setting)
        self._policy = LearnedPolicy(setting, job["terms"], self.event_log.note, saves=not setting["fenced"])
        self._hook.check = functools.partial(self._policy.check, self._place_of)

    def check_first(self, admits: Callable[[Effect], bool]) -> None:
        """The policy is asked only about the effects that this does not admit."""
        check = self._hook.check
        assert check
        self._hook.check = lambda effect, frame: None if admits(effect) else check(effect, frame)

    def refuse(self, *refusal: str) -> NoReturn:
        """Ends the job, to have it run in another way."""
        self.event_log.note("refused", *refusal)
        self.event_log.note("done")
        os._exit(0)

    def _place_of(self, frame: FrameType | None) -> str:
        """The innermost line of the project's code on the stack."""
        while frame and not self._project.source_of(frame.f_code.co_filename):
            frame = frame.f_back
        return f"{self._project.source_of(frame.f_code.co_filename)}:{frame.f_lineno}" if frame else ""

    def _reach(self) -> None:
        if not self._reached:
            self._reached = True
            self.event_log.note("reached")

    def begin(self, index: int, test: str) -> None:
        self._reached, self._outcome, self._failure = False, "passed", None
        self.event_log.note("begin", index, test)
        limit_time(self.job["importLimit"] if index == IMPORTING else self.job["limits"][index])
        self._started = [clock() for clock in _CLOCKS]

    def end(self) -> float:
        if os.getpid() != self._pid:
            os._exit(0)  # A test forked, and its child has come back here.
        seconds = max(clock() - started for clock, started in zip(_CLOCKS, self._started))
        self.event_log.note("end", self._outcome, round(seconds, 5), self._failure)
        return seconds

    @property
    def failed(self) -> bool:
        return self._failure is not None

    def fail(self, error: BaseException) -> None:
        self._fail_with(describe(error, self._project))

    def _fail_with(self, failure: dict[str, Any]) -> None:
        if self._failure is None:
            self._outcome, self._failure = "failed", {"message": "", **failure}

    def observe(self, report: pytest.TestReport) -> None:
        """For the reports that pytest would count, which leaves out an attempt that a plugin repeats."""
        if report.failed:
            text = str(report.longrepr)
            # pytest-forked reports a child that died with no phase.
            kind = "assertion" if report.when in ("setup", "call", "teardown") else "crash"
            self._fail_with(getattr(report, FAILURE, {"kind": kind, "type": "Failed", "message": text}))
        elif report.skipped and not self.failed:
            self._outcome = "skipped"

    def run(
        self, session: pytest.Session, tests: Tests, chosen: Sequence[Choice], holder: Any = None
    ) -> NoReturn:
        """The fixtures of the `holder` were set up before the fork, and must last until the last test."""
        self._holder = holder if self.job["again"] else None
        if request := self.job["trace"]:
            session.config.pluginmanager.register(Tracing(request, self._project, self.event_log.note))
        if asked := self.job["assertions"]:
            self._assertions = Assertions(asked, self._project)
            session.config.pluginmanager.register(self._assertions)
        patience, failed = self.job["patience"], False
        reaching = []
        for position, test in enumerate(chosen):
            seconds = self._run(tests, test, chosen[position + 1] if position + 1 < len(chosen) else None)
            failed = failed or self.failed or self._policy.has_blocked
            if self._policy.has_blocked:
                break
            if self._reached:
                reaching.append((seconds, position))
            if failed and patience is not None:
                patience -= 1
                if patience < 0 or (self._failure and self._failure["kind"] == "assertion"):
                    break
        if chosen and not failed and self.job["again"]:
            self.event_log.note("again")
            if self.job["again"] == "reach":
                # The first test that reached the change is always rerun: it may have filled a cache.
                for _, position in [*reaching[:1], *sorted(reaching[1:])][:_REACH_TESTS]:
                    self._run(tests, chosen[position], None)
            else:
                self._repeat(tests, chosen[-1])
        # Fixtures of a wider scope may hold something outside the process.
        try:
            session._setupstate.teardown_exact(None)
        except BaseException:
            if self._holder and not failed:
                self.refuse("plain", "The session's teardown failed, which the last test must show.")
        self.finish()

    def _repeat(self, tests: Tests, test: Choice) -> None:
        spent = 0.0
        for _ in range(_STEADY_RUNS):
            spent += self._run(tests, test, None)
            if self.failed or spent > _STEADY_SECONDS:
                return

    def _run(self, tests: Tests, test: Choice, following: Choice | None) -> float:
        (index, name, _), item = test, tests.item(test)
        # Rendering a traceback costs more than most tests.
        item.__dict__["repr_failure"] = item.__dict__["_repr_failure_py"] = lambda *_, **__: ""
        doctest = getattr(item, "dtest", None)
        names = dict(doctest.globs) if doctest else {}
        next_item = tests.item(following) if following else self._holder
        self.begin(index, name)
        if self._assertions:
            self._assertions.begin(item, name)
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=next_item)
        except BaseException as error:  # KeyboardInterrupt and pytest.exit end a plain run too.
            self.give_up(error)
        if doctest:
            doctest.globs.update(names)  # Running a doctest clears its globals.
        return self.end()

    def give_up(self, error: BaseException) -> NoReturn:
        self.fail(error)
        self.end()
        self.finish()

    def finish(self) -> NoReturn:
        if self._assertions:
            self.event_log.note("assertions", self._assertions.answer())
        # Later jobs inherit what unchanged code compiles.
        if not self.job["changes"] and pattern_count() > self._patterns:
            self.event_log.note("patterns", compiled_patterns())
        self.event_log.note("done")
        os._exit(0)


def describe(error: BaseException, project: Project) -> dict[str, Any]:
    """What was raised and where, and whether it is a test's own check that failed."""
    error = _innermost(error)
    failure: dict[str, Any] = {"type": type(error).__name__}
    with contextlib.suppress(Exception):
        failure["message"] = str(error)[:2000]
    doctest_failure = getattr(sys.modules.get("doctest"), "DocTestFailure", ())
    is_check = isinstance(error, (AssertionError, pytest.fail.Exception, doctest_failure))
    failure["kind"] = "assertion" if is_check else "crash"
    frames = list(walk_tb(error.__traceback__))
    for frame, line in frames:
        if path := project.source_of(frame.f_code.co_filename):
            failure["frame"] = {"path": path, "line": line, "function": frame.f_code.co_name}
            # `assert result.total == 3` is a check that failed, also when `result` is None.
            if frame is frames[-1][0] and _is_assertion(frame.f_code.co_filename, line):
                failure["kind"] = "assertion"
    return failure


def _is_assertion(file: str, line: int) -> bool:
    return linecache.getline(file, line).lstrip().startswith(("assert ", "assert(", "self.assert"))


def _innermost(error: BaseException) -> BaseException:
    """Unwraps what pytest, doctest and task groups put around an exception."""
    name = type(error).__name__
    inner: Any = None
    if name in ("CollectError", "ConftestImportFailure"):
        inner = error.__cause__
    elif name in ("ExceptionGroup", "BaseExceptionGroup"):
        inner = error.args[1][0]
    elif name == "MultipleDoctestFailures":
        inner = vars(error)["failures"][0]
    elif name == "UnexpectedException":
        inner = vars(error).get("exc_info", (None, None))[1]
    return _innermost(inner) if isinstance(inner, BaseException) else error
