"""Says what an object consists of, in terms that are equal in two processes when the objects are alike.

It goes by `type(value)` and reads state directly, since `isinstance` and attributes can run a proxy's code.
"""

from __future__ import annotations

import _abc  # type: ignore[import-not-found]
import collections
import contextlib
import functools
import gc
import logging
import re
import sys
import types
import weakref
from collections.abc import Iterable
from typing import Any

from .digests import OPAQUE, Contents
from .owners import Owners, namespace_of, package_of

SCALARS = (str, bytes, int, float, complex, bool, type(None), type(...), range)
ANNOTATIONS = ("__annotations__", "__annotate__", "__annotate_func__", "__annotations_cache__")
#: Python's own bookkeeping in a class, some of which follows line numbers and function bodies.
_CLASS_BOOKKEEPING = ("__dict__", "__weakref__", "__firstlineno__", "__static_attributes__", "__slotnames__")
_CONTAINERS: tuple[Any, ...] = (list, tuple, collections.deque, set, frozenset)
_DESCRIPTORS = (
    *(types.MemberDescriptorType, types.GetSetDescriptorType, types.WrapperDescriptorType),
    *(types.MethodDescriptorType, types.ClassMethodDescriptorType),
)
#: The compiled types of these modules keep no state but what their text and their references show.
_TRANSPARENT = (
    "builtins",
    "_thread",
    "_contextvars",
    "_io",
    "typing",
    "types",
    "itertools",
    "weakref",
    "_abc",
)
#: pytest's own state reaches every test, and is described test by test instead.
_PYTEST_STATE = ("_pytest.config", "_pytest.main", "_pytest.nodes", "_pytest.python", "_pytest.capture")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_HEAP_TYPE = 1 << 9


