"""Checks on a value of any shape: JSON, a template's context, or what a function returned."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

from ...cases.values import quoted
from ..arranging.things import LABELS, attributes_of
from ..session.script import Check
from .terms import Terms

_DEEPEST = 3
_SMALL = 4
_MOST_ITEMS = 200


def checks_of(
    terms: Terms, left: str, value: Any, key: str = "", needs: tuple[str, ...] = (), depth: int = 0
) -> list[Check]:
    if not isinstance(value, (dict, list, tuple)) and (check := terms.equal(left, value, key, needs)):
        return [check]
    if depth > _DEEPEST or isinstance(value, (str, bytes, type)):
        return []
    if isinstance(value, dict):
        parts = [
            (f"{left}[{quoted(name)}]", each, name) for name, each in value.items() if isinstance(name, str)
        ]
        checks = _of_parts(terms, parts, needs, depth)
        is_whole = [check.left for check in checks] == [part[0] for part in parts] and len(parts) == len(
            value
        ) <= _SMALL
        if is_whole and all(check.needs == needs for check in checks):
            items = ", ".join(f"{quoted(part[2])}: {check.right}" for part, check in zip(parts, checks))
            return [
                Check(
                    left, "==", f"{{{items}}}", needs, bool(depth) and all(each.is_spare for each in checks)
                )
            ]
        return checks
    model = terms.project.model_of(type(value))
    if model or dataclasses.is_dataclass(value) or hasattr(type(value), "__fields_set__"):
        attributes = attributes_of(value, model).items()
        return _of_parts(terms, [(f"{left}.{name}", each, name) for name, each in attributes], needs, depth)
    if isinstance(value, Iterable) and hasattr(value, "__getitem__") and not hasattr(value, "keys"):
        first = [item for item, _ in zip(value, range(_MOST_ITEMS))]
        return _of_list(terms, left if type(value) is list else f"list({left})", first, key, needs, depth)
    return []


def _of_parts(
    terms: Terms, parts: list[tuple[str, Any, str]], needs: tuple[str, ...], depth: int
) -> list[Check]:
    return [
        check for left, value, key in parts for check in checks_of(terms, left, value, key, needs, depth + 1)
    ]


def _of_list(
    terms: Terms, left: str, items: list[Any], key: str, needs: tuple[str, ...], depth: int
) -> list[Check]:
    if not items:
        return [Check(left, "==", "[]", needs, depth > 1)]
    each = [terms.equal("", item, key) for item in items]
    if all(each):
        written = [check for check in each if check]
        is_spare = depth > 0 and all(check.is_spare for check in written)
        more = tuple(line for check in written for line in check.needs)
        right = f"[{', '.join(check.right for check in written)}]"
        absent = Check(written[0].right, "not in", left, needs)
        return [Check(left, "==", right, (*needs, *more), is_spare, None if is_spare else absent)]
    checks = []
    for name in (*LABELS, "id") if terms.project.is_isolated else ("id", *LABELS):
        values = [item.get(name) if isinstance(item, dict) else getattr(item, name, None) for item in items]
        own = [terms.own(value, name) for value in values]
        if known := [found[0] for found in own if found and not found[1]]:
            picked = f"item[{quoted(name)}]" if isinstance(items[0], dict) else f"item.{name}"
            iterable = left.removeprefix("list(")[:-1] if left.startswith("list(") else left
            column = f"[{picked} for item in {iterable}]"
            absent = Check(known[0], "not in", column, needs)
            if len(known) == len(items) and terms.project.is_isolated:
                checks.append(Check(column, "==", f"[{', '.join(known)}]", needs, False, absent))
            else:
                checks.append(Check(known[0], "in", column, needs, False, absent))
            break
    if terms.project.is_isolated or depth > 1:
        checks.append(Check(f"len({left})", "==", str(len(items)), needs, bool(checks) or depth > 1))
        first = checks_of(terms, f"{left}[0]", items[0], key, needs, depth + 1)
        checks += [check._replace(is_spare=check.is_spare or len(checks) > 1) for check in first]
    return checks
