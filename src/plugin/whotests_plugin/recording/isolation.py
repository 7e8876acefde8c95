"""Records each test in a fork of its own, so that it fills its own caches.

The main process only sets up and tears down shared fixtures. No outcome of this session is shown to the user:
WhoTests compares each with an ordinary run's, and keeps the recording of a test only if the two agree.
"""

from __future__ import annotations

import marshal
import random
import select
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import pytest
from _pytest.runner import runtestprotocol
from whotests_core.channel import encode
from whotests_core.unpatched import os

from .descriptors import Descriptors
from .recorder import SHARING, Recorder

# Modules whose threads only count reruns or watch the time.
BOOKKEEPING_THREADS = ("whotests_", "pytest_rerunfailures", "pytest_timeout")


class Isolation:
    def __init__(self, recorder: Recorder, descriptors: Descriptors, seconds: float) -> None:
        """`seconds` is the longest that a test may take alone."""
        self._recorder = recorder
        self._descriptors = descriptors
        self._seconds = seconds
        #: In a fork: where to write its result, and the shared fixture that it found missing.
        self._pipe: int | None = None
        self._missing_fixture = ""
        self._outcome: str | None = None

    def pytest_collection_finish(self, session: Any) -> None:
        # Each fork would otherwise make a temporary folder of its own, and pytest would delete older ones.
        factory = getattr(session.config, "_tmp_path_factory", None)
        if factory:
            factory.getbasetemp()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: pytest.Item | None) -> bool:
        """As pytest's own, but other plugins get no reports."""
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        self._outcome, set_up = None, item.setup
        item.setup = lambda: self._set_up(item, set_up)
        outcome = "failed"
        try:
            outcome = outcome_of(runtestprotocol(item, log=False, nextitem=nextitem))
        finally:
            if self._pipe is not None:
                self._end_fork(self._pipe, outcome)
        del item.setup
        self._recorder.switch(0)
        self._recorder.note(SHARING, encode(["alone", self._outcome or outcome]))
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        # It was asked for by getfixturevalue. Each fork would set it up again, and never tear it down.
        if self._pipe is not None and fixturedef.scope != "function":
            self._missing_fixture = self._missing_fixture or fixturedef.argname
            pytest.skip("needs a shared fixture")

    def _set_up(self, item: Any, set_up: Callable[[], None]) -> None:
        """Returns only in the fork. The main process skips the test once the fork has ended."""
        definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        for name in getattr(item, "fixturenames", ()):
            if definitions.get(name) and definitions[name][-1].scope != "function":
                item._request.getfixturevalue(name)
        asked: set[str] = set()
        while not (obstacle := self._obstacle()):
            result = self._fork()
            if result is None:
                keep_shared_fixtures(item)
                return set_up()
            self._outcome, missing = result
            if not missing:
                pytest.skip("ran in a fork")
            self._outcome = "needs a shared fixture that cannot be set up before it"
            if missing in asked:
                pytest.skip(self._outcome)
            asked.add(missing)
            item._request.getfixturevalue(missing)
        self._outcome = obstacle
        pytest.skip(obstacle)

    def _obstacle(self) -> str | None:
        """What a fork would share with this process, or lack."""
        if sys.platform == "win32":
            return "needs fork, which Windows lacks"
        if any(map(may_serve_tests, threading.enumerate())):
            return "shares a running thread"
        if self._recorder.live_subprocesses():
            return "shares a running subprocess"
        return self._descriptors.obstacle()

    def _fork(self) -> tuple[str, str] | None:
        """None in the fork. Here, the test's outcome and any shared fixture that it lacked."""
        positions, chance = self._descriptors.positions(), random.getstate()
        reading, writing = os.pipe()
        pid = self._recorder.fork()
        if pid == 0:
            os.close(reading)
            self._pipe = writing
            # Python seeds `random` again in a fork.
            random.setstate(chance)
            return None
        os.close(writing)
        data = receive(reading, self._seconds)
        os.close(reading)
        if data is None:
            os.kill(pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)
        self._descriptors.restore(positions)
        if data is None:
            return "hangs or crashes alone", ""
        outcome, missing, work = marshal.loads(data)
        self._recorder.adopt(work)
        return outcome, missing

    def _end_fork(self, pipe: int, outcome: str) -> NoReturn:
        try:
            data = marshal.dumps((outcome, self._missing_fixture, self._recorder.work_since_fork()))
            data = len(data).to_bytes(8, "big") + data
            while data:
                data = data[os.write(pipe, data) :]
        finally:
            os._exit(0)


def may_serve_tests(thread: threading.Thread) -> bool:
    """Whether it is a thread that a test could need. A fork has only the thread that made it."""
    work = getattr(thread, "_target", None) or getattr(thread, "function", None)
    module = str(getattr(work, "__module__", ""))
    return thread is not threading.current_thread() and not module.startswith(BOOKKEEPING_THREADS)


def keep_shared_fixtures(item: Any) -> None:
    """Makes a fork tear down its test's own fixtures, and leave the others to the main process."""
    state = item.session._setupstate
    tear_down = state.teardown_exact
    # Outside a class, a class-scoped fixture is torn down with the test.
    state.stack[item][0].clear()
    state.teardown_exact = lambda nextitem: tear_down(item.parent)


def receive(pipe: int, seconds: float) -> bytes | None:
    """Reads a length and that many bytes. The test's own children may hold the pipe open after that."""
    data = b""
    while len(data) < 8 or len(data) < 8 + int.from_bytes(data[:8], "big"):
        chunk = os.read(pipe, 1 << 20) if select.select([pipe], [], [], seconds)[0] else b""
        if not chunk:
            return None
        data += chunk
    return data[8:]


def outcome_of(reports: list[pytest.TestReport]) -> str:
    if any(report.failed for report in reports):
        return "failed"
    for report in reports:
        if hasattr(report, "wasxfail"):
            return "xfailed" if report.skipped else "xpassed"
    return "skipped" if any(report.skipped for report in reports) else "passed"
