"""Turns an object into the assertions that a person would make about it."""

import collections.abc as abc
import enum
import functools
import io
import re
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from .arrays import plain_form
from .spelling import Speller, Unspellable
from .values import quoted

MOST_ATTRIBUTES = 8


class Check(NamedTuple):
    """`assert left operator right`; with no operator, `assert left`."""

    left: str
    operator: str = ""
    right: str = ""


class Checks:
    def __init__(self, speller: Speller, package: str) -> None:
        self._speller, self._package = speller, package

    def of(self, expression: str, thing: Any, depth: int = 0, built: bool = False) -> list[Check]:
        """What a constructor `built` is not compared with another call of that constructor."""
        with suppress(Unspellable):
            if not built:
                return [self._equal(expression, thing)]
        if plain := plain_form(thing):
            with suppress(Exception):
                return [self._equal(expression + plain[0], plain[1]())]
        if depth > 1:
            return []
        if type(thing) in (list, tuple, dict, set, str, bytes):
            return self._parts(expression, thing, depth)
        if isinstance(thing, re.Match):
            return self.of(f"{expression}.group()", thing.group(), depth)
        kind = [] if depth else self.kind(expression, thing)
        return kind + self.state(expression, thing)[: 3 if depth else None]

    def kind(self, expression: str, thing: Any) -> list[Check]:
        """The weakest check: what is left to say about a value that differs from run to run."""
        if type(thing).__name__ in ("function", "partial", "method"):
            return [Check(f"callable({expression})")]
        with suppress(LookupError):
            if not type(thing).__name__.startswith("_"):
                return [Check(f"isinstance({expression}, {self._speller.names.of(type(thing))})")]
        return [Check(expression, "is not", "None")] * (thing is not None)

    def _equal(self, expression: str, thing: Any) -> Check:
        text = self._speller.expected(thing)
        same = isinstance(thing, (bool, type, enum.Enum)) and not text.endswith(")")
        return Check(expression, "is" if same else "==", text)

    def _parts(self, expression: str, thing: Any, depth: int) -> list[Check]:
        if isinstance(thing, (str, bytes)):
            with suppress(Unspellable):
                self._speller.expected(thing[:60])
                return [Check(f"{expression}.startswith({quoted(thing[:30])})")]
            return self.kind(expression, thing)
        checks = [Check(f"len({expression})", "==", str(len(thing)))]
        keys = (
            list(thing)[:3] if isinstance(thing, dict) else [0, -1] if len(thing) > 2 else range(len(thing))
        )
        for key in [] if isinstance(thing, set) else keys:
            with suppress(Unspellable):
                checks += self.of(f"{expression}[{self._speller.argument(key)}]", thing[key], depth + 1)
        return checks

    def state(self, expression: str, thing: Any) -> list[Check]:
        """What can be seen of an object from outside."""
        if type(thing) in (list, dict, set, bytearray):
            return self.of(expression, thing)
        checks: list[Check] = []

        def add(left: str, read: Any, *args: Any) -> None:
            with suppress(Exception):
                value = read(*args)
                if isinstance(value, type) or not callable(value):
                    try:
                        checks.append(self._equal(left, value))
                    except Unspellable:
                        if type(value) in (list, dict, set, tuple):
                            checks.append(Check(f"len({left})", "==", str(len(value))))

        if isinstance(thing, (io.StringIO, io.BytesIO)):
            add(f"{expression}.getvalue()", thing.getvalue)
            return checks
        ours = [cls for cls in type(thing).__mro__ if cls.__module__.partition(".")[0] == self._package]
        for name in _attributes(thing, ours):
            if len(checks) < MOST_ATTRIBUTES:
                add(f"{expression}.{name}", getattr, thing, name)
        if isinstance(thing, abc.Mapping):
            add(f"dict({expression})", dict, thing)
        elif isinstance(thing, abc.Set) and not isinstance(thing, abc.Sequence):
            add(f"set({expression})", set, thing)
        elif isinstance(thing, abc.Iterable) and isinstance(thing, abc.Sized):
            add(f"list({expression})", lambda: list(islice(thing, 300)))
        elif isinstance(thing, abc.Sized):
            add(f"len({expression})", len, thing)
        if isinstance(thing, BaseException) or any("__str__" in vars(cls) for cls in ours):
            add(f"str({expression})", str, thing)
        elif not checks and any("__repr__" in vars(cls) for cls in ours):
            add(f"repr({expression})", repr, thing)
        return checks


def _attributes(thing: Any, classes: list[type]) -> list[str]:
    """Leaves out the attributes of a base class from another package."""
    names = list(getattr(thing, "__dict__", ())) if not isinstance(thing, type) else []
    foreign = [cls for cls in type(thing).__mro__ if cls not in classes and cls.__module__ != "builtins"]
    if classes and foreign:
        codes = [getattr(member, "__code__", None) for cls in foreign for member in vars(cls).values()]
        theirs = {name for code in codes if code for name in code.co_names}
        names = [name for name in names if name not in theirs]
    for cls in classes:
        members = vars(cls).items()
        names += [
            name for name, member in members if isinstance(member, (property, functools.cached_property))
        ]
        names += [name for name, member in members if type(member).__name__ == "member_descriptor"]
    return [
        name
        for name in dict.fromkeys(names)
        if isinstance(name, str) and name.isidentifier() and name[0] != "_"
    ]
