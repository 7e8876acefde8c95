"""The SQL statement that an error is about. It is read from the traceback, so passing tests pay nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from traceback import walk_tb
from types import FrameType
from typing import Any

from whotests_core.secrets import MASK
from whotests_frameworks.adapters import guarded, parts

from .frames import chain_of, secret_in
from .values import brief, clip

LONGEST = 600
PLACEHOLDER = re.compile(r"%\((\w+)\)s|\$(\d+)|(?<![:\w]):([a-zA-Z_]\w*)|%s|\?")
INSERT = re.compile(r"INSERT\b[^(]*\(([^)]*)\)\s*VALUES", re.IGNORECASE)
COMPARED = re.compile(r"(\w+)\W*(?:=|\bI?LIKE|\bIN)\W*$", re.IGNORECASE)
TABLE = re.compile(r"\b(?:FROM|JOIN|UPDATE) (\w+)")
LONG_SELECTION = re.compile(r"^SELECT .{60,}? FROM ")
# For each driver's module, the variables that hold a statement and its parameters.
DRIVERS = {
    "psycopg.connection": ("query", "params"),
    "psycopg.connection_async": ("query", "params"),
    "psycopg.cursor": ("query", "params"),
    "psycopg.cursor_async": ("query", "params"),
    "asyncpg.connection": ("query", "args"),
}


def statement_of(error: BaseException, secrets: set[str]) -> str | None:
    """With its parameters in their places. Those that are credentials are masked, and added to `secrets`."""
    found = next(_statements(error), None)
    if found is None:
        return None
    text, parameters = " ".join(found[0].split()), found[1]
    insert = INSERT.search(text)
    columns = re.findall(r"\w+", insert[1]) if insert else []
    numbers = iter(range(len(text)))

    def value_at(place: re.Match[str]) -> str:
        index = next(numbers)
        key = place[1] or place[3] or (int(place[2]) - 1 if place[2] else index)
        try:
            value = parameters[key]
        except (LookupError, TypeError):
            return place[0]
        compared = COMPARED.search(text, max(0, place.start() - 80), place.start())
        names = [key, compared and compared[1], columns and columns[index % len(columns)]]
        if secret := next(filter(None, (secret_in(name, value) for name in names)), None):
            secrets.add(secret)
            return repr(MASK)
        return clip(brief(value) if isinstance(value, (str, bytes)) else _plain(value), 40)

    text = PLACEHOLDER.sub(value_at, text[:20_000]).replace('"', "")
    text = LONG_SELECTION.sub("SELECT … FROM ", text)
    if len(tables := set(TABLE.findall(text))) == 1:
        text = re.sub(rf"(?<=[ (]){tables.pop()}\.", "", text)
    return clip(text, LONGEST)


def _plain(value: object) -> str:
    if value is None:
        return "NULL"
    is_readable = type(value).__module__ in ("datetime", "decimal", "uuid") or isinstance(value, int)
    return str(value) if is_readable else brief(value)


def _statements(error: BaseException) -> Iterator[tuple[str, Any]]:
    adapters = parts("statements")
    for each in chain_of(error):
        for frame, _ in walk_tb(each.__traceback__):
            found = _in_driver(frame)
            for framework, adapter in adapters.items():
                with guarded(framework):
                    found = found or adapter.statement_in(frame, each)
            if found:
                yield found


def _in_driver(frame: FrameType) -> tuple[str, Mapping[str, Any] | None] | None:
    text, parameters = DRIVERS.get(str(frame.f_globals.get("__name__")), ("", ""))
    statement = frame.f_locals.get(text) if text else None
    return (statement, frame.f_locals.get(parameters)) if isinstance(statement, str) else None
