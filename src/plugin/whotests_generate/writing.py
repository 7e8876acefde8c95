"""Writes a case as a test: the steps, and assertions on what was seen each time that it ran."""

from __future__ import annotations

import re
from types import TracebackType

from .checks import Check
from .drafts import Draft
from .names import free_name, snake_case
from .operators import is_statement
from .spelling import Unspellable
from .targets import Target
from .trials import ARGUMENT, RESULT, SUBJECT, Outcome, Trials
from .values import Call, Case, Value, quoted
from .vary import oddness

STATEFUL = re.compile(r"IO\(|Random\(|deque\(|bytearray\(|Dict\(|Counter\(|iter\(|[\[{]|set\(")
OPPOSITES = {" in ": " not in ", " == ": " != ", " != ": " == "}


def write(trials: Trials, case: Case, rival: Outcome | None = None) -> Draft | None:
    """None when no honest test can be made. `rival` is what a mutant did, which the test should notice."""
    target, probes = trials.targets.by_key[case.steps[-1].target], trials.sandbox.probes
    first = trials.run(case, watch=True)
    probes.later = True
    second = trials.run(case, watch=True)
    probes.later = False
    if first.run.spoiled or first.early_warning or first.reached < len(case.steps):
        return None
    if (type(first.run.error), first.wrappers) != (type(second.run.error), second.wrappers):
        return None
    try:
        writer = Writer(trials, case, target, first)
        if first.run.error:
            return writer.raising(first.run.error, str(second.run.error))
        before = (
            trials.run(case, watch=True, last_step=False).checks
            if any(RESULT not in c.left for c in first.checks)
            else []
        )
        differing = [check for check in first.checks if rival and rival.checks and check not in rival.checks][
            :1
        ]
        steady = [check for check in first.checks if check in second.checks]
        checks = [check for check in steady if check not in before or check in differing]
        if not any(RESULT in check.left for check in checks):
            checks = first.weak_checks + checks
        return writer.returning(checks, {check.left for check in first.checks if check not in before})
    except (LookupError, Unspellable):
        return None


