"""Runs a scenario as a test: first to see what can be asserted, and then to see which of that holds."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from whotests_frameworks.adapters import parts
from whotests_frameworks.descriptions import Form, Model

from ...cases.probes import Probes
from ..arranging.reading import Definition
from ..arranging.things import Given, Identity, Thing, in_order
from ..asserting.effects import Effect, Effects, snapshot
from ..asserting.terms import Terms
from ..session.project import Project
from ..session.runner import TEST_SECONDS, Outcome, Scope
from ..session.script import Check, Script

Values = tuple[tuple[str, Given], ...]
ALLOWED, ANONYMOUS, FORBIDDEN, OTHER, MISSING = "allowed", "anonymous", "forbidden", "other", "missing"


@dataclass(frozen=True)
class Scenario:
    #: Whose objects they are, and who calls.
    owner: Identity | None = None
    caller: Identity | None = None
    role: str = ALLOWED
    #: Those that exist, whether or not the input names them.
    things: tuple[Thing, ...] = ()
    #: Statements that change them.
    changes: tuple[str, ...] = ()
    #: A path's parameters, or a function's.
    arguments: Values = ()
    query: Values = ()
    body: Values = ()
    is_json: bool = False
    #: The exception that a function raises on purpose.
    raises: str = ""
    #: Words for the test's name.
    details: tuple[str, ...] = ()

    def all_things(self) -> list[Thing]:
        given = [thing for _, each in (*self.arguments, *self.query, *self.body) for thing in each.things]
        return in_order([*given, *self.things])

    def varied(self, detail: str, **changes: Any) -> Scenario:
        return replace(self, details=(*self.details, detail), **changes)


class Target(Protocol):
    """A route or a function."""

    definition: Definition
    #: The definitions that it runs.
    reach: list[Definition]
    #: The models that it is about.
    models: list[Model]

    def script(self, scenario: Scenario) -> Script: ...
    def inputs(self, scenario: Scenario) -> Mapping[str, str]: ...
    def checks(self, scenario: Scenario, terms: Terms, scope: Scope) -> list[Check]: ...
    def name(self, candidate: Candidate) -> tuple[str, str]:
        """Words for the target, and for this test of it."""


@dataclass(eq=False)
class Candidate:
    target: Target
    scenario: Scenario
    script: Script
    #: The one that it is a variant of.
    parent: Candidate | None
    outcome: Outcome = field(default_factory=Outcome)
    #: Whether it got as far as its act.
    has_acted: bool = False
    hit: frozenset[int] = frozenset()
    #: The probes that its set-up ran.
    hit_first: frozenset[int] = frozenset()
    checks: list[Check] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    forms: list[Form] = field(default_factory=list)
    response: Any = None
    seconds: float = 0
    #: None until it has been run again.
    is_stable: bool | None = None
    #: What it does is a suspected bug, although it raised nothing.
    is_wrong: bool = False
    kills: list[int] = field(default_factory=list)

    @property
    def status(self) -> int:
        return int(getattr(self.response, "status_code", 0))

    @property
    def is_usable(self) -> bool:
        asserts = bool(self.checks or self.scenario.raises)
        return (
            self.outcome.passed
            and self.status < 500
            and not self.is_wrong
            and asserts
            and self.is_stable is not False
        )

    @property
    def written(self) -> list[Check]:
        return [each for each in self.checks if not each.is_spare]


class Trials:
    def __init__(self, project: Project, probes: Probes, deadline: float) -> None:
        self._project, self.probes, self._deadline = project, probes, deadline
        #: The time that is kept for confirming the chosen tests.
        self.reserved = 0.0
        self.was_late = False
        self.all: list[Candidate] = []
        self._forms: list[Callable[[], Form]] = []
        for each in parts("forms").values():
            each.watch(self._forms.append)

    def has_time(self) -> bool:
        self.was_late = self.was_late or time.monotonic() + self.reserved > self._deadline
        return not self.was_late

    def observe(self, target: Target, scenario: Scenario, parent: Candidate | None = None) -> Candidate:
        project, started = self._project, time.monotonic()
        made = Candidate(target, scenario, target.script(scenario), parent)
        earlier: list[Any] = []

        def before(scope: Scope) -> None:
            people = [each.user for each in (scenario.caller, scenario.owner) if each]
            things = [each for each in in_order(people) if _is_in(each, scope, made.script)]
            # The last that the path names is the one that it is about.
            named = [thing for _, given in reversed(scenario.arguments) for thing in given.things]
            unique = {each.name: each for each in (*named, *scenario.all_things(), *things)}
            earlier[:] = (
                Terms(project, [*unique.values()], scope, target.inputs(scenario)),
                snapshot(project, scope),
            )
            made.has_acted, made.hit_first = True, frozenset(self.probes.hit)
            self.probes.hit.clear()
            self._forms.clear()

        def after(scope: Scope) -> None:
            made.hit, made.response = frozenset(self.probes.hit), scope.get("response")
            made.forms = [describe() for describe in self._forms[:3]]
            terms, rows = earlier
            made.effects = Effects(terms, rows, snapshot(project, scope), scope, target.models).all()
            made.checks = target.checks(scenario, terms, scope) + [
                check for each in made.effects for check in each.checks
            ]

        self.probes.hit.clear()
        made.outcome = project.probe(made.script, after, before=before)
        if made.has_acted and not made.hit:
            made.hit = frozenset(self.probes.hit)
        made.seconds = time.monotonic() - started
        self.all.append(made)
        return made

    def failing(self, candidate: Candidate, seconds: float = TEST_SECONDS) -> tuple[Outcome, set[int]]:
        """Runs it again, and gives the places of the checks that do not hold."""
        failed: set[int] = set()

        def after(scope: Scope) -> None:
            done: set[str] = set()
            for at, check in enumerate(candidate.checks):
                try:
                    for line in check.needs:
                        if line not in done:
                            exec(line, scope)
                            done.add(line)
                    holds = bool(eval(check.expression(), scope))
                except Exception:
                    holds = False
                if not holds:
                    failed.add(at)

        outcome = self._project.runner.probe(
            candidate.script, self._project.names.scope, after, seconds=seconds
        )
        return outcome, failed

    def settle(self, candidate: Candidate) -> bool:
        """Keeps the checks that hold a second time. False when too few do."""
        if candidate.is_stable is None and candidate.is_usable:
            _compare_with_parent(candidate)
            started = time.monotonic()
            outcome, failed = self.failing(candidate)
            candidate.seconds = time.monotonic() - started
            candidate.checks = [check for at, check in enumerate(candidate.checks) if at not in failed]
            if candidate.checks and not candidate.written:
                candidate.checks[0] = candidate.checks[0]._replace(is_spare=False)
            candidate.is_stable = outcome.passed and not (candidate.response is not None and 0 in failed)
        return candidate.is_usable


def _is_in(thing: Thing, scope: Scope, script: Script) -> bool:
    first = thing.name.partition(".")[0]
    return thing.name in script.fixtures or (
        first in scope
        and all(line in (*script.arrange, *script.set_up) for line in thing.lines)
        and (bool(thing.lines) or first == "self")
    )


def _compare_with_parent(candidate: Candidate) -> None:
    """A variant asserts what makes it differ. A refusal asserts that the allowed call's effect is absent."""
    parent, checks = candidate.parent, candidate.checks
    if not parent or not parent.checks:
        return
    own, theirs = ({each[:3] for each in one.checks} for one in (candidate, parent))
    opposites = [each.opposite for each in parent.written if each.opposite and each[:3] not in own]
    effects = {check[:3] for each in parent.effects for check in each.checks}
    is_refused = candidate.status >= 300 and candidate.scenario.role != ALLOWED
    if is_refused or candidate.status != parent.status:
        opposites = [each.opposite for each in parent.written if each.opposite and each[:3] in effects - own]
    if candidate.scenario.role == MISSING:
        opposites = []
    if is_refused:
        # The framework's page for a refusal is not the project's behaviour.
        checks[1:] = [each._replace(is_spare=each.is_spare or each.operator == "in") for each in checks[1:]]
    elif candidate.status == parent.status and candidate.response is not None:
        checks[1:] = [each._replace(is_spare=each.is_spare or each[:3] in theirs) for each in checks[1:]]
        new = [at for at, each in enumerate(checks) if each.is_spare and each[:3] not in theirs]
        for at in new[: max(0, 3 - len(candidate.written))]:
            checks[at] = checks[at]._replace(is_spare=False)
    # What a whole list holds already says what it lacks.
    whole = {each.left for each in candidate.written if each.operator == "=="}
    is_empty = any(each.right == "[]" for each in candidate.written)
    checks += [
        each
        for each in dict.fromkeys(opposites)
        if each[:3] not in own and each.right not in whole and not (is_empty and each.operator == "not in")
    ][:2]
