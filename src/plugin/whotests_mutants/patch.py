"""Compiles a change, and puts it into the functions that already exist."""

from __future__ import annotations
import __future__

import ast
import functools
import gc
import os
import sys
import tokenize
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from whotests_plugin.links import same_file

from .protocol import Change, Refused

#: Where a function is among the `LiveFunctions`, in any fork of the process that listed them.
Address = tuple[str, int]


class Scope(NamedTuple):
    """A function that is inside no other function."""

    name: str
    first: int
    body: int
    last: int
    classes: tuple[str, ...]


class Source:
    """A file as it is on disk."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.lines = _lines(path)
        self.scopes: list[Scope] = []
        self.flags = 0
        try:
            tree = compile_quietly("".join(self.lines), path, ast.PyCF_ONLY_AST)
        except SyntaxError:
            return
        self.scopes = list(_scopes(tree, ()))
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                self.flags |= sum(getattr(__future__, name.name).compiler_flag for name in node.names)

    def alone(self, scope: Scope, text: str) -> str:
        """A function's text in just enough of a module to keep its lines, its name and its private names."""
        indent = text[: len(text) - len(text.lstrip(" \t"))]
        headers = [f"{indent[:depth]}class {name}:\n" for depth, name in enumerate(scope.classes)]
        headers = headers or ["if 1:\n"] * bool(indent)
        return "".join(headers) + "\n" * (scope.first - 1 - len(headers)) + text

    @functools.lru_cache(maxsize=64)  # noqa: B019 - sources last as long as the process
    def original(self, scope: Scope) -> CodeType:
        text = self.alone(scope, "".join(self.lines[scope.first - 1 : scope.last]))
        return _find(compile_quietly(text, self.path, self.flags), scope)


@functools.cache
def _lines(path: str) -> list[str]:
    with tokenize.open(path) as file:
        return file.readlines()


_source = functools.lru_cache(maxsize=None)(Source)
real_path = functools.lru_cache(maxsize=None)(lambda path: os.path.normcase(os.path.realpath(path)))


def same_source(one: str, other: str) -> bool:
    """Whether two paths name one file. An editable install may be made of symbolic or of hard links."""
    return real_path(one) == real_path(other) or same_file(one, other)


def compile_quietly(source: str | ast.Module, path: str, flags: int = 0):  # type: ignore[no-untyped-def]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(source, path, "exec", flags, dont_inherit=True)


def _scopes(node: ast.AST, classes: tuple[str, ...]) -> Iterator[Scope]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first = min(each.lineno for each in [child, *child.decorator_list])
            yield Scope(child.name, first, _first_body_line(child), child.end_lineno or first, classes)
        elif isinstance(child, ast.ClassDef):
            yield from _scopes(child, (*classes, child.name))
        elif not isinstance(child, ast.expr):
            yield from _scopes(child, classes)


