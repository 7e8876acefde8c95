"""The pytest plugin. It does nothing unless WhoTests started the process. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import platform
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest
from whotests_core.channel import Channel, decode
from whotests_frameworks import adapters

from . import pytest_speedups
from .launch import Launch, prepare_worker, waiting
from .partial_runs import PartialRun, is_partial
from .prerequisites import has_ordering_plugin, may_need_other_files
from .recording.observer import INPUT
from .recording.phases import Phases
from .recording.printing import Printing
from .recording.sharing import Sharing
from .reporting.collection import Collection, start_error
from .reporting.django_setup import DjangoSetup
from .reporting.fixture_costs import FixtureCosts
from .reporting.output_limit import limit_captured_output
from .reporting.results import Results
from .selection import Selection, as_arguments, in_suite_order, paths_to_collect, plain_expression
from .supervisor import CAN_FORK
from .test_ids import Names

if TYPE_CHECKING:
    from .parallel.forks import Forks
    from .protocol import Sender

prepare_worker()

# The options with which pytest, pytest-html, pytest-reportlog and pytest-json-report write reports.
REPORT_OPTIONS = ("xmlpath", "htmlpath", "report_log", "json_report")


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # Removed from the list, so that a pytest that a test runs in this process is left alone.
    if waiting:
        pluginmanager.register(Run(waiting.pop()), "whotests")


class Run:
    """Applies the request to pytest's configuration, and registers the parts that report."""

    sender: Sender

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._phases = Phases(launch.recorder, launch.project) if launch.recorder else None
        self._costs = FixtureCosts(launch.project)
        self._paths: list[str] | None = None
        # All files are collected, since the chosen tests may have prerequisites in any of them.
        self._is_widened = False
        self._isolation: object = None
        self._forks: Forks | None = None
        self._sharing: Sharing | None = None
        # pytest-cov and our tracer cannot both be the trace function.
        self._without_cov = bool(launch.recorder and launch.recorder.tracer.uses_settrace)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Generator[None, Any, None]:
        """The last moment before the project's code is imported."""
        launch, options = self._launch, early_config.known_args_namespace
        if launch.warm_start:
            launch.request = launch.warm_start.await_request(early_config)
        # A listing, or a trial of some order, must leave the user's coverage files as they are.
        keeps_coverage_files = (
            any(map(launch.request.get, ("collectOnly", "alone", "keepsReports"))) or not launch.record
        )
        if (self._without_cov or keeps_coverage_files) and getattr(options, "cov_source", None):
            options.cov_source = []
        if launch.channel is None:
            yield
            return
        self.sender = launch.channel
        self._send_hello()
        self._paths = self._paths_to_collect(early_config)
        if launch.recorder and (seconds := launch.request.get("alone")):
            from .recording.descriptors import Descriptors
            from .recording.isolation import Isolation

            self._isolation = Isolation(launch.recorder, Descriptors(), seconds)
        # A folder of our choosing may have a broken conftest.py, which must not stop pytest from starting.
        is_ours = launch.request.get("sequence") in ("suite", "files")
        if first := [path for path in self._paths or () if not (is_ours and os.path.isdir(path))]:
            options.file_or_dir = first
        self._choose_workers(launch.channel, hasattr(options, "numprocesses"), args)
        outcome = yield
        if outcome.excinfo:
            django = DjangoSetup(self.sender, launch.project, early_config)
            if event := start_error(outcome.excinfo[1], launch.project, django):
                self.sender.send(event)

    def _choose_workers(self, channel: Channel[Any], has_xdist: bool, args: list[str]) -> None:
        request = self._launch.request
        uses_xdist = has_xdist and request.get("xdist") is not False
        if has_xdist and request.get("workers") is not None:
            args.append(f"--numprocesses={request['workers'] if uses_xdist else 0}")
        if uses_xdist or not (plan := request.get("forks")):
            return
        if CAN_FORK:
            from .parallel.forks import Forks

            self._forks = Forks(plan, channel, self._launch.recorder)
        else:
            channel.send({"event": "oneProcess", "message": "this system cannot fork safely"})

    def _paths_to_collect(self, config: pytest.Config) -> list[str] | None:
        paths = paths_to_collect(self._launch.request.get("tests"), self._launch.project)
        self._is_widened = bool(paths and has_ordering_plugin(config) and may_need_other_files(paths))
        return None if self._is_widened else paths

    def _send_hello(self) -> None:
        versions = {"python": platform.python_version(), "pytest": pytest.__version__}
        root = self._launch.project.root
        self.sender.send({"event": "hello", "pid": os.getpid(), "root": root, "versions": versions})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        launch, options = self._launch, config.option
        if launch.channel is None:
            from .parallel.xdist_workers import WorkerSender

            line, text = config.workerinput.pop("whotests")
            self.sender, launch.request = WorkerSender(line, config.workerinput["workerid"]), decode(text)
            self._paths = self._paths_to_collect(config)
            self._send_hello()
        request = launch.request
        self.sender.hold({"event": "filters", "keyword": options.keyword, "marker": options.markexpr})
        if self._paths is not None:
            in_order = request.get("sequence") == "suite"
            config.args = in_suite_order(self._paths, config.args) if in_order else self._paths
        elif config.args == [os.getcwd()] and "[" in os.getcwd():
            # pytest would take the bracket for the start of a parameter.
            config.args = ["."]
        options.keyword = plain_expression(request.get("keyword") or "") or options.keyword
        options.markexpr = request.get("marker") or options.markexpr
        options.collectonly = options.collectonly or bool(request.get("collectOnly"))
        options.continue_on_collection_errors = True
        if request.get("failFast"):
            options.maxfail = 1
        if self._without_cov and getattr(options, "cov_source", None):
            options.cov_source = []
            if not options.collectonly:
                self.sender.send({"event": "covOff"})
        if self._paths is not None:
            # Plugins read this to learn whether the user named some tests.
            options.file_or_dir = as_arguments(request["tests"], launch.project)
        if self._isolation or request.get("keepsReports"):
            # The reports of the ordinary run must stay as they are.
            vars(options).update({name: None for name in REPORT_OPTIONS if name in vars(options)})
        partial = is_partial(request) or self._paths is not None or self._is_widened or not launch.record
        self._partial_run = PartialRun(config, partial)
        config.pluginmanager.register(self._partial_run)
        outcome = yield
        if outcome.excinfo and issubclass(outcome.excinfo[0], pytest.UsageError):
            self.sender.send({"event": "usageError", "message": " ".join(map(str, outcome.excinfo[1].args))})

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        launch, config = self._launch, session.config
        plugins, project = config.pluginmanager, launch.project
        pytest_speedups.drop_progress_line(config)
        if launch.recorder and config.inipath and (path := project.path_of(str(config.inipath))):
            launch.recorder.note(INPUT, f"{path}?pytest")
        if launch.channel and plugins.has_plugin("dsession"):
            from .parallel.xdist_workers import Controller

            plugins.register(Controller(launch, launch.channel))
            return
        names = Names(project, config)
        selection = Selection(
            launch.request,
            project,
            names,
            None if config.option.pyargs else self._paths,
            has_ordering_plugin(config),
        )
        printing = Printing(launch.recorder, project, config) if launch.recorder else None
        django = DjangoSetup(self.sender, project, config)
        results = Results(self.sender, project, names, self._phases, printing, django)
        parts: list[object] = [selection, self._costs, results, django]
        parts.append(Collection(self.sender, project, names, selection, config.option.collectonly, django))
        parts.append(pytest_speedups.UnreadTracebacks(config))
        if launch.recorder:
            launch.recorder.follow_subprocesses()
            config.add_cleanup(launch.recorder.close)
            self._sharing = Sharing(launch.recorder, project)
            parts += [self._phases, printing, self._sharing]
            parts += [self._isolation] if self._isolation else []
        if forks := self._forks:
            forks.names, forks.on_dividing = names, self._divide
            forks.on_start, forks.on_end = self._send_hello, self._end_worker
            parts.append(forks)
        for part in parts:
            plugins.register(part)
        limit_captured_output(config, self.sender)

    def _divide(self) -> None:
        # No plugin in this process will learn what the tests used, such as snapshots.
        self._partial_run.make_partial()
        self.sender.send({"event": "forked"})

    def _end_worker(self) -> None:
        if self._sharing and self._phases:
            self._sharing.pytest_sessionfinish()
            self._phases.pytest_sessionfinish()
        self._send_finished()
        if self._launch.recorder:
            self._launch.recorder.close()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None, Any, None]:
        if self._launch.warm_start:
            self._launch.warm_start.after_collection()
        pytest_speedups.remember_hook_proxies(session)
        pytest_speedups.share_locations(session.items)
        yield

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.sender.send({"event": "interrupted", "message": excinfo.exconly()[:400]})

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        from .reporting.failures import describe

        failure = describe(excinfo.value, "collect", self._launch.project)
        self.sender.send({"event": "internalError", "failure": failure})

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        self.sender.send({"event": "finishing", "stopped": bool(session.shouldfail or session.shouldstop)})
        # After an early stop, this is where shared fixtures are torn down.
        yield
        sandbox = os.path.join(self._launch.project.root, ".whotests", "sandbox")
        if os.path.isdir(os.path.join(sandbox, "databases")):
            from whotests_frameworks.database_journal import drop_abandoned

            drop_abandoned(sandbox)
        self._send_finished()

    def _send_finished(self) -> None:
        for line in adapters.turned_off.values():
            self.sender.send({"event": "adapterOff", "message": line})
        work = self._phases.rest() if self._phases else None
        self.sender.send({"event": "finished", "fixtures": self._costs.report(), "work": work})
