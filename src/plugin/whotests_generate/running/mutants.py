"""Puts a mutant's code into the functions that are already imported, and takes it out again."""

from __future__ import annotations
import __future__

import ast
import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType

from ..cases.probes import FUNCTIONS
from ..cases.protocol import MutantText


class Mutants:
    def __init__(self, source: str, filename: str, texts: list[MutantText]) -> None:
        self._lines, self._filename = source.split("\n"), filename
        self.texts = {text["id"]: text for text in texts}
        self._codes: dict[int, tuple[int, CodeType] | None] = {}
        self._flags = __future__.annotations.compiler_flag
        self._functions: dict[int, list[FunctionType]] = defaultdict(list)
        gc.unfreeze()
        for thing in gc.get_objects():
            if type(thing) is FunctionType and thing.__code__.co_filename == filename:
                self._functions[thing.__code__.co_firstlineno].append(thing)
        gc.freeze()
        self._outermost: list[tuple[ast.FunctionDef | ast.AsyncFunctionDef, str]] = []
        pending: list[tuple[ast.AST, str]] = [(ast.parse(source), "")]
        for node, owner in pending:
            if isinstance(node, FUNCTIONS):
                self._outermost.append((node, owner))
            elif not isinstance(node, ast.expr):
                name = node.name if isinstance(node, ast.ClassDef) else owner
                pending += [(child, name) for child in ast.iter_child_nodes(node)]

    def _compile(self, text: MutantText) -> tuple[int, CodeType] | None:
        """Compiles only the function around it, inside a namesake of its class for `super()` to work."""
        for node, owner in self._outermost:
            last = max(node.end_lineno or 0, text["last"])
            if not node.lineno <= text["first"] <= (node.end_lineno or 0):
                continue
            lines = [
                *self._lines[node.lineno - 1 : text["first"] - 1],
                text["text"],
                *self._lines[text["last"] : last],
            ]
            opening = f"class {owner}:" if owner else "if True:" if node.col_offset else ""
            try:
                code = compile("\n".join([opening, *lines]), "<mutant>", "exec", self._flags, True)
            except (SyntaxError, ValueError):
                return None
            first = min(each.lineno for each in (node, *node.decorator_list))
            originals = [
                each.__code__ for each in self._functions[first] if each.__code__.co_name == node.name
            ]
            pending = [code]
            for each in pending:
                if originals and (each.co_name, each.co_freevars) == (node.name, originals[0].co_freevars):
                    return first, each.replace(co_filename=self._filename)
                pending += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
        return None

    def usable(self, id: int) -> bool:
        if id not in self._codes:
            self._codes[id] = self._compile(self.texts[id])
        return self._codes[id] is not None

    @contextmanager
    def applied(self, id: int) -> Iterator[None]:
        compiled = self._codes[id]
        assert compiled
        first, code = compiled
        originals = {
            each: each.__code__ for each in self._functions[first] if each.__code__.co_name == code.co_name
        }
        for function in originals:
            function.__code__ = code
        try:
            yield
        finally:
            for function, original in originals.items():
                function.__code__ = original
