"""Makes tests of the examples in docstrings, and finds the examples that the code contradicts."""

from __future__ import annotations

import ast
import doctest
import re
import sys
import traceback
from contextlib import suppress
from typing import Any, NamedTuple

from ..cases.checks import Check, Checks
from ..cases.drafts import Draft
from ..cases.formatting import renamed, requoted
from ..cases.names import snake_case
from ..cases.probes import FUNCTIONS
from ..cases.values import Case, quoted
from ..inputs.examples import Examples, free_names, import_global
from ..running.call_runner import Run
from ..running.case_runner import CaseRunner

LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
EXAMPLE_CPU_SECONDS = 0.5


class Docstring(NamedTuple):
    definition: str
    line: int
    examples: list[doctest.Example]


class Shown(NamedTuple):
    run: Run
    value: Any
    printed: str
    warned: bool
    # Whether what `print` was given was text already.
    printed_text: bool

    def text(self) -> str:
        if self.run.error:
            return traceback.format_exception_only(type(self.run.error), self.run.error)[-1]
        with suppress(Exception):
            return self.printed + ("" if self.value is None else f"{self.value!r}\n")
        return ""


class Reading(NamedTuple):
    drafts: list[Draft]
    cases: list[Case]
    # The line, what is wrong, and the probes that the example ran.
    contradiction: tuple[int, str, frozenset[int]] | None


def docstrings(source: str) -> list[Docstring]:
    found, pending = [], [("", ast.parse(source))]
    for path, node in pending:
        inner = [each for each in node.body if isinstance(each, (*FUNCTIONS, ast.ClassDef))]
        if not isinstance(node, FUNCTIONS):
            pending += [(f"{path}::{each.name}".lstrip(":"), each) for each in inner]  # type: ignore[misc]
        text = ast.get_docstring(node, clean=False) or ""
        with suppress(ValueError):
            written = doctest.DocTestParser().get_examples(text)
            if examples := [each for each in written if not each.options.get(doctest.SKIP)]:
                found.append(Docstring(path, node.body[0].lineno, examples))
    return found


def read(case_runner: CaseRunner, docstring: Docstring) -> Reading:
    first, second = _replay(case_runner, docstring, False), _replay(case_runner, docstring, True)
    examples, contradiction = Examples(case_runner.targets), None
    cases: list[Case] = []
    statements: list[str] = []
    for example, shown, again in zip(docstring.examples, first, second):
        error = shown.run.error
        if shown.run.unusable or isinstance(error, (NameError, ImportError, SyntaxError)) or shown.warned:
            break
        tree = ast.parse(example.source)
        if not tree.body:
            continue
        node = tree.body[0]
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            if not all(case_runner.names.adopt_alias(node, alias) for alias in node.names):
                break
            continue
        cases += examples.cases(node)
        lacks_file = isinstance(error, OSError) and not example.exc_msg
        unsteady = shown.run.used_random or shown.text() != again.text() or lacks_file
        # A value that the example does not show is no contradiction.
        if not _agrees(example, shown) and (example.want or error):
            if not unsteady and shown.run.probes and not _may_differ(example, shown):
                contradiction = (docstring.line + example.lineno, _problem(example, shown), shown.run.probes)
            break
        echoes = shown.printed and not isinstance(node, ast.Expr) and "print" not in example.source
        if unsteady or echoes:
            break
        try:
            statements.append(_statement(case_runner, example, node, shown, statements))
        except LookupError:
            break
    return Reading(_drafts(case_runner, docstring, statements), cases, contradiction)


def _replay(case_runner: CaseRunner, docstring: Docstring, later: bool) -> list[Shown]:
    runner, shown = case_runner.runner, []
    scope = {**vars(runner.module), "__name__": "__main__"}
    values: list[Any] = []
    printed: list[Any] = []

    def noting_print(*things: Any, **options: Any) -> None:
        printed[:] = things
        print(*things, **options)

    scope.setdefault("print", noting_print)

    def evaluate(source: str) -> None:
        try:
            code = compile(source, "<doctest>", "eval", dont_inherit=True)
        except SyntaxError:
            # As at the prompt, an expression inside a block shows its value.
            sys.displayhook = lambda value: None if value is None else print(repr(value))
            exec(compile(source, "<doctest>", "single", dont_inherit=True), scope)
        else:
            values.append(eval(code, scope))

    runner.probes.later = later
    for example in docstring.examples:
        values.clear()
        run = runner.run(lambda source=example.source: evaluate(source), EXAMPLE_CPU_SECONDS)  # type: ignore[misc]
        output, warned = "" if runner.out.closed else runner.out.take(), bool(runner.warned)
        printed_text = [type(each) for each in printed] == [str]
        # Later examples may change the value, so its text is taken now.
        value = Frozen(case_runner, values[0]) if values and values[0] is not None else None
        shown.append(Shown(run, value, output, warned, printed_text))
        # The runner undoes these after each example, so later ones would not see what the docstring means.
        if run.unusable or run.changed_state or run.used_files or run.used_random:
            break
    runner.probes.later = False
    return shown


