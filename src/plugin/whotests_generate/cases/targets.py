"""Finds what a test can call: functions, constructors, methods, properties and operators."""

from __future__ import annotations

import ast
import inspect
import re
import sys
from collections import defaultdict
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

from whotests_core.swap import first_line
from whotests_frameworks.adapters import part

from .arrays import takes_a_shape
from .calling import EMPTY, Parameter, Target
from .clues import Clues, Function
from .frames import Columns, tables_of
from .names import Names, snake_case
from .operators import OPERATORS
from .probes import last_name
from .shapes import ANY, UNKNOWN, Annotations, Shape
from .values import Case

# From Python 3.14, an annotation that cannot be evaluated raises, unless format 3 is asked for.
LENIENTLY: dict[str, Any] = {"annotation_format": 3} if sys.version_info >= (3, 14) else {}


class Targets:
    def __init__(self, module: ModuleType, source: str, names: Names, focus: list[int] | None) -> None:
        self.module, self.names, self._focus = module, names, focus
        self.package = module.__name__.partition(".")[0]
        self.annotations = Annotations()
        self.clues = Clues(ast.parse(source), module, self.annotations)
        # By the line that their code starts at.
        self.nodes = {first_line(node): node for nodes in self.clues.functions.values() for node in nodes}
        self.by_key: dict[str, Target] = {}
        self.methods: dict[Any, list[Target]] = defaultdict(list)
        self.classes: list[type] = []
        self._adopted: set[type] = set()
        self._constructors: dict[type, Target | None] = {}
        found: list[Target] = []
        for name, member in list(vars(module).items()):
            with suppress(Exception):
                read = self._class if isinstance(member, type) else self._function
                found += read(name, member)
        self.tested = self._in_focus(found, *focus) if focus else found

    def of(self, case: Case) -> Target:
        return self.by_key[case.steps[-1].target]

    def owns(self, module: str) -> bool:
        return module.partition(".")[0] == self.package

    def _in_focus(self, targets: list[Target], first: int, last: int) -> list[Target]:
        """A private function is also reached through the public ones that name it."""
        nodes = [
            each for each in self.nodes.values() if each.lineno <= last and first <= (each.end_lineno or 0)
        ]
        private = {node.name for node in nodes if re.match("_(?!_)", node.name)}

        def wanted(target: Target) -> bool:
            if target.node is None:
                return any(self.clues.path(node).startswith(f"{target.section}::") for node in nodes)
            used = map(last_name, ast.walk(target.node))
            return target.node in nodes or not private.isdisjoint(used)

        return list(filter(wanted, targets))

    def _is_public(self, name: str, member: Any) -> bool:
        """A private name counts too when it was asked for."""
        asked = self._focus and self.nodes.get(self._focus[0])
        return not name.startswith("_") or bool(asked and asked is self._node(member) and name[:2] != "__")

    def _node(self, function: Any) -> Function | None:
        code = _code(function)
        return (
            self.nodes.get(code.co_firstlineno) if code and code.co_filename == self.module.__file__ else None
        )

    def _written_as(self, name: str) -> Function | None:
        nodes = self.clues.functions.get(name, [])
        return next((node for node in reversed(nodes) if self.clues.path(node) == name), None)

    def _function(self, name: str, member: Any) -> list[Target]:
        if not callable(member) or not self._is_public(name, member):
            return []
        # A decorator may hide the code, and an import may have replaced a fallback of the same name.
        node = self._written_as(name)
        if not (node and node.decorator_list):
            node = self._node(member)
        is_alias = (
            node and node.name != name and not node.name.startswith("_") and self._written_as(node.name)
        )
        if node is None or is_alias:
            return []
        form = f"{self.names.member(self.module.__name__, name)}({{args}})"
        return [self._add(Target(name, snake_case(name), form, section=name, node=node), member, 0)]

    def _class(self, name: str, cls: type) -> list[Target]:
        if cls.__module__ != self.module.__name__ or cls.__name__ != name or name.startswith("_"):
            return []
        self.classes.append(cls)
        constructor = self.constructor(cls)
        found = [constructor] if constructor and constructor.own else []
        # An inherited method may call ours, and is then the public way to it.
        return found + [each for each in self.adopt(cls) if each.own or each.parameters]

    def adopt(self, cls: type) -> list[Target]:
        """Learns a class's methods: those of private classes too, once a call has returned one."""
        if cls in self._adopted:
            return []
        self._adopted.add(cls)
        members: dict[str, Any] = {}
        for base in cls.__mro__:
            ours = self.owns(base.__module__)
            for name, member in vars(base).items():
                members.setdefault(name, member if ours else None)
        found = []
        for name, member in members.items():
            if member and (name in OPERATORS or name == "__call__" or self._is_public(name, member)):
                with suppress(Exception):
                    found += self._method(cls, name, member)
        self.methods[cls] = [each for each in found if each.owner is cls]
        return found

    def _method(self, cls: type, name: str, member: Any) -> list[Target]:
        def add(
            word: str, form: str, function: Any, skip: int = 1, owner: Any = cls, key: str = name
        ) -> Target:
            stem = f"{snake_case(cls.__name__)}_{snake_case(word)}"
            target = Target(f"{cls.__name__}.{key}", stem, form, owner, section=cls.__name__)
            return self._add(target, function, skip)

        if isinstance(member, (staticmethod, classmethod)):
            form = f"{self.names.of(cls)}.{name}({{args}})"
            return [add(name, form, member.__func__, int(isinstance(member, classmethod)), None)]
        getter = getattr(member, "fget", None) or getattr(member, "func", None)
        if getter and not callable(member):
            found = [add(name, f"{{it}}.{name}", getter)]
            if getattr(member, "fset", None):
                found.append(add(f"{name}_setter", f"{{it}}.{name} = {{0}}", member.fset, key=f"{name}="))
            return found
        if not _code(member) or not callable(member) or isinstance(member, type):
            return []
        if name not in OPERATORS:
            return [add(name, "{it}({args})" if name == "__call__" else f"{{it}}.{name}({{args}})", member)]
        word, form = OPERATORS[name]
        target = add(word, form.replace("{copy}", self.names.module("copy")), member)
        target.parameters = target.parameters[: len(re.findall(r"{\d}", form))]
        for parameter in target.parameters:
            parameter.required = True
        return [target]

    def constructor(self, cls: type) -> Target | None:
        if cls not in self._constructors:
            self._constructors[cls] = None
            unbuildable = (
                inspect.isabstract(cls)
                or hasattr(cls, "__members__")
                or vars(cls).get("_is_protocol")
                or takes_a_shape(cls)
            )
            with suppress(Exception):
                self._constructors[cls] = None if unbuildable else self._constructor(cls)
        return self._constructors[cls]

    def _constructor(self, cls: Any) -> Target:
        key, stem = f"{cls.__module__}:{cls.__qualname__}", f"{snake_case(cls.__name__)}_init"
        target = Target(key, stem, f"{self.names.of(cls)}({{args}})", builds=cls, section=cls.__name__)
        schemas = part("pydantic", "schemas")
        if schemas and (fields := schemas.fields_of(cls)) is not None:
            self._add(target, None, 0)
            hints = schemas.annotations_of(cls)
            for field in (each for each in fields if each.name.isidentifier()):
                shape = self.annotations.shape(hints.get(field.name, UNKNOWN), cls.__module__)
                is_free = field.least is None and field.most is None and not (field.pattern or field.step)
                is_simple = field.kind not in ("email", "url", "ip") and is_free
                has_models = field.kind == "object" or any(each.kind == "object" for each in field.parts)
                shapes = [shape if is_simple or has_models else Shape("field", data=field)]
                parameter = Parameter(field.name, "keyword", field.required, shapes=shapes)
                parameter.annotation = hints.get(field.name, UNKNOWN)
                target.parameters.append(parameter)
            return target
        method = next((each for each in (cls.__init__, cls.__new__) if _code(each)), None)
        self._add(target, method, 1)
        if not target.node and (node := self._node(getattr(cls, "__post_init__", None))):
            target.node, target.definition = node, self.clues.path(node)
        if method is None and (cls.__init__ is not object.__init__ or cls.__new__ is not object.__new__):
            target.parameters = [Parameter("args", "spread", False, shapes=[ANY])]
        return target

    def closure(self, function: Any, maker: Target) -> Target | None:
        """A function that a call returned, such as a decorator or its wrapper."""
        if not inspect.isfunction(function) or function.__code__.co_filename != self.module.__file__:
            return None
        code = function.__code__
        key, node = f"{maker.key}<{code.co_firstlineno}>", self.nodes.get(code.co_firstlineno)
        is_local = "<locals>" in getattr(code, "co_qualname", "<locals>")
        if is_local and key not in self.by_key and key.count("<") < 3:
            stem = f"{maker.stem}_{snake_case(code.co_name)}" if node else maker.stem
            target = Target(key, stem, "{it}({args})", key, section=maker.section, node=node)
            self.methods[key] = [self._add(target, function, 0, follow_wrapped=False)]
            target.definition = maker.definition
        return self.by_key.get(key)

    def _add(self, target: Target, function: Any, skip: int, follow_wrapped: bool = True) -> Target:
        """`skip` is 1 when Python passes the first argument."""
        target.node = target.node or self._node(function)
        # A dataclass's constructor is generated, so its annotations are read from the class.
        written = function if target.node or not target.builds else target.builds
        target.module = getattr(written, "__module__", None) or self.module.__name__
        inherited = target.key.rpartition(":")[2].replace(".", "::")
        target.definition = self.clues.path(target.node) if target.node else inherited
        target.doc = "\n".join(inspect.getdoc(each) or "" for each in (function, target.builds) if each)
        if function:
            signature = inspect.signature(function, follow_wrapped=follow_wrapped, **LENIENTLY)
            if not target.builds and signature.return_annotation is not EMPTY:
                target.returns = signature.return_annotation
            for at, declared in enumerate(signature.parameters.values()):
                if at >= skip or declared.kind == declared.VAR_POSITIONAL:
                    target.declare(declared, self.clues, self.annotations)
        if target.node:
            self._describe_frames(target, target.node)
        self.by_key[target.key] = target
        return target

    def _describe_frames(self, target: Target, node: Function) -> None:
        """A parameter is a frame by its annotation, or by its name in a module that imports pandas."""
        frame = getattr(sys.modules.get("pandas"), "DataFrame", None)
        frames = [
            each
            for each in target.parameters
            if frame
            and (
                any(
                    shape.data is frame
                    for one in each.shapes
                    for shape in (one, *one.of[: 2 * (one.kind == "union")])
                )
                or (
                    each.annotation is UNKNOWN and re.search(r"(^|_)(df|frame|dataframe)\d?$|^df_", each.name)
                )
            )
        ]
        columns = Columns(node, self.clues.functions, frame) if frame and frames else None
        for each in frames:
            if used := columns and columns.of(each.name, [one.name for one in frames]):
                each.shapes, each.constants = (
                    [Shape("frame", data=tuple(tables_of(used, each is frames[0])))],
                    [],
                )
                each.annotation = frame


def _code(function: Any) -> CodeType | None:
    """The code that was written for it, beneath its decorators."""
    with suppress(Exception):
        code = inspect.unwrap(getattr(function, "__func__", function)).__code__
        return code if isinstance(code, CodeType) else None
    return None
