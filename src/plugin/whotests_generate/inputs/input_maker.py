"""Makes arguments, objects and whole cases from the evidence there is about each parameter."""

from __future__ import annotations

import ast
import datetime
import random
from collections import defaultdict
from contextlib import suppress
from typing import Any

from ..cases.calling import Parameter, Target
from ..cases.names import free_name
from ..cases.shapes import ANY, INT, STR, UNKNOWN, Shape
from ..cases.spelling import Speller, Unspellable
from ..cases.targets import Targets
from ..cases.values import NONE, SCALARS, Call, Case, Value, collection, scalar
from . import vocabulary as words
from .objects import Objects

SIMPLE = [INT, INT, STR, STR]
ANYTHING = [
    *SIMPLE * 2,
    *[Shape(kind) for kind in ("float", "bool", "none", "bytes", "callable", "class")],
    *[
        Shape("list", (each,))
        for each in (INT, INT, INT, STR, Shape("list", (INT,)), Shape("row", (STR, INT)))
    ],
    *[Shape("dict", (STR, each)) for each in (INT, ANY)],
    *[Shape(kind, (INT,)) for kind in ("tuple", "set", "iterator")],
]


class InputMaker:
    def __init__(self, targets: Targets, speller: Speller, seed: int, edge_cases: bool) -> None:
        self.targets = targets
        self._objects = Objects(self, targets, speller)
        self.chance = random.Random(seed)
        # How far from typical the next values are: 0 for a target's first cases.
        self.variety = 1.0
        self._edge_cases = edge_cases
        # Expressions known to give an object of a class, or a closure.
        self.makers: dict[Any, list[Value]] = defaultdict(list)
        # What parameters of each name have accepted, anywhere in the module.
        self.by_name: dict[str, list[Value]] = defaultdict(list)
        self.constants: list[Any] = []
        self.patterns: list[str] = []
        self._nearby: dict[Target, tuple[list[Any], list[str]]] = {}
        self._owner: Any = None
        self._turn = 0
        # A module that imports `Decimal` or `datetime` is likely to be passed one.
        members = list(vars(targets.module).values())
        members += [each for module in members if type(module) is type(ast) for each in vars(module).values()]
        classes = dict.fromkeys(each for each in members if type(each) is type)
        self._imported = [
            Shape("instance", data=cls) for cls in classes if (cls.__module__, cls.__name__) in words.LIBRARY
        ]

    def focus(self, target: Target) -> None:
        if target not in self._nearby:
            self._nearby[target] = self.targets.clues.nearby(target.node) if target.node else ([], [])
        self.constants, self.patterns = self._nearby[target]
        self._owner = target.owner

    def sometimes(self, probability: float) -> bool:
        return self.chance.random() < probability

    def rarely(self, probability: float) -> bool:
        return self._edge_cases and self.chance.random() < probability * self.variety

    def case(self, target: Target) -> Case | None:
        self._turn = 0
        if target.owner is None:
            return Case(None, (self.call(target),))
        subject = self.subject(target.owner)
        if subject is None:
            return None
        count = self.chance.choice((0, 0, 1, 1, 2, 3, 4)) if self.variety else 0
        steps = [self.step(target.owner) for _ in range(count)]
        return Case(subject, (*steps, self.call(target)))

    def step(self, owner: Any) -> Call:
        """Methods with arguments are the likeliest to change the object."""
        first, second = (self.chance.choice(self.targets.methods[owner]) for _ in range(2))
        return self.call(first if first.parameters else second)

    def subject(self, owner: Any, depth: int = 0) -> Value | None:
        known = self.makers[owner]
        constructor = self.targets.constructor(owner) if isinstance(owner, type) else None
        if known and not self.variety:
            return known[0]
        if known and (not constructor or depth > 1 or self.sometimes(0.7)):
            return self.chance.choice(known)
        return self.call(constructor, depth + 1).value() if constructor and depth < 4 else None

    def call(self, target: Target, depth: int = 0) -> Call:
        damping = 1 + depth + len(target.parameters) // 6
        optional = self.chance.choice((0.1, 0.3, 0.6)) * self.variety / damping
        spread = 0.7 if target.own else 0.4
        chosen = [
            p
            for p in target.parameters
            if p.required or self.sometimes(spread if p.passing == "spread" else optional)
        ]
        return target.call({parameter.name: self.argument(parameter, depth) for parameter in chosen})

    def argument(self, parameter: Parameter, depth: int = 0) -> Value:
        if examples := parameter.examples:
            if not self.variety:
                return examples[0]
            # An object is far harder to invent than a number.
            if self.sometimes(0.3 if examples[0].kind in SCALARS.values() else 0.6):
                return self.chance.choice(examples)
        if parameter.accepted and self.rarely(0.3):
            return self.chance.choice(parameter.accepted)
        if parameter.passing == "spread":
            size = self.chance.choice((1, 1, 2, 2, 3))
            return collection("spread", [self._single(parameter, depth) for _ in range(size)])
        if isinstance(parameter.default, bool) and self.sometimes(0.9):
            return scalar(not parameter.default)
        value = self._single(parameter, depth)
        return (
            self._used(value, parameter.name) if depth == 0 and self.sometimes(0.4 * self.variety) else value
        )

    def _used(self, value: Value, name: str) -> Value:
        """An object of the package after some of its methods were called, such as a cart with items in it."""
        made = self.targets.by_key[value.call.target].builds if value.call else None
        if made is None or not self.targets.owns(made.__module__):
            return value
        self.targets.adopt(made)
        methods = [each for each in self.targets.methods[made] if each.parameters and "{it}." in each.form]
        methods = [each for each in methods if not isinstance(each.node, ast.AsyncFunctionDef)]
        if not methods:
            return value
        count = self.chance.choice((1, 1, 2, 3))
        steps = tuple(self.call(self.chance.choice(methods), 1) for _ in range(count))
        return Value(free_name(name, set(self.targets.names.scope)), "built", Case(value, steps))

    def _single(self, parameter: Parameter, depth: int) -> Value:
        name, free = parameter.name, parameter.annotation is UNKNOWN or not parameter.shapes
        if parameter.constants and self.sometimes(0.3 * self.variety):
            constant = self.chance.choice(parameter.constants)
            if type(constant) in (int, float) and self._edge_cases:
                constant += self.chance.choice((0, 0, 1, -1))
            if free or any(
                shape.kind not in ("list", "dict", "record", "instance") for shape in parameter.shapes
            ):
                return scalar(constant)
        if free and self.by_name[name] and self.sometimes(0.25 if parameter.shapes or self.variety else 0.7):
            return self.chance.choice(self.by_name[name])
        if name in ("other", "rhs") and self._owner and free and self.sometimes(0.6):
            return self.subject(self._owner, depth + 1) or NONE
        if self.rarely(0.12 if free else 0.03):
            return self.value(ANY, "", depth)
        shapes = [shape for shape in parameter.shapes if shape != ANY]
        if shapes:
            return self.value(self.chance.choice(shapes) if self.variety else shapes[0], name, depth)
        if words.DATE_NAME.search(name) and self.sometimes(0.8):
            return self.value(Shape("instance", data=datetime.datetime), name, depth)
        if words.CALLABLE_NAME.search(name) and self.sometimes(0.3 if name == "key" else 0.9):
            return self.value(Shape("callable"), name, depth)
        if words.PLURAL_NAME.search(name) and self.sometimes(0.7):
            return self.value(Shape("list", (ANY,)), name, depth)
        samples = words.samples_for(name)
        if samples and not self.sometimes(0.15 * self.variety) and not self.rarely(0.4):
            return self.value(Shape(SCALARS[type(samples[0])]), name, depth)
        return self.value(ANY if self.rarely(0.6) else self.chance.choice(SIMPLE), name, depth)

    def pick(self, options: list[Any]) -> Any:
        """Typical cases take the options in turn, so that their arguments differ from one another."""
        self._turn += 1
        return (
            self.chance.choice(options) if self.variety else options[(self._turn - 1) % min(len(options), 3)]
        )

    def plain(self, kind: type, name: str = "") -> Any:
        kinds = (int, float) if kind is float else (kind,)
        near = [each for each in self.constants if type(each) in kinds]
        if near and self.sometimes(0.25 * self.variety):
            return kind(self.chance.choice(near))
        if kind is str and self.patterns and self.sometimes(0.3):
            return words.matching_text(self.chance.choice(self.patterns), self.chance)
        if self.rarely(0.25):
            return kind(self.chance.choice(words.ODD_TEXTS if kind is str else words.ODD_NUMBERS))
        named = [each for each in words.samples_for(name) if type(each) in kinds]
        if named and not self.rarely(0.3):
            return kind(self.chance.choice(named) if self.variety else named[0])
        usual: list[Any] = words.WORDS if kind is str else words.NUMBERS if kind is int else words.FRACTIONS
        return self.pick(usual)

    def value(self, shape: Shape, name: str, depth: int) -> Value:
        kind, choice = shape.kind, self.chance.choice
        if kind == "any":
            if self._imported and self.sometimes(0.2 * self.variety):
                return self.value(choice(self._imported), name, depth)
            if self.targets.classes and depth < 2 and self.sometimes(0.1 * self.variety):
                return self.subject(choice(self.targets.classes), depth + 1) or NONE
            return self.value(choice(SIMPLE if depth > 2 or not self.variety else ANYTHING), name, depth)
        if kind == "union":
            some = [each for each in shape.of if each.kind != "none"] or list(shape.of)
            chosen = choice(shape.of if self.rarely(0.5) else some) if self.variety else some[0]
            return self.value(chosen, name, depth)
        if kind in ("int", "float", "str"):
            return scalar(self.plain({"int": int, "float": float, "str": str}[kind], name))
        if kind == "bytes":
            near = [each for each in self.constants if isinstance(each, bytes)]
            if near and self.sometimes(0.3):
                return scalar(choice(near))
            return scalar(self.plain(str, name).encode(errors="replace"))
        if kind in ("bool", "none"):
            return scalar(self.sometimes(0.5)) if kind == "bool" else NONE
        if kind == "callable":
            options = words.CALLABLES.get(shape.data) or words.CALLABLES[choice((None, 1, 1, 2))]
            return Value(choice(options), "other")
        if kind in ("list", "iterable", "iterator", "set", "tuple", "row", "dict", "record"):
            return self._collection(shape, name, depth + 1)
        with suppress(LookupError, Unspellable):
            return self._objects.make(shape, name, depth + 1) or NONE
        return NONE

    def _collection(self, shape: Shape, name: str, depth: int) -> Value:
        kind, of, singular = shape.kind, shape.of, name.removesuffix("s")
        # The items of one collection are mostly alike.
        if not self.rarely(0.1):
            of = tuple(
                self.chance.choice(ANYTHING if self.rarely(0.3) and depth < 3 else [INT, INT, STR])
                if each == ANY
                else each
                for each in of
            )
        if kind == "row":
            return collection("tuple", [self.value(each, "", depth) for each in of])
        if kind == "record":
            fields = [(key, each) for key, each in zip(shape.data, of) if not self.rarely(0.2)]
            return collection(
                "dict", [part for key, each in fields for part in (scalar(key), self.value(each, key, depth))]
            )
        size = self.chance.choice((0, 1, 1, 2, 3, 5) if self.rarely(0.5) else (2, 3)) if depth < 4 else 1
        if kind == "dict":
            keys = [
                scalar("abcde"[at]) if of[0] == STR and self.sometimes(0.6) else self.value(of[0], "", depth)
                for at in range(min(size, 3))
            ]
            return collection("dict", [part for key in keys for part in (key, self.value(of[1], "", depth))])
        items = [
            self.value(of[0], singular if self.variety else "", depth)
            for _ in range(size if of[0].kind in SCALARS.values() else min(size, 2))
        ]
        lazy = kind == "iterator" or (kind == "iterable" and self.rarely(0.15))
        return collection("iter" if lazy else "list" if kind == "iterable" else kind, items)
