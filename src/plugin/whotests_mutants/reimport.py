"""Makes importing the project anew cheap: what does not depend on it is done once, before forking."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import sys
import sysconfig
import warnings
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import pytest
from whotests_core.modules import module_files
from whotests_core.patterns import compile_patterns, compiled_patterns
from whotests_plugin.project import Project

from .bytecode import read_bytecode
from .protocol import Preload

#: What a conftest.py can only do while pytest is starting.
_EARLY = re.compile(r"pytest_(plugins|addoption|addhooks|configure|sessionstart|cmdline_\w+|collection)")


def what_to_preload(environment: dict[str, str], conftests: list[ModuleType], project: Project) -> Preload:
    """Called after collection. `environment` is from before pytest's initial `conftests` were loaded."""
    paths = sysconfig.get_paths()
    installed = (paths["purelib"], paths["platlib"])
    # A conftest.py that sets variables may be configuring the libraries and plugins that come after it.
    configured = any(
        environment.get(name) != value for name, value in os.environ.items() if name != "PYTEST_VERSION"
    )
    libraries = [
        name
        for name, file in module_files().items()
        if (not configured if file.startswith(installed) else file.startswith(paths["stdlib"]))
        and "@pytest_ar" not in object.__getattribute__(sys.modules[name], "__dict__")
    ]
    return {
        "libraries": libraries,
        "sources": [file for file in module_files().values() if project.source_of(file)],
        "patterns": compiled_patterns(),
        "lateConftests": not configured
        and not any(_EARLY.fullmatch(name) for each in conftests for name in vars(each)),
    }


def load_ahead(preload: Preload) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in preload["libraries"]:
            with contextlib.suppress(BaseException):
                importlib.import_module(name)
    compile_patterns(preload["patterns"])
    read_bytecode(preload["sources"])


@contextlib.contextmanager
def deferring_conftests(config: pytest.Config, calls: list[Callable[[], Any]]) -> Iterator[None]:
    """Has pytest start without the first conftest.py files. The call that loads them is left in `calls`."""
    manager = config.pluginmanager
    load = manager._set_initial_conftests
    vars(manager)["_set_initial_conftests"] = lambda *a, **k: calls.append(functools.partial(load, *a, **k))
    try:
        yield
    finally:
        del vars(manager)["_set_initial_conftests"]


def _as_prefix(path: str) -> str:
    return os.path.normcase(os.path.normpath(path)) + os.sep


class CollectOnlyWanted:
    """A plugin that keeps pytest from collecting what a job will not run."""

    def __init__(self, root: str, tests: list[str]) -> None:
        ids = [test.partition("::") for test in tests]
        self._wanted = tuple({_as_prefix(os.path.join(root, path)) for path, _, _ in ids})
        names = [rest.partition("[")[0].split("::") for _, _, rest in ids]
        # An id that stops at a file or a class selects tests whose names are not known.
        is_exact = all(colons for _, colons, _ in ids) and not any(each[-1][:1].isupper() for each in names)
        self._names = {name for each in names for name in each} if is_exact else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: os.PathLike[str]) -> bool | None:
        if os.fspath(collection_path).endswith("__init__.py"):
            return None
        path = _as_prefix(os.fspath(collection_path))
        is_wanted = path.startswith(self._wanted) or any(each.startswith(path) for each in self._wanted)
        return None if is_wanted else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[pytest.Item] | None:
        return None if self._names is None or name in self._names else []
