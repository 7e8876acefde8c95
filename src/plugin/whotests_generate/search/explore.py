"""Calls every target in turn, for as long as that keeps reaching new code."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Callable

from ..cases.calling import Target
from ..cases.values import Case
from ..running.call_runner import CALL_CPU_SECONDS, TOO_SLOW
from .kept_cases import NO_OBJECT, KeptCases

BATCH = 12
# How many calls in a row may bring nothing new: when the function itself has code that was not reached,
# when only something that it calls has, and when all was reached.
OWN_GAP, CALLEE_GAP, NO_GAP = 2500, 600, 36


class Explorer:
    def __init__(self, kept_cases: KeptCases) -> None:
        self._kept_cases, self._input_maker = kept_cases, kept_cases.input_maker
        self._case_runner = kept_cases.case_runner
        self._probes = self._case_runner.runner.probes.all
        self._active = list(self._case_runner.targets.tested)
        self._tries: Counter[Target] = Counter()
        self._tries_without_gain: Counter[Target] = Counter()
        self._seen: set[str] = set()
        self._by_function: dict[int, set[object]] = defaultdict(set)
        for id, probe in enumerate(self._probes):
            self._by_function[probe.function].add(id)
        self._entered: dict[Target, set[int]] = defaultdict(set)

    def explore(self, in_time: Callable[[], bool]) -> bool:
        """True if it ended because there is nothing more to try."""
        kept_cases = self._kept_cases
        while True:
            self._active += kept_cases.discovered
            kept_cases.discovered.clear()
            most_tries = {target: self._most_tries(target) for target in self._active}
            worth_trying = [
                target for target in self._active if self._tries_without_gain[target] < most_tries[target]
            ]
            if not worth_trying:
                return True
            for target in worth_trying:
                self._input_maker.focus(target)
                kept_cases.checkpoint.mark(target.key)
                batch = BATCH * (3 if most_tries[target] == OWN_GAP else 1)
                # The first turn is short, so that every function has a test before any has many.
                for _ in range(batch if self._tries[target] else 3):
                    if not in_time():
                        return False
                    goes_on = False
                    with kept_cases.catching_errors(target):
                        goes_on = self._try(target)
                    if not goes_on:
                        break
                kept_cases.checkpoint.save()

    def _most_tries(self, target: Target) -> int:
        reached = self._kept_cases.reached
        if self._kept_cases.findings.crashes[target.key] > 1:
            return 0
        if target.node and not self._by_function[target.node.lineno] <= reached:
            return OWN_GAP
        unreached = any(not self._by_function[line] <= reached for line in self._entered[target])
        return CALLEE_GAP if unreached else NO_GAP

    def _next_case(self, target: Target) -> Case | None:
        kept_cases, input_maker = self._kept_cases, self._input_maker
        entries = kept_cases.entries[target]
        if entries and input_maker.variety and input_maker.sometimes(0.7):
            entry = input_maker.chance.choice(entries[-3:] if input_maker.sometimes(0.4) else entries)
            return kept_cases.variations.vary(entry.case, target, entry.compared)
        if target.owner and input_maker.variety and input_maker.sometimes(0.4):
            # An object that another method's cases brought into an interesting state.
            sibling = input_maker.chance.choice(self._case_runner.targets.methods[target.owner])
            if entries := kept_cases.entries[sibling]:
                case = input_maker.chance.choice(entries).case
                step = kept_cases.variations.borrow(input_maker.call(target), case)
                return case._replace(steps=(*case.steps[-5:], step))
        return input_maker.case(target)

    def _try(self, target: Target) -> bool:
        """False when the target should wait its next turn."""
        kept_cases, tries = self._kept_cases, self._tries[target]
        self._input_maker.variety = min(tries / 12, 1) if tries > 1 else 0
        self._tries[target] += 1
        self._tries_without_gain[target] += 1
        case = self._next_case(target)
        if case is None:
            self._tries_without_gain[target] += 100
            kept_cases.note_failure(target, NO_OBJECT)
            return False
        # A target whose first call timed out may just be slow, so it gets one longer try.
        slow = tries == 1 and TOO_SLOW in kept_cases.findings.failures.get(target.definition, ())
        text = case.text()
        if (text in self._seen and not slow) or len(text) > 500:
            self._tries_without_gain[target] += 2
            return True
        self._seen.add(text)
        self._case_runner.cpu_seconds = 0.3 if slow else CALL_CPU_SECONDS
        if kept_cases.attempt(case):
            self._tries_without_gain[target] = 0
        self._case_runner.cpu_seconds = CALL_CPU_SECONDS
        assert kept_cases.last
        run = kept_cases.last.run
        if self._tries_without_gain[target] == 0 or tries < 12:
            self._entered[target].update(self._probes[probe].function for probe in run.probes)
        costly = run.seconds > 0.01 or run.unusable == TOO_SLOW
        self._tries_without_gain[target] += (
            450 if run.unusable == TOO_SLOW else 100 if costly else 20 * bool(run.blocked)
        )
        return not costly
