"""The project's code that the set-up ran. A job that changes it must do the set-up again."""

from __future__ import annotations

import ast
import contextlib
import sys
import threading
from collections.abc import Iterable, Iterator
from importlib.util import resolve_name
from types import CodeType, FrameType

from whotests_core.modules import module_files
from whotests_core.swap import compile_quietly
from whotests_plugin.project import Project


class CodeThatRan:
    def __init__(self, project: Project) -> None:
        self._project = project
        #: The first lines of functions, by their file's path in the workspace.
        self.functions: dict[str, set[int]] = {}
        #: The files that migrations depend on.
        self.migration_inputs: set[str] = set()
        self._files: set[str] = set()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        if sys.version_info >= (3, 12):
            from whotests_plugin.recording.monitoring import PY_START, free_tool, monitoring

            tool = free_tool()
            assert tool is not None
            monitoring.use_tool_id(tool, "whotests")
            monitoring.register_callback(
                tool, PY_START, lambda code, _: self._note(code) or monitoring.DISABLE
            )
            monitoring.set_events(tool, PY_START)
            yield
            monitoring.set_events(tool, 0)
            monitoring.free_tool_id(tool)
        else:

            def on_call(frame: FrameType, *_: object) -> None:
                self._note(frame.f_code)

            threading.settrace(on_call)
            sys.settrace(on_call)
            yield
            assert sys.gettrace() is on_call
            sys.settrace(None)
            threading.settrace(None)  # type: ignore[arg-type]

    def _note(self, code: CodeType) -> bool:
        """False for code that is not the project's."""
        path = self._project.source_of(code.co_filename)
        if path:
            self._files.add(path)
            if code.co_name != "<module>":
                self.functions.setdefault(path, set()).add(code.co_firstlineno)
        return path is not None

    @contextlib.contextmanager
    def migrating(self) -> Iterator[set[str]]:
        """Migrations depend on the fixtures before them, and on what they run and all that it imports."""
        self.migration_inputs |= self._files
        self._files = set()
        modules: set[str] = set()
        yield modules
        files = {name: file for name, file in module_files().items() if self._project.source_of(file)}
        paths = {name: self._project.source_of(file) or "" for name, file in files.items()}
        waiting, seen = [name for name in files if name in modules or paths[name] in self._files], set()
        while waiting:
            if (name := waiting.pop()) in files and name not in seen:
                seen.add(name)
                waiting += _imports_of(name, files[name])
        self.migration_inputs |= self._files | {paths[name] for name in seen}


def _imports_of(module: str, file: str) -> Iterable[str]:
    """The names that may be modules which it imports, at any depth."""
    with open(file, "rb") as source:
        tree = compile_quietly(source.read(), file, ast.PyCF_ONLY_AST)  # type: ignore[arg-type]
    package = module if file.endswith("__init__.py") else module.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                yield from (origin, *(f"{origin}.{each.name}" for each in node.names))
