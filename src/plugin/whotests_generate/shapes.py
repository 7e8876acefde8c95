"""What kind of value a parameter wants, and whether a value keeps the promise of an annotation."""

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
    # union, choice, instance, class, stream.
    kind: str
    of: tuple[Shape, ...] = ()
    data: Any = None


ANY = Shape("any")
UNKNOWN = typing.Any
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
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
    """Evaluates annotations one at a time, so that one that cannot be resolved spoils no other."""

    def __init__(self) -> None:
        self._scopes: dict[str, dict[str, Any]] = {}

    def resolve(self, annotation: Any, module: str) -> Any:
        for _ in range(3):
            annotation = getattr(annotation, "__forward_arg__", annotation)
            if not isinstance(annotation, str):
                break
            try:
                annotation = self._evaluate(
                    ast.parse(annotation.strip(), mode="eval").body, self._scope(module)
                )
            except Exception:
                return UNKNOWN
        origin = typing.get_origin(annotation)
        if origin is typing.Annotated or getattr(origin, "_name", "") in ("Final", "Required", "NotRequired"):
            return self.resolve(typing.get_args(annotation)[0], module)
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
            return Shape("dict", of if len(of) == 2 else (Shape("str"), ANY))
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

    def conforms(self, value: Any, annotation: Any, module: str) -> bool:
        """False only when it is certain that `value` is not what the annotation says."""
        hint = self.resolve(annotation, module)
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if value is NotImplemented or hint is UNKNOWN:
            return True
        if origin in UNIONS:
            return any(self.conforms(value, arg, module) for arg in args)
        if origin is typing.Literal:
            return value in args
        if isinstance(hint, typing.TypeVar):
            bounds = hint.__constraints__ or (hint.__bound__ or UNKNOWN,)
            return any(self.conforms(value, bound, module) for bound in bounds)
        if not isinstance(origin, type) or origin.__module__ == "typing":
            return True
        if hasattr(origin, "__total__"):
            return isinstance(value, dict) and all(
                key in value for key in getattr(origin, "__required_keys__", ())
            )
        promoted = {
            float: (int, float),
            complex: (int, float, complex),
            bytes: (bytes, bytearray, memoryview),
        }
        try:
            if not isinstance(value, promoted.get(origin, origin)):
                return False
        except TypeError:
            return True
        if type(value) is tuple and origin is tuple and args and Ellipsis not in args and args != ((),):
            return len(value) == len(args) and all(
                self.conforms(v, arg, module) for v, arg in zip(value, args)
            )
        if type(value) is dict and len(args) == 2:
            pairs = value.items()
            return all(
                self.conforms(k, args[0], module) and self.conforms(v, args[1], module) for k, v in pairs
            )
        if type(value) in (list, set, frozenset, tuple, str) and args and args != ((),):
            items: Any = value
            return all(self.conforms(item, args[0], module) for item in list(items)[:20] if item is not value)
        return True
