"""Writes an object as source that makes an equal one."""

import collections
import dataclasses
import datetime
import enum
import inspect
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .arrays import module_named
from .names import Names
from .values import SCALARS, Value, collection, quoted, scalar

LONGEST = 600
ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}|<function |<lambda>|\.<locals>\.")
FROM_TEXT = {"Decimal", "UUID", "IPv4Address", "IPv6Address", "IPv4Network", "PurePosixPath"}


class Unspellable(Exception):
    pass


class Speller:
    def __init__(self, names: Names, local_paths: list[str]) -> None:
        self.names = names
        self._local_paths = local_paths
        # The constructor call that made each observed object, by its id.
        self.known: dict[int, str] = {}

    def argument(self, thing: Any) -> str:
        return self._spell(thing, False, 0)

    def expected(self, thing: Any) -> str:
        """For the right of `==`: floats are approximate, and a subclass of a collection is its plain base."""
        if type(thing) in (list, tuple, dict) and thing:
            items = list(thing.values() if type(thing) is dict else thing)
            if all(type(item) in (int, float) for item in items) and any(map(_inexact, items)):
                rounded = [_rounded(item) for item in items]
                plain = dict(zip(thing, rounded)) if type(thing) is dict else type(thing)(rounded)
                return _approx(self.argument(plain), items)
        if type(thing) is float and math.isfinite(thing):
            return _approx(scalar(_rounded(thing)).text, [thing])
        return self._spell(thing, True, 0)

    def is_portable(self, text: str) -> bool:
        """Whether it holds nothing of this process or this machine."""
        return not ADDRESS.search(text) and not any(path in text for path in self._local_paths)

    def _spell(self, thing: Any, expected: bool, depth: int) -> str:
        try:
            text = self._text(thing, expected, depth + 1)
        except (LookupError, ValueError, AttributeError, TypeError) as error:
            raise Unspellable from error
        if len(text) > LONGEST:
            raise Unspellable
        return text

    def _text(self, thing: Any, expected: bool, depth: int) -> str:
        kind = type(thing)
        if depth > 6:
            raise Unspellable
        if isinstance(thing, enum.Enum):
            if not (thing.name or "").isidentifier():
                return f"{self.names.of(kind)}({self.argument(thing.value)})"
            return f"{self.names.of(kind)}.{thing.name}"
        if kind in SCALARS or (expected and isinstance(thing, (str, bytes, int, float))):
            return self._scalar(thing, expected)
        if id(thing) in self.known:
            return self.known[id(thing)]
        if isinstance(thing, tuple) and hasattr(thing, "_fields") and not kind.__name__.startswith("_"):
            with suppress(LookupError):
                return self._built(kind, zip(thing._fields, thing), expected, depth)
        for base in (list, tuple, set, dict):
            if kind is base or (expected and isinstance(thing, base) and _compares_as(kind, base)):
                if len(thing) > LONGEST // 3:
                    raise Unspellable
                items = [part for pair in thing.items() for part in pair] if base is dict else list(thing)
                # What is hashed cannot be approximate.
                hashed = [base is set or (base is dict and at % 2 == 0) for at in range(len(items))]
                texts = [self._spell(item, expected and not key, depth) for item, key in zip(items, hashed)]
                return collection(base.__name__, [Value(text, "other") for text in texts]).text
        if dataclasses.is_dataclass(kind) and kind.__eq__ is not object.__eq__:
            fields = [field for field in dataclasses.fields(kind) if field.init]
            given = [f.name for f in fields if not _same(getattr(thing, f.name), f.default)]
            return self._built(kind, ((name, getattr(thing, name)) for name in given), False, depth)
        if isinstance(thing, type) or inspect.isfunction(thing) or inspect.isbuiltin(thing):
            return self.names.of(thing)
        return self._library(thing, depth)

    def _scalar(self, thing: Any, expected: bool) -> str:
        base: Any = next(base for base in SCALARS if isinstance(thing, base))
        if base is not type(thing):
            thing = str.__str__(thing) if base is str else base(thing)
        if base in (str, bytes):
            text = thing if base is str else thing.decode("latin-1")
            if len(text) > LONGEST or not self.is_portable(text):
                raise Unspellable
        if base is int and abs(thing) > 10**40:
            raise Unspellable
        if expected and base is float and math.isnan(thing):
            return 'pytest.approx(float("nan"), nan_ok=True)'
        if expected and _inexact(thing):
            return _approx(scalar(_rounded(thing)).text, [thing])
        return scalar(thing).text

    def _built(self, kind: type, fields: Iterable[tuple[str, Any]], expected: bool, depth: int) -> str:
        arguments = [f"{name}={self._spell(value, expected, depth)}" for name, value in fields]
        return f"{self.names.of(kind)}({', '.join(arguments)})"

    def _library(self, thing: Any, depth: int) -> str:
        kind = type(thing)
        if kind in (range, complex, slice):
            return repr(thing)
        if kind in (frozenset, bytearray, collections.deque):
            plain: Any = {frozenset: set, bytearray: bytes, collections.deque: list}[kind]
            return f"{self.names.of(kind)}({self._spell(plain(thing), False, depth) if thing else ''})"
        if kind.__name__ in FROM_TEXT:
            return f"{self.names.of(kind)}({self.argument(str(thing))})"
        if kind.__name__ in ("PosixPath", "WindowsPath"):
            return f"{self.names.member('pathlib', 'Path')}({self.argument(thing.as_posix())})"
        if kind.__name__ == "Timestamp" and kind.__module__.startswith("pandas"):
            text = str(thing).removesuffix(" 00:00:00")
            return f"{module_named('pandas', self.names)}.Timestamp({quoted(text)})"
        if kind.__name__ == "Fraction":
            return f"{self.names.of(kind)}({thing.numerator}, {thing.denominator})"
        if kind in (datetime.date, datetime.datetime, datetime.time, datetime.timedelta, datetime.timezone):
            text = re.sub(r"'([\w :+-]*)'", lambda found: quoted(found[1]), repr(thing))
            if getattr(thing, "tzinfo", None) is None or type(thing.tzinfo) is datetime.timezone:
                return re.sub(
                    r"\bdatetime\.(\w+)", lambda found: self.names.member("datetime", found[1]), text
                )
        raise Unspellable


def _compares_as(kind: type, base: type) -> bool:
    return kind.__eq__ is base.__eq__ or kind.__module__ == "collections"


def _same(one: Any, other: Any) -> bool:
    return one is other or (type(one) in SCALARS and type(one) is type(other) and bool(one == other))


def _inexact(number: Any) -> bool:
    return type(number) is float and math.isfinite(number) and len(repr(number).lstrip("-")) > 6


def _rounded(number: Any) -> Any:
    """Eight digits are well inside approx's tolerance of one in a million."""
    return float(f"{number:.8g}") if _inexact(number) and not number.is_integer() else number


def _approx(text: str, numbers: list[Any]) -> str:
    # One in a million of a timestamp is half an hour.
    precise = any(1e6 < abs(number) < 1e15 and _rounded(number) == number for number in numbers)
    return text if precise and len(numbers) == 1 else f"pytest.approx({text})"
