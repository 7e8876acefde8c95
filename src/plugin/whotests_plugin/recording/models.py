"""Credits the lines that declare a model's fields to the tests that validate with it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import CodeType

from whotests_frameworks import adapters


class Models:
    def __init__(self, branches: bool) -> None:
        self._branches = branches
        self._modules: dict[str, CodeType] = {}
        self._validated: set[frozenset[type]] = set()
        self._lines: dict[tuple[str, str], list[int]] = {}

    def start(self) -> None:
        adapters.when_imported("models", lambda part: part.observe(self._is_projects, self._validated.add))

    def watch(self, code: CodeType) -> None:
        """Told of the project's code before it runs."""
        if code.co_name == "<module>":
            self._modules[code.co_filename] = code

    def take(self) -> Iterator[tuple[str, list[int]]]:
        """As a tracer's `take`, for the models that have validated since the last call."""
        places: set[tuple[str, str]] = set()
        while self._validated:
            places.update((_file_of(model), model.__qualname__) for model in self._validated.pop())
        for file, name in sorted(places):
            if (file, name) not in self._lines and file in self._modules:
                self._lines[file, name] = _declaring_lines(self._modules[file], name)
            if lines := self._lines.get((file, name)):
                # An arc from a line to itself is no branch.
                yield file, sorted(lines * 2) if self._branches else lines

    def _is_projects(self, model: type) -> bool:
        return _file_of(model) in self._modules


def _file_of(model: type) -> str:
    return getattr(sys.modules.get(model.__module__), "__file__", None) or ""


def _inner(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _inner(each) if each.co_name.startswith("<generic") else [each]


def _declaring_lines(module: CodeType, qualified_name: str) -> list[int]:
    """The lines of a class outside its methods, up to its first branch: later ones may not have run."""
    import dis

    code = module
    for name in qualified_name.replace(".<locals>", "").split("."):
        found = [each for each in _inner(code) if each.co_name == name]
        if len(found) != 1:
            return []
        code = found[0]
    jumps = (
        each.offset
        for each in dis.get_instructions(code)
        if "JUMP_IF" in each.opname or each.opname == "FOR_ITER"
    )
    end = next(jumps, len(code.co_code))
    lines = {line for offset, line in dis.findlinestarts(code) if line and offset <= end}
    for method in _inner(code):
        if not method.co_name.startswith(("<", "__annotate")):
            last = max(line or 0 for _, line in dis.findlinestarts(method))
            lines -= set(range(method.co_firstlineno, last + 1))
    return sorted(lines)
