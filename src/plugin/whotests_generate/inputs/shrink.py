"""Makes a case easier to read, for as long as it still does its job."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Callable

from ..cases.values import Case, Value, collection, scalar, with_parts
from ..running.case_runner import CaseRunner
from . import vocabulary as words
from .places import Place, places

NATURAL = {*words.WORDS, *words.ODD_TEXTS, *(each for _, samples in words.BY_NAME for each in samples)}
# Above this `reading_cost`, try to leave the value out.
HARD_TO_READ = 12


def shrink(case_runner: CaseRunner, case: Case, still: Callable[[Case], bool], most_tries: int) -> Case:
    tried, typed = {case.text()}, case_runner.is_well_typed(case)
    # After each gain it goes on from the same position, since what came before has been tried.
    position = 0
    while len(tried) < most_tries:
        for position, other in enumerate(list(_simpler(case, case_runner))[position:], position):  # noqa: B020
            text = other.text()
            if text in tried or len(tried) >= most_tries:
                continue
            tried.add(text)
            if still(other) and (not typed or case_runner.is_well_typed(other)):
                case, position = other, max(position - 1, 0)
                break
        else:
            break
    return case


def _simpler(case: Case, case_runner: CaseRunner) -> Iterator[Case]:
    """The largest gains first."""
    for at in range(len(case.steps) - 1):
        yield case._replace(steps=case.steps[:at] + case.steps[at + 1 :])
    spots = places(case, case_runner.targets)[:40]
    yield from (place.put(None) for place in spots if place.removable and place.parameter)
    for place in spots:
        if place.value:
            yield from map(place.put, _simpler_values(place, place.value))


def _simpler_values(place: Place, value: Value) -> Iterator[Value | None]:
    parameter = place.parameter
    typical = [*parameter.examples[:1], *parameter.accepted[:2]] if parameter else []
    yield from (each for each in typical if reading_cost(each) < reading_cost(value))
    if value.kind == "built":
        inner: Case = value.plain
        for at in range(len(inner.steps)):
            steps = inner.steps[:at] + inner.steps[at + 1 :]
            yield value._replace(plain=inner._replace(steps=steps)) if steps else inner.subject
    if value.kind in ("tuple", "iter", "set") and parameter:
        yield collection("list", value.parts)
    if len(value.parts) > (4 if value.kind == "dict" else 3):
        yield with_parts(value, value.parts[: len(value.parts) // 4 * 2])
    if place.removable and not parameter and reading_cost(value) > HARD_TO_READ:
        yield None
    if value.kind in ("str", "bytes") and value.plain not in NATURAL:
        text, third = value.plain, max(len(value.plain) // 3, 1)
        plain = ["apple", "hello world"] if value.kind == "str" else [b"abc"]
        cuts = [text[third:], text[:-third], text[:third] + text[2 * third :]] if len(text) > 4 else []
        is_word = value.kind == "str" and re.fullmatch(r"[A-Za-z][a-z_]+", text)
        yield from (scalar(each) for each in (plain if is_word else plain + cuts) if each != text)
    elif value.kind not in ("spread", "call", "built") and reading_cost(value) > HARD_TO_READ:
        yield from (scalar(1), scalar("apple"))


def reading_cost(value: Value) -> int:
    """How hard a value is to read."""
    if value.kind == "str":
        return 3 if value.plain in NATURAL else 4 + len(value.text)
    if value.kind == "built":
        subject, steps = value.plain
        return 10 + reading_cost(subject) + sum(reading_cost(step.value()) for step in steps)
    if value.call:
        receiver = reading_cost(value.call.on) if value.call.on else 0
        return 8 + receiver + sum(4 + reading_cost(each) for _, each in value.call.values)
    if value.parts:
        items = value.parts[1::2] if value.kind == "dict" else value.parts
        mixed = len({item.kind for item in items}) > 1 and value.kind != "tuple"
        own = {"list": 1, "wrap": 12, "iter": 8}.get(value.kind, 3)
        return own + 10 * mixed + sum(map(reading_cost, value.parts))
    return len(value.text) + {"bytes": 3, "none": 3, "bool": 3, "other": 10}.get(value.kind, 0)