class Writer:
    def __init__(self, trials: Trials, case: Case, target: Target, outcome: Outcome) -> None:
        self._trials, self._case, self._target, self._outcome = trials, case, target, outcome
        names, last = trials.names, case.steps[-1]
        values = [value for step in case.steps for _, value in step.values]
        cost = (
            sum(map(oddness, [*values, *filter(None, [case.subject])]))
            + 12 * len(case.steps)
            + 4 * len(values)
        )
        self._draft = Draft(target.definition, target.stem, "", "", "pinned", "", cost=cost)
        optional = [
            each.name for each in target.parameters if not each.required and each.name in dict(last.values)
        ]
        optional = [name for name in optional if name != "args"]
        self._draft.detail = f"with_{'_and_'.join(map(snake_case, optional[:2]))}" if optional else ""
        if len(case.steps) > 1:
            earlier = trials.targets.by_key[case.steps[-2].target].stem.removeprefix(
                _owner_word(target) + "_"
            )
            self._draft.detail = f"{self._draft.detail}_after_{earlier}".strip("_")
        self._draft.more = self._describe_input()
        self._lines = [f"{names.module('random')}.seed(0)"] if outcome.run.used_random else []
        for name, content in case.files().items():
            self._lines.append(
                f'{names.member("pathlib", "Path")}({name}).write_text({quoted(str(content.plain))}, "utf-8")'
            )
        self._taken = {
            "capsys",
            "pytest",
            *re.findall(r"\w+", " ".join([*self._lines, *(c.right for c in outcome.checks)])),
        } & set(names.scope)
        self._taken |= set(re.findall(r"\w+", case.text() + " ".join(c.left for c in outcome.checks))) & set(
            names.scope
        )
        self._it = self._name(_owner_word(target))
        if case.subject:
            call = case.subject.call
            self._lines.append(
                f"{self._it} = {self._call(call, {}) if call and not call.on else case.subject.text}"
            )
        for step, wrapper in zip(case.steps[:-1], outcome.wrappers):
            self._lines.append(_bare(_wrap(wrapper, step, self._call(step, {})), step, wrapper))

    def _name(self, wanted: str) -> str:
        name = free_name(wanted, self._taken)
        self._taken.add(name)
        return name

    def _call(self, call: Call, variables: dict[int, str], unchanged: bool = False) -> str:
        """A row of a parametrized test is made once, so only what nothing can change may go there."""
        texts = [
            variables.get(at)
            or (self._draft.hole(name, value.text) if _inert(value, unchanged) else value.text)
            for at, (name, value) in enumerate(call.values)
        ]
        return call.form.format(*texts, it=self._it)

    def _describe_input(self) -> str:
        subject = self._case.subject.call.values if self._case.subject and self._case.subject.call else ()
        for name, value in (*self._case.steps[-1].values, *subject):
            text, name = value.text, snake_case(name)
            if text in ("[]", "{}", '""', "()", 'b""', "set()", "iter([])"):
                return f"for_empty_{name}"
            if text in ("None", "0", "0.0") or re.match(r"-\d", text):
                return f"for_{'no' if text == 'None' else 'negative' if text[0] == '-' else 'zero'}_{name}"
        for name, value in subject[1:][::-1]:
            if f"{name}=" in self._case.subject.text:  # type: ignore[union-attr]
                return f"given_{snake_case(name)}"
        return next(
            (
                f"for_{value.kind}_{snake_case(name)}"
                for name, value in self._case.steps[-1].values
                if value.kind in ("bytes", "dict", "tuple", "set", "float")
            ),
            "",
        )

    def _act(self, statement: str) -> None:
        warning = self._outcome.warning
        if self._outcome.earlier_output and any("capsys" in check.left for check in self._outcome.checks):
            self._lines.append("capsys.readouterr()")
        if warning:
            statement = _inside(f"pytest.warns({self._trials.names.of(warning)})", statement)
        self._lines.append(statement)

    def raising(self, error: BaseException, second_message: str) -> Draft:
        draft, last, wrapper = self._draft, self._case.steps[-1], self._outcome.wrappers[-1:] or ["{}"]
        message = _steady_part(error, second_message)
        try:
            self._trials.speller.argument(message)
        except Unspellable:
            message = ""
        if not message and type(error) in (Exception, BaseException):
            raise Unspellable
        pattern = re.sub(r"([.^$*+?{}\[\]\\|()])", r"\\\1", message)
        match = (
            f", match={f'r{chr(34)}{pattern}{chr(34)}' if chr(92) in pattern else quoted(pattern)}"
            * bool(message)
        )
        action = _bare(
            _wrap(wrapper[0], last, self._call(last, {}, not _holds_changeable(last))), last, wrapper[0]
        )
        self._act(_inside(f"pytest.raises({self._trials.names.of(type(error))}{match})", action))
        words = snake_case(message if message.isascii() else "").split("_")[:6]
        while len(words) > 1 and words[-1] in (
            "a",
            "an",
            "the",
            "of",
            "to",
            "be",
            "is",
            "not",
            "got",
            "or",
            "and",
            "for",
            "in",
            "must",
        ):
            words.pop()
        draft.more, draft.basis = draft.detail or draft.more, "raises"
        draft.detail = f"raises_{'_'.join(words) or snake_case(type(error).__name__)}"
        return self._finish()

    def returning(self, checks: list[Check], changed: set[str]) -> Draft | None:
        draft, last, wrapper = self._draft, self._case.steps[-1], self._outcome.wrappers[-1]
        variables = {}
        for at, (name, value) in enumerate(last.values):
            if any(f"{ARGUMENT}{at}{ARGUMENT}" in check.left for check in checks):
                variables[at] = self._name(name)
                self._lines.append(f"{variables[at]} = {value.text}")
        action = _wrap(
            wrapper, last, self._call(last, variables, not any(ARGUMENT in left for left in changed))
        )
        own = [check for check in checks if RESULT in check.left]
        effects = [check for check in checks if check not in own]
        if own == [Check(RESULT, "==", "None")] and (
            effects or self._outcome.warning or wrapper == "with {}"
        ):
            own = []
        if not own and not effects and not self._outcome.warning:
            return None
        made = self._target.builds
        result = self._name(
            snake_case(made.__name__) if made else "entered" if wrapper == "with {}" else "result"
        )

        def assertion(check: Check, value: str = result) -> str:
            left = check.left.replace(RESULT, value).replace(SUBJECT, self._it)
            left = re.sub(f"{ARGUMENT}(\\d+){ARGUMENT}", lambda found: variables[int(found[1])], left)
            label = re.search(r"\.(\w+)\)?$", check.left)
            right = (
                self._it
                if check.right == SUBJECT
                else check.right
                and draft.hole(
                    f"expected_{label[1]}" if label and len(checks) > 1 else "expected", check.right
                )
            )
            draft.cost += 2 + len(check.right) // 8
            return f"assert {left} {check.operator} {right}".rstrip()

        # A constructor's class is no news when there is more to say.
        own = own[1:] if made and len(own) > 1 and own[0].left.startswith("isinstance") else own
        if wrapper == "with {}":
            self._act(
                _inside(f"{action} as {result}" if own else action, "\n".join(map(assertion, own)) or "pass")
            )
        elif not own:
            self._act(_bare(action, last, wrapper))
        elif (
            len(own) == 1
            and own[0].left == RESULT
            and not self._outcome.warning
            and (
                len(action) + len(own[0].right) + sum(len(h[1]) for h in draft.holes[-2:]) < 75 or not effects
            )
        ):
            self._act(
                self._comparison(action, own[0], last)
                or assertion(own[0], f"({action})" if _is_test(last) else action)
            )
        else:
            self._act(f"{result} = {action}")
            self._lines += map(assertion, own)
        self._lines += map(assertion, effects)
        return self._finish()

    def _comparison(self, action: str, check: Check, last: Call) -> str:
        """`assert a < b`, rather than `assert (a < b) is True`."""
        if not _is_test(last) or check.right not in ("True", "False"):
            return ""
        if check.right == "True":
            return f"assert {action}"
        self._draft.detail = f"{self._draft.detail}_is_false".strip("_")
        operator = next((each for each in OPPOSITES if each in last.form), None)
        if operator is None:
            return f"assert not {action}"
        values = [value.text for _, value in last.values]
        return f"assert {last.form.replace(operator, OPPOSITES[operator]).format(*values, it=self._it)}"

    def _finish(self) -> Draft:
        self._draft.template = "\n".join(self._lines)
        return self._draft


