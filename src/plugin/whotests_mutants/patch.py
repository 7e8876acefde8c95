"""A job's change to one file, and whether swapping it into the imported functions is sound."""

from __future__ import annotations

import functools
import os
import sys
import tokenize
from collections.abc import Collection
from types import CodeType, FunctionType
from typing import Any

from whotests_core.modules import module_files
from whotests_core.swap import Scope, Source, compile_quietly, functions_by_file, walk
from whotests_plugin.links import same_file

from .protocol import Change, Refused

#: Where a function is among the `LiveFunctions`, in any fork of the process that listed them.
Address = tuple[str, int]


@functools.cache
def _lines(path: str) -> list[str]:
    with tokenize.open(path) as file:
        return file.readlines()


@functools.cache
def _source(path: str) -> Source:
    return Source(path, _lines(path))


real_path = functools.lru_cache(maxsize=None)(lambda path: os.path.normcase(os.path.realpath(path)))


def same_source(one: str, other: str) -> bool:
    """Whether two paths name one file. An editable install may be made of symbolic or of hard links."""
    return real_path(one) == real_path(other) or same_file(one, other)


class Patch:
    """A change, compiled. Where it lies within one function, only that function is compiled."""

    def __init__(
        self, path: str, file: str, change: Change, scope: tuple[Any, ...] | None, code: CodeType | None
    ) -> None:
        self.path, self._file, self._change = path, file, change
        self._scope, self._code = Scope(*scope) if scope else None, code

    @classmethod
    def of(cls, root: str, change: Change) -> Patch:
        file, first, last = os.path.join(root, change["path"]), change["firstLine"], change["lastLine"]
        scope = next((s for s in _source(file).scopes if s.body <= first and last <= s.last), None)
        code = _source(file).changed(scope, first, last, change["text"]) if scope else None
        patch = cls(real_path(file), file, change, scope, code)
        if code is None:
            try:
                compile_quietly(patch.text(), file)
            except (SyntaxError, ValueError) as error:
                raise Refused("invalid", f"{type(error).__name__}: {error}") from None
        return patch

    def arguments(self) -> tuple[Any, ...]:
        """The arguments that make this patch again in another process."""
        return self.path, self._file, self._change, self._scope and tuple(self._scope), self._code

    def text(self) -> str:
        """The whole changed file."""
        lines, change = _lines(self._file), self._change
        return "".join([*lines[: change["firstLine"] - 1], change["text"], *lines[change["lastLine"] :]])

    def changes_any(self, functions: Collection[int]) -> bool:
        """Whether it may change one of the functions that start on these lines."""
        scope = self._scope
        return any(scope is None or scope.first <= line <= scope.last for line in functions)

    def spliced(self, module: CodeType) -> CodeType | None:
        """The module's code with the changed function in it, where that can be had without compiling."""
        scope, new = self._scope, self._code
        if scope is None or new is None:
            return None
        old = next((code for code in walk(module) if scope.matches(code)), None)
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
        before, after = list(walk(_source(self._file).original(scope))), list(walk(changed))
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


class LiveFunctions:
    """Every function and module that exists now, by file."""

    def __init__(self) -> None:
        self._functions = functions_by_file()
        self._files = {*self._functions, *module_files().values()}

    @functools.lru_cache(maxsize=None)  # noqa: B019, UP033 - it lasts as long as the process
    def _names_for(self, path: str) -> list[str]:
        name = os.path.basename(path)
        return [
            file for file in self._files if os.path.normcase(file).endswith(name) and same_source(file, path)
        ]

    def imported(self, path: str) -> bool:
        return bool(self._names_for(path))

    def of(self, path: str) -> list[FunctionType]:
        return [function for file in self._names_for(path) for function in self._functions.get(file, ())]

    def address(self, function: FunctionType) -> Address:
        file = function.__code__.co_filename
        return file, self._functions[file].index(function)

    def swap(self, swaps: list[tuple[Address, CodeType]]) -> None:
        for (file, index), code in swaps:
            self._functions[file][index].__code__ = code
