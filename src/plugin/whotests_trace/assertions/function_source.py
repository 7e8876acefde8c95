"""A test function's text, and new code for it from a changed text or tree."""

from __future__ import annotations

import ast
import inspect
from types import FunctionType
from typing import Any

from whotests_core.swap import compile_quietly, walk

from .protocol import Edit


def function_of(item: Any) -> FunctionType | None:
    """The function that holds a test's body, under its decorators."""
    function = inspect.unwrap(getattr(item, "function", None) or print)
    function = inspect.unwrap(getattr(getattr(function, "hypothesis", None), "inner_test", function))
    return function if isinstance(function, FunctionType) else None


class FunctionSource:
    def __init__(self, function: FunctionType) -> None:
        self._function = function
        self._lines, self._first = inspect.getsourcelines(function.__code__)

    def line(self, number: int) -> str:
        return self._lines[number - self._first].rstrip("\r\n")

    def holds(self, number: int) -> bool:
        return 0 <= number - self._first < len(self._lines)

    def tree(self, edit: Edit | None = None) -> ast.Module:
        lines = [each.rstrip("\r\n") for each in self._lines]
        if edit:
            after = edit["line"] - self._first + 1
            lines[after - edit["replaces"] : after] = [edit["text"]]
        # A method needs its class for `super()` and for private names.
        owner = self._function.__qualname__.rpartition(".")[0].rpartition(".")[2]
        header = [f"class {owner}:" if owner.isidentifier() else "if True:"] if lines[0][0].isspace() else []
        text = "\n" * (self._first - 1 - len(header)) + "\n".join([*header, *lines, ""])
        tree: ast.Module = compile_quietly(text, self._function.__code__.co_filename, ast.PyCF_ONLY_AST)
        return tree

    def replace_code(self, tree: ast.Module) -> bool:
        """False for a function inside another, whose variables the new code cannot reach."""
        old = self._function.__code__
        flags = old.co_flags & annotations.compiler_flag
        module = compile_quietly(ast.fix_missing_locations(tree), old.co_filename, flags)
        new = next((code for code in walk(module) if code.co_name == old.co_name), None)
        if new is None or new.co_freevars != old.co_freevars:
            return False
        self._function.__code__ = new
        return True
