"""The frames of a stack that are worth showing, and the variables of one of them."""

from __future__ import annotations

import linecache
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from traceback import walk_tb
from types import FrameType, FunctionType, ModuleType
from typing import Any

from whotests_core.secrets import MASK, is_secret
from whotests_core.unpatched import os

from ..project import Project
from .values import brief, clip

Stack = list[tuple[FrameType, int]]

MOST_FRAMES, MOST_LOCALS = 24, 12
HIDDEN_MODULES = ("_pytest.", "pluggy.", "importlib", "_frozen_importlib", "whotests_", "unittest.case")
# `<shop.Cart object at 0x…>` says nothing that the name does not.
OPAQUE = re.compile(r"<.* at 0x[\da-f]+>", re.IGNORECASE)


def chain_of(error: BaseException | None) -> Iterator[BaseException]:
    """The exception, then those that it was raised from or during."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def is_own(filename: str, project: Project) -> bool:
    """A compiled library names its source by a relative path, such as pandas/_libs/testing.pyx."""
    return project.path_of(filename) is not None and (os.path.isabs(filename) or os.path.exists(filename))


def shown_stack(error: BaseException, project: Project) -> Stack:
    shown = [entry for entry in walk_tb(error.__traceback__) if not _is_hidden(entry[0], project)]
    if isinstance(error, RecursionError):
        shown = _first_cycle(shown)
    own = [index for index, (frame, _) in enumerate(shown) if is_own(frame.f_code.co_filename, project)]
    if own and isinstance(error, (AssertionError, _failed())):
        # The check is where it was asked for, not in the helper that made it.
        callers = [index for index in own if not _hides_itself(shown[index][0])]
        del shown[(callers or own)[-1] + 1 :]
    if len(shown) > MOST_FRAMES:
        # A framework puts dozens of its own frames between a test and a view.
        kept = {*range(4), *range(len(shown) - 4, len(shown)), *own[:4], *own[-12:]}
        shown = [entry for index, entry in enumerate(shown) if index in kept]
    return shown


def _failed() -> type[BaseException]:
    import pytest

    return pytest.fail.Exception


def _first_cycle(stack: Stack) -> Stack:
    """The frames up to the first repeat. Where the stack happened to run out tells nothing."""
    places = [(id(frame.f_code), line) for frame, line in stack]
    counts = Counter(places)
    start = next((i for i, place in enumerate(places) if counts[place] > MOST_FRAMES), None)
    return stack if start is None else stack[: places.index(places[start], start + 1) + 1]


def _is_hidden(frame: FrameType, project: Project) -> bool:
    if is_own(frame.f_code.co_filename, project):
        return False
    module = frame.f_globals.get("__name__")
    return isinstance(module, str) and module.startswith(HIDDEN_MODULES)


def _hides_itself(frame: FrameType) -> bool:
    """By pytest's convention for assertion helpers, or by unittest's."""
    hides = frame.f_locals.get("__tracebackhide__", frame.f_globals.get("__tracebackhide__"))
    return bool(hides or frame.f_globals.get("__unittest"))


def frames_of(stack: Stack, project: Project) -> list[dict[str, Any]]:
    return [frame_at(frame.f_code.co_filename, line, frame.f_code.co_name, project) for frame, line in stack]


def frame_at(filename: str, line: int | None, function: str, project: Project) -> dict[str, Any]:
    user = is_own(filename, project)
    return {
        "path": project.shown(filename) if user else filename.replace(os.sep, "/"),
        "line": line or 1,
        "function": function,
        "source": clip(linecache.getline(filename, line or 1).strip(), 200),
        "user": user,
    }


def locals_of(frame: FrameType, statement: str) -> dict[str, str]:
    """Those that the statement names, then the others, then what has no repr of its own, then `self`."""
    variables = dict(frame.f_locals)
    for name, value in fields_of(variables.get("self")).items():
        if re.search(rf"\bself\.{re.escape(str(name))}\b", statement):
            variables[f"self.{name}"] = value
    words = re.findall(r"(?<![\w.])(?:self\.)?[^\W\d]\w*", statement)
    named = [name for name in words if name in variables]
    others = [] if frame.f_code.co_name == "<module>" else list(variables)
    names = (
        name
        for name in dict.fromkeys(named + others)
        if name.removeprefix("self.").isidentifier()
        and not name.startswith("__")
        and not issubclass(type(variables[name]), (ModuleType, FunctionType))
    )
    shown = {name: _shown(name, variables[name]) for name in islice(names, 2 * MOST_LOCALS)}

    def rank(name: str) -> tuple[bool, bool]:
        return name in ("self", "cls"), name not in named and bool(OPAQUE.fullmatch(shown[name]))

    return {name: shown[name] for name in sorted(shown, key=rank)[:MOST_LOCALS]}


def fields_of(value: object) -> dict[str, object]:
    """Without running a property or `__getattr__`."""
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _shown(name: str, value: object) -> str:
    return repr(MASK) if secret_in(name, value) else brief(value)


def secret_in(name: object, value: object) -> str | None:
    """The value as text, if a variable of that name holds a credential."""
    text = value.decode(errors="replace") if type(value) is bytes and len(value) < 4_000 else value
    if type(name) is str and type(text) is str and is_secret(name.removeprefix("self."), text):
        return text
    return None