class Frozen:
    def __init__(self, case_runner: CaseRunner, value: Any) -> None:
        self.text, self.kind = "", type(value)
        self.checks: list[Check] = []

        def look() -> None:
            self.text = repr(value)
            self.checks = Checks(case_runner.speller, "").of("", value, depth=2)

        case_runner.runner.run(look)

    def __repr__(self) -> str:
        return self.text


def _agrees(example: doctest.Example, shown: Shown) -> bool:
    if shown.run.error or example.exc_msg:
        wanted = (example.exc_msg or "").partition(":")[0].strip().rpartition(".")[2]
        return wanted in [cls.__name__ for cls in type(shown.run.error).__mro__]
    # Documentation written for Python 2 shows text as u'...'.
    for want in (example.want, re.sub(r"""\b[uU](?=['"])""", "", example.want)):
        if doctest.OutputChecker().check_output(want, shown.text(), LENIENT):
            return True
    with suppress(Exception):
        return bool(ast.literal_eval(example.want.strip()) == ast.literal_eval(shown.text().strip()))
    return False


def _problem(example: doctest.Example, shown: Shown) -> str:
    want, got = (example.exc_msg or example.want or "no error").strip(), shown.text().strip() or "None"
    problem = f"{example.source.strip():.160} should give {want:.80} by its doctest, but gives {got:.80}"
    return " ".join(problem.split())


def _may_differ(example: doctest.Example, shown: Shown) -> bool:
    """The example shows something that differs between machines, or leaves out a float's last digits."""
    with suppress(ValueError):
        wanted, digits = float(example.want), len(example.want.strip().partition(".")[2])
        return digits > 3 and abs(wanted - float(shown.text())) <= max(10.0**-digits, abs(wanted) * 1e-9)
    return re.search(r"0x[0-9a-f]{4}", example.want + shown.text()) is not None


def _statement(
    case_runner: CaseRunner, example: doctest.Example, node: ast.stmt, shown: Shown, earlier: list[str]
) -> str:
    value = node.value if isinstance(node, ast.Expr) else None
    source = requoted(ast.unparse(node))
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        name, parameters, body = map(ast.unparse, (node.targets[0], node.value.args, node.value.body))
        source = requoted(f"def {name}({parameters}):\n    return {body}")
    source = re.sub(r"(?m)^(class \w+)\(object\):", r"\1:", source)
    bare = f"_ = {source}" if value and not isinstance(value, ast.Call) else source
    if shown.run.error:
        kind = case_runner.names.of(type(shown.run.error))
        return f"with pytest.raises({kind}):\n    " + bare.replace("\n", "\n    ")
    if not example.want:
        return bare
    if shown.printed:
        return bare if "..." in example.want else _printing(source, bare, value, shown, earlier)
    if value is None or shown.value is None or ("..." in example.want and not shown.value.checks):
        return bare
    loose = isinstance(value, (ast.Compare, ast.BoolOp, ast.IfExp, ast.UnaryOp, ast.Lambda))
    if loose and shown.value.text == "True":
        return f"assert {source}"
    if not shown.value.checks:
        return f"assert repr({source}) == {quoted(shown.value.text)}"
    _, operator, right = shown.value.checks[0]
    return f"assert {f'({source})' if loose else source} {operator} {right}"


def _printing(source: str, bare: str, value: ast.expr | None, shown: Shown, earlier: list[str]) -> str:
    has_one_argument = isinstance(value, ast.Call) and len(value.args) == 1 and not value.keywords
    if has_one_argument and source.startswith("print("):
        inner = source[len("print(") : -1]
        return f"assert {inner if shown.printed_text else f'str({inner})'} == {quoted(shown.printed[:-1])}"
    forget = "capsys.readouterr()\n" * any("print" in each and "capsys" not in each for each in earlier)
    return f"{forget}{bare}\nassert capsys.readouterr().out == {quoted(shown.printed)}"


def _drafts(case_runner: CaseRunner, docstring: Docstring, statements: list[str]) -> list[Draft]:
    while statements and not re.search(r"(?m)^(assert |with pytest)", statements[-1]):
        statements.pop()
    body = renamed("\n".join(statements), {"l": "items", "O": "value", "I": "value"})
    tree = ast.parse(body)
    if not statements or not all(
        name == "capsys" or import_global(case_runner.targets, name) for name in free_names(tree)
    ):
        return []
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    unused = {node.id for node in names} - {node.id for node in names if isinstance(node.ctx, ast.Load)}
    body = renamed(body, {name: f"_{name}" for name in unused if not name.startswith("_")})
    stem = snake_case(docstring.definition.replace("::__init__", "")) or "module"
    draft = Draft(docstring.definition, stem, "as_documented", [], "doctest", body, cost=len(body))
    draft.section, draft.goals = docstring.definition.partition("::")[0], [f"calls {docstring.definition}"]
    return [draft]
