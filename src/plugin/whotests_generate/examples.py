"""Reads calls out of source text: those in doctests, and those that existing tests were seen to make."""

from __future__ import annotations

import ast
import builtins
import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .layout import requoted
from .targets import Target, Targets
from .values import Call, Case, Value, collection, scalar


class Examples:
    """Follows one run of statements, so that a variable stands for the expression assigned to it."""

    def __init__(self, targets: Targets) -> None:
        self._targets, self._names = targets, targets.names
        self._assigned: dict[str, ast.expr] = {}
        self._steps: dict[str, list[Call]] = {}

    def cases(self, statement: ast.AST) -> Iterator[Case]:
        for node in ast.walk(statement):
            if isinstance(node, ast.Call):
                with suppress(LookupError, RecursionError):
                    yield self._case(node)
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            name = statement.targets[0].id
            self._assigned[name], self._steps[name] = self._inline(statement.value), []

    def _inline(self, node: ast.expr) -> ast.expr:
        assigned = self._assigned

        class Inline(ast.NodeTransformer):
            def visit_Name(self, name: ast.Name) -> ast.AST:
                return assigned.get(name.id, name) if isinstance(name.ctx, ast.Load) else name

        inlined: ast.expr = Inline().visit(copy.deepcopy(node))
        return inlined

    def _case(self, node: ast.Call) -> Case:
        inlined = self._inline(node)
        assert isinstance(inlined, ast.Call)
        target = self._target(inlined.func)
        if target:
            return Case(None, (self._call(target, inlined),))
        callee = inlined.func
        receiver, name = (
            (callee.value, callee.attr) if isinstance(callee, ast.Attribute) else (callee, "__call__")
        )
        subject = self._value(receiver)
        made = self._targets.by_key[subject.call.target].builds if subject.call else None
        if made is None:
            raise LookupError(name)
        call = self._call(self._targets.by_key[f"{made.__name__}.{name}"], inlined)
        earlier = self._steps.get(getattr(getattr(node.func, "value", None), "id", ""), [])
        earlier.append(call)
        return Case(subject, tuple(earlier[-5:]))

    def _resolve(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Attribute):
            return getattr(self._resolve(node.value), node.attr, None)
        name = getattr(node, "id", "")
        return self._names.scope.get(name, vars(self._targets.module).get(name))

    def _target(self, callee: ast.expr) -> Target | None:
        thing = self._resolve(callee)
        if isinstance(thing, type):
            return (
                self._targets.constructor(thing)
                if thing.__module__ == self._targets.module.__name__
                else None
            )
        for key in (
            getattr(thing, "__qualname__", None),
            getattr(callee, "attr", None),
            getattr(callee, "id", None),
        ):
            target = self._targets.by_key.get(key) if thing is not None and isinstance(key, str) else None
            if (
                target
                and target.owner is None
                and ("." in target.key or vars(self._targets.module).get(target.key) is thing)
            ):
                return target
        return None

    def _call(self, target: Target, node: ast.Call) -> Call:
        if any(isinstance(arg, ast.Starred) for arg in node.args) or any(
            not each.arg for each in node.keywords
        ):
            raise LookupError(target.key)
        call = target.bind(
            list(map(self._value, node.args)),
            {each.arg or "": self._value(each.value) for each in node.keywords},
        )
        if call is None:
            raise LookupError(target.key)
        for name, value in call.values:
            examples = next(each.examples for each in target.parameters if each.name == name)
            if value not in examples and len(value.text) < 200:
                examples.append(value)
        return call

    def _value(self, node: ast.expr) -> Value:
        if isinstance(node, (ast.Constant, ast.UnaryOp)):
            with suppress(ValueError, KeyError):
                return scalar(ast.literal_eval(node))
        if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
            return collection(type(node).__name__.lower(), map(self._value, node.elts))
        if isinstance(node, ast.Dict) and None not in node.keys:
            return collection(
                "dict", [self._value(part) for pair in zip(node.keys, node.values) for part in pair if part]
            )
        target = self._target(node.func) if isinstance(node, ast.Call) else None
        if target and isinstance(node, ast.Call):
            return self._call(target, node).value()
        for name in free_names(node):
            if not import_global(self._targets, name):
                raise LookupError(name)
        text = requoted(ast.unparse(node))
        if isinstance(node, ast.Call) and len(node.args) == 1 and not node.keywords and text.count("{") == 0:
            with suppress(ValueError, KeyError):
                return Value(
                    text, "wrap", f"{ast.unparse(node.func)}({{}})", (scalar(ast.literal_eval(node.args[0])),)
                )
        return Value(text, "other")


def free_names(tree: ast.AST) -> list[str]:
    nodes = list(ast.walk(tree))
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    bound |= {getattr(node, "arg", None) or "" for node in nodes if isinstance(node, ast.arg)}
    bound |= {getattr(node, "name", None) or "" for node in nodes if not isinstance(node, ast.alias)}
    bound |= {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    return list(
        dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and node.id not in bound)
    )


def import_global(targets: Targets, name: str) -> bool:
    """Lets tests use a name as the module under test does."""
    names, module = targets.names, targets.module
    if name not in vars(module):
        return name in names.imports or hasattr(builtins, name)
    thing = vars(module)[name]
    if type(thing) is type(module):
        alias = "" if thing.__name__ == name else f" as {name}"
        package, _, last = thing.__name__.rpartition(".")
        return names.adopt(
            name,
            f"from {package} import {last}"
            if package and last == name
            else f"import {thing.__name__}{alias}",
        )
    with suppress(LookupError):
        if getattr(thing, "__name__", None) == name:
            return names.of(thing) == name
    return names.member(module.__name__, name) == name
