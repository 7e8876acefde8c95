"""Loads the adapters of the frameworks that the project has imported.

An adapter is a folder named after the framework's module. Each file in it is one part, such as `database` or
`routes`, and has the same functions as that part of every other adapter.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType

from whotests_core.unpatched import os

from .imports import after_import

# The first and last major version that each adapter knows. The distributions have the modules' names.
KNOWN_VERSIONS = {
    "django": (3, 6),
    "fastapi": (0, 0),
    "flask": (2, 3),
    "jinja2": (3, 3),
    "pydantic": (1, 2),
    "sqlalchemy": (1, 2),
    "starlette": (0, 1),
}

# For each adapter that is off, the one line that tells the user why.
turned_off: dict[str, str] = {}
# Each says whether a file is the project's. A framework's own repository gets no adapter.
project_checks: list[Callable[[str], object]] = []


def parts(name: str) -> dict[str, ModuleType]:
    """That part of each adapter that has it, by framework."""
    found = {framework: part(framework, name) for framework in KNOWN_VERSIONS}
    return {framework: module for framework, module in found.items() if module}


def part(framework: str, name: str) -> ModuleType | None:
    if _is_used(framework) and _has_part(framework, name) and _is_known(framework):
        with guarded(framework):
            if framework not in turned_off:
                return import_module(f"{__package__}.{framework}.{name}")
    return None


def when_imported(name: str, use: Callable[[ModuleType], None]) -> None:
    """Hands over that part of each adapter as soon as the project has imported the framework."""

    def load(package: ModuleType) -> None:
        if module := part(package.__name__, name):
            with guarded(package.__name__):
                use(module)

    for framework in KNOWN_VERSIONS:
        if _has_part(framework, name):
            after_import(framework, load)


def patches(name: str) -> Callable[[Callable[[ModuleType], None]], None]:
    """Decorates a function that changes this module of a framework. It is called once that is imported."""

    def schedule(patch: Callable[[ModuleType], None]) -> None:
        def apply(module: ModuleType) -> None:
            with guarded(name.partition(".")[0]):
                patch(module)

        after_import(name, apply)

    return schedule


@contextmanager
def guarded(framework: str) -> Iterator[None]:
    """An error in the block turns the adapter off, so that it never fails a run."""
    try:
        yield
    except Exception as error:
        cause = f"this version works differently ({type(error).__name__})"
        turned_off.setdefault(framework, f"The {framework} adapter is off: {cause}.")


def _is_used(framework: str) -> bool:
    file = getattr(sys.modules.get(framework), "__file__", None)
    return isinstance(file, str) and not any(is_projects(file) for is_projects in project_checks)


@cache
def _has_part(framework: str, name: str) -> bool:
    return os.path.exists(os.path.join(os.path.dirname(__file__), framework, f"{name}.py"))


@cache
def _is_known(framework: str) -> bool:
    from importlib.metadata import version

    first, last = KNOWN_VERSIONS[framework]
    with guarded(framework):
        found = version(framework)
        if not first <= int(found.split(".")[0]) <= last:
            turned_off[framework] = f"The {framework} adapter is off: it does not know version {found}."
    return framework not in turned_off
