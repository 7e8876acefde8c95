"""A pytest plugin that records, as Python expressions, the arguments that tests pass to one module."""

import inspect
import json
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

import pytest

from .cases.names import Names
from .cases.spelling import Speller

CALLS_PER_FUNCTION = 6
TRIES_PER_FUNCTION = 60
RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# A generator or coroutine that is past this bytecode offset is being resumed, not called.
FIRST_STEPS = 12


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--whotests-observe-calls", help="MODULE,SECONDS,FILE")


def pytest_configure(config: pytest.Config) -> None:
    module, seconds, path = config.getoption("whotests_observe_calls").split(",", 2)
    config.pluginmanager.register(CallObserver(module, float(seconds), os.path.abspath(path)))


class CallObserver:
    def __init__(self, module: str, seconds: float, path: str) -> None:
        self._module, self._package, self._path = module, module.partition(".")[0], path
        self._deadline = time.monotonic() + seconds
        self._names = Names({})
        # A value from the environment may be a secret, and must not be written into a test.
        private = [value for value in os.environ.values() if len(value) >= 8]
        self._speller = Speller(self._names, [*private, os.getcwd(), "pytest-of-"])
        self._calls: dict[CodeType, set[str]] = defaultdict(set)
        self._tries: dict[CodeType, int] = defaultdict(int)
        # Kept alive, so that no other object takes their ids.
        self._made: list[Any] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        earlier = sys.getprofile()
        sys.setprofile(self._profile)
        yield
        sys.setprofile(earlier)
        if time.monotonic() > self._deadline:
            item.session.shouldstop = "WhoTests has seen enough"

    def _profile(self, frame: FrameType, event: str, _arg: Any) -> None:
        if event != "call":
            return
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        builds = code.co_name == "__init__" and module.partition(".")[0] == self._package
        if (module != self._module and not builds) or (
            code.co_flags & RESUMABLE and frame.f_lasti > FIRST_STEPS
        ):
            return
        self._tries[code] += 1
        if self._tries[code] <= TRIES_PER_FUNCTION * (10 if builds else 1):
            with suppress(Exception):
                self._note(frame, code)

    def _note(self, frame: FrameType, code: CodeType) -> None:
        named, spread, keywords, values = inspect.getargvalues(frame)
        spell, known = self._speller.argument, self._speller.known
        owner = values[named.pop(0)] if named[:1] in (["self"], ["cls"]) else None
        if code.co_name == "__init__":
            if id(owner) in known:
                return
            cls: Any = type(owner)
            callee, function = self._names.of(cls), cls.__init__
        elif owner is not None:
            callee, function = f"{spell(owner)}.{code.co_name}", getattr(owner, code.co_name)
        else:
            callee, function = self._names.member(self._module, code.co_name), frame.f_globals[code.co_name]
        parameters = inspect.signature(function).parameters
        extra = values[spread] if spread else ()
        arguments = []
        for name in named:
            required = parameters[name].default is inspect.Parameter.empty
            if parameters[name].kind != inspect.Parameter.KEYWORD_ONLY and (required or extra):
                arguments.append(spell(values[name]))
            elif values[name] is not parameters[name].default:
                arguments.append(f"{name}={spell(values[name])}")
        arguments[code.co_argcount - (owner is not None) : 0] = map(spell, extra)
        arguments += [
            f"{name}={spell(value)}" for name, value in (values[keywords] if keywords else {}).items()
        ]
        text = f"{callee}({', '.join(arguments)})"
        if code.co_name == "__init__":
            known[id(owner)] = text
            self._made.append(owner)
        if frame.f_globals["__name__"] == self._module and len(self._calls[code]) < CALLS_PER_FUNCTION:
            self._calls[code].add(text)

    def pytest_sessionfinish(self) -> None:
        imports = self._names.imports
        calls = [
            {
                "text": text,
                "imports": {name: imports[name] for name in re.findall(r"\w+", text) if name in imports},
            }
            for texts in self._calls.values()
            for text in sorted(texts)
        ]
        with open(self._path, "w", encoding="utf-8") as file:
            json.dump(calls, file)
