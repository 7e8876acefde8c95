"""Chooses the candidates that become tests: those that every view should have, and those that add to them."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from ...cases.protocol import MutantText
from ...running.mutants import Mutants
from ..session.project import Project
from .trials import ALLOWED, ANONYMOUS, FORBIDDEN, Candidate, Target, Trials

#: pytest runs each chosen test this often before it is offered.
RUNS = 3
_MOST_VARIANTS = 40
_SPARES_PER_MUTANT = 6


class Search(Protocol):
    """Of a view or a function."""

    main: Candidate | None
    notes: list[str]

    @property
    def target(self) -> Target: ...
    def begin(self) -> Candidate | None: ...
    def variants(self, parent: Candidate, lines: set[int]) -> Iterator[Candidate]: ...
    def refusals(self, main: Candidate | None, roles: Container[str]) -> Iterator[Candidate]: ...


class Choice:
    def __init__(self, project: Project, trials: Trials, mutants: Mutants, wanted_lines: set[int]) -> None:
        self._project, self._trials, self._mutants, self._wanted = project, trials, mutants, wanted_lines
        self.chosen: list[Candidate] = []
        #: Mutants that every chosen test which runs them was seen to pass.
        self.survivors: list[int] = []
        #: Requests that should have been refused, and that ended in an error.
        self.crashes: list[Candidate] = []
        self._covered: set[int] = set()

    def explore(self, search: Search) -> Candidate | None:
        """Tries variants of each request that ran something new, and gives the most typical one."""
        trials, first = self._trials, search.begin()
        if first is None:
            return None
        own = [each for each in trials.all if each.target is search.target]
        seen, waiting = set(first.hit), [(first, first.hit)]
        for parent, new in waiting:
            for made in search.variants(parent, trials.probes.lines(new)):
                own.append(made)
                if len(own) > _MOST_VARIANTS or not trials.has_time():
                    return self._best(first, own)
                if made.hit - seen:
                    waiting.append((made, made.hit - seen))
                    seen |= made.hit
        return self._best(first, own)

    def _best(self, first: Candidate, own: Sequence[Candidate]) -> Candidate | None:
        def is_success(each: Candidate) -> bool:
            return (
                each.is_usable
                and each.status < 400
                and not each.scenario.raises
                and not any(form.errors for form in each.forms)
            )

        good = [each for each in (first, *own[own.index(first) :]) if is_success(each)]
        best = next((each for each in good if each.effects), None) or next(iter(good), None)
        # Rows that make no difference to it are left out.
        bare = next((each for each in good if each.parent is best and not each.scenario.things), None)
        if (
            best
            and bare
            and best.response is not None
            and bare.hit == best.hit
            and {each[:3] for each in best.written} <= {each[:3] for each in bare.checks}
        ):
            best.scenario, best.parent = best.scenario.varied("with_rows"), bare
            best, bare.scenario = bare, replace(bare.scenario, details=())
        if best:
            best.parent = None
        return best or (first if first.is_usable else None)

    def take(self, search: Search, main: Candidate | None, roles: Container[str]) -> None:
        """Chooses among the candidates that the search has made, and the refusals in those roles."""
        trials, target = self._trials, search.target
        is_new = self.is_untested(target)
        if main and (is_new or self._gain(main)):
            self._add(main)
        elif main:
            trials.settle(main)
        for each in [each for each in trials.all if each.target is target and each.scenario.role == ALLOWED]:
            if self._gain(each) and trials.has_time():
                self._add(each)
        for each in search.refusals(main, roles):
            is_guard = each.scenario.role in (ANONYMOUS, FORBIDDEN)
            if is_new or self._gain(each) or (is_guard and self._has_open_guard(target)):
                self._add(each)
            if main and main.outcome.passed and (each.outcome.error or each.status >= 500 or each.is_wrong):
                self.crashes.append(each)

    def is_untested(self, target: Target) -> bool:
        """A view that has no code of its own counts as tested when a test names it."""
        lines = {
            each.line
            for each in self._trials.probes.all
            if each.kind == "line" and each.function == target.definition.node.lineno
        }
        body = [line for line in lines if line >= target.definition.node.body[0].lineno]
        if body and not isinstance(target.definition.node, ast.ClassDef):
            return min(body) in self._wanted
        route = getattr(target, "route", None)
        return not any(
            each and each in self._project.tests_text
            for each in (route and route.name, route and route.path.partition("{")[0])
        )

    def _has_open_guard(self, target: Target) -> bool:
        """A guard is changed by importing anew, which this session cannot do."""
        nodes = [target.definition.node, *filter(None, [target.definition.owner])]
        first = min(each.lineno for node in nodes for each in (node, *node.decorator_list))
        return any(
            first <= text["first"] <= target.definition.lines[-1] and not self._mutants.usable(id)
            for id, text in self._mutants.texts.items()
        )

    def _gain(self, candidate: Candidate) -> set[int]:
        probes = self._trials.probes.all
        return {each for each in candidate.hit - self._covered if probes[each].line in self._wanted}

    def _add(self, candidate: Candidate) -> None:
        if candidate not in self.chosen and self._trials.settle(candidate):
            self.chosen.append(candidate)
            self._covered |= candidate.hit
            self._trials.reserved += RUNS * candidate.seconds

    def catch_mutants(self) -> None:
        """Each mutant meets one test before any meets a second, so that a short budget goes furthest."""
        trials = self._trials
        open_mutants = {
            id: self._tests_for(text)
            for id, text in self._mutants.texts.items()
            if self._is_safe(text) and self._mutants.usable(id)
        }
        while open_mutants := {id: tests for id, tests in open_mutants.items() if tests}:
            for id, tests in open_mutants.items():
                if not trials.has_time():
                    return
                if self._kills(tests.pop(0), id):
                    tests.clear()
                elif not tests:
                    self.survivors.append(id)

    def _tests_for(self, mutant: MutantText) -> list[Candidate]:
        """The chosen ones that run it, the most specific first, and then some others."""
        lines = self._trials.probes.lines
        running = [each for each in self._trials.all if each.is_usable and mutant["line"] in lines(each.hit)]
        others = {each.script: each for each in running if each not in self.chosen}
        return [each for each in self.chosen if each in running] + list(others.values())[:_SPARES_PER_MUTANT]

    def _is_safe(self, mutant: MutantText) -> bool:
        """A loop that never ends in a server's thread could not be stopped."""
        targets = {each.target for each in self._trials.all if each.response is not None}
        around = [each for target in targets for each in target.reach if mutant["first"] in each.lines]
        return not any(isinstance(node, ast.While) for each in around for node in ast.walk(each.node))

    def _kills(self, candidate: Candidate, id: int) -> bool:
        trials = self._trials
        if not trials.settle(candidate):
            return False
        with self._mutants.applied(id):
            outcome, failed = trials.failing(candidate, 1 + 5 * candidate.seconds)
        if outcome.blocked or outcome.is_set_up_error or (outcome.passed and not failed):
            return False
        if not self._project.is_isolated:
            # Where rows stay, an earlier mutant may be what made it fail.
            control, also = trials.failing(candidate)
            failed -= also
            if not control.passed or also:
                self._project.runner.start_file()
            if not control.passed or (outcome.passed and not failed):
                return False
        if outcome.passed and all(candidate.checks[at].is_spare for at in failed):
            at = min(failed)
            candidate.checks[at] = candidate.checks[at]._replace(is_spare=False)
        candidate.kills.append(id)
        self._add(candidate)
        return True
