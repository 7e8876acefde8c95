"""Makes the arguments that are objects: instances, enum members, streams, files and stand-ins."""

from __future__ import annotations

import ast
import datetime
import pathlib
import sys
from contextlib import suppress
from typing import Any, Protocol

from whotests_frameworks.descriptions import Field

from ..cases.arrays import array_of, module_named
from ..cases.shapes import ANY, INT, STR, UNKNOWN, Shape
from ..cases.spelling import Speller
from ..cases.targets import Targets
from ..cases.values import SCALARS, Value, scalar, wrapped
from . import vocabulary as words
from .fields import FIRST, NEW, SECOND, Samples, number_for

FILE_NAME = '"notes.txt"'
CONTENTS = (["first line", "second line"], ['{"a": 1}'], ["[1]", "[2]"], ["a,b", "1,2"], ["a=1"])
WELL_KNOWN = [datetime.date, datetime.datetime, datetime.timedelta, pathlib.Path, slice]


class Source(Protocol):
    """The methods of `InputMaker` that making objects needs."""

    chance: Any

    def sometimes(self, probability: float) -> bool: ...
    def pick(self, options: list[Any]) -> Any: ...
    def value(self, shape: Shape, name: str, depth: int) -> Value: ...
    def subject(self, owner: Any, depth: int = 0) -> Value | None: ...


