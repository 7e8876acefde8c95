"""Tells what a Django project lacks for pytest, where its tests are not found, are skipped or cannot load."""

from __future__ import annotations

import os
import re
import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..project import Project

if TYPE_CHECKING:
    from whotests_frameworks.django.configuration import Configuration

    from ..protocol import Sender

CODE = "django-setup"


class DjangoSetup:
    def __init__(self, sender: Sender, project: Project, config: pytest.Config) -> None:
        self._sender = sender
        self._workspace = Path(project.root)
        self._config = config
        self._is_unsafe = self._has_told_of_skips = False

    @cached_property
    def _configuration(self) -> Configuration | None:
        from whotests_frameworks.django.configuration import configuration_of

        return configuration_of(self._config, self._workspace)

    @cached_property
    def _advice(self) -> dict[str, str] | None:
        found = self._configuration
        cause = found and found.missing()
        return {"code": CODE, "cause": cause, "fix": found.fix()} if found and cause else None

    def explain(self, error: BaseException) -> dict[str, str] | None:
        """The `outside` of a failure that the missing set-up causes."""
        if "django" not in sys.modules and type(error).__name__ != "FixtureLookupError":
            return None
        from whotests_frameworks.django.configuration import is_symptom

        return self._advice if is_symptom(error) else None

    def unimportable_settings(self, error: BaseException) -> dict[str, str] | None:
        """The cause and the fix, if pytest was given settings that it cannot find."""
        name = os.environ.get("DJANGO_SETTINGS_MODULE", "")
        missing = re.match(r"No module named '([\w.]+)'", str(error))
        if not (missing and f"{name}.".startswith(f"{missing[1]}.") and self._configuration):
            return None
        cause = f"DJANGO_SETTINGS_MODULE is {name}, which cannot be imported."
        return {"cause": cause, "fix": self._configuration.fix(has_wrong_settings=True)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if session.items and "django" not in sys.modules:
            return
        if session.items and "pytest_django.plugin" not in sys.modules:
            self._check_database(session)
        setting = self._config.getini
        is_chosen = setting("testpaths") or setting("python_files") != ["test_*.py", "*_test.py"]
        if self._config.option.file_or_dir or (is_chosen and session.items) or session.testsfailed:
            return
        if self._configuration and (files := self._configuration.uncollected()):
            named = files[0] + (f" and {len(files) - 1} more" if files[1:] else "")
            cause = f"pytest does not collect {named}, which `manage.py test` runs."
            self._report(cause, self._configuration.fix(), warning=bool(session.items))

    def _check_database(self, session: pytest.Session) -> None:
        """Django's TransactionTestCase empties every table of the database that it finds."""
        from whotests_frameworks.adapters import guarded
        from whotests_frameworks.django.configuration import uses_own_database

        classes = {item.cls for item in session.items if isinstance(item, pytest.Function) and item.cls}
        files = (getattr(plugin, "__file__", None) for plugin in self._config.pluginmanager.get_plugins())
        conftests = [Path(file) for file in files if isinstance(file, str) and "_pytest" not in file]
        with guarded("django"):
            if self._configuration and (name := uses_own_database(classes, conftests)):
                self._is_unsafe = True
                cause = f"Without pytest-django, Django's test cases would change your database {name}."
                self._report(cause, self._configuration.fix())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool | None:
        return self._is_unsafe or None

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped and not self._has_told_of_skips and "no Django settings" in str(report.longrepr):
            self._has_told_of_skips = True
            if self._advice:
                self._report(f"{self._advice['cause']} Tests that need it were skipped.", self._advice["fix"])

    def _report(self, cause: str, fix: str, warning: bool = False) -> None:
        self._sender.send({"event": "djangoSetup", "cause": cause, "fix": fix, "warning": warning})
