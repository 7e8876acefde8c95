"""Arguments, calls and cases. Each is its own source text, so what was run is what a test will say."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

SCALARS = {type(None): "none", bool: "bool", int: "int", float: "float", str: "str", bytes: "bytes"}
SEQUENCES = ("list", "tuple", "set", "spread", "iter")


class Value(NamedTuple):
    text: str
    # One of SCALARS or SEQUENCES, or: dict, call, other, wrap (the parts inside the format `plain`),
    # file (its content is the part), built (a variable, made by the case `plain`).
    kind: str
    plain: Any = None
    # For a dict, keys and values alternate.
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
        steps += [f"# {name} holds {content.text}" for name, content in self.files().items()]
        made = [f"it = {self.subject.text}"] if self.subject else []
        return "; ".join([*self.preparation(), *made, *steps])

    def _arguments(self) -> list[Value]:
        made = [self.subject.call] if self.subject and self.subject.call else []
        return [value for call in (*made, *self.steps) for _, value in call.values]

    def calls(self) -> list[Call]:
        """The steps, and the calls within their arguments."""
        values = [*([self.subject] if self.subject else []), *(step.value() for step in self.steps)]
        for value in values:
            values += value.parts
            if value.call:
                values += [each for _, each in value.call.values] + ([value.call.on] if value.call.on else [])
            elif value.kind == "built":
                values += [value.plain.subject, *(step.value() for step in value.plain.steps)]
        return [value.call for value in values if value.call]

    def files(self) -> dict[str, Value]:
        """The files that must exist first: the source of each one's name, and its content."""
        files = [value for value in self._arguments() if value.kind == "file"]
        return {file.plain: file.parts[0] for file in files if file.parts[0].kind == "str"}

    def built(self) -> dict[str, Case]:
        """The arguments that take statements to make, by their variables."""
        return {value.text: value.plain for value in self._arguments() if value.kind == "built"}

    def preparation(self) -> list[str]:
        return [
            line
            for name, (subject, steps) in self.built().items()
            for line in (f"{name} = {subject and subject.text}", *(step.text(name) for step in steps))
        ]


def quoted(text: str | bytes) -> str:
    """As formatters write it: in double quotes, unless that needs more escapes."""
    written = repr(text) if isinstance(text, bytes) or _is_plain(text) else ascii(text)
    start = written.index(written[-1])
    inner = written[start + 1 : -1]
    if written[-1] == '"' or inner.count('"') > inner.count("'"):
        return written
    inner = re.sub(r'\\.|"', lambda found: {"\\'": "'", '"': '\\"'}.get(found[0], found[0]), inner)
    return f'{written[:start]}"{inner}"'


def _is_plain(text: str) -> bool:
    """Whether every character is recognisable without an escape."""
    return all(character.isascii() or "\xc0" <= character <= "\u024f" for character in text)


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


NONE = scalar(None)
