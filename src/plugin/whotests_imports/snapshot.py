"""The state after the imports, as facts. A fact is a key, a digest, and the project's objects that it holds.

| Key | Describes |
|---|---|
| `name m.py::X`, `name m.py::C::x` | The value of a module's name or a class's member |
| `class m.py::C` | Its bases and metaclass |
| `call m.py::f` | Its parameters, defaults and attributes |
| `doc …`, `annotations …` | Those of a module, class or function |
| `tests t.py::test_a` | Its cases, marks and fixtures |
| `process os.environ`, `setting lib.X` | State outside the project |
| `library lib` | Which of the project's objects it keeps |
"""

from __future__ import annotations

import sys
import types
from collections.abc import Iterable, Mapping
from typing import Any

from . import libraries
from .contents import (
    ANNOTATIONS,
    SCALARS,
    Describer,
    annotations_of,
    call_state,
    comparable_members,
    members_of,
    module_of,
)
from .digests import Digest, Digests
from .inspection import never_names
from .owners import PYTEST, Owners, namespace_of, package_of

_MODULE_BOOKKEEPING = (
    *("__name__", "__file__", "__cached__", "__loader__", "__spec__", "__package__", "__builtins__"),
    *("__warningregistry__", "__conditional_annotations__"),
)
#: Base classes from these modules look up no ordinary member of a subclass.
_PASSIVE_BASES = ("builtins", "abc", "typing", "typing_extensions")


