"""The pytest plugin that takes the snapshot once the tests are collected, and then ends the process."""

from __future__ import annotations

import gc
import importlib
import os
import random
import sys
from collections.abc import Generator, Iterator, Sequence
from typing import Any, NoReturn

import pytest
from whotests_core.channel import Channel
from whotests_plugin.bytecode import distrust_racy_bytecode
from whotests_plugin.project import Project
from whotests_sandbox.confined import Confinement
from whotests_sandbox.effects import Effect

from .owners import Owners, namespace_of
from .snapshot import Snapshot
from .texts import substitute

Message = dict[str, Any]

#: What these hooks do shows in the collected tests.
_VISIBLE_HOOKS = (
    *("pytest_generate_tests", "pytest_make_parametrize_id", "pytest_ignore_collect"),
    "pytest_collection_modifyitems",
)


class Collection:
    def __init__(self, request: Message, channel: Channel[Message], confinement: Confinement) -> None:
        self._request, self._channel, self._confinement = request, channel, confinement
        self._project = Project(request["root"])
        self._owners = Owners(self._project, set(request["edited"]))
        self._errors: dict[str, str] = {}
        self._blocked: list[Effect] = []
        substitute(self._project, request["texts"])
        distrust_racy_bytecode(self._project)
        self._owners.start()
        # Values that are drawn at import are then the same in both versions.
        random.seed(0)
        confinement.enter(lambda effect, is_admitted: None if is_admitted else self._blocked.append(effect))

    def fail(self, cause: str) -> NoReturn:
        self._finish({"failure": cause})

    def _finish(self, answer: Message) -> NoReturn:
        self._confinement.hear_fence()
        if self._blocked:
            _, verb, target, *_ = self._blocked[0]
            target = self._project.shown(target) if os.path.isabs(target) else target
            answer = {"failure": f"the import would {verb} {target}, which `sandbox-allow` does not list"}
        self._channel.send({"event": "answer", **answer})
        os._exit(0)

    def pytest_addoption(self, pluginmanager: pytest.PytestPluginManager) -> None:
        """This is the first hook to be called, before any plugin of the project is loaded."""

        def is_watched(name: str, implementations: Sequence[Any]) -> bool:
            codes = (getattr(each.function, "__code__", None) for each in implementations)
            return name not in _VISIBLE_HOOKS and any(id(code) in self._owners.definitions for code in codes)

        def before(name: str, implementations: Sequence[Any], _: object) -> None:
            if is_watched(name, implementations):
                self._owners.enter_hook()

        def after(_: object, name: str, implementations: Sequence[Any], __: object) -> None:
            if is_watched(name, implementations):
                self._owners.leave_hook()

        pluginmanager.add_hookcall_monitoring(before, after)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        # pytest-cov would start tracing here.
        early_config.known_args_namespace.cov_source = []
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: os.PathLike[str]) -> bool | None:
        path = self._project.path_of(os.fspath(collection_path))
        return True if self._request["texts"].get(path, "") is None else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed:
            lines = [line for line in str(report.longrepr).splitlines() if line.strip()]
            self._errors[self._id_of(collector)] = lines[-1].removeprefix("E ").strip()[:200]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # pytest calls this hook in a `finally` clause.
        if error := sys.exc_info()[1]:
            self.fail(f"pytest's collection ended with {type(error).__name__}: {error!s:.200}")
        collected = self._loaded_paths()
        self._import_lazy_modules()
        sys.settrace(None)
        gc.disable()
        tests: dict[str, list[object]] = {}
        for item in session.items:
            tests.setdefault(self._id_of(item), []).append(_state_of(item))
        test_files = {
            self._project.shown(str(item.path)) for item in session.items if hasattr(item, "function")
        }
        # Plugins may shuffle the tests.
        cases = {test: frozenset(map(_Case, states)) for test, states in tests.items()}
        owners = self._owners
        snapshot = Snapshot(owners, self._confinement.scratch, test_files)
        facts = snapshot.take(cases)
        observed = {
            "errors": self._errors,
            "lazyModules": sorted(self._loaded_paths() - collected),
            "loaders": owners.loaders,
            "readers": {path: sorted(modules) for path, modules in owners.readers.items()},
            "lines": {path: sorted(lines) for path, lines in owners.lines.items()},
            "withCases": sorted({self._id_of(item) for item in session.items if hasattr(item, "callspec")}),
            "hooked": sorted(owners.hooked),
            "notInspecting": {
                kind: snapshot.libraries_not_naming(words)
                for kind, words in self._request["inspections"].items()
            },
        }
        self._finish({"snapshot": {**facts, **observed}})

    def _id_of(self, node: pytest.Item | pytest.Collector) -> str:
        """Relative to the workspace, and without parameters."""
        _, separator, name = node.nodeid.partition("::")
        folder = self._project.prefix_of(str(node.path)) if node.path.is_dir() else None
        path = self._project.shown(str(node.path)) if folder is None else folder or "./"
        return path + separator + name.partition("[")[0]

    def _loaded_paths(self) -> set[str]:
        return set(filter(None, map(self._owners.path_of, list(sys.modules.values()))))

    def _import_lazy_modules(self) -> None:
        """Imports the modules that tests load while they run."""
        loaded = self._loaded_paths()
        for path in self._request["lazy"]:
            name = None if path in loaded else min(self._names_of(path), key=len, default=None)
            try:
                if name:
                    importlib.import_module(name)
            except BaseException as error:
                self._errors[path] = f"{type(error).__name__}: {error}"[:200]

    def _names_of(self, path: str) -> Iterator[str]:
        """The names that a file may be imported by, from the import path or from a loaded package."""
        stem = path.removesuffix(".py").removesuffix("/__init__")
        places = [(folder, "") for folder in sys.path]
        for name, module in list(sys.modules.items()):
            if "." not in name and "__path__" in namespace_of(module) and self._owners.path_of(module):
                places += [(folder, f"{name}.") for folder in module.__path__]
        for folder, package in places:
            prefix = self._project.prefix_of(os.path.abspath(folder))
            if prefix is not None and stem.startswith(prefix):
                yield package + stem[len(prefix) :].replace("/", ".")


class _Case:
    """Makes the state of a test case fit to be in a set."""

    def __init__(self, state: object) -> None:
        self.state = state


def _state_of(item: pytest.Item) -> object:
    """What collection decided about a test case."""
    # Each case has its own parameters, so the mark with the whole list adds nothing.
    marks = [
        (each.name, each.args, each.kwargs) for each in item.iter_markers() if each.name != "parametrize"
    ]
    info = getattr(item, "_fixtureinfo", None)
    fixtures = [
        (name, each.func, each.scope, each.argnames)
        for name in getattr(item, "fixturenames", ())
        for each in (info.name2fixturedefs.get(name, ()) if info else ())
    ]
    parameters = getattr(getattr(item, "callspec", None), "params", None)
    return (
        item.name,
        marks,
        fixtures,
        parameters,
        getattr(item, "function", None),
        getattr(item, "cls", None),
    )
