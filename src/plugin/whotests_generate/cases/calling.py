"""Something that a test can call, and how its arguments are written."""

from __future__ import annotations

import ast
import inspect
import re
from dataclasses import dataclass, field
from typing import Any

from .clues import Clues, Function
from .shapes import ANY, UNKNOWN, Annotations, Shape
from .values import SCALARS, Call, Value, collection

EMPTY = inspect.Parameter.empty


@dataclass(eq=False)
class Parameter:
    name: str
    # "positional" (only), "either", "keyword" (only) or "spread" (`*args`).
    passing: str
    required: bool
    default: Any = EMPTY
    annotation: Any = UNKNOWN
    # Whether the annotation fully describes the value, which `Any` and callables do not.
    is_precise: bool = False
    shapes: list[Shape] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    # Values that documentation or tests pass, and invented ones that were accepted.
    examples: list[Value] = field(default_factory=list)
    accepted: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Target:
    key: str
    # How a test's name starts: `cart_total`.
    stem: str
    # The expression, with `{args}` where the arguments go unless they have numbered fields.
    form: str
    # The class of the object that it is called on, or the key of the closure that it is.
    owner: Any = None
    builds: type | None = None
    # The top-level name that it is reached through, and where its code is: `GiftCart`, `Cart::total`.
    section: str = ""
    definition: str = ""
    module: str = ""
    # None when it is inherited from outside the module under test.
    node: Function | None = None
    doc: str = ""
    parameters: list[Parameter] = field(default_factory=list)
    returns: Any = UNKNOWN

    @property
    def own(self) -> bool:
        return self.node is not None

    def call(self, values: dict[str, Value], on: Value | None = None) -> Call:
        """Optional arguments go by keyword, unless one after them can only go by position."""
        given = [each for each in self.parameters if each.name in values]
        given = [each for each in given if each.passing != "spread" or values[each.name].parts]
        last = next((each for each in reversed(given) if each.passing in ("spread", "positional")), None)
        by_position = self.parameters[: self.parameters.index(last) + 1] if last else []
        if any(each not in given for each in by_position):
            by_position = []
            given = [each for each in given if each.required or each.passing in ("either", "keyword")]
        fields = []
        for at, each in enumerate(given):
            # A positional `True` is hard to read, so it goes by keyword.
            is_flag = (
                at > 0 and each is given[-1] and each.passing == "either" and values[each.name].kind == "bool"
            )
            positional = each in by_position or (each.required and each.passing != "keyword" and not is_flag)
            fields.append(f"{{{at}}}" if positional else f"{each.name}={{{at}}}")
        form = self.form.replace("{args}", ", ".join(fields))
        return Call(self.key, form, tuple([(each.name, values[each.name]) for each in given]), on)

    def bind(self, args: list[Value], keywords: dict[str, Value]) -> Call | None:
        named = [each.name for each in self.parameters if each.passing in ("positional", "either")]
        values = {**dict(zip(named, args)), **keywords}
        spread = next((each.name for each in self.parameters if each.passing == "spread"), None)
        if args[len(named) :]:
            if not spread:
                return None
            values[spread] = collection("spread", args[len(named) :])
        known = {each.name for each in self.parameters}
        self.parameters += [Parameter(name, "keyword", False) for name in keywords if name not in known]
        return self.call(values) if all(p.name in values for p in self.parameters if p.required) else None

    def declare(self, declared: inspect.Parameter, clues: Clues, annotations: Annotations) -> None:
        """Adds a parameter, with what its default, its annotation and its uses say that it should be."""
        shapes, constants = clues.of(self.node, declared.name) if self.node else ([], [])
        if declared.kind == declared.VAR_KEYWORD:
            strangers = ["unexpected"] if self.node and _refuses_leftovers(self.node, declared.name) else []
            self._declare_keywords(shapes, [*constants, *strangers])
            return
        passing, default = ["positional", "either", "spread", "keyword"][declared.kind], declared.default
        parameter = Parameter(declared.name, passing, default is EMPTY and passing != "spread", default)
        if passing == "spread":
            shapes = [shape.of[0] for shape in shapes if shape.kind == "list" and shape.of[0] != ANY]
        if type(default) in SCALARS and default is not None:
            shapes = [Shape(SCALARS[type(default)])] * (2 * len(shapes) + 1) + shapes
        elif default is not EMPTY and callable(default):
            shapes = [Shape("callable"), *shapes]
        annotated = (
            ANY if declared.annotation is EMPTY else annotations.shape(declared.annotation, self.module)
        )
        if annotated != ANY:
            parameter.is_precise = not re.search(r"'(any|callable)'", repr(annotated))
            # For a bare `dict` or `list`, the function's body shows what the items are.
            vague = annotated.of[-1:] == (ANY,)
            shapes = [each for each in shapes if vague and each.kind in ("record", annotated.kind)]
            shapes.append(annotated)
            parameter.annotation = declared.annotation
        parameter.shapes, parameter.constants = shapes, constants
        self.parameters.append(parameter)

    def _declare_keywords(self, shapes: list[Shape], constants: list[Any]) -> None:
        """For `**options`: each key that the body asks for."""
        record = next(
            (shape for shape in shapes if shape.kind == "record"), Shape("record", (ANY,), ("name",))
        )
        keys = {each: ANY for each in constants if isinstance(each, str)} | dict(zip(record.data, record.of))
        for key, shape in keys.items():
            if key.isidentifier() and all(key != each.name for each in self.parameters):
                self.parameters.append(Parameter(key, "keyword", False, shapes=[shape]))


def _refuses_leftovers(function: Function, options: str) -> bool:
    """`if options: raise …`, which only a keyword that the body never asks for can reach."""
    return any(
        isinstance(node, ast.If)
        and isinstance(node.test, ast.Name)
        and node.test.id == options
        and isinstance(node.body[-1], ast.Raise)
        for node in ast.walk(function)
    )
