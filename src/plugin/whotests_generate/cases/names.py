"""The names that tests may use, and the import that each one needs."""

from __future__ import annotations

import ast
import builtins
import importlib
import keyword
import re
import sys
from types import ModuleType
from typing import Any

from .drafts import HELPERS

# pytest would collect the first kind from a test file's imports, and call the second.
SPECIAL_TO_PYTEST = re.compile(r"test|Test|pytest|(setup|teardown)(_module|_function)?$")


class Names:
    def __init__(self, imports: dict[str, str]) -> None:
        self.scope: dict[str, Any] = {"__name__": "test_generated"}
        self.imports: dict[str, str] = {}
        for source in HELPERS.values():
            exec(source, self.scope)
        for name, statement in {"pytest": "import pytest", **imports}.items():
            self.adopt(name, statement)

    def adopt(self, name: str, statement: str) -> bool:
        """Binds `name` by an import, unless that fails or the name already means something else."""
        if self.imports.get(name) == statement:
            return True
        bound: dict[str, Any] = {}
        try:
            exec(statement, bound)
        except Exception:
            return False
        if name in self.scope:
            return self.scope[name] is bound[name]
        self.scope[name], self.imports[name] = bound[name], statement
        return True

    def adopt_alias(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> bool:
        start = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
        name = (alias.asname or alias.name).partition(".")[0]
        return name != "*" and self.adopt(name, f"{start} {ast.unparse(alias)}")

    def module(self, dotted: str) -> str:
        module = importlib.import_module(dotted)
        package, _, name = dotted.rpartition(".")
        if not package:
            statement = f"import {name}"
        elif getattr(sys.modules[package], name, None) is module:
            statement = f"from {package} import {name}"
        else:
            raise LookupError(dotted)
        if not hasattr(builtins, name) and self.adopt(name, statement):
            return name
        alias = f"{name}_module"
        if self.adopt(alias, f"{statement} as {alias}"):
            return alias
        raise LookupError(dotted)

    def member(self, module: str, name: str) -> str:
        free = not hasattr(builtins, name) and not SPECIAL_TO_PYTEST.match(name)
        if free and self.adopt(name, f"from {module} import {name}"):
            return name
        return f"{self.module(module)}.{name}"

    def of(self, thing: Any) -> str:
        """How a test writes a class, function or module. Raises LookupError when it cannot be imported."""
        if isinstance(thing, ModuleType):
            return self.module(thing.__name__)
        module, path = getattr(thing, "__module__", None), getattr(thing, "__qualname__", "")
        if not isinstance(module, str) or not isinstance(path, str):
            raise LookupError(thing)
        if re.search(r"(^|\.)(test_\w*|\w*_test|conftest|__main__)$", module):
            raise LookupError(module)
        first, *rest = path.split(".")
        # Prefer the public module: `pathlib` for `pathlib._local`, `io` for `_io`.
        for location in (re.sub(r"\._.*|^_", "", module), module):
            found: Any = vars(sys.modules[location]).get(first) if location in sys.modules else None
            for name in rest:
                found = getattr(found, name, None)
            if found is thing:
                return path if location == "builtins" else ".".join([self.member(location, first), *rest])
        raise LookupError(path)


def free_name(wanted: str, taken: set[str]) -> str:
    """A name for a variable or a parameter that hides nothing."""
    name = {"l": "items", "O": "value", "I": "value"}.get(wanted, wanted).strip("_") or "value"
    if keyword.iskeyword(name) or hasattr(builtins, name) or name in taken or name == "request":
        name += "_"
    number = 2
    while name in taken:
        name, number = f"{name.rstrip('_0123456789')}{number}", number + 1
    return name


def snake_case(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[\W_]+", "_", words).strip("_").lower()