def _first_body_line(node: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    """The first line that holds nothing of the header or the docstring, which are evaluated at import."""
    statement = node.body[0]
    if ast.get_docstring(node, clean=False) is not None:
        return (statement.end_lineno or statement.lineno) + 1
    header = [node.lineno, *(getattr(part, "end_lineno", 0) for part in ast.walk(node.args))]
    if node.returns:
        header.append(node.returns.end_lineno or 0)
    return max(statement.lineno, max(header) + 1)


def _walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _walk(constant)


def _is(code: CodeType, scope: Scope) -> bool:
    return code.co_name == scope.name and code.co_firstlineno == scope.first


def _find(module: CodeType, scope: Scope) -> CodeType:
    return next(code for code in _walk(module) if _is(code, scope))


class Patch:
    """A change, compiled. Where it lies within one function, only that function is compiled."""

    def __init__(
        self, path: str, file: str, change: Change, scope: tuple[Any, ...] | None, code: CodeType | None
    ) -> None:
        """The arguments are `plain`'s."""
        self.path, self._file, self._change = path, file, change
        self._scope, self._code = Scope(*scope) if scope else None, code

    @classmethod
    def of(cls, root: str, change: Change) -> Patch:
        file, first, last = os.path.join(root, change["path"]), change["firstLine"], change["lastLine"]
        scope = next((s for s in _source(file).scopes if s.body <= first and last <= s.last), None)
        patch = cls(real_path(file), file, change, scope, None)
        patch._code = patch._compile_function(scope) if scope else None
        if patch._code is None:
            try:
                compile_quietly(patch.text(), file)
            except (SyntaxError, ValueError) as error:
                raise Refused("invalid", f"{type(error).__name__}: {error}") from None
        return patch

    def plain(self) -> tuple[Any, ...]:
        """For another process."""
        return self.path, self._file, self._change, self._scope and tuple(self._scope), self._code

    def text(self, first: int = 1, last: int | None = None) -> str:
        lines, change = _lines(self._file), self._change
        before, after = lines[first - 1 : change["firstLine"] - 1], lines[change["lastLine"] : last]
        return "".join([*before, change["text"], *after])

    def _compile_function(self, scope: Scope) -> CodeType | None:
        source = _source(self._file)
        try:
            tree = compile_quietly(
                source.alone(scope, self.text(scope.first, scope.last)), source.path, ast.PyCF_ONLY_AST
            )
            node = tree
            while isinstance(node, (ast.Module, ast.ClassDef, ast.If)) and len(node.body) == 1:
                node = node.body[0]
            if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                return None  # The new text reaches out of the function.
            _keep_free_variables(node, source.original(scope))
            return _find(compile_quietly(tree, source.path, source.flags), scope)
        except (SyntaxError, ValueError):
            return None

    def spliced(self, module: CodeType) -> CodeType | None:
        """The module's code with the changed function in it, where that can be had without compiling."""
        scope, new = self._scope, self._code
        if scope is None or new is None:
            return None
        old = next((code for code in _walk(module) if _is(code, scope)), None)
        if old is None or old.co_freevars != new.co_freevars:
            return None

        def replaced(code: CodeType) -> CodeType:
            if code is old:
                return new
            if code.co_firstlineno > scope.first:
                return code
            constants = (replaced(each) if isinstance(each, CodeType) else each for each in code.co_consts)
            return code.replace(co_consts=tuple(constants))

        return replaced(module)

    def swaps(self, live: LiveFunctions) -> list[tuple[Address, CodeType]]:
        """The functions to give new code. Refuses unless that is as good as importing the changed file."""
        if not live.imported(self.path):
            return []
        scope, changed = self._scope, self._code
        if scope is None or changed is None:
            raise Refused("later", "The change is not inside one function's body.")
        before, after = list(_walk(_source(self._file).original(scope))), list(_walk(changed))
        functions = [f for f in live.of(self.path) if scope.first <= f.__code__.co_firstlineno <= scope.last]
        swaps = []
        for function in functions:
            name, line = function.__code__.co_name, function.__code__.co_firstlineno
            olds, news = ([code for code in codes if code.co_name == name] for codes in (before, after))
            places = [index for index, code in enumerate(olds) if code.co_firstlineno == line]
            if not places and line < scope.body:
                continue  # A lambda in a decorator or a default, or the annotations.
            if len(places) != 1 or len(olds) != len(news):
                raise Refused("later", "A closure that was made at import has no single counterpart.")
            old, new = olds[places[0]], news[places[0]]
            if function.__code__.co_names != old.co_names or function.__code__.co_freevars != new.co_freevars:
                raise Refused("later", "The function's code is not what its source gives.")
            users = sum(other.__code__ is function.__code__ for other in functions)
            if old is before[0] and sys.getrefcount(function.__code__) > users + 1:
                raise Refused(
                    "later", "Something else holds the function's code, and would miss the new one."
                )
            swaps.append((live.address(function), new))
        if not swaps:
            raise Refused("later", "The function no longer exists as it was defined.")
        return swaps


def _keep_free_variables(function: ast.FunctionDef | ast.AsyncFunctionDef, original: CodeType) -> None:
    """A function only accepts code with the same free variables, so dead code names those of the old one."""
    free = {(code.co_name, code.co_firstlineno): code.co_freevars for code in _walk(original)}
    if not any(free.values()):
        return
    for node in list(ast.walk(function)):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            names = free.get((node.name, min(each.lineno for each in [node, *node.decorator_list])))
            if names:
                dead = ast.parse(f"if 0: {', '.join(names)}").body[0]
                node.body.append(ast.increment_lineno(dead, (node.end_lineno or node.lineno) - 1))


class LiveFunctions:
    """Every function and module that exists now, by file."""

    def __init__(self) -> None:
        self._functions: dict[str, list[FunctionType]] = {}
        for each in gc.get_objects():
            if type(each) is FunctionType:
                self._functions.setdefault(each.__code__.co_filename, []).append(each)
        self._files = {*self._functions, *module_files().values()}

    @functools.lru_cache(maxsize=None)  # noqa: B019, UP033 - it lasts as long as the process
    def _spellings(self, path: str) -> list[str]:
        name = os.path.basename(path)
        return [
            file for file in self._files if os.path.normcase(file).endswith(name) and same_source(file, path)
        ]

    def imported(self, path: str) -> bool:
        return bool(self._spellings(path))

    def of(self, path: str) -> list[FunctionType]:
        return [function for file in self._spellings(path) for function in self._functions.get(file, ())]

    def address(self, function: FunctionType) -> Address:
        file = function.__code__.co_filename
        return file, self._functions[file].index(function)

    def at(self, address: Address) -> FunctionType:
        return self._functions[address[0]][address[1]]


def module_files() -> dict[str, str]:
    """The file of each imported module, in the order of import, without waking lazy modules."""
    files = {}
    for name, module in list(sys.modules.items()):
        try:
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str):
            files[name] = file
    return files
