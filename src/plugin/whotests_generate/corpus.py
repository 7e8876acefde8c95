"""Tries a case, keeps it when it does something new, and turns it into a draft when a test can be made of it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import Any, Callable, NamedTuple

from .drafts import Draft
from .invent import Inventor
from .journal import Journal
from .operators import is_statement
from .shapes import UNKNOWN
from .targets import Target
from .trials import Outcome, Trials
from .values import SCALARS, Case
from .vary import Variations
from .writing import write

PREDICATE = re.compile(r"(^|::)(is|has|can|should)_\w+$")
MOST_SHRINKS = 40


class Entry(NamedTuple):
    case: Case
    lines: set[int]
    # Pairs of values that the code compared while it ran.
    compared: list[tuple[Any, Any]]
    testable: bool


class Corpus:
    def __init__(self, trials: Trials, inventor: Inventor, journal: Journal, edge_cases: bool) -> None:
        self.trials, self.inventor, self.journal, self.findings = trials, inventor, journal, journal.findings
        self.variations = Variations(inventor)
        self._targets, self._probes, self._edge_cases = trials.targets, trials.sandbox.probes, edge_cases
        self.entries: dict[Target, list[Entry]] = defaultdict(list)
        # What drafts do, and what any case did, even one that failed: that may be a step on the way.
        self.reached: set[object] = set(trials.sandbox.imported)
        self._touched: set[object] = set(self.reached)
        self._misses: Counter[object] = Counter()
        self._bodies = {draft.body() for draft in self.findings.drafts}
        self._kept_promise: dict[Target, set[int]] = defaultdict(set)
        self._broke_promise: dict[Target, set[int]] = defaultdict(set)
        self.discovered: list[Target] = []
        self.last: Outcome | None = None

    def attempt(self, case: Case, replaying: bool = False) -> bool:
        """Whether it did something new."""
        outcome = self.last = self.trials.run(case)
        if outcome.reached == 0 and not outcome.run.spoiled:
            self._set_back(
                self._targets.by_key[case.steps[-1].target], "needs an object that could not be made"
            )
            return False
        if outcome.run.error and 0 < outcome.reached < len(case.steps):
            case = case._replace(steps=case.steps[: outcome.reached])
        target = self._targets.by_key[case.steps[max(outcome.reached, 1) - 1].target]
        for kind, detail in outcome.run.blocked[:1]:
            self.findings.blocked.setdefault(
                (target.definition, kind), {"definition": target.definition, "kind": kind, "detail": detail}
            )
        if outcome.run.spoiled:
            self._set_back(target, outcome.run.spoiled)
            return False
        testable = self.is_testable(case, outcome, target)
        features = self._features(outcome, target)
        new = features - (self.reached if testable else self._touched)
        if not new:
            return False
        if testable and not replaying:
            case, outcome = self._keep(case, outcome, target, new)
        elif testable:
            self.reached |= features
        self._touched |= features
        self.remember(case, target, testable, replaying)
        return True

    def remember(self, case: Case, target: Target, testable: bool, replaying: bool = False) -> None:
        outcome = self.trials.run(case)
        self.entries[target].append(
            Entry(case, self._probes.lines(outcome.run.probes), self._compared(), testable)
        )
        if not replaying:
            self.findings.cases.append(case)
        if testable and not outcome.run.error:
            self._learn(case, outcome, target)

    def _keep(self, case: Case, outcome: Outcome, target: Target, new: set[object]) -> tuple[Case, Outcome]:
        def still(other: Case) -> bool:
            result = self.trials.run(other)
            same_end = type(result.run.error) is type(outcome.run.error)
            return (
                same_end and new <= self._features(result, target) and self.is_testable(other, result, target)
            )

        case = self.shrink(case, still)
        draft = self.draft(case)
        self._misses.update(new)
        self.reached |= {feature for feature in new if draft or self._misses[feature] > 2}
        if draft is None:
            self._set_back(target, "gives nothing steady to assert on")
        return case, outcome

    def shrink(self, case: Case, still: Callable[[Case], bool], most: int = MOST_SHRINKS) -> Case:
        tried, typed = {case.text()}, self.trials.is_well_typed(case)
        while len(tried) < most:
            for other in self.variations.simpler(case):
                text = other.text()
                if text not in tried and len(tried) < most:
                    tried.add(text)
                    if still(other) and (not typed or self.trials.is_well_typed(other)):
                        case = other
                        break
            else:
                break
        return case

    def draft(self, case: Case, rival: Outcome | None = None) -> Draft | None:
        draft = write(self.trials, case, rival)
        if draft is None:
            return None
        typed, target = self.trials.is_well_typed(case), self._targets.by_key[case.steps[-1].target]
        if draft.basis == "pinned":
            draft.cost += 0 if typed else 200
            truth = (
                re.search(r"is \0(\d+)\0$", draft.template) if PREDICATE.search(target.definition) else None
            )
            draft.goals = [f"calls {target.definition}"] * target.own + (
                [f"{target.definition} {draft.holes[int(truth[1])][1]}"] if truth else []
            )
            # A function's first test should be an ordinary use of it.
            draft.cost += 15 * ("for_" in draft.more)
        return self.add(draft)

    def add(self, draft: Draft) -> Draft | None:
        """Keeps a draft that passes."""
        body = draft.body()
        if body in self._bodies:
            return next((each for each in self.findings.drafts if each.body() == body), None)
        try:
            run = self.trials.passes(draft, 1 if draft.basis == "doctest" else None)
        except SyntaxError:
            return None
        if run.error or run.spoiled or self.trials.sandbox.warned:
            return None
        draft.lines = sorted(self._probes.lines(run.probes))
        draft.goals += [
            f"probe {probe}" for probe in sorted(run.probes) if self._probes.all[probe].kind != "part"
        ]
        draft.used_files, draft.changed_state = run.used_files, run.changed_state
        self._bodies.add(body)
        self.findings.drafts.append(draft)
        self.reached |= run.probes
        return draft

    def is_testable(self, case: Case, outcome: Outcome, target: Target) -> bool:
        error = outcome.run.error
        if outcome.run.spoiled or outcome.reached < len(case.steps):
            return False
        if error:
            if self.trials.is_deliberate(outcome, target):
                return self._edge_cases
            self._set_back(target, f"raises {type(error).__name__} for every input tried")
            return False
        return not self._breaks_promise(case, outcome, target)

    def _breaks_promise(self, case: Case, outcome: Outcome, target: Target) -> bool:
        plain = outcome.wrappers[-1] == "{}" or outcome.wrappers[-1].endswith(".run({})")
        decorated = target.node and any(
            not re.search(
                r"method|property|cache|overr",
                getattr(each, "id", None) or getattr(each, "attr", None) or "?",
            )
            for each in target.node.decorator_list
        )
        if (
            target.returns is UNKNOWN
            or not plain
            or decorated
            or is_statement(target.form)
            or "(" not in target.form
            and " " in target.form
        ):
            return False
        if not re.fullmatch(r"[\w.{}]+(\({args}\))?(\[\{0\}\])?", target.form):
            return False
        own = {
            probe
            for probe in outcome.run.probes
            if target.node and self._probes.all[probe].function == target.node.lineno
        }
        try:
            kept = self._targets.annotations.conforms(outcome.result, target.returns, target.module)
        except Exception:
            kept = True
        if kept:
            self._kept_promise[target] |= own
            return False
        given = [each for each in target.parameters if each.name in dict(case.steps[-1].values)]
        vouched = all(each.annotation is not UNKNOWN for each in given) and not self._has_unannotated(case)
        # A body of `...` or `pass` is there to be overridden.
        stub = (
            len(own) <= 1
            and outcome.result is None
            and target.node
            and type(target.node.body[-1]).__name__ in ("Pass", "Expr")
        )
        key = (target.definition, "annotation")
        if (
            own
            and not stub
            and (vouched or outcome.result is None)
            and not own <= self._broke_promise[target]
            and self.trials.is_well_typed(case)
        ):
            self._broke_promise[target] |= own
            promised = (
                target.returns
                if isinstance(target.returns, str)
                else getattr(target.returns, "__name__", "")
                if isinstance(target.returns, type) and not hasattr(target.returns, "__args__")
                else str(target.returns)
            )
            got = (
                "None"
                if outcome.result is None
                else f"the {type(outcome.result).__name__} {outcome.result!r:.40}"
            )
            problem = (
                f"{case.text():.160} returns {got}, but is annotated -> {promised.replace('typing.', '')}"
            )
            line = max(self._probes.all[probe].line for probe in own)
            self.findings.bugs.setdefault(
                key, {"definition": target.definition, "line": line, "kind": "annotation", "problem": problem}
            )
        return True

    def _has_unannotated(self, case: Case) -> bool:
        calls = [*case.steps[:-1], *([case.subject.call] if case.subject and case.subject.call else [])]
        parameters = [(call, each) for call in calls for each in self._targets.by_key[call.target].parameters]
        return any(each.annotation is UNKNOWN and each.name in dict(call.values) for call, each in parameters)

    def suspect_probes(self) -> set[int]:
        """Those of functions that contradict a doctest, and those that only a broken annotation's calls run."""
        broken = [probes - self._kept_promise[target] for target, probes in self._broke_promise.items()]
        self.findings.suspect_probes.update(*broken)
        return self.findings.suspect_probes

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
        def plain(value: Any) -> Any:
            if type(value) in (list, tuple, set, frozenset, dict):
                return tuple(each for each in list(value)[:40] if type(each) in SCALARS) or ...
            return (
                value
                if type(value) in SCALARS and len(repr(value)[:99] if type(value) is not int else "") < 80
                else ...
            )

        operands = self._probes.operands
        pairs = [
            (plain(operands[slot]), plain(operands[slot + 1]))
            for slot in sorted(operands)
            if slot in self._probes.compared and slot + 1 in operands
        ]
        return [pair for pair in pairs if ... not in pair and type(pair[0]) is not tuple]

    def _learn(self, case: Case, outcome: Outcome, target: Target) -> None:
        """What was accepted once is worth passing again, and what was returned is an object to work with."""
        inventor, last, result = self.inventor, case.steps[-1], outcome.result
        for parameter in target.parameters:
            value = dict(last.values).get(parameter.name)
            if (
                value
                and value not in parameter.accepted
                and len(parameter.accepted) < 12
                and len(value.text) < 80
            ):
                parameter.accepted.append(value)
                inventor.by_name[parameter.name] += [value] * (value.kind != "spread")
        if len(case.steps) > 1 or outcome.wrappers[-1] != "{}" or not last.form.endswith(")") or case.files():
            return
        maker = last._replace(on=case.subject).value()
        closure = self._targets.closure(result, target)
        owner: Any = closure.key if closure else type(result)
        if closure and not inventor.makers[owner]:
            self.discovered.append(closure)
        elif not closure and owner.__module__ == self._targets.module.__name__:
            self.discovered += [each for each in self._targets.adopt(owner) if each.own]
        elif not closure:
            return
        # An object is best made by its constructor, or else in the fewest words.
        if len(maker.text) < 120 and (
            target.builds or closure or not case.subject or not inventor.makers[owner]
        ):
            inventor.makers[owner].append(maker)

    def _set_back(self, target: Target, reason: str) -> None:
        self.findings.setbacks.setdefault(target.definition, Counter())[reason] += 1
