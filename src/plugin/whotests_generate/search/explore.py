"""Calls every target in turn, for as long as that keeps reaching new code."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Callable

from ..cases.calling import Target
from ..cases.values import Case
from ..running.call_runner import CALL_CPU_SECONDS, TOO_SLOW
from .kept_cases import NO_OBJECT, Corpus

BATCH = 12
# How many calls in a row may bring nothing new: when the function itself has code that was not reached,
# when only something that it calls has, and when all was reached.
OWN_GAP, CALLEE_GAP, NO_GAP = 2500, 600, 36


class Explorer:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._inventor, self._trials = corpus, corpus.inventor, corpus.trials
        self._probes = corpus.trials.sandbox.probes.all
        self._active = list(corpus.trials.targets.tested)
        self._tries: Counter[Target] = Counter()
        self._fruitless: Counter[Target] = Counter()
        self._seen: set[str] = set()
        self._by_function: dict[int, set[object]] = defaultdict(set)
        for id, probe in enumerate(self._probes):
            self._by_function[probe.function].add(id)
        self._entered: dict[Target, set[int]] = defaultdict(set)

    def explore(self, in_time: Callable[[], bool]) -> bool:
        """Whether there is nothing more to try."""
        corpus = self._corpus
        while True:
            self._active += corpus.discovered
            corpus.discovered.clear()
            patience = {target: self._patience(target) for target in self._active}
            hopeful = [target for target in self._active if self._fruitless[target] < patience[target]]
            if not hopeful:
                return True
            for target in hopeful:
                self._inventor.focus(target)
                corpus.checkpoint.mark(target.key)
                # The first turn is short, so that every function has a test before any has many.
                for _ in range(
                    BATCH * (3 if patience[target] == OWN_GAP else 1) if self._tries[target] else 3
                ):
                    if not in_time():
                        return False
                    goes_on = False
                    with corpus.contained(target):
                        goes_on = self._try(target)
                    if not goes_on:
                        break
                corpus.checkpoint.save()

    def _patience(self, target: Target) -> int:
        reached = self._corpus.reached
        if self._corpus.findings.crashes[target.key] > 1:
            return 0
        if target.node and not self._by_function[target.node.lineno] <= reached:
            return OWN_GAP
        unreached = any(not self._by_function[line] <= reached for line in self._entered[target])
        return CALLEE_GAP if unreached else NO_GAP

    def _next_case(self, target: Target) -> Case | None:
        corpus, inventor, entries = self._corpus, self._inventor, self._corpus.entries[target]
        if entries and inventor.daring and inventor.sometimes(0.7):
            entry = inventor.chance.choice(entries[-3:] if inventor.sometimes(0.4) else entries)
            return corpus.variations.vary(entry.case, target, entry.compared)
        if target.owner and inventor.daring and inventor.sometimes(0.4):
            # An object that another method's cases brought into an interesting state.
            siblings = corpus.entries[inventor.chance.choice(self._trials.targets.methods[target.owner])]
            if siblings:
                case = inventor.chance.choice(siblings).case
                return case._replace(
                    steps=(*case.steps[-5:], corpus.variations.borrow(inventor.call(target), case))
                )
        return inventor.case(target)

    def _try(self, target: Target) -> bool:
        """False when the target should wait its next turn."""
        corpus, tries = self._corpus, self._tries[target]
        self._inventor.daring = min(tries / 12, 1) if tries > 1 else 0
        self._tries[target] += 1
        self._fruitless[target] += 1
        case = self._next_case(target)
        if case is None:
            self._fruitless[target] += 100
            corpus.set_back(target, NO_OBJECT)
            return False
        # One that has never finished may just be slow, and gets one longer try.
        slow = tries == 1 and TOO_SLOW in corpus.findings.setbacks.get(target.definition, ())
        text = case.text()
        if (text in self._seen and not slow) or len(text) > 500:
            self._fruitless[target] += 2
            return True
        self._seen.add(text)
        self._trials.cpu_seconds = 0.3 if slow else CALL_CPU_SECONDS
        if corpus.attempt(case):
            self._fruitless[target] = 0
        self._trials.cpu_seconds = CALL_CPU_SECONDS
        assert corpus.last
        run = corpus.last.run
        if self._fruitless[target] == 0 or tries < 12:
            self._entered[target].update(self._probes[probe].function for probe in run.probes)
        costly = run.seconds > 0.01 or run.spoiled == TOO_SLOW
        self._fruitless[target] += (
            450 if run.spoiled == TOO_SLOW else 100 if costly else 20 * bool(run.blocked)
        )
        return not costly
