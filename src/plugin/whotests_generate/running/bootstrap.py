"""Lets the project's conftest.py and plugins prepare the process, as they do before pytest imports a test."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib.util import find_spec

import pytest


class BeforeCollection:
    def __init__(self) -> None:
        self.import_path: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        self.import_path = list(sys.path)
        pytest.exit("configured")


def configure_pytest(directory: str, test_path: str) -> None:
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


def django_is_waiting() -> bool:
    """Django lets much be imported before it is set up, and fails when that is called."""
    apps = getattr(sys.modules.get("django.apps"), "apps", None)
    return "django.conf" in sys.modules and not getattr(apps, "ready", False)
