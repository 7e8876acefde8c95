"""Small changes to a case: at random, or towards what the code compared its input with."""

from __future__ import annotations

from typing import Any

from ..cases.calling import Target
from ..cases.shapes import ANY
from ..cases.values import SCALARS, SEQUENCES, Call, Case, Value, collection, scalar
from .input_maker import InputMaker
from .places import Place, places

LONGEST_TEXT = 60
# Values of these kinds are replaced whole, and not changed a little.
OPAQUE = ("other", "call", "wrap", "file", "none")


class Variations:
    def __init__(self, input_maker: InputMaker) -> None:
        self._input_maker, self._targets, self._chance = input_maker, input_maker.targets, input_maker.chance

    def vary(self, case: Case, target: Target, compared: list[tuple[Any, Any]]) -> Case:
        for _ in range(self._chance.choice((1, 1, 1, 2, 3))):
            if case.subject and self._input_maker.sometimes(0.35):
                case = self._vary_steps(case, target)
                continue
            spots = places(case, self._targets)
            solves = compared and self._input_maker.sometimes(0.3)
            solved = self._solve(spots, *self._chance.choice(compared)) if solves else None
            if solved or spots:
                case = solved or self._vary_place(self._chance.choice(spots), spots)
        return case

    def _vary_steps(self, case: Case, target: Target) -> Case:
        *before, last = case.steps
        at, roll = self._chance.randint(0, len(before)), self._chance.random()
        if roll < 0.2:
            return case._replace(subject=self._input_maker.subject(target.owner) or case.subject)
        if roll < 0.35 and before:
            del before[at - 1]
        elif len(before) < 6:
            step = self._chance.choice(case.steps) if roll < 0.5 else self._input_maker.step(target.owner)
            before.insert(at, self.borrow(step, case) if self._input_maker.sometimes(0.5) else step)
        return case._replace(steps=(*before, last))

    def borrow(self, call: Call, case: Case) -> Call:
        """Passes a value that the case already holds, such as a key that was stored."""
        values = (place.value for place in places(case, self._targets))
        held = [value for value in values if value and value.kind in ("int", "str", "built")]
        if not held or not call.values or call.values[0][1].kind == "spread":
            return call
        return call._replace(values=((call.values[0][0], self._chance.choice(held)), *call.values[1:]))

    def _vary_place(self, place: Place, spots: list[Place]) -> Case:
        value, input_maker, roll = place.value, self._input_maker, self._chance.random()
        if place.parameter and (value is None or roll < (0.8 if value.kind in OPAQUE else 0.35)):
            return place.put(input_maker.argument(place.parameter))
        if value is None or (place.removable and roll > 0.88):
            return place.put(None)
        if roll < 0.48 and value.kind != "spread":
            others = (spot.value for spot in spots)
            alike = [each for each in others if each and each.kind == value.kind and each != value]
            if alike and roll > 0.3:
                return place.put(self._chance.choice(alike))
            if input_maker.rarely(0.15):
                return place.put(input_maker.value(ANY, "", 1))
        return place.put(self._nudge(value))

    def _nudge(self, value: Value) -> Value:
        input_maker, choice, plain = self._input_maker, self._chance.choice, value.plain
        if value.kind == "bool":
            return scalar(not plain)
        if value.kind in ("int", "float"):
            options = [plain + 1, plain - 1, plain + 2, plain * 2, plain * 10, input_maker.plain(type(plain))]
            number = choice([*options, -plain, 0, plain + 0.5] if input_maker.rarely(0.4) else options)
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
            if value.kind != "spread" and input_maker.rarely(0.15):
                kind = choice(("list", "tuple", "iter"))
                return collection(kind, parts if input_maker.sometimes(0.7) else [])
            if len(parts) > 1 and input_maker.sometimes(0.25):
                self._chance.shuffle(parts)
            elif len(parts) < 9:
                item = choice(parts) if parts else scalar(1)
                at = self._chance.randint(0, len(parts))
                parts.insert(at, self._nudge(item) if input_maker.sometimes(0.7) else item)
            return collection(value.kind, parts)
        if value.kind == "built":
            steps = value.plain.steps
            return value._replace(plain=value.plain._replace(steps=(*steps[-6:], choice(steps))))
        return value if value.kind in ("call", "wrap", "file") else input_maker.value(ANY, "", 1)

    def _text(self, text: str) -> str:
        chance, input_maker = self._chance, self._input_maker
        near = [each for each in input_maker.constants if isinstance(each, str)]
        piece = chance.choice(near if near and input_maker.sometimes(0.6) else " -_./:,=1A\n\"'\\%(<")
        piece = input_maker.plain(str) if input_maker.sometimes(0.25) else piece
        start = chance.randint(0, len(text))
        end = chance.randint(start, len(text))
        head, tail = text[:start], text[end:]
        options = [text + piece, piece + text, head + piece + text[start:], input_maker.plain(str), piece]
        options += [head + piece + tail, head + tail, text + piece + text, text.upper(), piece + text + piece]
        return chance.choice(options)[:LONGEST_TEXT]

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
        may_be_length = numbers and type(wanted) is int and wanted >= 0
        for place, value in filled:
            if value.kind in SCALARS.values() and value.plain == had:
                return place.put(scalar(wanted))
            if may_be_length and wanted <= 300 and value.kind == "str" and len(value.plain) == had:
                if wanted >= 40:
                    return place.put(Value(f'"a" * {wanted}', "other"))
                return place.put(scalar(((value.plain or "a") * wanted)[:wanted]))
            if may_be_length and wanted <= 12 and value.kind in SEQUENCES and len(value.parts) == had:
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
