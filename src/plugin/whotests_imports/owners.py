"""Watches imports: who loads each module of the project, which files it reads, and which lines run."""

from __future__ import annotations

import importlib
import os
import sys
from collections import Counter
from collections.abc import Iterator
from inspect import CO_OPTIMIZED
from types import CodeType, FrameType
from typing import Any, NamedTuple

from whotests_core import audit
from whotests_plugin.project import Project

PYTEST = ("pytest", "_pytest", "pluggy")
_IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "importlib_metadata")


class Definition(NamedTuple):
    #: `pkg/cart.py::Cart::total`
    name: str
    #: Tells apart definitions of one name. It counts from the last, so new overloads do not change it.
    number: int
    #: It is defined inside a function.
    is_local: bool


def package_of(module_name: object) -> str:
    return module_name.partition(".")[0] if type(module_name) is str else ""


class Owners:
    def __init__(self, project: Project, edited: set[str]) -> None:
        self._project, self._edited = project, edited
        #: By the id of a function's code.
        self.definitions: dict[int, Definition] = {}
        #: For a module that a library asked for, that library.
        self.loaders: dict[str, str] = {}
        #: For each file or folder that was read, the files whose code read it for an import.
        #: An empty path stands for a library or for pytest.
        self.readers: dict[str, set[str]] = {}
        #: The lines of edited files that ran during an import.
        self.lines: dict[str, set[int]] = {path: set() for path in edited}
        #: The functions that ran for a pytest hook of the project.
        self.hooked: set[str] = set()
        self._codes: list[CodeType] = []
        self._importing = self._open_hooks = 0

    def start(self) -> None:
        audit.listen("exec", lambda args, frame: self._on_exec(args[0], frame))
        audit.listen("open", lambda args, frame: self._on_read(args[0], frame, False))
        for event in ("os.listdir", "os.scandir"):
            audit.listen(event, lambda args, frame: self._on_read(args[0] or ".", frame, True))
        bootstrap = importlib._bootstrap
        import_by_name = bootstrap._gcd_import  # type: ignore[attr-defined]

        def watched_import(*args: Any, **options: Any) -> Any:
            """`import_module` raises no event for a module that is loaded already."""
            module = import_by_name(*args, **options)
            self._note_loader(self.path_of(module), sys._getframe(1))
            return module

        bootstrap._gcd_import = watched_import  # type: ignore[attr-defined]

    def path_of(self, module: object) -> str | None:
        """None for anything but a module of the project."""
        filename = namespace_of(module).get("__file__")
        return self._project.source_of(filename) if type(filename) is str else None

    def enter_hook(self) -> None:
        self._open_hooks += 1
        sys.settrace(self._on_call)

    def leave_hook(self) -> None:
        self._open_hooks -= 1
        self._stop_tracing_if_idle()

    def _stop_tracing_if_idle(self) -> None:
        if not self._importing and not self._open_hooks:
            sys.settrace(None)

    def _on_exec(self, code: object, frame: FrameType) -> None:
        path = self._project.source_of(code.co_filename) if type(code) is CodeType else None
        if path and type(code) is CodeType:
            self._codes.append(code)
            self._index(code, path, False, Counter())
            self._note_loader(path, frame)
            sys.settrace(self._on_call)

    def _index(self, code: CodeType, prefix: str, is_local: bool, seen: Counter[str]) -> None:
        inner = [each for each in code.co_consts if type(each) is CodeType]
        for each in sorted(inner, key=lambda each: -each.co_firstlineno):
            if each.co_name.startswith("<generic parameters"):
                self._index(each, prefix, is_local, seen)
                continue
            name = f"{prefix}::{each.co_name}"
            self.definitions[id(each)] = Definition(name, seen[name], is_local)
            seen[name] += 1
            self._index(each, name, is_local or bool(each.co_flags & CO_OPTIMIZED), seen)

    def _note_loader(self, path: str | None, frame: FrameType) -> None:
        for caller in _stack(frame) if path else ():
            package = package_of(caller.f_globals.get("__name__"))
            if package in _IMPORT_SYSTEM or caller.f_code.co_name == "watched_import":
                continue
            is_ours = package in PYTEST or package == __package__
            if path and not is_ours and not self._project.source_of(caller.f_code.co_filename):
                self.loaders.setdefault(path, package or "generated code")
            return

    def _on_read(self, name: Any, frame: FrameType, is_folder: bool) -> None:
        if isinstance(name, int):
            return
        name = os.path.abspath(os.fsdecode(name))
        path = self._project.prefix_of(name) if is_folder else self._project.path_of(name)
        if path is None or path.endswith((".py", ".pyc")):
            return
        if is_folder and package_of(frame.f_globals.get("__name__")) in (*_IMPORT_SYSTEM, *PYTEST):
            return
        readers = self.readers.setdefault(path or "./", set())
        for caller in _stack(frame):
            source = self._project.source_of(caller.f_code.co_filename)
            if source:
                readers.add(source)
                if caller.f_code.co_name == "<module>":
                    return
            elif "-packages" in caller.f_code.co_filename:
                break
        readers.add("")

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        code = frame.f_code
        definition = self.definitions.get(id(code))
        if definition:
            if self._open_hooks:
                self.hooked.add(definition.name)
            return self._on_step if definition.name.partition("::")[0] in self._edited else None
        if code.co_name != "<module>" or not self._project.source_of(code.co_filename):
            return None
        self._importing += 1
        return self._on_step

    def _on_step(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            lines = self.lines.get(self._project.source_of(frame.f_code.co_filename) or "")
            if lines is not None:
                lines.add(frame.f_lineno)
        elif event == "return" and frame.f_code.co_name == "<module>":
            self._importing -= 1
            self._stop_tracing_if_idle()
        return self._on_step


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def namespace_of(value: object) -> dict[str, Any]:
    """An object's own `__dict__`, read without its `__getattribute__`, which may load a lazy object."""
    try:
        namespace = object.__getattribute__(value, "__dict__")
    except Exception:
        return {}
    return namespace if issubclass(type(namespace), dict) else {}
