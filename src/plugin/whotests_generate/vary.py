"""Small changes to a case: at random, towards what the code compared its input with, or towards less."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable, NamedTuple

from . import vocabulary as words
from .invent import Inventor
from .shapes import ANY
from .targets import Parameter, Target, Targets
from .values import SCALARS, SEQUENCES, Call, Case, Value, collection, literal, scalar, with_parts

LONGEST_TEXT = 60


class Place(NamedTuple):
    """A value somewhere in a case. `put` gives the case with another there, or without it."""

    value: Value | None
    parameter: Parameter | None
    put: Callable[[Value | None], Case]
    removable: bool


def places(case: Case, targets: Targets) -> list[Place]:
    found: list[Place] = []

    def in_value(value: Value, put: Callable[[Value], Case]) -> None:
        if value.call:
            in_call(value.call, lambda call: put(call.value()))
        width = 2 if value.kind == "dict" else 1
        for at, part in enumerate(value.parts):

            def put_part(new: Value | None, at: int = at) -> Case:
                start = at - at % width
                parts = [*value.parts[:at], new, *value.parts[at + 1 :]] if new else []
                return put(
                    with_parts(value, parts if new else value.parts[:start] + value.parts[start + width :])
                )

            found.append(Place(part, None, put_part, value.kind not in ("wrap", "file")))
            in_value(part, put_part)

    def in_call(call: Call, put: Callable[[Call], Case]) -> None:
        target, values = targets.by_key.get(call.target), dict(call.values)
        if target is None:
            return
        if call.on:
            in_value(call.on, lambda on: put(call._replace(on=on)))
        for parameter in target.parameters:

            def put_argument(new: Value | None, parameter: Parameter = parameter) -> Case:
                others = {name: value for name, value in values.items() if name != parameter.name}
                if new and parameter.passing == "spread" and new.kind != "spread":
                    new = collection("spread", [new])
                return put(target.call({**others, parameter.name: new} if new else others, call.on))

            value = values.get(parameter.name)
            found.append(Place(value, parameter, put_argument, bool(value) and not parameter.required))
            if value:
                in_value(value, put_argument)

    if case.subject:
        in_value(case.subject, lambda subject: case._replace(subject=subject))
    for at, step in enumerate(case.steps):
        in_call(
            step, lambda call, at=at: case._replace(steps=(*case.steps[:at], call, *case.steps[at + 1 :]))
        )  # type: ignore[misc]
    return found


class Variations:
    def __init__(self, inventor: Inventor) -> None:
        self._inventor, self._targets, self._chance = inventor, inventor.targets, inventor.chance

    def vary(self, case: Case, target: Target, compared: list[tuple[Any, Any]]) -> Case:
        for _ in range(self._chance.choice((1, 1, 1, 2, 3))):
            if case.subject and self._inventor.sometimes(0.35):
                case = self._vary_steps(case, target)
                continue
            spots = places(case, self._targets)
            solved = (
                self._solve(spots, *self._chance.choice(compared))
                if compared and self._inventor.sometimes(0.3)
                else None
            )
            if solved or spots:
                case = solved or self._vary_place(self._chance.choice(spots), spots)
        return case

    def _vary_steps(self, case: Case, target: Target) -> Case:
        *before, last = case.steps
        at, roll = self._chance.randint(0, len(before)), self._chance.random()
        if roll < 0.2:
            return case._replace(subject=self._inventor.subject(target.owner) or case.subject)
        if roll < 0.35 and before:
            del before[at - 1]
        elif len(before) < 6:
            step = self._chance.choice(case.steps) if roll < 0.5 else self._inventor.step(target.owner)
            before.insert(at, self.borrow(step, case) if self._inventor.sometimes(0.5) else step)
        return case._replace(steps=(*before, last))

    def borrow(self, call: Call, case: Case) -> Call:
        """Passes a value that the case already holds, such as a key that was stored."""
        held = [
            place.value
            for place in places(case, self._targets)
            if place.value and place.value.kind in ("int", "str")
        ]
        if not held or not call.values or call.values[0][1].kind == "spread":
            return call
        return call._replace(values=((call.values[0][0], self._chance.choice(held)), *call.values[1:]))

    def _vary_place(self, place: Place, spots: list[Place]) -> Case:
        value, inventor, roll = place.value, self._inventor, self._chance.random()
        if place.parameter and (value is None or roll < 0.35):
            return place.put(inventor.argument(place.parameter))
        if value is None or (place.removable and roll > 0.88):
            return place.put(None)
        if roll < 0.48 and value.kind != "spread":
            alike = [
                each.value
                for each in spots
                if each.value and each.value.kind == value.kind and each.value != value
            ]
            if alike and roll > 0.3:
                return place.put(self._chance.choice(alike))
            if inventor.rarely(0.15):
                return place.put(inventor.value(ANY, "", 1))
        return place.put(self._nudge(value))

    def _nudge(self, value: Value) -> Value:
        inventor, choice, plain = self._inventor, self._chance.choice, value.plain
        if value.kind == "bool":
            return scalar(not plain)
        if value.kind in ("int", "float"):
            options = [plain + 1, plain - 1, plain + 2, plain * 2, plain * 10, inventor.plain(type(plain))]
            number = choice([*options, -plain, 0, plain + 0.5] if inventor.rarely(0.4) else options)
            return scalar(round(number, 6)) if abs(number) < 1e12 else value
        if value.kind == "str":
            return scalar(self._text(plain))
        if value.kind == "bytes":
            return scalar(self._text(plain.decode("latin-1")).encode("latin-1", "replace"))
        if value.kind == "dict":
            key, item = value.parts[-2:] or (scalar("a"), scalar(1))
            return collection("dict", [*value.parts, self._nudge(key), self._nudge(item)])
        if value.kind in SEQUENCES:
            parts = list(value.parts)
            if value.kind != "spread" and inventor.rarely(0.15):
                return collection(choice(("list", "tuple", "iter")), parts if inventor.sometimes(0.7) else [])
            if len(parts) > 1 and inventor.sometimes(0.25):
                self._chance.shuffle(parts)
            elif len(parts) < 9:
                item = choice(parts) if parts else scalar(1)
                parts.insert(
                    self._chance.randint(0, len(parts)),
                    self._nudge(item) if inventor.sometimes(0.7) else item,
                )
            return collection(value.kind, parts)
        return value if value.kind in ("call", "wrap", "file") else inventor.value(ANY, "", 1)

    def _text(self, text: str) -> str:
        chance, inventor = self._chance, self._inventor
        near = [each for each in inventor.constants if isinstance(each, str)]
        piece = (
            chance.choice(near) if near and inventor.sometimes(0.6) else chance.choice(" -_./:,=1A\n\"'\\%(<")
        )
        piece = inventor.plain(str) if inventor.sometimes(0.25) else piece
        start = chance.randint(0, len(text))
        end = chance.randint(start, len(text))
        options = [
            text + piece,
            piece + text,
            text[:start] + piece + text[start:],
            inventor.plain(str),
            piece,
        ]
        options += [text[:start] + piece + text[end:], text[:start] + text[end:], text + piece + text]
        return chance.choice([*options, text.upper(), piece + text + piece])[:LONGEST_TEXT]

    def _solve(self, spots: list[Place], left: Any, right: Any) -> Case | None:
        """Changes the input that one side of a comparison seems to come from, so that it meets the other."""
        chance = self._chance
        had, wanted = (left, right) if chance.random() < 0.7 else (right, left)
        if isinstance(wanted, tuple):
            wanted = chance.choice(wanted)
        filled = [(place, place.value) for place in spots if place.value]
        chance.shuffle(filled)
        numbers = type(had) in (int, float) and type(wanted) in (int, float) and abs(wanted) + abs(had) < 1e15
        if numbers:
            wanted += chance.choice((0, 0, 1, -1))
        for place, value in filled:
            if value.kind in SCALARS.values() and value.plain == had:
                return place.put(scalar(wanted))
            if (
                numbers
                and type(wanted) is int
                and 0 <= wanted <= 300
                and value.kind == "str"
                and len(value.plain) == had
            ):
                unit = value.plain or "a"
                return place.put(
                    scalar((unit * (wanted + 1))[:wanted])
                    if wanted < 40
                    else Value(f'"a" * {wanted}', "other")
                )
            if (
                numbers
                and type(wanted) is int
                and 0 <= wanted <= 12
                and value.kind in SEQUENCES
                and len(value.parts) == had
            ):
                return place.put(collection(value.kind, ((value.parts or (scalar(1),)) * 13)[:wanted]))
            if value.kind == "str" and isinstance(had, str) and isinstance(wanted, str) and had:
                at = value.plain.lower().find(had.lower())
                if at >= 0:
                    return place.put(scalar(value.plain[:at] + wanted + value.plain[at + len(had) :]))
        for place, value in filled:
            if numbers and value.kind in ("int", "float"):
                scaled = value.plain * wanted / had if had and chance.random() < 0.4 else None
                moved = value.plain + (wanted - had) * chance.choice((1, 1, -1)) if scaled is None else scaled
                return place.put(scalar(round(moved, 6) if value.kind == "float" else round(moved)))
            if value.kind == SCALARS[type(wanted)]:
                return place.put(scalar(wanted))
        return None

    def simpler(self, case: Case) -> Iterator[Case]:
        """Cases that a reader would prefer, the largest gains first."""
        for at in range(len(case.steps) - 1):
            yield case._replace(steps=case.steps[:at] + case.steps[at + 1 :])
        spots = places(case, self._targets)
        yield from (place.put(None) for place in spots if place.removable and place.parameter)
        for place in spots:
            value = place.value
            if value is None:
                continue
            typical = (
                [*place.parameter.examples[:1], *place.parameter.accepted[:1]] if place.parameter else []
            )
            yield from (place.put(each) for each in typical if oddness(each) < oddness(value))
            if value.kind in ("tuple", "iter", "set") and place.parameter:
                yield place.put(collection("list", value.parts))
            if len(value.parts) > (4 if value.kind == "dict" else 3):
                yield place.put(with_parts(value, value.parts[: len(value.parts) // 4 * 2]))
            if place.removable and not place.parameter and oddness(value) > 12:
                yield place.put(None)
            if (
                value.kind == "str"
                and value.plain not in NATURAL
                and value.plain not in self._inventor.constants
            ):
                text, third = value.plain, max(len(value.plain) // 3, 1)
                options = [
                    "apple",
                    "hello world",
                    text[third:],
                    text[:-third],
                    text[:third] + text[2 * third :],
                ]
                yield from (place.put(scalar(each)) for each in options[: 5 if len(text) > 4 else 2])
            elif not place.parameter and not place.removable and oddness(value) > 12:
                yield place.put(literal(1))


NATURAL = {*words.WORDS, *words.ODD_TEXTS, *(each for _, samples in words.BY_NAME for each in samples)}


def oddness(value: Value) -> int:
    """How much a value costs its reader."""
    if value.kind == "str":
        return 3 if value.plain in NATURAL else 4 + len(value.text)
    if value.call:
        return (
            8
            + sum(4 + oddness(each) for _, each in value.call.values)
            + (oddness(value.call.on) if value.call.on else 0)
        )
    if value.parts:
        mixed = (
            len({part.kind for part in value.parts[value.kind == "dict" :: 1 + (value.kind == "dict")]}) > 1
        )
        return (
            {"list": 1, "wrap": 20, "iter": 8}.get(value.kind, 3) + 8 * mixed + sum(map(oddness, value.parts))
        )
    return len(value.text) + (3 if value.kind in ("bytes", "none", "bool") else 0)
