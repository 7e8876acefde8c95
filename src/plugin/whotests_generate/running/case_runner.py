"""Runs a case, and notes its result and its effects."""

from __future__ import annotations

import collections.abc as abc
import contextlib
import dis
import functools
import inspect
import io
import os
import re
import traceback
from dataclasses import dataclass, field
from itertools import islice
from types import CodeType
from typing import Any

from ..cases.calling import Target
from ..cases.checks import Check, Checks
from ..cases.conformance import Conformance
from ..cases.drafts import Draft
from ..cases.operators import is_statement
from ..cases.shapes import UNKNOWN
from ..cases.spelling import Speller, Unspellable
from ..cases.targets import Targets
from ..cases.values import Case
from .call_runner import CALL_CPU_SECONDS, CallRunner, Run

# They stand for the test's variables until those get their names.
SUBJECT, RESULT, ARGUMENT = "\1", "\2", "\3"
MOST_ITEMS = 24
CHANGEABLE = ("list", "dict", "set", "wrap", "call", "other", "built")
RAISE = dis.opmap["RAISE_VARARGS"]


@dataclass
class Outcome:
    run: Run = field(init=False)
    # How many steps began. The last of them is the one that raised, if any did.
    reached: int = 0
    result: Any = None
    # What each step's value needs around it to take effect: `list({})`, `asyncio.run({})`, `with {}`.
    wrappers: list[str] = field(default_factory=list)
    # The rest is filled in only when watching.
    checks: list[Check] = field(default_factory=list)
    weak_checks: list[Check] = field(default_factory=list)
    warning: Warning | None = None
    early_warning: bool = False
    earlier_output: bool = False

    def seen(self) -> object:
        error = self.run.error
        return (type(error), self.run.message) if error else (self.checks, repr(self.warning))


class Captured:
    """Stands in for pytest's `capsys`."""

    def __init__(self, runner: CallRunner) -> None:
        self._runner = runner

    def readouterr(self) -> Captured:
        self.out, self.err = self._runner.out.take(), self._runner.err.take()
        return self


