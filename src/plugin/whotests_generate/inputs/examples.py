"""Reads calls out of source text: those in doctests, and those that existing tests were seen to make."""

from __future__ import annotations

import ast
import builtins
import doctest
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..cases.calling import Target
from ..cases.formatting import requoted
from ..cases.names import free_name
from ..cases.probes import last_name
from ..cases.shapes import UNKNOWN
from ..cases.targets import Targets
from ..cases.values import SCALARS, Call, Case, Value, collection, scalar, wrapped

MOST_BORROWED = 10


class Examples:
    """Follows one run of statements, so that a variable stands for what was assigned and done to it."""

    def __init__(self, targets: Targets) -> None:
        self._targets, self._names = targets, targets.names
        self._assigned: dict[str, Value] = {}
        self._steps: dict[str, list[Call]] = {}

    def cases(self, statement: ast.AST) -> Iterator[Case]:
        for node in ast.walk(statement):
            if isinstance(node, ast.Call):
                with suppress(LookupError):
                    yield self._case(node)
        value = getattr(statement, "value", None)
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            name = statement.targets[0].id
            try:
                self._assigned[name], self._steps[name] = self._value(statement.value), []
            except LookupError:
                self._assigned.pop(name, None)
        elif isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
            with suppress(LookupError):
                self._steps[getattr(value.func.value, "id", "")].append(self._step(value, value.func))

    def variable(self, name: str) -> Value:
        value, steps = self._assigned[name], tuple(self._steps[name][-6:])
        if value.kind == "built" or not steps:
            return value
        return Value(free_name(name.lower(), set(self._names.scope)), "built", Case(value, steps))

    def _case(self, node: ast.Call) -> Case:
        target, callee = self._target(node.func), node.func
        if target:
            return Case(None, (self._call(target, node),))
        receiver, name = (
            (callee.value, callee.attr) if isinstance(callee, ast.Attribute) else (callee, "__call__")
        )
        variable = getattr(receiver, "id", "")
        subject = self._assigned[variable] if variable else self._value(receiver)
        earlier = [step for step in self._steps.get(variable, []) if step.target][-4:]
        return Case(subject, (*earlier, self._call(self._method(subject, name), node)))

    def _method(self, subject: Value, name: str) -> Target:
        made = self._targets.by_key[subject.call.target].builds if subject.call else None
        return self._targets.by_key[f"{made.__name__ if made else ''}.{name}"]

    def _step(self, node: ast.Call, callee: ast.Attribute) -> Call:
        with suppress(LookupError):
            subject = self._assigned[getattr(callee.value, "id", "")]
            return self._call(self._method(subject, callee.attr), node)
        form, values = self._arguments(node)
        return Call("", f"{{it}}.{callee.attr}({form})", tuple(("value", each) for each in values))

    def _arguments(self, node: ast.Call) -> tuple[str, list[Value]]:
        if any(not each.arg for each in node.keywords):
            raise LookupError("**")
        labels = [""] * len(node.args) + [f"{each.arg}=" for each in node.keywords]
        values = [self._nested(each) for each in (*node.args, *(each.value for each in node.keywords))]
        return ", ".join(f"{label}{{{at}}}" for at, label in enumerate(labels)), values

    def _resolve(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Attribute):
            return getattr(self._resolve(node.value), node.attr, None)
        name = getattr(node, "id", "")
        found = self._names.scope.get(name, vars(self._targets.module).get(name))
        return None if name in self._assigned else found

    def _target(self, callee: ast.expr) -> Target | None:
        thing, module = self._resolve(callee), self._targets.module
        if isinstance(thing, type):
            return self._targets.constructor(thing) if thing.__module__ == module.__name__ else None
        name = last_name(callee)
        owner = self._resolve(callee.value) if isinstance(callee, ast.Attribute) else None
        key = f"{owner.__name__}.{name}" if isinstance(owner, type) else name
        target = self._targets.by_key.get(key) if key != name or vars(module).get(name) is thing else None
        return target if target and target.owner is None else None

    def _call(self, target: Target, node: ast.Call) -> Call:
        keywords = {each.arg or "": self._value(each.value) for each in node.keywords}
        call = None if "" in keywords else target.bind(list(map(self._value, node.args)), keywords)
        if call is None:
            raise LookupError(target.key)
        for name, value in call.values:
            examples = next(each.examples for each in target.parameters if each.name == name)
            if value not in examples and len(value.text) < 200:
                examples.append(value)
        return call

    def _nested(self, node: ast.expr) -> Value:
        """A value inside another must be one expression."""
        value = self._value(node)
        if value.kind == "built" or (value.call and Case(None, (value.call,)).built()):
            raise LookupError(value.text)
        return value

    def _value(self, node: ast.expr) -> Value:
        if isinstance(node, ast.Name) and node.id in self._assigned:
            return self.variable(node.id)
        if isinstance(node, (ast.Constant, ast.UnaryOp)):
            with suppress(ValueError, KeyError):
                return scalar(ast.literal_eval(node))
        if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
            return collection(type(node).__name__.lower(), map(self._nested, node.elts))
        if isinstance(node, ast.Dict) and None not in node.keys:
            parts = [part for pair in zip(node.keys, node.values) for part in pair if part]
            return collection("dict", map(self._nested, parts))
        if isinstance(node, ast.Call):
            target = self._target(node.func)
            if target:
                return self._call(target, node).value()
            if re.fullmatch(r"[\w.]+", ast.unparse(node.func)) and (node.args or node.keywords):
                form, values = self._arguments(node)
                return wrapped(f"{self._source(node.func)}({form})", *values)
        return Value(self._source(node), "other")

    def _source(self, node: ast.expr) -> str:
        names = free_names(node)
        unknown = [name for name in names if name in self._assigned or not import_global(self._targets, name)]
        if unknown or isinstance(node, ast.Starred):
            raise LookupError(unknown)
        return requoted(ast.unparse(node))


