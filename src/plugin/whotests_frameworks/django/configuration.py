"""What a project that `manage.py test` runs lacks for pytest, and the exact lines that add it.

Nothing is set on the user's behalf: a conftest.py may choose other settings than manage.py, and a test must
run as it does under plain pytest. Unlike the other parts, this one is needed before Django is imported.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from typing import Any

SETTINGS = "DJANGO_SETTINGS_MODULE"
VARIABLE = re.compile(r"""(DJANGO_SETTINGS_MODULE|DJANGO_CONFIGURATION)["']\s*(?:,|\]\s*=)\s*["']([\w.]+)""")
DEFINES_TEST = re.compile(r"^\s*(async )?def test", re.MULTILINE)
MAKES_DATABASE = re.compile(r"setup_databases|create_test_db")
NOT_APPS = ("node_modules", "site-packages", "__pycache__", "static", "media", "templates", "migrations")
FIXTURES = re.compile(
    r"db|transactional_db|client|async_client|admin_client|admin_user|rf|async_rf|settings|live_server"
    r"|mailoutbox|django_\w+"
)
# How far below manage.py an app is looked for.
DEEPEST_APP = 3


def configuration_of(config: Any, workspace: Path) -> Configuration | None:
    """`config` is pytest's. None if the project has no manage.py."""
    manage = _find_manage(config.invocation_params.dir, workspace)
    return Configuration(manage, workspace, config) if manage else None


def has_plugin() -> bool:
    return "pytest_django.plugin" in sys.modules


def _find_manage(start: Path, workspace: Path) -> Path | None:
    """In the folder where pytest starts, above it within the workspace, or just below it."""
    above = [folder for folder in start.parents if folder == workspace or workspace in folder.parents]
    for path in (*(folder / "manage.py" for folder in (start, *above)), *sorted(start.glob("*/manage.py"))):
        if "django" in text_of(path).lower():
            return path
    return None


def text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8", errors="replace")
    return ""


def has_settings() -> bool:
    settings = getattr(sys.modules.get("django.conf"), "settings", None)
    return bool(os.environ.get(SETTINGS) or getattr(settings, "configured", False))


def is_symptom(error: BaseException) -> bool:
    """Whether Django, or a missing pytest-django, raises this when nothing has set Django up."""
    kind = type(error).__name__
    if kind == "FixtureLookupError":
        return bool(FIXTURES.fullmatch(getattr(error, "argname", None) or ""))
    if kind == "AppRegistryNotReady":
        # While apps are loading, it is an import in the project that came too early.
        return not sys.modules["django.apps"].apps.loading
    return kind == "ImproperlyConfigured" and "settings are not configured" in str(error)


def uses_own_database(test_classes: set[type], conftests: Sequence[Path]) -> str | None:
    """The database of the settings, if these test cases would write to it for want of a test database."""
    base = getattr(sys.modules.get("django.test.testcases"), "TransactionTestCase", None)
    if not (base and has_settings() and any(issubclass(each, base) for each in test_classes)):
        return None
    name = str(sys.modules["django.conf"].settings.DATABASES.get("default", {}).get("NAME") or "")
    is_for_tests = re.search(r"test|memory", os.path.basename(name), re.IGNORECASE)
    if is_for_tests or any(MAKES_DATABASE.search(text_of(path)) for path in conftests):
        return None
    return os.path.basename(name) or None


class Configuration:
    """pytest's configuration of one Django project."""

    def __init__(self, manage: Path, workspace: Path, config: Any) -> None:
        self._manage = manage
        self._workspace = workspace
        self._file: Path | None = config.inipath
        self._python_files: list[str] = config.getini("python_files")
        self._python_path: list[Path] = config.getini("pythonpath")

    def missing(self) -> str:
        """Why Django is not set up, as a sentence. Empty if pytest lacks nothing for it."""
        reasons = [
            *["pytest-django is not in use"] * (not has_plugin()),
            *[f"nothing gives pytest {SETTINGS}"] * (not has_settings()),
        ]
        return f"Django is not set up: {', and '.join(reasons)}." if reasons else ""

    def uncollected(self) -> list[str]:
        """The files with tests that `manage.py test` finds and pytest does not."""
        paths = (
            path
            for path in _test_files(self._manage.parent, DEEPEST_APP)
            if not any(fnmatch(path.name, each) or path.match(each) for each in self._python_files)
        )
        return [self._shown(path) for path in paths if DEFINES_TEST.search(text_of(path))]

    def fix(self, has_wrong_settings: bool = False) -> str:
        """All that is missing at once, so that one edit is enough."""
        steps = []
        if not has_plugin():
            is_installed = find_spec("pytest_django") is not None
            steps.append("turn pytest-django on" if is_installed else "run `pip install pytest-django`")
        options: dict[str, str | list[str]] = {}
        is_named = has_settings() or (self._file and SETTINGS in text_of(self._file))
        if has_wrong_settings or not is_named:
            options.update(self._variables())
            folder = self._manage.parent
            if self._file and folder != self._file.parent and folder not in self._python_path:
                folders = (os.path.relpath(each, self._file.parent) for each in (*self._python_path, folder))
                options["pythonpath"] = [each.replace(os.sep, "/") for each in folders]
        if names := {os.path.basename(path) for path in self.uncollected()}:
            options["python_files"] = [
                *self._python_files,
                "tests.py" if names == {"tests.py"} else "test*.py",
            ]
        if options:
            steps.append(self._edit(options))
        text = ", and ".join(steps)
        return f"{text[:1].upper()}{text[1:]}."

    def _variables(self) -> dict[str, str]:
        """Those of manage.py, but the settings for tests where the project has some."""
        found: dict[str, str] = {}
        for name, value in VARIABLE.findall(text_of(self._manage)):
            if name not in found or "test" in value.lower():
                found[name] = value
        *package, _ = found.setdefault(SETTINGS, "your_project.settings").split(".")
        for name in (
            ("test", "testing") if package[-1:] == ["settings"] else ("test_settings", "settings_test")
        ):
            text = text_of(self._manage.parent.joinpath(*package, f"{name}.py"))
            if text and not DEFINES_TEST.search(text):
                found[SETTINGS] = ".".join([*package, name])
        return found

    def _edit(self, options: dict[str, str | list[str]]) -> str:
        file = self._file or self._manage.with_name("pytest.ini")
        if file.suffix == ".toml":
            lines = [f"`{name} = {json.dumps(value)}`" for name, value in options.items()]
        else:
            words = {
                name: each if isinstance(each, str) else " ".join(each) for name, each in options.items()
            }
            lines = [f"`{name} = {value}`" for name, value in words.items()]
        section = {"pyproject.toml": "tool.pytest.ini_options", "setup.cfg": "tool:pytest"}.get(file.name)
        if section and re.search(r"^\[tool\.pytest\]", text_of(file), re.MULTILINE):
            section = "tool.pytest"
        place = f"in {'' if self._file else 'a new '}{self._shown(file)}"
        return f"{place} under `[{section or 'pytest'}]` put {' and '.join(lines)}"

    def _shown(self, path: Path) -> str:
        return os.path.relpath(path, self._workspace).replace(os.sep, "/")


def _test_files(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
        if any(entry.name == "pyvenv.cfg" for entry in entries):
            return
        for entry in entries:
            if fnmatch(entry.name, "test*.py"):
                yield Path(entry)
            elif depth and entry.name.isidentifier() and entry.name not in NOT_APPS and entry.is_dir():
                yield from _test_files(Path(entry), depth - 1)
