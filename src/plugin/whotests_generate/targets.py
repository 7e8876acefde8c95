"""What a test can call: functions, constructors, methods, properties and operators."""

from __future__ import annotations

import ast
import functools
import inspect
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, ModuleType
from typing import Any

from .clues import Clues, Function
from .names import Names, snake_case
from .operators import OPERATORS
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
    shapes: list[Shape] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    # Values that documentation or tests pass, and invented ones that were accepted.
    examples: list[Value] = field(default_factory=list)
    accepted: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Target:
    key: str
    # How a test's name starts, and the definition that the test is for: `cart_total`, `Cart::total`.
    stem: str
    definition: str
    # The expression, with `{args}` where the arguments go unless they have numbered fields.
    form: str
    # The class of the object that it is called on, or the key of the closure that it is.
    owner: Any
    builds: type | None
    module: str
    node: Function | None
    doc: str
    parameters: list[Parameter] = field(default_factory=list)
    returns: Any = UNKNOWN
    # Written in the module under test, rather than inherited from outside it.
    own: bool = True

    def call(self, values: dict[str, Value], on: Value | None = None) -> Call:
        given = [each for each in self.parameters if each.name in values]
        given = [each for each in given if each.passing != "spread" or values[each.name].parts]
        by_position = [
            at
            for at, each in enumerate(self.parameters)
            if each in given and each.passing in ("spread", "positional")
        ]
        fields, kept = [], []
        for at, each in enumerate(self.parameters):
            positional = each.passing != "keyword" and (each.required or at <= max(by_position, default=-1))
            if each in given:
                flag = values[each.name].kind == "bool" and each.passing == "either" and not by_position
                last = flag and not any(
                    p.required and p.passing == "either" for p in self.parameters[at + 1 :]
                )
                positional = positional and not (last and at > 0)
                fields.append(f"{{{len(kept)}}}" if positional else f"{each.name}={{{len(kept)}}}")
                kept.append((each.name, values[each.name]))
            elif positional and each.passing != "spread":
                # What follows could only be passed after this one.
                by_position, given = [], [p for p in given if p.passing in ("either", "keyword")]
        return Call(self.key, self.form.replace("{args}", ", ".join(fields)), tuple(kept), on)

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


