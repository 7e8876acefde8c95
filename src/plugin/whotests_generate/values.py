"""Arguments, calls and cases. Each is its own source text, so what was run is what a test will say."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

SCALARS = {type(None): "none", bool: "bool", int: "int", float: "float", str: "str", bytes: "bytes"}
SEQUENCES = ("list", "tuple", "set", "spread", "iter")


class Value(NamedTuple):
    text: str
    # One of SCALARS or SEQUENCES, or: dict, call, wrap (one part inside `plain`), file, other.
    kind: str
    plain: Any = None
    # A dict's keys and values take turns.
    parts: tuple[Value, ...] = ()
    call: Call | None = None


class Call(NamedTuple):
    target: str
    # A format with a numbered field for each value, and `{it}` for the object that it is called on.
    form: str
    values: tuple[tuple[str, Value], ...]
    on: Value | None = None

    def text(self, it: str = "it") -> str:
        return self.form.format(*[value.text for _, value in self.values], it=self.on.text if self.on else it)

    def value(self) -> Value:
        return Value(self.text(), "call", call=self)


class Case(NamedTuple):
    """An object and what is done with it in turn, or just one call. The last step is the one under test."""

    subject: Value | None
    steps: tuple[Call, ...]

    def text(self) -> str:
        steps = [step.text() for step in self.steps]
        return "; ".join([f"it = {self.subject.text}", *steps] if self.subject else steps)

    def files(self) -> dict[str, Value]:
        """The files that must exist first: the source of each one's name, and its content."""
        values = [value for step in self.steps for _, value in step.values]
        if self.subject and self.subject.call:
            values += [value for _, value in self.subject.call.values]
        return {value.plain: value.parts[0] for value in values if value.kind == "file"}


def quoted(text: str | bytes) -> str:
    """As formatters write it: in double quotes, unless that needs more escapes."""
    written = repr(text) if isinstance(text, bytes) or text.isascii() or text.isalpha() else ascii(text)
    start = written.index(written[-1])
    if written[-1] == "'" and '"' not in written:
        return f'{written[:start]}"{written[start + 1 : -1]}"'
    return written


def scalar(plain: Any) -> Value:
    if isinstance(plain, (str, bytes)):
        text = quoted(plain)
    elif isinstance(plain, float) and not math.isfinite(plain):
        text = f'float("{plain}")'
    else:
        text = repr(plain).replace("e+", "e")
    return Value(text, SCALARS[type(plain)], plain)


def collection(kind: str, items: Iterable[Value]) -> Value:
    parts = tuple(items)
    if kind == "dict":
        pairs = {key.text: (key, value) for key, value in zip(parts[::2], parts[1::2])}.values()
        text = "{" + ", ".join(f"{key.text}: {value.text}" for key, value in pairs) + "}"
        return Value(text, kind, None, tuple(part for pair in pairs for part in pair))
    if kind == "set":
        parts = tuple(
            sorted({part.text: part for part in parts}.values(), key=lambda v: (len(v.text), v.text))
        )
    text = ", ".join([part.text for part in parts])
    if kind == "list":
        text = f"[{text}]"
    elif kind == "tuple":
        text = f"({text},)" if len(parts) == 1 else f"({text})"
    elif kind == "set":
        text = f"{{{text}}}" if parts else "set()"
    elif kind == "iter":
        text = f"iter([{text}])"
    return Value(text, kind, None, parts)


def wrapped(form: str, *parts: Value) -> Value:
    """Values inside a call that is not ours to vary: `StringIO({})`."""
    return Value(form.format(*[part.text for part in parts]), "wrap", form, parts)


def with_parts(value: Value, parts: Iterable[Value]) -> Value:
    if value.kind == "wrap":
        return wrapped(value.plain, *parts)
    return value._replace(parts=tuple(parts)) if value.kind == "file" else collection(value.kind, parts)


def literal(plain: Any) -> Value:
    """A scalar, or built-in collections of them. Raises KeyError for anything else."""
    if type(plain) is dict:
        return collection("dict", [literal(part) for pair in plain.items() for part in pair])
    if type(plain) in (list, tuple, set):
        return collection(type(plain).__name__, map(literal, plain))
    return scalar(plain)


NONE = scalar(None)