class Snapshot:
    def __init__(self, owners: Owners, scratch: str, test_files: set[str]) -> None:
        self._owners, self._test_files = owners, test_files
        self._describer = Describer(owners, scratch)
        self._digests = Digests(self._describer.contents_of)
        self._facts: dict[str, list[Digest]] = {}
        self._standard = libraries.standard_library()
        self._own: list[tuple[str, types.ModuleType]] = []
        self._foreign: dict[str, types.ModuleType] = {}
        for name, module in list(sys.modules.items()):
            if path := owners.path_of(module):
                self._own.append((path, module))
            elif issubclass(type(module), types.ModuleType) and not name.startswith(
                ("whotests_", "__main__")
            ):
                self._foreign[name] = module
        self._own_packages = {package_of(module.__name__) for _, module in self._own}
        self._aliases: dict[str, str] = {}
        self._library_objects: list[str] = []
        self._library_subclasses: set[str] = set()
        self._member_names: set[str] = set()

    def take(self, tests: Mapping[str, object]) -> dict[str, Any]:
        process = libraries.process_state()
        self._name_objects()
        for path, module in self._own:
            self._add_module(path, module)
        for test, state in tests.items():
            self._add(f"tests {test}", state)
        for name, value in process.items():
            self._add(f"process {name}", value)
        self._add_libraries()
        # The list grows while it is read.
        for name, value in self._describer.met:
            (self._add_function if type(value) is types.FunctionType else self._add_class)(name, value)
        self._add_answers_to_unknown_names()

        groups: dict[frozenset[str], int] = {}
        facts = {}
        for key, digests in self._facts.items():
            holds = (
                digests[0].holds.union(*(each.holds for each in digests[1:]))
                if digests[1:]
                else digests[0].holds
            )
            facts[key] = (
                "".join(sorted(each.text for each in digests)),
                groups.setdefault(holds, len(groups)),
            )
        return {
            "facts": facts,
            "holdings": [sorted(group) for group in groups],
            "modules": {path: module.__name__ for path, module in self._own},
            "aliases": self._aliases,
            "standardLibrary": sorted(self._standard),
            "libraryModules": sorted(self._foreign),
            "libraryObjects": self._library_objects,
            "librarySubclasses": sorted(self._library_subclasses),
            "libraryWords": sorted(self._member_names & libraries.names_in_library_code(self._owners)),
        }

    def libraries_not_naming(self, words: Iterable[str]) -> list[str]:
        """The libraries that the project has imported, and whose code has none of the words."""
        origins = {_origin_of(value) for _, module in self._own for value in namespace_of(module).values()}
        used = filter(self._is_third_party, origins)
        return sorted(package for package in used if never_names(package, words, self._standard))

    def _add(self, key: str, value: object) -> None:
        self._facts.setdefault(key, []).append(self._digests.of(value))

    def _is_third_party(self, module_name: object) -> bool:
        package = package_of(module_name)
        is_known = package in self._standard or package in self._own_packages or package in PYTEST
        return package in self._foreign and not is_known

    def _name_objects(self) -> None:
        """`sys.modules` is in the order in which imports ended, so a definition comes before its aliases."""
        describer = self._describer
        for name, module in self._foreign.items():
            for key, value in list(namespace_of(module).items()):
                describer.library_names.setdefault(id(value), f"{name}.{key}")
        for path, module in self._own:
            for key, value in namespace_of(module).items():
                describer.first_names.setdefault(id(value), f"{path}::{key}")

    def _add_module(self, path: str, module: types.ModuleType) -> None:
        for name, value in list(namespace_of(module).items()):
            if name in _MODULE_BOOKKEEPING or name in ("__doc__", *ANNOTATIONS):
                continue
            self._add(f"name {path}::{name}", list(value) if name == "__path__" else value)
            if issubclass(type(value), types.ModuleType) and (target := self._owners.path_of(value)):
                self._aliases[f"{path}::{name}"] = target
            elif (
                self._is_third_party(module_of(type(value)))
                and id(value) not in self._describer.library_names
            ):
                self._library_objects.append(f"{path}::{name}")
        self._add(f"doc {path}", namespace_of(module).get("__doc__"))
        self._add(f"annotations {path}", annotations_of(module))

    def _add_answers_to_unknown_names(self) -> None:
        """Libraries probe every module for special names, and expect an AttributeError from `__getattr__`."""
        for path, module in self._own:
            if path not in self._owners.lines or "__getattr__" not in namespace_of(module):
                continue
            try:
                answer = type(module.__unknown__)
            except AttributeError:
                continue
            except Exception as error:
                answer = type(error)
            self._add(f"process what {path} answers to an unknown name", answer.__name__)

    def _add_function(self, name: str, function: types.FunctionType) -> None:
        self._add(f"call {name}", call_state(function))
        self._add(f"doc {name}", function.__doc__)
        self._add(f"annotations {name}", annotations_of(function))

    def _add_class(self, name: str, kind: type) -> None:
        describer = self._describer
        self._add(f"class {name}", (type(kind), kind.__mro__[1:]))
        self._add(f"doc {name}", members_of(kind).get("__doc__"))
        self._add(f"annotations {name}", annotations_of(kind))
        members = comparable_members(kind)
        members["__subclasses__"] = tuple(filter(describer.class_name, type.__subclasses__(kind)))
        for member, value in members.items():
            if member not in ("__doc__", *ANNOTATIONS):
                self._member_names.add(member)
                self._add(f"name {name}::{member}", value)
        family = (*kind.__mro__, *type(kind).__mro__)
        if any(not describer.is_own_class(each) and module_of(each) not in _PASSIVE_BASES for each in family):
            self._library_subclasses.update(filter(None, map(describer.class_name, kind.__mro__)))

    def _add_libraries(self) -> None:
        values = [value for _, module in self._own for value in namespace_of(module).values()]
        used = {id(each): each for each in values if issubclass(type(each), types.ModuleType)}
        for module in used.values():
            for name, value in () if self._owners.path_of(module) else libraries.public_settings(module):
                self._add(f"setting {name}", value)

        origins = {*self._owners.loaders.values(), *map(_origin_of, values)}
        searched = set(filter(self._is_third_party, origins))
        roots: dict[str, list[object]] = {}
        for name, module in self._foreign.items():
            if package_of(name) not in (*PYTEST, *self._own_packages):
                roots.setdefault(package_of(name), []).extend(namespace_of(module).values())
        seen = {id(sys.modules), *(id(namespace_of(module)) for module in list(sys.modules.values()))}
        for package, contents in sorted(roots.items()):
            # The standard library's caches keep many classes, so only its patched names count.
            kept: Iterable[str | None] = (
                libraries.kept_objects(contents, self._name_of, seen)
                if package in searched
                else map(self._name_of, contents)
            )
            names = frozenset(name for name in kept if name and not self._is_in_test_file(name))
            if names:
                self._facts[f"library {package}"] = [
                    Digest(self._digests.of(tuple(sorted(names))).text, names)
                ]

    def _is_in_test_file(self, key: str) -> bool:
        return key.partition(" ")[2].partition("::")[0] in self._test_files

    def _name_of(self, value: Any) -> str | None:
        """The key of a function, class, module or named object of the project."""
        kind, describer = type(value), self._describer
        if kind is types.FunctionType:
            definition = self._owners.definitions.get(id(value.__code__))
            return f"call {definition.name}" if definition else None
        if issubclass(kind, type):
            name = describer.class_name(value)
            return name and f"class {name}"
        if issubclass(kind, types.ModuleType):
            path = self._owners.path_of(value)
            return path and f"module {path}"
        if id(value) not in describer.first_names or id(value) in describer.library_names:
            return None
        is_shared = any(kind is each for each in (*SCALARS, tuple, frozenset)) or module_of(kind) in (
            "re",
            "typing",
        )
        return None if is_shared else f"name {describer.first_names[id(value)]}"


def _origin_of(value: Any) -> str:
    kind = type(value)
    if issubclass(kind, types.ModuleType):
        return package_of(namespace_of(value).get("__name__"))
    if kind is types.FunctionType:
        return package_of(value.__module__)
    return package_of(module_of(value if issubclass(kind, type) else kind))
