"""Keeps code that runs only to print a failure, such as a `__repr__`, out of what the test ran."""

from __future__ import annotations

import sys
from _thread import get_ident
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from traceback import walk_tb
from types import CodeType, FrameType
from typing import Any

import pytest

from ..project import Project
from .recorder import OUTSIDE, Recorder

# By module, the functions that build the message of an assertion that has failed.
EXPLAINERS = {
    "_pytest.assertion.rewrite": ("_saferepr", "_call_reprcompare", "_format_assertmsg"),
    "unittest.case": ("safe_repr", "_common_shorten_repr"),
}


class Printing:
    """A test can catch an AssertionError and check its message, so what built the message is withheld.

    It is dropped if that assertion turns out to be the failure, and is otherwise credited after all.
    """

    def __init__(self, recorder: Recorder, project: Project, config: pytest.Config) -> None:
        self._recorder = recorder
        self._project = project
        self._config = config
        self._thread = get_ident()
        # For each assertion, by its owner, code and line: the marks of building its message.
        self._withheld: dict[tuple[int, CodeType, int], list[int]] = {}

    def unrecorded(self) -> AbstractContextManager[None]:
        return self._recorder.withholding([])

    def pytest_collection_finish(self) -> None:
        for module, names in EXPLAINERS.items():
            members = vars(sys.modules[module]) if module in sys.modules else {}
            members.update({name: self._explainer(members[name]) for name in names if name in members})
        render = pytest.Item._repr_failure_py

        @wraps(render)
        def render_unrecorded(item: pytest.Item, *args: Any, **kwargs: Any) -> Any:
            # A test may run a pytest of its own in this process, and check what that prints.
            if item.config is not self._config:
                return render(item, *args, **kwargs)
            with self.unrecorded():
                return render(item, *args, **kwargs)

        pytest.Item._repr_failure_py = render_unrecorded  # type: ignore[method-assign,assignment]

    def _explainer(self, explain: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(explain)
        def withheld(*args: Any, **kwargs: Any) -> Any:
            owner = self._recorder.owner
            frame: FrameType | None = sys._getframe(1)
            while frame and not self._project.source_of(frame.f_code.co_filename):
                frame = frame.f_back
            if frame is None or owner == OUTSIDE or get_ident() != self._thread:
                return explain(*args, **kwargs)
            marks = self._withheld.setdefault((owner, frame.f_code, frame.f_lineno), [])
            with self._recorder.withholding(marks):
                return explain(*args, **kwargs)

        return withheld

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if not self._withheld:
            return
        stack = walk_tb(call.excinfo.value.__traceback__) if call.excinfo else ()
        failed = {(frame.f_code, line) for frame, line in stack}
        for (owner, code, line), marks in self._withheld.items():
            if marks and (code, line) not in failed:
                self._recorder.credit(owner, marks)
        self._withheld = {}