class CaseRunner:
    def __init__(self, runner: CallRunner, targets: Targets, speller: Speller) -> None:
        self.runner, self.targets, self.names, self.speller = runner, targets, targets.names, speller
        self._checks = Checks(speller, targets.package)
        self.cpu_seconds = CALL_CPU_SECONDS

    def passes(self, draft: Draft, cpu_seconds: float | None = None) -> Run:
        code, scope = _compiled(draft.body(), "exec"), {**self.names.scope, "capsys": Captured(self.runner)}
        return self.runner.run(lambda: exec(code, scope), cpu_seconds or self.cpu_seconds)

    def run(self, case: Case, watch: bool = False, last_step: bool = True) -> Outcome:
        """Without its last step, a watched case shows the state that this step starts from."""
        outcome = Outcome()
        outcome.run = self.runner.run(lambda: self._steps(case, outcome, watch, last_step), self.cpu_seconds)
        return outcome

    def _steps(self, case: Case, outcome: Outcome, watch: bool, last_step: bool) -> None:
        scope, runner = self.names.scope.copy(), self.runner
        for name, content in case.files().items():
            with open(name.strip('"'), "w", encoding="utf-8") as file:
                file.write(str(content.plain))
        for line in case.preparation():
            exec(_compiled(line, "exec"), scope)
        if case.subject:
            scope["_it"] = eval(_compiled(case.subject.text), scope)
        *before, last = case.steps
        for step in before:
            outcome.reached += 1
            self._perform(step.form, step.text("_it"), scope, outcome, False)
        texts = [value.text for _, value in last.values]
        changeable = [at for at, (_, value) in enumerate(last.values) if watch and value.kind in CHANGEABLE]
        for at in changeable:
            scope[f"_{at}"], texts[at] = eval(_compiled(texts[at]), scope), f"_{at}"
        outcome.early_warning = bool(runner.warned)
        outcome.earlier_output = bool(runner.out.take() + runner.err.take())
        outcome.reached += 1
        if last_step:
            text = last.form.format(*texts, it="_it")
            try:
                self._perform(last.form, text, scope, outcome, watch, last.target)
            finally:
                outcome.warning = runner.warned[0] if runner.warned else None
        if watch:
            self._effects(scope, outcome, changeable)

    def _perform(
        self, form: str, text: str, scope: dict[str, Any], outcome: Outcome, watch: bool, key: str = ""
    ) -> None:
        outcome.wrappers.append("{}")
        outcome.result = None
        if is_statement(form):
            exec(_compiled(text, "exec"), scope)
            return
        result = scope["_it"] if form == "with {it}" else eval(_compiled(text), scope)
        if form == "with {it}" or isinstance(result, contextlib.ContextDecorator):
            outcome.wrappers[-1] = "with {}"
            with result as entered:
                self._result(entered, scope, outcome, watch)
            return
        if inspect.iscoroutine(result) or inspect.isasyncgen(result):
            inner = "{}" if inspect.iscoroutine(result) else "collect({})"
            wrapper = f"{self.names.module('asyncio')}.run({inner})"
            outcome.wrappers[-1] = wrapper
            result = eval(wrapper.format("result"), self.names.scope, {"result": result})
        built = bool(key and self.targets.by_key[key].builds)
        itself = result is scope.get("_it") and form != "iter({it})"
        if isinstance(result, abc.Iterator) and not (built or itself or isinstance(result, io.IOBase)):
            result = self._drain(result, outcome)
        self._result(result, scope, outcome, watch, built)

    def _drain(self, iterator: abc.Iterator[Any], outcome: Outcome) -> list[Any]:
        inner = outcome.wrappers[-1]
        outcome.wrappers[-1] = f"list({inner})"
        items, nested = [], False
        for item in islice(iterator, MOST_ITEMS + 1):
            if isinstance(item, abc.Iterator):
                nested, item = True, list(islice(item, MOST_ITEMS))
            items.append(item)
        if len(items) > MOST_ITEMS:
            inner, items = f"{self.names.member('itertools', 'islice')}({inner}, 5)", items[:5]
        outcome.wrappers[-1] = f"[list(group) for group in {inner}]" if nested else f"list({inner})"
        return items

    def _result(
        self, result: Any, scope: dict[str, Any], outcome: Outcome, watch: bool, built: bool = False
    ) -> None:
        outcome.result = result
        if watch and "_it" in scope and result is scope["_it"]:
            outcome.checks.append(Check(RESULT, "is", SUBJECT))
        elif watch:
            outcome.checks += self._checks.of(RESULT, result, built=built)
            outcome.weak_checks = self._checks.kind(RESULT, result)

    def _effects(self, scope: dict[str, Any], outcome: Outcome, changeable: list[int]) -> None:
        checks, runner = outcome.checks, self.runner
        printed = {"out": runner.out.take(), "err": runner.err.take()}
        for name, text in [pair for pair in printed.items() if pair[1]][:1]:
            checks += [each for each in self._checks.of(f"capsys.readouterr().{name}", text) if each.operator]
        warned = len(runner.warned)
        if "_it" in scope and not inspect.isfunction(scope["_it"]):
            checks += self._checks.state(SUBJECT, scope["_it"])
        for at in changeable:
            checks += self._checks.state(f"{ARGUMENT}{at}{ARGUMENT}", scope[f"_{at}"])
        outcome.early_warning |= len(runner.warned) > warned
        for name in sorted(os.listdir())[:2] if runner.guard.used_files else []:
            with contextlib.suppress(OSError, ValueError, Unspellable), open(name, encoding="ascii") as file:
                path = f"{self.names.member('pathlib', 'Path')}({self.speller.argument(name)})"
                checks.append(Check(f"{path}.read_text()", "==", self.speller.expected(file.read(1000))))

    def is_deliberate(self, outcome: Outcome, target: Target) -> bool:
        """Whether the code means to raise this, rather than failing on an unsuitable argument."""
        error = outcome.run.error
        if error is None or error.__traceback__ is None or isinstance(error, KeyboardInterrupt):
            return False
        last = error.__traceback__
        while last.tb_next:
            last = last.tb_next
        ours = self.targets.owns(str(last.tb_frame.f_globals.get("__name__")))
        if ours and last.tb_frame.f_code.co_code[last.tb_lasti] == RAISE:
            return True
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        entered = any(frame.f_code.co_filename == self.runner.loader.path for frame in frames)
        if not entered or isinstance(error, (TypeError, AttributeError, NameError)):
            return False
        if isinstance(error, LookupError) and re.search(r"(item__|pop\w*|remove|peek)$", target.definition):
            return True
        if type(error) is SystemExit or (type(error) is StopIteration and target.form == "next({it})"):
            return True
        reraised = not outcome.run.probes.isdisjoint(self.runner.probes.reraises)
        return reraised or type(error).__name__ in target.doc

    def is_well_typed(self, case: Case) -> bool:
        """Whether every argument, however deep, is what its annotation asks for."""
        annotated = []
        for call in case.calls():
            target, given = self.targets.by_key.get(call.target), dict(call.values)
            if target is None:
                continue
            for parameter in target.parameters:
                if (value := given.get(parameter.name)) and parameter.annotation is not UNKNOWN:
                    whole = value.plain.subject if value.kind == "built" else value
                    values = value.parts if value.kind == "spread" else [whole]
                    annotated += [(each.text, parameter.annotation, target.module) for each in values]

        conformance = Conformance(self.targets.annotations, in_doubt=False)

        def check() -> None:
            for text, annotation, module in annotated:
                if not conformance.holds(eval(_compiled(text), self.names.scope.copy()), annotation, module):
                    raise TypeError

        return not annotated or self.runner.run(check, 1).error is None


@functools.lru_cache(maxsize=4096)
def _compiled(source: str, mode: str = "eval") -> CodeType:
    """Most of a case is as it was in the last one, and compiling costs more than running."""
    code: CodeType = compile(source, "<test>", mode, dont_inherit=True)
    return code
