"""Writes a case as a test: the steps, and assertions on what was seen each time that it ran."""

from __future__ import annotations

import re

from ..cases.calling import Target
from ..cases.checks import Check
from ..cases.drafts import Draft
from ..cases.names import free_name, snake_case
from ..cases.operators import is_statement
from ..cases.spelling import Unspellable
from ..cases.values import Call, Case, Value, quoted
from ..inputs.shrink import reading_cost
from ..running.case_runner import ARGUMENT, RESULT, SUBJECT, CaseRunner, Outcome
from . import naming

STATEFUL = re.compile(r"IO\(|Random\(|deque\(|bytearray\(|Dict\(|Counter\(|iter\(|[\[{]|set\(")
OPPOSITES = {" in ": " not in ", " == ": " != ", " != ": " == "}
WITH = "with {}"
VACUOUS = ("None", "0", *naming.EMPTY)


def write(case_runner: CaseRunner, case: Case, mutant_outcome: Outcome | None = None) -> Draft | None:
    """None when there is nothing steady to assert. The test should fail on `mutant_outcome`."""
    target, probes = case_runner.targets.of(case), case_runner.runner.probes
    first = case_runner.run(case, watch=True)
    probes.later = True
    second = case_runner.run(case, watch=True)
    probes.later = False
    if first.run.unusable or first.early_warning or first.reached < len(case.steps):
        return None
    if (type(first.run.error), first.wrappers) != (type(second.run.error), second.wrappers):
        return None
    try:
        writer = Writer(case_runner, case, target, first)
        if first.run.error:
            return writer.raising(first.run.error, second.run.message)
        has_state = any(RESULT not in check.left for check in first.checks)
        before = case_runner.run(case, watch=True, last_step=False).checks if has_state else []
        changed = [check for check in first.checks if check not in before]
        mutated = mutant_outcome.checks if mutant_outcome else []
        telling = [check for check in first.checks if mutated and check not in mutated]
        wanted = changed if set(telling) & set(changed) else changed + telling[:1]
        checks = [check for check in wanted if check in second.checks]
        if not any(RESULT in check.left for check in checks):
            checks = first.weak_checks + checks
        return writer.returning(checks, any(ARGUMENT in check.left for check in changed))
    except (LookupError, Unspellable):
        return None


