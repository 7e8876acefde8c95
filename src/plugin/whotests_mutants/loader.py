"""Serves changed source to the import system, and as a script. Nothing is written, not even bytecode."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, SupportsIndex

from whotests_core.swap import compile_quietly

from .patch import Patch, same_source


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, patch: Patch, usual: Any) -> None:
        super().__init__(name, path)
        self._patch = patch
        self._usual = usual

    def get_source(self, fullname: str) -> str:
        return self._patch.text()

    def get_code(self, fullname: str) -> CodeType:
        code: CodeType | None = None
        if type(self._usual) is SourceFileLoader:
            try:
                module = self._usual.get_code(fullname)
            except SyntaxError:  # The change may be what mends the file.
                module = None
            code = self._patch.spliced(module) if module else None
        elif type(self._usual).__name__ == "AssertionRewritingHook":
            # Imported late, because the subprocesses of tests load this module and have no need of pytest.
            from _pytest.assertion.rewrite import rewrite_asserts

            tree = compile_quietly(self._patch.text(), self.path, ast.PyCF_ONLY_AST)
            rewrite_asserts(tree, self._patch.text().encode(), self.path, self._usual.config)
            code = compile_quietly(tree, self.path)
        elif hasattr(self._usual, "source_to_code"):
            # An import hook that instruments code, as run-time type checkers do, still gets its turn.
            code = self._usual.source_to_code(self._patch.text().encode(), self.path)
        return code or compile_quietly(self._patch.text(), self.path)


def _patch_for(file: str, patches: Sequence[Patch]) -> Patch | None:
    return next((patch for patch in reversed(patches) if same_source(file, patch.path)), None)


class _Finder:
    def __init__(self, patches: Sequence[Patch]) -> None:
        self._patches = patches
        names = (os.path.splitext(patch.path)[0].removesuffix(os.sep + "__init__") for patch in patches)
        self._names = {os.path.basename(name) for name in names}
        # An editable install can give a package any name, whatever its folder is called.
        self._has_package = any(os.path.basename(patch.path) == "__init__.py" for patch in patches)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self._has_package and os.path.normcase(name.rpartition(".")[2]) not in self._names:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.origin and (patch := _patch_for(spec.origin, self._patches)):
            spec.loader = _Loader(name, spec.origin, patch, spec.loader)
        return spec


class _Finders(list[Any]):
    """Keeps ours first. pytest, started in a subprocess, puts its own there to rewrite plugins."""

    def insert(self, index: SupportsIndex, finder: Any) -> None:
        super().insert(int(index) or 1, finder)


def import_changed_code(patches: Sequence[Patch]) -> None:
    """From now on, importing or reloading a changed file gives the changed code."""
    if patches:
        sys.meta_path.insert(0, _Finder(patches))


def keep_finder_first() -> None:
    """For a new interpreter, where other import hooks are yet to come."""
    if isinstance(sys.meta_path[0], _Finder):
        sys.meta_path = _Finders(sys.meta_path)


def run_changed_script(patches: Sequence[Patch]) -> None:
    """Called at start-up. An interpreter that was started as `python changed.py` runs the changed text."""
    patch = _patch_for(sys.argv[0], patches)
    if patch is None:
        return

    def run_instead(event: str, args: tuple[Any, ...]) -> None:
        # No importer is asked for a script. Python ends as usual when this event's hook raises SystemExit.
        if event != "cpython.run_file":
            return
        names = vars(sys.modules["__main__"])
        names.update(__file__=args[0], __cached__=None, __loader__=SourceFileLoader("__main__", args[0]))
        code = compile_quietly(patch.text(), args[0])
        try:
            exec(code, names)
        except Exception as error:
            traceback = error.__traceback__ and error.__traceback__.tb_next
            sys.excepthook(type(error), error.with_traceback(traceback), traceback)
            sys.exit(1)
        sys.exit()

    sys.addaudithook(run_instead)
