"""Tries a case, keeps it when it does something new, and makes a draft of it when it can be a test."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..cases.calling import Target
from ..cases.drafts import Draft
from ..cases.values import SCALARS, Case
from ..inputs.input_maker import InputMaker
from ..inputs.shrink import shrink
from ..inputs.vary import Variations
from ..running.case_runner import CaseRunner, Outcome
from ..writing.naming import is_edge
from ..writing.write_case import write
from .annotation_bugs import AnnotationBugs
from .checkpoint import SearchCheckpoint

PREDICATE = re.compile(r"(^|::)(is|has|can|should)_\w+$")
NO_OBJECT = "needs an object that could not be made"


class Entry(NamedTuple):
    case: Case
    lines: set[int]
    # Pairs of values that the code compared while it ran.
    compared: list[tuple[Any, Any]]
    testable: bool


class KeptCases:
    def __init__(
        self, case_runner: CaseRunner, input_maker: InputMaker, checkpoint: SearchCheckpoint, edge_cases: bool
    ) -> None:
        self.case_runner, self.input_maker = case_runner, input_maker
        self.checkpoint, self.findings = checkpoint, checkpoint.findings
        self.variations = Variations(input_maker)
        self._annotation_bugs = AnnotationBugs(case_runner, self.findings)
        self._targets, self._probes = case_runner.targets, case_runner.runner.probes
        self._edge_cases = edge_cases
        self.entries: dict[Target, list[Entry]] = defaultdict(list)
        self.cases: dict[Draft, Case] = {}
        # `reached` is what drafts run. `_touched` adds what failed cases ran, since varying those may help.
        self.reached: set[object] = set(case_runner.runner.imported)
        self._touched: set[object] = set(self.reached)
        self._suspects: set[int] = set()
        self._misses: Counter[object] = Counter()
        self._by_body = {draft.body(): draft for draft in self.findings.drafts}
        self.discovered: list[Target] = []
        self.last: Outcome | None = None

    def attempt(self, case: Case, replaying: bool = False) -> bool:
        """Whether it did something new."""
        outcome = self.last = self.case_runner.run(case)
        if outcome.reached == 0 and not outcome.run.unusable:
            target = self._targets.of(case)
            if target.owner and not self.input_maker.makers[target.owner]:
                self.note_failure(target, NO_OBJECT)
            return False
        case = case._replace(steps=case.steps[: max(outcome.reached, 1)])
        target = self._targets.of(case)
        for kind, detail in outcome.run.blocked[:1]:
            call = {"definition": target.definition, "kind": kind, "detail": detail}
            self.findings.blocked.setdefault((target.definition, kind), call)
        if outcome.run.unusable:
            self.note_failure(target, outcome.run.unusable)
            return False
        features = self._features(outcome, target)
        testable = self.is_testable(case, outcome, target)
        new = features - (self.reached if testable else self._touched)
        if not new:
            return False
        if testable and not replaying:
            case = self._keep(case, outcome, target, new)
        elif testable:
            self.reached |= features
        self._touched |= features
        self.remember(case, target, testable, replaying)
        return True

    def remember(self, case: Case, target: Target, testable: bool, replaying: bool = False) -> None:
        outcome = self.case_runner.run(case)
        lines = self._probes.lines(outcome.run.probes)
        self.entries[target].append(Entry(case, lines, self._compared(), testable))
        if not replaying:
            self.findings.cases.append(case)
        if testable and not outcome.run.error:
            self._learn(case, outcome, target)

    def _keep(self, case: Case, outcome: Outcome, target: Target, new: set[object]) -> Case:
        def still(other: Case) -> bool:
            result = self.case_runner.run(other)
            if type(result.run.error) is not type(outcome.run.error):
                return False
            return new <= self._features(result, target) and self.is_testable(other, result, target)

        case = shrink(self.case_runner, case, still, 25)
        draft = self.draft(case)
        self._misses.update(new)
        self.reached |= {feature for feature in new if draft or self._misses[feature] > 2}
        if draft is None:
            self.note_failure(target, "gives nothing steady to assert on")
        return case

    def draft(self, case: Case, mutant_outcome: Outcome | None = None) -> Draft | None:
        draft, target = write(self.case_runner, case, mutant_outcome), self._targets.of(case)
        if draft is None:
            return None
        # A method is best tested on the class that defines it.
        draft.cost += 8 * (not target.definition.startswith(target.section))
        if not self.case_runner.is_well_typed(case):
            draft.cost += 200 if draft.basis == "pinned" else 30
        if draft.basis == "pinned":
            # A function's first test should be an ordinary use of it.
            draft.cost += 15 * any(map(is_edge, draft.more))
            draft.goals += [f"calls {target.definition}"] * target.own
        kept = self.add(draft)
        if kept:
            self.cases[kept] = case
        return kept

    def add(self, draft: Draft) -> Draft | None:
        """Keeps a draft that passes."""
        body = draft.body()
        if body in self._by_body:
            return self._by_body[body]
        try:
            run = self.case_runner.passes(draft, 1 if draft.basis == "doctest" else None)
        except SyntaxError:
            return None
        if run.error or run.unusable or self.case_runner.runner.warned:
            return None
        probes = self._probes.all
        draft.lines = sorted(self._probes.lines(run.probes))
        draft.goals += [f"probe {probe}" for probe in sorted(run.probes) if probes[probe].kind != "part"]
        if PREDICATE.search(draft.definition):
            truths = re.findall(r"(?m) is (True|False)$", body)
            draft.goals += [f"{draft.definition} {truth}" for truth in truths]
        draft.patches = ["monkeypatch.chdir(tmp_path)"] * run.used_files + run.patches
        draft.changed_state = run.changed_state
        draft.sleeps = run.slept
        draft.cost += round(50 * run.slept)
        self._by_body[body] = draft
        self.findings.drafts.append(draft)
        self.reached |= run.probes
        return draft

    def allowed(self, drafts: list[Draft]) -> list[Draft]:
        """Those that pin no suspected bug."""
        suspects = {f"probe {probe}" for probe in self.findings.suspect_probes()}
        return [each for each in drafts if each.basis != "pinned" or suspects.isdisjoint(each.goals)]

    def allowed_drafts(self) -> list[Draft]:
        return self.allowed(self.findings.drafts)

    def is_testable(self, case: Case, outcome: Outcome, target: Target) -> bool:
        error = outcome.run.error
        if outcome.run.unusable or outcome.reached < len(case.steps):
            return False
        if error is None:
            broken = self._annotation_bugs.is_violated(case, outcome, target)
            return self._current_suspects().isdisjoint(outcome.run.probes) and not broken
        if self.case_runner.is_deliberate(outcome, target):
            return self._edge_cases
        self.note_failure(target, f"raises {type(error).__name__} for every input tried")
        return False

    def _current_suspects(self) -> set[int]:
        """What was reached only by way of a newly suspected bug has to be reached again."""
        suspects = self.findings.suspect_probes()
        if not suspects <= self._suspects:
            goals = {goal for draft in self.allowed_drafts() for goal in draft.goals}
            self.reached = {each for each in self.reached if f"probe {each}" in goals}
            self.reached |= self.case_runner.runner.imported
        self._suspects = suspects
        return suspects

    def _features(self, outcome: Outcome, target: Target) -> set[object]:
        result, operands = outcome.result, self._probes.operands
        features: set[object] = set(outcome.run.probes)
        if outcome.run.error:
            return features
        empty = type(result) in (bool, int, str, list, dict, tuple, set) and not result
        kind = type(result).__name__ if empty or result is None or callable(result) else ""
        features.add((target.key, kind))
        for slot in operands.keys() & self._probes.compared if self._edge_cases else ():
            left, right = operands[slot], operands.get(slot + 1)
            if type(left) in (int, float) and type(right) in (int, float) and left == right:
                features.add(("boundary", slot))
        return features

    def _compared(self) -> list[tuple[Any, Any]]:
        operands = self._probes.operands
        slots = [slot for slot in sorted(operands.keys() & self._probes.compared) if slot + 1 in operands]
        pairs = [
            (operands[slot], _options(operands[slot + 1])) for slot in slots if _is_small(operands[slot])
        ]
        return [(left, right) for left, right in pairs if right != ()]

    def _learn(self, case: Case, outcome: Outcome, target: Target) -> None:
        """Remembers accepted arguments to pass again, and returned objects to call methods on."""
        input_maker, last, result = self.input_maker, case.steps[-1], outcome.result
        for parameter in target.parameters:
            value, accepted = dict(last.values).get(parameter.name), parameter.accepted
            if value and value not in accepted and len(accepted) < 12 and len(value.text) < 80:
                accepted.append(value)
                input_maker.by_name[parameter.name] += [value] * (value.kind != "spread")
        if case.subject and not input_maker.makers[target.owner] and not case.built():
            input_maker.makers[target.owner].append(case.subject)
        one_expression = len(case.steps) == 1 and not case.files() and not case.built()
        if not one_expression or outcome.wrappers[-1] != "{}" or not last.form.endswith(")"):
            return
        closure = self._targets.closure(result, target)
        owner: Any = closure.key if closure else type(result)
        if closure:
            self.discovered += [closure] * (not input_maker.makers[owner])
        elif owner.__module__ == self._targets.module.__name__:
            self.discovered += [each for each in self._targets.adopt(owner) if each.own]
        else:
            return
        # Prefer a constructor or a plain call to a method's result, and keep it short.
        maker = last._replace(on=case.subject).value()
        if len(maker.text) < 120 and (closure or not case.subject or not input_maker.makers[owner]):
            input_maker.makers[owner].append(maker)

    @contextmanager
    def catching_errors(self, target: Target) -> Iterator[None]:
        """Even asking for an object's class or size can run the user's code, and raise."""
        try:
            yield
        except Exception as error:
            self.note_failure(
                target, f"gives an object that raises {type(error).__name__} when it is looked at"
            )

    def note_failure(self, target: Target, reason: str) -> None:
        self.findings.failures.setdefault(target.definition, Counter())[reason] += 1


def _is_small(value: Any) -> bool:
    if type(value) in (int, float):
        return bool(abs(value) < 1e15)
    return type(value) in SCALARS and len(repr(value)) < 80


def _options(value: Any) -> Any:
    """A small scalar, or a tuple of those in a collection."""
    if type(value) in (list, tuple, set, frozenset, dict):
        return tuple(filter(_is_small, list(value)[:40]))
    return value if _is_small(value) else ()
