"""Compiles one changed function alone, into code that the imported function accepts as its `__code__`."""

from __future__ import annotations
import __future__

import ast
import functools
import gc
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import NamedTuple


class Scope(NamedTuple):
    """A function that is inside no other function."""

    name: str
    #: The lines of its first decorator, of its `def`, of the start of its body, and of its end.
    first: int
    header: int
    body: int
    last: int
    classes: tuple[str, ...]

    def matches(self, code: CodeType) -> bool:
        return code.co_name == self.name and code.co_firstlineno == self.first


class Source:
    """A module's unchanged text, and its functions."""

    def __init__(self, path: str, lines: list[str]) -> None:
        self._path, self._lines = path, lines
        self.scopes: list[Scope] = []
        self._flags = 0
        try:
            tree = compile_quietly("".join(lines), path, ast.PyCF_ONLY_AST)
        except SyntaxError:
            return
        self.scopes = list(_scopes(tree, ()))
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                self._flags |= sum(getattr(__future__, name.name).compiler_flag for name in node.names)

    @functools.lru_cache(maxsize=64)  # noqa: B019 - sources last as long as the process
    def original(self, scope: Scope) -> CodeType:
        text = _as_module(scope, self._lines[scope.first - 1 : scope.last])
        return next(filter(scope.matches, walk(compile_quietly(text, self._path, self._flags))))

    def changed(self, scope: Scope, first: int, last: int, text: str) -> CodeType | None:
        """The function with `text` for its lines `first` to `last`. None unless it is one valid function."""
        lines = [*self._lines[scope.first - 1 : first - 1], text, *self._lines[last : scope.last]]
        try:
            node = tree = compile_quietly(_as_module(scope, lines), self._path, ast.PyCF_ONLY_AST)
            while isinstance(node, (ast.Module, ast.ClassDef, ast.If)) and len(node.body) == 1:
                node = node.body[0]
            if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                return None
            _keep_free_variables(node, self.original(scope))
            return next(filter(scope.matches, walk(compile_quietly(tree, self._path, self._flags))), None)
        except (SyntaxError, ValueError):
            return None


def functions_by_file() -> dict[str, list[FunctionType]]:
    """Every function that exists now, except those that `gc.freeze` has hidden."""
    functions: dict[str, list[FunctionType]] = {}
    for each in gc.get_objects():
        if type(each) is FunctionType:
            functions.setdefault(each.__code__.co_filename, []).append(each)
    return functions


def _as_module(scope: Scope, lines: list[str]) -> str:
    """A function's text in just enough of a module to keep its line numbers, name and private names."""
    indent = lines[0][: len(lines[0]) - len(lines[0].lstrip(" \t"))]
    headers = [f"{indent[:depth]}class {name}:\n" for depth, name in enumerate(scope.classes)]
    headers = headers or ["if 1:\n"] * bool(indent)
    return "".join([*headers, "\n" * (scope.first - 1 - len(headers)), *lines])


def compile_quietly(source: str | ast.Module, path: str, flags: int = 0):  # type: ignore[no-untyped-def]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(source, path, "exec", flags, dont_inherit=True)


def _scopes(node: ast.AST, classes: tuple[str, ...]) -> Iterator[Scope]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first, body = first_line(child), _first_body_line(child)
            yield Scope(child.name, first, child.lineno, body, child.end_lineno or first, classes)
        elif isinstance(child, ast.ClassDef):
            yield from _scopes(child, (*classes, child.name))
        elif not isinstance(child, ast.expr):
            yield from _scopes(child, classes)


def first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _first_body_line(node: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    """The first line that holds nothing of the header or the docstring, which are evaluated at import."""
    statement = node.body[0]
    if ast.get_docstring(node, clean=False) is not None:
        return (statement.end_lineno or statement.lineno) + 1
    header = [node.lineno, *(getattr(part, "end_lineno", 0) for part in ast.walk(node.args))]
    if node.returns:
        header.append(node.returns.end_lineno or 0)
    return max(statement.lineno, max(header) + 1)


def walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from walk(constant)


def _keep_free_variables(function: ast.FunctionDef | ast.AsyncFunctionDef, original: CodeType) -> None:
    """A function only accepts code with the same free variables, so dead code names those of the old one."""
    free = {(code.co_name, code.co_firstlineno): code.co_freevars for code in walk(original)}
    if not any(free.values()):
        return
    for node in list(ast.walk(function)):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            names = free.get((node.name, first_line(node)))
            if names:
                dead = ast.parse(f"if 0: {', '.join(names)}").body[0]
                node.body.append(ast.increment_lineno(dead, (node.end_lineno or node.lineno) - 1))
