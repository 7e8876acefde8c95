"""Writes the chosen drafts as a file, and has real pytest run it."""

from __future__ import annotations

import ast
import os
import random
import sys
from collections import defaultdict
from collections.abc import Iterator

import pytest

from ..cases.drafts import Draft, choose
from ..cases.names import Names
from ..cases.probes import FUNCTIONS
from ..cases.protocol import Request, Result
from ..running.call_runner import CallRunner
from ..running.case_runner import Captured
from .imports import joined
from .render import render
from .ruff import Ruff


class Session:
    """A pytest plugin: limits each test, and notes how it ended and what it ran."""

    def __init__(self, runner: CallRunner, order: str) -> None:
        self._runner, self._order = runner, order
        # By the test's function and row.
        self.failures: dict[tuple[str, int], str] = {}
        self.lines: dict[tuple[str, int], set[int]] = {}
        self.probes: dict[str, set[int]] = defaultdict(set)
        self.broken = ""
        self.cpu_seconds = 2.0
        self._key = ("", 0)
        self._keys: dict[pytest.Item, tuple[str, int]] = {}

    def run(self, code: str) -> None:
        guard = self._runner.guard
        folder = os.path.join(guard.scratch, f"tests-{os.getpid()}")
        os.makedirs(folder, exist_ok=True)
        path, config = os.path.join(folder, "test_generated.py"), os.path.join(folder, "pytest.ini")
        for name, text in ((path, code), (config, "[pytest]\n")):
            with open(name, "w", encoding="utf-8") as file:
                file.write(text)
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        temporary = os.path.join(folder, "tmp")
        options = ["-c", config, "--confcutdir", folder, "--basetemp", temporary, "--tb=line", "-qq"]
        plugins = ["-p", "no:cacheprovider", "-p", "no:faulthandler", "-p", "no:unraisableexception"]
        sys.argv = ["pytest", path, *options]
        status = pytest.main([path, *options, *plugins, "--capture=sys", "--assert=plain"], [self])
        if status not in (0, 1, 5):
            self.broken = self.broken or f"pytest ended with status {int(status)}"

    def keys_of(self, test: str) -> list[tuple[str, int]]:
        return [key for key in self.lines if key[0] == test]

    def lines_of(self, test: str) -> list[int]:
        return sorted({line for key in self.keys_of(test) for line in self.lines[key]})

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.broken = report.longreprtext.strip().splitlines()[-1].removeprefix("E").strip()

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        rows: dict[str, int] = {}
        for item in items:
            name = item.nodeid.split("::")[1].partition("[")[0]
            rows[name] = rows.get(name, -1) + 1
            self._keys[item] = (name, rows[name])
            # Some projects turn warnings into errors.
            item.add_marker(pytest.mark.filterwarnings("error", "ignore::ResourceWarning"), append=False)
        if self._order == "reversed":
            items.reverse()
        elif self._order == "shuffled":
            random.Random(1).shuffle(items)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        self._key = self._keys[item]
        self._runner.probes.hit.clear()
        self._runner.guard.blocked.clear()
        yield
        self.lines[self._key] = self._runner.probes.lines(frozenset(self._runner.probes.hit))
        self.probes[self._key[0]] |= self._runner.probes.hit
        # A test that leaves files here would leave them in the user's project.
        if os.listdir(self._runner.guard.folder):
            self.failures[self._key] = "leaves files in the working folder: use tmp_path"
            self._runner.empty_folder()
        for kind, detail in self._runner.guard.blocked[:1]:
            self.failures[self._key] = f"blocked ({kind}: {detail})"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_pyfunc_call(self) -> Iterator[None]:
        self._runner.timer.start(self.cpu_seconds)
        yield
        self._runner.timer.stop()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed or hasattr(report, "wasxfail"):
            crash = getattr(report.longrepr, "reprcrash", None)
            self.failures.setdefault(self._key, (crash.message if crash else "did not pass")[:200])


def confirm(request: Request) -> Result:
    """The first order runs the module as it is. The others measure lines, and one of them on another day."""
    order, ruff = request["order"], Ruff(request["testPath"])
    runner = CallRunner(request, instrumented=order != "written")
    runner.probes.later = order == "reversed"
    drafts = [Draft(**each) for each in request["drafts"]]
    chosen = choose(drafts, set(request["wantedLines"]))
    if not chosen:
        return {"code": "", "tests": [], "failed": [], "broken": ""}
    definitions = _definitions(ast.parse(request["source"]))
    code, tests = render(chosen, Names(request["imports"]), request["module"], definitions)
    whole = ruff.tidy(joined(request["alongside"], code, request["module"]))
    session = Session(runner, order)
    # The other tests need the project's fixtures, and have been confirmed with them.
    session.run(code if request["alongside"] else whole)
    failed = []
    for test in tests:
        for row, draft in enumerate(test.drafts):
            # A model's test may have rows of its own.
            keys = session.keys_of(test.name) if draft.basis == "model" else [(test.name, row)]
            if not keys or any(key in session.failures or key not in session.lines for key in keys):
                failed.append(drafts.index(draft))
    # If all fail, the cause is the fixture that copies the module's state. Drop the tests that need it.
    if len(failed) == len(chosen):
        failed = [at for at in failed if drafts[at].changed_state] or failed
    described = [
        {
            "name": test.name,
            "drafts": [drafts.index(draft) for draft in test.drafts],
            "cases": len(session.keys_of(test.name)),
            "lines": session.lines_of(test.name),
        }
        for test in tests
    ]
    return {"code": whole, "tests": described, "failed": failed, "broken": session.broken}


def replay(request: Request) -> Result:
    """Runs every draft once more, without pytest: a cheap way to try another seed for hashing."""
    runner = CallRunner(request, instrumented=False)
    names, failed = Names(request["imports"]), []
    for at, draft in enumerate(Draft(**each) for each in request["drafts"]):
        scope = {**names.scope, "capsys": Captured(runner)}
        if draft.basis != "model" and runner.run(lambda: exec(draft.body(), scope), 1).error:  # noqa: B023
            failed.append(at)
    return {"failed": failed}


def _definitions(node: ast.AST, prefix: str = "") -> list[str]:
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (*FUNCTIONS, ast.ClassDef)):
            found += [prefix + child.name, *_definitions(child, f"{prefix}{child.name}::")]
        elif isinstance(child, ast.stmt):
            found += _definitions(child, prefix)
    return found
