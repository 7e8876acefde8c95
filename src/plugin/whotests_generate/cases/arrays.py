"""Small, valid arrays and tables, for libraries whose constructors cannot be given any value."""

from __future__ import annotations

import re
from typing import Any, Callable

from .names import Names
from .values import Value

FLOATS = ["[1.0, 2.0, 4.0]", "[0.5, -1.5, 3.0]", "[2.0, 3.0, 0.0]", "[[1.0, 2.0], [3.0, 5.0]]", "[2.5]"]
INTS = ["[1, 2, 4]", "[5, -1, 3]", "[2, 3, 0]", "[[1, 2], [3, 5]]", "[2]"]
BOOLS = ["[True, False, True]", "[False, False, True]", "[True, True, True]"]
TABLES = ['{"a": [1, 2, 4], "b": [0.5, 1.5, 3.0]}', '{"name": ["x", "y", "x"], "value": [1, 2, 4]}']
ALIASES = {"numpy": "np", "pandas": "pd"}
#: `ndarray([2, 3])` and `Tensor(2, 3)` take a shape, and hold whatever was in memory.
TAKE_A_SHAPE = {("numpy", "ndarray"), ("torch", "Tensor")}


def _kinds(cls: type) -> set[tuple[str, str]]:
    return {(base.__module__.partition(".")[0], base.__name__) for base in cls.__mro__}


def takes_a_shape(cls: type) -> bool:
    """Whether calling the class may give uninitialised memory. Subclasses often pass a shape on."""
    return not TAKE_A_SHAPE.isdisjoint(_kinds(cls))


def array_of(cls: type, hint: str, names: Names, pick: Callable[[list[Any]], Any]) -> Value | None:
    """`hint` is the text of the annotation's arguments, which may name a dtype. None for other classes."""
    kinds = _kinds(cls)
    dtype = re.search(r"numpy\.(u?int|bool|float)(\d*)", hint)
    items = {"int": INTS, "uint": INTS[::2], "bool": BOOLS}.get(dtype[1] if dtype else "", FLOATS)
    is_array_like = cls.__module__.startswith("numpy._typing")
    if ("numpy", "ndarray") in kinds or is_array_like:
        numpy = module_named("numpy", names)
        sized = f", dtype={numpy}.{dtype[1]}{dtype[2]}" if dtype and dtype[2] else ""
        view = "" if is_array_like or cls.__name__ == "ndarray" else f".view({names.of(cls)})"
        return Value(f"{numpy}.array({pick(items)}{sized}){view}", "other")
    if ("torch", "Tensor") in kinds:
        return Value(f"{module_named('torch', names)}.tensor({pick(items)})", "other")
    if cls.__module__.partition(".")[0] == "pandas" and cls.__name__ in ("Series", "Index", "DataFrame"):
        data = pick(TABLES if cls.__name__ == "DataFrame" else FLOATS[:3])
        return Value(f"{module_named('pandas', names)}.{cls.__name__}({data})", "other")
    return None


def plain_form(thing: Any) -> tuple[str, Callable[[], Any]] | None:
    """The call that turns an array or a table into lists, as text and as a function."""
    kinds = _kinds(type(thing))
    # What rows were grouped by is part of the answer.
    is_grouped = not {("pandas", "DataFrame"), ("pandas", "Series")}.isdisjoint(kinds) and any(
        thing.index.names
    )
    if ("pandas", "Series") in kinds and is_grouped:
        return ".to_dict()", thing.to_dict
    if is_grouped and set(thing.index.names).isdisjoint(thing.columns):
        return '.reset_index().to_dict("list")', lambda: thing.reset_index().to_dict("list")
    if ("pandas", "DataFrame") in kinds:
        return '.to_dict("list")', lambda: thing.to_dict("list")
    if kinds & {*TAKE_A_SHAPE, ("numpy", "generic"), ("pandas", "Series"), ("pandas", "Index")}:
        return ".tolist()", thing.tolist
    return None


def module_named(name: str, names: Names) -> str:
    alias = ALIASES.get(name)
    return alias if alias and names.adopt(alias, f"import {name} as {alias}") else names.module(name)
