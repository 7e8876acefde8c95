"""Collects once, and runs the tests in forks. Their messages and pytest's reports go through this process.

Only this process ends the session, so plugins write their reports and stop their servers once.
"""

from __future__ import annotations

import mmap
import pickle
import random
import sys
import tempfile
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from contextlib import suppress
from select import select
from typing import TYPE_CHECKING, Any, NoReturn

import pytest
from whotests_core.channel import Channel, LineReader
from whotests_core.unpatched import os

from ..recording.descriptors import Descriptors
from ..recording.recorder import Recorder
from ..test_ids import Names
from .obstacles import django_makes_databases, obstacle
from .shares import divide

if TYPE_CHECKING:
    from ..protocol import ForkPlan

_REPORT = b'{"event":"report","data":"'
_FINISHED = b'{"event":"finished"'
#: A test's own child may hold a worker's pipe open after the worker has died.
_POLL_SECONDS = 0.5


class Forks:
    def __init__(self, plan: ForkPlan, channel: Channel[Any], recorder: Recorder | None) -> None:
        """Make it before the project's code is imported."""
        self._plan, self._channel, self._recorder = plan, channel, recorder
        self._descriptors = Descriptors()
        self._is_worker = False
        #: Set by whichever process learns that the run must stop.
        self._stop = mmap.mmap(-1, 1)
        #: Called in this process before it forks, and in a worker at its start and its end.
        self.on_dividing: Callable[[], None] = lambda: None
        self.on_start: Callable[[], None] = lambda: None
        self.on_end: Callable[[], None] = lambda: None
        self.names: Names

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        config, plan = session.config, self._plan
        tests = [self.names.id_of(item) for item in session.items]
        shares = divide(tests, plan["count"], plan["seconds"], plan["together"])
        if config.option.collectonly or len(shares) < 2:
            return None
        if why := obstacle(config, self._descriptors):
            self._channel.send({"event": "oneProcess", "message": why})
            return None
        self.on_dividing()
        if factory := getattr(config, "_tmp_path_factory", None):
            factory.getbasetemp()
        workers: dict[int, tuple[str, int, LineReader]] = {}
        chance = random.getstate()
        for number, share in enumerate(shares):
            # As pytest-xdist names them, so that `--reuse-db` finds the same databases.
            name, (reading, writing) = f"gw{number}", os.pipe()
            sys.stdout.flush()
            pid = self._recorder.fork_worker() if self._recorder else os.fork()
            if pid == 0:
                for descriptor in (reading, *workers):
                    os.close(descriptor)
                self._channel.redirect(writing)
                random.setstate(chance)  # Python seeds `random` again in a fork.
                session.items = [session.items[position] for position in share]
                self._work(session, name)
            os.close(writing)
            workers[reading] = name, pid, LineReader(reading)
        self._relay(session, workers)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        return True

    def _work(self, session: Any, name: str) -> NoReturn:
        config, items = session.config, session.items
        try:
            self._is_worker = True
            _separate(config, name)
            self.on_start()
            try:
                for item, following in zip(items, [*items[1:], None]):
                    if self._stop[0]:
                        break
                    config.hook.pytest_runtest_protocol(item=item, nextitem=following)
                    self._stop[0] |= bool(session.shouldfail or session.shouldstop)
            except (KeyboardInterrupt, pytest.exit.Exception):
                self._stop[0] = 1
                config.hook.pytest_keyboard_interrupt(excinfo=pytest.ExceptionInfo.from_current())
            session._setupstate.teardown_exact(None)
            self.on_end()
        finally:
            os._exit(0)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Any:
        yield
        if self._is_worker:
            data = self._config.hook.pytest_report_to_serializable(config=self._config, report=report)
            # A plugin may have attached anything.
            with suppress(Exception):
                self._channel.hold(
                    {"event": "report", "data": b2a_base64(pickle.dumps(data), newline=False).decode()}
                )

    def pytest_configure(self, config: pytest.Config) -> None:
        self._config = config

    def _relay(self, session: pytest.Session, workers: dict[int, tuple[str, int, LineReader]]) -> None:
        finished = set()
        while workers:
            ready = select(list(workers), [], [], _POLL_SECONDS)[0]
            for descriptor, (name, pid, reader) in list(workers.items()):
                lines = [reader.get()] if descriptor in ready else []
                while reader.has_line():
                    lines.append(reader.get())
                self._pass_on(lines, name)
                finished |= {name for line in lines if line.startswith(_FINISHED)}
                self._stop[0] |= bool(session.shouldfail)
                if b"" in lines or name in finished or (not lines and _has_ended(pid) and reader.empty()):
                    if name not in finished:
                        self._channel.send({"event": "workerLost", "worker": name})
                        session.testsfailed += 1
                    os.close(descriptor)
                    del workers[descriptor]
                    with suppress(ChildProcessError):
                        os.waitpid(pid, 0)

    def _pass_on(self, lines: list[bytes], worker: str) -> None:
        hook, ours = self._config.hook, []
        for line in lines:
            if line.startswith(_REPORT):
                data = pickle.loads(a2b_base64(line[len(_REPORT) : -len('"}\n')]))
                hook.pytest_runtest_logreport(
                    report=hook.pytest_report_from_serializable(config=self._config, data=data)
                )
            elif line.endswith(b"}\n"):
                ours.append(f'{line[:-2].decode()},"worker":"{worker}"}}')
        if ours:
            self._channel.send_text("\n".join(ours))


def _has_ended(pid: int) -> bool:
    try:
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    except ChildProcessError:
        return True


def _separate(config: Any, name: str) -> None:
    """Gives a worker its own files for captured output, temporary folder and test database."""
    capturing = getattr(config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None)
    for capture in (getattr(capturing, stream, None) for stream in ("out", "err")):
        if hasattr(capture, "targetfd"):
            with tempfile.TemporaryFile() as own:
                os.dup2(own.fileno(), capture.tmpfile.fileno(), inheritable=False)  # type: ignore[union-attr]
    if factory := getattr(config, "_tmp_path_factory", None):
        factory._basetemp = factory.mktemp(name, numbered=False)
    if django_makes_databases(config):
        sys.modules["pytest_django.fixtures"]._set_suffix_to_test_databases(suffix=name)