class Describer:
    def __init__(self, owners: Owners, scratch: str) -> None:
        self._owners, self._scratch = owners, scratch
        #: By id, the first name that an object was bound to. It tells `b = a` from `b = a.copy()`.
        self.first_names: dict[int, str] = {}
        #: By id, the names of objects that belong to libraries.
        self.library_names: dict[int, str] = {}
        #: The project's classes and functions that were met, which are described on their own.
        self.met: list[tuple[str, Any]] = []

    def class_name(self, kind: type) -> str | None:
        """`pkg/cart.py::Cart`, if the class is the project's and can be found by that name."""
        module = sys.modules.get(module_of(kind))
        path = self._owners.path_of(module)
        if not path:
            return None
        found: Any = module
        parts = type.__dict__["__qualname__"].__get__(kind).split(".")
        for part in parts:
            found = (members_of(found) if issubclass(type(found), type) else namespace_of(found)).get(part)
        return "::".join([path, *parts]) if found is kind else None

    def is_own_class(self, kind: type) -> bool:
        return self._owners.path_of(sys.modules.get(module_of(kind))) is not None

    def contents_of(self, value: Any) -> Contents:
        kind = type(value)
        if kind is str:
            return Contents("str " + _ADDRESS.sub("", value.replace(self._scratch, "<scratch>")))
        if any(kind is scalar for scalar in SCALARS):
            return Contents(hex(value) if kind is int else repr(value))
        if kind is tuple:
            return Contents("tuple", value)
        try:
            return self._contents_of_object(value, kind)
        except Exception:
            return Contents("unreadable", holds=OPAQUE)

    def _contents_of_object(self, value: Any, kind: type) -> Contents:
        if issubclass(kind, type):
            return self._class(value)
        if kind is types.FunctionType:
            return self._function(value)
        if issubclass(kind, types.ModuleType):
            path = self._owners.path_of(value)
            label = f"module {path or namespace_of(value).get('__name__')}"
            return Contents(label, holds=label if path else "")
        if kind is types.CodeType:
            names = (value.co_names, value.co_varnames, value.co_freevars, value.co_argcount)
            return Contents(f"code {value.co_code!r} {names} {value.co_kwonlyargcount}", value.co_consts)
        if kind is types.MethodType:
            return Contents("method", (value.__func__, value.__self__))
        if kind is types.BuiltinFunctionType:
            return Contents(f"builtin {value.__qualname__}", (value.__self__,))
        if kind in _DESCRIPTORS:
            return Contents(f"descriptor {value.__name__}")
        if kind is types.FrameType or module_of(kind) in _PYTEST_STATE:
            return Contents(kind.__name__)
        if issubclass(kind, logging.Logger):
            return Contents(f"logger {value.name}")
        if id(value) in self.library_names and not self.is_own_class(kind):
            return Contents(self.library_names[id(value)])
        return self._instance(value, kind)

    def _class(self, kind: type) -> Contents:
        if name := self.class_name(kind):
            self.met.append((name, kind))
            return Contents(f"class {name}", holds=f"class {name}")
        label = f"class {module_of(kind)}.{kind.__qualname__}"
        if id(kind) in self.library_names or not kind.__flags__ & _HEAP_TYPE or _is_compiled(kind):
            return Contents(label)
        return Contents(label, (type(kind), kind.__bases__, *_flat(comparable_members(kind).items())))

    def _function(self, function: types.FunctionType) -> Contents:
        code = function.__code__
        definition = self._owners.definitions.get(id(code))
        is_lambda = code.co_name == "<lambda>"
        if definition and not definition.is_local and not is_lambda:
            self.met.append((definition.name, function))
            return Contents(f"def {definition.name} {definition.number}", holds=f"call {definition.name}")
        label = f"def {function.__module__}.{function.__qualname__}"
        if not definition and not function.__closure__ and id(function) in self.library_names:
            return Contents(label)
        parts: list[object] = [call_state(function)]
        if definition and not is_lambda:
            # An edit of its body is followed by the lines that tests ran.
            label += f" {definition.name} {definition.number}"
        else:
            parts.append(code)
        scope = function.__globals__
        if scope is not namespace_of(sys.modules.get(scope.get("__name__", ""))):
            parts += [scope.get(name) for name in code.co_names]
        wrapped = function.__dict__.get("__wrapped__")
        if type(wrapped) is not types.FunctionType:
            parts += [function.__doc__, annotations_of(function)]
        elif function.__doc__ != wrapped.__doc__:
            parts.append(function.__doc__)
        return Contents(label, parts)

    def _instance(self, value: Any, kind: type) -> Contents:
        attributes = dict(namespace_of(value))
        if "__wrapped__" in attributes or issubclass(kind, functools.cached_property):
            # These are copies of the wrapped function's, which are compared there.
            attributes = {
                key: each for key, each in attributes.items() if key not in ("__doc__", *ANNOTATIONS)
            }
        parts: list[object] = [kind, *_flat(attributes.items())]
        bases = [base for base in kind.__mro__ if base is not object]
        for base in bases:
            for slot in members_of(base).values() if "__slots__" in members_of(base) else ():
                if type(slot) is types.MemberDescriptorType:
                    with contextlib.suppress(AttributeError):
                        parts += [slot.__name__, slot.__get__(value)]
        # Equal patterns and type expressions are one object, by a cache.
        is_shared = package_of(module_of(kind)) in ("re", "typing", "types")
        label = f"object {'' if is_shared else self.first_names.get(id(value), '')}"
        compiled = next(filter(_is_compiled, bases), None)
        if compiled is None:
            return Contents(label, parts)
        state, is_readable = _compiled_state(value, compiled)
        is_ordered = not issubclass(kind, (set, frozenset))
        return Contents(label, [*parts, *state], "" if is_readable else OPAQUE, is_ordered)


