"""The state that imports leave outside the project: in the process, and in libraries."""

from __future__ import annotations

import gc
import locale
import logging
import os
import pkgutil
import signal
import socket
import sys
import sysconfig
import types
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .contents import SCALARS, module_of
from .owners import PYTEST, Owners, namespace_of, package_of


def standard_library() -> set[str]:
    folder = sysconfig.get_path("stdlib")
    found = pkgutil.iter_modules([folder, os.path.join(folder, "lib-dynload")])
    return {
        *sys.builtin_module_names,
        *getattr(sys, "stdlib_module_names", ()),
        *(each.name for each in found),
    }


def process_state() -> dict[str, object]:
    loggers = {"": logging.root, **logging.root.manager.loggerDict}
    settings = {
        name: (each.level, each.propagate, each.disabled, each.filters, handlers)
        for name, each in sorted(loggers.items())
        if isinstance(each, logging.Logger)
        for handlers in [[*filter(_is_of_project, each.handlers)]]
        if each.level or not each.propagate or each.disabled or each.filters or handlers
    }
    return {
        "os.environ": sorted(os.environ.items()),
        "sys.path": set(sys.path),
        "sys.meta_path": [type(finder) for finder in sys.meta_path],
        "the working folder": os.getcwd(),
        "the recursion limit": sys.getrecursionlimit(),
        "the locale": locale.setlocale(locale.LC_ALL),
        "the default socket timeout": socket.getdefaulttimeout(),
        "the signal handlers": [signal.getsignal(number) for number in sorted(signal.valid_signals())],
        "the warning filters": list(warnings.filters),
        "the logging configuration": settings,
    }


def _is_of_project(handler: logging.Handler) -> bool:
    """pytest's own handlers hold files that differ from run to run."""
    return type(handler) is not logging.NullHandler and package_of(type(handler).__module__) not in PYTEST


def public_settings(module: types.ModuleType) -> Iterator[tuple[str, object]]:
    """The plain public values of a library's module, which the project may have assigned."""
    name = namespace_of(module).get("__name__")
    if package_of(name) in ("sys", *PYTEST):
        return
    for key, value in list(namespace_of(module).items()):
        if not key.startswith("_") and any(type(value) is scalar for scalar in SCALARS):
            yield f"{name}.{key}", value


def kept_objects(roots: Iterable[object], name_of: Callable[[Any], str | None], seen: set[int]) -> set[str]:
    """The names of the project's objects that `roots` reach without passing through another module."""
    found: set[str] = set()
    pending: list[Any] = list(roots)
    while pending:
        value = pending.pop()
        kind = type(value)
        if kind is str or kind is int or id(value) in seen:
            continue
        if name := name_of(value):
            found.add(name)
            continue
        seen.add(id(value))
        if kind is types.FunctionType:
            pending += [value.__closure__, value.__defaults__, value.__dict__]
        elif issubclass(kind, weakref.ref):
            pending.append(weakref.ref.__call__(value))
        elif not issubclass(kind, (types.ModuleType, types.FrameType, types.CodeType)):
            # pytest reaches everything, and an abstract class remembers every class that it was asked about.
            is_skipped = package_of(module_of(kind)) in (*PYTEST, "_abc")
            pending += () if is_skipped else gc.get_referents(value)
    return found


def names_in_library_code(owners: Owners) -> set[str]:
    """Every attribute that a loaded library may look up on an object that it is given."""
    names: set[Any] = set()
    for value in gc.get_objects():
        if type(value) is types.FunctionType:
            code = value.__code__
            if id(code) not in owners.definitions and not package_of(value.__module__).startswith(
                "whotests_"
            ):
                names.update(code.co_names, [each for each in code.co_consts if type(each) is str])
    return names
