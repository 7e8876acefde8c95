"""Finds which drafts kill which mutants, and searches for inputs that tell the survivors from the original."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Callable

from .corpus import Corpus, Entry
from .drafts import Draft, choose
from .mutants import Mutants
from .targets import Target
from .trials import Outcome
from .values import Case

DRAFTS_PER_MUTANT = 25
# Many survivors behave exactly as the original does, so each gets only so many tries.
TRIES_PER_SURVIVOR = 120


class Sharpener:
    def __init__(self, corpus: Corpus, mutants: Mutants, allowed: Callable[[Draft], bool]) -> None:
        self._corpus, self._mutants, self._allowed = corpus, mutants, allowed
        self._trials, self._findings = corpus.trials, corpus.findings
        self._tried: dict[int, set[Draft]] = defaultdict(set)
        self._tries: Counter[int] = Counter()
        self._seen: set[str] = set()

    def _survivors(self) -> list[int]:
        settled, crashes = self._findings.settled, self._findings.crashes
        return [id for id in self._mutants.texts if id not in settled and f"mutant {id}" not in crashes]

    def _line(self, id: int) -> int:
        return self._mutants.texts[id]["line"]

    def _by_line(self, drafts: list[Draft]) -> dict[int, list[Draft]]:
        found = defaultdict(list)
        for draft in sorted(drafts, key=lambda draft: (draft.basis != "doctest", draft.cost)):
            for line in draft.lines:
                found[line].append(draft)
        return found

    def _kills(self, draft: Draft, id: int) -> bool:
        self._tried[id].add(draft)
        self._corpus.journal.mark(f"mutant {id}")
        with self._mutants.applied(id):
            run = self._trials.passes(
                draft, 0.5 if draft.basis == "doctest" and self._trials.cpu_seconds > 0.1 else 0.03
            )
        self._corpus.journal.mark("")
        # A mutant that hangs or is blocked says nothing about the test's assertions.
        if run.error or run.spoiled:
            self._findings.settled.add(id)
        if run.spoiled:
            self._tries[id] = -1
        elif run.error:
            draft.kills.append(id)
        return bool(run.error and not run.spoiled)

    def assess(self, wanted_lines: set[int], in_time: Callable[[], bool]) -> None:
        """Tries the drafts that would be chosen anyway first, so that the suite stays small."""
        drafts = list(filter(self._allowed, self._findings.drafts))
        preferred, everyone = self._by_line(choose(drafts, wanted_lines)), self._by_line(drafts)
        for id in self._survivors():
            if not in_time():
                return
            line = self._line(id)
            fresh = [
                draft
                for draft in dict.fromkeys(preferred[line] + everyone[line])
                if draft not in self._tried[id]
            ]
            if fresh and not self._mutants.usable(id):
                self._findings.settled.add(id)
            for draft in fresh[:DRAFTS_PER_MUTANT]:
                if id not in self._findings.settled:
                    self._kills(draft, id)
            self._corpus.journal.save()

    def hunt(self, in_time: Callable[[], bool]) -> bool:
        """Whether there is nothing more to try."""
        corpus, chance = self._corpus, self._corpus.inventor.chance
        reaching: dict[int, list[tuple[Target, Entry]]] = defaultdict(list)
        for target, entries in corpus.entries.items():
            for entry in entries if corpus.findings.crashes[target.key] < 2 else ():
                for line in entry.lines:
                    reaching[line].append((target, entry))
        while in_time():
            open = [
                id
                for id in self._survivors()
                if self._tries[id] < TRIES_PER_SURVIVOR
                and reaching[self._line(id)]
                and self._mutants.usable(id)
            ]
            if not open:
                return True
            for id in open:
                if id in self._findings.settled or not in_time():
                    continue
                self._tries[id] += 1
                # The shorter of two, which is likelier to show a difference in its result.
                target, entry = min(
                    (chance.choice(reaching[self._line(id)]) for _ in range(2)),
                    key=lambda pair: len(pair[1].lines),
                )
                corpus.inventor.focus(target)
                corpus.journal.mark(target.key)
                case = corpus.variations.vary(entry.case, target, entry.compared)
                if case.subject and chance.random() < 0.35 and len(case.steps) < 6:
                    # A change to private state shows only in a later call.
                    target = chance.choice(self._trials.targets.methods[target.owner])
                    step = corpus.variations.borrow(corpus.inventor.call(target), case)
                    case = case._replace(steps=(*case.steps, step))
                self._challenge(case, target, id, open)
            corpus.journal.save()
        return False

    def _challenge(self, case: Case, target: Target, first: int, survivors: list[int]) -> None:
        corpus, text = self._corpus, case.text()
        if text in self._seen:
            return
        self._seen.add(text)
        original = self._trials.run(case, watch=True)
        if original.run.spoiled:
            self._tries[first] += 20
        if not corpus.is_testable(case, original, target):
            return
        lines = self._trials.sandbox.probes.lines(original.run.probes)
        near = [id for id in survivors if id not in self._findings.settled and self._line(id) in lines]
        for id in sorted(near, key=lambda id: abs(id - first))[:4]:
            if id in self._findings.settled or not self._differs(case, original, id):
                continue

            def still(other: Case, id: int = id) -> bool:
                outcome = self._trials.run(other, watch=True)
                return (
                    corpus.is_testable(other, outcome, target)
                    and self._differs(other, outcome, id) is not None
                )

            small = corpus.shrink(case, still, 20)
            draft = corpus.draft(small, self._differs(small, self._trials.run(small, watch=True), id))
            if draft and self._allowed(draft) and self._kills(draft, id):
                corpus.remember(small, target, True)
                for other in near:
                    if other not in self._findings.settled:
                        self._kills(draft, other)
            else:
                self._tries[id] += 30

    def _differs(self, case: Case, original: Outcome, id: int) -> Outcome | None:
        self._corpus.journal.mark(f"mutant {id}")
        with self._mutants.applied(id):
            rival = self._trials.run(case, watch=True)
        self._corpus.journal.mark(case.steps[-1].target)
        if rival.run.spoiled:
            self._findings.settled.add(id)
            return None
        return rival if rival.seen() != original.seen() else None

    def thin(self, wanted_lines: set[int], in_time: Callable[[], bool]) -> None:
        """Lets other chosen drafts take over the mutants of one that is there for nothing else."""
        chosen = choose(list(filter(self._allowed, self._findings.drafts)), wanted_lines)
        for draft in reversed(chosen[:]):
            others = [each for each in chosen if each is not draft]
            goals = {goal for each in others for goal in each.goals}
            if draft.basis == "doctest" or not goals.issuperset(draft.goals):
                continue
            killed = {id for each in others for id in each.kills}
            for id in set(draft.kills) - killed:
                untried = [
                    each for each in others if self._line(id) in each.lines and each not in self._tried[id]
                ]
                if not (
                    in_time()
                    and self._mutants.usable(id)
                    and any(
                        self._tries[id] >= 0 and self._kills(each, id) for each in untried[:DRAFTS_PER_MUTANT]
                    )
                ):
                    break
            else:
                chosen.remove(draft)
                draft.cost += 1000
