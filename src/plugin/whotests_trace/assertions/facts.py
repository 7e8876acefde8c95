"""The assertions that hold for a value and for its public parts. No code of the project's runs."""

from __future__ import annotations

import builtins
import re
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from types import ModuleType
from typing import Any

from ..classes import bases_of, field_reader, members_of, name_of, package_of
from ..scalars import is_enum
from .libraries import LIBRARY_PARTS, Part
from .literals import LONGEST, Literals, quoted

_MOST_VALUES = 600
_MOST_PARTS = 40
_DEEPEST = 5
_LONGEST_FACT = 150
#: Added to the rank of an assertion that leaves most of the value open.
_PARTIAL, _WEAK = 3, 6
_PIECES = re.compile(r"[^\n]{1,60}(?=\s|$)")
_WITH_TEXT = ("datetime", "decimal", "uuid", "fractions", "ipaddress")
_STORES = (list, tuple, deque, set, frozenset)


class Facts:
    def __init__(self, literals: Literals, is_project: Callable[[str], object]) -> None:
        self._literals, self._is_project = literals, is_project
        self._approx = (name := literals.name_of(sys.modules.get("pytest"))) and f"{name}.approx"

    def of(self, roots: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, int]:
        """Each with its rank. A value may also be compared with one of the test's `variables`."""
        found: dict[str, int] = {}
        named = {self._identity(value): name for name, value in variables.items()}
        waiting = deque((text, value, 0) for text, value in roots.items())
        opened: set[int] = set()
        kept: list[Any] = []  # An id is unique only while its object lives.
        while waiting and len(kept) < _MOST_VALUES:
            text, value, depth = waiting.popleft()
            kept.append(value)
            other = named.get(identity := self._identity(value))
            # A library's object may be half made, or closed.
            with suppress(Exception):
                if other and other != text and identity is not None:
                    found[f"{text} {'==' if isinstance(identity, str) else 'is'} {other}"] = 2 * depth + 1
                facts = list(self._facts(text, value))
                found.update({fact: 2 * depth + rank for fact, rank in facts if len(fact) <= _LONGEST_FACT})
                is_told = any(rank == 0 for _, rank in facts) and not isinstance(value, (dict, list, tuple))
                if depth < _DEEPEST and not is_told and id(value) not in opened:
                    opened.add(id(value))
                    waiting += [(*part, depth + 1) for part in islice(self._parts(text, value), _MOST_PARTS)]
        return found

    def _identity(self, value: Any) -> str | int | None:
        """Equal for two values that a test may well compare. Small constants are equal by chance."""
        if type(value) in (type(None), bool, float, ModuleType) or (type(value) is int and -1 <= value <= 1):
            return None
        literal = self._literals.of(value)
        return None if literal in ('""', "[]", "{}", "()") else literal or id(value)

    def _facts(self, text: str, value: Any) -> Iterator[tuple[str, int]]:
        literals, kind = self._literals, type(value)
        bases = bases_of(kind)
        if literal := literals.of(value):
            yield f"{text} {'is' if value is None or kind is bool else '=='} {literal}", 0
        elif kind is float:
            yield from self._near(text, value)
        elif kind is list and self._approx and 0 < len(value) <= 8 and {*map(type, value)} <= {int, float}:
            numbers = [literals.number(each) for each in value]
            options = ", nan_ok=True" * ('float("nan")' in numbers)
            if all(numbers):
                yield f"{text} == {self._approx}([{', '.join(map(str, numbers))}]{options})", 1
        elif kind is str:
            pieces = (each.strip() for each in _PIECES.findall(value[:20_000]))
            for piece in islice(filter(literals.is_stable, filter(None, pieces)), 4 * _MOST_PARTS):
                yield f"{quoted(piece)} in {text}", _PARTIAL
        elif issubclass(kind, type):
            if name := self._class_name(value):
                yield f"{text} is {name}", 0
            return
        if value is None or kind in (bool, int, float, str, bytes, ModuleType):
            return
        if any(each in bases for each in (*_STORES, dict)):
            base = next(each for each in (*_STORES, dict) if each in bases)
            yield f"len({text}) == {base.__len__(value)}", _PARTIAL
        if dict in bases:
            for key in filter(None, map(literals.of, islice(dict.keys(value), _MOST_PARTS))):
                yield f"{key} in {text}", _WEAK
        if name := self._class_name(kind):
            yield f"isinstance({text}, {name})", _WEAK
            yield f"type({text}) is {name}", _WEAK + 1
        yield f"{text} is not None", 2 * _WEAK

    def _class_name(self, cls: type) -> str | None:
        return name_of(cls) if vars(builtins).get(name_of(cls)) is cls else self._literals.name_of(cls)

    def _near(self, text: str, value: float) -> Iterator[tuple[str, int]]:
        number = self._literals.number(value)
        if value != value:
            yield f"{text} != {text}", _PARTIAL
        elif number and self._approx:
            yield f"{text} == {self._approx}({number})", 0
        elif number and number.startswith("float"):
            yield f"{text} == {number}", 0
        elif number:
            yield f"abs({text} - {number}) < {abs(value) * 1e-6:.0e}".replace("- -", "+ "), 0

    def _parts(self, text: str, value: Any) -> Iterator[Part]:
        kind, literals = type(value), self._literals
        bases = bases_of(kind)
        known = (LIBRARY_PARTS.get((package_of(each), name_of(each))) for each in bases)
        if parts := next(filter(None, known), None):
            yield from parts(text, value)
            return
        if package_of(kind) in _WITH_TEXT:
            if package_of(type(getattr(value, "tzinfo", None))) in ("builtins", "datetime", "zoneinfo"):
                yield f"str({text})", str(value)
            return
        if is_enum(bases):
            yield f"{text}.name", field_reader(kind)(value).get("_name_")
            return
        if str in bases and kind is not str:
            yield f"str({text})", "".join(str.__iter__(value))
        if BaseException in bases:
            arguments = vars(BaseException)["args"].__get__(value)
            if len(arguments) == 1 and type(arguments[0]) is str and KeyError not in bases:
                yield f"str({text})", arguments[0]
            yield f"{text}.args", arguments
        if dict in bases:
            items = OrderedDict.items(value) if OrderedDict in bases else dict.items(value)
            for key, item in islice(items, _MOST_PARTS):
                if (literal := literals.of(key)) and not literals.is_withheld(key):
                    yield f"{text}[{literal}]", item
        base: Any = next((each for each in (list, tuple, deque) if each in bases), None)
        for index, item in enumerate(islice(base.__iter__(value), _MOST_PARTS // 2) if base else ()):
            yield f"{text}[{index}]", item
        yield from self._fields(text, value)

    def _fields(self, text: str, value: Any) -> Iterator[Part]:
        """A private field counts by the name of a public property, which the assertion alone will call."""
        kind = type(value)
        if issubclass(kind, type):
            fields = members_of(value) if self._is_own(value) else {}
        elif kind is ModuleType:
            fields = vars(value) if self._is_project(vars(value).get("__file__") or "") else {}
        else:
            fields = field_reader(kind)(value)
        for stored, part in list(fields.items()):
            name = stored.removeprefix("_") if type(stored) is str else "_"
            is_public = name == stored or any(
                type(members_of(each).get(name)) is property for each in bases_of(kind)
            )
            is_data = type(part) not in (ModuleType, property, classmethod, staticmethod, type(quoted))
            if is_public and is_data and name.isidentifier() and name[0] != "_" and len(name) < LONGEST:
                yield from [] if self._literals.is_withheld(name) else [(f"{text}.{name}", part)]

    def _is_own(self, cls: type) -> bool:
        module = sys.modules.get(members_of(cls).get("__module__", ""))
        return bool(module and self._is_project(vars(module).get("__file__") or ""))