class Objects:
    def __init__(self, source: Source, targets: Targets, speller: Speller) -> None:
        self._source, self._targets, self._speller, self._names = source, targets, speller, targets.names
        self._fitting: dict[tuple[str, ...], list[type]] = {}
        self._package_classes: list[type] = []

    def make(self, shape: Shape, name: str, depth: int) -> Value | None:
        kind, source, choice = shape.kind, self._source, self._source.chance.choice
        if kind == "choice":
            option = choice(shape.data)
            return (
                scalar(option) if type(option) in SCALARS else Value(self._speller.argument(option), "other")
            )
        if kind == "file":
            existing = Value(FILE_NAME, "file", FILE_NAME, (self._content(),))
            return existing if source.sometimes(0.7) else source.value(STR, name, depth)
        if kind == "stream":
            return self._stream(source.sometimes(0.4) if shape.data is None else shape.data)
        if kind == "class":
            bound = shape.data if isinstance(shape.data, type) and shape.data is not UNKNOWN else object
            if bound is object and source.sometimes(0.7):
                return Value(choice(words.CLASSES), "other")
            return Value(self._names.of(choice([bound, *self._subclasses(bound)])), "other")
        if kind == "frame":
            pandas = module_named("pandas", self._names)
            return Value(f"{pandas}.DataFrame({source.pick([*shape.data])})".replace("\0", pandas), "other")
        if kind == "field":
            return self._constrained(shape.data)
        if kind == "duck":
            return self._duck(shape, name, depth)
        return self._instance(shape.data, name, depth, repr(shape.of))

    def _constrained(self, field: Field) -> Value:
        """A valid value, which may be at a bound."""
        samples = Samples(self._names, as_objects=True)
        texts = [samples.of(field, nth) for nth in (FIRST, SECOND, NEW)]
        bounds = [each for each in (field.least, field.most) if each is not None]
        texts += [str(number_for(field, each)) for each in bounds if field.kind in ("int", "float")]
        text = self._source.pick(texts)
        with suppress(ValueError):
            if type(value := ast.literal_eval(text)) in SCALARS:
                return scalar(value)
        return Value(text, "other")

    def _content(self) -> Value:
        source = self._source
        lines = [
            source.value(STR, "", 0).plain if source.sometimes(0.2) else line
            for line in source.chance.choice(CONTENTS)
        ]
        return scalar("\n".join([*lines, ""]))

    def _stream(self, binary: bool) -> Value:
        stream, content = self._names.member("io", "BytesIO" if binary else "StringIO"), self._content()
        if self._source.sometimes(0.3):
            return Value(f"{stream}()", "other")
        held = scalar(content.plain.encode(errors="replace")) if binary else content
        return wrapped(f"{stream}({{}})", held)

    def _relatives(self) -> list[type]:
        """The public classes of the package's modules that are loaded."""
        if not self._package_classes:
            modules = [each for name, each in sys.modules.items() if self._targets.owns(name)]
            self._package_classes = [
                member
                for module in modules
                for name, member in vars(module).items()
                if isinstance(member, type) and member.__module__ == module.__name__ and name[0] != "_"
            ]
        return self._package_classes

    def _subclasses(self, cls: type) -> list[type]:
        """Those of the module under test, or else those of the rest of its package."""
        for classes in (self._targets.classes, self._relatives() if cls.__module__ != "builtins" else []):
            with suppress(TypeError):
                found = [each for each in classes if issubclass(each, cls) and each is not cls]
                if found:
                    return found
        return []

    def _duck(self, shape: Shape, name: str, depth: int) -> Value | None:
        """An object with the attributes that the code uses: of a class at hand, or else a stand-in."""
        source = self._source
        if shape.data not in self._fitting:
            arrays = [each.ndarray for each in vars(self._targets.module).values() if _is_numpy(each)]
            near = [cls for cls in (*self._targets.classes, *WELL_KNOWN, *arrays) if _has(cls, shape.data)]
            self._fitting[shape.data] = (
                near or [cls for cls in self._relatives() if _has(cls, shape.data)][:8]
            )
        if self._fitting[shape.data] and source.sometimes(0.9):
            return self._instance(source.chance.choice(self._fitting[shape.data]), name, depth)
        fields = [(key, each) for key, each in zip(shape.data, shape.of) if not key.startswith("__")][:6]
        simple = Shape("union", (INT, STR))
        values = [source.value(simple if each == ANY else each, key, depth) for key, each in fields]
        form = ", ".join(f"{key}={{}}" for key, _ in fields)
        return wrapped(f"{self._names.member('types', 'SimpleNamespace')}({form})", *values)

    def _instance(self, cls: type, name: str, depth: int, hint: str = "") -> Value | None:
        source = self._source
        if array := array_of(cls, hint, self._names, source.pick):
            return array
        wanted = words.STANDS_FOR.get(cls.__name__, cls.__name__)
        for module, known in words.LIBRARY:
            if known == wanted and not self._targets.owns(cls.__module__):
                return self._library(module, known)
        if cls.__module__ == "numbers" or cls.__name__.startswith("Supports"):
            return source.value(INT, name, depth)
        if issubclass(cls, BaseException) and cls.__module__ == "builtins":
            error = "ValueError" if issubclass(ValueError, cls) else cls.__name__
            return Value(f'{error}("went wrong")', "other")
        if vars(cls).get("_is_protocol"):
            methods = tuple(key for key in vars(cls) if not key.startswith("_"))
            duck = Shape("duck", (Shape("callable"),) * len(methods), methods)
            return source.value(duck if methods else Shape("callable"), name, depth)
        subclasses = self._subclasses(cls)
        if subclasses and (not self._targets.constructor(cls) or source.sometimes(0.5)):
            cls = source.chance.choice(subclasses)
        return source.subject(cls, depth)

    def _library(self, module: str, name: str) -> Value:
        names = self._names
        written = name if module == "builtins" else f"{names.module('re')}.{name}" if module == "re" else ""
        written = written or names.member(module, name)
        if name == "Path" and self._source.sometimes(0.5):
            return Value(f"{written}({FILE_NAME})", "file", FILE_NAME, (self._content(),))
        given = self._source.pick(words.LIBRARY[module, name])
        if "{utc}" in given:
            given = given.format(utc=f"{names.member('datetime', 'timezone')}.utc")
        return Value(f"{written}({given})", "other")


def _is_numpy(member: Any) -> bool:
    return member is not None and member is sys.modules.get("numpy")


def _has(cls: Any, attributes: tuple[str, ...]) -> bool:
    assigned = getattr(getattr(cls.__init__, "__code__", None), "co_names", ())
    declared = getattr(cls, "__annotations__", ())
    return all(hasattr(cls, name) or name in assigned or name in declared for name in attributes)
