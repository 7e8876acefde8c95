"""Loads the adapters of the frameworks that the project has imported.

An adapter is a folder named after the framework's module. Each file in it is one part, such as `database` or
`routes`, and has the same functions as that part of every other adapter.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType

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


def parts(name: str) -> dict[str, ModuleType]:
    """That part of each adapter that has it, by framework."""
    found = {framework: part(framework, name) for framework in KNOWN_VERSIONS}
    return {framework: module for framework, module in found.items() if module}


def part(framework: str, name: str) -> ModuleType | None:
    if framework in sys.modules and _has_part(framework, name) and _is_known(framework):
        with guarded(framework):
            if framework not in turned_off:
                return import_module(f"{__package__}.{framework}.{name}")
    return None


@contextmanager
def guarded(framework: str) -> Iterator[None]:
    """An error in the block turns the adapter off, so that it never fails a run."""
    try:
        yield
    except Exception as error:
        cause = f"this version works differently ({type(error).__name__})"
        turned_off.setdefault(framework, f"The {framework} adapter is off: {cause}.")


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
