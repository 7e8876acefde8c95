"""Undoes what a call did to the module's own state, so that each call starts as a test would."""

import collections
import copy
from contextlib import suppress
from types import ModuleType
from typing import Any

MAPPINGS = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
COLLECTIONS = (list, set, collections.deque)
LARGEST_COPIED = 2000
# Python itself keeps these.
IGNORED = ("__builtins__", "__warningregistry__", "__slotnames__", "__annotations__", "__abstractmethods__")


class ModuleState:
    def __init__(self, module: ModuleType) -> None:
        holders: dict[str, Any] = {"": module}
        # Classes and objects that the module defines, at its top level or as a class's attributes.
        members = list(vars(module).items())
        for name, value in members:
            kind = value if isinstance(value, type) else type(value)
            if getattr(kind, "__module__", None) == module.__name__ and hasattr(value, "__dict__"):
                holders[name] = value
                if kind is value and "." not in name and not hasattr(value, "__members__"):
                    members += [(f"{name}.{key}", each) for key, each in vars(value).items()]
        self._holders = [
            (name, holder, dict(vars(holder)), _copies(holder)) for name, holder in holders.items()
        ]
        self._caches = [
            value.cache_clear
            for _, _, values, _ in self._holders
            for value in values.values()
            if hasattr(type(value), "cache_clear") and hasattr(type(value), "cache_info")
        ]

    def restore(self) -> list[str]:
        """Gives what had changed: `count`, `Account.next_id`."""
        for clear in self._caches:
            clear()
        changed = []
        for label, holder, originals, copies in self._holders:
            if _equal(vars(holder), copies):
                continue
            now = vars(holder)
            for name in [name for name in now if name not in originals]:
                if name in IGNORED or isinstance(now[name], ModuleType):
                    originals[name] = copies[name] = now[name]
                else:
                    with suppress(Exception):
                        delattr(holder, name)
            for name, original in originals.items():
                if now.get(name, self) is original and _equal(original, copies[name]):
                    continue
                if name in IGNORED:
                    originals[name] = copies[name] = now.get(name)
                    continue
                changed.append(f"{label}.{name}" if label else name)
                with suppress(Exception):
                    setattr(holder, name, original)
                if copies[name] is not original:
                    original.clear()
                    (getattr(original, "update", None) or original.extend)(_copy(copies[name]))
        return changed


def _copies(holder: Any) -> dict[str, Any]:
    return {name: value if name in IGNORED else _copy(value) for name, value in vars(holder).items()}


def _copy(value: Any, depth: int = 3) -> Any:
    """Copies containers alone, so that comparing with the copy seldom runs the user's code."""
    if depth == 0 or type(value) not in MAPPINGS + COLLECTIONS or len(value) > LARGEST_COPIED:
        return value
    duplicate = copy.copy(value)
    if type(value) in MAPPINGS or type(value) is list:
        for key in list(value) if type(value) in MAPPINGS else range(len(value)):
            duplicate[key] = _copy(value[key], depth - 1)
    return duplicate


def _equal(one: Any, other: Any) -> bool:
    try:
        return one is other or bool(one == other)
    except Exception:
        return False
