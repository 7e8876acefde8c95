"""What a function's body shows about its parameters: how each is used, and what it is compared with."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from types import ModuleType
from typing import Any, Union

from .probes import FUNCTIONS, last_name
from .shapes import ANY, FLOAT, INT, STR, Annotations, Shape
from .values import SCALARS

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
METHODS: list[tuple[set[str], Shape]] = [
    ({"decode"}, Shape("bytes")),
    ({"read", "readline", "readlines", "write", "seek", "tell", "flush"}, Shape("stream")),
    ({"items", "keys", "values", "get", "setdefault", "update"}, Shape("dict", (STR, ANY))),
    ({"append", "extend", "insert", "sort", "reverse", "pop", "remove"}, Shape("list", (ANY,))),
    ({"add", "discard", "union", "intersection", "issubset", "difference"}, Shape("set", (ANY,))),
    (set(dir(str)) - set(dir(object)), STR),
]
ITERATING = {"len", "list", "tuple", "set", "frozenset", "sorted", "enumerate", "iter", "zip", "any", "all"}
ITERATING |= {"reversed", "islice", "chain", "tee", "deque", "min", "max", "extend", "zip_longest", "Counter"}
NUMERIC = {"range", "abs", "round", "divmod", "int", "float", "chr", "sqrt", "floor", "ceil", "log", "pow"}
MATCHING = {"match", "search", "sub", "findall", "finditer", "fullmatch", "split", "splitext", "basename"}


class Clues:
    def __init__(self, tree: ast.Module, module: ModuleType, annotations: Annotations) -> None:
        self._module, self._annotations = module, annotations
        self._parents: dict[ast.AST, ast.AST] = {}
        self._uses: dict[ast.AST, dict[str, list[ast.AST]]] = {}
        self.functions: dict[str, list[Function]] = defaultdict(list)
        for parent in ast.walk(tree):
            self._parents.update(dict.fromkeys(ast.iter_child_nodes(parent), parent))
            if isinstance(parent, FUNCTIONS):
                self.functions[parent.name].append(parent)

    def path(self, node: ast.AST) -> str:
        """`Cart::total`."""
        return "::".join(each.name for each in self._around(node) if hasattr(each, "name"))

    def _around(self, node: ast.AST) -> list[Any]:
        parent = self._parents.get(node)
        outer = self._around(parent) if parent else []
        return [*outer, node] if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else outer

    def of(self, function: ast.AST, name: str) -> tuple[list[Shape], list[Any]]:
        """The shapes that `name` is used as, and the constants that it meets."""
        constants: list[Any] = []
        return self._shapes(self._named(function, name), constants, 0), constants

    def _named(self, scope: ast.AST, name: str) -> list[ast.AST]:
        if scope not in self._uses:
            uses = self._uses[scope] = defaultdict(list)
            for node in ast.walk(scope):
                if isinstance(getattr(node, "ctx", None), ast.Load) and _name_of(node):
                    uses[_name_of(node)].append(node)
        return self._uses[scope].get(name, [])

    def _shapes(self, uses: list[ast.AST], constants: list[Any], depth: int) -> list[Shape]:
        if depth > 3:
            return []
        found = [shape for use in uses[:12] for shape in self._use(use, constants, depth + 1)]
        for kind in ("record", "duck"):
            fields: dict[Any, Shape] = {}
            for shape in (shape for shape in found if shape.kind == kind):
                fields.update({k: v for k, v in zip(shape.data, shape.of) if v != ANY or k not in fields})
            if fields:
                merged = Shape(kind, tuple(fields.values()), tuple(fields))
                found = [merged if shape.kind == kind else shape for shape in found]
        # `len(x)` only suggests some list. A loop over it or a string's method is better evidence.
        vague = [Shape("list", (ANY,)), Shape("dict", (STR, ANY))]
        return [*[shape for shape in found if shape not in vague] * 4, *[s for s in vague if s in found]][:24]

    def _one(self, uses: list[ast.AST], constants: list[Any], depth: int) -> Shape:
        shapes = self._shapes(uses, constants, depth)
        return Shape("union", tuple(shapes)) if shapes else ANY

    def _element(self, target: ast.AST, constants: list[Any], depth: int) -> Shape:
        if isinstance(target, (ast.Tuple, ast.List)):
            return Shape("row", tuple(self._element(each, constants, depth) for each in target.elts))
        return self._one(self._later_uses(target), constants, depth)

    def _later_uses(self, target: ast.AST) -> list[ast.AST]:
        name, around = _name_of(target), self._around(target)
        scopes = [each for each in around if isinstance(each, ast.ClassDef)] if "." in name else around
        return self._named(scopes[-1], name) if name and scopes else []

    def _use(self, node: ast.AST, constants: list[Any], depth: int) -> Iterator[Shape]:
        parent = self._parents[node]
        if isinstance(parent, ast.Attribute):
            yield self._attribute(parent, constants, depth)
        elif isinstance(parent, ast.Call) and parent.func is node:
            spreads = any(isinstance(arg, ast.Starred) for arg in parent.args)
            yield Shape("callable", data=None if spreads else len(parent.args))
        elif isinstance(parent, (ast.Call, ast.keyword)):
            yield from self._argument(node, constants, depth)
        elif isinstance(parent, (ast.For, ast.comprehension)) and parent.iter is node:
            yield Shape("list", (self._element(parent.target, constants, depth),))
        elif isinstance(parent, ast.Subscript) and parent.value is node:
            key, item = self.constant(parent.slice), self._one([parent], constants, depth)
            yield Shape("record", (item,), (key,)) if isinstance(key, str) else Shape("list", (item,))
            if isinstance(parent.slice, ast.Name):
                yield Shape("dict", (STR, item))
        elif isinstance(parent, ast.Slice):
            yield INT
        elif isinstance(parent, ast.Subscript):
            yield from self._met(self._members(parent.value), constants)
        elif isinstance(parent, ast.Compare):
            yield from self._comparison(parent, node, constants)
        elif isinstance(parent, (ast.BinOp, ast.AugAssign)):
            others = [self.constant(each) for each in ast.iter_child_nodes(parent) if each is not node]
            text = next((other for other in others if isinstance(other, (str, bytes))), None)
            if text is None:
                yield FLOAT if any(isinstance(other, float) for other in others) else INT
            elif isinstance(parent.op, ast.Add):
                yield Shape(SCALARS[type(text)])
        elif isinstance(parent, (ast.Assign, ast.AnnAssign)):
            target = parent.targets[0] if isinstance(parent, ast.Assign) else parent.target
            if isinstance(target, ast.Tuple):
                yield self._element(target, constants, depth)
            elif _name_of(target) != _name_of(node):
                yield from self._shapes(self._later_uses(target), constants, depth)
        elif isinstance(parent, ast.BoolOp) or (isinstance(parent, ast.IfExp) and parent.test is not node):
            yield from self._use(parent, constants, depth)
        elif isinstance(parent, (ast.Starred, ast.YieldFrom)):
            yield Shape("list", (ANY,))

    def _attribute(self, node: ast.Attribute, constants: list[Any], depth: int) -> Shape:
        call = self._parents[node]
        if not (isinstance(call, ast.Call) and call.func is node):
            if node.attr.startswith("__"):
                return Shape("callable") if node.attr != "__class__" else ANY
            return Shape("duck", (self._one([node], constants, depth),), (node.attr,))
        given = [each for arg in call.args for each in self._members(arg)]
        constants += given
        if node.attr in ("get", "pop") and call.args and isinstance(self.constant(call.args[0]), str):
            default = [Shape(SCALARS[type(each)]) for each in given[1:] if each is not None]
            return Shape(
                "record", (default[0] if default else self._one([call], constants, depth),), (given[0],)
            )
        duck = Shape("duck", (Shape("callable", data=len(call.args)),), (node.attr,))
        return next((shape for names, shape in METHODS if node.attr in names), duck)

    def _argument(self, node: ast.AST, constants: list[Any], depth: int) -> Iterator[Shape]:
        parent = self._parents[node]
        call = self._parents[parent] if isinstance(parent, ast.keyword) else parent
        if not isinstance(call, ast.Call):
            return
        callee = last_name(call.func)
        at = next((at for at, arg in enumerate(call.args) if arg is node), -1)
        if callee == "isinstance" and at == 0 and len(call.args) == 2:
            kinds = self.constant(call.args[1])
            for kind in kinds if isinstance(kinds, tuple) else [kinds]:
                if isinstance(kind, type):
                    yield self._annotations.shape(kind, self._module.__name__)
        elif callee == "open" and at == 0:
            yield Shape("file")
        elif callee in ("callable", "wraps") or (callee in ("map", "filter", "reduce") and at == 0):
            yield Shape("callable", data=2 if callee == "reduce" else 1)
        elif callee in ("sum", "fsum", "join"):
            yield Shape("list", (STR if callee == "join" else INT,))
        elif callee in ITERATING or callee in ("map", "filter", "reduce", "next"):
            if callee == "islice" and at > 0 or callee in ("min", "max") and len(call.args) > 1:
                yield INT
            else:
                yield Shape("iterator" if callee == "next" else "list", (ANY,))
                if callee in ("sorted", "list", "reversed", "iter", "tuple"):
                    yield from self._use(call, constants, depth)
        elif callee in NUMERIC or callee in MATCHING:
            yield INT if callee in NUMERIC else STR
        elif callee == "get" and isinstance(call.func, ast.Attribute):
            yield from self._met(self._members(call.func.value), constants)
        for function in self.functions.get(callee, [])[:2]:
            names = [arg.arg for arg in function.args.args if arg.arg not in ("self", "cls")]
            name = (
                parent.arg if isinstance(parent, ast.keyword) else names[at] if 0 <= at < len(names) else ""
            )
            yield from self._shapes(self._named(function, name or ""), constants, depth)

    def _comparison(self, compare: ast.Compare, node: ast.AST, constants: list[Any]) -> Iterator[Shape]:
        if isinstance(compare.ops[0], (ast.In, ast.NotIn)) and compare.left is not node:
            constants += self._members(compare.left)
            return
        sides = [side for side in (compare.left, *compare.comparators) if side is not node]
        others = [each for side in sides for each in self._members(side)]
        yield from self._met(others, constants)
        if not others and isinstance(compare.ops[0], (ast.Lt, ast.LtE, ast.Gt, ast.GtE)):
            yield INT

    def _met(self, others: list[Any], constants: list[Any]) -> Iterator[Shape]:
        constants += others
        yield from dict.fromkeys(Shape(SCALARS[type(other)]) for other in others if other is not None)

    def _members(self, node: ast.AST) -> list[Any]:
        value = self.constant(node)
        members = list(value)[:12] if isinstance(value, (list, tuple, set, frozenset, dict)) else [value]
        return [each for each in members if type(each) in SCALARS and len(repr(each)) < 50]

    def constant(self, node: ast.AST) -> Any:
        """The value of a literal or of a global, without calling anything; else Ellipsis."""
        try:
            if isinstance(node, ast.Name):
                return vars(self._module).get(node.id, getattr(builtins, node.id, ...))
            if isinstance(node, (ast.Tuple, ast.List, ast.Set)):
                return tuple(map(self.constant, node.elts))
            if isinstance(node, ast.Attribute):
                if _name_of(node):
                    return getattr(getattr(self._module, self._around(node)[0].name), node.attr)
                return getattr(self.constant(node.value), node.attr)
            return ast.literal_eval(node)
        except Exception:
            return ...

    def nearby(self, function: Function) -> tuple[list[Any], list[str]]:
        """The constants and the regular expressions in a function, and in those that it calls."""
        callees = sorted(set(map(last_name, ast.walk(function))))
        functions = [function, *(each for name in callees for each in self.functions.get(name, [])[:2])]
        constants, patterns = [], []
        for node in (node for each in functions[:8] for line in each.body for node in ast.walk(line)):
            parent = self._parents[node]
            if not isinstance(node, (ast.Constant, ast.Name, ast.Attribute)) or isinstance(
                parent, (ast.Expr, ast.JoinedStr)
            ):
                continue
            value = self.constant(node)
            if isinstance(value, re.Pattern):
                patterns.append(value.pattern)
            elif isinstance(value, str) and _calls_re(parent):
                patterns.append(value)
            elif not isinstance(self._parents.get(parent), ast.Raise):
                constants += [each for each in self._members(node) if len(repr(each)) < 24]
        unique = {repr(each): each for each in constants if not isinstance(each, (bool, type(None)))}
        return list(unique.values()), [each for each in dict.fromkeys(patterns) if isinstance(each, str)]


def _calls_re(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).startswith("re.")


def _name_of(node: ast.AST) -> str:
    """`x` or `self.x`; empty for anything else."""
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("self", "cls"):
        return f"self.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