class Writer:
    def __init__(self, case_runner: CaseRunner, case: Case, target: Target, outcome: Outcome) -> None:
        self._case_runner, self._target, self._outcome = case_runner, target, outcome
        self._last = case.steps[-1]
        self._wrapper = outcome.wrappers[len(case.steps) - 1 :][:1] and outcome.wrappers[-1] or "{}"
        names, targets = case_runner.names, case_runner.targets
        values = [value for step in case.steps for _, value in step.values]
        cost = sum(map(reading_cost, values)) + 12 * len(case.steps) + 4 * len(values)
        cost += reading_cost(case.subject) if case.subject else 0
        detail, more = naming.detail_of(case, targets), naming.distinctions(case, targets)
        self._draft = Draft(target.definition, target.stem, detail, more, "pinned", "", cost=cost)
        self._draft.section = target.section

        self._lines = [f"{names.module('random')}.seed(0)"] if outcome.run.used_random else []
        for name, content in case.files().items():
            path = f"{names.member('pathlib', 'Path')}({name})"
            self._lines.append(f'{path}.write_text({content.text}, "utf-8")')
        self._lines += case.preparation()
        texts = [case.text(), *self._lines, *(check.left + " " + check.right for check in outcome.checks)]
        self._taken = set(re.findall(r"\w+", " ".join(texts))) & names.scope.keys()
        self._taken |= {"capsys", "pytest", *case.built()}
        self._it = self._name(naming.owner_word(target))
        if case.subject:
            call = case.subject.call
            made = self._call(call) if call and not call.on else case.subject.text
            self._lines.append(f"{self._it} = {made}")
        for step, wrapper in zip(case.steps[:-1], outcome.wrappers):
            self._lines.append(_bare(_wrap(wrapper, step, self._call(step)), step, wrapper))

    def _name(self, wanted: str) -> str:
        name = free_name(wanted, self._taken)
        self._taken.add(name)
        return name

    def _call(self, call: Call, variables: dict[int, str] | None = None, unchanged: bool = False) -> str:
        """A row of a parametrized test is made once, so only immutable values may go there."""
        texts = []
        for at, (name, value) in enumerate(call.values):
            if variables and at in variables:
                texts.append(variables[at])
            else:
                texts.append(self._draft.hole(name, value.text) if _inert(value, unchanged) else value.text)
        return call.form.format(*texts, it=self._it)

    def _act(self, statement: str) -> None:
        outcome = self._outcome
        if outcome.earlier_output and any("capsys" in check.left for check in outcome.checks):
            self._lines.append("capsys.readouterr()")
        if outcome.warning:
            message = naming.steady_message(outcome.warning, str(outcome.warning), str(outcome.warning))
            statement = _inside(f"pytest.warns({self._expecting(outcome.warning, message)})", statement)
        self._lines.append(statement)

    def _expecting(self, error: BaseException, message: str) -> str:
        """The arguments of `pytest.raises` or `pytest.warns`."""
        kind = self._case_runner.names.of(type(error))
        if message and self._case_runner.speller.is_portable(message):
            pattern = re.sub(r"([.^$*+?{}\[\]\\|()])", r"\\\1", message)
            return f'{kind}, match=r"{pattern}"' if "\\" in pattern else f"{kind}, match={quoted(pattern)}"
        if type(error) in (Exception, BaseException):
            raise Unspellable
        return kind

    def raising(self, error: BaseException, second_message: str) -> Draft:
        draft, last = self._draft, self._last
        message = naming.steady_message(error, self._outcome.run.message, second_message)
        arguments = self._expecting(error, message)
        action = _wrap(self._wrapper, last, self._call(last))
        self._act(_inside(f"pytest.raises({arguments})", _bare(action, last, self._wrapper)))
        draft.more = [each for each in (draft.detail, *draft.more) if each]
        draft.basis, draft.detail = "raises", naming.raise_detail(message, error)
        return self._finish()

    def returning(self, checks: list[Check], changes_arguments: bool) -> Draft | None:
        last, wrapper, made = self._last, self._wrapper, self._target.builds
        variables = self._variables(checks)
        action = _wrap(wrapper, last, self._call(last, variables, not changes_arguments))
        own = [check for check in checks if RESULT in check.left]
        effects = [check for check in checks if check not in own]
        warns = self._outcome.warning is not None
        if own == [Check(RESULT, "==", "None")] and (effects or warns or wrapper == WITH):
            own = []
        # A test that only checks a type would pass on almost any change.
        if not warns and all(map(_is_of_type, own + effects)):
            return None
        self._draft.cost += 60 * (not any(check.operator in ("==", "is") for check in checks))
        # A result of nothing, with nothing changed, would also come from a function that did nothing.
        self._draft.cost += 45 * (not effects and all(check.right in VACUOUS for check in own))
        # Drop the `isinstance` check of a constructor's result when there are other checks.
        own = own[1:] if made and len(own) > 1 and own[0].left.startswith("isinstance") else own
        result = self._name(snake_case(made.__name__) if made else "entered" if wrapper == WITH else "result")

        def assertion(check: Check, value: str = result) -> str:
            return self._assertion(check, value, variables, len(checks) > 1)

        if wrapper == WITH:
            block = "\n".join(map(assertion, own)) or "pass"
            self._act(_inside(f"{action} as {result}" if own else action, block))
        elif not own:
            self._act(_bare(action, last, wrapper))
        elif len(own) == 1 and own[0].left == RESULT and not warns:
            operand = f"({action})" if _is_comparison(last) else action
            self._act(self._comparison(action, own[0]) or assertion(own[0], operand))
        else:
            self._act(f"{result} = {action}")
            self._lines += map(assertion, own)
        self._lines += map(assertion, effects)
        return self._finish()

    def _variables(self, checks: list[Check]) -> dict[int, str]:
        """Names the arguments that are looked at after the call."""
        variables = {}
        for at, (name, value) in enumerate(self._last.values):
            if value.kind == "built":
                variables[at] = value.text
            elif any(f"{ARGUMENT}{at}{ARGUMENT}" in check.left for check in checks):
                variables[at] = self._name(name)
                self._lines.append(f"{variables[at]} = {value.text}")
        return variables

    def _assertion(self, check: Check, result: str, variables: dict[int, str], among_others: bool) -> str:
        left = check.left.replace(RESULT, result).replace(SUBJECT, self._it)
        left = re.sub(f"{ARGUMENT}(\\d+){ARGUMENT}", lambda found: variables[int(found[1])], left)
        self._draft.cost += 2 + len(check.right) // 8
        if check.right in ("", SUBJECT):
            return f"assert {left} is {self._it}" if check.right else f"assert {left}"
        label = re.search(r"\.(\w+)\)?$|^(len)\(", check.left) if among_others else None
        name = f"expected_{label[1] or label[2]}" if label else "expected"
        return f"assert {left} {check.operator} {self._draft.hole(name, check.right)}"

    def _comparison(self, action: str, check: Check) -> str:
        """`assert a < b`, rather than `assert (a < b) is True`."""
        last = self._last
        if not _is_comparison(last) or check.right not in ("True", "False"):
            return ""
        if check.right == "True":
            return f"assert {action}"
        self._draft.detail = f"is_false_{self._draft.detail}".strip("_")
        operator = next((each for each in OPPOSITES if each in last.form), None)
        if operator is None:
            return f"assert not {action}"
        return f"assert {last._replace(form=last.form.replace(operator, OPPOSITES[operator])).text(self._it)}"

    def _finish(self) -> Draft:
        self._draft.template = "\n".join(self._lines)
        return self._draft


def _is_of_type(check: Check) -> bool:
    return check.left.startswith(("isinstance(", "callable(")) or check[1:] == ("is not", "None")


def _is_comparison(call: Call) -> bool:
    return re.fullmatch(r"{\w+} (in|[<>]=?|[=!]=) \S+", call.form) is not None


def _inert(value: Value, unchanged: bool) -> bool:
    if value.kind in ("call", "wrap", "iter", "file", "spread", "built"):
        return False
    if value.kind == "other":
        return not STATEFUL.search(value.text) and not re.search(r"\.\w+\(", value.text)
    changeable = value.kind in ("list", "dict", "set")
    return (unchanged or not changeable) and all(_inert(part, unchanged) for part in value.parts)


def _wrap(wrapper: str, call: Call, text: str) -> str:
    if wrapper == WITH:
        return text.removeprefix("with ")
    return wrapper.replace("{}", text[len("iter(") : -1] if call.form == "iter({it})" else text)


def _bare(action: str, call: Call, wrapper: str) -> str:
    """As a statement, its value unused."""
    if wrapper == WITH:
        return _inside(action, "pass")
    is_call = action.endswith(")") and call.form.endswith(")")
    return action if is_call or is_statement(call.form) else f"_ = {action}"


def _inside(manager: str, block: str) -> str:
    if block.startswith("with "):
        return f"with {manager}, {block.removeprefix('with ')}"
    return f"with {manager}:\n    " + block.replace("\n", "\n    ")
