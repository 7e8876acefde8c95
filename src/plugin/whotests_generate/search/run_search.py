"""The search: examples first, then inputs guided by coverage, then inputs guided by surviving mutants."""

from __future__ import annotations

import ast
import os
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from typing import Callable

from ..cases.drafts import choose
from ..cases.names import Names
from ..cases.protocol import Request, Result
from ..cases.spelling import Speller
from ..cases.targets import Targets
from ..cases.values import Case
from ..inputs.examples import Examples, borrow_examples
from ..inputs.invent import Inventor
from ..running.call_runner import CallRunner
from ..running.mutants import Mutants
from ..running.trials import Trials
from ..writing import doctests
from .checkpoint import SearchCheckpoint
from .explore import Explorer
from .kept_cases import Corpus
from .kill_mutants import Sharpener
from .simplify import polish

# In each round, the share of the time by which exploring, trying mutants and hunting survivors must end.
ROUNDS = ((0.38, 0.7, 0.55), (0.7, 0.85, 0.86))


class Search:
    def __init__(self, request: Request) -> None:
        started = time.monotonic()
        self._request, self._checkpoint = request, SearchCheckpoint(request["scratch"])
        self._findings = findings = self._checkpoint.findings
        places = [os.getcwd(), os.path.expanduser("~"), os.path.basename(request["scratch"])]
        self._sandbox = sandbox = CallRunner(request)
        names = Names(findings.imports)
        findings.imports = names.imports
        self._targets = Targets(sandbox.module, request["source"], names, request["focus"])
        speller = Speller(names, [place for place in places if len(place) > 5])
        self._trials = Trials(sandbox, self._targets, speller)
        seed = request["seed"] + sum(findings.crashes.values())
        inventor = Inventor(self._targets, speller, seed, request["edgeCases"])
        self._corpus = Corpus(self._trials, inventor, self._checkpoint, request["edgeCases"])
        self._started = time.monotonic()
        # A slow import must leave the search some time.
        self._seconds = max(request["seconds"] - (self._started - started), request["seconds"] / 2)

    def _until(self, share: float) -> Callable[[], bool]:
        return lambda: time.monotonic() < self._started + share * self._seconds

    def run(self) -> Result:
        request, corpus, wanted = self._request, self._corpus, set(self._request["wantedLines"])
        self._start_from_examples(self._until(0.35))
        explorer = Explorer(corpus)
        sharpener = Sharpener(
            corpus, Mutants(request["source"], self._sandbox.loader.path, request["mutants"])
        )
        explored = hunted = False
        for explore, assess, hunt in ROUNDS:
            explored = explorer.explore(self._until(explore))
            sharpener.assess(wanted, self._until(assess))
            hunted = not request["edgeCases"] or sharpener.hunt(self._until(hunt))
        polish(corpus, sharpener, wanted, self._until(0.97))
        survivors = sharpener.survivors(choose(corpus.allowed_drafts(), wanted), self._until(1))
        self._sandbox.timer.close()
        return {**self._report(), "survivors": survivors, "exhausted": explored and hunted}

    def _start_from_examples(self, in_time: Callable[[], bool]) -> None:
        findings, targets = self._findings, self._targets
        cases = self._read_doctests(in_time)
        for seen in self._request["seen"]:
            if all(targets.names.adopt(*pair) for pair in seen["imports"].items()):
                with suppress(SyntaxError):
                    cases += Examples(targets).cases(ast.parse(seen["text"]))
        borrow_examples(targets)
        # Those of a process that a call ended.
        for case in findings.cases[:]:
            if in_time() and all(step.target in targets.by_key for step in case.steps):
                self._corpus.attempt(case, replaying=True)
        for case in cases:
            key = case.steps[-1].target
            tested = targets.by_key[key] in targets.tested
            if in_time() and tested and len(case.text()) < 400 and not findings.crashes[key]:
                self._checkpoint.mark(key)
                with self._corpus.contained(targets.by_key[key]):
                    self._corpus.attempt(case)

    def _read_doctests(self, in_time: Callable[[], bool]) -> list[Case]:
        cases, (first, last) = [], self._request["focus"] or (0, float("inf"))
        for docstring in doctests.docstrings(self._request["source"]):
            mark = f"doctest {docstring.line}"
            if not in_time() or mark in self._findings.crashes:
                continue
            self._checkpoint.mark(mark)
            reading = doctests.read(self._trials, docstring)
            cases += reading.cases
            for draft in reading.drafts if first <= docstring.line <= last else ():
                self._corpus.add(draft)
            if reading.contradiction:
                self._contradicted(docstring.definition, *reading.contradiction)
        self._checkpoint.mark("")
        return cases

    def _contradicted(self, definition: str, line: int, problem: str, ran: frozenset[int]) -> None:
        """Any output of the function may be wrong in that way. With a class's example, of any that it ran."""
        bug: dict[str, object] = {
            "definition": definition,
            "line": line,
            "kind": "doctest",
            "problem": problem,
        }
        self._findings.bugs[definition, "doctest"] = bug
        targets, probes = self._targets, self._sandbox.probes.all
        own = {node.lineno for node in targets.nodes.values() if targets.clues.path(node) == definition}
        blamed = own or {probes[probe].function for probe in ran}
        self._findings.contradicting |= {id for id, probe in enumerate(probes) if probe.function in blamed}

    def _reasons(self) -> dict[str, str]:
        reasons = {}
        for target in (target for target in self._targets.tested if target.own):
            setbacks = self._findings.setbacks.get(target.definition, Counter())
            # That it is blocked or hangs for some inputs says more than that others are of the wrong type.
            ranked = sorted(
                setbacks, key=lambda reason: (reason.startswith(("raises", "needs")), -setbacks[reason])
            )
            crashed = ["ends or freezes the process"] * bool(self._findings.crashes[target.key])
            reasons[target.definition] = [*crashed, *ranked, "was not reached in the time"][0]
        return reasons

    def _report(self) -> Result:
        findings, sandbox = self._findings, self._sandbox
        at_import = [
            {"definition": "", "kind": kind, "detail": what} for kind, what in sandbox.blocked_at_import
        ]
        return {
            "drafts": [asdict(draft) for draft in self._corpus.allowed_drafts()],
            "imports": findings.imports,
            "bugs": list(findings.bugs.values()),
            "blocked": at_import[:3] + list(findings.blocked.values()),
            "suspectProbes": sorted(findings.suspect_probes()),
            "reasons": self._reasons(),
            "importable": sandbox.loader.importable,
        }
