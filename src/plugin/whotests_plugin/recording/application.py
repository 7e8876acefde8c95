"""Records what the adapters see of an application: templates' lines, routes and requests.

Its notes are JSON, and src/runner/application-builder.ts reads them.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from hashlib import sha1
from types import FrameType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from whotests_core.channel import encode
from whotests_core.modules import module_files
from whotests_frameworks import adapters, requests
from whotests_frameworks.routes import Route, routes_of
from whotests_frameworks.templates import LINE_END, TemplateLog

from ..project import Project
from .heap import class_bases, module_name_of
from .observer import INPUT

APPLICATION = "application"
# The adapters without which a recording lacks templates or routes.
FRAMEWORKS = ("django", "flask", "jinja2", "starlette")


class Application:
    def __init__(
        self, project: Project, note: Callable[[str, str], None], has_own_lines: Callable[[], bool]
    ) -> None:
        """`has_own_lines` is false where a template's lines cannot be credited to a test alone."""
        self._project = project
        self._note = note
        self._has_own_lines = has_own_lines
        self.templates = TemplateLog(project.path_of, self)
        # The framework of each application, and a name that is the same in every run.
        self._names: WeakKeyDictionary[Any, tuple[str, str]] = WeakKeyDictionary()
        self._unread: WeakSet[Any] = WeakSet()
        self._routes: set[tuple[str, Route]] = set()

    def start(self) -> None:
        adapters.when_imported("templates", lambda part: part.observe(self.templates))
        adapters.when_imported("routes", self._watch)
        requests.subscribe(self._on_request)

    def template_compiled(self, path: str, syntax: str, source: str, statements: list[int]) -> None:
        # As src/hash.ts names a version of a file.
        text = LINE_END.sub("\n", source.removeprefix("\ufeff")).encode("utf-8", "replace")
        version = sha1(text, usedforsecurity=False).hexdigest()[:20]
        self._note(APPLICATION, encode(["template", path, syntax, version, statements]))

    def template_used(self, path: str) -> None:
        self._note(INPUT, f"{path}?template" if self._has_own_lines() else path)

    def file_read(self, path: str) -> None:
        self._note(INPUT, path)

    def take_lines(self) -> list[str]:
        """Notes of the templates' lines that were rendered since the last call."""
        taken = self.templates.take() if self.templates.seen else {}
        return [encode(["lines", path, sorted(lines)]) for path, lines in taken.items() if lines]

    def _watch(self, part: ModuleType) -> None:
        part.watch(partial(self._on_application, part.__name__.split(".")[1]))

    def _on_application(self, framework: str, application: Any, name: str = "") -> None:
        frame: FrameType | None = sys._getframe()
        while frame and not name:
            if path := self._project.source_of(frame.f_code.co_filename):
                name = f"{path}::{frame.f_code.co_name}"
            frame = frame.f_back
        with adapters.guarded(framework):
            self._names[application] = (framework, name)
            self._unread.add(application)

    def read_new_tables(self) -> None:
        for application in list(self._unread) if self._unread else ():
            self._read_table(application)

    def finish(self) -> None:
        # Routes may have been added since an application's first test.
        for application in list(self._names):
            self._read_table(application)
        self._note_engines()
        if any(framework in adapters.turned_off for framework in FRAMEWORKS):
            self._note(APPLICATION, encode(["partial"]))

    def _note_engines(self) -> None:
        """The project's variables that hold an engine. Tests change it, but only by filling its cache."""
        engines = {module for part in adapters.parts("templates").values() for module in part.ENGINES}
        for module, file in module_files().items() if engines else ():
            if not (path := self._project.source_of(file)):
                continue
            for name, value in object.__getattribute__(sys.modules[module], "__dict__").copy().items():
                if any(module_name_of(base) in engines for base in class_bases(type(value))):
                    self._note(APPLICATION, encode(["engine", f"{path}::{name}"]))

    def _read_table(self, application: Any) -> None:
        self._unread.discard(application)
        framework, name = self._names[application]
        for place, route in enumerate(routes_of(framework, application)):
            self._note_route(name, route, place)

    def _note_route(self, name: str, route: Route, place: int) -> None:
        """`place` is its place in the table, since notes keep no order."""
        if (name, route) not in self._routes:
            self._routes.add((name, route))
            path = self._project.source_of(route.file)
            view = f"{path}::{route.view.replace('.<locals>', '').replace('.', '::')}" if path else ""
            facts = [name, route.method, route.pattern, route.regex, route.name, view, place]
            self._note(APPLICATION, encode(["route", *facts]))

    def _on_request(self, request: requests.Request) -> None:
        if request.application not in self._names:
            return
        name, route = self._names[request.application][1], request.route
        if request.application in self._unread or (route and (name, route) not in self._routes):
            self._read_table(request.application)
        if route:
            facts = [name, route.method, route.pattern, request.method, request.status]
            self._note(APPLICATION, encode(["request", *facts]))
