"""Notices a result that does not match the function's annotation."""

import ast
import re
from typing import Any

from ..cases.calling import Target
from ..cases.conformance import Conformance
from ..cases.shapes import UNKNOWN
from ..cases.values import Case, Value
from ..running.case_runner import CaseRunner, Outcome
from .checkpoint import Findings

# A call, a property or a subscript. An operator may give something else than its method does.
DIRECT = re.compile(r"[\w.{}]+(\({args}\)|\[\{0\}\])?")
# Any other decorator may change the result.
TRANSPARENT = re.compile(r"method|property|cache|overr")


class AnnotationBugs:
    def __init__(self, case_runner: CaseRunner, findings: Findings) -> None:
        self._case_runner, self._findings = case_runner, findings
        self._probes, self._targets = case_runner.runner.probes.all, case_runner.targets
        self._conformance = Conformance(self._targets.annotations, in_doubt=True)

    def is_violated(self, case: Case, outcome: Outcome, target: Target) -> bool:
        """Such a call gives no test. It is a suspected bug only if its arguments are well typed."""
        node, result = target.node, outcome.result
        if target.returns is UNKNOWN or node is None or not DIRECT.fullmatch(target.form):
            return False
        if not re.fullmatch(r"{}|\w+\.run\({}\)", outcome.wrappers[-1]):
            return False
        # A plain function that returns an awaitable is annotated with that, and not with its result.
        if outcome.wrappers[-1] != "{}" and not isinstance(node, ast.AsyncFunctionDef):
            return False
        if not all(TRANSPARENT.search(ast.unparse(each).partition("(")[0]) for each in node.decorator_list):
            return False
        own = {probe for probe in outcome.run.probes if self._probes[probe].function == node.lineno}
        if self._conforms(result, target):
            self._findings.conforming.setdefault(target.key, set()).update(own)
            return False
        # A body of `...` or `pass` is there to be overridden.
        stub = all(
            isinstance(each, ast.Pass) or isinstance(getattr(each, "value", 0), ast.Constant)
            for each in node.body
        )
        if stub and not isinstance(node.body[-1], ast.Return):
            return False
        falls_off = result is None and not self._passes_none(case)
        is_known = own <= self._findings.violating.get(target.key, set())
        if not is_known and (falls_off or self._is_annotated(case)) and self._case_runner.is_well_typed(case):
            self._findings.violating.setdefault(target.key, set()).update(own)
            got = "None" if result is None else f"the {type(result).__name__} {_shown(result)}"
            promised = ast.unparse(node.returns).strip("'") if node.returns else target.returns
            bug: dict[str, object] = {
                "definition": target.definition,
                "line": max(self._probes[probe].line for probe in own),
                "kind": "annotation",
                "problem": f"{case.text():.160} returns {got}, but is annotated -> {promised}",
            }
            self._findings.bugs.setdefault((target.definition, "annotation"), bug)
        return True

    def _conforms(self, result: Any, target: Target) -> bool:
        try:
            return self._conformance.holds(result, target.returns, target.module)
        except Exception:
            return True

    def _passes_none(self, case: Case) -> bool:
        return any(_may_hold_none(value) for call in case.calls() for _, value in call.values)

    def _is_annotated(self, case: Case) -> bool:
        for call in case.calls():
            target, given = self._targets.by_key.get(call.target), dict(call.values)
            if not target or any(each.name in given and not each.is_precise for each in target.parameters):
                return False
        return True


def _may_hold_none(value: Value) -> bool:
    return value.kind in ("none", "other") or any(map(_may_hold_none, value.parts))


def _shown(result: Any) -> str:
    return f"{result!r:.40}" if type(result).__module__ == "builtins" else "object"
