"""Describes an exception as data: the `Failure` of src/runner/types.ts."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, takewhile
from textwrap import dedent
from traceback import walk_tb
from types import FrameType
from typing import Any

from ..project import Project
from .databases import unusable_database
from .frames import frame_at, frames_of, is_own, locals_of, shown_stack
from .masking import compared_secrets, masked, secrets_of
from .statements import statement_of
from .values import clip, clip_masked, compare, text_of

Failure = dict[str, Any]
Compared = tuple[str, object, object]

MOST_RELATED, LONGEST_MESSAGE, LONGEST_RELATED, LONGEST_STATEMENT = 50, 4_000, 1_000, 600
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
    return {"phase": phase, "type": kind, "message": shown_text(message.strip()), "frames": [], "locals": {}}


def shown_text(text: str, longest: int = LONGEST_MESSAGE) -> str:
    return clip_masked(COLOURS.sub("", text), longest)


def describe(error: BaseException, phase: str, project: Project) -> Failure:
    secrets: set[str] = set()
    return masked(unmasked_failure(error, phase, project, secrets), secrets)


def unmasked_failure(
    error: BaseException, phase: str, project: Project, secrets: set[str], compared: Compared | None = None
) -> Failure:
    """Adds the credentials that it meets to `secrets`. `compared` is the last comparison of an `assert`."""
    kind = type(error).__name__
    if kind == "MultipleDoctestFailures":
        return unmasked_failure(error.failures[0], phase, project, secrets)  # type: ignore[attr-defined]
    if type(error).__module__ == "doctest" and hasattr(error, "example"):
        return _describe_doctest(error, phase, project)
    secrets.update(secrets_of(error, project))
    failure = plain_failure(phase, kind, _message_of(error))
    stack = list(walk_tb(error.__traceback__))
    shown = shown_stack(error, project)
    failure["frames"] = frames_of(shown, project)
    own = [entry for entry in shown if _is_source(entry[0].f_code.co_filename, project)]

    if isinstance(error, SyntaxError) and error.filename and project.path_of(error.filename):
        failure["message"] = error.msg
        failure["frames"].append(frame_at(error.filename, error.lineno or 1, "<module>", project))
        failure["statement"] = failure["frames"][-1]["source"]
    elif own:
        frame, line = own[-1]
        statement, node = _statement_at(frame.f_code.co_filename, line)
        failure["statement"] = clip(statement, LONGEST_STATEMENT)
        failure["locals"] = locals_of(frame, statement)
        # In `assert a == b and c`, the comparison may be the part that held.
        is_comparison = isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare)
        if not (is_comparison and frame is stack[-1][0] and "assert " in text_of(error)):
            compared = _unittest_comparison(stack)
        if compared and isinstance(error, AssertionError):
            failure["comparison"] = compare(*compared)
            secrets.update(compared_secrets(statement, *compared[1:]))
    if kind == "FixtureLookupError":
        _explain_missing_fixture(error, failure, project)
    members = list(_members_of(error))
    details = {
        "cause": _cause_of(error, project),
        "notes": _notes_of(error),
        "related": [related_error("member", each, project, secrets) for each in members[:MOST_RELATED]],
        "moreMembers": max(0, len(members) - MOST_RELATED),
        "sql": statement_of(error, secrets),
        "outside": _common_outside(members or [error]),
    }
    return {**failure, **{name: value for name, value in details.items() if value}}


def related_error(role: str, error: BaseException, project: Project, secrets: set[str]) -> dict[str, Any]:
    """Another exception that belongs to a failure."""
    # A task group around the application only passes its one error on.
    while len(members := list(_members_of(error))) == 1:
        error = members[0]
    failure = unmasked_failure(error, "run", project, secrets)
    failure["message"] = clip(failure["message"], LONGEST_RELATED)
    kept = ("type", "message", "frames", "locals", "notes", "cause")
    return {"role": role, **{name: failure[name] for name in kept if name in failure}}


def _is_source(filename: str, project: Project) -> bool:
    return is_own(filename, project) and project.source_of(filename) is not None


def _message_of(error: BaseException) -> str:
    """SQLAlchemy adds the statement, which `sql` has, its unmasked parameters and a link."""
    text = text_of(error)
    is_sqlalchemy = type(error).__module__.startswith("sqlalchemy.")
    return re.split(r"\s\[SQL: |\s\(Background on this", text)[0] if is_sqlalchemy else text


def _group_of(error: BaseException) -> tuple[BaseException, ...]:
    """By name, since before Python 3.11 the class comes from a library."""
    is_group = any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__)
    return tuple(error.exceptions) if is_group else ()  # type: ignore[attr-defined]


def _members_of(error: BaseException) -> Iterator[BaseException]:
    for member in _group_of(error):
        yield from _members_of(member) if _group_of(member) else [member]


def _common_outside(errors: list[BaseException]) -> dict[str, str] | None:
    found = [unusable_database(each) for each in errors]
    return found[0] if all(found) else None


def _notes_of(error: BaseException) -> list[str]:
    """Its own, and those of the groups within it."""
    own = getattr(error, "__notes__", None)
    notes = [shown_text(str(note).strip(), LONGEST_RELATED) for note in own] if type(own) is list else []
    # Hypothesis guesses which lines caused the failure, and may take ours for the project's.
    if any("whotests_plugin" in note for note in notes):
        notes = list(takewhile(bool, (note.partition("Explanation:")[0].strip() for note in notes)))
    notes += [note for member in _group_of(error) if _group_of(member) for note in _notes_of(member)]
    return list(filter(None, notes))[:MOST_RELATED]


def _cause_of(error: BaseException, project: Project) -> dict[str, Any] | None:
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if cause is None:
        return None
    members = [f"{type(each).__name__}: {_message_of(each)}" for each in islice(_members_of(cause), 10)]
    message = " ".join(["; ".join(members) or _message_of(cause), *_notes_of(cause)])
    found: dict[str, Any] = {"type": type(cause).__name__, "message": shown_text(message, 400)}
    if own := [frame for frame in frames_of(shown_stack(cause, project), project) if frame["user"]]:
        found["frame"] = own[-1]
    elif found["message"] and found["message"] in text_of(error):
        # A library wrapped a driver's error in its own, with the same words.
        return None
    return found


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


def _unittest_comparison(stack: list[tuple[FrameType, int]]) -> Compared | None:
    for frame, _ in stack:
        known = UNITTEST_COMPARISONS.get(frame.f_code.co_name)
        if known and frame.f_globals.get("__name__") == "unittest.case":
            return known[0], frame.f_locals.get(known[1]), frame.f_locals.get(known[2])
    return None


def _describe_doctest(error: Any, phase: str, project: Project) -> Failure:
    test, example = error.test, error.example
    place = frame_at(test.filename or "", (test.lineno or 0) + example.lineno + 1, test.name, project)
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
            failure["frames"].append(frame_at(code.co_filename, code.co_firstlineno, code.co_name, project))