def _owner_word(target: Target) -> str:
    return snake_case(target.owner.__name__) if isinstance(target.owner, type) else "function"


def _is_test(call: Call) -> bool:
    return re.fullmatch(r"{\w+} (in|[<>]=?|[=!]=) \S+", call.form) is not None


def _inert(value: Value, unchanged: bool) -> bool:
    if value.kind in ("call", "wrap", "iter", "file", "spread"):
        return False
    if value.kind in ("list", "dict", "set") and not unchanged:
        return False
    return not (value.kind == "other" and STATEFUL.search(value.text)) and all(
        _inert(p, unchanged) for p in value.parts
    )


def _holds_changeable(call: Call) -> bool:
    return not all(_inert(value, False) for _, value in call.values)


def _wrap(wrapper: str, call: Call, text: str) -> str:
    if wrapper == "with {}":
        return text.removeprefix("with ")
    return wrapper.replace("{}", text[5:-1] if call.form == "iter({it})" else text)


def _bare(action: str, call: Call, wrapper: str) -> str:
    """As a statement, its value unused."""
    if wrapper == "with {}":
        return _inside(action, "pass")
    return (
        action
        if is_statement(call.form) or (action.endswith(")") and call.form.endswith(")"))
        else f"_ = {action}"
    )


def _inside(manager: str, block: str) -> str:
    if block.startswith("with "):
        return f"with {manager}, {block[5:]}"
    return f"with {manager}:\n    " + block.replace("\n", "\n    ")


def _steady_part(error: BaseException, second_message: str) -> str:
    """The part of a message that the `raise` spells out, which no input or version of Python changes."""
    message, last = str(error), error.__traceback__
    while isinstance(last, TracebackType) and last.tb_next:
        last = last.tb_next
    constants = [each for each in last.tb_frame.f_code.co_consts if isinstance(each, str)] if last else []
    pieces = [
        piece for each in constants for piece in re.split(r"%\(?\w*\)?[\d.]*[a-z]|{[^}]*}|[\n\"]", each)
    ]
    pieces = [piece.strip(" :'(),.") for piece in pieces if piece in message and " " in piece.strip()]
    if (
        not pieces
        and message == second_message
        and error.__context__ is None
        and not isinstance(error, (LookupError, SystemExit))
    ):
        pieces = [re.split(r"[\n\"]", message)[0].strip(" .")]
    text = max(pieces, key=len, default="")
    return text if len(text) <= 48 else text[:48].rpartition(" ")[0]
