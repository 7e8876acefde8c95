"""The pytest plugin: stops at the stage that jobs start from, and runs each job's tests."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Generator
from types import ModuleType
from typing import Any

import pytest
from _pytest.assertion import util as assertion_state
from _pytest.runner import runtestprotocol
from whotests_core.channel import Channel
from whotests_core.modules import module_files
from whotests_frameworks import adapters
from whotests_frameworks.database_journal import drop_abandoned
from whotests_plugin.bytecode import distrust_racy_bytecode
from whotests_plugin.project import Project
from whotests_plugin.test_ids import Names
from whotests_sandbox.descriptors import close_connections, close_outlets, open_outlets
from whotests_sandbox.learned import Setting

from .early_start import EarlyStart
from .forking import Stage, serve_by_forking
from .items import Tests
from .loader import import_changed_code
from .patch import LiveFunctions, Patch
from .prepared.files import use_own_files
from .prepared.job_databases import use_own_databases
from .prepared.open_files import close_for_forking
from .prepared.stage import Collected, PreparedStages
from .protocol import IMPORTING, Event, Findings, Job, Refused, Setup
from .reimport import CollectOnlyWanted, deferring_conftests, load_ahead, what_to_preload
from .trial import FAILURE, Trial, describe

#: Options that would spread, cut short, measure or report a run, and the values that turn them off.
_OFF: dict[str, Any] = {
    **dict.fromkeys(["basetemp", "xmlpath", "htmlpath", "report_log", "log_file"]),
    **dict.fromkeys(["lf", "stepwise", "usepdb", "trace", "looponfail", "testmon", "distload"], False),
    **{"numprocesses": 0, "dist": "no", "tx": [], "maxfail": 0, "no_cov": True, "cov_source": []},
}


def _turn_off(options: Any) -> None:
    vars(options).update({name: value for name, value in _OFF.items() if hasattr(options, name)})


def _is_conftest(plugin: object) -> bool:
    return isinstance(plugin, ModuleType) and (plugin.__file__ or "").endswith("conftest.py")


class Worker:
    def __init__(self, setup: Setup, channel: Channel[Event]) -> None:
        self._setup, self._channel = setup, channel
        self._project = Project(setup["root"])
        self._root = self._project.root
        distrust_racy_bytecode(self._project)
        adapters.project_checks.append(self._project.path_of)
        self._environment: dict[str, str] = {}
        self._threads: set[threading.Thread] = set()
        self._outlets = set() if sys.platform == "win32" else open_outlets()
        self._broken: list[str] = []
        self._imported: set[str] = set()
        self._conftests: list[Any] = []
        self._deferred: list[Callable[[], Any]] = []
        self.trial: Trial | None = None
        self._early = (
            EarlyStart(channel, self._project) if setup["isEarly"] and setup["stage"] == "collected" else None
        )

    def prepare_lane(self, setting: Setting) -> None:
        self.trial = Trial(setting, self._project)

    def take(self, job: Job) -> Trial:
        assert self.trial
        self.trial.take(job)
        return self.trial

    def patches(self, job: Job) -> list[Patch]:
        return [Patch.of(self._root, change) for change in job["changes"]]

    def import_with(self, trial: Trial, patches: list[Patch]) -> None:
        use_own_files(trial)
        import_changed_code(patches)
        trial.begin(IMPORTING, "")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, Any, None]:
        _turn_off(early_config.known_args_namespace)
        self._environment = dict(os.environ)
        self._imported = self._project_modules()
        preload = self._setup["preload"]
        if preload:
            load_ahead(preload)
        is_late = preload and preload["lateConftests"]
        if self._setup["stage"] == "bare" and not is_late:
            self._serve_before_import()
        with deferring_conftests(early_config, self._deferred) if is_late else self._tracking_threads():
            outcome = yield
        self._conftests = [each for each in early_config.pluginmanager.get_plugins() if _is_conftest(each)]
        if self.trial and outcome.excinfo:
            self.trial.fail(outcome.excinfo[1])

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, None]:
        if self._deferred:
            self._serve_before_import()
        if self.trial:
            try:
                for load in self._deferred:
                    load()
            except BaseException as error:
                self.trial.give_up(error)
            if not self.trial.job["collectAll"]:
                session.config.pluginmanager.register(CollectOnlyWanted(self._root, self.trial.job["tests"]))
        with self._tracking_threads():
            yield

    def _project_modules(self) -> set[str]:
        return {name for name, file in module_files().items() if self._project.source_of(file)}

    @contextlib.contextmanager
    def _tracking_threads(self) -> Generator[None, None, None]:
        """The threads that the project starts at import matter to its tests. Those of plugins do not."""
        before = set(threading.enumerate())
        yield
        self._threads |= set(threading.enumerate()) - before

    def _has_open_files(self) -> bool:
        """A fork would inherit such a file or connection, and could write to it unseen."""
        return bool(open_outlets() - self._outlets)

    def _serve_before_import(self) -> None:
        # Kept, since freeing it in a job's process would write to every function.
        live = self._live = LiveFunctions()

        def prepare(job: Job) -> list[Any]:
            patches = self.patches(job)
            if any(live.imported(patch.path) for patch in patches):
                raise Refused("later", "A plugin or a library has already imported the file.")
            return [patch.arguments() for patch in patches]

        findings: Findings = {
            "importedProject": self._project_modules() != self._imported,
            "hasOpenFiles": self._has_open_files(),
        }
        job, patches = serve_by_forking(
            self._channel, self._setup, findings, Stage(self.prepare_lane, prepare)
        )
        self.import_with(self.take(job), [Patch(*patch) for patch in patches])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        _turn_off(config.option)
        yield

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if not isinstance(node, pytest.Collector):
            return
        path = self._project.shown(str(node.path))
        self._broken.append(path)
        if self.trial:
            self.trial.event_log.note("broken", path)
        if self.trial and call.excinfo and path not in self.trial.job["broken"]:
            self.trial.fail(call.excinfo.value)
            if self.trial.job["patience"] is not None:
                self.trial.give_up(call.excinfo.value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        tests = Tests(session.items, Names(self._project, session.config))
        if self.trial:
            self.trial.end()
            use_own_databases(self.trial)
            self.trial.run(session, tests, tests.choose(self.trial.job["tests"]))
        if self._early:
            self._early.end()
        drop_abandoned(self._setup["sandbox"]["folder"])
        tests.skip_needless_package_setup()
        live = LiveFunctions()

        def prepare(job: Job) -> tuple[Any, ...]:
            patches = self.patches(job)
            swaps = [swap for patch in patches for swap in patch.swaps(live)]
            return [patch.arguments() for patch in patches], swaps, tests.choose(job["tests"])

        threads = any(thread.is_alive() for thread in self._threads)
        preload = None if threads else what_to_preload(self._environment, self._conftests, self._project)
        outlets = open_outlets() - self._outlets
        closed = close_for_forking(outlets) if outlets else None
        stages = PreparedStages(Collected(session, tests, self._project, self), self._setup["lanes"], closed)
        findings: Findings = {
            "broken": self._broken,
            "threads": threads,
            "hasOpenFiles": bool(outlets),
            "plans": [] if threads or (outlets and not closed) else stages.tests_by_plan(),
            "databases": [os.path.relpath(path, self._root) for path in closed.databases] if closed else [],
            "preload": preload,
            "sharing": tests.sharing_fixtures(self._project),
        }
        if outlets and not closed:
            # Every job will import the project anew, and open its own.
            close_connections()
            close_outlets(outlets)
        stage = Stage(self.prepare_lane, prepare, start_plan=stages.start)
        job, (patches, swaps, chosen) = serve_by_forking(self._channel, self._setup, findings, stage)
        trial = self.take(job)
        use_own_files(trial)
        use_own_databases(trial)
        import_changed_code([Patch(*patch) for patch in patches])
        live.swap(swaps)
        trial.run(session, tests, chosen)

    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """pytest's own protocol without its reporting. A plugin with a protocol of its own comes first."""
        if self.trial and not self.trial.job["explain"]:
            assertion_state._reprcompare = None
        for report in runtestprotocol(item, log=False, nextitem=nextitem):
            if report.failed:
                item.ihook.pytest_runtest_logreport(report=report)  # A plugin may still overrule it.
            elif self.trial:
                self.trial.observe(report)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        if self.trial and call.excinfo and call.when == "call":
            self.trial.event_log.note("raised")
        outcome = yield
        if call.excinfo and not outcome.excinfo:
            # Kept on the report, since a plugin may send that from another process, or drop it and try again.
            vars(outcome.get_result())[FAILURE] = describe(call.excinfo.value, self._project)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.trial:
            self.trial.observe(report)
