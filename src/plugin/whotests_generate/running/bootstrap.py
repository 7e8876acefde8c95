"""Lets the project's conftest.py and plugins prepare the process, as they do before pytest imports a test."""

from __future__ import annotations

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib.util import find_spec

import pytest


class BeforeCollection:
    def __init__(self) -> None:
        self.import_path: list[str] = []
        self.config: pytest.Config | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> None:
        self.config = early_config

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        self.import_path = list(sys.path)
        pytest.exit("configured")


def configure_pytest(directory: str, test_path: str) -> pytest.Config | None:
    """Errors are ignored here. If they matter, importing the module fails and reports them."""
    folder = os.path.dirname(test_path)
    arguments = [folder] * os.path.isdir(folder) + ["-p", "no:cacheprovider", "--capture=no"]
    # It would erase the project's .coverage, which the guard blocks.
    arguments += ["--no-cov"] * (find_spec("pytest_cov") is not None)
    here, plugin = os.getcwd(), BeforeCollection()
    os.chdir(directory)
    with suppress(Exception), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        pytest.main(arguments, [plugin])
    # pytest takes the folders of its `pythonpath` setting out again as it ends.
    sys.path[:] = plugin.import_path or sys.path
    os.chdir(here)
    return plugin.config


def django_is_waiting() -> bool:
    """Django lets much be imported before it is set up, and fails when that is called."""
    apps = getattr(sys.modules.get("django.apps"), "apps", None)
    return "django.conf" in sys.modules and not getattr(apps, "ready", False)
