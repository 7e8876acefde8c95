"""Evaluates the user's expression in a frame of the test."""

from __future__ import annotations

import ast
import marshal
import signal
import warnings
from types import CodeType, FrameType
from typing import Any

from whotests_core.swap import walk
from whotests_core.unpatched import os

from .snapshot import Snapshot, leaf, node
from .values import Snapshots

MOST_FORKS = 500
FORK_SECONDS = 3
#: An expression that calls nothing else needs no process of its own.
_PLAIN_CALLS = frozenset(["len", "type", "abs", "round", "isinstance", "bool", "int", "float", "str", "repr"])


class Stopped(BaseException):
    """The trace has reached its time limit."""


def compile_expression(text: str) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(text.strip(), "<expression>", "eval", dont_inherit=True)


class Expression:
    """One that may change something, as `next(rows)` would, is evaluated in a fork that is then dropped."""

    def __init__(self, text: str, snapshots: Snapshots) -> None:
        self._code, self._snapshots = compile_expression(text), snapshots
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parts = list(ast.walk(ast.parse(text.strip(), mode="eval")))
        self._forks = hasattr(os, "fork") and any(map(_may_change, parts))
        self._names = {name for code in walk(self._code) for name in code.co_names}
        self._forks_left, self._has_hung = MOST_FORKS, False

    def value_in(self, frame: FrameType, variables: dict[str, Any]) -> Snapshot:
        # One namespace, since a comprehension in the expression sees only globals.
        scopes = (frame.f_globals, variables)
        names = {name: scope[name] for scope in scopes for name in self._names if name in scope}
        if not self._forks:
            return self._evaluate(names)
        if self._has_hung or not self._forks_left:
            why = "it did not end before" if self._has_hung else f"the limit is {MOST_FORKS} passes"
            return leaf("plain", "", f"<not evaluated: {why}>")
        self._forks_left -= 1
        return self._evaluate_in_fork(names)

    def _evaluate(self, names: dict[str, Any]) -> Snapshot:
        try:
            return self._snapshots.of(eval(self._code, names))
        except Stopped:
            raise
        except BaseException as error:
            return node("raised", "", "", None, ["error"], [self._snapshots.of(error)])

    def _evaluate_in_fork(self, names: dict[str, Any]) -> Snapshot:
        reading, writing = os.pipe()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python warns of a fork while threads run.
            pid = os.fork()
        if pid == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(FORK_SECONDS)
                data = marshal.dumps(self._evaluate(names))
                while data:
                    data = data[os.write(writing, data) :]
            finally:
                os._exit(0)
        os.close(writing)
        data = b"".join(iter(lambda: os.read(reading, 1 << 16), b""))
        os.close(reading)
        os.waitpid(pid, 0)
        if data:
            return marshal.loads(data)
        self._has_hung = True
        return leaf("plain", "", f"<no value: it ended its process, or took over {FORK_SECONDS} s>")


def _may_change(part: ast.AST) -> bool:
    if isinstance(part, ast.Call):
        return not (isinstance(part.func, ast.Name) and part.func.id in _PLAIN_CALLS)
    return isinstance(part, (ast.comprehension, ast.Starred, ast.In, ast.NotIn))
