"""Reads classes and instances without their own attribute hooks, which may be the project's code."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

# Through the descriptors of `type` itself, since a metaclass can override each of these.
name_of: Callable[[type], str] = vars(type)["__name__"].__get__
bases_of: Callable[[type], tuple[type, ...]] = vars(type)["__mro__"].__get__
members_of: Callable[[type], Mapping[str, Any]] = vars(type)["__dict__"].__get__
_module_of = vars(type)["__module__"].__get__


def module_of(cls: type) -> str:
    try:
        module = _module_of(cls)
    except AttributeError:
        return ""
    return module if type(module) is str else ""


def package_of(cls: type) -> str:
    return module_of(cls).partition(".")[0].lstrip("_")


def field_reader(cls: type) -> Callable[[Any], dict[Any, Any]]:
    """A function that gives what an instance stores, in its `__dict__` and in its slots."""
    bases = [members_of(base) for base in bases_of(cls)]
    descriptors = (members.get("__dict__") for members in bases)
    native = (GetSetDescriptorType, MemberDescriptorType)
    own = next((each.__get__ for each in descriptors if type(each) in native), None)  # type: ignore[union-attr]
    slots = [
        (name, member.__get__)
        for members in reversed(bases)
        if "__slots__" in members
        for name, member in list(members.items())
        if type(member) is MemberDescriptorType
    ]

    def read(value: Any) -> dict[Any, Any]:
        stored = own(value) if own else None
        if type(stored) is dict and not slots:
            return stored
        fields = {}
        for name, get in slots:
            try:
                fields[name] = get(value)
            except AttributeError:
                continue  # The slot is not set yet.
        if issubclass(type(stored), dict):
            fields.update(dict.items(stored))  # type: ignore[arg-type]
        return fields

    return read
