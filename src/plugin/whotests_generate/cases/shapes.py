"""What kind of value a parameter wants."""

from __future__ import annotations

import ast
import collections.abc as abc
import enum
import sys
import types
import typing
from contextlib import suppress
from typing import Any, NamedTuple

from .values import SCALARS


class Shape(NamedTuple):
    # A scalar's kind, or: any, list, iterable, iterator, set, tuple, row, dict, record, duck, callable,
    # union, choice, instance, class, stream, frame, field.
    kind: str
    of: tuple[Shape, ...] = ()
    data: Any = None


ANY, STR, INT, FLOAT = Shape("any"), Shape("str"), Shape("int"), Shape("float")
UNKNOWN = typing.Any
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
QUALIFIERS = ("Final", "Required", "NotRequired", "ReadOnly")
CONTAINERS: list[tuple[str, tuple[Any, ...]]] = [
    (
        "list",
        (list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Sized, abc.Container, abc.Reversible),
    ),
    ("iterable", (abc.Iterable,)),
    ("iterator", (abc.Iterator, abc.Generator)),
    ("set", (set, abc.Set, abc.MutableSet)),
]


class Annotations:
    """Evaluates annotations one at a time, so that one that cannot be resolved does not affect the others."""

    def __init__(self) -> None:
        self._scopes: dict[str, dict[str, Any]] = {}

    def evaluate(self, annotation: Any, module: str) -> Any:
        """The object that an annotation stands for, when it is a string."""
        for _ in range(3):
            annotation = getattr(annotation, "__forward_arg__", annotation)
            if not isinstance(annotation, str):
                break
            try:
                tree = ast.parse(annotation.strip(), mode="eval")
                annotation = self._evaluate(tree.body, self._scope(module))
            except Exception:
                return UNKNOWN
        return annotation

    def resolve(self, annotation: Any, module: str) -> Any:
        """The type itself, without aliases and qualifiers."""
        annotation = self.evaluate(annotation, module)
        origin: Any = typing.get_origin(annotation)
        if origin is typing.Annotated or getattr(origin, "_name", "") in QUALIFIERS:
            return self.resolve(typing.get_args(annotation)[0], module)
        if hasattr(origin, "__value__"):
            # An alias with parameters: its value has them in the order of their first use.
            with suppress(Exception):
                given = dict(zip(origin.__type_params__, typing.get_args(annotation)))
                value = origin.__value__
                return self.resolve(value[tuple(given[each] for each in value.__parameters__)], module)
        for inner in ("__supertype__", "__value__"):
            if hasattr(annotation, inner):
                return self.resolve(getattr(annotation, inner), module)
        return type(None) if annotation is None else annotation

    def _evaluate(self, node: ast.expr, scope: dict[str, Any]) -> Any:
        # `int | None` is not yet an expression in Python 3.9.
        if isinstance(node, ast.BinOp):
            return typing.Union[self._evaluate(node.left, scope), self._evaluate(node.right, scope)]
        return eval(compile(ast.Expression(node), "<annotation>", "eval"), scope)

    def _scope(self, module: str) -> dict[str, Any]:
        if module not in self._scopes:
            scope = self._scopes[module] = dict(vars(sys.modules[module]))
            with open(scope["__file__"], "rb") as file:
                blocks = [node for node in ast.parse(file.read()).body if isinstance(node, ast.If)]
            for block in blocks:
                for statement in block.body if "TYPE_CHECKING" in ast.dump(block.test) else []:
                    # A second class of the same name would have no instances.
                    if getattr(statement, "name", None) in scope:
                        continue
                    with suppress(Exception):
                        exec(compile(ast.Module([statement], []), "<annotation>", "exec"), scope)
        return self._scopes[module]

    def shape(self, annotation: Any, module: str, depth: int = 0) -> Shape:
        hint = self.resolve(annotation, module)
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint is UNKNOWN or hint is object or depth > 4:
            return ANY
        if origin is typing.Literal:
            return Shape("choice", data=args)
        if origin is abc.Callable:
            return Shape("callable", data=len(args[0]) if args and isinstance(args[0], list) else None)
        if isinstance(hint, typing.TypeVar):
            origin, args = typing.Union, hint.__constraints__ or (hint.__bound__ or UNKNOWN,)
        if origin is type:
            return Shape("class", data=self.resolve(args[0], module) if args else object)
        of = tuple(self.shape(arg, module, depth + 1) for arg in args if arg is not Ellipsis)
        if origin in UNIONS:
            return Shape("union", of)
        if not isinstance(origin, type):
            return ANY
        if origin in SCALARS:
            return Shape(SCALARS[origin])
        if origin is tuple:
            return Shape("row", of) if of and Ellipsis not in args else Shape("tuple", of or (ANY,))
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            return Shape("dict", of if len(of) == 2 else (STR, ANY))
        if issubclass(origin, dict) and hasattr(origin, "__total__"):
            fields = origin.__annotations__
            inner = tuple(self.shape(each, origin.__module__, depth + 1) for each in fields.values())
            return Shape("record", inner, tuple(fields))
        if issubclass(origin, enum.Enum):
            return Shape("choice", data=tuple(origin))
        if origin in (typing.IO, typing.TextIO, typing.BinaryIO) or origin.__module__ in ("io", "_io"):
            return Shape("stream", data="bytes" in str(hint).lower() or "Binary" in str(hint))
        kind = next((kind for kind, origins in CONTAINERS if origin in origins), None)
        return Shape(kind, of[:1] or (ANY,)) if kind else Shape("instance", of, origin)
