"""Checks the tests that a model wrote: each is run by pytest, and then against the mutants on its lines."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict

import pytest
from _pytest.runner import runtestprotocol
from whotests_core.swap import first_line

from ..cases.drafts import Draft
from ..cases.formatting import requoted
from ..cases.names import Names
from ..cases.protocol import Request, Result
from ..inputs.examples import free_names
from ..running.call_runner import CallRunner
from ..running.mutants import Mutants
from .confirm import Session

MOST_TESTS = 40


class ModelTestChecker(Session):
    def __init__(self, runner: CallRunner, mutants: Mutants) -> None:
        super().__init__(runner, "written")
        self._mutants = mutants
        self.kills: dict[str, set[int]] = defaultdict(set)
        self.changed: dict[str, set[str]] = defaultdict(set)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Iterator[None]:
        yield
        runner, self.cpu_seconds = self._runner, 0.1
        for item in session.items:
            key = self._keys[item]
            lines, kills = self.lines.get(key, ()), self.kills[key[0]]
            for id, text in self._mutants.texts.items():
                if key in self.failures or id in kills or text["line"] not in lines:
                    continue
                if self._mutants.usable(id):
                    runner.guard.blocked.clear()
                    with self._mutants.applied(id):
                        reports = runtestprotocol(item, log=False)
                    runner.state.restore()
                    if any(each.failed for each in reports) and not (
                        runner.timer.expired or runner.guard.blocked
                    ):
                        kills.add(id)

    def pytest_runtest_logfinish(self) -> None:
        self.changed[self._key[0]].update(self._runner.state.restore())


def check(request: Request) -> Result:
    runner = CallRunner(request)
    names = Names(request["imports"])
    source, tree = _parseable(request["proposal"])
    lines = source.split("\n")

    def text(node: ast.stmt) -> str:
        return requoted("\n".join(each.rstrip() for each in lines[first_line(node) - 1 : node.end_lineno]))

    tests: dict[str, ast.FunctionDef] = {}
    helpers: dict[str, ast.stmt] = {}
    for node in tree.body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                names.adopt_alias(node, alias)
        elif isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
            tests[node.name] = node
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign)):
            name = getattr(node.targets[0], "id", "") if isinstance(node, ast.Assign) else node.name
            # Models like to repeat the code under test. A test of the copy would prove nothing.
            if name not in vars(runner.module) and not name.startswith("Test"):
                helpers[name] = node

    rejected, drafts = {}, {}
    for name, test in list(tests.items())[:MOST_TESTS]:
        needed, missing = _needs(test, helpers, names, runner)
        if missing:
            rejected[name] = f"uses {missing}, which cannot be imported"
        elif not any(map(_is_check, ast.walk(test))):
            rejected[name] = "asserts nothing"
        else:
            needs = [text(node) for node in helpers.values() if node in needed]
            drafts[name] = Draft("", name[5:], "", [], "model", text(test), cost=len(text(test)), needs=needs)

    session = ModelTestChecker(runner, Mutants(request["source"], runner.loader.path, request["mutants"]))
    shared = dict.fromkeys(need for draft in drafts.values() for need in draft.needs)
    if drafts:
        templates = [draft.template for draft in drafts.values()]
        session.run("\n\n".join([*names.imports.values(), *shared, *templates]))
    wanted, kept = set(request["wantedLines"]), []
    for name, draft in drafts.items():
        failure = next((why for (test, _), why in session.failures.items() if test == name), session.broken)
        draft.lines, draft.kills = session.lines_of(name), sorted(session.kills[name])
        draft.changed_state = sorted(session.changed[name])
        if failure:
            rejected[name] = f"fails: {failure}"
        elif session.probes[name].intersection(request["suspectProbes"]):
            rejected[name] = "would pin a suspected bug"
        elif not draft.kills and wanted.isdisjoint(draft.lines):
            rejected[name] = "runs no new line and kills no new mutant"
        else:
            kept.append(asdict(draft))
    return {"drafts": kept, "imports": names.imports, "rejected": rejected}


def _is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        return not isinstance(node.test, ast.Constant)
    return isinstance(node, ast.Attribute) and node.attr.startswith(("raises", "warns", "assert_"))


def _parseable(source: str) -> tuple[str, ast.Module]:
    """An answer that was cut short, or ends in prose, may still start with whole tests."""
    while True:
        try:
            return source, ast.parse(source)
        except (SyntaxError, ValueError) as error:
            lines = source.split("\n")
            source = "\n".join(lines[: min(getattr(error, "lineno", None) or 1, len(lines)) - 1])


def _needs(
    test: ast.AST, helpers: dict[str, ast.stmt], names: Names, runner: CallRunner
) -> tuple[list[ast.AST], str]:
    """The helpers and fixtures that a test uses, and the first name that is not defined."""
    needed = [test]
    for node in needed:
        fixtures = [each.arg for each in ast.walk(node) if isinstance(each, ast.arg) and each.arg in helpers]
        for name in [*free_names(node), *fixtures]:
            if name in helpers:
                needed += [helpers[name]] * (helpers[name] not in needed)
            elif name not in names.imports and not hasattr(builtins, name):
                module = runner.module.__name__
                statements = [f"from {module} import {name}", *[f"import {name}"] * (name == module)]
                if not any(names.adopt(name, statement) for statement in statements):
                    return needed, name
    return needed, ""
