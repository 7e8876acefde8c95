"""Combines pytest's reports of a test's phases, subtests and reruns into one result."""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

import pytest

from ..project import Project
from ..recording.phases import Phases
from ..recording.printing import Printing
from ..test_ids import Names
from . import request_log
from .collection import skip_reason
from .django_setup import DjangoSetup
from .tasks import failed_tasks, unawaited

if TYPE_CHECKING:
    from ..protocol import Result, Sender

#: In a tuple, where libraries that freeze time do not look for it.
_CLOCK = (time.perf_counter,)
PHASES = {"setup": 0, "call": 1, "teardown": 2}
MOST_FAILURES, LONGEST_OUTPUT = 10, 4_000


def reference_to(value: object) -> Callable[[], object]:
    """Weak where it can be: a test may catch the failure and expect the value to be freed.

    A failure that is not caught keeps its values alive through its traceback.
    """
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: value


def _log_records(item: pytest.Item | None, phase: str) -> list[Any]:
    from _pytest.logging import caplog_records_key

    by_phase: dict[str, Any] = item.stash.get(caplog_records_key, {}) if item else {}
    return list(by_phase.get(phase, ()))


class Results:
    def __init__(
        self,
        sender: Sender,
        project: Project,
        names: Names,
        phases: Phases | None,
        printing: Printing | None,
        django: DjangoSetup,
    ) -> None:
        self._sender = sender
        self._project = project
        self._names = names
        self._phases = phases
        self._django = django
        self._exit: dict[str, Any] | None = None
        self._earlier_tasks: set[int] = set()
        self._unrecorded = printing.unrecorded if printing else nullcontext
        self._items: dict[str, pytest.Item] = {}
        self._open: dict[str, Result] = {}
        self._raised: dict[str, tuple[BaseException, Any]] = {}
        self._compared: tuple[str, Callable[[], object], Callable[[], object]] | None = None
        self._again = False
        self._began = 0.0

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._items = {item.nodeid: item for item in session.items}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        item = self._items.get(nodeid)
        if nodeid not in self._open:
            test = nodeid if item is None else self._names.id_of(item)
            self._open[nodeid] = {"event": "result", "id": test, "outcome": "passed", "seconds": [0, 0, 0]}
            self._sender.send({"event": "started", "id": test})
        self._again = False
        self._earlier_tasks = set(map(id, failed_tasks()))
        self._began = _CLOCK[0]()
        if self._phases:
            self._phases.begin_test(item)

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._compared = (op, reference_to(left), reference_to(right))

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        # After unittest's hook, which fills in the exception, and before the one that makes the report.
        if call.excinfo is not None:
            compared = self._compared and (self._compared[0], self._compared[1](), self._compared[2]())
            self._raised[call.when] = (call.excinfo.value, compared)
        self._compared = None

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        self._add_report(report)
        if not hasattr(report, "context"):
            request_log.end_phase(report.when)

    def _add_report(self, report: Any) -> None:
        raised = self._raised.pop(report.when, None) if self._raised else None
        result = self._open.get(report.nodeid)
        if result is None:
            return
        outcome, subtest = report.outcome, hasattr(report, "context")
        if outcome == "rerun":
            self._again = True
            result.update({"outcome": "passed", "reruns": result.get("reruns", 0) + 1, "failures": []})
            return
        if not subtest:
            # A fixture that freezes time makes pytest's own figure years long, or negative.
            seconds = max(0.0, min(report.duration, _CLOCK[0]() - self._began))
            result["seconds"][PHASES.get(report.when, 1)] = round(seconds, 6)
        if outcome == "failed":
            with self._unrecorded():
                self._add_failure(result, report, raised, subtest)
        elif not subtest and result["outcome"] == "passed":
            if hasattr(report, "wasxfail"):
                result["outcome"] = "xpassed" if outcome == "passed" else "xfailed"
                result["reason"] = str(report.wasxfail).removeprefix("reason: ")[:400]
            elif outcome == "skipped":
                result.update({"outcome": "skipped", "reason": skip_reason(report)})

    def _add_failure(
        self, result: Result, report: Any, raised: tuple[BaseException, Any] | None, subtest: bool
    ) -> None:
        from .failures import plain_failure, shown_text
        from .masking import masked

        phase = report.when if report.when in ("setup", "teardown") else "run"
        failures = result.setdefault("failures", [])
        if not failures:
            result["outcome"] = "failed" if phase == "run" else "error"
        # Without an exception of its own, a test that has failures is only repeating its subtests'.
        if len(failures) >= MOST_FAILURES or (failures and not raised and phase == "run" and not subtest):
            return
        secrets: set[str] = set()
        try:
            failure = self._describe(report, phase, *raised, secrets) if raised else None
        except Exception:
            # The user's objects can raise from anywhere. pytest's own text is the next best thing.
            failure = None
        failure = failure or plain_failure(phase, "Failed", str(report.longrepr))
        if subtest:
            failure["subtest"] = report.head_line.partition(" ")[2]
        for stream in ("stdout", "stderr", "log"):
            text = "".join(text for title, text in report.sections if title.startswith(f"Captured {stream}"))
            if text:
                failure.setdefault("output", {})[stream] = shown_text(text, LONGEST_OUTPUT)
        failure = masked(failure, secrets)
        failures.append(self._first_exit(failure) if phase == "setup" else failure)

    def _first_exit(self, failure: dict[str, Any]) -> dict[str, Any]:
        """After a shared fixture has called sys.exit, as Django's does, an assertion in pytest fails."""
        if failure["type"] == "SystemExit":
            self._exit = failure
        is_pytests = failure["type"] == "AssertionError" and not failure["frames"]
        return self._exit if is_pytests and self._exit else failure

    def _describe(
        self, report: Any, phase: str, error: BaseException, compared: Any, secrets: set[str]
    ) -> dict[str, Any]:
        from .context import add_awaits, add_requests, add_tasks
        from .failures import unmasked_failure
        from .seeds import seeds_of

        project, item = self._project, self._items.get(report.nodeid)
        failure = unmasked_failure(error, phase, project, secrets, compared)
        # The failure stands without these.
        with suppress(Exception):
            if outside := self._django.explain(error):
                failure["outside"] = outside
            records = _log_records(item, report.when)
            add_requests(failure, error, list(request_log.requests), records, project, secrets)
            add_tasks(failure, error, unawaited(error, self._earlier_tasks, records), project, secrets)
            add_awaits(failure, error, project)
        with suppress(Exception):
            if seeds := seeds_of(item):
                failure["seeds"] = seeds
        return failure

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._raised.clear()
        if self._again or nodeid not in self._open:
            return
        result = self._open.pop(nodeid)
        if self._phases:
            result["work"] = self._phases.end_test()
        # Sent together with the next test's start, which follows at once.
        self._sender.hold(result)
