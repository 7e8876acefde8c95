"""Writes values as Python, if they would be the same on another day and another machine."""

from __future__ import annotations

import getpass
import json
import math
import re
import socket
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from whotests_core.unpatched import os

from ..classes import bases_of, field_reader, name_of, package_of
from ..masking import Masker
from ..scalars import is_enum

LONGEST = 80
_MOST_ITEMS = 12
_SHORTEST_LOCAL_NAME = 5
# Taken at import, before a test can freeze the clock.
_NOW, _YEAR = time.time(), time.gmtime().tm_year
_TWO_YEARS = 2 * 365 * 86_400
_VARIES = re.compile(rf"\b0x[\da-fA-F]{{6,}}|(?<!\d)({_YEAR - 1}|{_YEAR}|{_YEAR + 1})(?!\d)")
_ADDRESSES = range(1 << 40, 1 << 48)
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}"}


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() and '"' not in text else repr(text)


class Literals:
    """`names` are the test's globals. No method of the project's is called."""

    def __init__(self, names: Mapping[str, Any], masker: Masker, root: str) -> None:
        self._masker = masker
        self._names = {id(value): name for name, value in names.items() if name.isidentifier()}
        local = [
            root,
            tempfile.gettempdir() + os.sep,
            os.path.expanduser("~"),
            sys.prefix,
            socket.gethostname(),
        ]
        with suppress(Exception):  # A container's user may have no name.
            local.append(getpass.getuser())
        self._local = [each for each in local if len(each) >= _SHORTEST_LOCAL_NAME]

    def name_of(self, thing: object) -> str | None:
        """The test's name for a module or a class."""
        return self._names.get(id(thing))

    def is_stable(self, text: str) -> bool:
        is_local = any(each in text for each in self._local)
        return not is_local and not _VARIES.search(text) and self._masker.mask(text) == text

    def of(self, value: Any, depth: int = 3) -> str | None:
        """Floats are left out, since only an approximate comparison suits them."""
        text = self._of(value, depth)
        return text if text is not None and len(text) <= LONGEST else None

    def number(self, value: float) -> str | None:
        if not math.isfinite(value):
            return f'float("{value}")'
        return repr(float(f"{value:.8g}")) if _is_stable_number(value) else None

    def _of(self, value: Any, depth: int) -> str | None:
        kind = type(value)
        if value is None or kind is bool:
            return repr(value)
        if kind is int:
            is_stable = value.bit_length() < 200 and _is_stable_number(value) and value not in _ADDRESSES
            return repr(value) if is_stable and value not in (_YEAR, os.getpid()) else None
        if kind is float:
            return repr(value) if value.is_integer() and abs(value) < 1e9 else None
        if kind is bytes:
            return repr(value) if len(value) <= LONGEST and self.is_stable(value.decode("latin-1")) else None
        if kind is str:
            return quoted(value) if len(value) <= LONGEST and self.is_stable(value) else None
        if kind is dict or kind in _BRACKETS:
            return self._of_container(value, depth) if depth and len(value) <= _MOST_ITEMS else None
        if not (name := self.name_of(kind)):
            return None
        if is_enum(bases_of(kind)):
            member = field_reader(kind)(value).get("_name_")
            return f"{name}.{member}" if type(member) is str and member.isidentifier() else None
        return f'{name}("{value}")' if (package_of(kind), name_of(kind)) == ("decimal", "Decimal") else None

    def _of_container(self, value: Any, depth: int) -> str | None:
        parts = [self.of(each, depth - 1) for each in value]
        if type(value) is dict:
            items = [
                None if self.is_withheld(key) else self.of(each, depth - 1) for key, each in value.items()
            ]
            parts = [key and item and f"{key}: {item}" for key, item in zip(parts, items)]
        texts = [each for each in parts if each]
        if len(texts) < len(parts):
            return None
        if isinstance(value, (set, frozenset)):
            return f"{{{', '.join(sorted(texts))}}}" if texts else "set()"
        brackets = _BRACKETS.get(type(value), "{}")
        return brackets[0] + ", ".join(texts) + "," * (brackets == "()" and len(texts) == 1) + brackets[1]

    def is_withheld(self, name: object) -> bool:
        """Whether what this name holds is a secret, or a row's number, which depends on earlier tests."""
        return type(name) is str and (
            self._masker.doubt_about(name) == 2 or name in ("id", "pk") or name.endswith("_id")
        )


def _is_stable_number(value: float) -> bool:
    """Not the time of day, in seconds or in their fractions."""
    return all(abs(value / scale - _NOW) > _TWO_YEARS for scale in (1, 1e3, 1e6, 1e9))