def borrow_examples(targets: Targets) -> None:
    """A package's doctests tend to give an object the name that its parameters have: `>>> env = ...`."""
    parameters = [
        each
        for target in targets.tested
        for each in target.parameters
        if each.required
        and (each.annotation is UNKNOWN or each.shapes[0].kind == "instance")
        and all(example.kind in ("wrap", "built", "other", "call") for example in each.examples)
    ]
    found: dict[str, list[Value]] = {each.name: [] for each in parameters}
    assigns = re.compile(f">>> ({'|'.join(found)}) = [A-Za-z]")
    for text in _package_docstrings(targets) if found else ():
        names = [name for name in dict.fromkeys(assigns.findall(text)) if len(found[name]) < MOST_BORROWED]
        examples = Examples(targets)
        with suppress(ValueError, SyntaxError, LookupError):
            for example in doctest.DocTestParser().get_examples(text)[:8] if names else ():
                for statement in ast.parse(example.source).body:
                    list(examples.cases(statement))
            for name in names:
                value = examples.variable(name)
                if (
                    value not in found[name]
                    and value.kind not in SCALARS.values()
                    and len(repr(value)) < 2500
                ):
                    found[name].append(value)
    for parameter in parameters:
        parameter.examples += [each for each in found[parameter.name] if each not in parameter.examples]


def _package_docstrings(targets: Targets) -> Iterator[str]:
    """The nearest modules first."""
    own = targets.module.__name__.split(".")
    names = filter(targets.owns, list(sys.modules))
    for name in sorted(names, key=lambda name: -sum(a == b for a, b in zip(own, name.split(".")))):
        for member in list(vars(sys.modules[name]).values()):
            with suppress(Exception):
                if member.__module__ == name and isinstance(member.__doc__, str):
                    yield member.__doc__


def free_names(tree: ast.AST) -> list[str]:
    nodes = list(ast.walk(tree))
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {getattr(node, "name", None) or "" for node in nodes if not isinstance(node, ast.alias)}
    bound |= {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    names = dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name))
    return [name for name in names if name not in bound]


def import_global(targets: Targets, name: str) -> bool:
    """Lets tests use a name as the module under test does."""
    names, module = targets.names, targets.module
    if name not in vars(module):
        return name in names.imports or hasattr(builtins, name)
    thing = vars(module)[name]
    if type(thing) is type(module):
        package, _, last = thing.__name__.rpartition(".")
        plain = f"import {thing.__name__}" + (f" as {name}" if thing.__name__ != name else "")
        return names.adopt(name, f"from {package} import {last}" if package and last == name else plain)
    with suppress(LookupError):
        if getattr(thing, "__name__", None) == name:
            return names.of(thing) == name
    return names.member(module.__name__, name) == name
