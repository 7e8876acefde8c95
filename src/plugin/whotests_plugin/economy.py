"""Wins back time that pytest spends on what no one will see.

Each saving leans on a detail of pytest, and is left out where that detail is not as expected.
"""

from __future__ import annotations

import gc
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import pytest

# Collection makes many objects and little garbage.
COLLECTION_THRESHOLD = 100_000
# The hooks through which a plugin may read a rendered traceback.
REPORT_HOOKS = (
    "runtest_makereport",
    "runtest_logreport",
    "exception_interact",
    "terminal_summary",
    "sessionfinish",
)
# They do nothing with it, or not unless an option asks them to.
BLIND_PLUGINS = ("_pytest.", "whotests_", "xdist.", "pytest_cov.", "pytest_asyncio.", "anyio.")

_usual_thresholds = gc.get_threshold()
_narrowed: list[ModuleType] = []


def before_project() -> None:
    """What pytest has made so far lasts to the end, so the collector need never look at it."""
    gc.freeze()
    gc.set_threshold(COLLECTION_THRESHOLD)
    gc.enable()


def point_out_fixtures(config: Any) -> None:
    """pytest looks for fixtures behind every name that `dir` gives for each of its own forty modules."""
    modules = [p for p in config.pluginmanager.get_plugins() if type(p) is ModuleType]
    found = {
        module: [name for name, value in vars(module).items() if is_fixture(value)]
        for module in modules
        if module.__name__.startswith("_pytest.") and "__dir__" not in vars(module)
    }
    if any("tmp_path" in names for names in found.values()):
        for module, names in found.items():
            vars(module)["__dir__"] = names.copy
            _narrowed.append(module)


def is_fixture(value: object) -> bool:
    if type(value) is FunctionType:
        return "_pytestfixturefunction" in vars(value)
    return type(value).__name__ == "FixtureFunctionDefinition"


def after_collection() -> None:
    """Tests run under the usual collector, or under whatever the project has chosen."""
    while _narrowed:
        del vars(_narrowed.pop())["__dir__"]
    if gc.get_threshold()[0] == COLLECTION_THRESHOLD:
        gc.set_threshold(*_usual_thresholds)


def spare_the_terminal(config: Any) -> None:
    """Drops the line of progress. The terminal's summary, and what other plugins add to it, stay."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if type(reporter).__module__ != "_pytest.terminal" or not hasattr(reporter, "_add_stats"):
        return
    status_of, add = config.hook.pytest_report_teststatus, reporter._add_stats

    def count(report: Any) -> None:
        reporter._tests_ran = True
        add(status_of(report=report, config=config)[0], [report])

    replacements: dict[str, Callable[..., None]] = {
        "pytest_runtest_logstart": lambda *_: None,
        "pytest_runtest_logfinish": lambda *_: None,
        "pytest_runtest_logreport": count,
    }
    for name, replacement in replacements.items():
        for hook in getattr(config.hook, name).get_hookimpls():
            if hook.plugin is reporter and (replacement is not count or hook.argnames == ("report",)):
                hook.function = replacement


def spare_tracebacks(config: Any) -> None:
    """Rendering one takes longer than most tests, and we describe failures ourselves."""
    options = config.option
    if (
        hasattr(config, "workerinput")
        or getattr(options, "xmlpath", None)
        or getattr(options, "pastebin", None)
    ):
        return
    hooks = (hook for name in REPORT_HOOKS for hook in getattr(config.hook, f"pytest_{name}").get_hookimpls())
    if all((getattr(hook.function, "__module__", None) or "").startswith(BLIND_PLUGINS) for hook in hooks):
        options.tbstyle = "no"


def remember_hook_proxies(session: Any) -> None:
    """pytest works out which conftest files apply to a test ten times for each, long after they are known."""
    plugins, find = session.config.pluginmanager, session.gethookproxy
    conftests = getattr(plugins, "_conftest_plugins", None)
    if conftests is not None:
        last: list[Any] = [None, None, 0]

        def gethookproxy(fspath: Any) -> Any:
            if fspath is not last[0] or len(conftests) != last[2]:
                last[:] = fspath, find(fspath), len(conftests)
            return last[1]

        session.gethookproxy = gethookproxy


def share_locations(items: list[pytest.Item]) -> None:
    """A function's cases differ only in name, and finding one's place takes a look at the disk."""
    first: Any = None
    for item in items:
        if type(item) is not pytest.Function or "location" in item.__dict__:
            continue
        if first is None or item.parent is not first.parent or item.originalname != first.originalname:
            first = item
        else:
            path, line, name = first.location
            item.__dict__["location"] = (path, line, name.removesuffix(first.name) + item.name)
