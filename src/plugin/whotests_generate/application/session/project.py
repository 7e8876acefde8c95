"""The project as its tests see it: fixtures, helpers, models, and a way to try a script."""

from __future__ import annotations

import importlib
import inspect
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from types import ModuleType
from typing import Any, TypeVar

from whotests_frameworks.adapters import guarded, parts
from whotests_frameworks.descriptions import Model

from ...cases.names import Names, snake_case
from ...cases.protocol import Request
from .runner import Outcome, Runner, Scope
from .script import Script

Found = TypeVar("Found")

_PARAMETERS = re.compile(r"def test\w*\(([^:]*(?::[^)]*)?)\)|(?:usefixtures|getfixturevalue)\(([^)]*)\)")
_OFFERS_HELP = re.compile(
    r"^class \w*(Factory|Mixin|TestCase|Test|Base)\w*\b|^def (random|unique|create|make|setup)_", re.MULTILINE
)


def words_of(name: str) -> list[str]:
    """In the singular."""
    return [re.sub(r"(?<=[^su])s$", "", re.sub(r"ies$", "y", word)) for word in snake_case(name).split("_")]


def model_words(model: Model) -> list[str]:
    return [word for word in words_of(model.cls.__name__) if word != "model"] or ["model"]


def text_of(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""


def source_of(thing: Any) -> str:
    with suppress(OSError, TypeError, SyntaxError):
        return inspect.getsource(thing)
    return ""


def is_installed(thing: Any) -> bool:
    """Whether a function, a class or a module is a library's, and not the project's."""
    module = thing if inspect.ismodule(thing) else sys.modules.get(getattr(thing, "__module__", ""))
    path = vars(module).get("__file__") if module else None
    code = getattr(inspect.unwrap(thing), "__code__", None) if callable(thing) else None
    path = code.co_filename if code else path
    return not path or "-packages" in path or path.startswith((os.path.dirname(os.__file__), "<"))


class Project:
    def __init__(self, request: Request, runner: Runner) -> None:
        self.runner, self._request = runner, request
        self.names = Names({})
        self.tests_text = "\n".join(map(text_of, request["testFiles"]))
        #: Functions that the file of tests defines for itself, by name.
        self.helpers: dict[str, str] = {}
        #: Fixtures that every test needs.
        self.background: tuple[str, ...] = ()
        #: The expression for an ORM's session, and the fixtures that it needs.
        self.session, self.session_fixtures = "", tuple[str, ...]()
        #: Whether each test starts from the same data.
        self.is_isolated = True
        self.failures: list[Outcome] = []

    @cached_property
    def fixtures(self) -> dict[str, Any]:
        """Those that the new file would see."""
        node = self.runner.module
        manager = node.session._fixturemanager
        place = node.nodeid if "nodeid" in inspect.signature(manager.getfixturedefs).parameters else node
        # pytest 9.2 renamed its table.
        names = getattr(manager, "_arg2node2fixturedefs", None) or manager._arg2fixturedefs
        found = {name: manager.getfixturedefs(name, place) for name in list(names)}
        return {name: definitions[-1] for name, definitions in found.items() if definitions}

    @cached_property
    def own_fixtures(self) -> list[str]:
        """The project's, the most used first."""
        own = [
            name for name, each in self.fixtures.items() if not is_installed(each.func) and not each.params
        ]
        uses = self._uses + Counter(used for name in own for used in self.fixtures[name].argnames)
        return sorted(own, key=lambda name: (-uses[name], len(name), name))

    @cached_property
    def _uses(self) -> Counter[str]:
        lists = ("".join(found) for found in _PARAMETERS.findall(self.tests_text))
        return Counter(name for each in lists for name in re.findall(r"\w+", each))

    def closure(self, *names: str) -> set[str]:
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) in self.fixtures and name not in found:
                found.add(name)
                waiting += self.fixtures[name].argnames
        return found

    @cached_property
    def automatic(self) -> set[str]:
        node = self.runner.module
        manager = node.session._fixturemanager
        place = node.nodeid if "nodeid" in inspect.signature(manager._getautousenames).parameters else node
        return self.closure(*manager._getautousenames(place))

    @cached_property
    def _trusted(self) -> set[str]:
        return self.closure(*self._uses, *self.automatic, "django_db_setup")

    def is_trusted(self, fixture: Any) -> bool:
        """Whether the project's own tests run this fixture too. Any other is contained like our own code."""
        is_ours = "unittest" in fixture.argname or "xunit" in fixture.argname
        return not is_ours and (fixture.argname in self._trusted or is_installed(fixture.func))

    @cached_property
    def support_modules(self) -> list[ModuleType]:
        """Factories and helpers beside the tests."""
        paths = [path for path in self._request["supportFiles"] if _OFFERS_HELP.search(text_of(path))]
        return [module for module in map(import_file, paths) if module]

    @cached_property
    def support(self) -> list[Any]:
        """Their public classes and functions."""
        return [
            each
            for module in self.support_modules
            for name, each in vars(module).items()
            if (inspect.isclass(each) or inspect.isfunction(each))
            and each.__module__ == module.__name__
            and not name.startswith("_")
        ]

    @cached_property
    def orm(self) -> Any:
        """The `orm` part of an adapter, or None."""
        return next((each for each in parts("orm").values() if each.is_ready()), None)

    @cached_property
    def models(self) -> list[Model]:
        for framework, each in parts("orm").items():
            with guarded(framework):
                if each is self.orm:
                    return list(each.models())
        return []

    @property
    def has_database(self) -> bool:
        """Whether a test can make and read rows."""
        return bool(self.models) and bool(self.session or not self.orm.NEEDS_SESSION)

    def model_of(self, cls: object) -> Model | None:
        classes = getattr(cls, "__mro__", ())
        return next((model for each in classes for model in self.models if model.cls is each), None)

    def model_named(self, name: str) -> Model | None:
        """The model that a name such as `tag_id`, `webhooks` or `remove_bundle` most likely means."""
        words = [word for word in words_of(name) if word not in ("id", "pk", "slug", "uuid")]

        def fit(model: Model) -> tuple[int, int, int]:
            own = model_words(model)
            place = 2 if own[-1:] == words[-1:] else own[-1] in words[-2:] + words[:1]
            return 0 if self.orm.link_of(model) else place, len(set(own) & set(words)), -len(own)

        best = max(self.models, key=fit, default=None)
        return best if best and fit(best)[0] else None

    def member(self, module: str, name: str) -> str:
        adopted = self.names.adopt(name, f"from {module} import {name}")
        return name if adopted else self.names.member(module, name)

    def name_of(self, thing: Any) -> str:
        """Raises LookupError when a test cannot import it."""
        is_plain = "." not in thing.__qualname__ and not thing.__name__.startswith("test")
        if is_plain and thing.__name__.startswith("Test") and thing.__module__.startswith("django."):
            return self.member("django.test", thing.__name__)
        return self.names.of(thing)

    def define(self, name: str, source: str) -> None:
        self.helpers[name] = source
        exec(source, self.names.scope)

    def probe(self, script: Script, after: Callable[[Scope], object], **options: Any) -> Outcome:
        outcome = self.runner.probe(script, self.names.scope, after, **options)
        if not outcome.passed:
            self.failures.append(outcome)
        return outcome

    def look(self, script: Script, read: Callable[[Scope], Found]) -> Found | None:
        """What `read` finds among a script's variables. None when the script fails."""
        found: list[Found] = []
        outcome = self.probe(script, lambda scope: found.append(read(scope)))
        return found[0] if outcome.passed and found else None

    def is_async(self, *fixtures: str) -> bool:
        functions = [inspect.unwrap(self.fixtures[name].func) for name in self.closure(*fixtures)]
        return any(
            inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in functions
        )

    def async_mark(self) -> str:
        return f"pytest.mark.{'asyncio' if 'pytest_asyncio' in sys.modules else 'anyio'}"


def import_file(path: str) -> ModuleType | None:
    """By the shortest name under which Python finds the file in its package."""
    path = os.path.realpath(path)
    stem = os.path.splitext(path)[0].removesuffix(os.sep + "__init__")
    roots = [each for each in map(os.path.realpath, sys.path) if path.startswith(each + os.sep)]
    for root in sorted(roots, key=len, reverse=True):
        if not os.path.exists(os.path.join(root, "__init__.py")):
            with suppress(Exception):
                module = importlib.import_module(os.path.relpath(stem, root).replace(os.sep, "."))
                if os.path.realpath(module.__file__ or "") == path:
                    return module
    return None
