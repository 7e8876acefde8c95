"""The search: examples first, then inputs guided by coverage, then inputs guided by surviving mutants."""

from __future__ import annotations

import ast
import os
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Callable

from . import doctests
from .corpus import Corpus
from .drafts import Draft
from .examples import Examples
from .invent import Inventor
from .journal import Journal
from .mutants import Mutants
from .names import Names
from .protocol import Request
from .sandbox import CALL_CPU_SECONDS, Sandbox
from .sharpen import Sharpener
from .spelling import Speller
from .targets import Target, Targets
from .trials import Trials

BATCH = 12
# How many calls in a row may bring nothing new: when the function itself has code that was not reached,
# when only something that it calls has, and when all was reached.
PATIENCE = (2500, 500, 36)


class Search:
    def __init__(self, request: Request) -> None:
        started = time.monotonic()
        self._request, self._journal = request, Journal(request["scratch"])
        self._findings = findings = self._journal.findings
        places = [os.getcwd(), os.path.expanduser("~"), os.path.basename(request["scratch"])]
        self._sandbox = sandbox = Sandbox(request)
        names = Names(findings.imports)
        findings.imports = names.imports
        self._targets = Targets(sandbox.module, request["source"], names, request["focus"])
        speller = Speller(names, [place for place in places if len(place) > 5])
        self._trials = Trials(sandbox, self._targets, speller)
        seed = request["seed"] + sum(findings.crashes.values())
        self._inventor = Inventor(self._targets, speller, seed, request["edgeCases"])
        self._corpus = Corpus(self._trials, self._inventor, self._journal, request["edgeCases"])
        self._wanted = set(request["wantedLines"])
        self._active = list(self._targets.tested)
        self._tries: Counter[Target] = Counter()
        self._fruitless: Counter[Target] = Counter()
        self._seen: set[str] = set()
        self._suspects: set[str] = set()
        self._by_function: dict[int, set[object]] = defaultdict(set)
        for id, probe in enumerate(sandbox.probes.all):
            self._by_function[probe.function].add(id)
        self._entered: dict[Target, set[int]] = defaultdict(set)
        self._started = time.monotonic()
        # A slow import must leave the search some time.
        self._seconds = max(request["seconds"] - (self._started - started), request["seconds"] / 2)

    def _until(self, share: float) -> Callable[[], bool]:
        return lambda: time.monotonic() < self._started + share * self._seconds

    def run(self) -> dict[str, Any]:
        self._read_examples(self._until(0.35))
        mutants = Mutants(self._request["source"], self._sandbox.loader.path, self._request["mutants"])
        sharpener = Sharpener(self._corpus, mutants, self._is_allowed)
        explored = hunted = False
        for explore, assess, hunt in ((0.4, 0.7, 0.6), (0.75, 0.9, 0.94)):
            explored = self._explore(self._until(explore))
            self._suspects = {f"probe {probe}" for probe in self._corpus.suspect_probes()}
            sharpener.assess(self._wanted, self._until(assess))
            hunted = not self._request["edgeCases"] or sharpener.hunt(self._until(hunt))
        sharpener.thin(self._wanted, self._until(1))
        self._sandbox.timer.close()
        return self._report(explored and hunted)

    def _is_allowed(self, draft: Draft) -> bool:
        return draft.basis != "pinned" or self._suspects.isdisjoint(draft.goals)

    def _read_examples(self, in_time: Callable[[], bool]) -> None:
        findings, focus = self._findings, self._request["focus"]
        cases = []
        for docstring in doctests.docstrings(self._request["source"]):
            mark = f"doctest {docstring.line}"
            if (
                not in_time()
                or mark in findings.crashes
                or (focus and not focus[0] <= docstring.line <= focus[1])
            ):
                continue
            self._journal.mark(mark)
            reading = doctests.read(self._trials, docstring)
            cases += reading.cases
            for draft in reading.drafts:
                self._corpus.add(draft)
            if reading.contradiction:
                self._contradicted(docstring, *reading.contradiction)
        for seen in self._request["seen"]:
            if all(self._targets.names.adopt(*pair) for pair in seen["imports"].items()):
                with suppress(SyntaxError):
                    cases += Examples(self._targets).cases(ast.parse(seen["text"]))
        self._journal.mark("")
        for case in findings.cases[:]:
            if all(step.target in self._targets.by_key for step in case.steps):
                self._corpus.attempt(case, replaying=True)
        for case in cases:
            key = case.steps[-1].target
            if in_time() and len(case.text()) < 400 and not findings.crashes[key]:
                self._journal.mark(key)
                self._corpus.attempt(case)

    def _contradicted(
        self, docstring: doctests.Docstring, line: int, problem: str, ran: frozenset[int]
    ) -> None:
        """Any output of the function may be wrong in the same way. With a class's example, any that it ran."""
        bug: dict[str, object] = {
            "definition": docstring.definition,
            "line": line,
            "kind": "doctest",
            "problem": problem,
        }
        self._findings.bugs[docstring.definition, "doctest"] = bug
        nodes = [node for nodes in self._targets.clues.functions.values() for node in nodes]
        own = {node.lineno for node in nodes if self._targets.clues.path(node) == docstring.definition}
        probes = self._sandbox.probes.all
        blamed = own or {probes[probe].function for probe in ran}
        self._findings.suspect_probes |= {id for id, probe in enumerate(probes) if probe.function in blamed}

    def _patience(self, target: Target) -> int:
        reached = self._corpus.reached
        if self._findings.crashes[target.key] > 1:
            return 0
        if target.node and not self._by_function[target.node.lineno] <= reached:
            return PATIENCE[0]
        return (
            PATIENCE[1]
            if any(not self._by_function[line] <= reached for line in self._entered[target])
            else PATIENCE[2]
        )

    def _explore(self, in_time: Callable[[], bool]) -> bool:
        """Whether there is nothing more to try."""
        while True:
            self._active += self._corpus.discovered
            self._corpus.discovered.clear()
            patience = {target: self._patience(target) for target in self._active}
            hopeful = [target for target in self._active if self._fruitless[target] < patience[target]]
            if not hopeful:
                return True
            for target in hopeful:
                self._inventor.focus(target)
                self._journal.mark(target.key)
                for _ in range(
                    3 if not self._tries[target] else BATCH * (3 if patience[target] == PATIENCE[0] else 1)
                ):
                    if not in_time():
                        return False
                    if not self._try(target):
                        break
                self._journal.save()

    def _try(self, target: Target) -> bool:
        """False when the target should wait its next turn."""
        corpus, inventor, entries = self._corpus, self._inventor, self._corpus.entries[target]
        inventor.daring = min(self._tries[target] / 12, 1) if self._tries[target] > 1 else 0
        self._tries[target] += 1
        self._fruitless[target] += 1
        if entries and inventor.daring and inventor.sometimes(0.7):
            entry = inventor.chance.choice(entries[-3:] if inventor.sometimes(0.4) else entries)
            case = corpus.variations.vary(entry.case, target, entry.compared)
        elif target.owner and inventor.daring and inventor.sometimes(0.4):
            # An object that another method's cases brought into an interesting state.
            sibling = inventor.chance.choice(self._targets.methods[target.owner])
            if not corpus.entries[sibling]:
                return True
            case = inventor.chance.choice(corpus.entries[sibling]).case
            case = case._replace(
                steps=(*case.steps[-5:], corpus.variations.borrow(inventor.call(target), case))
            )
        else:
            fresh = inventor.case(target)
            if fresh is None:
                self._fruitless[target] += 100
                self._findings.setbacks.setdefault(target.definition, Counter())[
                    "needs an object that could not be made"
                ] += 1
                return False
            case = fresh
        text = case.text()
        if text in self._seen or len(text) > 500:
            self._fruitless[target] += 2
            return True
        self._seen.add(text)
        # One that has never finished may just be slow.
        slow = (
            not entries
            and self._tries[target] == 2
            and corpus.last
            and corpus.last.run.spoiled == "did not finish in time"
        )
        self._trials.cpu_seconds = 0.3 if slow else CALL_CPU_SECONDS
        if corpus.attempt(case):
            self._fruitless[target] = 0
        self._trials.cpu_seconds = CALL_CPU_SECONDS
        assert corpus.last
        run = corpus.last.run
        if self._fruitless[target] < 2:
            self._entered[target].update(self._sandbox.probes.all[probe].function for probe in run.probes)
        costly = run.seconds > 0.01 or run.spoiled == "did not finish in time"
        self._fruitless[target] += 450 if costly else 20 if run.blocked else 0
        return not costly

    def _report(self, exhausted: bool) -> dict[str, Any]:
        findings, probes = self._findings, self._sandbox.probes
        self._suspects = {f"probe {probe}" for probe in self._corpus.suspect_probes()}
        reasons = {
            target.definition: "was not reached in the time" for target in self._targets.tested if target.own
        }
        for definition in reasons:
            setbacks = findings.setbacks.get(definition, Counter())
            # That it is blocked or hangs for some inputs says more than that others are of the wrong type.
            telling = Counter(
                {reason: n * (1 if reason.startswith("raises") else 1000) for reason, n in setbacks.items()}
            )
            reasons[definition] = telling.most_common(1)[0][0] if telling else reasons[definition]
        for target in self._targets.tested:
            if findings.crashes[target.key] and target.own:
                reasons[target.definition] = "ended or froze the process"
        at_import = [
            {"definition": "", "kind": kind, "detail": detail}
            for kind, detail in self._sandbox.blocked_at_import[:3]
        ]
        return {
            "drafts": [asdict(draft) for draft in findings.drafts if self._is_allowed(draft)],
            "imports": findings.imports,
            "bugs": list(findings.bugs.values()),
            "blocked": at_import + list(findings.blocked.values()),
            "suspectLines": sorted({probes.all[probe].line for probe in findings.suspect_probes}),
            "importedLines": sorted(probes.lines(self._sandbox.imported)),
            "reasons": reasons,
            "importable": self._sandbox.loader.importable,
            "exhausted": exhausted,
        }
