"""The text of values that have no parts. Only methods of the standard library's own classes are called."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .classes import field_reader, members_of, module_of, name_of, package_of

#: Takes the value, and the class that it was recognised by.
Text = Callable[[Any, Any], str]


def _repr(value: Any, base: Any) -> str:
    return str(base.__repr__(value))


def _called(value: Any, base: Any) -> str:
    return f"{name_of(base)}({base.__str__(value)!r})"


def _clock(value: Any, base: Any) -> str:
    """`isoformat` would ask the time zone for its offset, and a project can define time zones."""

    def part(name: str) -> Any:
        return getattr(base, name).__get__(value)

    texts = []
    if name_of(base) != "time":
        texts.append(f"{part('year'):04}-{part('month'):02}-{part('day'):02}")
    if name_of(base) != "date":
        fraction = f".{part('microsecond'):06}" if part("microsecond") else ""
        texts.append(f"{part('hour'):02}:{part('minute'):02}:{part('second'):02}{fraction}")
        if (zone := part("tzinfo")) is not None:
            is_known = package_of(type(zone)) in ("datetime", "zoneinfo", "pytz", "dateutil")
            texts.append(str(zone) if is_known else name_of(type(zone)))
    return f"{name_of(base)}({' '.join(texts)})"


def _stored(value: Any, name: str) -> Any:
    return field_reader(type(value))(value).get(name)


def _path(value: Any, base: Any) -> str:
    if package_of(type(value)) == "pathlib":
        return f"Path({str(value)!r})"
    parts = _stored(value, "_raw_paths") or _stored(value, "_parts") or ()
    return f"{name_of(type(value))}({'/'.join(part for part in parts if type(part) is str)!r})"


def _uuid(value: Any, base: Any) -> str:
    return f"UUID('{base(int=_stored(value, 'int'))}')"


def _member(value: Any, _: Any) -> str:
    name, number = _stored(value, "_name_"), _stored(value, "_value_")
    if type(name) is str:
        return f"{name_of(type(value))}.{name}"
    return f"{name_of(type(value))}({number if type(number) is int else '…'})"


def _fraction(value: Any, _: Any) -> str:
    return f"Fraction({_stored(value, '_numerator'):d}, {_stored(value, '_denominator'):d})"


def _numpy_scalar(value: Any, _: Any) -> str:
    return str(value) if package_of(type(value)) == "numpy" else f"<{name_of(type(value))}>"


def _method(value: Any, _: Any) -> str:
    function = value.__func__
    return f"<method {function.__qualname__}>" if type(function) is type(_method) else "<method>"


def _module(value: Any, _: Any) -> str:
    name = _stored(value, "__name__")
    return f"<module {name}>" if type(name) is str else "<module>"


#: By package and class. Looking them up by name spares importing modules that the project does not use.
SCALARS: dict[tuple[str, str], Text] = {
    ("builtins", "int"): _repr,
    ("builtins", "float"): _repr,
    ("builtins", "complex"): _repr,
    ("builtins", "range"): _repr,
    ("builtins", "ellipsis"): _repr,
    ("builtins", "NotImplementedType"): _repr,
    ("builtins", "type"): lambda value, _: f"<class {name_of(value)}>",
    ("builtins", "module"): _module,
    ("builtins", "function"): lambda value, _: f"<function {value.__qualname__.rpartition('>.')[2]}>",
    ("builtins", "builtin_function_or_method"): lambda value, _: f"<function {value.__name__}>",
    ("builtins", "method"): _method,
    ("builtins", "generator"): lambda value, _: f"<generator {value.__name__}>",
    ("builtins", "coroutine"): lambda value, _: f"<coroutine {value.__name__}>",
    ("builtins", "async_generator"): lambda value, _: f"<async generator {value.__name__}>",
    ("datetime", "datetime"): _clock,
    ("datetime", "date"): _clock,
    ("datetime", "time"): _clock,
    ("datetime", "timedelta"): lambda value, base: f"timedelta({base.__str__(value)})",
    ("datetime", "timezone"): lambda value, _: f"timezone({value})",
    ("zoneinfo", "ZoneInfo"): _called,
    ("decimal", "Decimal"): _called,
    ("enum", "Enum"): _member,
    ("fractions", "Fraction"): _fraction,
    ("pathlib", "PurePath"): _path,
    ("re", "Pattern"): _repr,
    ("re", "Match"): lambda value, _: f"<match {value.span()}>",
    ("uuid", "UUID"): _uuid,
    ("numpy", "generic"): _numpy_scalar,
    ("pandas", "NAType"): lambda *_: "NA",
    ("pandas", "NaTType"): lambda *_: "NaT",
}


def is_enum(bases: tuple[type, ...]) -> bool:
    """An `IntEnum` lists `int` before `Enum`."""
    return any(module_of(base) == "enum" and "_generate_next_value_" in members_of(base) for base in bases)
