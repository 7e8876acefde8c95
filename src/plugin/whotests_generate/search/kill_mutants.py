"""Finds which drafts kill which mutants, and searches for inputs that tell a survivor from the original."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Callable

from ..cases.calling import Target
from ..cases.drafts import Draft, choose
from ..cases.values import Case
from ..inputs.shrink import shrink
from ..running.case_runner import Outcome
from ..running.mutants import Mutants
from .kept_cases import Entry, KeptCases

DRAFTS_PER_MUTANT = 25
# Many survivors behave exactly as the original does, so each gets only so many tries.
TRIES_PER_SURVIVOR = 300


class MutantKiller:
    def __init__(self, kept_cases: KeptCases, mutants: Mutants) -> None:
        self._kept_cases, self._mutants = kept_cases, mutants
        self._case_runner, self._findings = kept_cases.case_runner, kept_cases.findings
        self._tried: dict[int, set[Draft]] = defaultdict(set)
        self._tries: Counter[int] = Counter()
        self._seen: set[str] = set()
        self._unusable_mutants: set[int] = set()

    def _is_usable(self, id: int) -> bool:
        known_bad = id in self._unusable_mutants or f"mutant {id}" in self._findings.crashes
        return not known_bad and self._mutants.usable(id)

    def _unsettled(self) -> list[int]:
        return [id for id in self._mutants.texts if id not in self._findings.settled]

    def _line(self, id: int) -> int:
        return self._mutants.texts[id]["line"]

    def kills(self, draft: Draft, id: int) -> bool:
        if not self._is_usable(id):
            return False
        self._tried[id].add(draft)
        self._kept_cases.checkpoint.mark(f"mutant {id}")
        with self._mutants.applied(id):
            run = self._case_runner.passes(draft, 0.03)
        self._kept_cases.checkpoint.mark("")
        if run.error or run.unusable:
            self._findings.settled.add(id)
        # A mutant that hangs or is blocked says nothing about the test's assertions.
        if run.unusable:
            self._unusable_mutants.add(id)
        elif run.error:
            draft.kills.append(id)
        return bool(run.error and not run.unusable)

    def killed_by_any(self, id: int, drafts: list[Draft]) -> bool:
        """Whether one of these drafts, not yet tried on the mutant, kills it."""
        fresh = [each for each in drafts if each not in self._tried[id] and self._line(id) in each.lines]
        return any(self.kills(each, id) for each in fresh[:DRAFTS_PER_MUTANT])

    def try_drafts(self, wanted_lines: set[int], in_time: Callable[[], bool]) -> None:
        """Tries the drafts that would be chosen anyway first, so that the suite stays small."""
        drafts = sorted(self._kept_cases.allowed_drafts(), key=lambda draft: draft.cost)
        by_line = defaultdict(list)
        for draft in dict.fromkeys(choose(drafts, wanted_lines) + drafts):
            for line in draft.lines:
                by_line[line].append(draft)
        for id in self._unsettled():
            if in_time():
                self.killed_by_any(id, by_line[self._line(id)])
                self._kept_cases.checkpoint.save()

    def survivors(self, chosen: list[Draft], in_time: Callable[[], bool]) -> list[int]:
        """The mutants that every chosen draft on their line was seen to pass."""
        found = []
        for id in self._unsettled():
            near = [draft for draft in chosen if self._line(id) in draft.lines]
            settled, tried = self._findings.settled, self._tried[id]
            while in_time() and id not in settled and self._is_usable(id) and not tried.issuperset(near):
                self.killed_by_any(id, near)
            if id not in settled and id not in self._unusable_mutants and tried.issuperset(near):
                found.append(id)
        return found

    def search_for_kills(self, in_time: Callable[[], bool]) -> bool:
        """Varies inputs to tell each survivor from the original. True if there is nothing more to try."""
        reaching: dict[int, list[tuple[Target, Entry]]] = defaultdict(list)
        for target, entries in self._kept_cases.entries.items():
            for entry in entries if self._findings.crashes[target.key] < 2 else ():
                for line in entry.lines:
                    reaching[line].append((target, entry))
        while in_time():
            worth_trying = [id for id in self._unsettled() if self._tries[id] < TRIES_PER_SURVIVOR]
            worth_trying = [id for id in worth_trying if reaching[self._line(id)] and self._is_usable(id)]
            if not worth_trying:
                return True
            for id in worth_trying:
                if id not in self._findings.settled and in_time():
                    self._tries[id] += 1
                    starts = reaching[self._line(id)]
                    with self._kept_cases.catching_errors(starts[0][0]):
                        self._try_on_survivors(*self._variation(starts), id, worth_trying)
            self._kept_cases.checkpoint.save()
        return False

    def _variation(self, entries: list[tuple[Target, Entry]]) -> tuple[Case, Target]:
        kept_cases, input_maker = self._kept_cases, self._kept_cases.input_maker
        target, entry = input_maker.chance.choice(entries)
        if not entry.testable:
            target, entry = input_maker.chance.choice(entries)
        input_maker.focus(target)
        input_maker.variety = 1
        kept_cases.checkpoint.mark(target.key)
        case = kept_cases.variations.vary(entry.case, target, entry.compared)
        if case.subject and input_maker.sometimes(0.35) and len(case.steps) < 6:
            # A change to private state shows only in a later call.
            target = input_maker.chance.choice(self._case_runner.targets.methods[target.owner])
            step = kept_cases.variations.borrow(input_maker.call(target), case)
            case = case._replace(steps=(*case.steps, step))
        return case, target

    def _try_on_survivors(self, case: Case, target: Target, first: int, survivors: list[int]) -> None:
        kept_cases, case_runner, text = self._kept_cases, self._case_runner, case.text()
        if text in self._seen or len(text) > 500:
            return
        self._seen.add(text)
        original = case_runner.run(case, watch=True)
        self._tries[first] += 50 if original.run.unusable or original.run.seconds > 0.01 else 0
        if not kept_cases.is_testable(case, original, target):
            return
        if not original.run.probes <= kept_cases.reached:
            kept_cases.attempt(case)
        lines = case_runner.runner.probes.lines(original.run.probes)
        near = [id for id in survivors if id not in self._findings.settled and self._line(id) in lines]
        for id in sorted(near, key=lambda id: abs(id - first))[:4]:
            if id in self._findings.settled or not self.mutant_outcome(case, original, id):
                continue

            def still(other: Case, id: int = id) -> bool:
                outcome = case_runner.run(other, watch=True)
                testable = kept_cases.is_testable(other, outcome, target)
                return testable and bool(self.mutant_outcome(other, outcome, id))

            small = shrink(case_runner, case, still, 15)
            draft = self.draft_against(small, id)
            if draft and kept_cases.allowed([draft]) and self.kills(draft, id):
                kept_cases.remember(small, target, True)
                for other in near:
                    if other not in self._findings.settled:
                        self.kills(draft, other)
            else:
                self._tries[id] += 30

    def draft_against(self, case: Case, id: int) -> Draft | None:
        original = self._case_runner.run(case, watch=True)
        return self._kept_cases.draft(case, self.mutant_outcome(case, original, id))

    def mutant_outcome(self, case: Case, original: Outcome, id: int) -> Outcome | None:
        """What the case does with the mutant in place, if that can be told from what it does without."""
        if not self._is_usable(id):
            return None
        self._kept_cases.checkpoint.mark(f"mutant {id}")
        with self._mutants.applied(id):
            mutant_outcome = self._case_runner.run(case, watch=True)
        self._kept_cases.checkpoint.mark(case.steps[-1].target)
        if mutant_outcome.run.unusable:
            self._unusable_mutants.add(id)
            return None
        return mutant_outcome if mutant_outcome.seen() != original.seen() else None
