"""Finds which drafts kill which mutants, and searches for inputs that tell a survivor from the original."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Callable

from ..cases.calling import Target
from ..cases.drafts import Draft, choose
from ..cases.values import Case
from ..inputs.shrink import shrink
from ..running.mutants import Mutants
from ..running.trials import Outcome
from .kept_cases import Corpus, Entry

DRAFTS_PER_MUTANT = 25
# Many survivors behave exactly as the original does, so each gets only so many tries.
TRIES_PER_SURVIVOR = 300


class Sharpener:
    def __init__(self, corpus: Corpus, mutants: Mutants) -> None:
        self._corpus, self._mutants = corpus, mutants
        self._trials, self._findings = corpus.trials, corpus.findings
        self._tried: dict[int, set[Draft]] = defaultdict(set)
        self._tries: Counter[int] = Counter()
        self._seen: set[str] = set()
        self._runaways: set[int] = set()

    def _is_sound(self, id: int) -> bool:
        known_bad = id in self._runaways or f"mutant {id}" in self._findings.crashes
        return not known_bad and self._mutants.usable(id)

    def _unsettled(self) -> list[int]:
        return [id for id in self._mutants.texts if id not in self._findings.settled]

    def _line(self, id: int) -> int:
        return self._mutants.texts[id]["line"]

    def kills(self, draft: Draft, id: int) -> bool:
        if not self._is_sound(id):
            return False
        self._tried[id].add(draft)
        self._corpus.checkpoint.mark(f"mutant {id}")
        with self._mutants.applied(id):
            run = self._trials.passes(draft, 0.03)
        self._corpus.checkpoint.mark("")
        if run.error or run.spoiled:
            self._findings.settled.add(id)
        # A mutant that hangs or is blocked says nothing about the test's assertions.
        if run.spoiled:
            self._runaways.add(id)
        elif run.error:
            draft.kills.append(id)
        return bool(run.error and not run.spoiled)

    def hand_over(self, id: int, drafts: list[Draft]) -> bool:
        """Whether one of these drafts, not yet tried on the mutant, kills it."""
        fresh = [each for each in drafts if each not in self._tried[id] and self._line(id) in each.lines]
        return any(self.kills(each, id) for each in fresh[:DRAFTS_PER_MUTANT])

    def assess(self, wanted_lines: set[int], in_time: Callable[[], bool]) -> None:
        """Tries the drafts that would be chosen anyway first, so that the suite stays small."""
        drafts = sorted(self._corpus.allowed_drafts(), key=lambda draft: draft.cost)
        by_line = defaultdict(list)
        for draft in dict.fromkeys(choose(drafts, wanted_lines) + drafts):
            for line in draft.lines:
                by_line[line].append(draft)
        for id in self._unsettled():
            if in_time():
                self.hand_over(id, by_line[self._line(id)])
                self._corpus.checkpoint.save()

    def survivors(self, chosen: list[Draft], in_time: Callable[[], bool]) -> list[int]:
        """The mutants that every chosen draft on their line was seen to pass."""
        found = []
        for id in self._unsettled():
            near = [draft for draft in chosen if self._line(id) in draft.lines]
            while (
                in_time()
                and id not in self._findings.settled
                and self._is_sound(id)
                and not self._tried[id].issuperset(near)
            ):
                self.hand_over(id, near)
            if (
                id not in self._findings.settled
                and id not in self._runaways
                and self._tried[id].issuperset(near)
            ):
                found.append(id)
        return found

    def hunt(self, in_time: Callable[[], bool]) -> bool:
        """Whether there is nothing more to try."""
        reaching: dict[int, list[tuple[Target, Entry]]] = defaultdict(list)
        for target, entries in self._corpus.entries.items():
            for entry in entries if self._findings.crashes[target.key] < 2 else ():
                for line in entry.lines:
                    reaching[line].append((target, entry))
        while in_time():
            hopeful = [id for id in self._unsettled() if self._tries[id] < TRIES_PER_SURVIVOR]
            hopeful = [id for id in hopeful if reaching[self._line(id)] and self._is_sound(id)]
            if not hopeful:
                return True
            for id in hopeful:
                if id not in self._findings.settled and in_time():
                    self._tries[id] += 1
                    starts = reaching[self._line(id)]
                    with self._corpus.contained(starts[0][0]):
                        self._challenge(*self._variation(starts), id, hopeful)
            self._corpus.checkpoint.save()
        return False

    def _variation(self, entries: list[tuple[Target, Entry]]) -> tuple[Case, Target]:
        corpus, inventor = self._corpus, self._corpus.inventor
        target, entry = inventor.chance.choice(entries)
        if not entry.testable:
            target, entry = inventor.chance.choice(entries)
        inventor.focus(target)
        inventor.daring = 1
        corpus.checkpoint.mark(target.key)
        case = corpus.variations.vary(entry.case, target, entry.compared)
        if case.subject and inventor.sometimes(0.35) and len(case.steps) < 6:
            # A change to private state shows only in a later call.
            target = inventor.chance.choice(self._trials.targets.methods[target.owner])
            case = case._replace(steps=(*case.steps, corpus.variations.borrow(inventor.call(target), case)))
        return case, target

    def _challenge(self, case: Case, target: Target, first: int, survivors: list[int]) -> None:
        corpus, trials, text = self._corpus, self._trials, case.text()
        if text in self._seen or len(text) > 500:
            return
        self._seen.add(text)
        original = trials.run(case, watch=True)
        self._tries[first] += 50 if original.run.spoiled or original.run.seconds > 0.01 else 0
        if not corpus.is_testable(case, original, target):
            return
        if not original.run.probes <= corpus.reached:
            corpus.attempt(case)
        lines = trials.sandbox.probes.lines(original.run.probes)
        near = [id for id in survivors if id not in self._findings.settled and self._line(id) in lines]
        for id in sorted(near, key=lambda id: abs(id - first))[:4]:
            if id in self._findings.settled or not self.rival(case, original, id):
                continue

            def still(other: Case, id: int = id) -> bool:
                outcome = trials.run(other, watch=True)
                return corpus.is_testable(other, outcome, target) and bool(self.rival(other, outcome, id))

            small = shrink(trials, case, still, 15)
            draft = corpus.draft(small, self.rival(small, trials.run(small, watch=True), id))
            if draft and corpus.is_allowed(draft) and self.kills(draft, id):
                corpus.remember(small, target, True)
                for other in near:
                    if other not in self._findings.settled:
                        self.kills(draft, other)
            else:
                self._tries[id] += 30

    def rival(self, case: Case, original: Outcome, id: int) -> Outcome | None:
        """What the case does with the mutant in place, if that can be told from what it does without."""
        if not self._is_sound(id):
            return None
        self._corpus.checkpoint.mark(f"mutant {id}")
        with self._mutants.applied(id):
            rival = self._trials.run(case, watch=True)
        self._corpus.checkpoint.mark(case.steps[-1].target)
        if rival.run.spoiled:
            self._runaways.add(id)
        return rival if not rival.run.spoiled and rival.seen() != original.seen() else None
