"""Saves the time that pytest spends on output that no one reads, and on repeated look-ups.

No saving may be visible to a test, so none touches the garbage collector or what is imported. Each relies on
a detail of pytest, and is left out where that detail is not as expected.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

import pluggy
import pytest

# The hooks through which a plugin may read a rendered traceback.
REPORT_HOOKS = (
    "runtest_protocol",
    "runtest_makereport",
    "runtest_logreport",
    "exception_interact",
    "terminal_summary",
    "sessionfinish",
)
# These plugins do not read a traceback, unless an option asks them to.
PLUGINS_THAT_IGNORE_TRACEBACKS = (
    "_pytest.",
    "whotests_",
    "xdist.",
    "pytest_cov.",
    "pytest_asyncio.",
    "anyio.",
)


def drop_progress_line(config: Any) -> None:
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


class UnreadTracebacks:
    """Rendering a traceback takes longer than most tests, and we describe failures ourselves.

    `--tb=no` holds only while pytest makes a report or its summary, so tests see the user's own option.
    """

    def __init__(self, config: Any) -> None:
        self._config = config
        self._style: str | None = None

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo is not None:
            self._turn_off()

    def pytest_runtest_logreport(self) -> None:
        self._restore()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_terminal_summary(self) -> Generator[None, Any, None]:
        self._turn_off()
        yield
        self._restore()

    def _turn_off(self) -> None:
        options = self._config.option
        if self._style is None and hasattr(options, "tbstyle") and not may_read_tracebacks(self._config):
            self._style, options.tbstyle = options.tbstyle, "no"

    def _restore(self) -> None:
        if self._style is not None:
            self._config.option.tbstyle, self._style = self._style, None


def may_read_tracebacks(config: Any) -> bool:
    if hasattr(config, "workerinput") or any(
        getattr(config.option, o, None) for o in ("xmlpath", "pastebin")
    ):
        return True
    hooks = (hook for name in REPORT_HOOKS for hook in getattr(config.hook, f"pytest_{name}").get_hookimpls())
    modules = (getattr(hook.function, "__module__", None) or "" for hook in hooks)
    return not all(module.startswith(PLUGINS_THAT_IGNORE_TRACEBACKS) for module in modules)


def remember_hook_proxies(session: Any) -> None:
    """pytest works out which conftest files apply to a test ten times for each, long after they are known."""
    plugins, find = session.config.pluginmanager, session.gethookproxy
    conftests = getattr(plugins, "_conftest_plugins", None)
    # The proxies of an older pluggy would miss a plugin that a test registers.
    if conftests is not None and hasattr(getattr(pluggy, "_hooks", None), "_SubsetHookCaller"):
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
