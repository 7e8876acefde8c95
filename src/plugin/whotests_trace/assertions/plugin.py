"""The pytest plugin that observes a job's tests, or runs them with one more assertion."""

from __future__ import annotations

import builtins
import re
import sys
import time
from collections.abc import Generator
from types import FunctionType
from typing import Any

import pytest
from whotests_core.unpatched import os
from whotests_plugin.project import Project

from ..masking import Masker
from .facts import Facts
from .function_source import FunctionSource, function_of
from .influences import Influences
from .literals import Literals, quoted
from .probes import PROBE, RAISED, VALUE, Probe, add_probes
from .protocol import Answer, Observation, Place, Request

#: After this much time spent on looking, only the first pass of each probe is looked at.
_LOOKING_SECONDS = 0.5
#: Added to the rank of an assertion that evaluates an expression a second time.
_REPEATS = 2
#: In a tuple, where libraries that freeze time do not look for it.
_CLOCK = (time.process_time,)
_LONGEST_MATCH = 60
_SPECIAL = re.compile(r"[.^$*+?{}\[\]\\|()]")


class _Observed:
    """One test function."""

    def __init__(self, function: FunctionType, path: str, project: Project) -> None:
        self.path, self.tests = path, list[str]()
        self.literals = Literals(function.__globals__, Masker(os.environ), project.root)
        self.facts = Facts(self.literals, project.source_of)
        self.influences = Influences(project.source_of, path)
        names = function.__globals__
        self.globals = {name: names[name] for name in function.__code__.co_names if name in names}
        self.found: dict[Probe, dict[str, int]] = {}

    def observation(self) -> Observation:
        places: dict[tuple[int, bool, str], Place] = {}
        for (_, line, replaces, indent, _), facts in self.found.items():
            place = Place(line=line, replaces=replaces, indent=indent, facts={})
            places.setdefault((line, replaces, indent), place)["facts"].update(facts)
        return Observation(
            path=self.path,
            tests=self.tests,
            places=list(places.values()),
            readClock=sorted(self.influences.read_clock),
            usedSets=self.influences.used_sets,
        )


class Assertions:
    def __init__(self, request: Request, project: Project) -> None:
        self._edit, self._project = request["edit"], project
        self._functions: dict[FunctionType, _Observed | None] = {}
        self._current: _Observed | None = None
        self._probes: list[Probe] = []
        self._is_edited = False
        self._seconds = 0.0
        vars(builtins)[PROBE] = self._on_probe

    def answer(self) -> Answer:
        observations = [each.observation() for each in self._functions.values() if each]
        return Answer(observations=observations, isEdited=self._is_edited)

    def begin(self, item: pytest.Item, test: str) -> None:
        function = function_of(item)
        if function and function not in self._functions:
            self._functions[function] = self._prepare(function)
        self._current = self._functions[function] if function else None
        if self._current:
            self._current.tests.append(test)

    def _prepare(self, function: FunctionType) -> _Observed | None:
        path = self._project.source_of(function.__code__.co_filename)
        if not path or function.__code__.co_name == "<lambda>":
            return None
        if edit := self._edit:
            if edit["path"] == path and (source := FunctionSource(function)).holds(edit["line"]):
                self._is_edited |= source.replace_code(source.tree(edit))
            return None
        observed, source = _Observed(function, path, self._project), FunctionSource(function)
        tree = source.tree()
        add_probes(source, tree, self._probes)
        return observed if source.replace_code(tree) else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, None]:
        sys.setprofile(self._current.influences.on_event if self._current else None)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, None]:
        sys.setprofile(None)
        yield

    def _on_probe(self, number: int, value: Any) -> Any:
        observed, probe = self._current, self._probes[number]
        if not observed:
            return value
        earlier = observed.found.get(probe)
        if earlier is not None and (not earlier or self._seconds > _LOOKING_SECONDS):
            return value
        profile, started = sys.getprofile(), _CLOCK[0]()
        sys.setprofile(None)
        facts = _facts_at(probe, value, observed, dict(sys._getframe(1).f_locals))
        observed.found[probe] = facts if earlier is None else {k: v for k, v in earlier.items() if k in facts}
        self._seconds += _CLOCK[0]() - started
        sys.setprofile(profile)
        return value


def _facts_at(probe: Probe, value: Any, observed: _Observed, variables: dict[str, Any]) -> dict[str, int]:
    def public(names: dict[str, Any]) -> dict[str, Any]:
        is_withheld = observed.literals.is_withheld
        return {name: each for name, each in names.items() if name[0] != "_" and not is_withheld(name)}

    if probe.kind == RAISED:
        return {f"{probe.text}, match={pattern}):": 2 for pattern in _patterns(value, observed.literals)}
    variables = public(variables)
    roots = {probe.text: value} if probe.kind == VALUE else {**variables, **public(observed.globals)}
    extra = _REPEATS if probe.kind == VALUE and not probe.replaces else 0
    return {f"assert {fact}": rank + extra for fact, rank in observed.facts.of(roots, variables).items()}


def _patterns(caught: Any, literals: Literals) -> list[str]:
    """For the start of an exception's message."""
    arguments = vars(BaseException)["args"].__get__(caught.value)
    line = arguments[0].partition("\n")[0] if arguments and type(arguments[0]) is str else ""
    start = line if len(line) <= _LONGEST_MATCH else line[:_LONGEST_MATCH].rpartition(" ")[0]
    if not start or not literals.is_stable(line):
        return []
    return [quoted(_SPECIAL.sub(".", start))]
