"""Puts a mutant's code into the functions that are already imported, and takes it out again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType

from whotests_core.swap import Source, functions_by_file

from ..cases.protocol import MutantText


class Mutants:
    def __init__(self, source: str, filename: str, texts: list[MutantText]) -> None:
        self._source = Source(filename, [line + "\n" for line in source.split("\n")])
        self.texts = {text["id"]: text for text in texts}
        self._swaps: dict[int, dict[FunctionType, CodeType]] = {}
        gc.unfreeze()
        self._functions = functions_by_file().get(filename, [])
        gc.freeze()

    def usable(self, id: int) -> bool:
        if id not in self._swaps:
            self._swaps[id] = self._compile(self.texts[id])
        return bool(self._swaps[id])

    def _compile(self, text: MutantText) -> dict[FunctionType, CodeType]:
        scope = next(
            (each for each in self._source.scopes if each.header <= text["first"] <= each.last), None
        )
        # A default or an annotation is evaluated at import, so new code would not change it.
        if scope and text["last"] < scope.body and scope.body <= scope.last:
            return {}
        code = scope and self._source.changed(scope, text["first"], text["last"], text["text"] + "\n")
        if not scope or not code:
            return {}
        return {
            function: code
            for function in self._functions
            if scope.matches(function.__code__) and function.__code__.co_freevars == code.co_freevars
        }

    @contextmanager
    def applied(self, id: int) -> Iterator[None]:
        originals = {function: function.__code__ for function in self._swaps[id]}
        for function, code in self._swaps[id].items():
            function.__code__ = code
        try:
            yield
        finally:
            for function, original in originals.items():
                function.__code__ = original
