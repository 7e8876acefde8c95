"""Describes an exception as data: the `Failure` of src/runner/types.ts."""

from __future__ import annotations

import ast
import linecache
import re
from collections import Counter
from functools import lru_cache
from itertools import islice
from textwrap import dedent
from traceback import walk_tb
from types import FrameType, FunctionType, ModuleType
from typing import Any

from ..project import Project
from .values import brief, clip, compare, text_of

Failure = dict[str, Any]
Compared = tuple[str, object, object]

MOST_FRAMES, MOST_LOCALS, LONGEST_MESSAGE, LONGEST_STATEMENT = 24, 12, 4_000, 600
HIDDEN_MODULES = ("_pytest.", "pluggy.", "importlib", "_frozen_importlib", "whotests_", "unittest.case")
COLOURS = re.compile(r"\x1b\[[\d;]*m")
# unittest's assertions: the operator, and the names of their two parameters.
UNITTEST_COMPARISONS = {
    **dict.fromkeys(["assertEqual", "assertMultiLineEqual"], ("==", "first", "second")),
    "assertAlmostEqual": ("≈", "first", "second"),
    "assertNotEqual": ("!=", "first", "second"),
    "assertSequenceEqual": ("==", "seq1", "seq2"),
    "assertDictEqual": ("==", "d1", "d2"),
    "assertSetEqual": ("==", "set1", "set2"),
    "assertIn": ("in", "member", "container"),
    "assertNotIn": ("not in", "member", "container"),
    "assertIs": ("is", "expr1", "expr2"),
    "assertLess": ("<", "a", "b"),
    "assertLessEqual": ("<=", "a", "b"),
    "assertGreater": (">", "a", "b"),
    "assertGreaterEqual": (">=", "a", "b"),
}


def plain_failure(phase: str, kind: str, message: str) -> Failure:
    """For a failure without an exception."""
    message = clip(COLOURS.sub("", message).strip(), LONGEST_MESSAGE)
    return {"phase": phase, "type": kind, "message": message, "frames": [], "locals": {}}


def describe(error: BaseException, phase: str, project: Project, compared: Compared | None = None) -> Failure:
    """`compared` is the last comparison that a rewritten `assert` explained."""
    kind = type(error).__name__
    if kind == "MultipleDoctestFailures":
        return describe(error.failures[0], phase, project)  # type: ignore[attr-defined]
    if type(error).__module__ == "doctest" and hasattr(error, "example"):
        return _describe_doctest(error, phase, project)
    failure = plain_failure(phase, kind, text_of(error))
    stack = list(walk_tb(error.__traceback__))
    shown = [(frame, line) for frame, line in stack if not _is_hidden(frame, project)]
    if isinstance(error, RecursionError):
        shown = _first_cycle(shown)
    if len(shown) > MOST_FRAMES:
        deepest_own = [entry for entry in shown[8:-16] if project.path_of(entry[0].f_code.co_filename)][-1:]
        shown[8:-16] = deepest_own
    failure["frames"] = [_frame(f.f_code.co_filename, line, f.f_code.co_name, project) for f, line in shown]
    own = [entry for entry in shown if project.source_of(entry[0].f_code.co_filename)]

    if isinstance(error, SyntaxError) and error.filename and project.path_of(error.filename):
        failure["message"] = error.msg
        failure["frames"].append(_frame(error.filename, error.lineno or 1, "<module>", project))
        failure["statement"] = failure["frames"][-1]["source"]
    elif own:
        frame, line = own[-1]
        statement, node = _statement_at(frame.f_code.co_filename, line)
        failure["statement"] = clip(statement, LONGEST_STATEMENT)
        failure["locals"] = _locals(frame, statement)
        # In `assert a == b and c`, the comparison may be the part that held.
        is_comparison = isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare)
        if not (is_comparison and frame is stack[-1][0] and "assert " in text_of(error)):
            compared = _unittest_comparison(stack)
        if compared and isinstance(error, AssertionError):
            failure["comparison"] = compare(*compared)
    if kind == "FixtureLookupError":
        _explain_missing_fixture(error, failure, project)
    cause = _cause_of(error)
    if cause:
        failure["cause"] = {"type": type(cause).__name__, "message": clip(text_of(cause), 400)}
        frames = [(f.f_code, line) for f, line in walk_tb(cause.__traceback__)]
        for code, line in frames:
            if project.path_of(code.co_filename):
                failure["cause"]["frame"] = _frame(code.co_filename, line, code.co_name, project)
    return failure


