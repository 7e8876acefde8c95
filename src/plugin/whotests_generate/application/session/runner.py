"""Runs tests that exist only in memory, as if they were a file among the project's own."""

from __future__ import annotations

import os
import types
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol
from whotests_core.limits import Timer
from whotests_sandbox.effects import Effect

from .policy import FIXTURE, INVENTED, Policy
from .script import Script

Scope = dict[str, Any]
#: The processor time that a test may take after its fixtures.
TEST_SECONDS = 10.0


@dataclass
class Outcome:
    #: The test's class, if it has one, and its own name.
    name: tuple[str, str] = ("", "")
    error: BaseException | None = None
    #: The error came from a fixture.
    is_set_up_error: bool = False
    blocked: list[Effect] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.error is None and not self.blocked


class _Module(pytest.Module):
    def _getobj(self) -> types.ModuleType:
        return types.ModuleType(self.path.stem)


class Runner:
    """A pytest plugin. Fixtures of a wider scope than a test are kept from one run to the next."""

    def __init__(self, policy: Policy, path: str, is_trusted: Callable[[Any], bool]) -> None:
        self._policy, self._path, self._is_trusted = policy, Path(path), is_trusted
        self._timer = Timer()
        self._seconds = TEST_SECONDS
        self._count = 0
        self._outcome = Outcome()
        self._parents: list[Any] = []
        self.module: Any = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if collection_path.name == "__init__.py" else True

    def pytest_collectstart(self, collector: Any) -> None:
        folder = collector.path.parent if collector.path.name == "__init__.py" else collector.path
        if isinstance(collector, pytest.Session) or folder in self._path.parents:
            self._parents.append(collector)

    def start_file(self) -> None:
        """Ends the fixtures of the last file."""
        earlier, self.module = self.module, _Module.from_parent(self._parents[-1], path=self._path)
        self.module.obj.__file__ = os.fspath(self._path)
        #: Never run. As the next test, it keeps the file's fixtures alive.
        self._following = pytest.Function.from_parent(self.module, name="test_next", callobj=lambda: None)
        if earlier:
            with self._policy.running(FIXTURE):
                self.module.session._setupstate.teardown_exact(self._following)

    def end(self) -> None:
        if self.module:
            with self._policy.running(FIXTURE):
                self.module.session._setupstate.teardown_exact(None)

    def probe(
        self,
        script: Script,
        names: Scope,
        after: Callable[[Scope], object],
        before: Callable[[Scope], object] = id,
        seconds: float = TEST_SECONDS,
    ) -> Outcome:
        """Runs a script with these global names. The two functions get its variables around its act."""
        self._count += 1
        name, self._seconds = f"test_{self._count}", seconds
        body = [*script.arrange, "_wt_before(locals())", *script.act, "_wt_after(locals())"]
        lines = script.function(name, body)
        if script.bases:
            name = f"Test{self._count}"
            lines = script.in_class(name, [lines])
        scope = vars(self.module.obj)
        scope.update(
            names,
            _wt_before=lambda variables: before({**scope, **variables}),
            _wt_after=lambda variables: after({**scope, **variables}),
        )
        exec(compile("\n".join(lines), self._path.name, "exec", dont_inherit=True), scope)
        (item,) = self._items([name])
        del scope[name]
        return self._run(item, self._following)

    def run_file(
        self, code: str, names: Sequence[str], order: Callable[[list[Any]], list[Any]]
    ) -> list[Outcome]:
        """Runs the tests of these functions and classes, in a file that holds nothing but `code`."""
        self.start_file()
        self._seconds = TEST_SECONDS
        exec(compile(code, self._path.name, "exec", dont_inherit=True), vars(self.module.obj))
        items = order(list(self._items(names)))
        return [self._run(item, following) for item, following in zip(items, [*items[1:], self._following])]

    def _items(self, names: Sequence[str]) -> Iterator[Any]:
        for name in names:
            made = self.module.ihook.pytest_pycollect_makeitem(
                collector=self.module, name=name, obj=getattr(self.module.obj, name)
            )
            for node in made if isinstance(made, list) else [made]:
                yield from node.collect() if isinstance(node, pytest.Collector) else [node]

    def _run(self, item: Any, following: Any) -> Outcome:
        self._outcome = Outcome((item.cls.__name__ if item.cls else "", item.originalname))
        # pytest-django sets up the databases that the session's tests use.
        item.session.items = [item]
        # Rendering a traceback costs more than most tests.
        vars(item)["repr_failure"] = vars(item)["_repr_failure_py"] = lambda *_, **__: ""
        self._policy.take_blocked()
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        self._outcome.blocked = self._policy.take_blocked()
        return self._outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """pytest's own protocol, with no reports, and no plugin that repeats a test or forks for it."""
        runtestprotocol(item, log=False, nextitem=nextitem)
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self._timer.start(self._seconds)
        yield
        self._timer.stop()
        self._timer.close()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        who = FIXTURE if self._is_trusted(fixturedef) else INVENTED
        # Finalizers run in reverse, so these two surround the fixture's own.
        fixturedef.addfinalizer(lambda: self._policy.set_running(INVENTED))
        with self._policy.running(who):
            yield
        fixturedef.addfinalizer(lambda: self._policy.set_running(who))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        yield
        # For a TestCase, the error is put there while the report is made.
        if call.excinfo and self._outcome.error is None:
            self._outcome.error, self._outcome.is_set_up_error = call.excinfo.value, call.when == "setup"