class Targets:
    def __init__(self, module: ModuleType, source: str, names: Names, focus: list[int] | None) -> None:
        self.module, self.names, self._focus = module, names, focus
        self.annotations = Annotations()
        self.clues = Clues(ast.parse(source), module, self.annotations)
        self._nodes = {
            min(each.lineno for each in (node, *node.decorator_list)): node
            for nodes in self.clues.functions.values()
            for node in nodes
        }
        self.by_key: dict[str, Target] = {}
        self.methods: dict[Any, list[Target]] = defaultdict(list)
        self.classes: list[type] = []
        self._constructors: dict[type, Target | None] = {}
        self._package = module.__name__.partition(".")[0]
        members = list(vars(module).items())
        self.tested = [t for name, member in members for t in self._members(name, member) if self._wanted(t)]

    def _wanted(self, target: Target) -> bool:
        if not self._focus or not target.node:
            return not self._focus
        # A private function is reached through the public ones that name it.
        first, last = self._focus
        inside = [
            n
            for n in self._nodes.values()
            if first <= n.lineno <= last or n.lineno <= first <= (n.end_lineno or 0)
        ]
        used = {getattr(node, "attr", None) or getattr(node, "id", "") for node in ast.walk(target.node)}
        return target.node in inside or any(node.name in used and node.name[0] == "_" for node in inside)

    def _public(self, name: str, member: Any) -> bool:
        node = self._node(member)
        asked = (
            self._focus
            and node
            and self._focus[0] <= node.lineno <= self._focus[0] + len(node.decorator_list)
        )
        return not name.startswith("_") or bool(asked and not name.startswith("__"))

    def _members(self, name: str, member: Any) -> list[Target | Any]:
        with suppress(Exception):
            if isinstance(member, type):
                if member.__module__ == self.module.__name__ and member.__name__ == name and name[0] != "_":
                    return self._class(member)
            elif callable(member) and self._public(name, member):
                code = _code(member)
                node = self._node(member) or (
                    None
                    if code and getattr(member, "__module__", "") != self.module.__name__
                    else self._top(name)
                )
                if node and (node.name == name or not self._top(node.name)):
                    form = f"{self.names.member(self.module.__name__, name)}({{args}})"
                    return [self._add(name, snake_case(name), form, None, member, 0, node)]
        return []

    def _top(self, name: str) -> Function | None:
        return next(
            (n for n in reversed(self.clues.functions.get(name, [])) if self.clues.path(n) == name), None
        )

    def _node(self, function: Any) -> Function | None:
        code = _code(function)
        return (
            self._nodes.get(code.co_firstlineno)
            if code and code.co_filename == self.module.__file__
            else None
        )

    def _class(self, cls: type) -> list[Target]:
        self.classes.append(cls)
        constructor = self.constructor(cls)
        found = [constructor] if constructor and (constructor.node or hasattr(cls, "__post_init__")) else []
        return found + [each for each in self.adopt(cls) if each.own or each.parameters]

    def adopt(self, cls: type) -> list[Target]:
        """Learns a class's methods: those of private classes too, once a call has returned one."""
        if cls in self.methods:
            return []
        found, seen = [], set()
        for base in cls.__mro__:
            if base.__module__.partition(".")[0] != self._package:
                continue
            for name, member in vars(base).items():
                if name not in seen and (
                    name in OPERATORS or name == "__call__" or self._public(name, member)
                ):
                    with suppress(Exception):
                        found += self._method(cls, name, member)
                seen.add(name)
        self.methods[cls] = [each for each in found if each.owner is cls]
        return found

    def _method(self, cls: type, name: str, member: Any) -> list[Target]:
        key, stem = f"{cls.__name__}.{name}", f"{snake_case(cls.__name__)}_{snake_case(name)}"
        if isinstance(member, (staticmethod, classmethod)):
            form = f"{self.names.of(cls)}.{name}({{args}})"
            return [self._add(key, stem, form, None, member.__func__, int(isinstance(member, classmethod)))]
        getter = getattr(member, "fget", None) or getattr(member, "func", None)
        if getter and not callable(member):
            found = [self._add(key, stem, f"{{it}}.{name}", cls, getter, 1)]
            if getattr(member, "fset", None):
                found.append(
                    self._add(f"{key}=", f"{stem}_setter", f"{{it}}.{name} = {{0}}", cls, member.fset, 1)
                )
            return found
        if not _code(member) or not callable(member) or isinstance(member, type):
            return []
        word, form = OPERATORS.get(
            name, (name, "{it}({args})" if name == "__call__" else f"{{it}}.{name}({{args}})")
        )
        if "{copy}" in form:
            form = form.replace("{copy}", self.names.module("copy"))
        target = self._add(key, f"{snake_case(cls.__name__)}_{snake_case(word)}", form, cls, member, 1)
        if "{args}" not in form:
            target.parameters = target.parameters[: len(set(re.findall(r"{\d}", form)))]
            for parameter in target.parameters:
                parameter.required = True
        return [target]

    def constructor(self, cls: type) -> Target | None:
        if cls not in self._constructors:
            self._constructors[cls] = None
            with suppress(Exception):
                if (
                    not inspect.isabstract(cls)
                    and not hasattr(cls, "__members__")
                    and not vars(cls).get("_is_protocol")
                ):
                    form = f"{self.names.of(cls)}({{args}})"
                    method = next((m for m in (cls.__init__, cls.__new__) if _code(m)), None)  # type: ignore[misc]
                    key = f"{cls.__module__}:{cls.__qualname__}"
                    target = self._add(
                        key, f"{snake_case(cls.__name__)}_init", form, None, method, 1, builds=cls
                    )
                    self._constructors[cls] = target
        return self._constructors[cls]

    def closure(self, function: Any, maker: Target) -> Target | None:
        """A function that a call returned, such as a decorator or its wrapper."""
        code = getattr(function, "__code__", None)
        if (
            not isinstance(code, CodeType)
            or code.co_filename != self.module.__file__
            or not inspect.isfunction(function)
        ):
            return None
        key = f"{maker.key}<{code.co_firstlineno}>"
        if key not in self.by_key and key.count("<") < 3:
            node = self._nodes.get(code.co_firstlineno)
            stem = f"{maker.stem}_{snake_case(code.co_name)}" if node else maker.stem
            target = self._add(key, stem, "{it}({args})", key, function, 0, node, follow=False)
            target.definition = maker.definition
            self.methods[key] = [target]
        return self.by_key.get(key)

    def _add(
        self, key: str, stem: str, form: str, owner: Any, function: Any, skip: int,
        node: Function | None = None, builds: type | None = None, follow: bool = True,
    ) -> Target:  # fmt: skip
        node = node or self._node(function)
        module = (
            getattr(builds if builds and not node else function, "__module__", None) or self.module.__name__
        )
        definition = self.clues.path(node) if node else key.rpartition(":")[2].replace(".", "::")
        doc = f"{inspect.getdoc(function) or ''}\n{builds.__doc__ or '' if builds else ''}"
        target = self.by_key[key] = Target(
            key, stem, definition, form, owner, builds, module, node, doc, own=bool(node)
        )
        if function is None:
            takes = builds is not None and builds.__init__ is not object.__init__  # type: ignore[misc]
            target.parameters = [Parameter("args", "spread", False, shapes=[ANY])] * takes
            return target
        signature = inspect.signature(function, follow_wrapped=follow)
        target.returns = (
            UNKNOWN if builds or signature.return_annotation is EMPTY else signature.return_annotation
        )
        declared = list(signature.parameters.values())
        for each in declared[skip if declared and declared[0].kind != declared[0].VAR_POSITIONAL else 0 :]:
            target.parameters += self._parameters(target, each)
        return target

    def _parameters(self, target: Target, declared: inspect.Parameter) -> list[Parameter]:
        shapes, constants = self.clues.of(target.node, declared.name) if target.node else ([], [])
        if declared.kind == declared.VAR_KEYWORD:
            record = next(
                (shape for shape in shapes if shape.kind == "record"), Shape("record", (ANY,), ("name",))
            )
            keys = {
                **dict.fromkeys([c for c in constants if isinstance(c, str)], ANY),
                **dict(zip(record.data, record.of)),
            }
            taken = {each.name for each in target.parameters}
            return [
                Parameter(key, "keyword", False, shapes=[shape])
                for key, shape in keys.items()
                if key.isidentifier() and key not in taken
            ]
        passing = ["positional", "either", "spread", "keyword"][declared.kind]
        required = declared.default is EMPTY and passing != "spread"
        parameter = Parameter(declared.name, passing, required, declared.default, constants=constants)
        if passing == "spread":
            shapes = [shape.of[0] for shape in shapes if shape.kind == "list" and shape.of[0] != ANY]
        if type(declared.default) in SCALARS and declared.default is not None:
            shapes = [Shape(SCALARS[type(declared.default)])] * (2 * len(shapes) + 1) + shapes
        elif isinstance(declared.default, (type, type(len), type(_code))):
            shapes = [Shape("callable"), *shapes]
        if declared.annotation is not EMPTY:
            parameter.annotation = declared.annotation
            annotated = self.annotations.shape(declared.annotation, target.module)
            vague = annotated.of and set(map(repr, annotated.of[-1:])) == {repr(ANY)}
            better = [shape for shape in shapes if vague and shape.kind in ("record", annotated.kind)]
            shapes = shapes if annotated == ANY else [*better, annotated]
        parameter.shapes = shapes
        return [parameter]


def _code(function: Any) -> CodeType | None:
    """The code that was written for it, beneath its decorators."""
    with suppress(Exception):
        if isinstance(function, functools.partial):
            return None
        code = inspect.unwrap(getattr(function, "__func__", function)).__code__
        return code if isinstance(code, CodeType) else None
    return None
