"""Imports the module under test from the text that Node sent, which may be newer than the file."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from whotests_core.limits import TooSlow
from whotests_core.modules import is_standard
from whotests_frameworks.django.configuration import configuration_of, is_symptom
from whotests_sandbox.hook import Denied

from ..cases.probes import Probes
from ..cases.protocol import Refusal, Request
from .bootstrap import configure_pytest, django_is_waiting

ALLOW = "If it is safe, name the path or address in sandbox-allow under [tool.whotests]."


class Loader(SourceFileLoader):
    """Must be made while the process is still in the folder that it started in."""

    def __init__(self, request: Request) -> None:
        name, self._source = request["module"], request["source"]
        self.probes: Probes | None = None
        # Code that was passed as text belongs to no project.
        self._project = (os.getcwd(), os.path.abspath(request["testPath"])) if request["path"] else None
        self._workspace = Path(request["root"]).resolve()
        self.config: Any = None
        top = name.partition(".")[0]
        if request["path"] is None:
            self._root = os.path.join(request["scratch"], f"code-{os.getpid()}")
            path = os.path.join(self._root, *name.split(".")) + ".py"
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="utf-8") as file:
                file.write(self._source)
        else:
            self._root, path = os.path.abspath(request["importRoot"]), os.path.abspath(request["path"])
        # `python -m` put the starting folder first, as `python -m pytest` does.
        sys.path[:] = [os.path.abspath(entry) for entry in sys.path]
        self.importable = any(
            os.path.realpath(each) == os.path.realpath(self._root) for each in sys.path
        ) or any(finder is not PathFinder and finder.find_spec(top, None) for finder in sys.meta_path)
        super().__init__(name, path)

    def find_spec(self, name: str, _path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self.path, loader=self) if name == self.name else None

    def get_code(self, fullname: str) -> CodeType:
        if self.probes:
            return self.probes.compile(self._source, self.path)
        return compile(self._source, self.path, "exec", dont_inherit=True)

    def load(self) -> ModuleType:
        self._forget_same_name()
        sys.path.insert(0, self._root)
        sys.meta_path.insert(0, self)
        sys.argv[1:] = []
        try:
            return self._import()
        except BaseException as error:
            raise self.explain(error) from None

    def _import(self) -> ModuleType:
        """Most modules need nothing of pytest, whose start takes longer than their whole import."""
        if self._project:
            with suppress(Exception):
                module = importlib.import_module(self.name)
                if not django_is_waiting():
                    return module
            self.config = configure_pytest(*self._project)
        return importlib.import_module(self.name)

    def _forget_same_name(self) -> None:
        top = self.name.partition(".")[0]
        if top not in sys.modules:
            return
        origin = getattr(sys.modules[top], "__file__", None) or ""
        if not origin or is_standard(origin):
            cause = f"A test that imports {top} would get the standard library's module of that name."
            raise Refusal("shadowed-module", cause, "Rename the file, or move it into a package.")
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]

    def explain(self, error: BaseException) -> Refusal:
        if isinstance(error, SyntaxError):
            place = f"{os.path.basename(error.filename or self.path)}:{error.lineno}"
            return Refusal("syntax-error", f"{place}: {error.msg}.", "Fix the syntax and try again.")
        django = self.config and is_symptom(error) and configuration_of(self.config, self._workspace)
        if django and (cause := django.missing()):
            return Refusal("django-setup", cause, django.fix())
        stack = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in stack if frame.f_code.co_filename == self.path]
        start = f"Importing {self.name}" + (f" (line {lines[-1]})" if lines else "")
        move = 'Move that work into a function, or under `if __name__ == "__main__":`.'
        if isinstance(error, ImportError):
            fix = f"Install it for {sys.executable}. For code that needs its package, pass the file."
            return Refusal("missing-import", f"{start} failed: {error}.", fix)
        if isinstance(error, TooSlow):
            return Refusal("import-hangs", f"{start} did not finish.", move)
        if isinstance(error, Denied):
            return Refusal("import-blocked", f"{start} failed. {error}.", f"{move} {ALLOW}")
        if isinstance(error, KeyError):
            move += " Generation runs without your environment variables."
        return Refusal("import-failed", f"{start} raised {type(error).__name__}: {error!s:.200}.", move)