def _first_cycle(stack: list[tuple[FrameType, int]]) -> list[tuple[FrameType, int]]:
    """The frames up to the first repeat. Where the stack happened to run out tells nothing."""
    places = [(id(frame.f_code), line) for frame, line in stack]
    counts = Counter(places)
    start = next((i for i, place in enumerate(places) if counts[place] > MOST_FRAMES), None)
    return stack if start is None else stack[: places.index(places[start], start + 1) + 1]


def _is_hidden(frame: FrameType, project: Project) -> bool:
    if project.path_of(frame.f_code.co_filename):
        return False
    module = frame.f_globals.get("__name__")
    return isinstance(module, str) and module.startswith(HIDDEN_MODULES)


def _frame(filename: str, line: int | None, function: str, project: Project) -> dict[str, Any]:
    return {
        "path": project.shown(filename),
        "line": line or 1,
        "function": function,
        "source": clip(linecache.getline(filename, line or 1).strip(), 200),
        "user": project.path_of(filename) is not None,
    }


def _cause_of(error: BaseException) -> BaseException | None:
    members = getattr(error, "exceptions", None) if type(error).__name__.endswith("Group") else None
    if isinstance(members, tuple) and members:
        first: BaseException = members[0]
        return (_cause_of(first) if type(first).__name__.endswith("Group") else None) or first
    return error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _statement_at(filename: str, line: int | None) -> tuple[str, ast.AST | None]:
    """The whole statement, or just the header of one that has a block."""
    lines = linecache.getlines(filename)
    if not line or line > len(lines):
        return "", None
    text = lines[line - 1].strip()
    # Most failures are at a one-line assertion, and a large file takes longer to parse than a test to run.
    if text.startswith(("assert ", "raise ", "return ", "self.assert")) and (alone := _parse(text)):
        return text, alone[0]
    around = [node for node in _parse("".join(lines)) if node.lineno <= line <= (node.end_lineno or 0)]
    if not around:
        return text, None
    node = around[-1]
    body = getattr(node, "body", None)
    last = max(body[0].lineno - 1, node.lineno) if body else node.end_lineno or line
    if line > last:
        return text, None
    return dedent("".join(lines[node.lineno - 1 : last])).strip(), node


@lru_cache(maxsize=8)
def _parse(text: str) -> list[ast.stmt]:
    """All statements, each before those within it."""
    try:
        return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]
    except (SyntaxError, ValueError, RecursionError):
        return []


def _locals(frame: FrameType, statement: str) -> dict[str, str]:
    variables = dict(frame.f_locals)
    named = [name for name in re.findall(r"(?<![\w.])[^\W\d]\w*", statement) if name in variables]
    others = [] if frame.f_code.co_name == "<module>" else list(variables)
    names = (
        name
        for name in dict.fromkeys(named + others)
        if name.isidentifier()
        and not name.startswith("__")
        and not issubclass(type(variables[name]), (ModuleType, FunctionType))
    )
    return {name: brief(variables[name]) for name in islice(names, MOST_LOCALS)}


def _unittest_comparison(stack: list[tuple[FrameType, int]]) -> Compared | None:
    for frame, _ in stack:
        known = UNITTEST_COMPARISONS.get(frame.f_code.co_name)
        if known and frame.f_globals.get("__name__") == "unittest.case":
            return known[0], frame.f_locals.get(known[1]), frame.f_locals.get(known[2])
    return None


def _describe_doctest(error: Any, phase: str, project: Project) -> Failure:
    test, example = error.test, error.example
    place = _frame(test.filename or "", (test.lineno or 0) + example.lineno + 1, test.name, project)
    if hasattr(error, "exc_info"):
        failure = describe(error.exc_info[1], phase, project)
        inner = [frame for frame in failure["frames"] if not frame["path"].endswith(("doctest.py", ">"))]
        failure["frames"] = [place, *inner]
    else:
        want, got = example.want.rstrip("\n"), error.got.rstrip("\n")
        failure = plain_failure(
            phase, "DocTestFailure", f"expected {want or 'nothing'}, got {got or 'nothing'}"
        )
        failure["frames"], failure["comparison"] = [place], compare("==", got, want)
    failure.setdefault("statement", clip(example.source.strip(), LONGEST_STATEMENT))
    return failure


def _explain_missing_fixture(error: Any, failure: Failure, project: Project) -> None:
    failure["message"] = error.msg or f"fixture {error.argname!r} not found"
    for function in [error.request._pyfuncitem.obj, *(fixture.func for fixture in error.fixturestack)]:
        code = getattr(function, "__code__", None)
        if code:
            failure["frames"].append(_frame(code.co_filename, code.co_firstlineno, code.co_name, project))
