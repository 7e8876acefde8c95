"""Reports what pytest found, and what it could not load."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from ..project import Project
from ..selection import Selection
from ..test_ids import Names
from .django_setup import DjangoSetup

if TYPE_CHECKING:
    from ..protocol import Event, Sender


class Collection:
    def __init__(
        self,
        sender: Sender,
        project: Project,
        names: Names,
        selection: Selection,
        listing: bool,
        django: DjangoSetup,
    ) -> None:
        self._sender = sender
        self._project = project
        self._names = names
        self._selection = selection
        self._listing = listing
        self._django = django
        self._files: list[str] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        name = self._names.id_of(collector)
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file:
            self._sender.send({"event": "collecting", "path": name})
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        if report.failed:
            excinfo = getattr(getattr(report, "call", None), "excinfo", None)
            self._sender.send(
                load_error(name, excinfo and excinfo.value, str(report.longrepr), self._project, self._django)
            )
        elif report.skipped:
            self._sender.send({"event": "skippedWhole", "id": name, "reason": skip_reason(report)})
        elif is_file:
            self._files.append(name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if isinstance(sys.exc_info()[1], pytest.UsageError):
            return
        names, selection = self._names, self._selection
        tests: list[list[Any]] = []
        for item in session.items:
            test, (path, line) = names.id_of(item), names.place_of(item)
            tests.append([test, line, None if test.startswith(f"{path}::") else path])
            if self._listing:
                tests[-1] += [sorted({mark.name for mark in item.iter_markers()}), keywords_of(item)]
        self._sender.send(
            {
                "event": "collected",
                "tests": tests,
                "deselected": selection.deselected,
                "files": self._files,
                "leftOut": selection.left_out(session.items),
                "passedOver": selection.passed_over,
                "unmatched": selection.unmatched,
                "widened": selection.widened,
            }
        )


def keywords_of(item: pytest.Item) -> list[str]:
    """The names that `-k` matches, by pytest's own rule."""
    from _pytest.mark import KeywordMatcher

    return sorted(KeywordMatcher.from_item(item)._names)


def skip_reason(report: Any) -> str:
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr or "")
    return str(text).removeprefix("Skipped").removeprefix(": ")[:400]


def start_error(error: BaseException, project: Project, django: DjangoSetup) -> Event | None:
    """For a conftest that could not be imported, or a module that a plugin imported, such as the settings."""
    if type(error).__name__ == "ConftestImportFailure":
        return load_error("conftest.py", error, "", project, django)
    from .failures import describe
    from .frames import chain_of

    # pytest-django raises an ImportError of its own from the project's.
    for each in chain_of(error) if isinstance(error, Exception) else ():
        failure = describe(each, "collect", project)
        if own := [frame["path"] for frame in failure["frames"] if frame["user"]]:
            return {"event": "loadError", "id": own[0], "conftest": True, "failure": failure}
    if outside := django.unimportable_settings(error):
        return {"event": "djangoSetup", "cause": outside["cause"], "fix": outside["fix"], "warning": False}
    return None


def load_error(
    name: str, error: BaseException | None, text: str, project: Project, django: DjangoSetup
) -> Event:
    """The event for a test file or a conftest that could not be imported."""
    from .failures import describe, plain_failure

    conftest = False
    # pytest wraps the user's exception in its own.
    while error is not None and type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        if type(error).__name__ == "ConftestImportFailure":
            conftest, name = True, project.shown(str(getattr(error, "path", name)))
        error = error.__cause__
    if error is None or type(error).__name__ == "ImportPathMismatchError":
        failure = plain_failure("collect", "CollectError", text)
    else:
        failure = describe(error, "collect", project)
        if outside := django.explain(error):
            failure["outside"] = outside
    return {"event": "loadError", "id": name, "conftest": conftest, "failure": failure}
