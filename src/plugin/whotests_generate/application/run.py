"""The stage that writes tests with the project's fixtures, in one session of pytest."""

from __future__ import annotations

import importlib
import os
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from typing import Any

import pytest
from whotests_core.limits import MEGABYTE, limit
from whotests_frameworks.adapters import guarded, parts
from whotests_sandbox.allowance import resolve_entries
from whotests_sandbox.turns import take_turn

from ..cases.probes import Probes
from ..cases.protocol import Refusal, Request, Result
from ..running.loading import Loader
from ..writing.ruff import Ruff
from .generation import Generation, refusal_for
from .session.policy import INVENTED, Policy
from .session.project import Project
from .session.runner import Runner

#: Options that would spread, measure or report a run, or use a database that another run keeps.
_OFF: dict[str, Any] = {
    **dict.fromkeys(["basetemp", "xmlpath", "htmlpath", "report_log", "log_file"]),
    **dict.fromkeys(
        ["lf", "stepwise", "usepdb", "trace", "looponfail", "testmon", "distload", "reuse_db"], False
    ),
    **{"numprocesses": 0, "dist": "no", "tx": [], "no_cov": True, "cov_source": [], "capture": "no"},
}


def run(request: Request, on_sandboxed: Callable[[str], None]) -> Result:
    deadline = time.monotonic() + request["seconds"]
    root, scratch = os.path.realpath(request["root"]), request["scratch"]
    request["root"] = root
    for key in ("testFiles", "supportFiles", "applicationFiles"):
        request[key] = [os.path.abspath(each) for each in request[key]]
    os.environ["TMPDIR"] = os.environ["PYTEST_DEBUG_TEMPROOT"] = tempfile.tempdir = scratch
    limit("RLIMIT_CORE", 0)
    limit("RLIMIT_FSIZE", 1024 * MEGABYTE)
    # Loading the project may itself make a database anew, so not beside a mutant's job.
    with take_turn(os.path.abspath(request["turns"]), alone=True):
        policy = Policy(root, scratch, resolve_entries(request["allow"], root), request["fence"])
        on_sandboxed(policy.why_unfenced)
        session = Session(request, policy, deadline)
        policy.enter()
        try:
            return session.run()
        finally:
            policy.remove_new_files()


class Session:
    """A pytest plugin that generates tests in place of running the project's."""

    def __init__(self, request: Request, policy: Policy, deadline: float) -> None:
        self._request, self._policy, self._deadline = request, policy, deadline
        self._path = os.path.abspath(request["testPath"])
        self._ruff = Ruff(request["testPath"])
        self._loader = Loader(request)
        self._loader.probes = self._probes = Probes()
        self._runner = Runner(policy, self._path, lambda fixture: self._project.is_trusted(fixture))
        self._project = Project(request, self._runner)
        self._result: Result | None = None
        self._error: BaseException | None = None

    def run(self) -> Result:
        folder = os.path.dirname(self._path)
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        sys.meta_path.insert(0, self._loader)
        arguments = [*self._request["args"], folder, "-p", "no:cacheprovider", "--capture=no"]
        pytest.main(arguments, [self, self._runner])
        if isinstance(self._error, Refusal) or (self._error and self._runner.module):
            raise self._error
        if self._result is None:
            cause = f": {type(self._error).__name__}: {self._error!s:.200}" if self._error else ""
            fix = "Check that the tests can be collected: `whotests doctor` shows the set-up."
            raise Refusal("import-failed", f"pytest could not load the project{cause}.", fix)
        return self._result

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, Any, None]:
        _turn_off(early_config.known_args_namespace)
        self._loader.config = early_config
        outcome = yield
        if outcome.excinfo:
            self._error = outcome.excinfo[1].__cause__ or outcome.excinfo[1]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        _turn_off(config.option)
        yield

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            self._error = call.excinfo.value.__cause__ or call.excinfo.value

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._error = excinfo.value

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool:
        if self._error:
            return True
        for framework, each in parts("orm").items():
            with guarded(framework):
                each.close_connections()
        self._policy.close_inherited()
        self._policy.set_running(INVENTED)
        try:
            self._runner.start_file()
            module = self._import()
            generation = Generation(self._request, self._project, module, self._probes, self._deadline)
            self._result = generation.run(self._ruff.tidy)
        except BaseException as error:
            self._error = error
        finally:
            self._runner.end()
        return True

    def _import(self) -> Any:
        root = os.path.abspath(self._request["importRoot"])
        sys.path += [root] * (root not in sys.path)
        try:
            return importlib.import_module(self._request["module"])
        except Exception as error:
            raise refusal_for(self._policy.take_blocked()) or self._loader.explain(error) from None


def _turn_off(options: Any) -> None:
    vars(options).update({name: value for name, value in _OFF.items() if hasattr(options, name)})