def _compiled_state(value: Any, compiled: Any) -> tuple[Iterable[object], bool]:
    """What an object keeps in a type that is not written in Python, and whether that is all of it."""
    if issubclass(compiled, dict):
        factory = value.default_factory if compiled is collections.defaultdict else None
        return [factory, *_flat(list(compiled.items(value)))], True
    for container in _CONTAINERS:
        if issubclass(compiled, container):
            return [
                value.maxlen if container is collections.deque else None,
                *container.__iter__(value),
            ], True
    if compiled in SCALARS:
        return [compiled.__repr__(value)], True
    if compiled is re.Pattern:
        return [value.pattern, value.flags], True
    if compiled is property:
        has_own_doc = value.__doc__ != getattr(value.fget, "__doc__", None)
        return [value.fget, value.fset, value.fdel, value.__doc__ if has_own_doc else None], True
    if compiled in (staticmethod, classmethod):
        return [value.__func__], True
    if compiled is weakref.ref:
        return [weakref.ref.__call__(value)], True
    if compiled.__name__ == "_lru_cache_wrapper":
        # The references are the function and the results that were cached during the import.
        kept = [each for each in gc.get_referents(value) if each is not namespace_of(value)]
        return [value.cache_info().maxsize, *kept], True
    if module_of(compiled) in _TRANSPARENT:
        with contextlib.suppress(Exception):
            if not isinstance(reduced := value.__reduce_ex__(2), str):
                return reduced[:3], True
        return [compiled.__repr__(value), *gc.get_referents(value)], True
    try:
        reduced = value.__reduce_ex__(2)
        return (
            [reduced] if isinstance(reduced, str) else [*reduced[:3], *map(list, filter(None, reduced[3:5]))]
        ), True
    except Exception:
        return gc.get_referents(value), False


def _is_compiled(kind: type) -> bool:
    if not kind.__flags__ & _HEAP_TYPE:
        return True
    own = (types.WrapperDescriptorType, types.MethodDescriptorType)
    return any(type(each) in own and each.__objclass__ is kind for each in members_of(kind).values())


def _flat(pairs: Iterable[tuple[object, object]]) -> list[object]:
    return [each for pair in pairs for each in pair]


def module_of(kind: type) -> str:
    try:
        name = type.__dict__["__module__"].__get__(kind)
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def members_of(kind: type) -> types.MappingProxyType[str, Any]:
    members: types.MappingProxyType[str, Any] = type.__dict__["__dict__"].__get__(kind)
    return members


def comparable_members(kind: type) -> dict[str, Any]:
    members = {name: each for name, each in members_of(kind).items() if name not in _CLASS_BOOKKEEPING}
    if members.pop("_abc_impl", None) is not None and (registered := _abc._get_dump(kind)[0]):
        members["__registered_subclasses__"] = registered
    return members


def call_state(function: types.FunctionType) -> tuple[object, ...]:
    """All but its body that decides what a call does."""
    code = function.__code__
    flags = code.co_flags & 0x2AC  # *args, **kwargs, generator, coroutine, asynchronous generator
    count = code.co_argcount + code.co_kwonlyargcount + bin(flags & 0xC).count("1")
    signature = f"{code.co_varnames[:count]} {code.co_argcount} {code.co_posonlyargcount} {flags}"
    cells = []
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):
            if name != "__class__":
                cells.append((name, cell.cell_contents))
    names = (function.__name__, function.__qualname__, function.__module__)
    return (signature, names, function.__defaults__, function.__kwdefaults__, tuple(cells), function.__dict__)


def annotations_of(owner: Any) -> object:
    """From Python 3.14 they are computed on demand, which can fail. Then their code stands for them."""
    if sys.version_info >= (3, 14):
        try:
            return owner.__annotations__
        except Exception:
            return getattr(getattr(owner, "__annotate__", None), "__code__", None)
    if type(owner) is types.FunctionType:
        return owner.__annotations__
    return (members_of(owner) if issubclass(type(owner), type) else namespace_of(owner)).get(
        "__annotations__"
    ) or {}
