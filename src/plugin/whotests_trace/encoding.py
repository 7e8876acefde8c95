"""Writes steps as JSON data, with secrets masked. src/trace/protocol.ts declares the result."""

from __future__ import annotations

import re
from types import CodeType
from typing import Any

from whotests_plugin.project import Project

from .masking import MASK, Masker
from .snapshot import Snapshot
from .steps import NOTHING, Call, Step

#: Cut from a shortened text after masking, since a secret may lie across the cut.
_MARGIN = 200
#: `user.password`, `form["password"]`, `form.get("password")`
_NAMED = re.compile(r"""([\w.]+)|[\w.]+[(\[]['"]([\w-]+)['"][)\]]""")


class Encoder:
    """Each distinct value is written once, and named by its place in `values`."""

    def __init__(self, project: Project, masker: Masker, test_name: str, expression: str) -> None:
        #: It names its value as a variable's name does.
        self._expression = named[1] or named[2] if (named := _NAMED.fullmatch(expression.strip())) else ""
        self._project, self._masker, self._test_name = project, masker, test_name
        self._places: dict[Any, int] = {}
        self._found: list[tuple[Snapshot, list[int]]] = []
        self._calls: dict[int, int] = {}
        self._frames: list[dict[str, Any]] = []
        self._threads: dict[int, int] = {}
        self._codes: dict[int, CodeType] = {}

    def place_of(self, snapshot: Snapshot, name: Any = "", is_hidden: bool = False) -> int:
        doubt = self._masker.doubt_about(name) if type(name) is str else 0
        if doubt or is_hidden:
            text = _text_in(snapshot)
            if text is not None and self._masker.learn("secret" if is_hidden else name, text):
                snapshot = ("secret", "str", MASK, None, None, (), (), ())
            elif type(snapshot) is int and doubt == 2 and snapshot > 99:
                snapshot = ("secret", "int", MASK, None, None, (), (), ())
        # The items of `passwords` are secrets. The fields of `credentials` have names of their own.
        hides = doubt == 2 and type(snapshot) is tuple and snapshot[0] in ("list", "set")
        key = (type(snapshot), snapshot, hides)
        place = self._places.get(key)
        if place is None:
            pairs = zip(snapshot[5], snapshot[6]) if type(snapshot) is tuple else ()
            parts = [self.place_of(part, each, hides) for each, part in pairs]
            place = self._places[key] = len(self._found)
            self._found.append((snapshot, parts))
        return place

    def steps(self, steps: list[Step], main_thread: int) -> dict[str, Any]:
        """To be called last, when every secret is known."""
        self._threads[main_thread] = 0
        places = {id(step): place for place, step in enumerate(steps)}
        written, number = [], 0
        for step in steps:
            changes = {
                name: None if value is NOTHING else self.place_of(value, name)
                for name, value in step.changes.items()
            }
            more: dict[str, Any] = {}
            if step.value is not NOTHING:
                is_result = step.kind in ("return", "yield")
                more["value"] = self.place_of(step.value, step.call.code.co_name if is_result else "")
            if step.caller and id(step.caller) in places:
                more["caller"] = places[id(step.caller)]
            if step.begins_pass:
                more["pass"] = step.begins_pass
            if step.number > number + 1:
                more["skipped"] = step.number - number - 1
            for name, value in (step.more or {}).items():
                more[name] = value if name == "name" else self.place_of(value, self._expression)
            number = max(number, step.number)
            written.append([step.kind, self._frame_of(step.call), step.line, changes, more])
        constants = {each for code in self._codes.values() for each in _texts_of(code.co_consts)}
        return {
            "steps": written,
            "frames": self._frames,
            "values": [self._written(*each) for each in self._found],
            "secretLiterals": sorted(self._masker.secrets & constants),
        }

    def _frame_of(self, call: Call) -> int:
        if id(call) not in self._calls:
            code = self._codes[id(call.code)] = call.code
            count = code.co_argcount + code.co_kwonlyargcount + bin(code.co_flags & 12).count("1")
            frame: dict[str, object] = {
                "path": self._project.source_of(code.co_filename),
                "name": code.co_name,
                "line": code.co_firstlineno,
                "parameters": [name for name in code.co_varnames[:count] if name[0] != "."],
                "thread": self._threads.setdefault(call.thread, len(self._threads)),
                "phase": call.phase,
            }
            if call.parent:
                frame["parent"] = self._frame_of(call.parent)
            if call.called_at:
                frame["calledAt"] = {"path": call.called_at[0], "line": call.called_at[1]}
            if code.co_name == self._test_name and call.phase == "call":
                frame["isTest"] = True
            self._calls[id(call)] = len(self._frames)
            self._frames.append(frame)
        return self._calls[id(call)]

    def _written(self, snapshot: Snapshot, parts: list[int]) -> list[Any]:
        if type(snapshot) is not tuple:
            return [
                "text" if type(snapshot) is str else "plain",
                type(snapshot).__name__,
                self._brief(snapshot),
            ]
        kind, type_name, text, size, digest, names, _, _ = snapshot
        text = self._quoted(text) if kind == "text" else self._masker.mask(text)
        is_keyed = kind in ("dict", "table")
        labels = [self._brief(name) if is_keyed else str(name) for name in names]
        if kind == "table" and labels:
            labels[0] = "columns"
        return [kind, type_name, text, size, None if digest is None else f"{digest:x}", labels, parts]

    def _brief(self, snapshot: Snapshot) -> str:
        """The text of a plain value or of a key."""
        if type(snapshot) is not tuple:
            return repr(self._masker.mask(snapshot) if type(snapshot) is str else snapshot)
        kind, type_name, text, _, _, _, parts, _ = snapshot
        if kind == "text":
            return self._quoted(text)
        inner = ", ".join(map(self._brief, parts)) if kind in ("list", "set") else "…"
        return self._masker.mask(text) or f"{'' if type_name == 'tuple' else type_name}({inner})"

    def _quoted(self, ends: tuple[Any, ...]) -> str:
        is_bytes = type(ends[0]) is bytes
        texts = [self._masker.mask(end.decode("latin-1") if is_bytes else end) for end in ends]
        if len(texts) > 1:
            texts = [texts[0][:-_MARGIN], texts[1][_MARGIN:]]
        quoted = [repr(text.encode("latin-1") if is_bytes else text) for text in texts]
        return "…".join(quoted)


def _text_in(snapshot: Snapshot) -> str | None:
    if type(snapshot) is tuple and snapshot[0] == "text":
        snapshot = snapshot[2][0]
    return (
        snapshot.decode("latin-1") if type(snapshot) is bytes else snapshot if type(snapshot) is str else None
    )


def _texts_of(constants: tuple[Any, ...]) -> list[str]:
    nested = [text for each in constants if type(each) is tuple for text in _texts_of(each)]
    return [each for each in constants if type(each) is str] + nested
