"""Keeps track of the parts of the project's templates that are rendered.

The `templates` part of an adapter has `observe(log)`. It divides each template that the engine loads into
*units*, and makes the engine report a unit as it starts to render it. Its `ENGINES` are the modules of the
classes whose objects keep compiled templates, and no output that goes unreported.
"""

from __future__ import annotations

import re
from _thread import get_ident
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Protocol

LINE_END = re.compile(r"\r\n?|\n")


class Listener(Protocol):
    def template_compiled(self, path: str, syntax: str, source: str, statements: list[int]) -> None:
        """`syntax` is `django`, `jinja`, or `other` if the engine was configured to read another."""

    def template_used(self, path: str) -> None:
        """Loaded, taken from the engine's cache or rendered, for the first time since `take`."""

    def file_read(self, path: str) -> None:
        """A read that was held back by `holds`, and turned out to be no template's."""


class TemplateLog:
    def __init__(self, path_of: Callable[[str], str | None], listener: Listener) -> None:
        #: The units since `take`. An adapter may look here to spare the call of `hit`.
        self.seen: set[int] = set()
        self._path_of = path_of
        self._listener = listener
        self._counter = count()
        self._units: dict[int, tuple[str, tuple[int, ...]]] = {}
        self._numbers: dict[tuple[str, tuple[int, ...]], int] = {}
        self._used: set[str] = set()
        # By thread, the files that an engine has read to load a template.
        self._held: dict[int, list[str]] = {}
        self._captures: list[set[int]] = []

    @contextmanager
    def loading(self) -> Iterator[None]:
        """While an engine loads a template. What it reads is held back until it is known to be a template."""
        thread = get_ident()
        outer = self._held.get(thread)
        held: list[str] = []
        self._held[thread] = held
        try:
            yield
        finally:
            if outer is None:
                del self._held[thread]
            else:
                self._held[thread] = outer
            for path in held:
                self._listener.file_read(path)

    def holds(self, path: str) -> bool:
        """Told of each file that is read. True if the read is held back."""
        held = self._held.get(get_ident())
        if held is not None:
            held.append(path)
        return held is not None

    def path_being_loaded(self, filename: object) -> str | None:
        """None for a template of a library's, or one that was not read from this file."""
        path = self._path_of(filename) if isinstance(filename, str) else None
        return path if path in self._held.get(get_ident(), ()) else None

    def compiled(self, path: str, syntax: str, source: str, statements: Iterable[int]) -> None:
        self._listener.template_compiled(path, syntax, source, sorted(set(statements)))
        self.accept(path)

    def accept(self, path: str) -> None:
        """The engine read the file as a template. One that does not compile is read again by each test."""
        held = self._held[get_ident()]
        held[:] = [other for other in held if other != path]
        self.hit(self.unit(path))

    def unit(self, path: str, lines: Iterable[int] = ()) -> int:
        """The unit without lines stands for any use of the template."""
        key = (path, tuple(lines))
        if key not in self._numbers:
            number = next(self._counter)
            self._units[number], self._numbers[key] = key, number
        return self._numbers[key]

    def hit(self, unit: int) -> None:
        if unit not in self.seen:
            self.seen.add(unit)
            if (path := self._units[unit][0]) not in self._used:
                self._used.add(path)
                self._listener.template_used(path)

    @contextmanager
    def capturing(self, units: set[int]) -> Iterator[None]:
        """Adds what is rendered meanwhile to `units`, for output that the engine keeps and uses again."""
        before = set(self.seen)
        self.seen -= before
        self._captures.append(units)
        try:
            yield
        finally:
            self._captures = [other for other in self._captures if other is not units]
            units |= self.seen
            self.seen |= before

    def take(self) -> dict[str, set[int]]:
        """The lines of each template that was used since the last call."""
        units = list(self.seen)
        # Other threads may be adding to it.
        self.seen.difference_update(units)
        self._used = set()
        for capture in self._captures:
            capture.update(units)
        lines: dict[str, set[int]] = {}
        for path, own in map(self._units.__getitem__, units):
            lines.setdefault(path, set()).update(own)
        return lines


def lines_of_text(text: str, first: int) -> list[int]:
    """The lines on which a text that starts on line `first` has more than white space."""
    return [first + index for index, line in enumerate(LINE_END.split(text)) if line.strip()]
