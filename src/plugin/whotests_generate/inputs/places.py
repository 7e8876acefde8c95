"""Every value in a case, however deep, with the way to put another in its place."""

from __future__ import annotations

from functools import partial
from typing import Callable, NamedTuple

from ..cases.calling import Parameter, Target
from ..cases.targets import Targets
from ..cases.values import Call, Case, Value, collection, with_parts


class Place(NamedTuple):
    # None for a parameter that is not passed.
    value: Value | None
    parameter: Parameter | None
    # Gives the case with another value there, or without one.
    put: Callable[[Value | None], Case]
    removable: bool


def places(case: Case, targets: Targets) -> list[Place]:
    found: list[Place] = []

    def in_case(case: Case, put: Callable[[Case], Case]) -> None:
        def put_step(at: int, call: Call) -> Case:
            return put(case._replace(steps=(*case.steps[:at], call, *case.steps[at + 1 :])))

        if case.subject:
            in_value(case.subject, lambda subject: put(case._replace(subject=subject)))
        for at, step in enumerate(case.steps):
            in_call(step, partial(put_step, at))

    def in_value(value: Value, put: Callable[[Value], Case]) -> None:
        if value.call:
            in_call(value.call, lambda call: put(call.value()))
        elif value.kind == "built":
            in_case(value.plain, lambda inner: put(value._replace(plain=inner)))
        for at, part in enumerate(value.parts):
            put_part = partial(_put_part, value, at, put)
            found.append(Place(part, None, put_part, value.kind not in ("wrap", "file")))
            in_value(part, put_part)

    def in_call(call: Call, put: Callable[[Call], Case]) -> None:
        target, values = targets.by_key.get(call.target), dict(call.values)
        if call.on:
            in_value(call.on, lambda on: put(call._replace(on=on)))
        if target is None:
            for at, (_, each) in enumerate(call.values):
                put_value = partial(_put_value, call, at, put)
                found.append(Place(each, None, put_value, False))
                in_value(each, put_value)
            return
        for parameter in target.parameters:
            value = values.get(parameter.name)
            put_argument = partial(_put_argument, target, call, parameter, put)
            found.append(Place(value, parameter, put_argument, bool(value) and not parameter.required))
            if value:
                in_value(value, put_argument)

    in_case(case, lambda same: same)
    return found


def _put_part(whole: Value, at: int, put: Callable[[Value], Case], new: Value | None) -> Case:
    if new:
        return put(with_parts(whole, [*whole.parts[:at], new, *whole.parts[at + 1 :]]))
    width = 2 if whole.kind == "dict" else 1
    start = at - at % width
    return put(with_parts(whole, whole.parts[:start] + whole.parts[start + width :]))


def _put_value(call: Call, at: int, put: Callable[[Call], Case], new: Value | None) -> Case:
    name, old = call.values[at]
    return put(call._replace(values=(*call.values[:at], (name, new or old), *call.values[at + 1 :])))


def _put_argument(
    target: Target, call: Call, parameter: Parameter, put: Callable[[Call], Case], new: Value | None
) -> Case:
    values = {name: value for name, value in call.values if name != parameter.name}
    if new:
        alone = parameter.passing == "spread" and new.kind != "spread"
        values[parameter.name] = collection("spread", [new]) if alone else new
    return put(target.call(values, call.on))
