"""The search: examples first, then inputs guided by coverage, then inputs guided by surviving mutants."""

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
from ..inputs.input_maker import InputMaker
from ..running.call_runner import CallRunner
from ..running.case_runner import CaseRunner
from ..running.mutants import Mutants
from ..writing import doctests
from .checkpoint import SearchCheckpoint
from .explore import Explorer
from .kept_cases import KeptCases
from .kill_mutants import MutantKiller
from .simplify import simplify

# In each round, the share of the time by which exploring, trying drafts and searching for kills must end.
ROUNDS = ((0.38, 0.7, 0.55), (0.7, 0.85, 0.86))


class Search:
    def __init__(self, request: Request) -> None:
        started = time.monotonic()
        self._request, self._checkpoint = request, SearchCheckpoint(request["scratch"])
        self._findings = findings = self._checkpoint.findings
        places = [os.getcwd(), os.path.expanduser("~"), os.path.basename(request["scratch"])]
        self._runner = runner = CallRunner(request)
        names = Names(findings.imports)
        findings.imports = names.imports
        self._targets = Targets(runner.module, request["source"], names, request["focus"])
        speller = Speller(names, [place for place in places if len(place) > 5])
        self._case_runner = CaseRunner(runner, self._targets, speller)
        seed = request["seed"] + sum(findings.crashes.values())
        input_maker = InputMaker(self._targets, speller, seed, request["edgeCases"])
        self._kept_cases = KeptCases(self._case_runner, input_maker, self._checkpoint, request["edgeCases"])
        self._started = time.monotonic()
        # A slow import must leave the search some time.
        self._seconds = max(request["seconds"] - (self._started - started), request["seconds"] / 2)

    def _until(self, share: float) -> Callable[[], bool]:
        return lambda: time.monotonic() < self._started + share * self._seconds

    def run(self) -> Result:
        request, kept_cases, wanted = self._request, self._kept_cases, set(self._request["wantedLines"])
        self._start_from_examples(self._until(0.35))
        explorer = Explorer(kept_cases)
        mutants = Mutants(request["source"], self._runner.loader.path, request["mutants"])
        killer = MutantKiller(kept_cases, mutants)
        explored = searched = False
        for explore, try_drafts, search_for_kills in ROUNDS:
            explored = explorer.explore(self._until(explore))
            killer.try_drafts(wanted, self._until(try_drafts))
            searched = not request["edgeCases"] or killer.search_for_kills(self._until(search_for_kills))
        simplify(kept_cases, killer, wanted, self._until(0.97))
        survivors = killer.survivors(choose(kept_cases.allowed_drafts(), wanted), self._until(1))
        self._runner.timer.close()
        return {**self._report(), "survivors": survivors, "exhausted": explored and searched}

    def _start_from_examples(self, in_time: Callable[[], bool]) -> None:
        findings, targets = self._findings, self._targets
        cases = self._read_doctests(in_time)
        for seen in self._request["seen"]:
            if all(targets.names.adopt(*pair) for pair in seen["imports"].items()):
                with suppress(SyntaxError):
                    cases += Examples(targets).cases(ast.parse(seen["text"]))
        borrow_examples(targets)
        # Cases that an earlier process found before it crashed.
        for case in findings.cases[:]:
            if in_time() and all(step.target in targets.by_key for step in case.steps):
                self._kept_cases.attempt(case, replaying=True)
        for case in cases:
            key = case.steps[-1].target
            tested = targets.by_key[key] in targets.tested
            if in_time() and tested and len(case.text()) < 400 and not findings.crashes[key]:
                self._checkpoint.mark(key)
                with self._kept_cases.catching_errors(targets.by_key[key]):
                    self._kept_cases.attempt(case)

    def _read_doctests(self, in_time: Callable[[], bool]) -> list[Case]:
        cases, (first, last) = [], self._request["focus"] or (0, float("inf"))
        for docstring in doctests.docstrings(self._request["source"]):
            mark = f"doctest {docstring.line}"
            if not in_time() or mark in self._findings.crashes:
                continue
            self._checkpoint.mark(mark)
            reading = doctests.read(self._case_runner, docstring)
            cases += reading.cases
            for draft in reading.drafts if first <= docstring.line <= last else ():
                self._kept_cases.add(draft)
            if reading.contradiction:
                self._contradicted(docstring.definition, *reading.contradiction)
        self._checkpoint.mark("")
        return cases

    def _contradicted(self, definition: str, line: int, problem: str, ran: frozenset[int]) -> None:
        """Marks the function as suspect. For a class's example, it marks each function that ran."""
        bug = {"definition": definition, "line": line, "kind": "doctest", "problem": problem}
        self._findings.bugs[definition, "doctest"] = bug
        targets, probes = self._targets, self._runner.probes.all
        own = {node.lineno for node in targets.nodes.values() if targets.clues.path(node) == definition}
        blamed = own or {probes[probe].function for probe in ran}
        self._findings.contradicting |= {id for id, probe in enumerate(probes) if probe.function in blamed}

    def _reasons(self) -> dict[str, str]:
        reasons = {}
        for target in (target for target in self._targets.tested if target.own):
            failures = self._findings.failures.get(target.definition, Counter())
            # That it is blocked or hangs for some inputs says more than that others are of the wrong type.
            ranked = sorted(
                failures, key=lambda reason: (reason.startswith(("raises", "needs")), -failures[reason])
            )
            crashed = ["ends or freezes the process"] * bool(self._findings.crashes[target.key])
            reasons[target.definition] = [*crashed, *ranked, "was not reached in the time"][0]
        return reasons

    def _report(self) -> Result:
        findings, runner = self._findings, self._runner
        at_import = [
            {"definition": "", "kind": kind, "detail": what} for kind, what in runner.blocked_at_import
        ]
        return {
            "drafts": [asdict(draft) for draft in self._kept_cases.allowed_drafts()],
            "imports": findings.imports,
            "bugs": list(findings.bugs.values()),
            "blocked": at_import[:3] + list(findings.blocked.values()),
            "suspectProbes": sorted(findings.suspect_probes()),
            "reasons": self._reasons(),
            "importable": runner.loader.importable,
        }
