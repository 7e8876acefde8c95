"""Whether tests are functions with fixtures, or methods of a `TestCase` with the project's bases."""

from __future__ import annotations

import inspect
import re
import unittest
from dataclasses import dataclass, replace
from typing import Any

from whotests_frameworks.adapters import part

from ..session.project import Project, is_installed, source_of
from ..session.script import Script
from .things import Thing, in_order

_MAKES_ROWS = re.compile(r"\.objects\.|\.save\(|Factory\(|force_login|force_authenticate")


@dataclass(eq=False)
class Style:
    project: Project
    #: The classes that a test's class inherits from. None for functions.
    classes: tuple[type, ...] = ()
    is_api: bool = False

    def methods(self) -> dict[str, Any]:
        """Those of the project's own, in the order of their definition."""
        own = [each for cls in self.classes for each in cls.__mro__ if not is_installed(each)]
        members = {name: each for cls in reversed(own) for name, each in vars(cls).items()}
        return {name: each for name, each in members.items() if inspect.isfunction(each)}

    def script(self, things: list[Thing | None], fixtures: tuple[str, ...] = (), **parts: Any) -> Script:
        """Starts with the lines that make the things."""
        project, ordered = self.project, in_order(things)
        script = Script(**parts)
        made = [line for thing in ordered for line in thing.lines if line not in script.set_up]
        script = replace(script, arrange=(*made, *script.arrange))
        if self.classes:
            set_up = ("super().setUp()",) * ("setUp" in self.methods()) + script.set_up
            bases = ", ".join(map(project.name_of, self.classes))
            return replace(script, bases=bases, set_up=set_up if script.set_up else ())
        named = dict.fromkeys([*fixtures, *(name for thing in ordered for name in thing.fixtures)])
        every = tuple(dict.fromkeys([*named, *project.session_fixtures, *project.background]))
        brought = {name for each in every for name in project.closure(each) - {each}} | project.automatic
        # A session that does not reset the database only serves to read it.
        brought |= set() if project.is_isolated else set(project.session_fixtures)
        is_async = project.is_async(*every) or any(
            "await " in line for line in (*script.arrange, *script.act)
        )
        mark = project.async_mark() if is_async else ""
        implied = tuple(name for name in every if name in brought)
        return replace(script, fixtures=every, implied=implied, is_async=is_async, mark=mark)


def style_of(project: Project, is_api: bool) -> Style:
    """Only Django has a `TestCase` that brings a client and a database."""
    views = part("django", "views")
    if not views or not project.orm or project.orm.NEEDS_SESSION:
        return Style(project)
    classes = [each for each in project.support if inspect.isclass(each) and not hasattr(each, "_meta")]
    helpful = [each for each in classes if _MAKES_ROWS.search(source_of(each)) and not _has_tests(each)]
    text = project.tests_text
    methods, functions = (len(re.findall(rf"^{margin}def test", text, re.MULTILINE)) for margin in (" +", ""))
    has_cases = "TestCase" in text and methods > functions
    if not (has_cases or (helpful and not functions and not project.own_fixtures)):
        return Style(project, (), is_api)
    usual = views.test_case(is_api)

    def usefulness(cls: type) -> tuple[int, int]:
        return len(re.findall(rf"\b{cls.__name__}\b", text)), len(_MAKES_ROWS.findall(source_of(cls)))

    def is_base(cls: type) -> bool:
        is_for_api = any(each.__name__ == "APITestCase" for each in cls.__mro__)
        return (
            issubclass(cls, usual)
            and is_for_api == is_api
            and (is_api or cls in helpful)
            and not _has_tests(cls)
        )

    base = max(filter(is_base, classes), key=usefulness, default=usual)
    mixins = [
        each for each in helpful if not issubclass(each, unittest.TestCase) and not issubclass(base, each)
    ]
    mixin = sorted(mixins, key=usefulness)[-1:]
    # A mixin's setUp runs only when the mixin comes first.
    return Style(project, (*mixin, base) if mixin and hasattr(mixin[0], "setUp") else (base, *mixin), is_api)


def _has_tests(cls: type) -> bool:
    return any(name.startswith("test") and inspect.isfunction(getattr(cls, name, None)) for name in dir(cls))
