"""What the tests of all views share: the application, its clients, its users and its objects."""

from __future__ import annotations

import inspect
import re
from functools import cached_property
from typing import Any

from ..arranging.identities import Identities
from ..arranging.objects import Objects
from ..arranging.style import style_of
from ..arranging.surroundings import Client, find_client, note_isolation
from ..session.project import Project


class Cast:
    """The style of tests for one kind of view, and the users and objects that go with it."""

    def __init__(self, project: Project, is_api: bool) -> None:
        self.style = style_of(project, is_api)
        self.objects = Objects(self.style)
        self.identities = Identities(self.style, self.objects)
        self._project, self._is_api = project, is_api

    @cached_property
    def client(self) -> Client | None:
        """None when the project has none of its own."""
        if self.style.classes:
            return Client("self.client", False, self._is_api)
        found = find_client(self._project, self._is_api)
        note_isolation(self._project, *([found.name] if found else []))
        return found


class Application:
    def __init__(
        self, project: Project, views: Any, name: str, value: Any, fixtures: tuple[str, ...]
    ) -> None:
        """`views` is that part of the framework's adapter. `name` is the expression for the application."""
        self.project, self.views = project, views
        self.name, self.value, self.fixtures = name, value, fixtures
        self._casts: dict[bool, Cast] = {}
        #: The things that a request makes, by its path and its caller.
        self.created: dict[tuple[str, object], Any] = {}
        for helper, source in getattr(views, "HELPERS", {}).items():
            project.define(helper, source)

    def cast(self, is_api: bool) -> Cast:
        # Only the REST framework has a client of its own.
        is_api = is_api and hasattr(self.views, "test_case")
        if is_api not in self._casts:
            self._casts[is_api] = Cast(self.project, is_api)
        return self._casts[is_api]

    @cached_property
    def random_text(self) -> str:
        """An expression for a name that no other test has used."""
        for each in self.project.support:
            if (
                inspect.isfunction(each)
                and re.fullmatch(r"(random|unique)_(str|string|name)", each.__name__)
                and all(one.default is not one.empty for one in inspect.signature(each).parameters.values())
            ):
                return f"{self.project.name_of(each)}()"
        return f"{self.project.member('uuid', 'uuid4')}().hex"
