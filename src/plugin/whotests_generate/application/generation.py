"""Finds the module's views and the functions that use its database, and gives tests for them."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from whotests_frameworks.adapters import parts, turned_off
from whotests_frameworks.descriptions import Route
from whotests_sandbox.effects import CONNECT, DATABASE, PROGRAM, Effect

from ..cases.probes import Probes
from ..cases.protocol import Refusal, Request, Result
from ..running.mutants import Mutants
from .arranging.reading import Definition, Reading, names_in
from .arranging.surroundings import find_application, find_session, note_isolation
from .searching.application import Application, Cast
from .searching.choosing import Choice, Search
from .searching.function_search import Function
from .searching.requests import View
from .searching.trials import ALLOWED, ANONYMOUS, FORBIDDEN, MISSING, OTHER, Candidate, Trials
from .searching.view_search import ViewSearch
from .session.project import Project
from .session.script import Script
from .writing import confirm

_ALLOW = "If it is safe to change, name its file or its server in sandbox-allow under [tool.whotests]."
_KINDS = {CONNECT: "network", DATABASE: "database", PROGRAM: "process"}


def refusal_for(blocked: Sequence[Effect]) -> Refusal | None:
    for effect in blocked:
        if effect.kind == DATABASE:
            cause = (
                f"Nothing was run: the code uses the database {effect.target}, "
                "and nothing shows that it is the tests' own."
            )
            fix = "Have the tests use a database in memory, in tmp_path, or with a name such as shop_test."
            return Refusal("no-test-database", cause, f"{fix} {_ALLOW}")
    return None


class Generation:
    def __init__(
        self, request: Request, project: Project, module: Any, probes: Probes, deadline: float
    ) -> None:
        self._request, self._project, self._module, self._probes = request, project, module, probes
        self._reading = Reading(request["source"], module.__file__)
        self._deadline = deadline

    def run(self, tidy: Callable[[str], str]) -> Result:
        request, project = self._request, self._project
        application = self._application()
        find_session(project)
        note_isolation(project)
        self._trials = trials = Trials(project, self._probes, self._deadline)
        views = self._views(application) if application else []
        searches: list[Search] = [
            *(ViewSearch(each, trials) for each in views),
            *self._functions(application, views),
        ]
        if searches and project.orm and project.orm.FIXTURE:
            self._create_databases()
        mutants = Mutants(request["source"], self._module.__file__, request["mutants"])
        choice = Choice(project, trials, mutants, set(request["wantedLines"]))
        self._search(searches, choice)
        if not choice.chosen and (
            refusal := refusal_for([effect for each in project.failures for effect in each.blocked])
        ):
            raise refusal
        choice.catch_mutants()
        order = {search.target: at for at, search in enumerate(searches)}
        chosen = sorted(choice.chosen, key=lambda each: (order[each.target], each.scenario.role != ALLOWED))
        file = confirm(project, request["module"], chosen, tidy)
        tests = file.tests if file else {}
        return {
            "code": file.code if file else "",
            "tests": [
                {
                    "name": name,
                    "definition": each.target.definition.name,
                    "lines": sorted(self._probes.lines(each.hit | each.hit_first)),
                    "kills": each.kills,
                }
                for (_, name), each in tests.items()
            ],
            "taken": list(
                {
                    each.name
                    for search in searches
                    for each in (search.target.definition, *search.target.reach)
                }
            ),
            "dropped": len(chosen) - len(tests),
            "survivors": choice.survivors,
            "reasons": {each.target.definition.name: self._reason(each) for each in reversed(searches)},
            "bugs": [bug for each in choice.crashes if (bug := self._bug(each))],
            "blocked": self._blocked(),
            "notes": [note for each in searches for note in each.notes] + list(turned_off.values()),
            "exhausted": not trials.was_late,
        }

    def _create_databases(self) -> None:
        project, request = self._project, self._request
        if "django_db_setup" not in project.fixtures:
            fix = f"Install it: {sys.executable} -m pip install pytest-django"
            raise Refusal("no-test-database", "Without pytest-django, pytest makes no test database.", fix)
        project.orm.use_own_databases(request["root"], request["scratch"])
        project.orm.hash_passwords_quickly()
        outcome = project.probe(Script(mark=project.orm.FIRST_TEST_MARK), id)
        if outcome.error:
            cause = f"The test database could not be set up: {_described(outcome.error)}"
            raise refusal_for(outcome.blocked) or Refusal(
                "no-test-database", cause, "Check that `whotests run` works."
            )

    def _search(self, searches: Sequence[Search], choice: Choice) -> None:
        """A function that takes any method needs one set of refusals: that of the method which writes."""
        groups: dict[object, list[Search]] = {}
        for search in searches:
            route = getattr(search.target, "route", None)
            groups.setdefault(route.handler if route and not route.owner else search, []).append(search)
        for group in groups.values():
            if not self._trials.has_time():
                return
            found = [(search, choice.explore(search)) for search in group]
            for search in group:
                if isinstance(search.target, View):
                    search.target.shares_handler = sum(each.main is not None for each in group) > 1
            last = max(
                reversed(found),
                key=lambda each: (bool(each[1] and each[1].effects), each[1] is not None, each is found[0]),
            )
            for search, main in found:
                is_idle = search is not last[0] and len(group) > 1 and main is not None and main.status >= 300
                # A list is for its owner alone, whatever the other method does.
                is_list = main is not None and not is_idle and not main.scenario.arguments
                roles = (ANONYMOUS, FORBIDDEN, OTHER, MISSING) if search is last[0] else (OTHER,) * is_list
                choice.take(search, None if is_idle else main, roles * self._request["edgeCases"])

    def _application(self) -> Application | None:
        for name, views in parts("views").items():
            if name == "django" and self._project.orm:
                return Application(self._project, views, "", None, ())
            if found := find_application(self._project, views, self._request["applicationFiles"]):
                return Application(self._project, views, *found)
        return None

    def _is_in_focus(self, lines: range) -> bool:
        focus = self._request["focus"]
        return not focus or (lines[0] <= focus[1] and focus[0] <= lines[-1])

    def _views(self, application: Application) -> list[View]:
        reading = self._reading
        routes = application.views.routes(
            application.value,
            lambda handler, owner, _: bool(reading.definition_of(handler) or reading.definition_of(owner)),
        )
        found: dict[object, tuple[Route, Definition, list[Definition]]] = {}
        # A view that has several paths is requested by the one with the fewest parameters.
        for route in sorted(routes, key=lambda each: len(each.parameters)):
            handler, owner = reading.definition_of(route.handler), reading.definition_of(route.owner)
            # The REST framework wraps a function in a class of its own.
            definition, reach = handler or owner, reading.reach(handler, owner)
            parts_of_it = [each.lines for each in reach] + ([] if handler or not owner else [owner.lines[:1]])
            is_idle_post = route.takes_any_method and route.method == "POST" and not _may_take_post(reach)
            if definition and not is_idle_post and any(map(self._is_in_focus, parts_of_it)):
                found.setdefault(
                    (definition.name, getattr(route.handler, "__name__", ""), route.method),
                    (route, definition, reach),
                )
        ordered = sorted(found.values(), key=lambda each: (each[1].lines[0], each[0].method != "GET"))
        return [View(application, *each) for each in ordered]

    def _functions(self, application: Application | None, views: Sequence[View]) -> list[Function]:
        project, reading = self._project, self._reading
        if not project.models:
            return []
        # A view that is out of focus is no plain function either.
        handlers = (
            application.views.routes(
                application.value, lambda handler, *_: bool(reading.definition_of(handler))
            )
            if application and not views
            else []
        )
        taken = [
            *(each.definition for each in views),
            *(reading.definition_of(each.handler) for each in handlers),
        ]
        every = [
            Function(project, each, reading.reach(each, None), self._module)
            for each in reading.definitions
            if each not in taken and self._is_in_focus(each.lines)
        ]
        functions = [each for each in every if each.uses_database()]
        cast = application.cast(False) if application else Cast(project, False)
        for each in functions:
            each.prepare(cast, self._trials)
        return functions

    def _reason(self, search: Search) -> str:
        """Why it may have no test."""
        tried = [each for each in self._trials.all if each.target is search.target]
        if not tried:
            if self._trials.was_late:
                return "was not reached in the time"
            if not self._project.has_database:
                return "needs a database session, and no fixture gives one"
            return "takes an argument that no fixture or factory makes"
        last = next((each for each in reversed(tried) if each.scenario.role == ALLOWED), tried[0])
        if last.outcome.blocked:
            return f"would {last.outcome.blocked[0].verb} {last.outcome.blocked[0].target}"
        if last.outcome.error:
            verb = "raised" if last.has_acted else "has a set-up that raised"
            return f"{verb} {_described(last.outcome.error)}"
        return (
            f"answered {last.status} to every request that was tried"
            if last.status
            else "gave nothing to assert on"
        )

    def _bug(self, candidate: Candidate) -> dict[str, Any] | None:
        route, error = getattr(candidate.target, "route", None), candidate.outcome.error
        if not route or candidate.outcome.blocked or not candidate.has_acted:
            return None
        stack = traceback.walk_tb(error.__traceback__ if error else None)
        lines = [line for frame, line in stack if frame.f_globals is vars(self._module)]
        who = (
            f"for a missing {candidate.scenario.details[-1]}"
            if candidate.scenario.role == MISSING
            else f"for {_CALLERS[candidate.scenario.role]}"
        )
        what = f"raises {type(error).__name__}" if error else f"answers {candidate.status}"
        definition = candidate.target.definition
        return {
            "definition": definition.name,
            "line": lines[-1] if lines else definition.node.lineno,
            "kind": "crash",
            "problem": f"{route.method} {route.path} {what} {who}",
        }

    def _blocked(self) -> list[dict[str, str]]:
        found = {
            (each.target.definition.name, _KINDS.get(effect.kind, "write"), effect.target): None
            for each in self._trials.all
            for effect in each.outcome.blocked[:1]
        }
        return [dict(zip(("definition", "kind", "detail"), each)) for each in found]


_CALLERS = {ANONYMOUS: "an anonymous caller", OTHER: "another user", FORBIDDEN: "an ordinary user"}


def _may_take_post(reach: Sequence[Definition]) -> bool:
    return bool(
        re.search(
            r"\b(POST|FILES|method|body|require_POST|require_http_methods|csrf_exempt)\b",
            " ".join(names_in(reach)),
        )
    )


def _described(error: BaseException | None) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]:.100}"
